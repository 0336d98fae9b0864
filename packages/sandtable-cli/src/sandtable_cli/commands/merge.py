"""`sandtable merge`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sandtable_cli import options


def command(
    *,
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="Each shard's results.json, or its folder.")],
    out: Annotated[Path, Option("-o", "--out", help="The folder to write to.")],
    fail_under: options.FailUnder = None,
    ci_files: options.CiFileOptions,
    no_html: options.NoHtml = False,
) -> None:
    """Join the parts of a run that was split with --shard.

    With --fail-under, it also exits 1 if a critical task failed or a tag is below its floor, as `run` would.

    Example: sandtable merge runs/shard-1 runs/shard-2 -o runs/all --fail-under 90
    """
    from sandtable_cli.output.files import save_as_new_run
    from sandtable_cli.output.run import TerminalRun
    from sandtable_engine.runs import load_run, merge

    gates = None if fail_under is None else options.GateOptions(fail_under=fail_under)
    merged = merge([(str(path), load_run(path)) for path in results])
    paths = save_as_new_run(merged, out, html=not no_html)
    raise typer.Exit(TerminalRun(gates=gates, ci_files=ci_files).show(merged, paths))
