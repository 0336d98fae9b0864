"""Plain output: results to stdout, notices to stderr."""

import json
import sys

from sandtable_spec.text import printable


def say(text: str = "") -> None:
    print(printable(text))


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_json(data: object) -> None:
    print(json.dumps(data, indent=2))
