"""Finding the trial that a command line names."""

from sandtable_spec import SandtableError
from sandtable_spec.results import Results, Trial, Trials
from sandtable_spec.suggestions import did_you_mean
from sandtable_spec.transcript import first_to_look_at


def choose_trial(run: Results, task_id: str | None, number: int | None) -> Trial:
    """`number` counts from 1. What is not named is chosen so as to show a failure."""
    tasks = [task for task in run.tasks if task_id in (None, task.id)]
    if task_id is not None and not tasks:
        hint = did_you_mean(task_id, (task.id for task in run.tasks)) or ""
        raise SandtableError(f'This run has no task "{task_id}". {hint}')
    played = sorted({trial.number + 1 for task in tasks for trial in task.trials.packed})
    if number is not None:
        # By number and not by place: a shard or an unfinished run has gaps.
        tasks = [task.replace(trials=Trials(t for t in task.trials.packed if t.number + 1 == number)) for task in tasks]
    if chosen := first_to_look_at(tasks):
        return chosen
    owner = "This run" if task_id is None else f'The task "{task_id}"'
    if not played:
        raise SandtableError(f"{owner} has no finished trial.")
    choices = f"1 to {played[-1]}" if played[-1] == len(played) > 1 else ", ".join(map(str, played))
    raise SandtableError(f"{owner} has no trial {number}. It has {choices}.")
