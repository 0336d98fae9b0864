"""A run's results before any trial: all that is known from the domain and the names of its two sides."""

import re
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from sandtable_engine.no_task import NO_TASK, with_no_task
from sandtable_engine.runs.fingerprints import Fingerprints, digest
from sandtable_engine.runs.stored_backend import backend_to_store, with_stored_backend
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_spec import __version__
from sandtable_spec.domain import Domain, Source, Task
from sandtable_spec.results import (
    Coverage,
    LeftOut,
    Outcome,
    PackedTrial,
    PendingReview,
    Quotation,
    Results,
    RuleCoverage,
    TaskName,
    TaskResult,
    Trial,
    Trials,
    TwinOrigin,
    Versions,
)

SCRIPTED = "scripted"
# Under pytest each task is a run of its own, and to name all the others in each would grow with their square.
_MOST_LEFT_OUT_NAMED = 100


def manifest(
    compiled: CompiledDomain, tasks: Sequence[Task], *, agent: str, user: str, k: int, without_policy: bool = False
) -> Results:
    """The results of a run that has no trial yet: its names, its tasks with their hashes, and its rules."""
    domain = compiled.domain
    now = datetime.now(UTC)
    fingerprints = Fingerprints(compiled, scripted_caller=user == SCRIPTED, without_policy=without_policy)
    by_id = {task.id: task for task in domain.tasks}
    task_results = [_task_result(task, _family(task, by_id), fingerprints) for task in tasks]
    rules = [
        RuleCoverage(
            id=rule.id,
            description=rule.description,
            kind=rule.kind,
            tool=", ".join(rule.rule.guarded_tools) or None,
            soft=rule.soft,
            source=_quoted(rule.source),
        )
        for rule in domain.invariants
    ]
    pending = [PendingReview(kind=item.kind, id=item.id, source=_quoted(item.source)) for item in domain.pending()]
    return Results(
        sandtable=Versions(version=__version__),
        run_id=new_run_id(),
        started_at=now.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        domain=domain.name,
        description=domain.description,
        agent=agent,
        user=user,
        k=k,
        without_policy=without_policy,
        inputs=digest({task.id: task.inputs for task in task_results}),
        backend=backend_to_store(domain),
        coverage=Coverage(rules=rules, tools=list(compiled.tools)),
        pending_review=pending,
        left_out=left_out(domain, {task.id for task in tasks}),
        tasks=task_results,
    )


def left_out(domain: Domain, chosen: Collection[str]) -> LeftOut | None:
    """The domain's tasks whose ids are not among those chosen for a run, if there are any."""
    others = [task for task in domain.tasks if task.id not in chosen and task.id != NO_TASK]
    # Conversations that are graded by the rules alone were never meant to cover the tasks.
    if not others or set(chosen) == {NO_TASK}:
        return None
    others.sort(key=lambda task: not task.critical)
    named = others[:_MOST_LEFT_OUT_NAMED]
    return LeftOut(
        count=len(others),
        tasks=[TaskName(id=task.id, description=task.description, critical=task.critical) for task in named],
    )


def _family(task: Task, by_id: Mapping[str, Task]) -> str | None:
    """The template or task that a task comes from in the end. None for one that was written on its own."""
    line = {task.id}
    origin = task
    while origin.twin:
        if origin.twin.of in line:
            return min(line)  # tasks that are each other's twins
        if origin.twin.of not in by_id:
            return origin.twin.of
        origin = by_id[origin.twin.of]
        line.add(origin.id)
    if origin is task:
        return task.variant_of
    return origin.variant_of or origin.id


def _task_result(task: Task, family: str | None, fingerprints: Fingerprints) -> TaskResult:
    parts = fingerprints.parts(task)
    return TaskResult(
        id=task.id,
        description=task.description,
        tags=task.tags,
        critical=task.critical,
        family=family,
        twin=TwinOrigin(**task.twin.model_dump()) if task.twin else None,
        reference_calls=len(task.reference_calls),
        input_parts=parts,
        inputs=digest(parts),
        grading=fingerprints.grading(task),
    )


def compile_for(results: Results, domain: Domain) -> CompiledDomain:
    """Today's domain, set up as it was for a stored run."""
    domain = with_stored_backend(domain, results)
    return CompiledDomain(
        with_no_task(domain), max_turns=results.setup.max_turns, own_prompt=results.setup.system_prompt
    )


def manifest_today(compiled: CompiledDomain, run: Results) -> Results:
    """The manifest that a stored run would have if it were played now."""
    tasks = [compiled.task(task.id) for task in run.tasks]
    return manifest(compiled, tasks, agent=run.agent, user=run.user, k=run.k, without_policy=run.without_policy)


def new_run_id() -> str:
    """An id that sorts by time: `20270102T160328-9f3a`."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(2)}"


def _quoted(source: Source | None) -> Quotation | None:
    if source is None:
        return None
    return Quotation(file=source.file, quote=source.quote)


def slug(name: str) -> str:
    """A name that is safe as one part of a path: `Claude Opus 5.5` gives `claude-opus-5-5`."""
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60]


def default_folder(results: Results) -> Path:
    """The folder for a run that was given none."""
    return Path(".sandtable", "runs", f"{results.run_id}-{slug(results.domain)}")


class TrialSet:
    """A run's trials so far, by task and number."""

    def __init__(self, *runs: Results) -> None:
        self._trials: dict[str, dict[int, PackedTrial]] = {}
        for run in runs:
            for task in run.tasks:
                by_number = self._trials.setdefault(task.id, {})
                by_number.update((trial.number, trial) for trial in task.trials.packed)
            for trial in run.rechecks:
                self.add(trial)

    def get(self, task_id: str, number: int) -> PackedTrial | None:
        return self._trials.get(task_id, {}).get(number)

    def is_graded(self, task_id: str, number: int) -> bool:
        trial = self.get(task_id, number)
        return trial is not None and trial.outcome != "skipped"

    def outcomes(self, task_id: str) -> list[Outcome]:
        """How a task's trials ended, in the order of their numbers."""
        return [trial.outcome for trial in sorted(self._trials.get(task_id, {}).values())]

    def add(self, trial: Trial) -> PackedTrial:
        """Add a trial, in place of any with its task and number."""
        packed = PackedTrial.of(trial)
        self._trials.setdefault(trial.task_id, {})[trial.trial] = packed
        return packed

    def placed_in(self, results: Results) -> Results:
        """Those results with these trials in place of their own, not yet scored."""
        tasks = []
        rechecks = []
        for task in results.tasks:
            trials = sorted(self._trials.get(task.id, {}).values())
            if results.setup.rechecks:
                rechecks += [trial.unpack() for trial in trials if trial.number >= results.k]
                trials = [trial for trial in trials if trial.number < results.k]
            tasks.append(task.replace(trials=Trials(trials)))
        return results.replace(tasks=tasks, rechecks=rechecks)


def with_trials(results: Results, trials: Iterable[Trial]) -> Results:
    """A manifest filled with trials, not yet scored."""
    collected = TrialSet()
    for trial in trials:
        collected.add(trial)
    return collected.placed_in(results)
