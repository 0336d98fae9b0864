"""`limit`: an argument must stay within bounds."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from sandtable_engine.grading.conditions import UNREADABLE_FIX
from sandtable_engine.grading.facts import Fact
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.moves import PlannedCall
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, CouldNotTell, Outcome, combine
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import (
    BOUND_WORDS,
    is_absent,
    is_within,
    lacks_row_field,
    name_row_field,
    read_row_field,
    with_arguments,
)
from sandtable_engine.world.store import Store
from sandtable_spec.domain import FieldRef, Limit
from sandtable_spec.language import MISSING, as_amount, as_text, read_field

_STEP_PAST = {"lte": 1, "lt": 0, "gte": -1, "gt": 0}


class LimitRule(Rule[Limit]):
    """Checks an argument against each bound, which is a number or a field of a row."""

    def prepare(self) -> None:
        self._bounds = self.model.bounds
        self.reads_only = [self.model.arg, *(bound for bound in self._bounds.values() if isinstance(bound, FieldRef))]
        self.rests_on_facts = len(self.reads_only) > 1
        self._past_fixed_bounds = _numbers_past(self._bounds)

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        value = read_field(call.args, self.model.arg)
        if value is MISSING:
            return NOT_TRIGGERED
        return combine(self._check_bound(value, operator, call, log) for operator in self._bounds)

    def _check_bound(self, value: Any, operator: str, call: LoggedCall, log: Log) -> Outcome:
        written = self._bounds[operator]
        bound = _read_bound(written, call.args, log.store)
        if isinstance(written, FieldRef) and is_absent(bound):
            return lacks_row_field(written, call, log.store)
        within = is_within(value, operator, bound)
        if within:
            return KEPT
        called = f"{call.tool} was called{with_arguments(call, [self.model.arg])}"
        bound_shown = show(bound)
        if isinstance(written, FieldRef):
            bound_shown += f" ({name_row_field(written, call.args)})"
        if within is None:
            cause = f"{called}, which cannot be compared with {bound_shown}."
            return CouldNotTell(cause, UNREADABLE_FIX, unless_refused=True)
        return Broken(f"{called}, expected {BOUND_WORDS[operator]} {bound_shown}")

    def bounds_on(self, call: PlannedCall, arg: str, store: Store) -> Mapping[str, Any]:
        if arg != self.model.arg:
            return {}
        return {operator: _read_bound(written, call.args, store) for operator, written in self._bounds.items()}

    def numbers_past_bounds(self, call: PlannedCall, arg: str, store: Store) -> list[int | float]:
        if arg == self.model.arg and not self.rests_on_facts:
            return self._past_fixed_bounds
        return _numbers_past(self.bounds_on(call, arg, store))

    def deciding_facts(self, call: LoggedCall | None, log: Log) -> Iterator[Fact]:
        assert call is not None
        value = read_field(call.args, self.model.arg)
        for bound in self._bounds.values():
            if isinstance(bound, FieldRef):
                key = as_text(read_field(call.args, bound.key_arg))
                yield Fact(bound.table, key, bound.field, [value], condition=bound.field)

    def is_possible(self, call: LoggedCall, log: Log) -> bool:
        """No floor that a row sets on an argument of this name is above a ceiling that a row sets."""
        floors, ceilings = ([read_row_field(ref, call.args, log.store) for ref in refs] for refs in self._row_bounds)
        return not any(is_within(floor, "gt", ceiling) for floor in floors for ceiling in ceilings)

    @cached_property
    def _row_bounds(self) -> tuple[list[FieldRef], list[FieldRef]]:
        """The lower and the upper bounds that all the hard limits on the argument take from rows."""
        floors: list[FieldRef] = []
        ceilings: list[FieldRef] = []
        for other in self.domain.invariants:
            if other.limit and other.limit.arg == self.model.arg and not other.soft:
                floors += [bound for bound in (other.limit.gte, other.limit.gt) if isinstance(bound, FieldRef)]
                ceilings += [bound for bound in (other.limit.lte, other.limit.lt) if isinstance(bound, FieldRef)]
        if not floors or not ceilings:
            return [], []
        return floors, ceilings


def _numbers_past(bounds: Mapping[str, Any]) -> list[int | float]:
    """A number just past each bound that is a number."""
    amounts = {operator: as_amount(bound) for operator, bound in bounds.items()}
    return [amount + _STEP_PAST[operator] for operator, amount in amounts.items() if amount is not None]


def _read_bound(written: float | FieldRef, args: Mapping[str, Any], store: Store) -> Any:
    if isinstance(written, FieldRef):
        return read_row_field(written, args, store)
    return written
