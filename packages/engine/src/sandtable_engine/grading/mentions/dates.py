"""Finding the dates and times in a text, however people say them. Each is given in ISO form."""

import re
from collections.abc import Iterator

from sandtable_engine.grading.mentions.numbers import WORD_RUN, WORD_VALUES, Span, spoken_digits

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
_YEAR = rf"(?:,? (?P<year>(?:19|20)\d\d\b|(?=nineteen|twenty|two thousand)(?>{WORD_RUN}))(?! dollars))?"
_ANY_MONTH = re.compile(rf"\b{_MONTH}")
_SPOKEN = (re.compile(rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}"), re.compile(rf"(?<![\w:-]){_DAY} (?:of )?{_MONTH}{_YEAR}"))
_ISO = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?!\d)")
_SLASHED = re.compile(r"(?<![\w/])(\d\d?)/(\d\d?)/(\d{4})\b")
_TIME = re.compile(r"(?<![\d:.])(\d\d?)(?::(\d\d)(?::\d\d)?)?(?!\d)(?: ?([ap])\.?m\b)?")


def find_dates(folded: str, this_year: int | None) -> Iterator[tuple[str, Span]]:
    """A date said without a year stands for that day in the years around the clock; with no clock, `ANY_YEAR`."""
    for match in _ISO.finditer(folded):
        yield match[0], match.span()
    for match in _SLASHED.finditer(folded):
        # Which comes first depends on where the speaker lives, so both readings count.
        for month, day in {(match[1], match[2]), (match[2], match[1])}:
            yield f"{match[3]}-{month:0>2}-{day:0>2}", match.span()
    if not _ANY_MONTH.search(folded):
        return
    nearby = [ANY_YEAR] if this_year is None else [str(this_year + offset) for offset in (-1, 0, 1)]
    for pattern in _SPOKEN:
        for match in pattern.finditer(folded):
            said = match["year"] and (match["year"] if match["year"].isdigit() else spoken_digits(match["year"]))
            for year in [said] if said and len(said) == 4 else nearby:
                yield f"{year}-{_MONTH_NUMBERS[match['month']]:02}-{_day_number(match['day']):02}", match.span()


def _day_number(day: str) -> int:
    return int(day.rstrip("stndrh")) if day[0].isdigit() else sum(_DAY_VALUES[word] for word in re.split("[ -]", day))


def find_times(folded: str) -> Iterator[tuple[str, Span]]:
    for match in _TIME.finditer(folded):
        hour, minute, half = int(match[1]), match[2], match[3]
        if half:
            yield f"{hour % 12 + 12 * (half == 'p'):02}:{minute or '00'}", match.span()
        elif minute:
            yield f"{hour:02}:{minute}", match.span()
            if hour < 12 and match[1][0] != "0":
                yield f"{hour + 12}:{minute}", match.span()  # "2:30" is how people say 14:30
