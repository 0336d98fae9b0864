"""One conversation with a framework's agent: the part that is the same in every framework.

A tool may be called from a sub-graph, or by an agent that another tool starts, where no copy of the user's object could
reach it. So each framework's module wraps the framework's own method for running tools, once for the process. The
wrapper asks `current()` which trial it is in, and does nothing outside one.
"""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from sandtable_adapters.agents.frameworks.tools import OwnTool, refusal
from sandtable_adapters.models.failures import sorted_sdk_error
from sandtable_engine.errors import AgentFailure, FatalError, PlayError
from sandtable_engine.trial import OUT_OF_ROUNDS, ToolRequest, ToolResult, TrialHandle
from sandtable_spec import SandtableError
from sandtable_spec.results import Tokens
from sandtable_spec.settings import setting

_current: ContextVar["Session | None"] = ContextVar("session", default=None)
_delegate: ContextVar[str | None] = ContextVar("delegate", default=None)
_in_domain: ContextVar[bool] = ContextVar("in the domain's own code", default=False)
_in_a_turn: set["Session"] = set()


class TurnOver(Exception):
    """Ends the framework's run before its next model call: the conversation is over, or the rounds are used up."""


def current() -> "Session | None":
    """The conversation whose agent is running here."""
    if _in_domain.get():
        return None
    return _current.get()


def guard_stray_call(name: str) -> None:
    """Raise FatalError for a call to a rehearsed tool that comes from a thread which knows of no trial."""
    if _in_domain.get():
        return
    error = FatalError(
        f"it called {name} from a thread of its own, so there is no telling which trial the call belongs to. "
        "It was not run. Start the thread with `asyncio.to_thread` or `contextvars.copy_context().run`."
    )
    sessions = [session for session in list(_in_a_turn) if name in session.tool_names]
    for session in sessions:
        session.error = error
    if sessions:
        raise error


def delegate() -> str | None:
    """The name given to the innermost `delegating`, if this code runs in one."""
    return _delegate.get()


@dataclass(frozen=True, eq=False)
class _ModelReply:
    """The reply in which a call was asked for."""

    agent: str | None


class _Context(dict[str, Any]):
    """A task's context, whose entries can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The task's given.context has no {name!r}.")
        return self[name]


class Session(ABC):
    """The agent's side of one trial. A framework's module runs each turn, and reports what happens in it."""

    own_failures: tuple[type[Exception], ...] = ()
    """The framework's errors that are the agent's own doing."""

    def __init__(self, trial: TrialHandle) -> None:
        self.trial = trial
        self.tool_names: Collection[str] = trial.episode.compiled.tools
        self.error: SandtableError | None = None
        """What ends the trial. It is kept here, since a framework may turn an exception into a tool's answer."""
        self.was_cut_off = False
        """The last turn ended on a tool's result. Some providers want words of the agent's before the caller's next."""
        self._asked_in: dict[str, _ModelReply] = {}
        self._last_called_in: _ModelReply | None = None
        self._speaker: str | None = None
        self._rounds = 0
        self._spoke = False
        self._lock = threading.Lock()

    @abstractmethod
    async def run_turn(self, message: str) -> str:
        """Give the caller's line to the framework, and return the agent's last words."""

    @abstractmethod
    async def load_history(self, history: list[dict[str, Any]]) -> None:
        """Take the turns that are already played, as Chat Completions messages. Raises FatalError if it cannot."""

    def agents_so_far(self) -> list[str]:
        """The name of the agent behind each earlier tool call and line, where one is named."""
        return [event.agent for event in self.trial.episode.events if event.type != "user" and event.agent]

    def cannot_load_history(self, why: str) -> NoReturn:
        """Stop the run, since the agent would not be where the stored conversation left it."""
        raise FatalError(f"it cannot be given the stored turns, because {why}. Start at {setting('turn', 1)}.")

    def refuse_several_agents(self) -> None:
        """Stop the run if several agents had a part in the stored turns, which do not show what each was told."""
        if len(agents := dict.fromkeys(self.agents_so_far())) > 1:
            self.cannot_load_history(f"several agents acted in them ({', '.join(agents)})")

    async def reply(self, message: str) -> str:
        self._rounds = 0
        self._spoke = False
        token = _current.set(self)
        _in_a_turn.add(self)
        try:
            text = await self.run_turn(message)
        except Exception as error:
            text = self._words_after(error)
        finally:
            _in_a_turn.discard(self)
            _current.reset(token)
        if self.error:
            raise self.error
        self.was_cut_off = text == OUT_OF_ROUNDS
        if not (text.strip() or self._spoke or self.trial.ended):
            raise AgentFailure("it said nothing for a whole turn.")
        self.trial.hand_off(self._speaker)
        return text

    def _words_after(self, error: Exception) -> str:
        """What the caller hears of a turn that we cut short. Any other error is raised as what it means."""
        if self.error or self.trial.ended:
            return ""
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TurnOver):
            return OUT_OF_ROUNDS
        if meaning := sorted_sdk_error(error):
            raise meaning from None
        if isinstance(error, self.own_failures):
            raise AgentFailure(f"{type(error).__name__}: {error}") from None
        raise error

    @contextmanager
    def delegating(self, name: str) -> Iterator[None]:
        """The scope of an agent that works for another. The caller does not hear what it says."""
        token = _delegate.set(name)
        try:
            yield
        except Exception as error:
            # The outer agent may only be told that a tool failed, and then an outage would be graded.
            self.error = self.error or sorted_sdk_error(error)
            raise
        finally:
            _delegate.reset(token)

    def context_as(self, kind: Any) -> Any:
        """The task's context as the type that the agent declares for it or, failing that, as it is."""
        if kind not in (None, type(None), object, Any):
            try:
                return TypeAdapter(kind).validate_python(self.trial.context)
            except (ValidationError, PydanticUserError):
                pass  # it often holds a connection, which only the tools need
        return _Context(self.trial.context)

    def check_tools(self, tools: Iterable[OwnTool]) -> None:
        """Stop the run for a tool that the domain lacks, and that could not be seen before the conversation."""
        if why := refusal(tools, self.tool_names):
            self.fail(FatalError(why))

    def fail(self, error: SandtableError) -> NoReturn:
        """End the trial with this error, even if the framework catches it."""
        self.error = self.error or error
        raise error

    def needs_approval(self, tools: Iterable[str]) -> NoReturn:
        """End the trial, since nobody is there to approve these calls."""
        raise PlayError(
            f"it waits for a person to approve {', '.join(tools)}, and a trial has nobody to do that. "
            "Rehearse it with approval switched off."
        )

    def before_model(self) -> None:
        """Raise if no more model calls should be paid for in this turn."""
        if self.error:
            raise self.error
        if self.trial.ended or self._rounds >= self.trial.max_tool_rounds or self.trial.is_out_of_calls:
            raise TurnOver

    def after_model(
        self,
        agent: str | None,
        model: str,
        tokens: Tokens,
        text: str,
        calls: Sequence[ToolRequest],
        offered: Collection[str] | None,
    ) -> None:
        """Count a model's reply, and log the words beside its calls. `offered` has the tools that it was given."""
        reply = _ModelReply(agent)
        with self._lock:
            self.trial.record_usage(model, tokens)
            self._asked_in.update((call.id, reply) for call in calls)
            if delegate() is None:
                self._speaker = agent
                if calls:
                    self._rounds += 1
                    self._spoke |= bool(text.strip())
                    self.trial.hand_off(agent)
                    self.trial.say(text)
        for call in calls:
            if offered is not None and call.name not in offered:
                self.call(call, not_run=f'The agent has no tool "{call.name}".')

    def call(self, call: ToolRequest, *, agent: str | None = None, not_run: str | None = None) -> ToolResult:
        """Bring a call to the trial. `agent` is used if no model asked for it. Whoever calls waits out the latency."""
        if self.trial.is_out_of_calls:
            raise TurnOver
        token = _in_domain.set(True)  # a handler may use the framework's tools itself
        try:
            with self._lock:
                reply = self._asked_in.pop(call.id, None) or _ModelReply(agent)
                same_reply = reply is self._last_called_in
                self._last_called_in = reply
                self.trial.hand_off(reply.agent)
                return self.trial.episode.call(call.name, call.arguments or {}, same_reply=same_reply, not_run=not_run)
        finally:
            _in_domain.reset(token)

    async def acall(self, call: ToolRequest, *, agent: str | None = None) -> ToolResult:
        """`call`, for code on the event loop. A back end and a slow tool's delay are awaited."""
        result = await self.trial.episode.in_turn(lambda: self.call(call, agent=agent))
        await asyncio.sleep(result.latency_ms / 1000)
        return result


def tokens_of(counts: Mapping[str, int]) -> Tokens:
    """One model call's tokens, from counts whose `input` includes the cached ones, as in all the frameworks."""
    if not any(counts.values()):
        return Tokens(calls=1, unreported=1)
    fresh = max(0, counts["input"] - counts["cache_read"] - counts["cache_write"])
    return Tokens.of_one_call(**{**counts, "input": fresh})


def as_speech(output: object) -> str:
    """An agent's final output as the caller hears it. One that is structured is given as JSON."""
    if output is None:
        return ""
    if isinstance(output, str):
        return output
    return to_json(output, fallback=str).decode()
