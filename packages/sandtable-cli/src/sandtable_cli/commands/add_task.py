"""`sandtable add-task`."""

from typing import Annotated

from typer import Argument, Option

from sandtable_cli.options import DomainOption, ResultsArgument
from sandtable_cli.output.console import notice, say


def command(
    results: ResultsArgument,
    task: Annotated[
        str, Argument(metavar="TASK", help="The conversation's task in those results, or no-task for a log.")
    ],
    domain: DomainOption,
    trial: Annotated[
        int | None, Option("--trial", min=1, metavar="N", help="Which trial; by default, the first that failed.")
    ] = None,
    new_id: Annotated[str | None, Option("--id", metavar="ID", help="The new task's id.")] = None,
) -> None:
    """Add a stored conversation to the domain as a new task, for you to review. Calls no model.

    Example: sandtable add-task runs/logs no-task --trial 12 -d sandtable
    """
    from sandtable_adapters.importers import add_task
    from sandtable_engine.runs import load_run
    from sandtable_spec.trial_choice import choose_trial

    added = add_task(choose_trial(load_run(results), task, trial), domain, new_id)
    say(f"✓ Added the task {added.id}, pending review. Check it for personal details before you commit it.")
    for note in added.notes:
        notice(f"⚠ {note}")
