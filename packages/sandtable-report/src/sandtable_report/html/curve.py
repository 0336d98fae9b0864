"""The pass^k curve as coordinates, in percent of the plot's width and height."""

from typing import NamedTuple

from sandtable_spec.results import Interval, Results

_MOST_POINTS = 8


class Point(NamedTuple):
    """One k on the curve, with the ends of its 95% interval or, in an incomplete run, of its bounds."""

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
    first_k = scored[0][0]
    last_k = scored[-1][0]
    steps = min(len(scored), _MOST_POINTS) - 1
    points = []
    for step in range(steps + 1):
        k, rate = scored[round(step * (len(scored) - 1) / steps)]
        band = (
            results.pass_hat_bounds.get(str(k))
            or results.pass_hat_interval.get(str(k))
            or Interval(low=rate, high=rate)
        )
        x = round(100 * (k - first_k) / (last_k - first_k), 1)
        points.append(Point(k, rate, x, y_of(rate), y_of(band.low), y_of(band.high)))
    return points


def y_of(rate: float | None) -> float:
    """Where a rate is drawn, in percent down from the top of a plot."""
    return round(100 - 100 * (rate or 0), 1)
