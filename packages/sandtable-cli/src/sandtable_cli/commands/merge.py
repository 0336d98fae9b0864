"""`sandtable merge`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sandtable_cli import options


def command(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="Each shard's results.json, or its folder.")],
    out: Annotated[Path, Option("-o", "--out", help="The folder to write to.")],
    fail_under: options.FailUnder = None,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    no_html: options.NoHtml = False,
) -> None:
    """Join the shards of one run.

    With --fail-under it gates the whole as run would, critical tasks and floors included.

    Example: sandtable merge runs/shard-1 runs/shard-2 -o runs/all --fail-under 90
    """
    from sandtable_cli.rehearsal import RunCommand
    from sandtable_cli.saving import save_as_new_run
    from sandtable_engine.runs import load_run, merge

    least = options.pass_mark(fail_under)
    merged = merge([(str(path), load_run(path)) for path in results])
    paths = save_as_new_run(merged, out, html=not no_html)
    rehearsal = RunCommand(gated=least is not None, fail_under=least, junit=junit, markdown=markdown)
    raise typer.Exit(rehearsal.show(merged, paths))
