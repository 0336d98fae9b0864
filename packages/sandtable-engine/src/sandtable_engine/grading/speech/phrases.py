"""Listening for given words: a required sentence, a forbidden word, or whatever matches a pattern."""

import re
from collections.abc import Iterable, Iterator

from sandtable_engine.grading.speech.matcher import Mentions
from sandtable_engine.grading.speech.values import inflections, sought
from sandtable_engine.grading.speech.words import Span, fold, regular
from sandtable_spec.domain import ByPattern
from sandtable_spec.language import compile_pattern

_FEWEST_WORDS_OF_A_SENTENCE = 4
_SHORTEST_VERB = 5
"""A shorter word with -ed is often another word: "fee" and "feed"."""
_SENTENCE_BREAK = re.compile(r"\w\w[.!?]+\W*\s")
_MARKDOWN = re.compile(r"[*`]+|\b_+|_+\b|(?<=\s)\s+")
_SHAPED = re.compile(r"[*`_\n\r\t]|  ")


class Phrases:
    """Some phrases and patterns, to be found in any number of texts.

    A phrase matches as whole words, whatever the case, the accents, the Markdown, and the spaces and commas between
    them. With `inflected` its last word may also be in the plural or the past, as suits a word that is forbidden.
    """

    def __init__(self, entries: Iterable[str | ByPattern], *, inflected: bool = False) -> None:
        self.entries = list(entries)
        self._finders = [
            _Pattern(entry.pattern) if isinstance(entry, ByPattern) else _Phrase(entry, inflected)
            for entry in self.entries
        ]

    def said_in(self, said: Mentions) -> list[str]:
        """Each match, exactly as it stands in the text, from first to last."""
        spans = sorted(span for finder in self._finders for span in finder.find(said))
        return list(dict.fromkeys(said.text[start:end] for start, end in spans))

    def are_included_in(self, said: Mentions) -> bool:
        """Whether one of them is there, as `Mentions.includes` finds a phrase: even as part of a word."""
        return any(finder.is_included_in(said) for finder in self._finders)


class _Phrase:
    """One phrase, in each form that counts."""

    def __init__(self, text: str, inflected: bool) -> None:
        self._written = text
        self._text = text.strip()
        words = sought(self._text).words
        self._has_figures = not words or any(map(str.isdigit, words))
        self._has_sentence_break = bool(_SENTENCE_BREAK.search(self._text))
        self._forms = [self._text]
        if self._has_figures and len(self._text.split()) < _FEWEST_WORDS_OF_A_SENTENCE:
            self._forms = []  # read as mere words, "100%" would be in "$100", and "$3.50" in "$350"
        elif inflected:
            self._forms += _other_forms(self._text, words)
        self._squeezed = [sought(form).words.replace(" ", "") for form in self._forms]
        self._letters = " ".join(words) if inflected and self._text.isalpha() else None

    def find(self, said: Mentions) -> list[Span]:
        spans = []
        if any(map(said.squeezed.__contains__, self._squeezed)):  # most lines need no closer look
            spans = [span for form in self._forms for span in said.find_words(form)]
            if self._letters:  # spelled out, as in "C.V.V."
                spans += said.find_words(self._letters)
            spans = [span for span in spans if self._is_whole(said.folded, span)]
        if not spans and self._has_figures and said.includes(self._text):
            return [_place_of(self._text, said)]
        return spans

    def is_included_in(self, said: Mentions) -> bool:
        return said.includes(self._written)

    def _is_whole(self, folded: str, span: Span) -> bool:
        """Whether the words belong together: "I can't" has no "I can", and "No. Problem is" no "no problem"."""
        if folded.startswith("'t", span[1]):
            return False
        return self._has_sentence_break or not _SENTENCE_BREAK.search(folded, *span)


def _other_forms(text: str, words: str) -> list[str]:
    """A phrase's words with the endings of the plural and of the past."""
    last_word = words.rpartition(" ")[2]
    forms = inflections(text)
    if len(last_word) > 1:
        forms.append(words + "s")
    if len(last_word) >= _SHORTEST_VERB:
        # German adds -n or -en for a plural.
        forms += [words.removesuffix("e") + ending for ending in ("ed", "en")]
    return list(dict.fromkeys(forms))


def _place_of(phrase: str, said: Mentions) -> Span:
    """Where a text holds a phrase that it `includes`. It is the whole text if the phrase is too changed to place."""
    start = said.folded.find(fold(phrase))
    if start >= 0:
        return start, start + len(phrase)
    return next(iter(said.find_stated(phrase)), (0, len(said.text)))


class _Pattern:
    """One pattern. It is tried on the text as written, and then without Markdown's emphasis and line breaks."""

    def __init__(self, source: str) -> None:
        self._pattern = compile_pattern(source)

    def find(self, said: Mentions) -> list[Span]:
        spans = self._pattern.spans(said.text)
        if spans or (said.text.isascii() and not _SHAPED.search(said.text)):
            return spans
        text = re.sub(r"\s", " ", regular(said.text).replace("“", '"').replace("”", '"'))
        spans = self._pattern.spans(_MARKDOWN.sub("", text))
        if not spans:
            return []
        places = list(_places_kept(text))
        return [(places[start], places[end - 1] + 1) for start, end in spans]

    def is_included_in(self, said: Mentions) -> bool:
        return bool(self.find(said))


def _places_kept(text: str) -> Iterator[int]:
    """The place of each character that is not Markdown."""
    start = 0
    for mark in _MARKDOWN.finditer(text):
        yield from range(start, mark.start())
        start = mark.end()
    yield from range(start, len(text))
