"""`sandtable calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sandtable_cli.options import AsJson, ResultsArgument
from sandtable_cli.output.console import say_json


def command(
    results: ResultsArgument,
    labels: Annotated[Path, Option("--labels", help="The file of labels that the page from `label` saved.")],
    as_json: AsJson = False,
) -> None:
    """Measure how often the judge agrees with your own labels. Calls no model and writes nothing.

    Example: sandtable calibrate runs/careless --labels labels.yaml
    """
    from sandtable_engine.judging import calibrate
    from sandtable_report.terminal import print_calibration

    calibration = calibrate(results, labels)
    if as_json:
        say_json(calibration.model_dump(mode="json"))
    else:
        print_calibration(calibration)
