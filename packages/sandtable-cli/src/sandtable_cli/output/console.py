"""Plain output: results to stdout, notices to stderr."""

import json
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout

from sandtable_spec.text import printable


def say(text: str = "") -> None:
    """Print a line of the command's result."""
    print(printable(text))


def say_some(lines: Sequence[str], most: int) -> None:
    """Print the first lines of a list, indented, and how many more there are."""
    for line in lines[:most]:
        say(f"  {line}")
    if len(lines) > most:
        say(f"  and {len(lines) - most} more")


def notice(text: str) -> None:
    """Print a line of progress, advice or warning, which is no part of the result."""
    print(printable(text), file=sys.stderr, flush=True)


def stdout_reserved(for_json: bool) -> AbstractContextManager[object]:
    """A context in which what the user's agent or handlers print goes to stderr, so that it cannot spoil the JSON."""
    if for_json:
        return redirect_stdout(sys.stderr)
    return nullcontext()


def say_json(data: object) -> None:
    """Print the command's result as JSON."""
    print(json.dumps(data, indent=2))
