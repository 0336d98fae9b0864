"""`sandtable mutate`."""

from typing import Annotated

import typer

from sandtable_cli.options import AsJson, DomainArgument, Tasks, parse_pass_mark, parse_tasks
from sandtable_cli.output.console import say_json, stdout_reserved


def command(
    domain: DomainArgument,
    tasks: Tasks = None,
    fail_under: Annotated[
        str | None, typer.Option("--fail-under", metavar="PCT", help="Exit 1 if fewer wrong mutants are caught.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Test the tests: show the wrong conversations that would pass. Calls no model.

    Exits 2 if a task could not be mutated because its reference fails.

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
