"""The caller's way to its own tools during a trial."""

import json
from collections.abc import Callable
from typing import Any

from sandtable_engine.errors import CallerFailure
from sandtable_engine.trial.caller_checks import unasked_action
from sandtable_engine.trial.checked_caller import TRIES, as_put_back
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.arguments import received
from sandtable_engine.world.rows import copy_of
from sandtable_engine.world.source import ToolResult
from sandtable_spec.results import PutBack

MOST_CALLS_IN_A_TURN = 100


class EpisodeTools:
    """`CallerTools` that go through an episode."""

    def __init__(self, episode: Episode, on_put_back: Callable[[PutBack], None] | None) -> None:
        self._episode = episode
        self._on_put_back = on_put_back
        self._turn = 0
        self._calls = 0
        self._put_back: list[str] = []

    @property
    def specs(self) -> list[dict[str, Any]]:
        return copy_of(self._episode.compiled_task.caller_tool_specs)

    def call(self, name: str, arguments: Any = None) -> ToolResult:
        self._count()
        return self._episode.call(name, arguments or {}, by_caller=True)

    async def acall(self, name: str, arguments: Any = None, *, checked: bool = False) -> ToolResult:
        self._count()
        if checked and (refusal := self._refusal(name, arguments)):
            return refusal
        return await self._episode.acall(name, arguments or {}, by_caller=True)

    def _count(self) -> None:
        turn = len(self._episode.log.user_lines)
        if turn != self._turn:
            self._turn = turn
            self._calls = 0
            self._put_back = []
        self._calls += 1
        if self._calls > MOST_CALLS_IN_A_TURN:
            raise CallerFailure(f"it made more than {MOST_CALLS_IN_A_TURN} tool calls in one turn.")

    def _refusal(self, name: str, arguments: Any) -> ToolResult | None:
        slip = unasked_action(self._episode, name, insists=name in self._put_back)
        if slip is None:
            return None
        self._put_back.append(name)
        if self._on_put_back:
            text = f"{name} {json.dumps(received(arguments or {}), ensure_ascii=False)}"
            self._on_put_back(as_put_back(self._episode, text, slip))
        if self._put_back.count(name) == TRIES:
            raise CallerFailure(f"it left its brief {TRIES} times in a row. The last time, {slip.why}.")
        return ToolResult(ok=False, error=slip.advice, status=409)
