"""JavaScript-style patterns, translated for the `regex` library, which can stop a match that runs away."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from sandtable_spec.language.errors import EvaluationError, NotationError
from sandtable_spec.limits import MAX_DEPTH, MAX_PATTERN_CHARACTERS, MAX_PATTERN_SIZE, PATTERN_SECONDS

if TYPE_CHECKING:
    import regex

_ESCAPE = r"\\(?:u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|[pP]\{[\w=]+\}|.)"
_TOKEN = re.compile(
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
    """Raises EvaluationError when a search runs out of time."""

    def __init__(self, source: str, compiled: "regex.Pattern[str]") -> None:
        self.source = source
        self._compiled = compiled

    def search(self, text: str) -> bool:
        try:
            return self._compiled.search(text, concurrent=False, timeout=PATTERN_SECONDS) is not None
        except (TimeoutError, MemoryError):
            raise self._ran_away(text) from None

    def find_all(self, text: str) -> list[str]:
        """Each whole match that is not empty, in order."""
        return [text[start:end] for start, end in self.spans(text)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        try:
            matches = self._compiled.finditer(text, concurrent=False, timeout=PATTERN_SECONDS)
            return [match.span() for match in matches if match[0]]
        except (TimeoutError, MemoryError):
            raise self._ran_away(text) from None

    def _ran_away(self, text: str) -> EvaluationError:
        return EvaluationError(
            f"the pattern /{self.source}/ ran out of time ({PATTERN_SECONDS} s) on a text of {len(text):,} characters"
        )


@lru_cache(maxsize=512)
def compile_pattern(source: str) -> Pattern:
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
    for token in _TOKEN.finditer(source):
        if token["open"]:
            sizes.append(0)
            last = 0
        elif token["repeat"]:
            if not last:
                raise ValueError(f"there is nothing for {token[0]} to repeat")
            sizes[-1] += last * int(token["least"] or token[0].startswith("+"))
            last = 0
        else:
            if token[0] == ")" and len(sizes) == 1:
                raise ValueError("a ) closes no group")
            last = sizes.pop() + 1 if token[0] == ")" else 1
            sizes[-1] += last
        if sum(sizes) > MAX_PATTERN_SIZE or len(sizes) > MAX_DEPTH // 2:
            raise ValueError(f"it repeats or nests too much (the limit is {MAX_PATTERN_SIZE:,} steps, written out)")
        pieces.append(_translate_token(token))
    return "".join(pieces)


def _translate_token(token: re.Match[str]) -> str:
    text = token[0]
    if token["open"] or token["repeat"] or text == ")":
        return text
    if token["backreference"]:
        group = text[3:-1] if text[1] == "k" else text[1:]
        return rf"(?({group})\g<{group}>)"  # in JavaScript, a group that took no part matches as empty
    if token["set"]:
        return _translate_set(text[1:-1])
    if text in _UNFINISHED:
        raise ValueError(_UNFINISHED[text])
    return _SYMBOLS.get(text) or f"[{_member(text)}]"


def _translate_set(body: str) -> str:
    negation = "^" if body.startswith("^") else ""
    members = []
    for first, last in _SET_MEMBER.findall(body[len(negation) :]):
        # Beside a class, as in [\w-.], a hyphen is itself.
        is_range = not any(re.match(r"\\[dDwWsSpP]", end) for end in (first, last))
        members.append(_member(first) + (("-" if is_range else r"\-") + _member(last) if last else ""))
    if not members:
        return r"[\x00-\U0010ffff]" if negation else "(?:(?!))"
    return f"[{negation}{''.join(members)}]"


def _member(text: str) -> str:
    """One character or escape, as it is written inside a set."""
    if len(text) == 1:
        code = ord(text)
    elif text[1] in _CLASSES:
        return _CLASSES[text[1]]
    elif text[1] in "sSbfnrtv0" or (text[1] in "pP" and len(text) > 2):
        return r"\x00" if text[1] == "0" else text
    elif len(text) == 2:
        code = ord(text[1])
    else:
        code = ord(text[2]) % 32 if text[1] == "c" else int(text[2:].strip("{}"), 16)
    return f"\\U{ord(chr(code)):08x}"
