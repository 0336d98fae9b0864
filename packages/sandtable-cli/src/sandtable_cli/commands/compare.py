"""`sandtable compare`."""

from pathlib import Path
from typing import Annotated

import typer

from sandtable_cli import options
from sandtable_cli.output.console import notice, say, say_json


def command(
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE", help="The earlier results.json, or its folder.")],
    results: options.ResultsArgument,
    fail_on_regression: options.FailOnRegression = False,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Write the results and a report, with the comparison, here.")
    ] = None,
    no_html: options.NoHtml = False,
    as_json: options.AsJson = False,
) -> None:
    """List the tasks that broke or got better since a baseline, and say whether that is more than chance.

    Example: sandtable compare runs/main runs/branch --fail-on-regression
    """
    from sandtable_engine.runs import compare, load_run, regression_gate
    from sandtable_report.terminal import print_comparison

    earlier = load_run(baseline)
    paths: list[Path] = []
    if out:
        from sandtable_cli.output.files import revising

        with revising(results, out, html=not no_html) as (current, save):
            comparison = compare(earlier, current)
            paths = save(current.replace(baseline=comparison))
    else:
        comparison = compare(earlier, load_run(results))

    if as_json:
        say_json(comparison.model_dump(mode="json") | {"broken": comparison.broken, "paths": list(map(str, paths))})
    else:
        print_comparison(comparison)
        for path in paths:
            say(f"Wrote {path}")
    if not fail_on_regression:
        return
    gate = regression_gate(comparison)
    if not any(task.before and task.before.graded and task.after and task.after.graded for task in comparison.tasks):
        notice("✗ No task is graded in both runs, so a regression would not show. Finish them with `run --resume`.")
        raise typer.Exit(2)
    if gate.outlook:
        notice(f"✗ The newer run is incomplete: {gate.detail}. Finish it with `run --resume` or `merge`.")
        raise typer.Exit(2)
    if not as_json:
        say(f"✓ {gate.detail}" if gate.passed else f"✗ regression: {gate.detail}")
    if gate.failed:
        raise typer.Exit(1)
