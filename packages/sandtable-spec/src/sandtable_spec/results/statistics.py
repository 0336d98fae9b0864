"""The arithmetic behind the scores."""

import math
from collections import defaultdict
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


def wilson_by_family(rate: float, sizes: Sequence[int]) -> Interval | None:
    """The 95% interval of a rate over tasks, where each family's tasks may all pass or fail together.

    n is Kish's effective sample size: the number of families if they are of one size, and fewer if not. It is often
    small, where Wilson's interval needs the continuity correction to hold the truth as often as it claims.
    That is half the largest step that the rate can take, which is when the largest family flips.
    """
    n = sum(sizes) / _usual_size(sizes)
    correction = max(sizes) / sum(sizes) / 2
    lower = wilson(max(rate - correction, 0) * n, n)
    upper = wilson(min(rate + correction, 1) * n, n)
    return lower and upper and Interval(low=lower.low, high=upper.high)


def _usual_size(sizes: Sequence[int]) -> float:
    """The size of the family that a task is in, on average over the tasks."""
    return sum(size**2 for size in sizes) / sum(sizes)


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


def paired_difference(gains: Sequence[float], k: int, families: Sequence[str] | None = None) -> PairedDifference:
    """The mean of the tasks' gains in pass rate, with its 95% score interval: every m for which

        |Σ(gain − m)| − 1/2k  ≤  z √(Σ(gain − m)² + 1)

    At k = 1 and m = 0 this is close to McNemar's exact test. 1/2k is the continuity correction. The 1 stands for an
    unseen task that flips outright: without it, ties and near-perfect agents would give an interval of almost no width.

    `families` names each task's family. A family's terms are then added up before they are squared, and both
    corrections are for a family of the usual size, not for one task.
    """
    n = len(gains)
    centre = math.fsum(gains) / n
    deviations = defaultdict(list)
    for family, gain in zip(families or range(n), gains, strict=True):
        deviations[family].append(gain - centre)
    units = [(len(family), math.fsum(family)) for family in deviations.values()]
    size = _usual_size([members for members, _ in units])
    spread = math.fsum(total**2 for _, total in units) + size**2
    # Large families that did better or worse than the others make the interval lopsided.
    lean = Z_95**2 * math.fsum((members - size) * total for members, total in units)
    # On each side the inequality is a quadratic in |m − centre|. Under four units it has no root, and any m will do.
    a = n * (n - Z_95**2 * size)
    b = n * size / (2 * k)
    c = (size / (2 * k)) ** 2 - Z_95**2 * spread
    low = max(centre - _larger_root(a, b + lean, c), -1)
    high = min(centre + _larger_root(a, b - lean, c), 1)
    rounded = round(centre, 12) + 0  # adding 0 turns -0.0 into 0.0
    return PairedDifference(mean=rounded, low=low, high=high, verdict=_verdict(low, high))


def _larger_root(a: float, b: float, c: float) -> float:
    """Where ax² − 2bx + c turns positive for good."""
    if a <= 0:
        return math.inf
    return (b + math.sqrt(b * b - a * c)) / a


def _verdict(low: float, high: float) -> Literal["better", "worse", "unclear"]:
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "unclear"
