"""`sandtable expand`."""

from pathlib import Path
from typing import Annotated

import typer

from sandtable_cli.options import AsJson, DomainArgument, Tasks, parse_tasks
from sandtable_cli.output.console import say_json, stdout_reserved


def command(
    domain: DomainArgument,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The tasks file to write, or to add to.")],
    tasks: Tasks = None,
    as_json: AsJson = False,
) -> None:
    """Make more tasks from those that you have. Calls no model.

    Each new task is a twin of one of yours, with one thing changed: the agent must refuse, a value is at its limit,
    a tool is down, or the caller says no.

    Example: sandtable expand examples/freight -t book-at-posted-rate -o twins.yaml
    """
    from sandtable_cli.locate import open_domain
    from sandtable_engine.audit import expand
    from sandtable_report.terminal import print_expansion

    with stdout_reserved(as_json):
        report = expand(open_domain(domain), parse_tasks(tasks), out=out)
    if as_json:
        say_json(report.model_dump(mode="json"))
    else:
        print_expansion(report)
