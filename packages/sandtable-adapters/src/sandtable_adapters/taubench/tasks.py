"""The policy and the tasks that τ-bench's records carry."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import AliasPath, BaseModel, Field, ValidationError

from sandtable_adapters.recorded.messages import BadRecord, text_of
from sandtable_adapters.recorded.reading import problem_at
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.files import read_json_records
from sandtable_spec.language import as_text

_FIX = "Give a file of results that τ-bench wrote for its airline, such as gpt-4o-airline.json."


class Action(BaseModel):
    name: str
    args: dict[str, Any] = Field(validation_alias=AliasPath("kwargs"))  # mypy's plugin trips on a field of that name


class TauTask(BaseModel):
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
    policy: str
    tasks: dict[str, TauTask]


def read_source(file: Path) -> Source:
    document = read_json_records(file)
    policies: dict[str, None] = {}
    tasks: dict[str, TauTask] = {}
    for place, data in enumerate(document.data):
        try:
            record = _Record.model_validate(data)
            if record.traj and record.traj[0].get("role") == "system":
                policies[text_of(record.traj[0].get("content"))] = None
        except (ValidationError, BadRecord) as error:
            raise InputError([problem_at(document, place, f"this is no τ-bench record: {_why(error)}", _FIX)]) from None
        task, task_id = record.info.task, as_text(record.task_id)
        if len(policies) > 1 or (task and tasks.setdefault(task_id, task) != task):
            what = "the policy" if len(policies) > 1 else f"task {task_id}"
            fix = "A domain has one of each. Keep the records of one version of τ-bench."
            raise InputError([problem_at(document, place, f"{what} is not as in the earlier records.", fix)])
    if not tasks or not policies:
        lacking = "a system message, which holds the policy" if tasks else "a task"
        raise InputError([Problem(str(file), None, f"no record here has {lacking}.", _FIX)])
    return Source(next(iter(policies)), dict(sorted(tasks.items(), key=lambda item: (len(item[0]), item[0]))))


def _why(error: ValidationError | BadRecord) -> str:
    if isinstance(error, BadRecord):
        return error.message
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}." if first["loc"] else "it is not an object."


def bare_task(task_id: str, task: TauTask) -> dict[str, Any]:
    """Enough of a task to try its reference in."""
    return {"id": task_id, "user": {"instructions": task.instruction}}


def whole_task(compiled: CompiledDomain, task_id: str, task: TauTask) -> dict[str, Any]:
    """It expects what τ-bench rewards, and no more: not even a transfer that the reference makes."""
    if unknown := [action.name for action in task.actions if action.name not in compiled.tools]:
        raise SandtableError(f'Task {task_id} calls "{unknown[0]}", which is not a tool of the airline.\n  {_FIX}')
    # τ-bench runs the steps that follow a transfer, so here the transfer comes last.
    steps = [action for action in task.actions if not compiled.tools[action.name].ends_call]
    steps += [action for action in task.actions if compiled.tools[action.name].ends_call][:1]
    episode = Episode(compiled, task_id)
    reference = []
    for step in steps:
        # τ-bench passes over a step that fails. Marking it keeps `lint` from calling the task unsolvable.
        error = episode.call(step.name, step.args).error
        reference.append({"tool": step.name, "args": step.args} | ({"expect_error": error} if error else {}))
    outputs = [output for output in task.outputs if output.strip()]
    return {
        "id": task_id,
        "tags": ["changes-records" if episode.grade().changes else "changes-nothing"],
        **bare_task(task_id, task),
        "reference": reference,
        "expect": {"matches_reference": True} | ({"reply_includes": outputs} if outputs else {}),
    }
