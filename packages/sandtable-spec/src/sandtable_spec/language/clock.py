"""`$today` and `$now`, with their offsets."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache

from sandtable_spec.language.errors import NotationError
from sandtable_spec.language.values import Json
from sandtable_spec.limits import MAX_OFFSET_DAYS

PLACEHOLDER = re.compile(r"\$\{([^{}]*)\}")

# With years held to this range, no allowed offset can leave the calendar.
_CLOCK = re.compile(r"[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}")
_MOMENT = re.compile(r"(today|now)(\s*[+-].*)?", re.DOTALL)
_OFFSET = re.compile(r"([+-][0-9]{1,12})([dhm])")
_MINUTES = {"d": 24 * 60, "h": 60, "m": 1}
# Two patterns, because one with a fixed start is found in a long text many times sooner.
_WHOLE_MENTION = re.compile(r"\$(?:today|now)(?:\Z|\s*[+-])")
_INNER_MENTION = re.compile(r"\$\{(?:today|now)(?:\}|\s*[+-])")


def parse_clock(text: str) -> datetime:
    """A wall-clock minute with no zone. `now` is the current one."""
    if text == "now":
        return datetime.now().replace(second=0, microsecond=0)
    fix = 'Write a minute with no seconds or zone, such as 2027-03-08T09:00, or "now".'
    if not _CLOCK.fullmatch(text):
        raise NotationError(f'"{text}" is not a clock.', fix)
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise NotationError(f'"{text}" is not a clock: {error}.', fix) from None


def format_clock(clock: datetime) -> str:
    """A clock as a domain writes it: `2027-03-08T09:00`."""
    return clock.isoformat(timespec="minutes")


@lru_cache(maxsize=1024)
def compile_moment(name: str) -> Callable[[datetime], str] | None:
    """A function from a clock to the text of `today+2d` (given without its `$`). None for any other name."""
    moment = _MOMENT.fullmatch(name)
    if moment is None:
        return None
    base, offset = moment.groups()
    shift = timedelta()
    if offset:
        shift = _parse_offset(base, offset)
    if base == "today":
        return lambda clock: (clock + shift).date().isoformat()
    return lambda clock: format_clock(clock + shift)


def _well_formed_moment(name: str) -> Callable[[datetime], str] | None:
    """A bad offset was reported when the domain was loaded. Where that is only a warning, it stays text."""
    try:
        return compile_moment(name)
    except NotationError:
        return None


def _parse_offset(base: str, text: str) -> timedelta:
    offset = _OFFSET.fullmatch(text)
    if offset is None or (base == "today" and offset[2] != "d"):
        raise NotationError(
            f'"${base}{text}" has a bad offset.',
            "$today takes one offset in whole days ($today+2d); $now takes days, hours or minutes ($now-90m).",
        )
    minutes = int(offset[1]) * _MINUTES[offset[2]]
    if abs(minutes) > MAX_OFFSET_DAYS * _MINUTES["d"]:
        raise NotationError(f'"${base}{text}" has too large an offset.', f"The limit is {MAX_OFFSET_DAYS:,} days.")
    return timedelta(minutes=minutes)


def resolve_values(data: Json, clock: datetime | None) -> Json:
    """The data with each whole string such as `$today+2d` filled in. With no clock, the data itself."""
    if clock is None:
        return data
    if isinstance(data, str):
        if data.startswith(("$today", "$now")) and (moment := _well_formed_moment(data[1:])):
            return moment(clock)
        return data
    if isinstance(data, dict):
        return {key: resolve_values(item, clock) for key, item in data.items()}
    if isinstance(data, list):
        return [resolve_values(item, clock) for item in data]
    return data


def resolve_text(text: str, clock: datetime | None) -> str:
    """The text with each `${today+2d}` filled in. Other placeholders stay as they are."""
    if clock is None or "${" not in text:
        return text

    def fill(placeholder: re.Match[str]) -> str:
        if moment := _well_formed_moment(placeholder[1]):
            return moment(clock)
        return placeholder[0]

    return PLACEHOLDER.sub(fill, text)


def mentions_clock(data: Json) -> bool:
    """Whether any text in the data uses the clock, in either form."""
    if isinstance(data, dict):
        data = data.values()
    elif not isinstance(data, list):
        data = (data,)
    for item in data:
        if isinstance(item, str):
            if "$" in item and (_WHOLE_MENTION.match(item) or _INNER_MENTION.search(item)):
                return True
        elif isinstance(item, (dict, list)) and mentions_clock(item):
            return True
    return False
