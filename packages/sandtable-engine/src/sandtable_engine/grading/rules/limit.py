"""`limit`: an argument must stay within bounds."""

from collections.abc import Iterator, Mapping
from typing import Any

from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.moves import PlannedCall
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, Outcome, combine
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import (
    BOUND_WORDS,
    is_absent,
    is_within,
    name_row_field,
    read_row_field,
    with_arguments,
)
from sandtable_engine.world.store import Store
from sandtable_spec.domain import FieldRef, Limit
from sandtable_spec.language import as_number, read_field

_STEP_PAST = {"lte": 1, "lt": 0, "gte": -1, "gt": 0}


class LimitRule(Rule[Limit]):
    """Checks an argument against each bound, which is a number or a field of a row."""

    def prepare(self) -> None:
        self._bounds = self.model.bounds

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        value = read_field(call.args, self.model.arg)
        if is_absent(value):
            return NOT_TRIGGERED
        return combine(self._check_bound(value, operator, call, log) for operator in self._bounds)

    def _check_bound(self, value: Any, operator: str, call: LoggedCall, log: Log) -> Outcome:
        written = self._bounds[operator]
        bound = _read_bound(written, call.args, log.store)
        if is_absent(bound):
            return NOT_TRIGGERED
        if is_within(value, operator, bound):
            return KEPT
        wanted = f"{BOUND_WORDS[operator]} {show(bound)}"
        if isinstance(written, FieldRef):
            wanted += f" ({name_row_field(written, call.args)})"
        return Broken(f"{call.tool} was called{with_arguments(call, [self.model.arg])}, expected {wanted}")

    def numbers_past_bounds(self, call: PlannedCall, arg: str, store: Store) -> Iterator[int | float]:
        if arg != self.model.arg:
            return
        for operator, written in self._bounds.items():
            bound = as_number(_read_bound(written, call.args, store))
            if bound is not None:
                yield bound + _STEP_PAST[operator]


def _read_bound(written: float | FieldRef, args: Mapping[str, Any], store: Store) -> Any:
    if isinstance(written, FieldRef):
        return read_row_field(written, args, store)
    return written
