"""The policy and the tasks that τ-bench's records carry."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import AliasPath, BaseModel, Field, ValidationError

from sandtable_adapters.recorded.content import read_content
from sandtable_adapters.recorded.conversation import BadRecord, Instructions
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.files import Document, read_json_records
from sandtable_spec.language import as_text

_FIX = "Give a file of results that τ-bench wrote for its airline, such as gpt-4o-airline.json."


class Action(BaseModel):
    """A call in a task's reference solution."""

    name: str
    args: dict[str, Any] = Field(validation_alias=AliasPath("kwargs"))  # mypy's plugin trips on a field of that name


class TauTask(BaseModel):
    """A task as τ-bench stores it."""

    instruction: str
    actions: list[Action]
    outputs: list[str] = []


class _Info(BaseModel):
    task: TauTask | None = None
    """A trial that crashed has none."""


class _Record(BaseModel):
    task_id: int | str
    info: _Info
    traj: list[dict[str, Any]]


class Source(NamedTuple):
    """What a file of τ-bench's results says of its domain."""

    policy: str
    tasks: dict[str, TauTask]


def read_source(file: Path) -> Source:
    """The policy and the tasks in a file of results. Raises InputError if its records disagree on them."""
    document = read_json_records(file)
    policies: set[str] = set()
    tasks: dict[str, TauTask] = {}
    for place, data in enumerate(document.data):
        try:
            record = _Record.model_validate(data)
            if record.traj and record.traj[0].get("role") == "system":
                prompt = read_content("system", record.traj[0].get("content"))
                policies.update(item.text for item in prompt if isinstance(item, Instructions))
        except (ValidationError, BadRecord) as error:
            raise InputError(
                [_problem_at(document, place, f"this is no τ-bench record: {_why(error)}", _FIX)]
            ) from None
        if len(policies) > 1:
            raise _disagreement(document, place, "the policy")
        task = record.info.task
        task_id = as_text(record.task_id)
        if task and tasks.setdefault(task_id, task) != task:
            raise _disagreement(document, place, f"task {task_id}")
    if not tasks:
        raise InputError([Problem(str(file), None, "no record here has a task.", _FIX)])
    if not policies:
        message = "no record here has a system message, which holds the policy."
        raise InputError([Problem(str(file), None, message, _FIX)])
    in_numeric_order = sorted(tasks, key=lambda task_id: (len(task_id), task_id))
    return Source(policies.pop(), {task_id: tasks[task_id] for task_id in in_numeric_order})


def _disagreement(document: Document, place: int, what: str) -> InputError:
    fix = "A domain has one of each. Keep the records of one version of τ-bench."
    return InputError([_problem_at(document, place, f"{what} is not as in the earlier records.", fix)])


def _problem_at(document: Document, place: int, message: str, fix: str | None) -> Problem:
    """A problem with a record. In a JSON array, whose lines are not known, the record's number is given instead."""
    line = document.line(place)
    if not line:
        message = f"record {place + 1}: {message}"
    return Problem(document.file, line, message, fix)


def _why(error: ValidationError | BadRecord) -> str:
    if isinstance(error, BadRecord):
        return error.message
    first = error.errors()[0]
    if not first["loc"]:
        return "it is not an object."
    path = ".".join(map(str, first["loc"]))
    return f"{path}: {first['msg'].lower()}."


def bare_task(task_id: str, task: TauTask) -> dict[str, Any]:
    """Enough of a task to try its reference in."""
    return {"id": task_id, "user": {"instructions": task.instruction}}


def whole_task(compiled: CompiledDomain, task_id: str, task: TauTask) -> dict[str, Any]:
    """A task with its reference and expectations.

    It expects what τ-bench rewards, and no more: not even a transfer that the reference makes.
    """
    if unknown := [action.name for action in task.actions if action.name not in compiled.tools]:
        raise SandtableError(f'Task {task_id} calls "{unknown[0]}", which is not a tool of the airline.\n  {_FIX}')
    # τ-bench runs the steps that follow a transfer, so here the transfer comes last.
    steps = [action for action in task.actions if not compiled.tools[action.name].ends_call]
    steps += [action for action in task.actions if compiled.tools[action.name].ends_call][:1]
    episode = Episode(compiled, task_id)
    reference = []
    for action in steps:
        step = {"tool": action.name, "args": action.args}
        # τ-bench passes over a step that fails. Marking it keeps `lint` from calling the task unsolvable.
        if error := episode.call(action.name, action.args).error:
            step["expect_error"] = error
        reference.append(step)
    expect: dict[str, Any] = {"matches_reference": True}
    if outputs := [output for output in task.outputs if output.strip()]:
        expect["reply_includes"] = outputs
    tag = "changes-records" if episode.grade().changes else "changes-nothing"
    return {"id": task_id, "tags": [tag], **bare_task(task_id, task), "reference": reference, "expect": expect}
