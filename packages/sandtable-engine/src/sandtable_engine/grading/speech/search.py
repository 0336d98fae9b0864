"""Looking for a value in much text: one long document, or all that a long conversation has held so far."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Generic, TypeVar

from sandtable_engine.grading.speech.language import ENGLISH
from sandtable_engine.grading.speech.matcher import Mentions
from sandtable_engine.grading.speech.numbers import numbers_in_words
from sandtable_engine.grading.speech.values import Scalar, Sought, sought
from sandtable_engine.grading.speech.words import fold, squeeze

_PAGE = 4_000
_OVERLAP = 400
_SPACE = re.compile(r"\s")
_SCALED = re.compile(r"k\b(?<=\dk)")
_DATE_IN_DIGITS = re.compile(r"/\d|[.-]\d\d?[.-]\d{4}")
_DIGIT_WORDS = {
    "2": ["tw"],
    "3": ["three", "thirt"],
    "4": ["four", "forty"],
    "5": ["five", "fift"],
    "6": ["six"],
    "7": ["seven"],
    "8": ["eight"],
    "9": ["nine"],
}
"""A number in words that has one of these digits has one of its pieces of words."""
_SEARCHES_PER_INDEXING = 50
"""Indexing a text costs about as much as searching it this many times."""


class _Page(Mentions):
    """A part of a document, which can tell cheaply that it lacks a value.

    Most pages are never parsed, so one keeps its squeezed text and a few facts, and not its folded text too.
    """

    @cached_property
    def squeezed(self) -> str:
        return squeeze(fold(self.text))

    def may_state(self, form: Sought) -> bool:
        if form.number is not None:
            return self._may_state_number(form.number)
        if form.date:
            return form.date.replace("-", "") in self.squeezed or self._may_state_date(form.date)
        return not form.words.isdigit() or bool(form.time) or self._may_state_number(form.words)

    def _may_state_number(self, number: str) -> bool:
        digits = number.replace(".", "").removeprefix("0")
        if digits in self.squeezed:
            return True
        is_named = all(self._has_any(_DIGIT_WORDS.get(digit, [""])) for digit in set(digits))
        if is_named and number in self._numbers_in_words:
            return True
        if "." in number:
            return self._has_any([" cent"])
        return number.endswith("0") and self._has_scale

    def _has_any(self, pieces: Iterable[str]) -> bool:
        return any(piece.strip() in self.squeezed and piece in fold(self.text) for piece in pieces)

    @cached_property
    def _numbers_in_words(self) -> set[str]:
        return {digits for digits, _ in numbers_in_words(fold(self.text))}

    @cached_property
    def _has_scale(self) -> bool:
        if self._has_any(["thousand", "illion", "grand"]):
            return True
        return "k" in self.squeezed and bool(_SCALED.search(fold(self.text)))

    def _may_state_date(self, day: str) -> bool:
        names = (name for name, number in ENGLISH.months.items() if number == int(day[5:7]))
        return self._has_any(names) or bool(_DATE_IN_DIGITS.search(self.folded))


class Document:
    """Text that the agent was shown, such as a tool's result. Only the parts that may hold a value are parsed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def pages(self) -> list[_Page]:
        """The text in parts that end with a line or, where lines are long, that overlap by some words."""
        pages = []
        start = 0
        while len(self.text) - start > _PAGE:
            end = self.text.rfind(";\n", start + _PAGE // 2, start + _PAGE)
            if end >= 0:
                pages.append(_Page(self.text[start:end]))
                start = end
            else:
                pages.append(_Page(self.text[start : self._space_after(start + _PAGE + _OVERLAP)]))
                start = self._space_after(start + _PAGE)
        return [*pages, _Page(self.text[start:])]

    def _space_after(self, at: int) -> int:
        space = _SPACE.search(self.text, at)
        return space.start() if space else len(self.text)

    def states(self, value: Scalar) -> bool:
        """Whether the value stands whole in it."""
        form = sought(value)
        if len(form.words) > _OVERLAP // 2:  # it might lie across two pages
            return bool(self._whole.find(value))
        return any(page.may_state(form) and page.find(value) for page in self.pages)

    def has_words(self, text: str) -> bool:
        """Whether the text's words stand whole in it, even as part of an id."""
        return any(page.find_words(text) for page in self.pages)

    @cached_property
    def _whole(self) -> Mentions:
        return Mentions(self.text)


_Item = TypeVar("_Item")


class TextIndex(Generic[_Item]):
    """A growing list of items with a text each, which says which of them may state a value.

    A short conversation is searched text by text. Once that has cost more than an index would, one is kept, so that
    the time for all searches grows in proportion to the conversation.
    """

    def __init__(self) -> None:
        self.items: list[_Item] = []
        self._texts: list[Mentions | Document] = []
        self._searched = 0
        self._indexed = 0
        self._positions: dict[str, list[int]] = {}
        self._long: list[int] = []
        """Documents that are quicker to search each time than to index."""

    def add(self, item: _Item, text: Mentions | Document) -> None:
        self.items.append(item)
        self._texts.append(text)

    def candidates(self, value: Scalar, since: int = 0, until: int | None = None) -> Iterator[_Item]:
        """The items in a range of positions that may state the value, newest first."""
        if until is None:
            until = len(self.items)
        if not self._indexed and self._searched <= _SEARCHES_PER_INDEXING * len(self.items):
            for position in reversed(range(since, until)):
                self._searched += 1
                yield self.items[position]
            return

        self._index_new_texts()
        form = sought(value)
        keys = {*form.keys, *form.day_keys, Sought(form.words).key}
        lists = [self._long, *(self._positions.get(key, []) for key in keys)]
        while (until := _last_below(lists, until)) >= since:
            yield self.items[until]

    def _index_new_texts(self) -> None:
        for position in range(self._indexed, len(self.items)):
            text = self._texts[position]
            if isinstance(text, Mentions):
                keys = {*text.index_keys(), *text.dates}
            elif len(text.pages) == 1:
                keys = set(Mentions(text.text).index_keys())
            else:
                self._long.append(position)
                continue
            for key in keys:
                self._positions.setdefault(key, []).append(position)
        self._indexed = len(self.items)


def _last_below(lists: Iterable[list[int]], limit: int) -> int:
    """The greatest number under the limit in some sorted lists, or -1."""
    return max((each[bisect_left(each, limit) - 1] for each in lists if each and each[0] < limit), default=-1)
