"""Whether a text states a value: the one matcher behind every rule and expectation on speech."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from sandtable_engine.grading.mentions.dates import ANY_YEAR, find_dates, find_times
from sandtable_engine.grading.mentions.numbers import Span, find_numbers, just_a_number
from sandtable_spec.language import as_text

Scalar = str | int | float

# One character for one, so that a span in the folded text is a span in the original.
_LOOK_ALIKES = str.maketrans("\u2010\u2011\u2018\u2019\u00a0\u202f\u0130", "--''  i")
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"\d+|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_DATE = r"\d{4}-\d\d-\d\d"
_MOMENT = re.compile(rf"(?:({_DATE})(?:[t ]|$))?(?:(\d\d:\d\d)(?::[\d.]+)?(?:z|[+-]\d\d:\d\d)?)?")
_KEY_LENGTH = 24


def fold(text: str) -> str:
    return (text if text.isascii() else text.translate(_LOOK_ALIKES)).lower()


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
    return Sought(_Words(text).text, just_a_number(text), *(moment.groups() if moment else ()))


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
        return _grouped(find_dates(self._folded, self._this_year))

    @cached_property
    def _times(self) -> dict[str, list[Span]]:
        return _grouped(find_times(self._folded))

    @cached_property
    def _words(self) -> _Words:
        return _Words(self._folded)

    def index_keys(self) -> Iterator[str]:
        """What to look up in an index of values by `Sought.key`, to avoid trying each of them."""
        yield from self.numbers
        yield from self._dates
        yield from self._times
        yield from self._words.keys()

    def find(self, value: Scalar, *, any_year: bool = False) -> list[Span]:
        """Where the value is stated whole. With `any_year` and no clock, `March 8` will do for a date."""
        words, number, date, time = sought(value)
        if number is not None:
            return self.numbers.get(number, [])
        if time and time not in self._times:
            return []
        if date:
            return self._dates.get(date) or (self._dates.get(ANY_YEAR + date[4:], []) if any_year else [])
        return self._times[time] if time else list(self._words.find(words))

    def find_words(self, text: str) -> list[Span]:
        """Where the text's words stand whole, even as part of an id."""
        return list(self._words.find(sought(text).words))

    def widened(self, part: str) -> str:
        """A part of this text, grown to whole words: `BK-12` of `BK-123` gives `BK-123`."""
        if self.find_words(part):
            return part
        start = self.text.index(part)
        end = start + len(part)
        first = max((at for at in self._words.starts.values() if at <= start), default=start)
        return self.text[first : min((at for at in self._words.ends.values() if at >= end), default=end)]

    def includes(self, phrase: Scalar) -> bool:
        """A phrase may be part of a word, unless it is just a number. A date in it also matches in words."""
        if not isinstance(phrase, str) or sought(phrase).number is not None:
            return bool(self.find(phrase))
        wanted, said = fold(phrase), self._folded
        if wanted in said or (sought(phrase).date and self.find(phrase, any_year=True)):
            return True
        spoken = {span: date for date in re.findall(_DATE, wanted) for span in self.find(date, any_year=True)}
        for (start, end), date in sorted(spoken.items(), reverse=True):
            said = said[:start] + date + said[end:]
        return wanted in said
