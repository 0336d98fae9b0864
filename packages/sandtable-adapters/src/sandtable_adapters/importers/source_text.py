"""A YAML file as text. An edit is spliced in, so every other character of the file stays as it was."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from sandtable_spec.files import flow, list_lines, note_lines, read_text

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")  # as YAML counts lines
_BETWEEN_SECTIONS = re.compile(r"\s*|#.*|\.\.\.\s*")


def value_of(node: yaml.Node | None, key: str) -> yaml.Node | None:
    """The value that a map itself gives a key."""
    if not isinstance(node, yaml.MappingNode):
        return None
    return next((value for name, value in node.value if name.value == key), None)


class SourceText:
    """The text of one YAML file, with its edits. `saved` is what is on disk, or None for a file that is not yet."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self.saved = read_text(path) if text is None else None
        self._set(self.saved or text or "")

    def _set(self, text: str) -> None:
        self.text = text
        self._root: yaml.Node | None = None
        self._starts = [0, *(found.end() for found in _LINE_BREAK.finditer(text))]

    @property
    def root(self) -> yaml.Node | None:
        self._root = self._root or yaml.compose(self.text, yaml.CBaseLoader)
        return self._root

    @property
    def lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text)

    def _offset(self, mark: Any) -> int:
        if mark.line >= len(self._starts):
            return len(self.text)
        return int(self._starts[mark.line] + mark.column)

    def _node(self, key: str | None) -> yaml.Node | None:
        """The value of a top-level key, or with None the whole file."""
        if key:
            return value_of(self.root, key)
        return self.root

    def _key_lines(self) -> dict[str, int]:
        """The top-level keys in order, each with the index of its line."""
        if not self.root:
            return {}
        return {name.value: name.start_mark.line for name, _ in self.root.value}

    def _splice(self, start: int, end: int, text: str) -> None:
        self._set(self.text[:start] + text + self.text[end:])

    def set_value(self, holder: yaml.Node, key: str, text: str) -> None:
        """Give a key of a map a new value, which is written as `text`."""
        if (node := value_of(holder, key)) is not None:
            start = self._offset(node.start_mark)
            end = self._offset(node.end_mark)
            old = self.text[start:end]  # a block scalar ends with its line breaks
            self._splice(start, start + len(old.rstrip()), text)
            return
        first = holder.value[0][0].start_mark
        if getattr(holder, "flow_style", False):
            joint = ", "
        else:
            joint = "\n" + " " * first.column
        self._splice(self._offset(first), self._offset(first), f"{key}: {text}{joint}")

    def append(self, key: str | None, items: Sequence[Any], notes: Sequence[str] = ()) -> None:
        """Add to the list under a top-level key, or to the list that is the whole file. Notes go after the items."""
        node = self._node(key)
        if key and node is None:
            keys = list(self._key_lines())
            if keys[-1:] == ["tasks"]:  # they are the longest list, so they stay last
                end = self._section_end(keys[-2])
            else:
                end = self._section_end(None)
            self._splice(end, end, f"\n\n{key}:")
        elif isinstance(node, yaml.SequenceNode) and node.flow_style and node.value:
            lines = [line for item in items for line in (",", *note_lines(getattr(item, "notes", ())), flow(item))]
            end = self._offset(node.value[-1].end_mark)
            self._splice(end, end, "\n  ".join([*lines, *note_lines(notes), ""]))
            return
        elif node is not None and not (isinstance(node, yaml.SequenceNode) and node.value):
            start = len(self.text[: self._offset(node.start_mark)].rstrip(" "))
            self._splice(start, self._offset(node.end_mark), "")  # `[]` or `null`
        self._append_block(key, items, notes)

    def _append_block(self, key: str | None, items: Sequence[Any], notes: Sequence[str]) -> None:
        node = self._node(key)
        has_items = isinstance(node, yaml.SequenceNode)
        indent = "  " if key else ""
        if node is not None and has_items:
            dash = re.compile(r"^( *)-\s", re.MULTILINE).search(self.text, self._starts[node.start_mark.line])
            if dash:
                indent = dash[1]
        blocks = ["\n".join(lines) for lines in (list_lines(items, indent), note_lines(notes, indent)) if lines]
        if key:
            end = self._section_end(key)
        else:
            end = len(self.text.rstrip())
        added = "\n" + "\n\n".join(blocks)
        follows_comment = self.text[:end].rpartition("\n")[2].lstrip().startswith("#")
        if has_items or follows_comment:
            added = "\n" + added
        if end == len(self.text):
            added += "\n"
        self._splice(end, end, added)

    def _section_end(self, key: str | None) -> int:
        """The end of a section's last line; None is the last section. A comment at the margin belongs to the next."""
        lines = self.lines
        last = len(lines) - 1
        key_lines = self._key_lines()
        for name, next_name in pairwise(key_lines):
            if name == key:
                last = key_lines[next_name] - 1
        while last > 0 and _BETWEEN_SECTIONS.fullmatch(lines[last]):
            last -= 1
        return int(self._starts[last] + len(lines[last]))
