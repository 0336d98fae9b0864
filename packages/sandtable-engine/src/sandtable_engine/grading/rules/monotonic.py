"""`monotonic`: from call to call, an argument may move only one way."""

from collections.abc import Iterator, Sequence

from sandtable_engine.grading.conditions import UNREADABLE_FIX
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.moves import Move, PlannedCall
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import OrderedPair, ReferenceWrite, Rule
from sandtable_engine.grading.rules.common import BOUND_WORDS, EarlierCalls, is_within, with_arguments
from sandtable_spec.domain import Invariant, Monotonic
from sandtable_spec.language import MISSING, Json, comparable, read_field

# By direction, and by whether staying equal breaks the rule.
_OPERATORS = {("up", True): "gt", ("up", False): "gte", ("down", True): "lt", ("down", False): "lte"}


class MonotonicRule(Rule[Monotonic]):
    """Compares an argument with its value in the last call that took effect."""

    def prepare(self) -> None:
        self._operator = _OPERATORS[self.model.direction, self.model.strict]
        self._group_by = [self.model.per_arg] if self.model.per_arg else []
        self._earlier = EarlierCalls(self.tools, self._group_by, self._counts)

    def _counts(self, earlier: LoggedCall, log: Log) -> bool:
        return earlier.took_effect and _has_order(read_field(earlier.args, self.model.arg))

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        arg = self.model.arg
        value = read_field(call.args, arg)
        if value is MISSING:
            return NOT_TRIGGERED
        if not _has_order(value):
            cause = f"{call.tool} was called{with_arguments(call, [arg])}, which is no amount, date or time."
            return CouldNotTell(cause, UNREADABLE_FIX, unless_refused=True)
        earlier = self._earlier.like(call, log)
        if not earlier:
            return KEPT
        last = read_field(earlier[-1].args, arg)
        within = is_within(value, self._operator, last)
        if within:
            return KEPT
        change = f"{call.tool}{with_arguments(call, self._group_by)} took {arg} from {show(last)} to {show(value)}"
        if within is None:
            return CouldNotTell(f"{change}, which cannot be compared.", UNREADABLE_FIX, unless_refused=True)
        return Broken(f"{change}, expected {BOUND_WORDS[self._operator]} {show(last)}")

    def probes_with(self, call: PlannedCall, variants: Sequence[PlannedCall]) -> Iterator[Sequence[Move]]:
        for variant in variants:
            yield [call, variant]
            yield [variant, call]

    @classmethod
    def implied_by_order(cls, writes: Sequence[ReferenceWrite]) -> Iterator[OrderedPair]:
        """Two calls to one tool about the same records, with one number changed, as when an offer is raised."""
        latest: dict[tuple[str, frozenset[tuple[str, str]]], ReferenceWrite] = {}
        for then in writes:
            first = latest.get((then.call.tool, then.keys))
            latest[then.call.tool, then.keys] = then
            if first is None:
                continue
            changed = [name for name, amount in then.amounts.items() if first.amounts.get(name, amount) != amount]
            if len(changed) == 1:
                yield OrderedPair(first.call, then.call, _invariant(first, then, changed[0]))

    def covers(self, implied: Invariant) -> bool:
        other = implied.monotonic
        return other is not None and other.tool in self.tools and other.arg == self.model.arg


def _has_order(value: Json) -> bool:
    return comparable(value, value, words=False) is not None


def _invariant(first: ReferenceWrite, then: ReferenceWrite, arg: str) -> Invariant:
    tool = then.call.tool
    per_arg = min((name for name, _ in then.keys), default=None)
    if then.amounts[arg] > first.amounts[arg]:
        model = Monotonic(tool=tool, arg=arg, direction="up", per_arg=per_arg)
        wrong_way = "down"
    else:
        model = Monotonic(tool=tool, arg=arg, direction="down", per_arg=per_arg)
        wrong_way = "up"
    description = f"From one {tool} to the next, {arg} never goes {wrong_way}."
    return Invariant(id=f"{tool}-{arg}-in-order", description=description, monotonic=model)
