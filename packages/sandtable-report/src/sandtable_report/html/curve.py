"""The pass^k curve as coordinates, in percent of the plot's width and height."""

from typing import NamedTuple

from sandtable_spec.results import Interval, Results

_MOST_POINTS = 8


class Point(NamedTuple):
    k: int
    rate: float
    x: float
    y: float
    y_low: float
    y_high: float


def curve_points(results: Results) -> list[Point]:
    """The scored values of k, thinned evenly to as many as can be labelled. Empty if they make no line."""
    scored = sorted((int(k), rate) for k, rate in results.pass_hat.items() if k.isdecimal() and rate is not None)
    if len(scored) < 2:
        return []
    first, last = scored[0][0], scored[-1][0]
    steps = min(len(scored), _MOST_POINTS) - 1
    points = []
    for k, rate in (scored[round(step * (len(scored) - 1) / steps)] for step in range(steps + 1)):
        interval = results.pass_hat_interval.get(str(k)) or Interval(low=rate, high=rate)
        heights = (round(100 - 100 * value, 1) for value in (rate, interval.low, interval.high))
        points.append(Point(k, rate, round(100 * (k - first) / (last - first), 1), *heights))
    return points
