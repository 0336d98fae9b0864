"""A call's date, and the dates in its draft written relative to it."""

import re
from datetime import date, datetime, time
from typing import Any

from sandtable_adapters.importers.scrubbing import map_texts
from sandtable_spec.files import ANY_DATE, CLEAR_DATE, possible_dates

HEADER_LINES = 5
FARTHEST_DAYS = 730
"""A date further from the call than this, such as a date of birth, does not move with it."""

_MINUTE = re.compile(r"(\d{4}-\d\d-\d\d)[T ]((?:[01]\d|2[0-3]):[0-5]\d)(?::00)?Z?")


def date_in_header(transcript: str) -> str | None:
    """The first date in the transcript's first lines, as it is written."""
    header = "\n".join([line for line in transcript.split("\n") if line.strip()][:HEADER_LINES])
    return next((found[0] for found in ANY_DATE.finditer(header) if possible_dates(found[0])), None)


class RelativeDates:
    """Rewrites the dates in a draft as offsets from the day of the call, so that its task holds on any day."""

    def __init__(self, day: date, clock: time) -> None:
        """`clock` is the time of day at which the task will start."""
        self._start = datetime.combine(day, clock)

    def in_prose(self, data: Any) -> Any:
        """`2027-03-10` inside a text as `${today+2d}`."""

        def placeholder(found: re.Match[str]) -> str:
            if moment := self._day(found[0]):
                return "${" + moment + "}"
            return found[0]

        return map_texts(data, lambda text: CLEAR_DATE.sub(placeholder, text))

    def in_values(self, data: Any) -> Any:
        """A whole value that is a day or a minute as `$today+2d` or `$now+90m`."""

        def reference(text: str) -> str:
            if moment := self._day(text) or self._minute(text):
                return f"${moment}"
            return text

        return map_texts(data, reference)

    def _day(self, text: str) -> str | None:
        days = possible_dates(text)
        if len(days) != 1:
            return None
        offset = (days[0] - self._start.date()).days
        if abs(offset) > FARTHEST_DAYS:
            return None
        if offset == 0:
            return "today"
        return f"today{offset:+}d"

    def _minute(self, text: str) -> str | None:
        found = _MINUTE.fullmatch(text)
        if not found or not self._day(found[1]):
            return None
        minutes = int((datetime.fromisoformat(f"{found[1]}T{found[2]}") - self._start).total_seconds()) // 60
        if minutes == 0:
            return "now"
        if minutes % 60 == 0:
            return f"now{minutes // 60:+}h"
        return f"now{minutes:+}m"
