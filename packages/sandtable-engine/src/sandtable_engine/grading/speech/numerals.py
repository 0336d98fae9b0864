"""Rewriting another language's numbers as English digits, so that one reader of numbers and dates serves them all."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.words import Span, fold, lower

_TOKEN = re.compile(r"\w+(?:-\w+)*|\S")
_EDGE = r"(?<![\d.,])(?:%s)(?![.,]?\d)"
# These can be read in only one way, whatever the language.
_PLAINLY_FOREIGN = r"""
    [1-9]\d{0,2} (?: (?:\.\d{3})++ ,\d++ | (?:\.\d{3}){2,}+ | (?:\ \d{3})++ [.,]\d\d? | (?:'\d{3})++ (?:[.,]\d\d?)? )
  | (?<=[$€£]) \d++,\d\d | \d++,\d\d (?=\ ?(?:€|eur))
"""
_AMBIGUOUS = r"[1-9]\d{0,2} (?: \.\d{3} | (?:\ \d{3})++ ) | \d++,\d++"
_FOREIGN = re.compile(_EDGE % _PLAINLY_FOREIGN, re.VERBOSE)
_FOREIGN_OR_AMBIGUOUS = re.compile(_EDGE % f"{_PLAINLY_FOREIGN} | {_AMBIGUOUS}", re.VERBOSE)
_DECIMALS = re.compile(r"(?:,\d+|\.\d\d?)$")
_AS_THOUSANDS = str.maketrans(". '", ",,,")


def with_english_separators(text: str, *, decimal_comma: bool) -> str:
    """The text with `1.640,00` as `1,640.00`, and the same length. `decimal_comma` settles `1.640` and `1,640`."""
    pattern = _FOREIGN_OR_AMBIGUOUS if decimal_comma else _FOREIGN
    return pattern.sub(_in_english, text)


def _in_english(match: re.Match[str]) -> str:
    decimals = _DECIMALS.search(match[0])
    if not decimals:
        return match[0].translate(_AS_THOUSANDS)
    whole = match[0][: decimals.start()]
    return f"{whole.translate(_AS_THOUSANDS)}.{decimals[0][1:]}"


class Numerals:
    """A folded text with its language's number words in digits, and the way back to places in the original."""

    def __init__(self, text: str, folded: str, language: Language) -> None:
        self._new: list[Span] = []
        self._old: list[Span] = []
        self.text = folded
        if not language.has("not_a_number"):
            return  # English words are read where they stand
        parts = []
        copied = 0
        length = 0
        for digits, (start, end) in _number_words(lower(text), language):
            length += start - copied
            parts += [folded[copied:start], digits]
            self._new.append((length, length + len(digits)))
            self._old.append((start, end))
            length += len(digits)
            copied = end
        self.text = "".join(parts) + folded[copied:]

    def original(self, span: Span) -> Span:
        """Where a part of `text` came from."""
        if not self._new:
            return span
        start, end = span
        first = bisect_right(self._new, start, key=lambda new: new[0]) - 1
        if first >= 0 and start < self._new[first][1]:
            start = self._old[first][0]
        elif first >= 0:
            start += self._old[first][1] - self._new[first][1]
        last = bisect_left(self._new, end, key=lambda new: new[0]) - 1
        if last >= 0:
            end = self._old[last][1] + max(0, end - self._new[last][1])
        return start, end


class _Token:
    """A word, as text2num asks for it."""

    def __init__(self, match: re.Match[str], language: Language) -> None:
        self.span = match.span()
        self._text = language.data["number_spellings"].get(match[0], match[0])
        self._is_other = bool(language["not_a_number"].match(match.string, match.start()))
        self._is_other = self._is_other or fold(match[0]) in language.weekdays

    def text(self) -> str:
        return "." if self._is_other else str(self._text)

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return self._is_other


def _number_words(lowered: str, language: Language) -> Iterator[tuple[str, Span]]:
    from text_to_num import find_numbers  # type: ignore[import-untyped]

    words = [_Token(match, language) for match in _TOKEN.finditer(lowered)]
    for found in find_numbers(words, language.code, 0):
        digits = found.text.replace(",", ".")
        if found.is_ordinal:
            digits = f"{found.value:.0f}th"
        yield digits, (words[found.start].span[0], words[found.end - 1].span[1])
