"""Finding the times of day in a text, however people say them. Each is given as `14:30`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sandtable_engine.grading.speech.language import ENGLISH, Language
from sandtable_engine.grading.speech.numbers import small_number
from sandtable_engine.grading.speech.words import Span

_MINUTES_FROM_HOUR = {"plus30": 30, "plus15": 15, "minus15": -15, "minus30": -30}
_MINUTES_IN_A_DAY = 24 * 60


@lru_cache(maxsize=32)
def _patterns(language: Language) -> list[re.Pattern[str]]:
    """The language's own ways to say a time, and then the English ones, which include plain digits."""
    patterns = []
    for each in dict.fromkeys([language, ENGLISH]):
        half_of_day = rf"(?: ?(?:(?P<am>{each.source('am')})|(?P<pm>{each.source('pm')}))\b)?"
        patterns += [re.compile(each.expand(line) + half_of_day) for line in each.data.get("times", ())]
    return patterns


@lru_cache(maxsize=32)
def _named_times(language: Language) -> tuple[re.Pattern[str], dict[str, str]]:
    names = ENGLISH.data["named_times"] | language.data.get("named_times", {})
    return re.compile(rf"(?<![\w-])(?:{'|'.join(names)})\b"), names


def find_times(folded: str, language: Language) -> Iterator[tuple[str, Span]]:
    """Each time of day in a text, with its place."""
    named, times = _named_times(language)
    for match in named.finditer(folded):
        yield times[match[0]], match.span()
    taken: set[int] = set()
    for pattern in _patterns(language):
        for match in pattern.finditer(folded):
            if match.start("hour") in taken:
                continue
            for minutes in _readings(match.groupdict()):
                taken.update(range(*match.span()))
                yield f"{minutes // 60:02}:{minutes % 60:02}", match.span()


def _readings(parts: dict[str, str | None]) -> list[int]:
    """The minutes since midnight that a match may mean. A bare number means none."""
    said = {name: text for name, text in parts.items() if text is not None}
    if len(said) == 1:
        return []
    hour = small_number(said["hour"])
    minute = small_number(said.get("minute", "0"))
    if hour > 24 or minute > 59:
        return []
    minute += sum(offset for name, offset in _MINUTES_FROM_HOUR.items() if name in said)
    if "am" in said or "early" in said:
        hours = [hour % 12]
    elif "pm" in said or "late" in said:
        hours = [hour % 12 + 12]
    elif hour < 12 and not said["hour"].startswith("0"):
        hours = [hour, hour + 12]  # "2:30" is how people say 14:30
    else:
        hours = [hour]
    return [(hour * 60 + minute) % _MINUTES_IN_A_DAY for hour in hours]
