"""Where a history's scores and costs are drawn. Places are percentages of the plot, from its top left."""

from collections.abc import Sequence
from typing import NamedTuple

from sandtable_spec.history import PastRun

_COLOURS = 6


class Point(NamedTuple):
    """One run's score, or the range that it could be in if the run is incomplete."""

    run: PastRun
    colour: int
    x: float
    top: float
    bottom: float


class Trend(NamedTuple):
    """The plot of a domain's scores."""

    points: list[Point]
    lines: list[list[Point]]
    """Each joins the exact scores of runs with the same agent, caller, k and tasks."""
    legend: list[Point]
    """The last point of each series that has a colour."""


def trend(runs: Sequence[PastRun]) -> Trend:
    """The plot of these runs, evenly spaced. The series that ran last get a colour each, and the rest colour 0."""
    latest = list(dict.fromkeys(run.series for run in reversed(runs)))[:_COLOURS]
    colours = {series: number for number, series in enumerate(latest, 1)}
    points = []
    lines: dict[object, list[Point]] = {}
    legend = {}
    for place, run in enumerate(runs):
        low = high = run.score or 0
        if run.bounds:
            low = run.bounds.low
            high = run.bounds.high
        x = round(100 * (place + 0.5) / len(runs), 2)
        point = Point(run, colours.get(run.series, 0), x, _from_top(high), _from_top(low))
        points.append(point)
        if point.colour:
            legend[point.colour] = point
        if run.exact_score is not None:
            lines.setdefault((run.series, run.suite), []).append(point)
    return Trend(points, [line for line in lines.values() if len(line) > 1], [legend[n] for n in sorted(legend)])


def cost_bars(points: Sequence[Point]) -> tuple[float, list[Point]]:
    """The highest cost, and a bar for each run that cost something."""
    most = max((point.run.cost_usd or 0 for point in points), default=0)
    if most <= 0:
        return 0, []
    bars = [point._replace(top=_from_top(usd / most), bottom=100) for point in points if (usd := point.run.cost_usd)]
    return most, bars


def _from_top(share: float) -> float:
    return round(100 * (1 - share), 1)
