"""The arithmetic behind the scores."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from sandtable_spec.results import Interval

Z_95 = NormalDist().inv_cdf(0.975)


def wilson(successes: float, n: float) -> Interval | None:
    """The 95% Wilson interval of a rate."""
    if n <= 0:
        return None
    rate = successes / n
    shrink = Z_95**2 / n
    centre = (rate + shrink / 2) / (1 + shrink)
    half = math.sqrt(max(shrink * rate * (1 - rate), 0) + shrink**2 / 4) / (1 + shrink)
    # The ends are exact at rates of 0 and 1, where the formula would leave float noise.
    low = 0 if rate <= 0 else centre - half
    high = 1 if rate >= 1 else centre + half
    return Interval(low=low, high=high)


def all_drawn_from(good: int, total: int, most: int) -> list[float]:
    """C(good, j) / C(total, j) for j = 1, 2, … up to `most` or `total`: the chance that j draws are all good."""
    chances = []
    chance = 1.0
    for drawn in range(min(most, total)):
        chance = chance * max(good - drawn, 0) / (total - drawn)
        chances.append(chance)
    return chances


def mean(values: Sequence[float]) -> float | None:
    """The mean, or None of no values."""
    if not values:
        return None
    # Rounding hides float noise, so that 4 tasks of 5 meet a gate of exactly 80%.
    return round(math.fsum(values) / len(values), 12)


def percentile(ordered: Sequence[float], share: float) -> float | None:
    """A percentile of sorted values. It goes by nearest rank, so it is a value that was really seen."""
    if not ordered:
        return None
    rank = max(math.ceil(share * len(ordered)), 1)
    return ordered[rank - 1]
