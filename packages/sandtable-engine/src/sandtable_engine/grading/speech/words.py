"""A text as its words alone, so that `(555) 0142` reads as `555-0142` and `L 1001` as `L-1001`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

Span = tuple[int, int]
"""Where something starts and ends in a text."""

KEY_LENGTH = 24
UNSPACED = "\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"
"""Scripts that put no space between words. Each of their characters counts as a word."""

# Accents that are typed after their letter, and characters of no width.
_UNSEEN = "\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff"
_LETTER = rf"[^\W\d_{UNSPACED}]"
_TOKEN = re.compile(rf"\d+|[{UNSPACED}]|{_LETTER}+(?:[{_UNSEEN}]+{_LETTER}*)*")
_UNSEEN_MARKS = re.compile(f"[{_UNSEEN}]")
_NOT_A_WORD = re.compile(r"[\W_]+")
_ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
_LIGATURES = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"})


class _Regular(dict[int, str]):
    """A table for `str.translate` that gives each character's plain form, where that is one character too."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        plain = character
        if character.isdecimal():
            plain = str(unicodedata.decimal(character))
        elif unicodedata.decomposition(character).startswith(("<wide>", "<font>", "<noBreak>", "<compat> 0020")):
            plain = unicodedata.normalize("NFKC", character)
        self[code] = plain if len(plain) == 1 else character
        return self[code]


class _Unaccented(dict[int, str]):
    """A table for `str.translate` that takes the accents off letters."""

    def __missing__(self, code: int) -> str:
        plain = _UNSEEN_MARKS.sub("", unicodedata.normalize("NFD", chr(code)))
        self[code] = plain if len(plain) == 1 else chr(code)
        return self[code]


_REGULAR = _Regular(
    zip(map(ord, "\u2010\u2011\u2018\u2019\u2009\u0130\u066b\u066c"), "--'' I.,", strict=True),
)
_UNACCENTED = _Unaccented(zip(map(ord, "øłđı"), "oldi", strict=True))


def regular(text: str) -> str:
    """The text with plain digits, hyphens, quotes and spaces. One character stands for one, so spans are unchanged."""
    if text.isascii():
        return text
    return text.translate(_REGULAR)


def lower(text: str) -> str:
    """The text made regular, and in lower case."""
    return regular(text).lower()


def fold(text: str) -> str:
    """The text as values are compared: regular, in lower case and with no accents."""
    if text.isascii():
        return text.lower()
    return lower(text).translate(_UNACCENTED)


def squeeze(folded: str) -> str:
    """The letters and digits with nothing between them. It is a quick way to learn that a text lacks a value."""
    if folded.isascii():
        return folded.encode().translate(None, _ASCII_SIGNS).decode()
    return _NOT_A_WORD.sub("", folded).translate(_LIGATURES)


def key_of(words: str) -> str:
    """What to index some words by. A plural has the key of its singular."""
    start = words[:KEY_LENGTH]
    return start.rstrip("seiy") or start[:1]


def tokens(folded: str) -> Iterator[tuple[str, Span]]:
    """Each run of letters or of digits, with its place."""
    plain = folded.isascii()
    for match in _TOKEN.finditer(folded):
        if plain:
            yield match[0], match.span()
        else:
            yield _UNSEEN_MARKS.sub("", match[0]).translate(_LIGATURES), match.span()


class Words:
    """A text's tokens run together, and where each came from. With `spelled`, `s m i t h` is one word."""

    def __init__(self, found: Iterable[tuple[str, Span]], *, spelled: bool = False) -> None:
        parts: list[str] = []
        # From offsets in `text` to offsets in the original.
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}
        length = 0
        previous = "0"
        for token, (start, end) in found:
            both_letters = not token.isdigit() and not previous.isdigit()
            if both_letters and not (spelled and len(token) == len(previous) == 1):
                parts.append(" ")  # or "I'm able" would read as "Mable"
                length += 1
            self.starts[length] = start
            parts.append(token)
            length += len(token)
            self.ends[length] = end
            previous = token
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
        """The key of every run of whole words."""
        ends = list(self.ends)
        for first, start in enumerate(self.starts):
            for end in ends[first : first + KEY_LENGTH]:
                yield key_of(self.text[start:end])
                if end - start >= KEY_LENGTH:
                    break
