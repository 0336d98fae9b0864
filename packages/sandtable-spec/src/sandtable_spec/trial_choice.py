"""Choosing which trial of a run to show, or to start from."""

from collections.abc import Iterable

from sandtable_spec.errors import SandtableError
from sandtable_spec.results import Results, TaskResult, Trial, Trials
from sandtable_spec.suggestions import did_you_mean


def first_to_look_at(tasks: Iterable[TaskResult]) -> Trial | None:
    """The first trial that failed, a critical task's before any other; else the first skipped; else the first."""
    ordered = sorted(tasks, key=lambda task: not task.critical)
    for outcome in ("failed", "skipped", "passed"):
        for task in ordered:
            outcomes = task.trials.outcomes
            if outcome in outcomes:
                return task.trials[outcomes.index(outcome)]
    return None


def choose_trial(run: Results, task_id: str | None, number: int | None) -> Trial:
    """The trial that a user names. `number` counts from 1, and what is not named is chosen so as to show a failure."""
    tasks = [task for task in run.tasks if task_id in (None, task.id)]
    if task_id is not None and not tasks:
        hint = did_you_mean(task_id, (task.id for task in run.tasks)) or ""
        raise SandtableError(f'This run has no task "{task_id}". {hint}')
    others = [trial for trial in (*run.rechecks, *run.part_played) if task_id in (None, trial.task_id)]
    numbers = {trial.number + 1 for task in tasks for trial in task.trials.packed}
    played = sorted(numbers.union(trial.trial + 1 for trial in others))
    if number is not None:
        # By number and not by place: a shard or an unfinished run has gaps.
        for index, task in enumerate(tasks):
            wanted = Trials(trial for trial in task.trials.packed if trial.number + 1 == number)
            tasks[index] = task.replace(trials=wanted)
    if chosen := first_to_look_at(tasks):
        # A skipped trial may have been begun again since.
        again = (trial for trial in others if (trial.task_id, trial.trial) == (chosen.task_id, chosen.trial))
        return next(again, chosen)
    for trial in others:
        if number in (None, trial.trial + 1):
            return trial

    owner = "This run" if task_id is None else f'The task "{task_id}"'
    if not played:
        raise SandtableError(f"{owner} has no finished trial.")
    has_gaps = played[-1] != len(played)
    if has_gaps or len(played) == 1:
        choices = ", ".join(map(str, played))
    else:
        choices = f"1 to {played[-1]}"
    raise SandtableError(f"{owner} has no trial {number}. It has {choices}.")
