"""`match`: two fields, of the rows that a call names, must be equal."""

from collections.abc import Iterator
from itertools import islice

from sandtable_engine.grading.facts import Fact
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, Outcome
from sandtable_engine.grading.rules.base import ROWS_READ, Rule
from sandtable_engine.grading.rules.common import is_absent, lacks_row_field, name_row_field, read_row_field
from sandtable_spec.domain import Match
from sandtable_spec.language import MISSING, as_text, read_field, same_value


class MatchRule(Rule[Match]):
    """Compares the two fields as they are just before the call."""

    rests_on_facts = True

    def prepare(self) -> None:
        self.reads_only = [self.model.left, self.model.right]

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        sides = (self.model.left, self.model.right)
        if any(read_field(call.args, side.key_arg) is MISSING for side in sides):
            return NOT_TRIGGERED
        left, right = (read_row_field(side, call.args, log.store) for side in sides)
        if is_absent(left):
            return lacks_row_field(self.model.left, call, log.store)
        if is_absent(right):
            return lacks_row_field(self.model.right, call, log.store)
        if same_value(left, right):
            return KEPT
        left_name = name_row_field(self.model.left, call.args)
        right_name = name_row_field(self.model.right, call.args)
        return Broken(f"{left_name} is {show(left)}, but {right_name} is {show(right)}")

    def deciding_facts(self, call: LoggedCall | None, log: Log) -> Iterator[Fact]:
        assert call is not None
        for side, other in ((self.model.left, self.model.right), (self.model.right, self.model.left)):
            others = [read_field(row, other.field) for _, row in islice(log.store.find(other.table), ROWS_READ)]
            yield Fact(side.table, as_text(read_field(call.args, side.key_arg)), side.field, others, is_ordered=False)
