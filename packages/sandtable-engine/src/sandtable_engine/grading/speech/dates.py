"""Finding the dates and times in a text, however people say them. Each is given in ISO form."""

import re
from collections.abc import Iterator

from sandtable_engine.grading.speech.numbers import WORD_RUN, WORD_VALUES, spoken_digits
from sandtable_engine.grading.speech.words import Span

ANY_YEAR = "????"

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name: n for n, full in enumerate(_MONTHS.split(), 1) for name in (full, full[:3])} | {"sept": 9}
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_DAY_VALUES = WORD_VALUES | {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}

_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\b\.?"
_DAY = rf"(?P<day>\d\d?(?:st|nd|rd|th)?|(?:(?:twenty|thirty)[ -])?(?:{'|'.join(_DAY_VALUES)}))\b(?![:,.]\d{{2,3}}\b)"
_SPOKEN_YEAR = rf"(?=nineteen|twenty|two thousand)(?>{WORD_RUN})"
_GAP = " {1,6}+"
_YEAR = rf"(?:(?: {{0,3}}, {{0,6}}+|{_GAP}(?:of )?|-)(?P<year>(?:19|20)\d\d\b|'\d\d\b|{_SPOKEN_YEAR})(?! dollars))?"
_ANY_MONTH = re.compile(rf"\b{_MONTH}")
_SPOKEN = (
    re.compile(rf"\b{_MONTH}{_GAP}(?:the )?{_DAY}{_YEAR}"),
    re.compile(rf"(?<![\w:-]){_DAY}(?:{_GAP}(?:of{_GAP})?|-){_MONTH}{_YEAR}"),
)
_YEAR_FIRST = re.compile(r"(?<![\w-])(\d{4})[-/](\d\d)[-/](\d\d)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\w/$])(?<!\d[.-])(\d\d?)(?:/(\d\d?)(?:/(\d{4}|\d\d))?|[.-](\d\d?)[.-](\d{4}))\b(?!/)")
# Markdown's emphasis may fall inside a date. One character for one, to keep the spans.
_AS_SPACES = str.maketrans("*_`", "   ")

_HOURS = "|".join(word for word, value in WORD_VALUES.items() if 1 <= value <= 12)
_TEENS = "|".join(word for word, value in WORD_VALUES.items() if 10 <= value < 20)
_MINUTES = rf"(?:oh[ -](?:{_HOURS})|{_TEENS}|(?:twenty|thirty|forty|fifty)(?:[ -](?:{_HOURS}))?)"
_HALF = r"(?: ?(?P<half>[ap])\.?m\b| in the (?P<part>morning|afternoon|evening))"
_TIMES = (
    re.compile(
        rf"(?<![\d:.])(?P<hour>\d\d?)(?:(?::|\.(?=\d\d ?[ap]\.?m))(?P<minute>\d\d)(?::\d\d)?)?(?!\d)"
        rf"(?P<sharp> o'clock)?{_HALF}?"
    ),
    re.compile(rf"\b(?P<hour>{_HOURS})\b(?:[ -](?P<minute>{_MINUTES})\b)?(?P<sharp> o'clock)?{_HALF}?"),
)
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "00:00"}
_NAMED_TIME = re.compile(rf"\b(?:{'|'.join(_NAMED_TIMES)})\b")


def find_dates(text: str, folded: str, this_year: int | None) -> Iterator[tuple[str, Span]]:
    """Each date in a text, with its place.

    One said without a year stands for that day in the years around the clock or, with no clock, in `ANY_YEAR`.
    """
    folded = folded.translate(_AS_SPACES)
    for match in _YEAR_FIRST.finditer(folded):
        yield "-".join(match.groups()), match.span()
    for match in _YEAR_LAST.finditer(folded):
        first = match[1]
        second = match[2] or match[4]
        # Which comes first depends on where the speaker lives, so both readings count.
        for month, day in dict.fromkeys([(first, second), (second, first)]):
            for year in _years(match[3] or match[5], this_year):
                yield f"{year}-{month:0>2}-{day:0>2}", match.span()
    if not _ANY_MONTH.search(folded):
        return
    for pattern in _SPOKEN:
        for match in pattern.finditer(folded):
            if _is_the_verb_may(text, match):
                continue
            for year in _years(match["year"], this_year):
                yield f"{year}-{_MONTH_NUMBERS[match['month']]:02}-{_day_number(match['day']):02}", match.span()


def _is_the_verb_may(text: str, match: re.Match[str]) -> bool:
    """Whether the month is really the verb, as in "you may first check" and "those 2 may differ"."""
    if match["year"] or " of " in match[0] or text[slice(*match.span("month"))] != "may":
        return False
    return match.start("day") == match.start() or match["day"][0].isalpha()


def _years(said: str | None, this_year: int | None) -> list[str]:
    """The years that a date may be in."""
    if said and said[0].isalpha():
        digits = spoken_digits(said)
        if len(digits) == 4:
            return [digits]
    elif said and len(said) == 4:
        return [said]
    elif said:
        return ["19" + said[-2:], "20" + said[-2:]]
    if this_year is None:
        return [ANY_YEAR]
    return [str(this_year + offset) for offset in (-1, 0, 1)]


def _day_number(day: str) -> int:
    if day[0].isdigit():
        return int(day.rstrip("stndrh"))
    return sum(_DAY_VALUES[word] for word in re.split("[ -]", day))


def find_times(folded: str) -> Iterator[tuple[str, Span]]:
    """Each time of day in a text, with its place."""
    for match in _NAMED_TIME.finditer(folded):
        yield _NAMED_TIMES[match[0]], match.span()
    for pattern in _TIMES:
        for match in pattern.finditer(folded):
            minute = _value(match["minute"] or "0")
            for hour in _hours(match):
                yield f"{hour:02}:{minute:02}", match.span()


def _hours(match: re.Match[str]) -> list[int]:
    """The hours of the day that a match may mean. A bare number means none."""
    hour = _value(match["hour"])
    half = match["half"] or match["part"]
    if half in ("a", "morning"):
        return [hour % 12]
    if half:
        return [hour % 12 + 12]
    if not match["minute"] and not match["sharp"]:
        return []
    if hour < 12 and not match["hour"].startswith("0"):
        return [hour, hour + 12]  # "2:30" is how people say 14:30
    return [hour]


def _value(number: str) -> int:
    if number.isdigit():
        return int(number)
    return int(spoken_digits(number))
