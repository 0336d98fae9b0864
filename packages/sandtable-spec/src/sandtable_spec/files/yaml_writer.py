"""JSON data as the YAML that a person would write. It reads back the same, here and under YAML 1.1.

We write it ourselves because drafts carry review notes as comments. PyYAML cannot write comments, and ruamel.yaml
takes seconds over a large API.
"""

import json
import re
import textwrap
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from sandtable_spec.surrogates import replace_surrogates
from sandtable_spec.text import printable

NOTE_MARK = "TODO(review):"

_WIDTH = 120
_LONGEST_SIMPLE_KEY = 1000
_CONTAINERS = (dict, list, tuple)

# Text that needs no quotes. Nothing that starts with a digit is left unquoted.
_PLAIN = re.compile(r"(?:[A-Za-z_$/]|\./)[\w$./()'+@ -]*(?<! )", re.ASCII)
_PLAIN_OUTSIDE_BRACKETS = re.compile(r"[A-Za-z_$/][\w$./()'+@,;?{} -]*(?<! )", re.ASCII)
# What YAML 1.1 or 1.2 would not read as text.
_RESERVED_WORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class _Layout:
    inline: Literal["none", "flat", "any"]
    """Which lists and maps go on one line if they fit. A flat one holds no other list or map."""
    padding: str = ""
    """What stands just inside a map's braces."""


_BLOCK = _Layout("none")
_COMPACT = _Layout("flat")
_DRAFT = _Layout("any", padding=" ")


class Noted(dict[str, Any]):
    """A map that is written over several lines, under its review notes."""

    def __init__(self, fields: Mapping[str, Any], notes: Iterable[str] = ()) -> None:
        super().__init__(fields)
        self.notes = list(notes)


class Folded(str):
    """Prose that is wrapped under `>-` if it is the value of a key, and too long for that key's line."""

    __slots__ = ()


def dump_yaml(data: Any, *, compact: bool = False) -> str:
    """A whole YAML document, with keys in order. With `compact`, a list or map of plain values goes on one line."""
    if not data or not isinstance(data, _CONTAINERS):
        return flow(data) + "\n"
    layout = _COMPACT if compact else _BLOCK
    return "\n".join(_block_lines(data, "", layout)) + "\n"


def map_lines(fields: Mapping[str, Any], indent: str = "", layout: _Layout = _DRAFT) -> list[str]:
    """The lines of a map, a key to a line. By default, each value that fits on its line is written there."""
    lines: list[str] = []
    for key, value in fields.items():
        if isinstance(value, Noted):
            lines += note_lines(value.notes, indent)
        head = f"{indent}{flow(key)}:"
        if len(head) > _LONGEST_SIMPLE_KEY:
            lines.append(f"{indent}? {flow(key)}")
            head = f"{indent}:"
        inline = _inline(value, _WIDTH - len(head) - 1, layout)
        if inline is None:
            lines.append(head)
            lines += _block_lines(value, indent + "  ", layout)
        elif isinstance(value, Folded) and len(head) + len(inline) >= _WIDTH and _can_fold(value):
            lines.append(f"{head} >-")
            lines += _folded_lines(str(value), indent + "  ")
        else:
            lines.append(f"{head} {inline}")
    return lines


def list_lines(items: Iterable[Any], indent: str = "", layout: _Layout = _DRAFT) -> list[str]:
    """The lines of a list, each item behind a dash."""
    lines: list[str] = []
    for item in items:
        if isinstance(item, Noted):
            if lines:
                lines.append("")
            lines += note_lines(item.notes, indent)
        inline = _inline(item, _WIDTH - len(indent) - 2, layout)
        if inline is None:
            first, *rest = _block_lines(item, indent + "  ", layout)
            lines.append(f"{indent}- {first.lstrip(' ')}")
            lines += rest
        else:
            lines.append(f"{indent}- {inline}")
    return lines


def flow(value: Any, layout: _Layout = _DRAFT) -> str:
    """Any value on one line, however long."""
    if isinstance(value, str):
        return _quote_if_needed(value)
    if value and isinstance(value, dict):
        pairs = ", ".join([f"{flow(key)}: {flow(item, layout)}" for key, item in value.items()])
        return "{" + layout.padding + pairs + layout.padding + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([flow(item, layout) for item in value]) + "]"
    text = json.dumps(value)
    if isinstance(value, float) and "." not in text:
        return text.replace("e", ".0e")  # YAML 1.1 reads 1e-07 as text
    return text


def comment(text: str, indent: str = "") -> list[str]:
    """Comment lines. Those after the first are indented, which is how `review` knows that they belong to it."""
    words = printable(" ".join(text.split()))
    line = f"{indent}# {words}"
    if len(line) <= _WIDTH:
        return [line]
    return textwrap.wrap(
        words,
        _WIDTH,
        initial_indent=f"{indent}# ",
        subsequent_indent=f"{indent}#   ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def note_lines(notes: Iterable[str], indent: str = "") -> list[str]:
    """Review notes as comment lines."""
    return [line for note in notes for line in comment(f"{NOTE_MARK} {note}", indent)]


def _can_fold(text: str) -> bool:
    """Whether folding gives the same text back, which takes printable words with single spaces between them."""
    return text.isprintable() and text == " ".join(text.split())


@lru_cache(maxsize=64)
def _folded_lines(text: str, indent: str) -> tuple[str, ...]:
    lines = textwrap.wrap(text, max(_WIDTH - len(indent), 20), break_long_words=False, break_on_hyphens=False)
    return tuple(indent + line for line in lines)


def _block_lines(container: Any, indent: str, layout: _Layout) -> list[str]:
    if isinstance(container, dict):
        return map_lines(container, indent, layout)
    return list_lines(container, indent, layout)


def _inline(value: Any, room: int, layout: _Layout) -> str | None:
    """The value as it is written after its key or dash, or None if it needs lines of its own."""
    if isinstance(value, str) and _is_plain(value, _PLAIN_OUTSIDE_BRACKETS):
        return value
    if not value or not isinstance(value, _CONTAINERS):
        return flow(value)
    # An item takes three characters at least, so a long list need not be written out to see that it does not fit.
    if len(value) * 3 > room or not _may_be_inline(value, layout):
        return None
    line = flow(value, layout)
    if len(line) > room:
        return None
    return line


def _may_be_inline(container: Collection[Any], layout: _Layout) -> bool:
    if layout.inline == "none" or isinstance(container, Noted):
        return False
    parts = container.values() if isinstance(container, dict) else container
    if layout.inline == "flat":
        return not any(isinstance(part, _CONTAINERS) for part in parts)
    return not any(isinstance(part, Noted) for part in parts)


def _is_plain(text: str, plain: re.Pattern[str]) -> bool:
    return plain.fullmatch(text) is not None and text.lower() not in _RESERVED_WORDS


@lru_cache(maxsize=8192)
def _quote_if_needed(text: str) -> str:
    if _is_plain(text, _PLAIN):
        return text
    quoted = json.dumps(replace_surrogates(text), ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
