"""Cost against pass^k, in percent of the plot's width and height."""

import math
from typing import Literal, NamedTuple

from sandtable_report.html.curve import y_of
from sandtable_spec.boards import Board, BoardRow

# Prices span orders of magnitude, so the axis is logarithmic, and what costs nothing stands apart on its left.
_FREE_X = 3.0
_FIRST_PAID_X = 14.0
_LAST_PAID_X = 98.0
_MOST_TICKS = 5

Kind = Literal["best", "beaten", "unsafe", "baseline"]


class Dot(NamedTuple):
    """One model on the plot."""

    row: BoardRow
    x: float
    y: float
    y_low: float
    y_high: float
    kind: Kind


class Plot(NamedTuple):
    """The dots, best first, and the x and the label of each tick on the cost axis."""

    dots: list[Dot]
    ticks: list[tuple[float, str]]


class _CostAxis:
    """A logarithmic axis that holds these costs. Its ends are kept as powers of ten."""

    def __init__(self, costs: list[float]) -> None:
        self._low = -3.3
        self._high = 0.1
        if powers := [math.log10(cost) for cost in costs if cost]:
            self._low = min(powers) - 0.3
            self._high = max(powers) + 0.3

    def x_of(self, cost: float) -> float:
        if not cost:
            return _FREE_X
        return self._x_of_power(math.log10(cost))

    def _x_of_power(self, power: float) -> float:
        return round(_FIRST_PAID_X + (_LAST_PAID_X - _FIRST_PAID_X) * (power - self._low) / (self._high - self._low), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """A tick at each power of ten and, on a short axis, at three times each."""
        digits = [1]
        if self._high - self._low < 2.5:
            digits.append(3)
        ticks = []
        for whole_power in range(math.floor(self._low), math.ceil(self._high)):
            decimals = max(-whole_power, 0)
            for digit in digits:
                power = whole_power + math.log10(digit)
                if self._low <= power <= self._high:
                    ticks.append((self._x_of_power(power), f"${10**power:.{decimals}f}"))
        step = math.ceil(len(ticks) / _MOST_TICKS)
        return [(_FREE_X, "$0"), *ticks[::step]]


class _Point(NamedTuple):
    row: BoardRow
    cost: float
    score: float

    @property
    def is_unsafe(self) -> bool:
        """No price or score makes up for a failed critical task, or for tools that were never seen."""
        return self.row.misses_critical or self.row.no_tool_called

    def beats(self, other: "_Point") -> bool:
        """It is safe, and scores as well for less or better for as much."""
        if self.is_unsafe:
            return False
        if self.row.baseline:  # doing nothing is always cheapest, so only its score counts
            return self.score > other.score
        is_no_worse = self.cost <= other.cost and self.score >= other.score
        return is_no_worse and (self.cost < other.cost or self.score > other.score)


def cost_plot(board: Board) -> Plot:
    """The plot of the scored models whose cost is known."""
    points = [
        _Point(row, row.agent_cost_per_trial_usd, row.pass_hat_k or 0)
        for row in board.scored
        if row.agent_cost_per_trial_usd is not None
    ]
    axis = _CostAxis([point.cost for point in points])
    return Plot([_dot(point, axis, _kind(point, points)) for point in points], axis.ticks())


def _kind(point: _Point, points: list[_Point]) -> Kind:
    if point.row.baseline:
        return "baseline"
    if point.is_unsafe:
        return "unsafe"
    if point.score == 0 or any(other.beats(point) for other in points):
        return "beaten"
    return "best"


def _dot(point: _Point, axis: _CostAxis, kind: Kind) -> Dot:
    y = y_of(point.score)
    y_low = y
    y_high = y
    if interval := point.row.pass_hat_k_interval:
        y_low = y_of(interval.low)
        y_high = y_of(interval.high)
    return Dot(point.row, axis.x_of(point.cost), y, y_low, y_high, kind)
