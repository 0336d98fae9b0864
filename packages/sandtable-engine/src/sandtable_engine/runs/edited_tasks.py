"""Bringing a stored run in line with tasks that were added, edited or deleted since it was played."""

from dataclasses import dataclass

from sandtable_engine.runs.fingerprints import PART_NAMES, changed_inputs
from sandtable_engine.runs.plan import Plan, setup_differences
from sandtable_engine.runs.scores import score
from sandtable_spec.domain import Task
from sandtable_spec.results import Results, TaskResult
from sandtable_spec.text import names, plural, shorten

_ALWAYS_A_TASKS_OWN = ("context", "caller", "opening", "script", "faultsAndEvents")


@dataclass(frozen=True)
class TaskEdits:
    """How a plan's tasks differ from a stored run's, by id."""

    added: list[str]
    edited: list[str]
    removed: list[str]

    @classmethod
    def between(cls, stored: Results, planned: Results) -> "TaskEdits":
        before = {task.id: task for task in stored.tasks}
        now = {task.id: task for task in planned.tasks}
        return cls(
            added=[name for name in now if name not in before],
            edited=[name for name in now if name in before and _was_edited(before[name], now[name])],
            removed=[name for name in before if name not in now],
        )

    def __bool__(self) -> bool:
        return bool(self.added or self.edited or self.removed)

    def __str__(self) -> str:
        groups = {"added": self.added, "edited": self.edited, "removed": self.removed}
        return "; ".join(f"{plural(len(ids), 'task')} {verb} ({names(ids)})" for verb, ids in groups.items() if ids)

    @property
    def outdated(self) -> set[str]:
        """The tasks whose stored trials no longer count."""
        return {*self.edited, *self.removed}

    def applied_to(self, stored: Results, planned: Results) -> Results:
        """The stored run with the planned tasks, and only the trials that still count."""
        outdated = self.outdated
        kept = {task.id: task for task in stored.tasks if task.id not in outdated}
        tasks = [kept.get(task.id, task) for task in planned.tasks]
        unplayed = sum(stored.k - len(task.trials) for task in tasks)
        revised = stored.replace(
            inputs=planned.inputs,
            setup=stored.setup.replace(players=planned.setup.players),
            left_out=planned.left_out,
            unplayed=unplayed,
            unfinished="its tasks were edited" if unplayed else None,
            part_played=[trial for trial in stored.part_played if trial.task_id in kept],
            rechecks=[trial for trial in stored.rechecks if trial.task_id in kept],
            baseline=None,
            tasks=tasks,
        )
        return score(revised)


def _was_edited(then: TaskResult, now: TaskResult) -> bool:
    if then.players_read and then.players_read != now.players_read:
        return True
    return any(then.input_parts.get(part) != now.input_parts.get(part) for part in PART_NAMES)


def differences_beyond_tasks(stored: Results, plan: Plan) -> list[str]:
    """Why a stored run cannot go on under a plan, even if its edited tasks are played again."""
    planned = plan.manifest
    reasons = setup_differences(stored, planned, with_tasks=not all(task.players_read for task in stored.tasks))
    reasons += changed_inputs(stored.tasks, planned, _changed_for_the_run(stored, plan))
    chosen = {task.id for task in planned.tasks}
    if left_out := [task.id for task in stored.tasks if task.id in plan.compiled.tasks and task.id not in chosen]:
        reasons.append(f"the tasks differ: {shorten(', '.join(left_out))} would be left out")
    return reasons


def _changed_for_the_run(stored: Results, plan: Plan) -> list[str]:
    """The parts that differ through no task's own doing: each task that inherits such a part has it changed."""
    before = {task.id: task.input_parts for task in stored.tasks}
    now = {task.id: task.input_parts for task in plan.manifest.tasks}
    parts = []
    for part in PART_NAMES:
        heirs = [task.id for task in plan.tasks if task.id in before and not _sets(task, part)]
        is_inherited_change = bool(heirs) and all(before[name].get(part) != now[name].get(part) for name in heirs)
        if is_inherited_change or (part == "maxTurns" and stored.setup.max_turns != plan.settings.max_turns):
            parts.append(part)
    return parts


def _sets(task: Task, part: str) -> bool:
    """Whether the task has a say in this part of its inputs."""
    own = {"clock": task.clock, "maxTurns": task.max_turns, "seed": task.given.rows}
    return part in _ALWAYS_A_TASKS_OWN or bool(own.get(part))
