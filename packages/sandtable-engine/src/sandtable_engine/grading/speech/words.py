"""A text as its words alone, so that `(555) 0142` reads as `555-0142` and `L 1001` as `L-1001`."""

import re
from collections.abc import Iterator

Span = tuple[int, int]
"""Where something starts and ends in a text."""

KEY_LENGTH = 24
UNSPACED = "\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"
"""Scripts that put no space between words. Each of their characters counts as a word."""

_LOOK_ALIKES = str.maketrans("\u2010\u2011\u2018\u2019\u00a0\u202f\u0130", "--''  i")
_TOKEN = re.compile(rf"\d+|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")


def regular(text: str) -> str:
    """The text with plain hyphens, quotes and spaces. One character stands for one, so spans are unchanged."""
    if text.isascii():
        return text
    return text.translate(_LOOK_ALIKES)


def fold(text: str) -> str:
    """The text as it is compared: regular, and in lower case."""
    return regular(text).lower()


class Words:
    """The letters and digits of a folded text, and where each run of them came from."""

    def __init__(self, folded: str) -> None:
        parts: list[str] = []
        # From offsets in `text` to offsets in the original.
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}
        length = 0
        after_letters = False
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
        """Where `words`, the `text` of another `Words`, stand whole."""
        if not words:
            return
        at = self.text.find(words)
        while at >= 0:
            if at in self.starts and at + len(words) in self.ends:
                yield self.starts[at], self.ends[at + len(words)]
            at = self.text.find(words, at + 1)

    def keys(self) -> Iterator[str]:
        """Every run of whole words, cut to `KEY_LENGTH`."""
        ends = list(self.ends)
        for first, start in enumerate(self.starts):
            for end in ends[first : first + KEY_LENGTH]:
                yield self.text[start : min(end, start + KEY_LENGTH)]
                if end - start >= KEY_LENGTH:
                    break
