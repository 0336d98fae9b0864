"""`sandtable mutate`."""

from typing import Annotated

import typer

from sandtable_cli.options import AsJson, DomainArgument, Tasks, parse_pass_mark, parse_tasks
from sandtable_cli.output.console import say_json, stdout_reserved


def command(
    domain: DomainArgument,
    tasks: Tasks = None,
    fail_under: Annotated[
        str | None, typer.Option("--fail-under", metavar="PCT", help="Exit 1 if less than this percentage is caught.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the mistakes that your tasks would not catch. Calls no model.

    It puts mistakes into each task's reference, which is what a right agent would do, and lists those that still pass.
    Exits 2 if a task fails with its own reference, and so could not be tested.

    Example: sandtable mutate examples/freight --fail-under 95
    """
    from sandtable_cli.locate import open_domain
    from sandtable_engine.audit import mutate
    from sandtable_report.terminal import print_mutation

    pass_mark = parse_pass_mark(fail_under)
    with stdout_reserved(as_json):
        report = mutate(open_domain(domain), parse_tasks(tasks))
    if as_json:
        say_json(report.model_dump(mode="json"))
    else:
        print_mutation(report, pass_mark)
    if report.failing_references:
        raise typer.Exit(2)
    if pass_mark is not None and not report.reaches(pass_mark):
        raise typer.Exit(1)
