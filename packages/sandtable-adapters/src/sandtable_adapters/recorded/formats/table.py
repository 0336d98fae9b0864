"""The formats of a whole record of a log, with those that other packages add."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, Protocol

from sandtable_adapters.recorded import messages
from sandtable_adapters.recorded.conversation import Conversation
from sandtable_adapters.recorded.formats import (
    adk,
    elevenlabs,
    inspect_ai,
    langfuse,
    otel,
    retell,
    tau2,
    tau_bench,
    vapi,
)
from sandtable_adapters.recorded.formats.message_formats import MESSAGE_FORMATS
from sandtable_adapters.recorded.spans import Span
from sandtable_engine.loading import users_traceback
from sandtable_spec import SandtableError
from sandtable_spec.files import did_you_mean

GROUP = "sandtable.log_formats"
MESSAGES = "messages"


class LogFormat(Protocol):
    """A module or an object that reads one format. A record is a JSON value: a line of a file, or an item of a list.

    If a record may hold several conversations, or none, it also has `split(record)`, which lists what `read` is given.
    """

    def recognises(self, record: Any, /) -> bool: ...

    def read(self, record: Any, /) -> Conversation | Span:
        """Raises BadRecord rather than pass over anything that could be a call or a line."""


# The first that recognises a record reads it.
_BUILT_IN: dict[str, LogFormat] = {
    "tau-bench": tau_bench,
    "tau2": tau2,
    "inspect": inspect_ai,
    "adk": adk,
    "vapi": vapi,
    "retell": retell,
    "elevenlabs": elevenlabs,
    "otel": otel,
    "langfuse": langfuse,
    MESSAGES: messages,
}
# These are told apart within a record, message by message or span by span.
_READ_AS = dict.fromkeys(MESSAGE_FORMATS, MESSAGES) | dict.fromkeys(otel.CONVENTIONS, "otel")


@cache
def all_formats() -> dict[str, LogFormat]:
    """Other packages' formats come first, as ours may recognise a part of theirs."""
    added = {}
    for entry in entry_points(group=GROUP):
        try:
            added[entry.name] = entry.load()
        except Exception as error:
            raise SandtableError(f'The log format "{entry.name}" failed to load:\n{users_traceback(error)}') from None
    return added | {name: module for name, module in _BUILT_IN.items() if name not in added}


def format_names() -> list[str]:
    return sorted({*all_formats(), *_READ_AS})


def format_named(name: str) -> tuple[str, LogFormat]:
    formats = all_formats()
    name = name.strip().lower()
    if name not in formats:
        name = _READ_AS.get(name, name)
    if name not in formats:
        hint = did_you_mean(name, format_names()) or ""
        raise SandtableError(
            f'There is no log format "{name}". {hint}\n  The formats are: {", ".join(format_names())}.'
        )
    return name, formats[name]
