"""Mending a model's tool calls, so that its provider takes them back.

The engine still gets the name and the arguments as the model wrote them.
"""

import re
from collections.abc import Set
from contextlib import suppress
from itertools import count
from typing import Any

from sandtable_adapters.models.json_bytes import decode, encode
from sandtable_engine.models import ToolOutput

_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")


class CallIds:
    """Gives each call of one reply an id that no other call in the conversation has."""

    def __init__(self, earlier: Set[str]) -> None:
        self._earlier = earlier
        self._given: set[str] = set()

    def take(self, wanted: Any) -> str:
        # Nine letters and digits is the one shape that every provider takes.
        spares = (f"call{number:05}" for number in count(len(self._earlier) + len(self._given)))
        while not (wanted and isinstance(wanted, str)) or wanted in self._earlier or wanted in self._given:
            wanted = next(spares)
        self._given.add(wanted)
        return str(wanted)


def legal_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name[:64]) or "_"


def as_object(arguments: Any) -> dict[str, Any]:
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = decode(arguments)
    return arguments if isinstance(arguments, dict) else {}


def as_object_text(arguments: Any) -> str:
    """Many servers parse the arguments in the history, and fail on any that are not an object."""
    parsed = as_object(arguments)
    return arguments if parsed and isinstance(arguments, str) else encode(parsed).decode()


def unfinished(arguments: Any) -> str:
    """A provider that parses arguments closes those that were cut off. Open them again, so that the tool won't run."""
    return encode(arguments).decode()[:-1] or "{"


def output_text(output: ToolOutput) -> str:
    """Not every provider has a flag for an error, so the text says it too. None takes a blank result."""
    text = output.content if output.content.strip() else "(no output)"
    return f"Error: {text}" if output.is_error and "error" not in text[:12].lower() else text
