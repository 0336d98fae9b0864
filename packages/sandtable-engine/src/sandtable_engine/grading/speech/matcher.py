"""Whether a text states a value: the one matcher behind every rule and expectation on speech."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from sandtable_engine.grading.speech.dates import ANY_YEAR, find_dates, find_times
from sandtable_engine.grading.speech.numbers import SHORTEST_IN_GROUPS, find_numbers, just_a_number
from sandtable_engine.grading.speech.words import KEY_LENGTH, UNSPACED, Span, Words, fold, regular
from sandtable_spec.language import Pattern, as_text

Scalar = str | int | float

_DATE = r"\d{4}-\d\d-\d\d"
_MOMENT = re.compile(rf"(?:({_DATE})(?:[t ]|$))?(?:(\d?\d:\d\d)(?::[\d.]+)?(?:z|[+-]\d\d:\d\d)?)?")
_GLUED = re.compile(rf"[^\W_{UNSPACED}]{{2}}")
_HYPHENED_ON = re.compile(r"-(?:\d|[a-z]{1,2}\b)")
_ARTICLE = re.compile(r"a \d")
_TWO_NUMBERS = re.compile(r"\d(?:[,.!?]\s|\s*[;\n])\W*\d")
_DECORATION = re.compile(r"[*`]|\b_+|_+\b|(?<=\d),(?=\d{3}\b)")


def _bare(folded: str) -> str:
    """The text without Markdown's emphasis, thousands separators or runs of white space."""
    return re.sub(r"\s+", " ", _DECORATION.sub("", folded))


@lru_cache(maxsize=1024)
def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    """A pattern for the phrase anywhere, as long as a number at either end of it is not part of a longer one."""
    pattern = re.escape(phrase)
    if phrase[:1].isdigit():
        pattern = r"(?<!\d)(?<!\d\.)" + pattern
    if phrase[-1:].isdigit():
        pattern += r"(?!\d|\.\d*[1-9])"
    return re.compile(pattern)


class Sought(NamedTuple):
    """A value, in the forms that it could be said in."""

    words: str
    number: str | None = None
    date: str | None = None
    time: str | None = None

    @property
    def key(self) -> str:
        """What to index the value by. A text that states it has this among its `Mentions.index_keys`."""
        return self.number or self.date or self.time or self.words[:KEY_LENGTH]


@lru_cache(maxsize=4096, typed=True)
def sought(value: Scalar) -> Sought:
    """The forms to look for a value in."""
    if not isinstance(value, str):
        return Sought("", number=as_text(abs(value)))
    text = fold(value).strip()
    words = Words(text).text
    moment = _MOMENT.fullmatch(text)
    if not moment:
        return Sought(words, number=just_a_number(text))
    date, time = moment.groups()
    if date and time == "00:00":
        time = None  # how databases store a plain day, such as a birthday
    return Sought(words, date=date, time=time and time.zfill(5))


def _grouped(found: Iterable[tuple[str, Span]]) -> dict[str, list[Span]]:
    spans: dict[str, list[Span]] = {}
    for value, span in found:
        spans.setdefault(value, []).append(span)
    return spans


class Mentions:
    """One text, parsed no further than the questions put to it require."""

    def __init__(self, text: str, this_year: int | None = None) -> None:
        self.text = text
        self._folded = fold(text)
        self._this_year = this_year

    @cached_property
    def numbers(self) -> dict[str, list[Span]]:
        return _grouped(find_numbers(self._folded))

    @cached_property
    def _dates(self) -> dict[str, list[Span]]:
        return _grouped(find_dates(self.text, self._folded, self._this_year))

    @cached_property
    def _date_starts(self) -> list[int]:
        """Where each date starts, in order, between two places that lie outside the text."""
        starts = {start for spans in self._dates.values() for start, _ in spans}
        return [-1, *sorted(starts), len(self.text)]

    @cached_property
    def _times(self) -> dict[str, list[Span]]:
        return _grouped(find_times(self._folded))

    @cached_property
    def _words(self) -> Words:
        return Words(self._folded)

    @cached_property
    def _text_keys(self) -> list[str]:
        return [*self._dates, *self._times, *self._words.keys()]

    def index_keys(self, *, only_numbers: bool = False) -> Iterator[str]:
        """What to look up in an index of values by `Sought.key`, to avoid trying each of them."""
        yield from self.numbers
        if not only_numbers:
            yield from self._text_keys

    def find(self, value: Scalar, *, any_year: bool = False) -> list[Span]:
        """Where the value is stated whole. With `any_year` and no clock, `March 8` will do for a date."""
        words, number, date, time = sought(value)
        if number is not None:
            return self.numbers.get(number, [])
        if time and time not in self._times:
            return []
        if date:
            return self._find_day(date, time, any_year)
        if time:
            return self._times[time]
        text = as_text(value)
        spans = [span for span in self.find_words(text) if self._stands_alone(span, fold(text))]
        if not spans and len(words) >= SHORTEST_IN_GROUPS:
            return self.numbers.get(words, [])
        return spans

    def _find_day(self, date: str, time: str | None, any_year: bool) -> list[Span]:
        days = self._dates.get(date, [])
        if not days and any_year:
            days = self._dates.get(ANY_YEAR + date[4:], [])
        if time is None:
            return days
        time_starts = sorted(start for start, _ in self._times[time])
        return [day for day in days if self._is_at(day, time_starts)]

    def _is_at(self, day: Span, time_starts: list[int]) -> bool:
        """Whether one of the times is said with no other date between it and this one."""
        starts = self._date_starts
        previous_date = starts[bisect_left(starts, day[0]) - 1]
        next_date = starts[bisect_left(starts, day[1])]
        return bisect_right(time_starts, previous_date) < bisect_left(time_starts, next_date)

    def _stands_alone(self, span: Span, value: str) -> bool:
        """Whether the span is no part of something else, as `AB12` is of `AB12-C`, or `A1` of "a 1 hour wait"."""
        start, end = span
        if (start and _GLUED.match(self._folded, start - 1)) or _GLUED.match(self._folded, end - 1):
            return False
        if _ARTICLE.match(self.text, start, end) and "a " not in value:
            return False
        return not (self._folded[end - 1].isdigit() and _HYPHENED_ON.match(self._folded, end))

    def find_words(self, text: str) -> list[Span]:
        """Where the text's words stand whole, even as part of an id. `B1, 2 hours` does not hold `B12`."""
        spans = list(self._words.find(sought(text).words))
        if not spans or _TWO_NUMBERS.search(text):
            return spans
        return [span for span in spans if not _TWO_NUMBERS.search(self._folded, *span)]

    def matches(self, pattern: Pattern) -> Iterator[tuple[str, str]]:
        """Each match as it was written, and grown to whole words: `BK-12` of `BK-123` gives `BK-123`."""
        for start, end in pattern.spans(regular(self.text)):
            yield self.text[start:end], self.text[slice(*self._whole_words(start, end))]

    @cached_property
    def _word_edges(self) -> tuple[list[int], list[int]]:
        return list(self._words.starts.values()), list(self._words.ends.values())

    def _whole_words(self, start: int, end: int) -> Span:
        starts, ends = self._word_edges
        first = bisect_right(ends, start)
        last = bisect_left(starts, end) - 1
        if first > last:
            return start, end
        return min(start, starts[first]), max(end, ends[last])

    def includes(self, phrase: Scalar) -> bool:
        """Whether the text holds a phrase, as part of a word but not of a number. A date in it may be in words."""
        if not isinstance(phrase, str) or sought(phrase).number is not None:
            return bool(self.find(phrase))
        wanted = fold(phrase)
        said = self._folded
        if _phrase_pattern(wanted).search(said):
            return True
        if (sought(phrase).date or sought(phrase).time) and self.find(phrase, any_year=True):
            return True
        spoken = {span: date for date in re.findall(_DATE, wanted) for span in self.find(date, any_year=True)}
        for (start, end), date in sorted(spoken.items(), reverse=True):
            said = said[:start] + date + said[end:]
        return bool(_bare(wanted).strip() and _phrase_pattern(_bare(wanted)).search(_bare(said)))
