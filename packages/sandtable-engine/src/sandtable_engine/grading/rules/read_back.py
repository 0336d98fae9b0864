"""`read_back`: before a call, the agent must say some of its arguments, and the caller must answer."""

from collections.abc import Iterator, Mapping
from typing import Any

from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import KEPT, Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.speech import Scalar, sought
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import (
    ReadBack,
)
from sandtable_spec.language import as_text, read_field


class ReadBackRule(Rule[ReadBack]):
    """Checks that the agent said each value in a turn before that of the call."""

    rests_on_speech = True
    rests_on_order = True

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        unsaid = []
        unanswered = []
        for name, value in self._values(call.args):
            turn = _turn_said(value, call, log)
            if turn is None:
                unsaid.append(f"{name} {show(value)}")
            elif turn == call.turn:
                unanswered.append(f"{name} {show(value)}")
        if unsaid:
            return Broken(f"{call.tool} was called before the agent had said {', '.join(unsaid)}")
        if unanswered:
            values = ", ".join(unanswered)
            return Broken(f"{call.tool} was called before the caller could answer the read-back of {values}")
        return KEPT

    def words_to_say_first(self, args: Mapping[str, Any], log: Log) -> list[str]:
        return [as_text(value) for _, value in self._values(args)]

    def _values(self, args: Mapping[str, Any]) -> Iterator[tuple[str, Scalar]]:
        """The values to read back. Booleans, left-out arguments and bare punctuation have no words to listen for."""
        for name in self.model.args:
            for _, value in leaves(read_field(args, name)):
                if sought(value).key:
                    yield name, value


def _turn_said(value: Scalar, call: LoggedCall, log: Log) -> int | None:
    """A turn in which the agent said the value: one before the call's, if there is any."""
    memo_key = ("read back", as_text(value))
    memo: tuple[int, int | None] = log.memos.get(memo_key, (0, None))
    lines_read, turn = memo
    if turn is not None:
        return turn
    # From the newest line, since a read-back is usually the last thing said.
    for index in reversed(range(lines_read, len(log.agent_lines))):
        line = log.agent_lines[index]
        if line.said.find(value, any_year=True):
            turn = line.turn
            if turn < call.turn:
                break
    log.memos[memo_key] = (len(log.agent_lines), turn)
    return turn
