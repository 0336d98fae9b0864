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
    for key, value in list(data.items()):
        if _is_path(value, folder):
            yield (key,), data, value
    world = data.get("world")
    tables = world.get("tables") if isinstance(world, dict) else None
    for name, table in tables.items() if isinstance(tables, dict) else ():
        if isinstance(table, dict) and isinstance(rows := table.get("rows"), str) and format_of(rows) in _ROW_FORMATS:
            yield ("world", "tables", name, "rows"), table, rows


def _is_path(value: Any, folder: Path) -> bool:
    """A sentence may end in a file's name too ("Follow handbook.md"), so a path with spaces must prove itself."""
    if not isinstance(value, str) or "\n" in value or not value.lower().endswith(_SECTION_FORMATS) or "://" in value:
        return False
    return not re.search(r"\s", value) or value.startswith(("./", "../")) or os.path.isfile(folder / value)  # noqa: PTH113


def _read(document: Document, place: DataPath, folder: Path, name: str, problems: list[Problem]) -> Document:
    path = folder / name.replace("\\", "/")
    if Path(name).is_absolute():
        message, fix = f'"{name}" is an absolute path.', "Give the path from the domain's folder."
    elif not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, this is False for a name that is too long
        close = nearest(path.name, os.listdir(path.parent)) if os.path.isdir(path.parent) else None  # noqa: PTH112, PTH208
        message = f'{place[-1]} names the file "{name}", which does not exist.'
        fix = f'Did you mean "{close}"?' if close else f"Create {path}, or correct the path."
    elif format_of(path) == ".md":
        return _Prose(str(path), read_text(path), first_line=1)
    else:
        included = read_document(path, problems)
        if len(place) > 1 or not (isinstance(included.data, dict) and list(included.data) == list(place)):
            return included
        raise InputError(
            [
                included.problem(
                    place,
                    f'this file must hold the {place[0]} alone, with no "{place[0]}:" above.',
                    "Remove that line.",
                )
            ]
        )
    raise InputError([document.problem(place, message, fix)])


class _Prose(Document):
    """A text file. A position in its text, as the last step of a path, gives that line."""

    def line(self, *path: str | int) -> int | None:
        return 1 + self.data.count("\n", 0, path[-1]) if path and isinstance(path[-1], int) else 1
