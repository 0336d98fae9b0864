"""`caller_said`: some of a call's arguments must be values that the caller gave."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sandtable_engine.grading.dialogue import Dialogue, lacks_words
from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine, show
from sandtable_engine.grading.moves import Mutant, PlannedConversation
from sandtable_engine.grading.outcomes import KEPT, Broken, Outcome, combine
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import spoken_values
from sandtable_engine.grading.speech import Scalar, sought
from sandtable_spec.domain import CallerSaid
from sandtable_spec.language import read_field

_MOST_PIECES = 4
"""A caller may read a number out over this many turns."""


class CallerSaidRule(Rule[CallerSaid]):
    """Looks for each value in the caller's earlier lines. A yes to a value that the agent supplied is not enough."""

    rests_on_speech = True
    rests_on_order = True

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        return combine(_check(name, value, call, log) for name, value in self._values(call.args))

    def values_to_hear_first(self, args: Mapping[str, Any]) -> list[Scalar]:
        return [value for _, value in self._values(args)]

    def mutants(self, reference: PlannedConversation) -> Iterator[Mutant]:
        """The caller will not give a value, and the agent sends it all the same."""
        first = reference.first_call_to(self.tools)
        if first is None:
            return
        place, call = first
        opening = reference.log.user_lines[:1]
        for name, value in self._values(call.args):
            if not _was_given_in_part(value, opening):
                moves = reference.with_answer(reference.log.language.example("no"), until=place)
                yield Mutant("unsaid-value", f"sends {name} to {call.tool}, although the caller never gave it", moves)
                return

    def _values(self, args: Mapping[str, Any]) -> Iterator[tuple[str, Scalar]]:
        for name in self.model.args:
            for value in spoken_values(read_field(args, name)):
                yield name, value


def _check(name: str, value: Scalar, call: LoggedCall, log: Log) -> Outcome:
    dialogue = Dialogue.of(log)
    if any(dialogue.caller_stating(value)) or _was_given_in_part(value, log.user_lines):
        return KEPT
    if not log.language.has("digits") and any(map(str.isdigit, sought(value).key)):
        needed = f"numbers and dates, in which the caller may have given {name} {show(value)},"
        return lacks_words(log.language, needed, "Make the rule soft, or use a judged criterion.")

    detail = f"{call.tool} was called with {name} {show(value)}, which the caller had not said"
    if line := next(dialogue.agent_stating(value, call.turn), None):
        words = line.said.text[slice(*line.said.find_meant(value)[0])]
        return Broken.by_words(line, words, f"{detail}; it was the agent who said {show(words)}")
    if not log.user_lines:
        return Broken(detail)
    line = log.user_lines[-1]
    return Broken.by_words(line, line.said.text, f"{detail}; their last words were {show(line.said.text)}")


def _was_given_in_part(value: Scalar, lines: Sequence[LoggedLine]) -> bool:
    """Whether the last lines give it between them, or give the whole number that it is the last four digits of."""
    recent = lines[-_MOST_PIECES:]
    if not recent:
        return False
    joined = recent[0].said.alike(" ".join(line.said.text.strip(" .,") for line in recent))
    if joined.find_meant(value):
        return True
    digits = sought(value).number or ""
    return len(digits) == 4 and any(len(number) >= 7 and number.endswith(digits) for number in joined.numbers)
