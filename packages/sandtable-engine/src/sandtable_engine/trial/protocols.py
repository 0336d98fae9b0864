"""The two sides of a conversation. Each is built afresh for every trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from sandtable_spec.results import Tokens

STOP = "###STOP###"
OUT_OF_ROUNDS = "(The agent used up its tool calls for this turn without replying.)"


class Agent(Protocol):
    """Built with the trial's `TrialHandle`, through which it calls tools. It may have `astart()` and `aclose()`."""

    async def reply(self, message: str) -> str: ...


class Caller(Protocol):
    """Built with a `CallerBrief`. It hangs up by putting `STOP` in its line."""

    async def speak(self, heard: str | None) -> str:
        """The next line. `heard` is all that the agent said since; at first, the greeting or None."""
        ...


@dataclass(frozen=True)
class CallerBrief:
    """All that a caller is given, with dates resolved."""

    prompt: str
    instructions: str
    opening: str | None
    script: Sequence[str]
    record_usage: Callable[[str, Tokens], None]


class ToolRequest(NamedTuple):
    """A call that an agent asks for. `arguments` is an object, or the JSON text of one as a model wrote it."""

    id: str
    name: str
    arguments: Any


class Step(NamedTuple):
    """One move in an agent's turn: its reply or, if there are calls, the words that go with them."""

    text: str
    calls: Sequence[ToolRequest] = ()
