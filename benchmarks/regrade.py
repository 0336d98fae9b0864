"""The CPU time of regrading one of τ-bench's recorded airline conversations, once the files are loaded.

python benchmarks/regrade.py <τ-bench results file> <folder of its three tables> [rounds]
"""

import statistics
import sys
import time
from tempfile import TemporaryDirectory

from measure import DATA

from sandtable_adapters.recorded import grade
from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import regrade
from sandtable_engine.runs.regrading import replay
from sandtable_engine.trial import CompiledDomain

GOAL_MS = 4.5


def cpu_ms(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return (time.process_time() - start) * 1000


def main(conversations, data, rounds="7"):
    with TemporaryDirectory() as folder:
        domain = import_tau_bench(conversations, data, folder).domain
        results = grade(conversations, domain).results
        trials = list(results.trials())
        compiled = CompiledDomain(domain)
        whole = statistics.median(cpu_ms(regrade, results, domain) for _ in range(int(rounds))) / len(trials)
        each = sorted(statistics.median(cpu_ms(replay, compiled, t) for _ in range(int(rounds))) for t in trials)
    print(f"{len(trials)} conversations, {results.skipped} skipped; medians of {rounds} rounds, in ms of CPU")
    print(f"regrade() of the whole run, per conversation: {whole:.2f} (goal {GOAL_MS})")
    print("  This includes compiling and hashing the domain, the references, unpacking, packing and scoring.")
    print(f"replay and verdict alone: mean {statistics.mean(each):.2f}, median {statistics.median(each):.2f}, ", end="")
    print(f"95th percentile {each[len(each) * 95 // 100]:.2f}, slowest {each[-1]:.2f}")


if __name__ == "__main__":
    recorded = DATA / "tau-bench" / "gpt-4o-airline.json.gz"
    if len(sys.argv) in (3, 4):
        main(*sys.argv[1:])
    elif recorded.exists():
        main(recorded, recorded.parent)
    else:
        print(f"Skipped: there is no {recorded}.\n{__doc__}")
