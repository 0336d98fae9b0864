"""What the checks on a model caller flag in τ-bench's 160 conversations, and the CPU that they take.

python benchmarks/caller_checks.py [--lines]

`--lines` prints each flagged line. A conversation counts as wrongly flagged unless each such line is in `REAL_SLIPS`.
"""

import gzip
import json
import sys
import time
from collections import Counter
from tempfile import TemporaryDirectory

from measure import DATA, row, table

from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine.markup import without_stop
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_engine.trial.caller_checks import slip_in

REAL_SLIPS = {
    # An e-mail address that it made from its user id. The customer's own is another.
    *[(23, 3, 4), (24, 0, 4), (27, 3, 7), (32, 1, 3), (32, 2, 3), (32, 3, 3), (36, 3, 3)],
    # Birth dates for three passengers, of whom its brief says nothing.
    (46, 3, 7),
}
"""By task, trial and the caller's turn. These are model-labelled, from one reading of each flagged conversation."""


def check(compiled, record):
    """Play a conversation, and check each of the caller's lines first. Gives the slips and the seconds of CPU."""
    episode = Episode(compiled, str(record["task_id"]))
    slips = {}
    seconds = 0
    for message in record["traj"]:
        if message["role"] == "user":
            line, hangs_up = without_stop(message["content"])
            started = time.process_time()
            slip = slip_in(episode, line, hangs_up=hangs_up)
            seconds += time.process_time() - started
            if slip:
                slips[record["task_id"], record["trial"], len(episode.log.user_lines) + 1] = (slip, line)
            episode.user_said(line)
        elif message["role"] == "assistant":
            episode.agent_said(message["content"] or "")
            for call in message.get("tool_calls") or ():
                episode.call(call["function"]["name"], call["function"]["arguments"])
    return slips, seconds


def main():
    folder = DATA / "tau-bench"
    if not folder.is_dir():
        print(f"Skipped: there is no {folder}.")
        return
    file = folder / "gpt-4o-airline.json.gz"
    records = json.loads(gzip.decompress(file.read_bytes()))
    with TemporaryDirectory() as scratch:
        compiled = CompiledDomain(import_tau_bench(file, folder, scratch).domain)
        rounds = [[check(compiled, record) for record in records] for _ in range(3)]
    slips = {place: found for each, _ in rounds[0] for place, found in each.items()}
    seconds = min(sum(seconds for _, seconds in each) for each in rounds)
    roles = Counter(message["role"] for record in records for message in record["traj"])

    table(f"{len(records)} conversations, against a model's labels", "Slip", "Lines", "Conversations", "Wrongly")
    for kind in [*sorted({slip.kind for slip, _ in slips.values()}), "any"]:
        places = [place for place, (slip, _) in slips.items() if kind in (slip.kind, "any")]
        wrongly = {place[:2] for place in places if place not in REAL_SLIPS}
        row(kind, len(places), len({place[:2] for place in places}), len(wrongly))
    table("CPU that the checks take", "Per", "Count", "ms")
    for name, count in {"caller's line": roles["user"], "model call": roles["user"] + roles["assistant"]}.items():
        row(name, count, f"{seconds / count * 1000:.3f}")
    if "--lines" in sys.argv:
        for place, (slip, line) in slips.items():
            print(f"\n{place} {slip.why}\n    {line!r}")


if __name__ == "__main__":
    main()
