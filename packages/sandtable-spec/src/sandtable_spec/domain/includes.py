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
from sandtable_spec.files.prose import PROSE_FORMATS, UNREAD_PROSE_FORMATS, read_prose_text
from sandtable_spec.files.tables.readers import TABLE_READERS
from sandtable_spec.files.tables.request import TableRequest
from sandtable_spec.files.text import format_of
from sandtable_spec.language import as_text
from sandtable_spec.suggestions import nearest

_SECTION_FORMATS = (".md", ".yaml", ".yml")
_PROSE_KEYS = ("policy", "description", "greeting")
_DOCUMENT_FORMATS = (*PROSE_FORMATS, *UNREAD_PROSE_FORMATS)
_ENDS_IN_EXTENSION = re.compile(r"\w\.[A-Za-z][A-Za-z0-9]{1,7}$")
_ROW_FORMATS = (".json", ".jsonl", ".yaml", ".yml", *TABLE_READERS)


def include_files(findings: Findings, folder: Path) -> None:
    """Put each named file's content into the document."""
    document = findings.document
    for place, holder, name in _mentions(document.data, folder):
        try:
            included = _read(document, place, folder, name, holder, findings.errors)
        except InputError as error:
            findings.errors += error.problems
            findings.lost.add(place)
            del holder[str(place[-1])]
        else:
            holder[str(place[-1])] = included.data
            document.included = {place: included, **document.included}  # the innermost is looked at first
            document.spellings.update(included.spellings)
            if not included.data:
                findings.warnings.append(Problem(included.file, None, "this file has nothing in it."))
    policy = document.data.get("policy")
    if ("policy",) not in document.included and isinstance(policy, str) and _may_name_document(policy):
        message = f'the policy is just the words "{policy.strip()}". The agent is not given that document.'
        fix = "Put the file in the domain's folder, and write its path with ./ in front."
        findings.warnings.append(document.problem(("policy",), message, fix))


def named_files(data: dict[str, Any], folder: Path) -> list[Path]:
    """The YAML files that a domain's values stand for."""
    names = (name.replace("\\", "/") for _, _, name in _mentions(data, folder))
    return [folder / name for name in names if name.lower().endswith((".yaml", ".yml")) and name.isprintable()]


def _may_name_document(text: str) -> bool:
    """Whether text that was not taken for a path is a link, or one line that ends in a document's name."""
    text = text.strip()
    return bool(re.fullmatch(r"\w+://\S+", text)) or ("\n" not in text and text.lower().endswith(_DOCUMENT_FORMATS))


def _mentions(data: dict[str, Any], folder: Path) -> Iterator[tuple[DataPath, dict[str, Any], str]]:
    """Each value that names a file: its path in the data, the map that holds it, and the file's name."""
    for key, value in list(data.items()):
        if _is_path(key, value, folder):
            yield (key,), data, value.strip()
    world = data.get("world")
    if not isinstance(world, dict) or not isinstance(world.get("tables"), dict):
        return
    for name, table in world["tables"].items():
        if not isinstance(table, dict):
            continue
        rows = table.get("rows")
        if isinstance(rows, str) and format_of(_split_part(rows)[0]) in _ROW_FORMATS:
            yield ("world", "tables", name, "rows"), table, rows


def _is_path(key: str, value: Any, folder: Path) -> bool:
    """Whether a top-level value names a file.

    A sentence may end in a file's name too ("Follow handbook.md"). So text with spaces is a path only if it starts
    with a folder, or if the file exists.
    """
    if not isinstance(value, str):
        return False
    text = value.strip()
    if not text or "\n" in text or "://" in text:
        return False
    if key == "policy" and text.startswith(("./", "../", ".\\", "..\\", "~/")):
        return True
    formats = (*_SECTION_FORMATS, *_DOCUMENT_FORMATS) if key in _PROSE_KEYS else _SECTION_FORMATS
    if not text.lower().endswith(formats) and not (key == "policy" and _ENDS_IN_EXTENSION.search(text)):
        return False
    first_word, *more = text.split()
    return not more or bool(re.search(r"[/\\]", first_word)) or os.path.isfile(folder / text)  # noqa: PTH113


def _split_part(name: str) -> tuple[str, str]:
    """`seed.xlsx#Cards` as the file and the sheet in it."""
    file, _, part = name.rpartition("#")
    if format_of(file) in TABLE_READERS:
        return file, part
    return name, ""


def _read(
    document: Document, place: DataPath, folder: Path, name: str, holder: dict[str, Any], problems: list[Problem]
) -> Document:
    name, part = _split_part(name)
    if Path(name).is_absolute():
        fix = "Give the path from the domain's folder."
        raise InputError([document.problem(place, f'"{name}" is an absolute path.', fix)])
    path = folder / name.replace("\\", "/")
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, this is False for a name that is too long
        message = f'{place[-1]} names the file "{name}", which does not exist.'
        raise InputError([document.problem(place, message, fix_for_missing(path))])
    if format_of(path) == ".md" or (place[0] in _PROSE_KEYS and format_of(path) not in _SECTION_FORMATS):
        return _Prose(str(path), read_prose_text(path), first_line=1)
    if place[-1] == "rows" and format_of(path) in TABLE_READERS:
        request = TableRequest(path, str(place[-2]), as_text(holder.get("key", "id")), part)
        return TABLE_READERS[format_of(path)](request)
    included = read_document(path, problems)
    is_section = len(place) == 1
    if is_section and isinstance(included.data, dict) and list(included.data) == list(place):
        message = f'this file must hold the {place[0]} alone, with no "{place[0]}:" above.'
        raise InputError([included.problem(place, message, "Remove that line.")])
    return included


def fix_for_missing(path: Path) -> str:
    """What to do about a file that is not there."""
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
