"""How often the 95% intervals hold the truth when tasks come in families of 1 to 20. Seeded.

python benchmarks/family_intervals.py [runs per case]
"""

import itertools
import random
import sys

from sandtable_spec.results import TaskCounts, paired_difference
from sandtable_spec.results.scoring import pass_hat

GOAL = 0.94
FAMILIES = (5, 10, 30)
RATES = (0.5, 0.7, 0.9, 0.97)
DROP = 0.8
"""In a comparison, the second agent cannot do one family in five at all."""

SIZES = {
    "all of 2": lambda rng, place: 2,
    "all of 5": lambda rng, place: 5,
    "all of 20": lambda rng, place: 20,
    "1 to 20": lambda rng, place: rng.randint(1, 20),
    "1 or 20": lambda rng, place: 20 if place % 3 == 0 else 1,
    "one of 20, others 1": lambda rng, place: 20 if place == 0 else 1,
    "one of 2, others 1": lambda rng, place: 2 if place == 0 else 1,
}
# The correlation between the outcomes of two tasks in one family.
LIKENESS = {"weak": 0.1, "strong": 0.7, "total": 1.0}


def _chance(rng, rate, likeness):
    """A family's chance of a pass, which is `rate` on average."""
    if likeness == 1:
        return float(rng.random() < rate)
    spread = 1 / likeness - 1
    return rng.betavariate(spread * rate, spread * (1 - rate))


def simulate(sizes, likeness, families, rate, runs):
    """How often each interval holds the truth: the score's, the comparison's, and one that ignores families."""
    rng = random.Random(repr((sizes, likeness, families, rate)))
    held = [0, 0, 0]
    for _ in range(runs):
        names = []
        counts = []
        gains = []
        for place in range(families):
            chance = _chance(rng, rate, LIKENESS[likeness])
            later = chance * (rng.random() < DROP)
            for _ in range(SIZES[sizes](rng, place)):
                passes = int(rng.random() < chance)
                names.append(str(place))
                counts.append(TaskCounts(passes, 1 - passes, 0))
                gains.append((rng.random() < later) - passes)
        (score,) = pass_hat(counts, 1)
        cases = [
            (score.with_families(names).interval, rate),
            (paired_difference(gains, 1, names), rate * DROP - rate),
            (score.interval, rate),
        ]
        for place, (interval, truth) in enumerate(cases):
            held[place] += interval.low <= truth <= interval.high
    return [count / runs for count in held]


def main(runs):
    print(f"The worst of {FAMILIES} families and pass rates of {RATES}, with {runs} runs each")
    print(f"{'sizes':<22}{'likeness':<10}{'score':>8}{'change':>8}{'ignoring families':>19}")
    worst = 1.0
    for sizes, likeness in itertools.product(SIZES, LIKENESS):
        cases = [simulate(sizes, likeness, *case, runs) for case in itertools.product(FAMILIES, RATES)]
        score, change, ignoring = map(min, zip(*cases, strict=True))
        worst = min(worst, score, change)
        print(f"{sizes:<22}{likeness:<10}{score:>8.1%}{change:>8.1%}{ignoring:>19.1%}", flush=True)
    return int(worst < GOAL)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
