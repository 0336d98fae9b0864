"""How often `compare` calls two equal agents different, and how often it finds a real gap. Seeded.

python benchmarks/compare_level.py [comparisons per case]
"""

import itertools
import random
import sys
from collections.abc import Callable

from sandtable_engine.runs import paired_difference

TASKS = (10, 20, 30, 50, 100)
RATES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.98)
TRIALS = ((1, 1), (4, 4), (1, 4))
GAPS = ((0.9, 0.5), (0.9, 0.7), (0.9, 0.8))

# A task's chance of a pass, for an agent with this mean rate.
DIFFICULTY: dict[str, Callable[[random.Random, float], float]] = {
    "equal": lambda rng, rate: rate,
    "uneven": lambda rng, rate: rng.betavariate(2 * rate, 2 * (1 - rate)),
}


def simulate(tasks, trials, difficulty, before, after, comparisons, outright=False):
    """The share of comparisons with a verdict, and the share whose interval holds the true difference.

    The second agent is worse on every task in proportion or, with `outright`, cannot do a few of them at all.
    """
    rng = random.Random(repr((tasks, trials, difficulty, before, after)))
    called = 0
    covered = 0
    for _ in range(comparisons):
        gains = []
        for _ in range(tasks):
            chance = DIFFICULTY[difficulty](rng, before)
            kept = after / before
            if outright:
                kept = int(rng.random() < kept)
            gains.append(_pass_rate(rng, chance * kept, trials[1]) - _pass_rate(rng, chance, trials[0]))
        found = paired_difference(gains, min(trials))
        called += found.verdict != "unclear"
        covered += found.low <= after - before <= found.high
    return called / comparisons, covered / comparisons


def _pass_rate(rng, chance, k):
    return sum(rng.random() < chance for _ in range(k)) / k


def _row(label, cells):
    print(f"{label:<34}" + "".join(f"{cell:>8}" for cell in cells), flush=True)


def main(comparisons):
    _row("tasks", TASKS)
    print("Equal agents called different, at the worst of the rates and difficulties")
    worst = 0.0
    for trials in TRIALS:
        cases = list(itertools.product(DIFFICULTY, RATES))
        shares = [max(simulate(n, trials, d, rate, rate, comparisons)[0] for d, rate in cases) for n in TASKS]
        worst = max(worst, *shares)
        _row(f"  k={trials[0]} against k={trials[1]}", (f"{share:.1%}" for share in shares))
    print("A real gap found, with uneven difficulty")
    for (before, after), k in itertools.product(GAPS, (1, 4)):
        shares = [simulate(n, (k, k), "uneven", before, after, comparisons)[0] for n in TASKS]
        _row(f"  {before:.0%} to {after:.0%}, k={k}", (f"{share:.0%}" for share in shares))
    print("Interval holds the true gap, at the worst of the gaps, when a few tasks break outright")
    for k in (1, 4):
        gaps = (*GAPS, (0.98, 0.95))
        shares = [
            min(simulate(n, (k, k), "uneven", *gap, comparisons, outright=True)[1] for gap in gaps) for n in TASKS
        ]
        _row(f"  k={k}", (f"{share:.1%}" for share in shares))
    return int(worst > 0.05)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 4000))
