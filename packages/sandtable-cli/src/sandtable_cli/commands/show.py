"""`sandtable show`."""

from pathlib import Path
from typing import Annotated

import typer

from sandtable_cli.options import AsJson, ResultsArgument
from sandtable_cli.output.console import notice, say_json
from sandtable_spec import SandtableError


def command(
    results: ResultsArgument,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="A task's id.")] = None,
    trial: Annotated[
        int | None, typer.Option("--trial", min=1, metavar="N", help="Which trial, counting from 1.")
    ] = None,
    prompt: Annotated[
        bool, typer.Option("--prompt", help="Print the prompts and tools that each side was sent.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Print conversations as they happen, until the run ends.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print one conversation with its tool calls and failed checks; by default, the first that failed.

    Example: sandtable show runs/today late-parcel --trial 2
    """
    from sandtable_engine.runs import load_run
    from sandtable_report.terminal import print_prompts, print_trial, trial_prompts
    from sandtable_spec.text import names
    from sandtable_spec.trial_choice import choose_trial

    if follow and (prompt or as_json):
        raise SandtableError("--follow prints conversations as text. Leave it out to use --prompt or --json.")
    if follow and _follow(results, task, trial):
        return
    run = load_run(results)
    chosen = choose_trial(run, task, trial)
    if as_json:
        say_json(trial_prompts(chosen, run) if prompt else chosen.model_dump(mode="json"))
        return
    if prompt:
        print_prompts(chosen, run)
        return
    if chosen.passed and task is None and trial is None:
        notice("No trial failed, so this is the first one.")
    print_trial(chosen, run)
    unfinished = [each for each in run.part_played if each is not chosen and task in (None, each.task_id)]
    if unfinished and trial is None:
        notice(f"\nNot finished: {names([f'{each.task_id} --trial {each.trial + 1}' for each in unfinished])}")


def _follow(results: Path, task: str | None, trial: int | None) -> bool:
    """Print conversations as they happen, and say whether there were any."""
    from sandtable_engine.runs import Follower, find_live_run
    from sandtable_report.terminal import print_update

    folder = find_live_run(results, lambda: notice(f"Waiting for a run to start in {results}."))
    if folder is None:
        notice(f"No run is going on in {results}.")
        return False
    follower = Follower(folder, task, None if trial is None else trial - 1)
    notice(f"Following {folder}. Ctrl-C stops following, and leaves the run going.")
    has_printed = False
    for update in follower.updates():
        print_update(update)
        has_printed = True
    if run := follower.results:
        notice("The run stopped before its end." if run.unfinished else "The run has ended.")
    return has_printed
