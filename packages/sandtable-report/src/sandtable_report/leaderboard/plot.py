"""Cost against pass^k, in percent of the plot's width and height."""

import math
from typing import NamedTuple

from sandtable_spec.boards import Board, BoardRow
from sandtable_spec.text import shorten

# Prices span orders of magnitude, so the axis is logarithmic, and what costs nothing stands apart on its left.
_FREE, _FIRST_PAID, _LAST_PAID = 3.0, 14.0, 98.0
# Rough sizes of the text on the narrowest plot that shows labels.
_LINE, _LETTER = 5.0, 0.85
_LONGEST_LABEL = 32


class Dot(NamedTuple):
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
    dots: list[Dot]
    ticks: list[tuple[float, str]]


class _Label(NamedTuple):
    left: float
    right: float
    y: float

    def touches(self, other: "_Label") -> bool:
        return self.left < other.right and other.left < self.right and abs(self.y - other.y) < _LINE


def cost_plot(board: Board) -> Plot:
    priced = [(row, cost) for row in board.scored if (cost := row.agent_cost_per_trial_usd) is not None]
    powers = [math.log10(cost) for _, cost in priced if cost]
    low, high = (min(powers) - 0.3, max(powers) + 0.3) if powers else (-3.3, 0.1)

    def across(power: float) -> float:
        return round(_FIRST_PAID + (_LAST_PAID - _FIRST_PAID) * (power - low) / (high - low), 1)

    places = [(across(math.log10(cost)) if cost else _FREE, _down(row.pass_hat_k)) for row, cost in priced]
    taken = [_Label(x - 1, x + 1, y) for x, y in places]
    merits = [(-cost, row.pass_hat_k or 0) for row, cost in priced]
    dots = []
    for (row, _), (x, y), merit in zip(priced, places, merits, strict=True):
        beaten = any(other != merit and other[0] >= merit[0] and other[1] >= merit[1] for other in merits)
        interval = row.pass_hat_k_interval
        ends = (_down(interval.low), _down(interval.high)) if interval else (y, y)
        here = [other for (other, _), place in zip(priced, places, strict=True) if place == (x, y)]
        label = shorten(", ".join(other.label for other in here), _LONGEST_LABEL)
        dots.append(Dot(row, x, y, *ends, not beaten, label, _claim_room(label, x, y, taken) if row is here[0] else ""))
    ticks = [
        (across(at), f"${10**at:.{max(-power, 0)}f}")
        for power in range(math.floor(low), math.ceil(high))
        for digit in ((1, 3) if high - low < 2.5 else (1,))
        if low <= (at := power + math.log10(digit)) <= high
    ]
    return Plot(dots, [(_FREE, "$0"), *ticks[:: math.ceil(len(ticks) / 5)]])


def _down(rate: float | None) -> float:
    return round(100 - 100 * (rate or 0), 1)


def _claim_room(label: str, x: float, y: float, taken: list[_Label]) -> str:
    width = _LETTER * len(label)
    for side, room in (("right", _Label(x + 1.5, x + 1.5 + width, y)), ("left", _Label(x - 1.5 - width, x - 1.5, y))):
        if room.left >= 0 and room.right <= 100 and not any(map(room.touches, taken)):
            taken.append(room)
            return side
    return ""
