"""A YAML file as text. An edit is spliced in, so every other character of the file stays as it was."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from sandtable_adapters.importers.yaml_text import flow, list_lines, note_lines
from sandtable_spec.files import read_text

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")  # as YAML counts lines
_BETWEEN_SECTIONS = re.compile(r"\s*|#.*|\.\.\.\s*")


def entry(node: yaml.Node | None, key: str) -> yaml.Node | None:
    """The value that a map itself gives a key."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for name, value in pairs if name.value == key), None)


class SourceText:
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
        return int(self._starts[mark.line] + mark.column) if mark.line < len(self._starts) else len(self.text)

    def _splice(self, start: int, end: int, text: str) -> None:
        self._set(self.text[:start] + text + self.text[end:])

    def set_value(self, holder: yaml.Node, key: str, text: str) -> None:
        """Give a key of a map a new value, which is written as `text`."""
        if (node := entry(holder, key)) is not None:
            start, end = self._offset(node.start_mark), self._offset(node.end_mark)
            old = self.text[start:end]  # a block scalar ends with its line breaks
            self._splice(start, start + len(old.rstrip()), text)
            return
        first = holder.value[0][0].start_mark
        joint = ", " if getattr(holder, "flow_style", False) else "\n" + " " * first.column
        self._splice(self._offset(first), self._offset(first), f"{key}: {text}{joint}")

    def append(self, key: str | None, items: Sequence[Any], notes: Sequence[str] = ()) -> None:
        """Add to the list under a top-level key, or to the list that is the whole file. Notes go after the items."""
        node = entry(self.root, key) if key else self.root
        if key and node is None:
            # Tasks are the longest list, so they stay last.
            names = [name.value for name, _ in self.root.value] if self.root else []
            end = self._section_end(names[-2] if names[-1:] == ["tasks"] else None)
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
        node = entry(self.root, key) if key else self.root
        indent, has_items = "  " if key else "", isinstance(node, yaml.SequenceNode)
        if node is not None and has_items:
            dash = re.compile(r"^( *)-\s", re.MULTILINE).search(self.text, self._starts[node.start_mark.line])
            indent = dash[1] if dash else indent
        blocks = ["\n".join(lines) for lines in (list_lines(items, indent), note_lines(notes, indent)) if lines]
        end = self._section_end(key) if key else len(self.text.rstrip())
        gap = "\n\n" if has_items or self.text[:end].rpartition("\n")[2].lstrip().startswith("#") else "\n"
        self._splice(end, end, gap + "\n\n".join(blocks) + ("" if self.text[end:] else "\n"))

    def _section_end(self, key: str | None) -> int:
        """The end of a section's last line. Comments at the margin belong to what follows it."""
        keys = [name for name, _ in self.root.value] if self.root else []
        following = [after for name, after in zip(keys, keys[1:], strict=False) if name.value == key]  # noqa: RUF007
        lines = self.lines
        last = (following[0].start_mark.line if following else len(lines)) - 1
        while last > 0 and _BETWEEN_SECTIONS.fullmatch(lines[last]):
            last -= 1
        return int(self._starts[last] + len(lines[last]))
