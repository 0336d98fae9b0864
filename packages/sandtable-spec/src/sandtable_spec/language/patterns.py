"""JavaScript-style patterns, translated for the `regex` library, which can stop a match that runs away."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from sandtable_spec.language.errors import EvaluationError, NotationError
from sandtable_spec.limits import MAX_DEPTH, MAX_PATTERN_CHARACTERS, MAX_PATTERN_SIZE, PATTERN_SECONDS

if TYPE_CHECKING:
    import regex

_ESCAPE = r"\\(?:u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|[pP]\{[\w=]+\}|.)"
TOKEN = re.compile(
    rf"""(?P<backreference>\\[1-9][0-9]?|\\k<\w+>)
    |(?P<escape>{_ESCAPE})
    |(?P<set>\[(?:\\.|[^\]\\])*\])
    |(?P<open>\((?:\?(?:[=!]|<[=!]|<\w+>|i?:)|(?![?*])))
    |(?P<repeat>(?:[*+?]|\{{(?P<least>[0-9]+)(?:,[0-9]*)?\}})\??)
    |.""",
    re.VERBOSE | re.DOTALL,
)
_SET_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)

# As they are written inside a set. JavaScript's digits and word characters are ASCII only.
_CLASSES = {"d": "0-9", "D": r"\x00-/:-\U0010ffff", "w": "0-9A-Z_a-z", "W": r"\x00-/:-@\[-\^`{-\U0010ffff"}
_SYMBOLS = {".": r"[^\n\r\u2028\u2029]", "$": r"\Z", "^": "^", "|": "|", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
_UNFINISHED = {
    "[": "a [ is never closed",
    "\\": "it ends in a backslash",
    "(": "JavaScript has no such kind of group (to ignore case, write (?i:...))",
}


class Pattern:
    """A compiled pattern. Its methods raise EvaluationError when a search runs out of time."""

    def __init__(self, source: str, compiled: "regex.Pattern[str]") -> None:
        self.source = source
        self._compiled = compiled

    def search(self, text: str) -> bool:
        """Whether it matches anywhere in the text."""
        try:
            return self._compiled.search(text, concurrent=False, timeout=PATTERN_SECONDS) is not None
        except (TimeoutError, MemoryError):
            raise self._timed_out(text) from None

    def find_all(self, text: str) -> list[str]:
        """Each whole match that is not empty, in order."""
        return [text[start:end] for start, end in self.spans(text)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each match that is not empty."""
        try:
            matches = self._compiled.finditer(text, concurrent=False, timeout=PATTERN_SECONDS)
            return [match.span() for match in matches if match[0]]
        except (TimeoutError, MemoryError):
            raise self._timed_out(text) from None

    def _timed_out(self, text: str) -> EvaluationError:
        return EvaluationError(
            f"the pattern /{self.source}/ ran out of time ({PATTERN_SECONDS} s) on a text of {len(text):,} characters"
        )


@lru_cache(maxsize=512)
def compile_pattern(source: str) -> Pattern:
    """Compile a JavaScript-style pattern. Raises NotationError if it is badly written or too large."""
    import regex

    try:
        return Pattern(source, regex.compile(_translate(source), cache_pattern=False))
    except (regex.error, ValueError, OverflowError) as error:
        raise NotationError(
            f"/{source[:80]}/ is not a usable pattern: {getattr(error, 'msg', error)}.",
            "Patterns are JavaScript's, without slashes or flags. Put a backslash before a symbol meant as text.",
        ) from None


def _translate(source: str) -> str:
    if len(source) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"it is longer than {MAX_PATTERN_CHARACTERS:,} characters")
    pieces = []
    sizes = [0]  # of each group that is open, with repeats written out; the time limit does not cover compiling
    last = 0  # the size of what a repeat would apply to
    for token in TOKEN.finditer(source):
        if token["open"]:
            sizes.append(0)
            last = 0
        elif token["repeat"]:
            if not last:
                raise ValueError(f"there is nothing for {token[0]} to repeat")
            sizes[-1] += last * fewest_repeats(token)
            last = 0
        elif token[0] == ")":
            if len(sizes) == 1:
                raise ValueError("a ) closes no group")
            last = sizes.pop() + 1
            sizes[-1] += last
        else:
            last = 1
            sizes[-1] += last
        if sum(sizes) > MAX_PATTERN_SIZE or len(sizes) > MAX_DEPTH // 2:
            raise ValueError(f"it repeats or nests too much (the limit is {MAX_PATTERN_SIZE:,} steps, written out)")
        pieces.append(_translate_token(token))
    return "".join(pieces)


def fewest_repeats(repeat: re.Match[str]) -> int:
    """The least number of times that a token such as `+` or `{2,4}` repeats what is before it."""
    if repeat["least"]:
        return int(repeat["least"])
    if repeat[0].startswith("+"):
        return 1
    return 0


def _translate_token(token: re.Match[str]) -> str:
    text = token[0]
    if token["open"] or token["repeat"] or text == ")":
        return text
    if token["backreference"]:
        group = text.removeprefix("\\k<").strip("\\>")  # from \k<name> or \1
        return rf"(?({group})\g<{group}>)"  # in JavaScript, a group that took no part matches as empty
    if token["set"]:
        return _translate_set(text[1:-1])
    if text in _UNFINISHED:
        raise ValueError(_UNFINISHED[text])
    return _SYMBOLS.get(text) or f"[{_member(text)}]"


def _translate_set(body: str) -> str:
    if body == "":
        return "(?:(?!))"  # in JavaScript, [] matches nothing and [^] anything
    if body == "^":
        return r"[\x00-\U0010ffff]"
    pieces = []
    if body.startswith("^"):
        pieces.append("^")
    for first, last in _SET_MEMBER.findall(body.removeprefix("^")):
        pieces.append(_member(first))
        if last:
            # Beside a class, as in [\w-.], a hyphen is itself.
            is_range = not any(re.match(r"\\[dDwWsSpP]", end) for end in (first, last))
            pieces.append("-" if is_range else r"\-")
            pieces.append(_member(last))
    return f"[{''.join(pieces)}]"


def _member(text: str) -> str:
    """One character or escape, as it is written inside a set."""
    if len(text) == 1:
        return _escaped(text)
    letter = text[1]
    if letter in _CLASSES:
        return _CLASSES[letter]
    if letter == "0":
        return r"\x00"
    if letter in "sSbfnrtv":
        return text
    if len(text) == 2:
        return _escaped(letter)
    if letter in "pP":
        return text
    if letter == "c":  # a control character, as in \cJ
        return _escaped(chr(ord(text[2]) % 32))
    return _escaped(chr(int(text[2:].strip("{}"), 16)))


def _escaped(character: str) -> str:
    return f"\\U{ord(character):08x}"
