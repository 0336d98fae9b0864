"""What a column's cells mean. A whole column is read one way, so that one clear cell settles the doubtful ones."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from typing import Any

from sandtable_spec.files.written_dates import possible_dates
from sandtable_spec.language import normalise

_MOST_DIGITS = 15
"""A longer run of digits is an id, which a spreadsheet itself could not hold as a number."""


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # No leading zero and no plus sign: those mark a postcode or a phone number.
    whole = rf"0|[1-9][0-9]{{0,{_MOST_DIGITS - 1}}}|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}}){{1,4}}"
    return re.compile(rf"-?(?:{whole})(?:[{decimal}][0-9]+(?:[eE][+-][0-9]{{1,2}})?)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_NOT_THOUSANDS = {mark: re.compile(rf"[^-+0-9eE{mark}]") for mark in _NUMBER}
_HAS_CENTS = re.compile(r"\d[.,]\d\d?(?!\d)")
_CURRENCY = re.compile(r" ?([$€£¥]) ?")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?")
_WITH_TIME = re.compile(r"(.{6,40}?)(?:,? (\d\d?):(\d\d)(:\d\d)?(?: ?([ap])m)?)?", re.IGNORECASE)
_SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d|\d\d?-[A-Za-z]{3}-\d\d")
_BOOLEANS = {"true": True, "false": False}
_WRITE_ISO = "Write the column's dates as 2027-03-08."


@dataclass
class UnclearCell(Exception):
    """A cell that has two readings, in a column that does not settle which is meant."""

    cell: str
    why: str
    fix: str


def decimal_mark(columns: Iterable[Sequence[str | None]]) -> str | None:
    """The decimal mark that a file's columns of numbers show, if they show one."""
    shown = set()
    for cells in columns:
        marks = _marks_that_fit(_distinct(cells))
        if len(marks) == 1:
            shown.add(marks[0])
    return shown.pop() if len(shown) == 1 else None


def read_text_column(cells: Sequence[str | None], mark: str | None, *, is_key: bool) -> list[Any]:
    """A CSV column as booleans, numbers or ISO dates if all its cells are such, and else as the text that it is."""
    texts = _distinct(cells)
    meanings = _as_booleans(texts) or _as_dates(texts)
    if not meanings and (not is_key or all(text.isdigit() for text in texts)):  # the key 1.10 is not 1.1
        meanings = _as_numbers(texts, mark)
    return [meanings.get(cell, cell) if cell else None for cell in cells]


def read_value_column(cells: Sequence[Any]) -> list[Any]:
    """A worksheet's column as plain data. Text stays text, unless it is a date, an amount or among numbers."""
    texts = _distinct(cells)
    meanings = _as_dates(texts)
    has_numbers = any(isinstance(cell, float) for cell in cells)
    if not meanings and (has_numbers or any(_HAS_CENTS.search(text) for text in texts)):
        meanings = _as_numbers(texts, None)
    # A worksheet gives midnight as a plain day, so a column with any time of day is written with them all.
    has_times = any(isinstance(cell, datetime) for cell in cells)
    return [meanings.get(cell, cell) if isinstance(cell, str) else _plain(cell, has_times) for cell in cells]


def _plain(cell: Any, has_times: bool) -> Any:
    if has_times and type(cell) is date:
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="seconds" if cell.second else "minutes")
    if isinstance(cell, date | timedelta):
        return str(cell)
    return normalise(cell)


def _distinct(cells: Iterable[Any]) -> list[str]:
    return [cell for cell in dict.fromkeys(cells) if isinstance(cell, str)]


def _as_booleans(texts: Sequence[str]) -> dict[str, Any]:
    if not all(text.lower() in _BOOLEANS for text in texts):
        return {}
    return {text: _BOOLEANS[text.lower()] for text in texts}


def _signed(text: str) -> str:
    """In plain digits with no currency sign, and with a minus sign in front for `(5)` and `5-`."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = _CURRENCY.sub("", text, count=1)
    if text.endswith((")", "-")) and (negative := _NEGATIVE.fullmatch(text)):
        return "-" + (negative[1] or negative[2])
    return text


def _marks_that_fit(texts: Sequence[str]) -> list[str]:
    currencies = set(_CURRENCY.findall("".join(texts)))
    if len(currencies) > 1 or _are_grouped_ids(texts):
        return []
    return [mark for mark, number in _NUMBER.items() if all(number.fullmatch(_signed(text)) for text in texts)]


def _are_grouped_ids(texts: Sequence[str]) -> bool:
    """Phone and account numbers such as `912 345 678` look like thousands, but are all cut alike."""
    return all(re.fullmatch(r"\d{3}(?: \d{3})+", text) for text in texts)


def _number(text: str, mark: str) -> Any:
    digits = _NOT_THOUSANDS[mark].sub("", _signed(text)).replace(mark, ".")
    return normalise(float(digits)) if "." in digits else int(digits)


def _as_numbers(texts: Sequence[str], usual_mark: str | None) -> dict[str, Any]:
    marks = _marks_that_fit(texts)
    if not marks:
        return {}
    if usual_mark in marks:
        marks = [usual_mark]
    numbers = {text: _number(text, marks[0]) for text in texts}
    for other in marks[1:]:
        for text, number in numbers.items():
            if _number(text, other) != number:
                why = f"which could be {number} or {_number(text, other)}"
                raise UnclearCell(text, why, "Write the column with no thousands separator, or with two decimals.")
    return numbers


def _as_dates(texts: Sequence[str]) -> dict[str, Any]:
    """Each date in ISO form. A cell such as `$today+2d` may stand among them."""
    meanings = {}
    written = {}
    for text in texts:
        if _ISO.fullmatch(text):
            meanings[text] = text.replace(" ", "T")
        elif not text.startswith(("$today", "$now")):
            parts = _WITH_TIME.fullmatch(text)
            if parts is None or not (possible_dates(parts[1]) or _SHORT_YEAR.fullmatch(parts[1])):
                return {}
            written[text] = parts
    for text, parts in written.items():
        if _SHORT_YEAR.fullmatch(parts[1]):
            raise UnclearCell(text, "whose year has no century", _WRITE_ISO)
    choose = _day_or_month_first({text: parts[1] for text, parts in written.items()})
    for text, parts in written.items():
        meanings[text] = choose(possible_dates(parts[1])).isoformat() + _time_of_day(parts)
    return meanings


def _day_or_month_first(days: dict[str, str]) -> Callable[[list[date]], date]:
    """How to choose between the two readings of a date such as 03/04/2027, going by the column's other dates."""
    day_first = set()
    doubtful = []
    for text, day in days.items():
        numbers = re.fullmatch(r"(\d\d?)([/.-])(\d\d?)[/.-]\d{4}", day)
        if numbers is None or int(numbers[1]) == int(numbers[3]):
            continue
        if int(numbers[1]) > 12 or int(numbers[3]) > 12:
            day_first.add(int(numbers[1]) > 12)
        elif numbers[2] == ".":
            day_first.add(True)  # nobody puts the month first between dots
        else:
            doubtful.append(text)
    if len(day_first) > 1:
        raise UnclearCell(next(iter(days)), "in a column that has both the day and the month first", _WRITE_ISO)
    if doubtful and not day_first:
        raise UnclearCell(doubtful[0], "which could have the day or the month first", _WRITE_ISO)
    return itemgetter(-1 if True in day_first else 0)


def _time_of_day(parts: re.Match[str]) -> str:
    _, hour, minute, seconds, half = parts.groups()
    if hour is None:
        return ""
    hours = int(hour)
    if half:
        hours %= 12
        if half.lower() == "p":
            hours += 12
    return f"T{hours:02}:{minute}{seconds or ''}"
