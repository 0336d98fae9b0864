"""Cutting a message into sentences and clauses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sandtable_engine.grading.speech.words import fold, lower

# A full stop does not end a sentence in 4.50, "10. März", "Dr. Lee" or "3 p.m. on".
_FULL_STOP = r"""
    (?<!\b[ap]\.m) (?<!\b[ap](?=\.m\b)) (?<!\b(?:dr|mr|ms|st|sr)) (?<!\bmrs)
    (?! (?<=\d) \.\ (?:januar|februar|märz|april|mai|juni|juli|august|september|oktober|november|dezember)\b )
    \. (?!\d)
"""
_SENTENCE_END = re.compile(rf"(?=[.!?\n…]) (?: [!?\n…] | {_FULL_STOP} ) [.!?]*", re.VERBOSE)
COMMA = r"[,;:](?!\d)|[()¿\u2013\u2014]| - "
"""What ends a clause within a sentence."""
_AS_SPACES = str.maketrans('*_`#"¡«»\u201c\u201d\u201e', " " * 11)
_CONTENT = re.compile(r"[\w$€£¿].*[\w%€'.!?]|\w")
_WORD = re.compile(r"\w+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e|s)$")
_DOUBLED = re.compile(r"(?<=\w\w)([bdgmnprt])\1(?=(?:ing|ed)$)")
_STEM = 5


class Part(NamedTuple):
    """A sentence or a clause in lower case, and where it starts in its message."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def plain(text: str) -> str:
    """A message in lower case, with spaces in place of its Markdown and quotation marks."""
    return lower(text).translate(_AS_SPACES)


def sentences(plain_text: str) -> Iterator[Part]:
    """Each sentence with its closing mark. A line of a list is a sentence, without its bullet."""
    start = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(plain_text)), len(plain_text)):
        if content := _CONTENT.search(plain_text, start, end):
            yield Part(content[0], content.start())
        start = end


def last_sentence(text: str) -> str:
    """A message's last sentence, as it was written."""
    starts = [sentence.start for sentence in sentences(plain(text))]
    return text[max(starts, default=0) :]


def verb_of(tool: str) -> str:
    """The stem of the first word of a tool's name: `block` for `block_card` or `blockCard`."""
    first = re.match(r"[A-Za-z][a-z]*", tool)
    return stem(first[0] if first else tool)


def stem(word: str) -> str:
    """The start of a word, which its other forms are likely to share, as `cancel` and `cancellation` do."""
    word = _DOUBLED.sub(r"\1", fold(word))  # "tapped" is a form of "tap"
    return _ENDING.sub("", word)[:_STEM]


def stems(text: str) -> set[str]:
    """The stem of each word."""
    return {stem(word) for word in set(_WORD.findall(text))}
