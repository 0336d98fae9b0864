"""What in a domain still waits for a person, and marking it as checked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.new_domain import is_placeholder
from sandtable_adapters.importers.source_text import SourceText, value_of
from sandtable_spec import SandtableError
from sandtable_spec.files import NOTE_MARK, did_you_mean
from sandtable_spec.language import as_text

_KINDS = {"tools": "tool", "invariants": "invariant", "judged": "criterion", "tasks": "task"}
_NOTE = re.compile(rf"(?:^|(?<=\s))#\s*{re.escape(NOTE_MARK)}(.*)", re.IGNORECASE)
_CONTINUATION = re.compile(r"\s*#\s{2,}(\S.*)")


@dataclass
class ReviewNote:
    """A review note that belongs to no pending item, and where it is written."""

    file: str
    line: int
    text: str


@dataclass
class ReviewItem:
    """A tool, invariant, criterion or task, where it is written."""

    kind: str
    data: dict[str, Any]
    source: SourceText
    node: yaml.Node
    notes: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        if self.kind == "tool":
            return as_text(self.data["name"])
        return as_text(self.data["id"])

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1

    @property
    def last_line(self) -> int:
        end = int(self.node.end_mark.line)
        if getattr(self.node, "flow_style", False):
            return end + 1
        return end  # a map without braces ends where the next thing starts

    @property
    def is_pending(self) -> bool:
        return self.data.get("review") == "pending"


@dataclass
class _Comment:
    """A review note as it stands in a file. Lines count from 1."""

    line: int
    column: int
    line_below: int
    """The line that it stands on top of; 0 if that is blank."""
    text: str


def open_review(file: Path, policy: str) -> tuple[list[ReviewItem], list[ReviewNote]]:
    """The pending items with their notes, and the notes that belong to none. An accepted item's notes are done with."""
    files = DomainFiles(file)
    items = list(_items(files))
    loose = []
    if is_placeholder(policy) and (node := value_of(files.main.root, "policy")):
        advice = "The policy is a placeholder. Write it, or add it with `sandtable init --sop`."
        loose.append(ReviewNote(str(file), node.start_mark.line + 1, advice))
    for source in files.sources:
        owners = _owners_of_lines([item for item in items if item.source is source])
        for comment in _comments(source.lines):
            owner = owners.get(comment.line)
            if owner is None or comment.column < owner.node.start_mark.column:
                owner = owners.get(comment.line_below)
            if owner and owner.data.get("review"):
                owner.notes.append(comment.text)
            else:
                loose.append(ReviewNote(str(source.path), comment.line, comment.text))
    return [item for item in items if item.is_pending], loose


def _owners_of_lines(items: list[ReviewItem]) -> dict[int, ReviewItem]:
    # Later items win, so a criterion inside a task keeps its own lines.
    return {line: item for item in items for line in range(item.line, item.last_line + 1)}


def _items(files: DomainFiles) -> Iterator[ReviewItem]:
    for key, kind in _KINDS.items():
        for data, source, node in files.items(key):
            yield ReviewItem(kind, data, source, node)
            if kind == "task":
                yield from _criteria(data, source, node)
    for data, source, node in files.items("defaults"):
        yield from _criteria(data, source, node)


def _criteria(task: dict[str, Any], source: SourceText, node: yaml.Node) -> Iterator[ReviewItem]:
    criteria = value_of(node, "judged")
    if isinstance(criteria, yaml.SequenceNode):
        for criterion, criterion_node in zip(task["judged"], criteria.value, strict=True):
            if isinstance(criterion, dict):
                yield ReviewItem("criterion", criterion, source, criterion_node)


def _comments(lines: list[str]) -> Iterator[_Comment]:
    for index, line in enumerate(lines):
        found = _NOTE.search(line)
        if not found:
            continue
        parts = [found[1].strip()]
        after = index + 1
        while after < len(lines) and not _NOTE.search(lines[after]):
            continuation = _CONTINUATION.fullmatch(lines[after])
            if not continuation:
                break
            parts.append(continuation[1].strip())
            after += 1
        while after < len(lines) and lines[after].lstrip().startswith("#"):
            after += 1
        line_below = 0
        if after < len(lines) and lines[after].strip():
            line_below = after + 1
        yield _Comment(index + 1, found.start(), line_below, " ".join(parts))


def accept_items(file: Path, names: Sequence[str]) -> list[tuple[str, bool]]:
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


def _named(name: str, items: list[ReviewItem]) -> list[ReviewItem]:
    found = [item for item in items if name in (item.id, f"{item.kind}:{item.id}")]
    if not found:
        hint = did_you_mean(name, [item.id for item in items if item.is_pending])
        raise SandtableError(f'Nothing in this domain is called "{name}". {hint or "Nothing is pending."}')
    found = [item for item in found if item.is_pending] or found[:1]
    kinds = dict.fromkeys(item.kind for item in found)
    if len(kinds) > 1:
        choices = ", ".join(f"{kind}:{name}" for kind in kinds)
        raise SandtableError(f'"{name}" names several things. Say which: {choices}.')
    return found
