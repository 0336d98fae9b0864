"""How often the regression gate fires for equal agents, how often it finds a break, and its extra trials. Seeded.

python benchmarks/regression_gate.py [runs per case]
"""

import itertools
import random
import sys

from compare_level import DIFFICULTY

from sandtable_engine.runs import paired_difference
from sandtable_engine.runs.rechecks import sequential_test

K = 4
RATES = (0.8, 0.9, 0.95, 0.98)


def passes_in(rng, chance):
    return sum(rng.random() < chance for _ in range(K))


def gate(rng, chances):
    """Whether `run` and `compare` fire, and the rechecks that `run` plays. A task's chances are (before, now)."""
    counts = [(passes_in(rng, before), passes_in(rng, now)) for before, now in chances]
    suspects = sum(before == K for before, _ in counts)
    is_worse = paired_difference([(now - before) / K for before, now in counts], K).verdict == "worse"
    run_fires = is_worse
    played = 0
    for (before, passes), (_, chance) in zip(counts, chances, strict=True):
        if before < K or passes == K:
            continue
        rechecks = 0
        while (verdict := sequential_test(K, suspects, passes, K + rechecks - passes, rechecks)) == "open":
            passes += rng.random() < chance
            rechecks += 1
        run_fires |= verdict == "broken"
        played += rechecks
    return run_fires, is_worse or (K, 0) in counts, played


def simulate(tasks, difficulty, rate, runs, falls_to=None):
    """The means of what `gate` returns. With `falls_to`, one task that always passed now has that chance."""
    rng = random.Random(repr((tasks, difficulty, rate, falls_to)))
    outcomes = []
    for _ in range(runs):
        chances = [(DIFFICULTY[difficulty](rng, rate),) * 2 for _ in range(tasks)]
        if falls_to is not None:
            chances[0] = (1, falls_to)
        outcomes.append(gate(rng, chances))
    return [sum(column) / runs for column in zip(*outcomes, strict=True)]


def main(runs):
    holds = True
    for tasks in (30, 100):
        print(f"{tasks} tasks at k={K}: run fires, compare fires, rechecks")
        for difficulty, rate in itertools.product(DIFFICULTY, RATES):
            in_run, in_compare, rechecks = simulate(tasks, difficulty, rate, runs)
            print(f"  equal agents at {rate:.0%}, {difficulty} tasks: {in_run:.1%}, {in_compare:.1%}, {rechecks:.1f}")
            holds &= in_run <= 0.05 and (tasks > 30 or in_compare <= 0.05)
        for falls_to in (0.2, 0):
            in_run, in_compare, rechecks = simulate(tasks, "equal", 1, runs, falls_to)
            print(f"  one task falls from 100% to {falls_to:.0%}: {in_run:.1%}, {in_compare:.1%}, {rechecks:.1f}")
            holds &= in_run >= 0.9
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10_000))
