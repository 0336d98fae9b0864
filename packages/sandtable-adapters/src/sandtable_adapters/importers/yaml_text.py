"""Data as the YAML that a person would write: short things on one line, and review notes as comments.

PyYAML cannot write comments, and ruamel.yaml takes seconds over a large API.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from sandtable_spec.text import printable

NOTE_MARK = "TODO(review):"
WIDTH = 120

_PLAIN = re.compile(r"(?:[A-Za-z_$/]|\./)[\w$./()'+@ -]*(?<! )", re.ASCII)
_PLAIN_IN_BLOCK = re.compile(r"[A-Za-z_$/][\w$./()'+@,;?{} -]*(?<! )", re.ASCII)
# What YAML 1.1 or 1.2 would not read as text. Nothing that starts with a digit is left unquoted either.
_WORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_SIMPLE_KEY = 1000


class Noted(dict[str, Any]):
    """A map that is written over several lines, under its review notes."""

    def __init__(self, fields: Mapping[str, Any], notes: Iterable[str] = ()) -> None:
        super().__init__(fields)
        self.notes = list(notes)


def comment(text: str, indent: str = "") -> list[str]:
    """Comment lines. Those after the first are indented, which is how `review` knows that they belong to it."""
    words = printable(" ".join(text.split()))
    if len(indent) + len(words) + 2 <= WIDTH:
        return [f"{indent}# {words}"]
    first, rest = f"{indent}# ", f"{indent}#   "
    return textwrap.wrap(
        words, WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def note_lines(notes: Iterable[str], indent: str = "") -> list[str]:
    return [line for note in notes for line in comment(f"{NOTE_MARK} {note}", indent)]


def map_lines(fields: Mapping[str, Any], indent: str = "") -> list[str]:
    lines: list[str] = []
    for key, value in fields.items():
        if isinstance(value, Noted):
            lines += note_lines(value.notes, indent)
        head = f"{indent}{_text(key)}:"
        if len(head) > _LONGEST_SIMPLE_KEY:
            lines.append(f"{indent}? {_text(key)}")
            head = f"{indent}:"
        if (line := _on_one_line(value, WIDTH - len(head) - 1)) is not None:
            lines.append(f"{head} {line}")
        else:
            lines += [head, *(map_lines if isinstance(value, dict) else list_lines)(value, indent + "  ")]
    return lines


def list_lines(items: Iterable[Any], indent: str = "") -> list[str]:
    lines: list[str] = []
    for item in items:
        if isinstance(item, Noted):
            lines += [""] * bool(lines) + note_lines(item.notes, indent)
        if (line := _on_one_line(item, WIDTH - len(indent) - 2)) is not None:
            lines.append(f"{indent}- {line}")
        else:
            first, *rest = (map_lines if isinstance(item, dict) else list_lines)(item, indent + "  ")
            lines += [f"{indent}- {first.lstrip(' ')}", *rest]
    return lines


def _on_one_line(value: Any, room: int) -> str | None:
    if isinstance(value, str):
        return value if _PLAIN_IN_BLOCK.fullmatch(value) and value.lower() not in _WORDS else _text(value)
    if not value or not isinstance(value, dict | list):
        return flow(value)
    parts = value.values() if isinstance(value, dict) else value
    if isinstance(value, Noted) or len(value) * 3 > room or any(isinstance(part, Noted) for part in parts):
        return None
    return line if len(line := flow(value)) <= room else None


def flow(value: Any) -> str:
    """Any value on one line, however long."""
    if isinstance(value, str):
        return _text(value)
    if value and isinstance(value, dict):
        return "{ " + ", ".join([f"{_text(key)}: {flow(item)}" for key, item in value.items()]) + " }"
    if isinstance(value, list):
        return "[" + ", ".join([flow(item) for item in value]) + "]"
    return json.dumps(value)


@lru_cache(maxsize=8192)
def _text(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _WORDS:
        return text
    quoted = json.dumps(_SURROGATE.sub("\ufffd", text), ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
