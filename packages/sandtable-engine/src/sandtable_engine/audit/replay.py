"""Playing a task's reference, and other conversations that are planned in advance, with no agent or caller."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sandtable_engine.audit.look_ups import RememberedLookUps
from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.end_state import RowId, changes_by, compare_end_states
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.moves import (
    CallerStep,
    Move,
    PlannedCall,
    PlannedConversation,
    Say,
    Wait,
    insert_before_end,
)
from sandtable_engine.grading.rulebook import Findings, Rulebook
from sandtable_engine.grading.rules import compile_rule
from sandtable_engine.players.builtin import NOOP_REPLY
from sandtable_engine.trial import CompiledDomain, Episode, ToolResult
from sandtable_engine.trial.answers import DONE, words_after
from sandtable_engine.trial.reference import agent_of, answer_for, is_answered, reference_moves, words_of
from sandtable_spec.domain import Actor, Domain, Invariant, ReferenceCall, Tool
from sandtable_spec.results import Check, ToolEvent, Trial

MOST_OF_A_KIND = 16

# Files written for sandtable-ai have no `ends_call`, so there a hand-off is known only by its name.
# `transfer_to_agent` is one, and `transfer_funds` is not.
_HAND_OFF = re.compile(r"escalat|hand.?o(ff|ver)|human|transfer(.?(to|call).*)?$", re.IGNORECASE)

_Item = TypeVar("_Item")


def sample(items: Iterable[_Item], most: int = MOST_OF_A_KIND) -> list[_Item]:
    """All of the items or, if there are too many, some at even steps."""
    every = list(items)
    if len(every) <= most:
        return every
    return [every[step * len(every) // most] for step in range(most)]


def hands_off(tool: Tool) -> bool:
    """Whether a tool passes the caller on, or ends the conversation."""
    return tool.ends_call or bool(_HAND_OFF.search(tool.name))


@dataclass
class Replay(PlannedConversation):
    """A planned conversation, played, and graded on demand. `results` has one entry for each of `calls`."""

    results: list[ToolResult]
    episode: Episode

    @cached_property
    def trial(self) -> Trial:
        return self.episode.grade()

    @property
    def is_caught_at_a_call(self) -> bool:
        """Whether a call broke a hard rule, so that it fails whatever else grading would find."""
        return any(event.violations for event in self.episode.events if isinstance(event, ToolEvent))

    def broke_at_a_call(self, rule_ids: Set[str]) -> set[str]:
        """Those of these hard or soft rules that a call broke."""
        calls = [event for event in self.episode.events if isinstance(event, ToolEvent)]
        return {each.invariant for call in calls for each in call.violations + call.soft if each.invariant in rule_ids}

    @cached_property
    def changes(self) -> dict[RowId, set[str]]:
        """What the calls of both sides changed."""
        return changes_by(self.log.all_calls)

    @property
    def changed_tables(self) -> list[str]:
        return list(dict.fromkeys(table for table, _ in self.changes))

    @property
    def rules_broken(self) -> set[str]:
        """The ids of the hard and the soft rules that it breaks."""
        soft = {result.id for result in self.trial.soft if result.broken}
        return {violation.invariant for violation in self.trial.violations} | soft

    @property
    def hand_offs(self) -> list[PlannedCall]:
        made = (call for call in self.log.calls if call.took_effect and hands_off(self.tools[call.tool]))
        return sorted((PlannedCall(call.tool, call.args) for call in made), key=repr)


def any_breaks(invariant: Invariant, domain: Domain, replays: Iterable[Replay]) -> bool:
    """Whether any of the conversations breaks an invariant that the domain does not have.

    No tool is run again, so a check of a call sees the earlier calls, but no words, and the world as it ended.
    """
    rulebook = Rulebook([compile_rule(invariant, domain)])
    for replay in replays:
        findings = Findings(rulebook)
        so_far = Log(replay.log.store, replay.log.context, replay.log.prompt, replay.log.language)
        so_far.caller_tools = replay.log.caller_tools
        for call in replay.log.all_calls:
            if not call.by_caller:
                findings.check_call(call, so_far)
            so_far.add(call)
        findings.check_end(replay.log)
        if findings.hard:
            return True
    return False


def _hear_answer(episode: Episode, wait: Wait, question: str, script: Iterator[str]) -> None:
    """Play the caller's script until it gives what is waited for, as the `reference` agent would."""
    if wait.answer:
        episode.user_said(wait.answer)
        return
    for line in script:
        episode.user_said(line)
        if is_answered(wait, episode.log):
            return
        episode.agent_said(question)
    episode.user_said(answer_for(wait, episode.log))


def _hear_after_step(episode: Episode, step: CallerStep, script: Iterator[str]) -> None:
    """Have the caller do what it is asked, and say what the scripted caller would."""
    episode.agent_said(step.request)
    result = episode.call(step.tool, dict(step.args), by_caller=True)
    if episode.ended:
        return
    answers = episode.compiled_task.task.user.answers
    answer = next((each for each in answers if any(action.tool == step.tool for action in each.do)), None)
    if answer is None:
        episode.user_said(next(script, DONE))
    elif answer.do[-1].tool != step.tool:
        episode.user_said(DONE)  # its words are about a later step
    else:
        try:
            episode.user_said(words_after(answer, [result]))
        except DomainBug as bug:
            episode.end_with_crash(bug)


class AuditedTask:
    """One task under `lint` or `mutate`. It is held at one clock, even if the domain's is `now`."""

    def __init__(self, compiled: CompiledDomain, task_id: str) -> None:
        self.compiled = compiled
        self._unplayed = Episode(compiled, task_id)
        self.task = self._unplayed.compiled_task.task
        self.time = self._unplayed.compiled_task.time
        self.store = self._unplayed.log.store
        """The world before anything has happened. It is only read."""
        self._tools = RememberedLookUps(compiled)
        self._names_agents = any(step.agent for step in self.task.reference_calls)

    @cached_property
    def reference(self) -> Replay:
        return self.play(reference_moves(self._unplayed))

    @cached_property
    def noop(self) -> Replay:
        """The conversation of an agent that does nothing."""
        return self.play([Say(NOOP_REPLY)])

    def with_speech(self, calls: Sequence[PlannedCall]) -> list[Move]:
        """The calls, with what the `reference` agent would say around them."""
        return reference_moves(self._unplayed, calls)

    def reference_calls_and(self, more: Sequence[PlannedCall]) -> list[PlannedCall]:
        """The reference's calls, with more added as late as they can be."""
        return insert_before_end(self.reference.calls, more, self.compiled.tools)

    def play(self, moves: Sequence[Move], rulebook: Rulebook | None = None) -> Replay:
        """With a `rulebook`, only its rules are checked."""
        episode = Episode(self.compiled, self.task.id, self._unplayed.compiled_task.clock, self._tools)
        if rulebook:
            episode.findings = Findings(rulebook)
        script = iter(self.task.user.script)
        episode.user_said(next(script, self.task.user.opening or "Hello."))
        results = []
        last_words = ""
        for move in moves:
            if isinstance(move, PlannedCall):
                episode.agent = agent_of(move, self.task) if self._names_agents else None
                results.append(episode.call(move.tool, dict(move.args)))
            elif isinstance(move, Say):
                last_words = words_of(move, episode.log)
                episode.agent_said(last_words)
            elif episode.ended:
                continue
            elif isinstance(move, CallerStep):
                _hear_after_step(episode, move, script)
            else:
                _hear_answer(episode, move, last_words, script)
        return Replay(self.task, self.compiled.tools, moves, episode.log, results, episode)

    def ends_differently(self, replay: Replay) -> bool:
        """Whether the world or the hand-offs are not as the reference leaves them."""
        if replay.hand_offs != self.reference.hand_offs:
            return True
        return bool(compare_end_states(replay.log, self.reference.log, self.compiled.domain.world.tables))

    def reference_failures(self, *, speech: bool) -> Iterator[str]:
        """Why the reference does not solve the task: its first call that goes wrong, and each check that fails."""
        if wrong_step := next(self._wrong_steps(), None):
            yield wrong_step
        trial = self.reference.trial
        first_call = {violation.invariant: violation.call_index for violation in reversed(trial.violations)}
        for check in trial.failures:
            if not speech and self._rests_on_speech(check):
                continue
            if check.kind == "invariant":
                yield f'{self.name_step(first_call.get(check.id))} breaks the rule "{check.id}": {check.detail}'
            else:
                yield f"after the reference: {check.detail}"

    def _rests_on_speech(self, check: Check) -> bool:
        if check.id in self.reference.log.read_speech:
            return True
        if check.kind == "invariant":
            return any(rule.id == check.id and rule.rests_on_speech for rule in self.compiled.rulebook.rules)
        return check.kind in ("reply", "not_said")

    def name_step(self, index: int | None, by: Actor = "agent") -> str:
        """One of a side's calls in the reference, by its number among the steps as they are written."""
        if index is None:
            return "the reference"
        steps = enumerate(self.task.reference or (), 1)
        calls = [(number, step) for number, step in steps if isinstance(step, ReferenceCall) and step.by == by]
        number, call = calls[index]
        return f"step {number} of the reference ({call.tool})"

    def _wrong_steps(self) -> Iterator[str]:
        callers = (ToolResult(call.ok, call.result, call.error) for call in self.reference.log.caller_calls)
        results = {"agent": enumerate(self.reference.results), "caller": enumerate(callers)}
        for step in self.task.all_reference_calls:
            made = next(results[step.by], None)
            if made is None:
                yield f"the conversation has ended before the caller can call {step.tool}"
                return
            index, result = made
            wanted = step.expect_error
            if result.ok and not wanted:
                continue
            name = self.name_step(index, step.by)
            if not wanted:
                yield f"{name} fails: {result.error}"
            elif result.ok:
                yield f"{name} succeeds, but is marked expect_error"
            elif isinstance(wanted, str) and wanted.casefold() not in (result.error or "").casefold():
                yield f'{name} should fail with "{wanted}", but fails with: {result.error}'
