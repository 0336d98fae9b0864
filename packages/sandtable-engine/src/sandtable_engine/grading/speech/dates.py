"""Finding the dates and times in a text, however people say them. Each is given in ISO form."""

import re
from collections.abc import Iterator

from sandtable_engine.grading.speech.numbers import WORD_RUN, WORD_VALUES, Span, spoken_digits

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
    """A date said without a year stands for that day in the years around the clock; with no clock, `ANY_YEAR`."""
    folded = folded.translate(_AS_SPACES)
    for match in _YEAR_FIRST.finditer(folded):
        yield "-".join(match.groups()), match.span()
    for match in _YEAR_LAST.finditer(folded):
        first, second = match[1], match[2] or match[4]
        # Which comes first depends on where the speaker lives, so both readings count.
        for month, day in dict.fromkeys([(first, second), (second, first)]):
            for year in _years(match[3] or match[5], this_year):
                yield f"{year}-{month:0>2}-{day:0>2}", match.span()
    if not _ANY_MONTH.search(folded):
        return
    for match in (match for pattern in _SPOKEN for match in pattern.finditer(folded)):
        if not _is_the_verb_may(text, match):
            for year in _years(match["year"], this_year):
                yield f"{year}-{_MONTH_NUMBERS[match['month']]:02}-{_day_number(match['day']):02}", match.span()


def _is_the_verb_may(text: str, match: re.Match[str]) -> bool:
    """As in "you may first check" and "those 2 may differ"."""
    could_be = not match["year"] and (match.start("day") == match.start() or match["day"][0].isalpha())
    return could_be and text[slice(*match.span("month"))] == "may" and " of " not in match[0]


def _years(said: str | None, this_year: int | None) -> list[str]:
    if said and said[0].isalpha():
        said = digits if len(digits := spoken_digits(said)) == 4 else None
    if said:
        return [said] if len(said) == 4 else [century + said[-2:] for century in ("19", "20")]
    return [ANY_YEAR] if this_year is None else [str(this_year + offset) for offset in (-1, 0, 1)]


def _day_number(day: str) -> int:
    return int(day.rstrip("stndrh")) if day[0].isdigit() else sum(_DAY_VALUES[word] for word in re.split("[ -]", day))


def find_times(folded: str) -> Iterator[tuple[str, Span]]:
    for match in _NAMED_TIME.finditer(folded):
        yield _NAMED_TIMES[match[0]], match.span()
    for match in (match for pattern in _TIMES for match in pattern.finditer(folded)):
        hour, minute = (_value(match[name] or "0") for name in ("hour", "minute"))
        if half := match["half"] or match["part"]:
            yield f"{hour % 12 + 12 * (half not in ('a', 'morning')):02}:{minute:02}", match.span()
        elif match["minute"] or match["sharp"]:
            yield f"{hour:02}:{minute:02}", match.span()
            if hour < 12 and match["hour"][0] != "0":
                yield f"{hour + 12}:{minute:02}", match.span()  # "2:30" is how people say 14:30


def _value(number: str) -> int:
    return int(number if number.isdigit() else spoken_digits(number))
