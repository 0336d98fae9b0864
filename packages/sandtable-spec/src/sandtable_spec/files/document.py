"""Data that remembers where it was written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from sandtable_spec.errors import Problem

DataPath: TypeAlias = tuple[str | int, ...]
"""The keys and positions that lead to a value: `("tools", 2, "name")`."""


@dataclass
class Document:
    """A file's data, with the line that each value was written on."""

    file: str
    data: Any
    lines: dict[int, Any] = field(default_factory=dict, repr=False)
    """By the id of each map or list in the data: the line of each of its keys or items."""
    first_line: int | None = None
    included: "dict[DataPath, Document]" = field(default_factory=dict, repr=False)
    """The files whose data was put into this one's, by where it was put."""
    spellings: dict[int, dict[str | int, str]] = field(default_factory=dict, repr=False)
    """As `lines`, for each number that does not read back as it was written: "1.10" for 1.1."""

    def line(self, *path: str | int) -> int | None:
        """The line, from 1, of the value at a path, or of the nearest thing around it that is there."""
        line = self.first_line
        value = self.data
        for step in path:
            if has_step(value, step):
                if id(value) in self.lines:
                    line = self.lines[id(value)][step]
                value = value[step]
        return line

    def spelling(self, path: Sequence[str | int]) -> str | None:
        """How the number at a path was written, if it does not read back that way."""
        holder = self.data
        for step in path[:-1]:
            holder = holder[step] if has_step(holder, step) else None
        return self.spellings.get(id(holder), {}).get(path[-1])

    def problem(self, path: Sequence[str | int], message: str, fix: str | None = None) -> Problem:
        """A problem placed at a path, in whichever file that part came from."""
        for start, document in self.included.items():
            if tuple(path[: len(start)]) == start:
                return document.problem(path[len(start) :], message, fix)
        return Problem(self.file, self.line(*path), message, fix)


def has_step(value: Any, step: str | int) -> bool:
    """Whether the value is a map with that key, or a list with that position."""
    if isinstance(value, list):
        return isinstance(step, int) and 0 <= step < len(value)
    return isinstance(value, dict) and step in value
