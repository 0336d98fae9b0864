"""Values that stand for another file's content: `policy: ./policy.md`, `rows: users.json`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandtable_spec.domain.nodes import Findings
from sandtable_spec.errors import InputError, Problem
from sandtable_spec.files.document import DataPath, Document
from sandtable_spec.files.loading import read_document
from sandtable_spec.files.text import format_of, read_text
from sandtable_spec.suggestions import nearest

_SECTION_FORMATS = (".md", ".yaml", ".yml")
_ROW_FORMATS = (".json", ".jsonl", ".yaml", ".yml")


def include_files(findings: Findings, folder: Path) -> None:
    """Put each named file's content into the document."""
    document = findings.document
    for place, holder, name in _mentions(document.data, folder):
        try:
            included = _read(document, place, folder, name, findings.errors)
        except InputError as error:
            findings.errors += error.problems
            findings.lost.add(place)
            del holder[str(place[-1])]
        else:
            holder[str(place[-1])] = included.data
            document.included = {place: included, **document.included}  # the innermost is looked at first
            if not included.data:
                findings.warnings.append(Problem(included.file, None, "this file has nothing in it."))


def _mentions(data: dict[str, Any], folder: Path) -> Iterator[tuple[DataPath, dict[str, Any], str]]:
    """Each value that names a file: its path in the data, the map that holds it, and the file's name."""
    for key, value in list(data.items()):
        if _is_path(value, folder):
            yield (key,), data, value
    world = data.get("world")
    if not isinstance(world, dict) or not isinstance(world.get("tables"), dict):
        return
    for name, table in world["tables"].items():
        if not isinstance(table, dict):
            continue
        rows = table.get("rows")
        if isinstance(rows, str) and format_of(rows) in _ROW_FORMATS:
            yield ("world", "tables", name, "rows"), table, rows


def _is_path(value: Any, folder: Path) -> bool:
    """Whether a top-level value names a file.

    A sentence may end in a file's name too ("Follow handbook.md"). So text with spaces is a path only if it starts
    with ./ or ../, or if the file exists.
    """
    if not isinstance(value, str) or "\n" in value or not value.lower().endswith(_SECTION_FORMATS) or "://" in value:
        return False
    return not re.search(r"\s", value) or value.startswith(("./", "../")) or os.path.isfile(folder / value)  # noqa: PTH113


def _read(document: Document, place: DataPath, folder: Path, name: str, problems: list[Problem]) -> Document:
    if Path(name).is_absolute():
        fix = "Give the path from the domain's folder."
        raise InputError([document.problem(place, f'"{name}" is an absolute path.', fix)])
    path = folder / name.replace("\\", "/")
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, this is False for a name that is too long
        message = f'{place[-1]} names the file "{name}", which does not exist.'
        raise InputError([document.problem(place, message, _fix_for_missing(path))])
    if format_of(path) == ".md":
        return _Prose(str(path), read_text(path), first_line=1)
    included = read_document(path, problems)
    is_section = len(place) == 1
    if is_section and isinstance(included.data, dict) and list(included.data) == list(place):
        message = f'this file must hold the {place[0]} alone, with no "{place[0]}:" above.'
        raise InputError([included.problem(place, message, "Remove that line.")])
    return included


def _fix_for_missing(path: Path) -> str:
    if os.path.isdir(path.parent):  # noqa: PTH112
        close = nearest(path.name, [other.name for other in path.parent.iterdir()])
        if close:
            return f'Did you mean "{close}"?'
    return f"Create {path}, or correct the path."


class _Prose(Document):
    """A text file. A position in its text, as the last step of a path, gives that line."""

    def line(self, *path: str | int) -> int | None:
        if path and isinstance(path[-1], int):
            return 1 + int(self.data.count("\n", 0, path[-1]))
        return 1
