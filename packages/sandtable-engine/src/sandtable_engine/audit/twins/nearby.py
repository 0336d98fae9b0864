"""The values near a fact's own that break a rule, and the last ones that keep it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from sandtable_spec.language import MISSING, Json, as_amount, equality_key, is_number

_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d)(.*))?")
_SECONDS = re.compile(r"^:\d\d(\.\d+)?")
_TIME = re.compile(r"([01]\d|2[0-3]):([0-5]\d)")
_AMOUNT_IN_TEXT = re.compile(r"([^\d-]*)((?:0|[1-9][\d,]*)(?:\.\d+)?)(\D*)")
_FAR = (1, 32, 32**2, 32**3, 32**4, 32**5)
_MOST_BREAKING = 3


class Boundary(NamedTuple):
    """A value that breaks a rule. In an ordered field it has a side, and may have a neighbour that keeps the rule."""

    breaking: Json
    side: str = ""
    edge: Json = MISSING


class _Scale(NamedTuple):
    """Ordered values as whole steps: cents, days or minutes."""

    steps_of: Callable[[Json], int | None]
    value_at: Callable[[int], Json]
    lowest: int
    highest: int


def as_moment(value: Json) -> datetime | None:
    """The date, or the date and minute, that a value spells."""
    found = _MOMENT.fullmatch(value) if isinstance(value, str) else None
    if not found:
        return None
    try:
        return datetime.fromisoformat(f"{found[1]}T{found[3] or '00:00'}")
    except ValueError:
        return None


def _date_scale(written: re.Match[str]) -> _Scale:
    step = timedelta(minutes=1) if written[3] else timedelta(days=1)

    def steps_of(value: Json) -> int | None:
        moment = as_moment(value)
        return (moment - datetime.min) // step if moment else None

    def value_at(steps: int) -> str:
        moment = datetime.min + steps * step
        if written[3]:
            return moment.isoformat(written[2], "minutes") + _SECONDS.sub(":00", written[4])
        return moment.date().isoformat()

    return _Scale(steps_of, value_at, steps_of("1900-01-01") or 0, steps_of("2200-01-01") or 0)


def _time_scale() -> _Scale:
    def steps_of(value: Json) -> int | None:
        found = _TIME.fullmatch(value) if isinstance(value, str) else None
        return int(found[1]) * 60 + int(found[2]) if found else None

    return _Scale(steps_of, lambda steps: f"{steps // 60:02}:{steps % 60:02}", 0, 24 * 60 - 1)


def _decimals(number: float) -> int:
    if number == int(number):
        return 0
    return min(max(2, -int(Decimal(repr(number)).as_tuple().exponent)), 6)


def _amount_scale(current: Json, amount: float, others: Sequence[Json]) -> _Scale:
    decimals = max(_decimals(number) for number in (amount, *filter(is_number, others)))
    written = _AMOUNT_IN_TEXT.fullmatch(current) if isinstance(current, str) else None
    if written:
        decimals = max(decimals, len(written[2].partition(".")[2]))

    def steps_of(value: Json) -> int | None:
        number = None if isinstance(value, bool) else as_amount(value)
        return None if number is None else round(number * 10**decimals)

    def value_at(steps: int) -> Json:
        number = steps / 10**decimals
        if written:
            grouping = "," if "," in written[2] else ""
            return f"{written[1]}{number:{grouping}.{decimals}f}{written[3]}"
        return number if steps % 10**decimals else steps // 10**decimals

    # An amount goes below zero only if it is there already, or is set against one that is.
    may_be_negative = any(number < 0 for number in (amount, *filter(is_number, others)))
    return _Scale(steps_of, value_at, -(10**15) if may_be_negative else 0, 10**15)


def _scale_of(current: Json, others: Sequence[Json]) -> _Scale | None:
    if is_number(current):
        return _amount_scale(current, current, others)
    if not isinstance(current, str):
        return None
    if as_moment(current) and (written := _MOMENT.fullmatch(current)):
        return _date_scale(written)
    if _TIME.fullmatch(current):
        return _time_scale()
    amount = as_amount(current)
    if amount is not None and _AMOUNT_IN_TEXT.fullmatch(current):
        return _amount_scale(current, amount, others)
    return None


def ordered_boundaries(current: Json, others: Sequence[Json], breaks: Callable[[Json], bool]) -> list[Boundary] | None:
    """The nearest value on each side that breaks a rule, to the unit. None if such values have no order.

    It steps outwards until the rule breaks, and then halves the last step. The values that the rule sets this one
    against are among the steps, so a plain comparison takes only a few tries.
    """
    scale = _scale_of(current, others)
    start = scale.steps_of(current) if scale else None
    if scale is None or start is None:
        return None
    marks = [mark + offset for mark in map(scale.steps_of, others) if mark is not None for offset in (-1, 0, 1)]
    found: list[Boundary] = []
    for side, sign, end in (("low", -1, scale.lowest), ("high", 1, scale.highest)):
        room = (end - start) * sign
        distances = {min(far, room) for far in _FAR} | {(mark - start) * sign for mark in marks}
        steps = (start + sign * distance for distance in sorted(distances) if 0 < distance <= room)
        if pair := _first_change(start, steps, lambda at: breaks(scale.value_at(at))):
            kept, broken = pair
            edge = MISSING if kept == start else scale.value_at(kept)
            found.append(Boundary(scale.value_at(broken), side, edge))
    if len(found) == 2 and all(each.edge is MISSING for each in found):
        # It must be equal to something, so both sides test the same thing.
        return [each._replace(side="") for each in found]
    return found


def _first_change(start: int, steps: Iterable[int], breaks: Callable[[int], bool]) -> tuple[int, int] | None:
    """The last step that keeps a rule and the next one, which breaks it."""
    kept = start
    for broken in steps:
        if breaks(broken):
            break
        kept = broken
    else:
        return None
    while abs(broken - kept) > 1:
        middle = (broken + kept) // 2
        if breaks(middle):
            broken = middle
        else:
            kept = middle
    return kept, broken


def other_boundaries(current: Json, seen: Iterable[Json], breaks: Callable[[Json], bool]) -> Iterator[Boundary]:
    """A few values that break a rule, the most natural first. `seen` are values that the field might have."""
    tried = {equality_key(current)}

    def is_new_and_breaks(value: Json) -> bool:
        key = equality_key(value)
        if value is MISSING or key in tried:
            return False
        tried.add(key)
        return breaks(value)

    return map(Boundary, islice(filter(is_new_and_breaks, _candidates(current, seen)), _MOST_BREAKING))


def _candidates(current: Json, seen: Iterable[Json]) -> Iterator[Json]:
    if isinstance(current, bool):
        yield not current
    elif isinstance(current, list):
        # A list of records with none left, such as a booking with no passengers, is the last resort.
        if len(current) > 1 or not any(isinstance(item, dict) for item in current):
            yield from ([*current[:place], *current[place + 1 :]] for place in reversed(range(len(current))))
        seen = list(seen)
        yield from (value for value in seen if isinstance(value, list))
        yield from ([*current, value] for value in seen if isinstance(value, str))
        yield [*current, *current[-1:]]
        yield []
    elif current is None or current is MISSING:
        yield from seen
        yield True
    else:
        yield from (value for value in seen if isinstance(value, str) == isinstance(current, str) and value is not None)
        if is_number(current):
            yield current + 1
        else:
            yield from _made_up(str(current))
        yield None


def _made_up(text: str) -> Iterator[str]:
    """Other text, for a field that has the same value in every row."""
    if text[-1:].isascii() and text[-1:].isdigit():
        yield text[:-1] + str((int(text[-1]) + 1) % 10)
    yield {"active": "inactive", "open": "closed", "yes": "no", "no": "yes"}.get(text, "other")
