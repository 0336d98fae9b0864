"""`sandtable lint`."""

import typer

from sandtable_cli.options import AsJson, DomainArgument, Tasks, parse_tasks
from sandtable_cli.output.console import say_json, stdout_reserved


def command(domain: DomainArgument, tasks: Tasks = None, as_json: AsJson = False) -> None:
    """Check that each task can be passed, and not by doing nothing. Calls no model.

    It replays each task's reference, which is what a right agent would do. Exits 1 if a task has an error.

    Example: sandtable lint examples/freight
    """
    from sandtable_cli.locate import open_domain
    from sandtable_engine.audit import lint
    from sandtable_report.terminal import print_lint

    with stdout_reserved(as_json):
        report = lint(open_domain(domain), parse_tasks(tasks))
    if as_json:
        say_json(report.model_dump(mode="json"))
    else:
        print_lint(report)
    if not report.ok:
        raise typer.Exit(1)
