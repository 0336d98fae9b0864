"""Acting out a conversation that is known in advance, on the one path for calls."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from sandtable_engine.grading.end_state import RowId, compare_end_states, own_changes
from sandtable_engine.grading.log import Log
from sandtable_engine.players.builtin import NOOP_REPLY
from sandtable_engine.trial import CompiledDomain, Episode, ToolResult
from sandtable_engine.trial.reference import Move, PlannedCall, Say, reference_moves
from sandtable_spec.domain import Invariant, Tool
from sandtable_spec.results import Trial

# Files written for sandtable-ai have no `ends_call`, so there a hand-off is known only by its name.
# `transfer_to_agent` is one, and `transfer_funds` is not.
_HAND_OFF = re.compile(r"escalat|hand.?o(ff|ver)|human|transfer(.?(to|call).*)?$", re.IGNORECASE)

_Move = TypeVar("_Move", bound=Move)


class Mutant(NamedTuple):
    kind: str
    detail: str
    moves: Sequence[Move]
    secret: tuple[str, str] | None = None
    """The table and field of the value that it gives away."""
    lacking: Invariant | None = None
    """The rule on order that it is meant to break, if the domain has none like it."""


def hands_off(tool: Tool) -> bool:
    return tool.ends_call or bool(_HAND_OFF.search(tool.name))


@dataclass
class Replay:
    """A finished conversation. `results` has one entry for each of `calls`."""

    moves: Sequence[Move]
    results: list[ToolResult]
    log: Log
    trial: Trial

    @property
    def calls(self) -> list[PlannedCall]:
        return [move for move in self.moves if isinstance(move, PlannedCall)]

    @cached_property
    def changes(self) -> dict[RowId, set[str]]:
        return own_changes(self.log)

    @property
    def tables(self) -> list[str]:
        """Those that the agent changed."""
        return list(dict.fromkeys(table for table, _ in self.changes))


class ReferenceReplay:
    """One task, held at one clock even if the domain's is `now`."""

    def __init__(self, compiled: CompiledDomain, task_id: str) -> None:
        self.compiled = compiled
        self.opening = Episode(compiled, task_id)
        """The task before anything has happened. It is only read."""
        self.compiled_task = self.opening.compiled_task
        self.task = self.compiled_task.task

    @cached_property
    def reference(self) -> Replay:
        return self.play(self.spoken(None))

    @cached_property
    def idle(self) -> Replay:
        return self.play([Say(NOOP_REPLY)])

    def spoken(self, calls: Sequence[PlannedCall] | None) -> list[Move]:
        """The calls, with what the `reference` agent would say around them."""
        return reference_moves(self.opening, calls)

    def play(self, moves: Sequence[Move]) -> Replay:
        episode = Episode(self.compiled, self.task.id, self.compiled_task.clock)
        user, results = self.task.user, []
        lines = iter(user.script)
        episode.user_said(next(lines, user.opening or "Hello."))
        for move in moves:
            if isinstance(move, PlannedCall):
                results.append(episode.call(move.tool, dict(move.args)))
            elif isinstance(move, Say):
                episode.agent_said(move.text)
            elif not episode.ended:
                episode.user_said(next(lines, "Yes."))
        return Replay(moves, results, episode.log, episode.grade())

    def before_the_end(self, moves: Sequence[_Move], more: Sequence[_Move]) -> list[_Move]:
        """The moves with more added as late as they can be: nothing counts after a call that ends the conversation."""
        tools = self.compiled.tools
        ends = (at for at, move in enumerate(moves) if isinstance(move, PlannedCall) and tools[move.tool].ends_call)
        end = next(ends, len(moves))
        return [*moves[:end], *more, *moves[end:]]

    def hand_offs(self, replay: Replay) -> list[PlannedCall]:
        made = (call for call in replay.log.calls if call.took_effect and hands_off(self.compiled.tools[call.tool]))
        return sorted((PlannedCall(call.tool, call.args) for call in made), key=repr)

    def ends_differently(self, replay: Replay) -> bool:
        """Whether the world or the hand-offs are not as the reference leaves them."""
        if self.hand_offs(replay) != self.hand_offs(self.reference):
            return True
        return bool(compare_end_states(replay.log, self.reference.log, self.compiled.domain.world.tables))

    def reference_failures(self, *, speech: bool) -> Iterator[str]:
        """Why the reference does not solve the task: its first call that goes wrong, and each check that fails."""
        replay = self.reference
        if wrong_step := next(self._wrong_steps(), None):
            yield wrong_step
        on_speech = {i.id for i in self.compiled.domain.invariants if i.read_back or i.never_disclose or i.never_invent}
        steps = {violation.invariant: violation.call_index for violation in reversed(replay.trial.violations)}
        for check in replay.trial.checks:
            is_rule = check.kind == "invariant"
            if check.passed or (not speech and (check.kind == "reply" or (is_rule and check.id in on_speech))):
                continue
            if is_rule:
                who = "the reference" if (step := steps.get(check.id)) is None else self._step(step)
                yield f'{who} breaks the rule "{check.id}": {check.detail}'
            else:
                yield f"after the reference: {check.detail}"

    def _step(self, index: int) -> str:
        return f"step {index + 1} of the reference ({self.reference.calls[index].tool})"

    def _wrong_steps(self) -> Iterator[str]:
        for index, (step, result) in enumerate(zip(self.task.reference or (), self.reference.results, strict=True)):
            wanted = step.expect_error
            if not wanted and not result.ok:
                yield f"{self._step(index)} fails: {result.error}"
            elif wanted and result.ok:
                yield f"{self._step(index)} succeeds, but is marked expect_error"
            elif isinstance(wanted, str) and wanted.casefold() not in (result.error or "").casefold():
                yield f'{self._step(index)} should fail with "{wanted}", but fails with: {result.error}'
