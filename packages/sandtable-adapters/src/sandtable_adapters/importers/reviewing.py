"""What in a domain still waits for a person, and marking it as checked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.layout import is_placeholder
from sandtable_adapters.importers.source_text import SourceText, entry
from sandtable_adapters.importers.yaml_text import NOTE_MARK
from sandtable_spec import SandtableError
from sandtable_spec.files import did_you_mean
from sandtable_spec.language import as_text

_KINDS = {"tools": "tool", "invariants": "invariant", "judged": "criterion", "tasks": "task"}
_NOTE = re.compile(rf"(?:^|(?<=\s))#\s*{re.escape(NOTE_MARK)}(.*)", re.IGNORECASE)
_CONTINUATION = re.compile(r"\s*#\s{2,}(\S.*)")


@dataclass
class Note:
    file: str
    line: int
    text: str


@dataclass
class Item:
    """A tool, invariant, criterion or task, where it is written."""

    kind: str
    data: dict[str, Any]
    source: SourceText
    node: yaml.Node
    notes: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return as_text(self.data["name" if self.kind == "tool" else "id"])

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1

    @property
    def last_line(self) -> int:
        # A map without braces ends where the next thing starts.
        return int(self.node.end_mark.line) + bool(getattr(self.node, "flow_style", False))

    @property
    def is_pending(self) -> bool:
        return self.data.get("review") == "pending"


def open_review(file: Path, policy: str) -> tuple[list[Item], list[Note]]:
    """The pending items with their notes, and the notes that belong to none. An accepted item's notes are done with."""
    files = DomainFiles(file)
    items, loose = list(_items(files)), []
    if is_placeholder(policy) and (node := entry(files.main.root, "policy")):
        advice = "The policy is a placeholder. Write it, or add it with `sandtable init --sop`."
        loose.append(Note(str(file), node.start_mark.line + 1, advice))
    for source in files.sources:
        # Later items win, so a criterion inside a task keeps its own lines.
        owners = {
            line: item for item in items if item.source is source for line in range(item.line, item.last_line + 1)
        }
        for line, column, next_line, text in _notes(source.lines):
            owner = owners.get(line)
            if owner is None or column < owner.node.start_mark.column:
                owner = owners.get(next_line)
            if owner and owner.data.get("review"):
                owner.notes.append(text)
            else:
                loose.append(Note(str(source.path), line, text))
    return [item for item in items if item.is_pending], loose


def _items(files: DomainFiles) -> Iterator[Item]:
    for key, kind in _KINDS.items():
        source, nodes = files.section(key)
        for data, node in zip(files.data.get(key) or [], nodes, strict=False):
            yield Item(kind, data, source, node)
            if kind == "task" and isinstance(criteria := entry(node, "judged"), yaml.SequenceNode):
                for inner in zip(data["judged"], criteria.value, strict=True):
                    yield Item("criterion", inner[0], source, inner[1])


def _notes(lines: list[str]) -> Iterator[tuple[int, int, int, str]]:
    """Each note's line and column, the line that its comment stands on top of (0 if blank), and its text."""
    for index, line in enumerate(lines):
        if found := _NOTE.search(line):
            parts, after = [found[1].strip()], index + 1
            while after < len(lines) and not _NOTE.search(lines[after]):
                if not (more := _CONTINUATION.fullmatch(lines[after])):
                    break
                parts.append(more[1].strip())
                after += 1
            while after < len(lines) and lines[after].lstrip().startswith("#"):
                after += 1
            is_attached = after < len(lines) and lines[after].strip()
            yield index + 1, found.start(), after + 1 if is_attached else 0, " ".join(parts)


def accept(file: Path, names: Sequence[str]) -> list[tuple[str, bool]]:
    """Accept all the named items, or none. Gives each one's kind and id, and whether it had been pending."""
    files = DomainFiles(file)
    items = list(_items(files))
    chosen = {id(item.node): item for name in names for item in _named(name, items)}.values()
    report = {f"{item.kind} {item.id}": item.is_pending for item in chosen}
    # From the end of the file, so that each edit leaves the places of the others as they are.
    for item in sorted(chosen, key=lambda item: -item.node.start_mark.index):
        if item.is_pending:
            item.source.set_value(item.node, "review", "accepted")
            item.data["review"] = "accepted"
    files.save()
    return list(report.items())


def _named(name: str, items: list[Item]) -> list[Item]:
    found = [item for item in items if name in (item.id, f"{item.kind}:{item.id}")]
    if not found:
        hint = did_you_mean(name, [item.id for item in items if item.is_pending])
        raise SandtableError(f'Nothing in this domain is called "{name}". {hint or "Nothing is pending."}')
    found = [item for item in found if item.is_pending] or found[:1]
    if len(kinds := dict.fromkeys(item.kind for item in found)) > 1:
        raise SandtableError(f'"{name}" names several things. Say which: {", ".join(f"{k}:{name}" for k in kinds)}.')
    return found
