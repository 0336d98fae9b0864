"""`sandtable history`."""

from pathlib import Path
from typing import Annotated

import typer

from sandtable_cli.options import AsJson
from sandtable_cli.output.console import notice, say, say_json


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="The folder that the runs are saved under.")
    ] = Path(".sandtable", "runs"),
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="A folder or a .html file; by default, beside the runs.")
    ] = None,
    no_html: Annotated[bool, typer.Option("--no-html", help="Write no history.html.")] = False,
    as_json: AsJson = False,
) -> None:
    """List a folder's runs, and write a page with the trend and when each task broke.

    Example: sandtable history runs
    """
    from sandtable_cli.output.files import names_a_page
    from sandtable_engine.history import read_history
    from sandtable_report.html import HISTORY_FILE, write_history
    from sandtable_report.terminal import print_history
    from sandtable_spec import SandtableError

    page = (out or folder) / HISTORY_FILE
    if out and names_a_page(out):
        page = out
    history = read_history(folder)
    for file in history.unreadable:
        notice(f"Left out: {file.why}")
    if not history.domains:
        raise SandtableError(f"{folder} holds no run that can be read. Give the folder that your runs are saved under.")
    if as_json:
        say_json(history.model_dump(mode="json"))
    else:
        print_history(history)
    if not no_html:
        write_history(history, page)
        announce = notice if as_json else say
        announce(f"Wrote {page}")
