"""Cost against pass^k, in percent of the plot's width and height."""

import math
from typing import NamedTuple

from sandtable_report.html.curve import y_of
from sandtable_spec.boards import Board, BoardRow
from sandtable_spec.text import shorten

# Prices span orders of magnitude, so the axis is logarithmic, and what costs nothing stands apart on its left.
_FREE_X = 3.0
_FIRST_PAID_X = 14.0
_LAST_PAID_X = 98.0
_MOST_TICKS = 5
# Rough sizes of the text on the narrowest plot that shows labels.
_LINE_HEIGHT = 5.0
_LETTER_WIDTH = 0.85
_LONGEST_LABEL = 32


class Dot(NamedTuple):
    """One model on the plot."""

    row: BoardRow
    x: float
    y: float
    y_low: float
    y_high: float
    on_frontier: bool
    """No other model scores as well for less, or better for as much."""
    label: str
    """With the labels of the dots that it hides."""
    side: str
    """Where its label fits: `right`, `left`, or nowhere."""


class Plot(NamedTuple):
    """The dots, and the x and the label of each tick on the cost axis."""

    dots: list[Dot]
    ticks: list[tuple[float, str]]


class _Box(NamedTuple):
    """The room that a dot or a label takes up."""

    left: float
    right: float
    y: float

    def touches(self, other: "_Box") -> bool:
        return self.left < other.right and other.left < self.right and abs(self.y - other.y) < _LINE_HEIGHT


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
    x: float
    y: float

    def beats(self, other: "_Point") -> bool:
        is_no_worse = self.cost <= other.cost and self.score >= other.score
        return is_no_worse and (self.cost < other.cost or self.score > other.score)


def cost_plot(board: Board) -> Plot:
    """The plot of the scored models whose cost is known."""
    priced = [(row, row.agent_cost_per_trial_usd) for row in board.scored if row.agent_cost_per_trial_usd is not None]
    axis = _CostAxis([cost for _, cost in priced])
    points = [_Point(row, cost, row.pass_hat_k or 0, axis.x_of(cost), y_of(row.pass_hat_k)) for row, cost in priced]
    taken = [_Box(point.x - 1, point.x + 1, point.y) for point in points]
    return Plot([_dot(point, points, taken) for point in points], axis.ticks())


def _dot(point: _Point, points: list[_Point], taken: list[_Box]) -> Dot:
    y_low = point.y
    y_high = point.y
    if interval := point.row.pass_hat_k_interval:
        y_low = y_of(interval.low)
        y_high = y_of(interval.high)
    on_frontier = not any(other.beats(point) for other in points)
    same_place = [other for other in points if other.x == point.x and other.y == point.y]
    label = shorten(", ".join(other.row.label for other in same_place), _LONGEST_LABEL)
    side = ""
    if point is same_place[0]:
        side = _claim_room(label, point.x, point.y, taken)
    return Dot(point.row, point.x, point.y, y_low, y_high, on_frontier, label, side)


def _claim_room(label: str, x: float, y: float, taken: list[_Box]) -> str:
    """The side of a dot on which its label fits, if any. That room is added to `taken`."""
    width = _LETTER_WIDTH * len(label)
    sides = {"right": _Box(x + 1.5, x + 1.5 + width, y), "left": _Box(x - 1.5 - width, x - 1.5, y)}
    for side, room in sides.items():
        if room.left >= 0 and room.right <= 100 and not any(map(room.touches, taken)):
            taken.append(room)
            return side
    return ""
