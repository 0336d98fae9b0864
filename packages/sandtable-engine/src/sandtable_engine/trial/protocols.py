"""The two sides of a conversation. Each is built afresh for every trial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from sandtable_engine.models import ToolRequest
from sandtable_engine.world.source import ToolResult
from sandtable_spec.domain import Action, Answer
from sandtable_spec.results import Tokens, ToolEvent

STOP = "###STOP###"
SILENCE = "(silence)"
NOTHING_SAID = "it hung up before it had said anything, so the agent never had a turn."
OUT_OF_ROUNDS = "(The agent used up its tool calls for this turn without replying.)"


class Agent(Protocol):
    """The side that is rehearsed. It is built with the trial's `TrialHandle`, through which it calls tools.

    It may have `astart()` and `aclose()`.
    """

    async def reply(self, message: str) -> str: ...


class Caller(Protocol):
    """The side that calls. It is built with a `CallerBrief`, and hangs up by putting `STOP` in its line.

    It may have `aclose()`. One that has `try_again(note)` has each line checked, and gives another when told why.
    """

    async def speak(self, heard: str | None) -> str:
        """The next line. `heard` is all that the agent said since; at first, the greeting or None."""
        ...


class Exchange(NamedTuple):
    """One earlier turn of a caller's: what it heard, and what it then said."""

    heard: str | None
    said: str


class CallerTools(Protocol):
    """A caller's way to its own tools. The agent sees neither the calls nor their results."""

    @property
    def specs(self) -> list[dict[str, Any]]:
        """`name`, `description` and `input_schema` of each."""

    def call(self, name: str, arguments: Any = None) -> ToolResult:
        """Call one, with the arguments as a dict or as JSON text."""

    async def acall(self, name: str, arguments: Any = None, *, checked: bool = False) -> ToolResult:
        """`call` for async callers. If `checked`, a call that nobody asked for is put back, and gives an error."""


@dataclass(frozen=True)
class CallerBrief:
    """All that a caller is given, with dates resolved."""

    prompt: str
    instructions: str
    opening: str | None
    script: Sequence[str]
    record_usage: Callable[[str, Tokens], None]
    answers_to: Callable[[str], Sequence[Answer]] = lambda heard: ()
    """The task's `answers` that a line of the agent's calls for. Ask once for each line."""
    history: Sequence[Exchange] = ()
    """The turns that are already played, if the trial goes on from a stored conversation."""
    tools: CallerTools | None = None
    """None if the domain gives the caller no tools."""
    steps_asked_for: Callable[[str], Sequence[Action]] = lambda heard: ()
    """The caller's steps in the reference that a line of the agent's asks for, and no answer does. Ask once a line."""
    earlier_calls: Mapping[int, Sequence[ToolEvent]] = field(default_factory=dict)
    """The caller's tool calls in the turns of `history`, by the turn's number from 1."""


class Step(NamedTuple):
    """One move in an agent's turn: its reply or, if there are calls, the words that go with them."""

    text: str
    calls: Sequence[ToolRequest] = ()
    not_run: str | None = None
    """Why the calls are only to be logged as attempts. The turn then ends."""
