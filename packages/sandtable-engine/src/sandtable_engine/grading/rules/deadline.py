"""`deadline`: once the caller has said some words, a call takes effect within so many of the agent's turns."""

from collections.abc import Collection, Iterator, Sequence

from sandtable_engine.grading.listening import example_words, phrases_of
from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine, show
from sandtable_engine.grading.moves import Move, Mutant, PlannedConversation, Say, Wait
from sandtable_engine.grading.outcomes import CUT_SHORT, KEPT, NOT_TRIGGERED, Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.speech import Mentions, Phrases
from sandtable_spec.domain import Deadline
from sandtable_spec.text import plural

_MOST_TURNS_STALLED = 100


class DeadlineRule(Rule[Deadline]):
    """Counts from the first time that the caller says the words. A call that was made before then has met it."""

    rests_on_speech = True
    rests_on_order = True

    def prepare(self) -> None:
        self._awaited = self.model.awaited_tools
        self._enders = {tool.name for tool in self.domain.tools if tool.ends_call}

    def _triggers(self, log: Log) -> Phrases:
        return phrases_of(self.model.after_caller_says, log.store.time, inflected=True)

    def check_end(self, log: Log) -> Iterator[Outcome]:
        triggers = self._triggers(log)
        for line in log.user_lines:
            if found := triggers.said_in(line.said):
                yield self._check_after(line, found[0], log)
                return

    def _check_after(self, line: LoggedLine, words: str, log: Log) -> Outcome:
        answered = _turns_answered(log, since=line.turn)
        attempts = [call for call in log.calls if call.tool in self._awaited]
        done = next((call for call in attempts if call.took_effect), None)
        heard = f"the caller said {show(words)}"
        allowed = plural(self.model.turns, "turn")
        if done:
            taken = sum(turn <= done.turn for turn in answered)
            if taken <= self.model.turns:
                return KEPT
            # It does not say how late: a served call's place may be in doubt, and each order must find the same.
            return Broken.by_words(line, words, f"{heard}, and {done.tool} took more than {allowed}")

        missed = f"{heard}, and {self._what_happened(attempts)}"
        if ender := next((call for call in log.calls if call.ok and call.tool in self._enders), None):
            return Broken.by_words(line, words, f"{missed} before {ender.tool} ended the call")
        if _turns_used(answered, line, log) >= self.model.turns:
            return Broken.by_words(line, words, f"{missed} within {allowed}")
        if log.cut_short:
            return CUT_SHORT
        return NOT_TRIGGERED  # the caller left while the agent still had time

    def _what_happened(self, attempts: Sequence[LoggedCall]) -> str:
        if attempts:
            return f"no call to {attempts[0].tool} succeeded"
        return f"{' or '.join(self._awaited)} was not called"

    def why_never_tested(self, references: Sequence[PlannedConversation], tools_used: Collection[str]) -> str | None:
        for reference in references:
            caller = reference.task.user
            lines = Mentions("\n".join([caller.instructions, caller.opening or "", *caller.script]))
            if self._triggers(reference.log).said_in(lines):
                return None
        return "no caller's instructions, opening or script have its words"

    def mutants(self, reference: PlannedConversation) -> Iterator[Mutant]:
        """The caller says the words at once, and the agent stalls for too long before it does the rest."""
        if self.model.turns > _MOST_TURNS_STALLED or not any(call.tool in self._awaited for call in reference.calls):
            return
        for moves in self.probes(reference):
            yield Mutant("miss-deadline", f"stalls for {plural(self.model.turns, 'turn')} when it is asked", moves)

    def probes(self, reference: PlannedConversation) -> Iterator[Sequence[Move]]:
        stall: list[Move] = [Say("One moment."), Wait(answer="Well?")]
        for words in example_words(self._triggers(reference.log))[:1]:
            yield [
                Say("Hello."),
                Wait(answer=words),
                *stall * min(self.model.turns, _MOST_TURNS_STALLED),
                *reference.moves,
            ]


def _turns_used(answered: set[int], line: LoggedLine, log: Log) -> int:
    """How many of its turns the agent has used up since a line of the caller's."""
    last_turn = len(log.user_lines)
    if not answered:
        return last_turn - line.turn  # silence gains it no time
    if log.cut_short:
        return len(answered - {last_turn})
    return len(answered)


def _turns_answered(log: Log, since: int) -> set[int]:
    """The turns in which the agent did something. Several lines of the caller's in a row use up only one."""
    turns = {line.turn for line in log.agent_lines} | {call.turn for call in log.calls}
    return {turn for turn in turns if turn >= since}
