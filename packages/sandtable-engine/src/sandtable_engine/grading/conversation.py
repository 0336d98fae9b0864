"""A conversation as the user's own checks read it: Python functions, and the expressions of `assert`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import CALLER_UNSEEN, CUT_SHORT, KEPT, NO_TRANSCRIPT, Broken, CouldNotTell, Kept
from sandtable_engine.loading import import_function, users_traceback
from sandtable_engine.world.rows import copy_of
from sandtable_engine.world.world import WorldView
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

_LONGEST_FINDING = 1_000


@dataclass(frozen=True, slots=True)
class ConversationCall:
    """One attempt to call a tool. `position` puts it in order among the calls and the messages."""

    name: str
    args: dict[str, Any]
    ok: bool
    result: Any
    error: str | None
    turn: int
    position: int
    agent: str | None = None
    """Which of several agents made it. None where that is not known."""


@dataclass(frozen=True, slots=True)
class ConversationMessage:
    """Words that the other side heard. The caller's role is `user`."""

    role: Literal["user", "agent"]
    text: str
    turn: int
    position: int
    agent: str | None = None


def _copied(call: LoggedCall) -> ConversationCall:
    return ConversationCall(
        name=call.tool,
        args=copy_of(call.args),
        ok=call.ok,
        result=copy_of(call.result),
        error=call.error,
        turn=call.turn,
        position=call.event_index,
        agent=call.agent,
    )


class Conversation:
    """A finished conversation, for a `python:` check. All that it gives is a copy, so a check can change nothing."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._messages: tuple[ConversationMessage, ...] | None = None
        self._caller_calls: tuple[ConversationCall, ...] | None = None

    @cached_property
    def calls(self) -> tuple[ConversationCall, ...]:
        """Every call of the agent's, oldest first, failed ones included."""
        return tuple(map(_copied, self._log.calls))

    @property
    def caller_calls(self) -> tuple[ConversationCall, ...]:
        """The same for the caller's own tools."""
        if self._caller_calls is None:
            self._caller_calls = tuple(map(_copied, self._log.caller_calls))
        return self._caller_calls

    @property
    def messages(self) -> tuple[ConversationMessage, ...]:
        """What the caller and the agent said, oldest first."""
        if self._messages is None:
            self._messages = tuple(
                ConversationMessage(line.speaker, line.said.text, line.turn, line.event_index, line.agent)
                for line in self._log.lines_since(0)
            )
        return self._messages

    @property
    def world(self) -> WorldView:
        """The tables as the conversation left them."""
        return WorldView(self._log.store)

    @cached_property
    def context(self) -> Mapping[str, Any]:
        """The task's `given.context`."""
        return copy_of(dict(self._log.context))


class PythonFunction:
    """One of the user's checks, as in `checks.py:own_cards`. Building it imports the file."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._function = import_function(name, folder, "conversation")

    def check(self, check_id: str, log: Log) -> Kept | Broken | CouldNotTell:
        if log.cut_short:
            return CUT_SHORT
        conversation = Conversation(log)
        outcome = self._run(conversation)
        # Only now is it known whether the function needs a transcript.
        if conversation._messages is not None:
            log.read_speech.add(check_id)
            if not log.has_transcript:
                return NO_TRANSCRIPT
        if log.caller_unseen and conversation._caller_calls is not None:
            return CALLER_UNSEEN
        return outcome

    def _run(self, conversation: Conversation) -> Kept | Broken | CouldNotTell:
        try:
            found = self._function(conversation)
        except (Exception, SystemExit) as error:
            return CouldNotTell(clean(f"{self._name} raised an error:\n{users_traceback(error)}"))
        if found is None:
            return KEPT
        if isinstance(found, str) and found.strip():
            return Broken(clean(shorten(found.strip(), _LONGEST_FINDING)))
        shown = show(found) if isinstance(found, str | int | float) else f"a {type(found).__name__}"
        return CouldNotTell(f"{self._name} returned {shown}.", "Return None, or a sentence that says what is wrong.")
