"""What an agent holds during a trial."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from sandtable_engine.models import Message, ToolRequest
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.protocols import OUT_OF_ROUNDS, Step
from sandtable_engine.world.rows import copy_of
from sandtable_engine.world.source import ToolResult
from sandtable_spec.domain import Domain
from sandtable_spec.results import Tokens
from sandtable_spec.surrogates import clean

# Python agents make calls one by one, not in rounds. This only stops a loop that would never end.
MOST_CALLS_IN_A_TURN = 1000
_TOO_MANY_CALLS = f"Not run: the agent had made {MOST_CALLS_IN_A_TURN:,} calls in this turn."

Answered = Sequence[tuple[ToolRequest, ToolResult]]


class OutOfCalls(BaseException):
    """Ends a runaway turn. Not an Exception, so that an agent's own `except` cannot keep the loop alive."""


class TrialHandle:
    """The agent's view of one trial: its tools, prompt, context and clock."""

    def __init__(
        self, episode: Episode, session_id: str, max_tool_rounds: int = 16, world: Mapping[str, str] | None = None
    ) -> None:
        self.episode = episode
        """The trial itself, for adapters that serve its world. It holds the task, so keep it from any model."""
        self.max_tool_rounds = max_tool_rounds
        self._unwaited_ms = 0.0
        self._in_one_reply = False
        self._result_is_pending = False
        """The last call's result has not reached whoever decides on the next call."""
        self.session_id = session_id
        """`<runId>/<taskId>#<trial>`, never used twice."""
        self.world = world
        """The served world's `url`, `mcp` and `webhook`, when it is served."""
        self.now: str | None = episode.compiled_task.clock
        self.greeting: str | None = episode.compiled_task.greeting
        self.history: Sequence[Message] = ()
        """The turns that are already played, if the trial goes on from a stored conversation."""

    @property
    def system_prompt(self) -> str:
        """The default prompt: description, policy, context and time."""
        return self.episode.compiled_task.agent_prompt()

    def prompt(self, *, without_policy: bool = False, template: str | None = None) -> str:
        """The default prompt less the policy, or your own with `{{ policy }}`, `{{ context }}` and `{{ now }}`."""
        return self.episode.compiled_task.agent_prompt(without_policy=without_policy, template=template)

    @cached_property
    def tools(self) -> list[dict[str, Any]]:
        """`name`, `description` and `input_schema` of each tool."""
        return copy_of(self.episode.compiled.tool_specs_at(self.episode.compiled_task.time))

    @cached_property
    def context(self) -> dict[str, Any]:
        """The task's `given.context`."""
        return copy_of(self.episode.compiled_task.context)

    @cached_property
    def domain(self) -> Domain:
        """The domain with dates resolved. It is a full copy, so reading it is slow in a large world."""
        return self.episode.compiled.resolved(self.episode.compiled_task.time)

    @property
    def ended(self) -> bool:
        """A tool has ended the call, so nothing more is heard or run."""
        return self.episode.ended

    def call(self, name: str, arguments: Any = None, /, **named: Any) -> ToolResult:
        """Call a tool: `call("get_load", load_id="L-1")`, or with the arguments as a dict or JSON text."""
        not_run = self._why_out_of_calls()
        arguments = _together(arguments, named)
        result = self.episode.call(name, arguments, same_reply=self._result_is_pending, not_run=not_run)
        if not_run:
            raise OutOfCalls
        self._result_is_pending = self._in_one_reply
        if result.latency_ms:
            try:
                asyncio.get_running_loop()
            except RuntimeError:
                time.sleep(result.latency_ms / 1000)
            else:
                # Sleeping here would stall every other trial on the loop.
                self._unwaited_ms += result.latency_ms
        return result

    async def acall(self, name: str, arguments: Any = None, /, **named: Any) -> ToolResult:
        """`call` for async agents: a slow tool is awaited, so it holds up no other trial, and can trip a timeout."""
        not_run = self._why_out_of_calls()
        same_reply = self._result_is_pending
        self._result_is_pending = True
        try:
            result = await self.episode.acall(name, _together(arguments, named), same_reply=same_reply, not_run=not_run)
            if not_run:
                raise OutOfCalls
            # Calls that were started together all begin during this wait, even if it takes no time.
            await asyncio.sleep(result.latency_ms / 1000)
        finally:
            self._result_is_pending = self._in_one_reply
        return result

    @contextmanager
    def one_reply(self) -> Iterator[None]:
        """Mark the calls in the block as asked for together, before a model had seen any of their results."""
        self._in_one_reply = True
        self._result_is_pending = False
        try:
            yield
        finally:
            self._in_one_reply = False
            self._result_is_pending = False

    @property
    def is_out_of_calls(self) -> bool:
        """The agent has made so many calls in this turn that no more are run."""
        return self.episode.calls_this_turn >= MOST_CALLS_IN_A_TURN

    def _why_out_of_calls(self) -> str | None:
        if self.is_out_of_calls:
            return _TOO_MANY_CALLS
        return None

    def say(self, text: str) -> None:
        """Speak in the middle of a turn. The caller hears it with the reply."""
        self.episode.agent_said(text)

    def hand_off(self, agent: str | None) -> None:
        """Name which of several agents makes the calls and says the words from here on."""
        self.episode.agent = agent and clean(agent)

    def record_usage(self, model: str, tokens: Tokens | None = None, /, **counts: int) -> None:
        """Count one model call: `record_usage("gpt-6-luna", input=812, output=40)`."""
        self.episode.record_usage("agent", model, tokens or Tokens.of_one_call(**counts))

    async def take_turn(
        self, step: Callable[[], Awaitable[Step]], answered: Callable[[Answered], None], *, keeps_results: bool = True
    ) -> str:
        """Run an agent that asks for calls in rounds: `step` gives its next move, `answered` takes the results.

        Unless it `keeps_results` for its next turn, an agent that is cut off never sees those of its last round.
        """
        for number in range(1, self.max_tool_rounds + 1):
            move = await step()
            if not move.calls:
                return move.text
            self.say(move.text)
            unseen = number == self.max_tool_rounds and not keeps_results
            answered(await self._make_calls(move, unseen))
            if self.ended or move.not_run:
                return ""
            if self.episode.calls_this_turn > MOST_CALLS_IN_A_TURN:
                break
        return OUT_OF_ROUNDS

    async def _make_calls(self, move: Step, unseen: bool) -> Answered:
        results = []
        for position, call in enumerate(move.calls):
            not_run = move.not_run or self._why_out_of_calls()
            arguments = {} if call.arguments is None else call.arguments
            result = await self.episode.acall(
                call.name, arguments, same_reply=position > 0, unseen=unseen, not_run=not_run
            )
            if result.latency_ms:
                await asyncio.sleep(result.latency_ms / 1000)
            results.append((call, result))
        return results

    async def wait_out_latency(self) -> None:
        """Wait for as long as `call` could not. The engine does this at the end of each turn."""
        await self.episode.wait_for_calls()
        if self._unwaited_ms:
            delay = self._unwaited_ms
            self._unwaited_ms = 0.0
            await asyncio.sleep(delay / 1000)


def _together(arguments: Any, named: dict[str, Any]) -> Any:
    """A call's arguments, whether they came as one value, by name, or both."""
    if arguments is None:
        return named
    if named:
        return {**arguments, **named}
    return arguments
