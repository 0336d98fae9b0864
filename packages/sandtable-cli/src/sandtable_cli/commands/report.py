"""`sandtable report`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sandtable_cli.options import PageOut, ResultsArgument
from sandtable_cli.output.console import say


def command(
    results: ResultsArgument,
    out: PageOut = None,
    audience: Annotated[
        Literal["engineer", "customer"],
        Option("--audience", case_sensitive=False, help="`customer` writes a page to print and sign, in plain words."),
    ] = "engineer",
    probe: Annotated[
        Path | None, Option("--probe", help="A careless agent's results, to show the customer which rules are caught.")
    ] = None,
) -> None:
    """Write a run's HTML report again, and print its path.

    Example: sandtable report runs/careful --audience customer --probe runs/naive
    """
    from sandtable_cli.output.files import place_page
    from sandtable_engine.runs import load_run
    from sandtable_report import html
    from sandtable_spec import SandtableError

    if probe and audience != "customer":
        raise SandtableError("--probe is for the customer's report. Add --audience customer.")
    run = load_run(results)
    if audience == "customer":
        careless = load_run(probe) if probe else None
        file = place_page(html.CUSTOMER_REPORT_FILE, run, results, out)
        html.write_customer_report(run, file, careless)
    else:
        file = place_page(html.REPORT_FILE, run, results, out)
        html.write_report(run, file)
    say(str(file))
