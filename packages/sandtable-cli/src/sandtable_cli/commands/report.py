"""`sandtable report`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sandtable_cli.options import PageOut, ResultsArgument
from sandtable_cli.output.console import notice, say


def command(
    results: ResultsArgument,
    out: PageOut = None,
    audience: Annotated[
        Literal["engineer", "customer"],
        Option(
            "--audience",
            case_sensitive=False,
            help="Who will read it. The customer's report is in plain words, to print and sign.",
        ),
    ] = "engineer",
    probe: Annotated[
        Path | None,
        Option(
            "--probe",
            help="The results of a careless agent on the same domain. The customer's report uses them to show "
            "that a broken rule would be caught.",
        ),
    ] = None,
    markdown: Annotated[
        Path | None,
        Option(
            help="Write a Markdown summary to this file, or to standard output if it is -. "
            "The HTML report is then written only if you also give -o."
        ),
    ] = None,
) -> None:
    """Write a report from a run's saved results, and print its path.

    Example: sandtable report runs/careful --audience customer --probe runs/naive
    """
    from sandtable_cli.output.files import place_page
    from sandtable_engine.runs import load_run
    from sandtable_report import html
    from sandtable_spec import SandtableError

    if probe and audience != "customer":
        raise SandtableError("--probe is for the customer's report. Add --audience customer.")
    if markdown and audience == "customer":
        raise SandtableError("The customer's report has no Markdown form. Leave out --markdown or --audience.")
    run = load_run(results)
    tell: Callable[[str], None] = say
    if markdown:
        from sandtable_engine.runs import check_gates
        from sandtable_report.ci import markdown_summary, write_markdown

        # Only a run with --fail-on-regression has rechecks switched on.
        gates = check_gates(run, fail_on_regression=run.setup.rechecks)
        if str(markdown) == "-":
            print(markdown_summary(run, gates), end="")
            tell = notice
        else:
            write_markdown(run, markdown, gates)
            say(str(markdown))
        if not out:
            return
    if audience == "customer":
        careless = load_run(probe) if probe else None
        if careless:
            html.check_probe(run, careless)  # before another run's files are moved out of the way
        file = place_page(html.CUSTOMER_REPORT_FILE, run, results, out)
        html.write_customer_report(run, file, careless)
    else:
        file = place_page(html.REPORT_FILE, run, results, out)
        html.write_report(run, file)
    tell(str(file))
