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
        """The id that the model gave, or a new one if that is missing or in use."""
        if isinstance(wanted, str) and wanted and self._is_free(wanted):
            call_id = wanted
        else:
            # Nine letters and digits is the one shape that every provider takes.
            spares = (f"call{number:05}" for number in count(len(self._earlier) + len(self._given)))
            call_id = next(filter(self._is_free, spares))
        self._given.add(call_id)
        return call_id

    def _is_free(self, call_id: str) -> bool:
        return call_id not in self._earlier and call_id not in self._given


def legal_name(name: str) -> str:
    """A tool's name, in the characters and length that every provider takes."""
    return _NOT_IN_A_NAME.sub("_", name[:64]) or "_"


def as_object(arguments: Any) -> dict[str, Any]:
    """A call's arguments as a dict, which is empty if they are no JSON object."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = decode(arguments)
    return arguments if isinstance(arguments, dict) else {}


def as_object_text(arguments: Any) -> str:
    """A call's arguments as the text of a JSON object. Many servers fail on anything else in the history."""
    parsed = as_object(arguments)
    if parsed and isinstance(arguments, str):
        return arguments
    return encode(parsed).decode()


def reopened(arguments: Any) -> str:
    """Arguments as JSON with no closing brace, so that the tool won't run.

    This is for arguments that were cut off, which a provider that parses them has closed.
    """
    return encode(arguments).decode()[:-1] or "{"


def output_text(output: ToolOutput) -> str:
    """A tool's result as the model reads it."""
    text = output.content
    if not text.strip():  # no provider takes a blank result
        text = "(no output)"
    if output.is_error and "error" not in text[:12].lower():  # not every provider has a flag for an error
        return f"Error: {text}"
    return text
