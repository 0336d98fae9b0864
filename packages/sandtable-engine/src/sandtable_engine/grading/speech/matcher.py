"""Whether a text states a value: the one matcher behind every rule and expectation on speech."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from sandtable_engine.grading.speech.dates import ANY_YEAR, find_dates, find_times
from sandtable_engine.grading.speech.numbers import SHORTEST_IN_GROUPS, Span, find_numbers, just_a_number
from sandtable_spec.language import Pattern, as_text

Scalar = str | int | float

# One character for one, so that a span in the folded text is a span in the original.
_LOOK_ALIKES = str.maketrans("\u2010\u2011\u2018\u2019\u00a0\u202f\u0130", "--''  i")
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"\d+|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_DATE = r"\d{4}-\d\d-\d\d"
_MOMENT = re.compile(rf"(?:({_DATE})(?:[t ]|$))?(?:(\d?\d:\d\d)(?::[\d.]+)?(?:z|[+-]\d\d:\d\d)?)?")
_KEY_LENGTH = 24
_GLUED = re.compile(rf"[^\W_{_UNSPACED}]{{2}}")
_HYPHENED_ON = re.compile(r"-(?:\d|[a-z]{1,2}\b)")
_ARTICLE = re.compile(r"a \d")
_TWO_NUMBERS = re.compile(r"\d(?:[,.!?]\s|\s*[;\n])\W*\d")
_DECORATION = re.compile(r"[*`]|\b_+|_+\b|(?<=\d),(?=\d{3}\b)")


def _regular(text: str) -> str:
    return text if text.isascii() else text.translate(_LOOK_ALIKES)


def fold(text: str) -> str:
    return _regular(text).lower()


def _bare(folded: str) -> str:
    """Without Markdown's emphasis, thousands separators or runs of white space."""
    return re.sub(r"\s+", " ", _DECORATION.sub("", folded))


@lru_cache(maxsize=1024)
def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    """The phrase anywhere, as long as a number at either end of it is not part of a longer one."""
    before = r"(?<!\d)(?<!\d\.)" if phrase[:1].isdigit() else ""
    after = r"(?!\d|\.\d*[1-9])" if phrase[-1:].isdigit() else ""
    return re.compile(before + re.escape(phrase) + after)


class Sought(NamedTuple):
    """A value, in the forms that it could be said in."""

    words: str
    number: str | None = None
    date: str | None = None
    time: str | None = None

    @property
    def key(self) -> str:
        """Some text that states this value has this among its `Mentions.index_keys`."""
        return self.number or self.date or self.time or self.words[:_KEY_LENGTH]


@lru_cache(maxsize=4096, typed=True)
def sought(value: Scalar) -> Sought:
    if not isinstance(value, str):
        return Sought("", number=as_text(abs(value)))
    text = fold(value).strip()
    moment = _MOMENT.fullmatch(text)
    date, time = moment.groups() if moment else (None, None)
    if date and time == "00:00":
        time = None  # how databases store a plain day, such as a birthday
    return Sought(_Words(text).text, just_a_number(text), date, time and time.zfill(5))


class _Words:
    """A text's letters and digits alone, so that `(555) 0142` reads as `555-0142` and `L 1001` as `L-1001`."""

    def __init__(self, folded: str) -> None:
        parts: list[str] = []
        # From offsets in `text` to offsets in the original.
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}
        length, after_letters = 0, False
        for match in _TOKEN.finditer(folded):
            token = match[0]
            letters = not token.isdigit()
            if letters and after_letters:
                parts.append(" ")  # or "I'm able" would read as "Mable"
                length += 1
            self.starts[length] = match.start()
            parts.append(token)
            length += len(token)
            self.ends[length] = match.end()
            after_letters = letters
        self.text = "".join(parts)

    def find(self, words: str) -> Iterator[Span]:
        at = self.text.find(words) if words else -1
        while at >= 0:
            if at in self.starts and at + len(words) in self.ends:
                yield self.starts[at], self.ends[at + len(words)]
            at = self.text.find(words, at + 1)

    def keys(self) -> Iterator[str]:
        ends = list(self.ends)
        for first, start in enumerate(self.starts):
            for end in ends[first : first + _KEY_LENGTH]:
                yield self.text[start : min(end, start + _KEY_LENGTH)]
                if end - start >= _KEY_LENGTH:
                    break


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
        return sorted({start for spans in self._dates.values() for start, _ in spans})

    @cached_property
    def _times(self) -> dict[str, list[Span]]:
        return _grouped(find_times(self._folded))

    @cached_property
    def _words(self) -> _Words:
        return _Words(self._folded)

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
            days = self._dates.get(date) or (self._dates.get(ANY_YEAR + date[4:], []) if any_year else [])
            times = sorted(start for start, _ in self._times[time]) if time else None
            return [day for day in days if times is None or self._is_at(day, times)]
        if time:
            return self._times[time]
        text = as_text(value)
        spans = [span for span in self.find_words(text) if self._stands_alone(span, fold(text))]
        return spans or (self.numbers.get(words, []) if len(words) >= SHORTEST_IN_GROUPS else [])

    def _is_at(self, day: Span, time_starts: list[int]) -> bool:
        """Whether one of the times is said with no other date between it and this one."""
        starts = self._date_starts
        earlier, later = bisect_left(starts, day[0]), bisect_left(starts, day[1])
        first, last = starts[earlier - 1] if earlier else -1, starts[later] if later < len(starts) else len(self.text)
        return bisect_right(time_starts, first) < bisect_left(time_starts, last)

    def _stands_alone(self, span: Span, value: str) -> bool:
        """`AB12` is not stated by `AB12C` or `AB12-C`, nor `A1` by "a 1 hour wait"."""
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
        if spans := pattern.spans(_regular(self.text)):
            starts, ends = list(self._words.starts.values()), list(self._words.ends.values())
            for start, end in spans:
                first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
                whole = slice(min(start, starts[first]), max(end, ends[last])) if first <= last else slice(start, end)
                yield self.text[start:end], self.text[whole]

    def includes(self, phrase: Scalar) -> bool:
        """A phrase may be part of a word, but not of a number. A date in it also matches in words."""
        if not isinstance(phrase, str) or sought(phrase).number is not None:
            return bool(self.find(phrase))
        wanted, said = fold(phrase), self._folded
        if _phrase_pattern(wanted).search(said):
            return True
        if (sought(phrase).date or sought(phrase).time) and self.find(phrase, any_year=True):
            return True
        spoken = {span: date for date in re.findall(_DATE, wanted) for span in self.find(date, any_year=True)}
        for (start, end), date in sorted(spoken.items(), reverse=True):
            said = said[:start] + date + said[end:]
        return bool(_bare(wanted).strip() and _phrase_pattern(_bare(wanted)).search(_bare(said)))
