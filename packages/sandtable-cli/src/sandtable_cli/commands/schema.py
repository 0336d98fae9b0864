"""`sandtable schema`."""

from typing import Annotated

import typer

from sandtable_cli.options import AsJson
from sandtable_cli.output.console import say_json


def command(
    name: Annotated[str, typer.Argument(help="domain, tasks, results, models, labels or prices.")] = "domain",
    as_json: AsJson = True,
) -> None:
    """Print the JSON Schema of one of sandtable's files.

    Example: sandtable schema domain > sandtable.schema.json
    """
    from sandtable_spec.schemas import json_schema

    say_json(json_schema(name))
