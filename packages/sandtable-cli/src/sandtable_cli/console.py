"""Plain output: results to stdout, notices to stderr."""

import json
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout

from sandtable_spec.text import printable


def say(text: str = "") -> None:
    print(printable(text))


def say_some(lines: Sequence[str], most: int) -> None:
    """The first lines of a list, indented, and how many more there are."""
    for line in lines[:most]:
        say(f"  {line}")
    if len(lines) > most:
        say(f"  and {len(lines) - most} more")


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def stdout_reserved(for_json: bool) -> AbstractContextManager[object]:
    """While the user's agent or handlers run: what they print would spoil the JSON, so it goes to stderr."""
    return redirect_stdout(sys.stderr) if for_json else nullcontext()


def say_json(data: object) -> None:
    print(json.dumps(data, indent=2))
