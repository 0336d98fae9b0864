"""The arithmetic behind the scores."""

import math
from collections.abc import Sequence
from typing import Literal

from sandtable_spec.results.comparison import PairedDifference
from sandtable_spec.results.run import Interval

Z_95 = 1.9599639845400536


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
    """C(good, j) / C(total, j) for j = 1 to `most`: the chance that j draws are all good.

    Past `total` there is nothing left to draw, so the chance stays as it is.
    """
    chances = []
    chance = 1.0
    for drawn in range(most):
        if drawn < total:
            chance = chance * max(good - drawn, 0) / (total - drawn)
        chances.append(chance)
    return chances


def mean(total: float, count: int) -> float | None:
    """The mean of `count` values that add up to `total`, or None of no values."""
    if not count:
        return None
    # Rounding hides float noise, so that 4 tasks of 5 meet a gate of exactly 80%.
    return round(total / count, 12)


def paired_difference(gains: Sequence[float], k: int) -> PairedDifference:
    """The mean of the tasks' gains in pass rate, with its 95% score interval: every m for which

        |Σ(gain − m)| − 1/2k  ≤  z √(Σ(gain − m)² + 1)

    At k = 1 and m = 0 this is close to McNemar's exact test. 1/2k is the continuity correction. The 1 stands for an
    unseen task that flips outright: without it, ties and near-perfect agents would give an interval of almost no width.
    """
    n = len(gains)
    centre = math.fsum(gains) / n
    spread = math.fsum((gain - centre) ** 2 for gain in gains) + 1
    # The inequality is a quadratic in |m − centre|. Under four tasks it has no root, and any m will do.
    a = n * (n - Z_95**2)
    b = n / (2 * k)
    c = (1 / (2 * k)) ** 2 - Z_95**2 * spread
    half = math.inf
    if a > 0:
        half = (b + math.sqrt(b * b - a * c)) / a
    low = max(centre - half, -1)
    high = min(centre + half, 1)
    rounded = round(centre, 12) + 0  # adding 0 turns -0.0 into 0.0
    return PairedDifference(mean=rounded, low=low, high=high, verdict=_verdict(low, high))


def _verdict(low: float, high: float) -> Literal["better", "worse", "unclear"]:
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "unclear"
