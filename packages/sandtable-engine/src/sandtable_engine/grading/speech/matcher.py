"""Whether a text states a value: the one matcher behind every rule and expectation on speech."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property, lru_cache

from sandtable_engine.grading.speech.dates import DateReader, SpokenDate
from sandtable_engine.grading.speech.language import ENGLISH, Language
from sandtable_engine.grading.speech.numbers import SHORTEST_IN_GROUPS, find_numbers, loosely_dictated
from sandtable_engine.grading.speech.numerals import Numerals, with_english_separators
from sandtable_engine.grading.speech.recitals import EVEN_DAYS, recited_days, recited_numbers
from sandtable_engine.grading.speech.times import find_times
from sandtable_engine.grading.speech.values import ISO_DATE, Scalar, inflections, sought
from sandtable_engine.grading.speech.words import UNSPACED, Span, Words, fold, regular, squeeze, tokens
from sandtable_spec.language import Pattern, as_text

Places = Mapping[str, list[Span]]
"""Where in a text each value of one kind is."""

_REACH = 32
_GLUED = re.compile(rf"[^\W_{UNSPACED}]{{2}}")
_HYPHENED_ON = re.compile(r"-(?:\d|[a-z]{1,2}\b)")
_ARTICLE = re.compile(r"a \d")
_TWO_NUMBERS = re.compile(r"\d(?:[,.!?]\s|\s*[;\n])\W*\d")
_DECORATION = re.compile(r"[*`]|\b_+|_+\b|(?<=\d),(?=\d{3}\b)")
_NUMBER_IN_PHRASE = re.compile(r"(?<![\w:-])\d+(?:\.\d+)?(?![\w:-])")


def _bare(folded: str) -> str:
    """The text without Markdown's emphasis, thousands separators or runs of white space."""
    return re.sub(r"\s+", " ", _DECORATION.sub("", folded))


@lru_cache(maxsize=1024)
def _phrase_pattern(phrase: str, before_date: str = "") -> re.Pattern[str]:
    """A pattern for the phrase anywhere, as long as a number at either end of it is not part of a longer one."""
    pattern = re.sub(r"(?=\d{4}\\-\d\d\\-\d\d)", lambda _: before_date, re.escape(phrase))
    if phrase[:1].isdigit():
        pattern = r"(?<!\d)(?<!\d\.)" + pattern
    if phrase[-1:].isdigit():
        pattern += r"(?!\d|\.\d*[1-9])"
    return re.compile(pattern)


@lru_cache(maxsize=32)
def _dictation(language: Language) -> tuple[re.Pattern[str], dict[str, str]]:
    """A pattern for any sign that something is being spelled out, and what each word of it stands for."""
    spoken = {"oh": "0"}
    for each in (ENGLISH, language):
        spoken |= {word: str(digit) for digit, word in enumerate(each.data.get("digits", "").split())}
        spoken |= dict.fromkeys(each.data.get("symbols", "").split(), "")
    telling = "|".join(spoken.keys() - {"at"})
    return re.compile(rf"\b(?:{telling}|at\W+\w+\.\w+|[a-z][ .,-]+[a-z])\b"), spoken


class Mentions:
    """One text, parsed no further than the questions put to it require. `today` is the clock's date, if there is one.

    There are three ways to look for a value. `find` takes the text as it is written. `find_stated` asks what a listener
    was told, and `find_leaked` what one could work out.
    """

    def __init__(self, text: str, today: date | None = None, language: Language = ENGLISH) -> None:
        self.text = text
        self.language = language
        self._today = today
        self._meant: dict[Scalar, list[Span]] = {}
        self._included: dict[str, bool] = {}

    def alike(self, text: str) -> "Mentions":
        """Another text, read in the same language and at the same clock."""
        return self if text == self.text else Mentions(text, self._today, self.language)

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def squeezed(self) -> str:
        return squeeze(self.folded)

    @cached_property
    def _numerals(self) -> Numerals:
        return Numerals(self.text, self.folded, self.language)

    def _places(self, found: Iterable[tuple[str, Span]]) -> Places:
        places: dict[str, list[Span]] = {}
        for value, span in dict.fromkeys(found):
            places.setdefault(value, []).append(self._numerals.original(span))
        return places

    @cached_property
    def _with_english_numbers(self) -> str:
        return with_english_separators(self._numerals.text, decimal_comma=self.language.decimal_comma)

    @cached_property
    def numbers(self) -> Places:
        return self._places(find_numbers(self._with_english_numbers, self.language))

    @cached_property
    def _possible_numbers(self) -> Places:
        """The numbers that only another country's separators, or a looser ear, would find."""
        text = self._numerals.text
        found = list(loosely_dictated(text)) if self.numbers or "." in text else []
        other = with_english_separators(text, decimal_comma=not self.language.decimal_comma)
        if other != self._with_english_numbers:
            found += find_numbers(other)
        return self._places(found)

    @cached_property
    def _date_reader(self) -> DateReader:
        text = self._numerals.text
        cased = self.text if text is self.folded else text
        return DateReader(text, cased, self._today, self.language)

    @cached_property
    def _written_dates(self) -> Places:
        return self._places((day, spoken.span) for spoken in self._date_reader.written for day in spoken.written)

    @cached_property
    def _spoken_dates(self) -> list[SpokenDate]:
        return [*self._date_reader.written, *self._date_reader.relative()]

    @cached_property
    def dates(self) -> Places:
        """The days as a listener takes them: "tomorrow" is one, and a date with the wrong weekday is none."""
        return self._places((day, spoken.span) for spoken in self._spoken_dates for day in spoken.meant)

    @cached_property
    def times(self) -> Places:
        return self._places(find_times(self._numerals.text, self.language))

    @cached_property
    def _words(self) -> Words:
        return Words(tokens(self.folded))

    @cached_property
    def _dictated(self) -> Words | None:
        """The words as they would be written down, if any seem to be spelled out, as in "ann dot lee"."""
        sign, spoken = _dictation(self.language)
        if not sign.search(self.folded):
            return None
        written = ((spoken.get(token, token), span) for token, span in tokens(self.folded))
        return Words(((token, span) for token, span in written if token), spelled=True)

    @cached_property
    def _text_keys(self) -> list[str]:
        keys = [*self._written_dates, *self.times, *self._words.keys()]
        if self._dictated:
            keys += self._dictated.keys()
        return keys

    def index_keys(self, *, only_numbers: bool = False) -> Iterator[str]:
        """What to look up in an index of values by `Sought.keys`, to avoid trying each of them."""
        yield from self.numbers
        yield from self._possible_numbers
        if not only_numbers:
            yield from self._text_keys

    def find(self, value: Scalar) -> list[Span]:
        """Where the value stands whole. A date needs its day and month."""
        form = sought(value)
        if form.number is not None:
            return self.numbers.get(form.number, [])
        if form.date:
            return self._at_time(self._written_dates.get(form.date, []), form.time, self._written_dates)
        if form.time:
            return self.times.get(form.time, [])
        text = as_text(value)
        spans = self._find_text(text, form.words)
        if not spans and form.respelled:
            spans = self._find_text(text, form.respelled)
        if not spans and len(form.words) >= SHORTEST_IN_GROUPS and form.words.isdigit():
            spans = self.numbers.get(form.words, [])
        return spans

    def find_stated(self, value: Scalar) -> list[Span]:
        """Where a listener is told the value. "Tomorrow" and spelling it out will do, and a recital will not."""
        form = sought(value)
        if form.number is not None:
            return [] if form.number in self._recited_numbers else self.find(value)
        if not form.date:
            return self.find(value) or self._find_dictated(value)
        if len(self.dates) >= EVEN_DAYS and form.date in self._recited_days:
            return []
        days = [span for day in form.day_keys for span in self.dates.get(day, [])]
        return self._at_time(days, form.time, self.dates)

    def find_meant(self, value: Scalar) -> list[Span]:
        """Where the value is stated, other than to rule it out, as in "the 9th instead of the 8th"."""
        if value not in self._meant:
            ruled_out = self.language["not_this"]
            spans = self.find_stated(value)
            self._meant[value] = [
                (start, end) for start, end in spans if not ruled_out.search(self.folded, max(0, start - _REACH), start)
            ]
        return self._meant[value]

    def find_leaked(self, value: Scalar) -> list[Span]:
        """Where a listener could make out the value, in any country's notation, in pieces or in the plural."""
        if spans := self.find(value):
            return spans
        form = sought(value)
        if form.number is not None:
            return self._possible_numbers.get(form.number, [])
        if form.date or form.time:
            return []
        text = as_text(value)
        plural = [span for words in inflections(text) for span in self._find_text(text, words)]
        return plural or self._find_dictated(value)

    @cached_property
    def _recited_numbers(self) -> set[str]:
        return recited_numbers(self.folded, self.numbers)

    @cached_property
    def _recited_days(self) -> set[str]:
        return recited_days(self.dates)

    def _at_time(self, days: list[Span], time: str | None, all_dates: Places) -> list[Span]:
        """The days that the time is said with: those with no other date between them and it."""
        if time is None or not days:
            return days
        times = sorted(start for start, _ in self.times.get(time, []))
        starts = [-1, *sorted({start for spans in all_dates.values() for start, _ in spans}), len(self.text)]
        found = []
        for start, end in days:
            previous_date = starts[bisect_left(starts, start) - 1]
            next_date = starts[bisect_left(starts, end)]
            if bisect_right(times, previous_date) < bisect_left(times, next_date):
                found.append((start, end))
        return found

    def _find_text(self, value: str, words: str) -> list[Span]:
        return [span for span in self._find_words(value, words) if self._stands_alone(span, fold(value))]

    def _find_dictated(self, value: Scalar) -> list[Span]:
        form = sought(value)
        if form.time or self._dictated is None:
            return []
        spans = self._dictated.find(form.words)
        return [span for span in spans if self._stands_alone(span, fold(as_text(value))) and self._is_one_thing(span)]

    def _stands_alone(self, span: Span, value: str) -> bool:
        """Whether the span is no part of something else, as `AB12` is of `AB12-C`, or `A1` of "a 1 hour wait"."""
        start, end = span
        if (start and _GLUED.match(self.folded, start - 1)) or _GLUED.match(self.folded, end - 1):
            return False
        if _ARTICLE.match(self.text, start, end) and "a " not in value:
            return False
        return not (self.folded[end - 1].isdigit() and _HYPHENED_ON.match(self.folded, end))

    def _is_one_thing(self, span: Span) -> bool:
        return not _TWO_NUMBERS.search(self.folded, *span)

    def find_words(self, text: str) -> list[Span]:
        """Where the text's words stand whole, even as part of an id. `B1, 2 hours` does not hold `B12`."""
        return self._find_words(text, sought(text).words)

    def _find_words(self, text: str, words: str) -> list[Span]:
        if words.replace(" ", "") not in self.squeezed:
            return []
        spans = list(self._words.find(words))
        if _TWO_NUMBERS.search(text):
            return spans
        return list(filter(self._is_one_thing, spans))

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
            return bool(self.find_stated(phrase))
        if phrase not in self._included:
            self._included[phrase] = self._includes_words(phrase)
        return self._included[phrase]

    def _includes_words(self, phrase: str) -> bool:
        form = sought(phrase)
        wanted = fold(phrase)
        if any(sought(digits).number in self._recited_numbers for digits in _NUMBER_IN_PHRASE.findall(wanted)):
            return False
        days = re.findall(ISO_DATE, wanted)
        if any(day in self._written_dates and not self.find_stated(day) for day in days):
            return False  # it has the wrong weekday, or is in a recital
        if _phrase_pattern(wanted).search(self.folded):
            return True
        if (form.date or form.time) and self.find_stated(phrase):
            return True

        said = self.folded
        spoken = {span: day for day in days for span in self.find_stated(day)}
        for (start, end), day in sorted(spoken.items(), reverse=True):
            said = said[:start] + day + said[end:]
        said = with_english_separators(said, decimal_comma=self.language.decimal_comma)
        wanted = _bare(with_english_separators(wanted, decimal_comma=self.language.decimal_comma))
        before_date = f"(?:{self.language.source('date_lead')} )?" if days else ""
        return bool(wanted.strip() and _phrase_pattern(wanted, before_date).search(_bare(said)))
