"""What an agent holds during a trial."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from sandtable_engine.models import ToolRequest
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.protocols import OUT_OF_ROUNDS, Step
from sandtable_engine.world.rows import copy_of
from sandtable_engine.world.source import ToolResult
from sandtable_spec.domain import Domain
from sandtable_spec.results import Tokens

# Python agents make calls one by one, not in rounds. This only stops a loop that would never end.
MOST_CALLS_IN_A_TURN = 1000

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
        self._max_tool_rounds = max_tool_rounds
        self._unwaited_ms = 0.0
        self.session_id = session_id
        """`<runId>/<taskId>#<trial>`, never used twice."""
        self.world = world
        """The served world's `url`, `mcp` and `webhook`, when it is served."""
        self.now: str | None = episode.compiled_task.clock
        self.greeting: str | None = episode.compiled_task.greeting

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
        result = self._call(name, arguments, named)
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
        """`call` for async agents: a slow tool's delay is awaited at the call, so it can trip their timeouts."""
        result = self._call(name, arguments, named)
        if result.latency_ms:
            await asyncio.sleep(result.latency_ms / 1000)
        return result

    def _call(self, name: str, arguments: Any, named: dict[str, Any]) -> ToolResult:
        if self.episode.calls_this_turn >= MOST_CALLS_IN_A_TURN:
            raise OutOfCalls
        if arguments is None:
            arguments = named
        elif named:
            arguments = {**arguments, **named}
        return self.episode.call(name, arguments)

    def say(self, text: str) -> None:
        """Speak in the middle of a turn. The caller hears it with the reply."""
        self.episode.agent_said(text)

    def record_usage(self, model: str, tokens: Tokens | None = None, /, **counts: int) -> None:
        """Count one model call: `record_usage("gpt-6-luna", input=812, output=40)`."""
        self.episode.record_usage("agent", model, tokens or Tokens(**{"calls": 1, **counts}))

    async def take_turn(self, step: Callable[[], Awaitable[Step]], answered: Callable[[Answered], None]) -> str:
        """Run an agent that asks for calls in rounds: `step` gives its next move, `answered` takes the results."""
        for _ in range(self._max_tool_rounds):
            text, calls = await step()
            if not calls:
                return text
            self.say(text)
            answered([(call, await self.acall(call.name, call.arguments)) for call in calls])
            if self.ended:
                return ""
        return OUT_OF_ROUNDS

    async def wait_out_latency(self) -> None:
        """Wait for as long as `call` could not. The engine does this at the end of each turn."""
        if self._unwaited_ms:
            delay = self._unwaited_ms
            self._unwaited_ms = 0.0
            await asyncio.sleep(delay / 1000)
