"""`sandtable show`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sandtable_cli.options import AsJson, ResultsArgument
from sandtable_cli.output.console import notice, say_json
from sandtable_spec import SandtableError

if TYPE_CHECKING:
    from sandtable_spec.results import Results, Trial


def command(
    results: ResultsArgument,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="A task's id.")] = None,
    trial: Annotated[
        int | None, typer.Option("--trial", min=1, metavar="N", help="Which trial, counting from 1.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print one conversation with its calls and failed checks; by default, the first that failed.

    Example: sandtable show runs/today late-parcel --trial 2
    """
    from sandtable_engine.runs import load_run
    from sandtable_report.terminal import print_trial

    run = load_run(results)
    chosen = _choose_trial(run, task, trial)
    if as_json:
        say_json(chosen.model_dump(mode="json"))
        return
    if chosen.passed and task is None and trial is None:
        notice("No trial failed, so this is the first one.")
    print_trial(chosen, run)


def _choose_trial(run: "Results", task_id: str | None, number: int | None) -> "Trial":
    """The trial to show. `number` counts from 1, and what is not named is chosen so as to show a failure."""
    from sandtable_spec.results import Trials
    from sandtable_spec.suggestions import did_you_mean
    from sandtable_spec.transcript import first_to_look_at

    tasks = [task for task in run.tasks if task_id in (None, task.id)]
    if task_id is not None and not tasks:
        hint = did_you_mean(task_id, (task.id for task in run.tasks)) or ""
        raise SandtableError(f'This run has no task "{task_id}". {hint}')
    played = sorted({trial.number + 1 for task in tasks for trial in task.trials.packed})
    if number is not None:
        # By number and not by place: a shard or an unfinished run has gaps.
        for index, task in enumerate(tasks):
            wanted = Trials(trial for trial in task.trials.packed if trial.number + 1 == number)
            tasks[index] = task.replace(trials=wanted)
    if chosen := first_to_look_at(tasks):
        return chosen

    owner = "This run" if task_id is None else f'The task "{task_id}"'
    if not played:
        raise SandtableError(f"{owner} has no finished trial.")
    has_gaps = played[-1] != len(played)
    if has_gaps or len(played) == 1:
        choices = ", ".join(map(str, played))
    else:
        choices = f"1 to {played[-1]}"
    raise SandtableError(f"{owner} has no trial {number}. It has {choices}.")
