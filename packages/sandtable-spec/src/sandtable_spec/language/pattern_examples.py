"""Making up a text that matches a pattern, for a planned conversation that has to say one."""

import string
from dataclasses import dataclass, field

from sandtable_spec.language.patterns import TOKEN, compile_pattern, fewest_repeats

_CHARACTERS = " " + string.digits[::-1] + string.ascii_letters + string.punctuation
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_ANCHORS = ("^", "$", r"\b", r"\B")


@dataclass
class _Group:
    """The text made so far for one group of a pattern. Only its first alternative is used."""

    opening: str = ""
    pieces: list[str] = field(default_factory=list)
    first_alternative: str | None = None

    @property
    def text(self) -> str:
        if self.opening in _LOOKAROUNDS:
            return ""
        if self.first_alternative is not None:
            return self.first_alternative
        return "".join(self.pieces)


def example_of(source: str) -> str | None:
    """A short text in which a valid pattern finds a match. None if it needs more, as a backreference does."""
    groups = [_Group()]
    for token in TOKEN.finditer(source):
        group = groups[-1]
        if token["open"]:
            groups.append(_Group(token[0]))
        elif token[0] == ")":
            groups.pop()
            groups[-1].pieces.append(group.text)
        elif token[0] == "|":
            group.first_alternative = group.text
        elif token["repeat"]:
            # One of what is optional, since a gap such as `.*` usually stands between two words.
            group.pieces[-1] *= max(fewest_repeats(token), int(len(group.pieces[-1]) == 1))
        elif token["backreference"] or token[0] in _ANCHORS:
            group.pieces.append("")
        else:
            group.pieces.append(_character_for(token[0]))
    example = groups[0].text
    return example if compile_pattern(source).spans(example) else None


def _character_for(token: str) -> str:
    """A character that one token, such as `[A-Z]` or `\\d`, matches."""
    return next(filter(compile_pattern(token).search, _CHARACTERS + token), "")
