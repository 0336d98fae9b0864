"""`match`: two fields, of the rows that a call names, must be equal."""

from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import is_absent, name_row_field, read_row_field
from sandtable_spec.domain import (
    Match,
)
from sandtable_spec.language import equal


class MatchRule(Rule[Match]):
    """Compares the two fields as they are just before the call."""

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        left = read_row_field(self.model.left, call.args, log.store)
        right = read_row_field(self.model.right, call.args, log.store)
        if is_absent(left) or is_absent(right):
            return NOT_TRIGGERED
        if equal(left, right):
            return KEPT
        left_name = name_row_field(self.model.left, call.args)
        right_name = name_row_field(self.model.right, call.args)
        return Broken(f"{left_name} is {show(left)}, but {right_name} is {show(right)}")
