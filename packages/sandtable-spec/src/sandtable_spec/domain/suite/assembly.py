"""Gathering a domain's tasks into one list that still knows where each part was written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sandtable_spec.domain.base import Model
from sandtable_spec.domain.model import Domain
from sandtable_spec.domain.nodes import Findings, Node
from sandtable_spec.domain.suite.defaults import read_defaults, with_defaults
from sandtable_spec.domain.suite.task_files import TaskFiles
from sandtable_spec.domain.suite.templates import Templates
from sandtable_spec.domain.tasks import Task
from sandtable_spec.errors import InputError, Problem
from sandtable_spec.files.document import DataPath, Document
from sandtable_spec.files.loading import read_document
from sandtable_spec.files.shape_errors import describe, show
from sandtable_spec.suggestions import nearest


@dataclass
class _Origin:
    """Where a task was written."""

    document: Document
    path: DataPath
    inherited: dict[DataPath, DataPath] = field(default_factory=dict)
    values: str = ""


class _Assembled(Document):
    """A list of tasks from several places."""

    def __init__(self, written: Document, defaults: Document) -> None:
        super().__init__(written.file, [], first_line=written.first_line)
        self._written = written
        self._defaults = defaults
        self._origins: list[_Origin] = []
        self._reported: dict[Problem, Problem] = {}

    def add(self, task: Any, origin: _Origin) -> None:
        self.data.append(task)
        self._origins.append(origin)

    def problem(self, path: Sequence[str | int], message: str, fix: str | None = None) -> Problem:
        if not path or not isinstance(path[0], int):
            return self._written.problem((), message, fix)
        origin = self._origins[path[0]]
        inside = tuple(path[1:])
        problem = origin.document.problem((*origin.path, *inside), message, fix)
        notes = []
        if origin.values:
            notes.append(f"for_each has {origin.values}")
        for start, source in origin.inherited.items():
            if inside[: len(start)] == start:
                problem = self._defaults.problem((*source, *inside[len(start) :]), message, fix)
                notes.append("from defaults")
        if not notes:
            return problem
        # One mistake in a template or in the defaults is in many tasks. The first stands for them all.
        task = describe({"tasks": self.data}, ("tasks", path[0]))
        mistake = replace(problem, message=message.removeprefix(task))
        return self._reported.setdefault(mistake, replace(problem, message=f"{message} ({'; '.join(notes)})"))


def assemble_tasks(findings: Findings, files: TaskFiles) -> None:
    """Replace the document's `tasks` and `defaults` with the whole tasks that they stand for."""
    document = findings.document
    root = Node(document.data, (), findings)
    _report_misspelt(root, "defaults", Domain, document)
    defaults = read_defaults(root["defaults"])
    written = _section(document, "tasks")
    assembled = _Assembled(written, _section(document, "defaults"))
    document.data.pop("defaults", None)
    if not isinstance(written.data, list):
        return
    templates = Templates(root)
    mistakes = []
    for task, origin in _written_tasks(root, written, files):
        if isinstance(task, dict) and not task.keys() <= Task.model_fields.keys():
            _report_misspelt(_alone(task, origin, findings), "for_each", Task, origin.document)
        whole = task
        # A twin is written out in full, and what the suite expects of other tasks may be wrong for a refusal.
        if defaults and isinstance(task, dict) and not task.get("twin"):
            whole, origin.inherited = with_defaults(task, defaults)
        if not isinstance(task, dict) or "for_each" not in task:
            assembled.add(whole, origin)
            continue
        for variant in templates.variants(_alone(task, origin, findings), whole):
            mistakes += [((len(assembled.data), *path), error) for path, error in variant.mistakes]
            assembled.add(variant.data, replace(origin, values=variant.values))
    document.data["tasks"] = assembled.data
    document.included[("tasks",)] = assembled
    for path, error in mistakes:
        Node(None, ("tasks", *path), findings).error(f": {error.message}", error.fix)


def _report_misspelt(holder: Node, meant: str, model: type[Model], file: Document) -> None:
    """Report and correct a misspelling of a key that the model never sees, and so could not suggest."""
    known = [*model.model_fields, meant]
    for key, node in holder.entries().items():
        if key not in known and nearest(key, known) == meant:
            node.error("is an unknown key.", f'Did you mean "{meant}"?')
            holder.value.setdefault(meant, holder.value.pop(key))
            if lines := file.lines.get(id(holder.value)):
                lines.setdefault(meant, lines[key])


def _section(document: Document, key: str) -> Document:
    """A top-level value as it was written, in its own file or in the domain's."""
    in_place = Document(document.file, document.data.get(key), document.lines, document.line(key))
    return document.included.get((key,), in_place)


def _alone(task: dict[str, Any], origin: _Origin, findings: Findings) -> Node:
    """A template as a node whose problems are placed where it was written."""
    tasks = _Assembled(origin.document, origin.document)
    tasks.add(task, _Origin(origin.document, origin.path))
    document = Document(origin.document.file, {"tasks": tasks.data}, included={("tasks",): tasks})
    return Node(task, ("tasks", 0), Findings(document, findings.errors, findings.warnings))


def _written_tasks(root: Node, written: Document, files: TaskFiles) -> Iterator[tuple[Any, _Origin]]:
    may_name_files = ("tasks",) not in root.findings.document.included
    for position, entry in enumerate(written.data):
        if not (isinstance(entry, str) and may_name_files):
            yield entry, _Origin(written, (position,))
            continue
        paths = []
        with root["tasks"].child(position, entry).reporting_notation():
            paths = files.named_by(entry)
        for path in paths:
            yield from _tasks_in(path, root.findings)


def _tasks_in(path: Path, findings: Findings) -> Iterator[tuple[Any, _Origin]]:
    """The tasks in a file, which holds a list of them or just one."""
    try:
        file = read_document(path, findings.errors)
    except InputError as error:
        findings.errors += error.problems
        return
    findings.document.spellings.update(file.spellings)
    if not file.data:
        findings.warnings.append(Problem(file.file, None, "this file has nothing in it."))
    elif isinstance(file.data, list):
        for position, task in enumerate(file.data):
            yield task, _Origin(file, (position,))
    elif not isinstance(file.data, dict):
        message = f"this file must hold a list of tasks, but it holds {show(file.data)}."
        findings.errors.append(file.problem((), message, 'Start each task with "- id:".'))
    elif "tasks" in file.data:
        message = 'this file must hold the tasks alone, with no "tasks:" above.'
        findings.errors.append(file.problem(("tasks",), message, "Remove that line."))
    else:
        yield file.data, _Origin(file, ())
