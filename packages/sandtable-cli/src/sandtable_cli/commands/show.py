"""`sandtable show`."""

from typing import Annotated

import typer

from sandtable_cli.options import AsJson, ResultsArgument
from sandtable_cli.output.console import notice, say_json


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
    from sandtable_spec.transcript import choose_trial

    run = load_run(results)
    chosen = choose_trial(run, task, trial)
    if as_json:
        say_json(chosen.model_dump(mode="json"))
        return
    if chosen.passed and task is None and trial is None:
        notice("No trial failed, so this is the first one.")
    print_trial(chosen, run)
