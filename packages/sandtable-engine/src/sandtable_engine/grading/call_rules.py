"""Rules on calls. Each is asked before the call runs, with the log of what came earlier."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import Enum
from operator import ge, gt, le, lt
from typing import Any

from sandtable_engine.grading.log import Log, LoggedCall, show, show_mismatches
from sandtable_engine.grading.speech import Scalar, sought
from sandtable_engine.world.arguments import to_number
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Before, FieldRef, Limit, Match, MaxCount, Monotonic, Never, ReadBack, Require
from sandtable_spec.language import (
    MISSING,
    OPERATORS,
    as_text,
    compile_clause,
    equal,
    equality_key,
    is_number,
    read_field,
)


class Kept(Enum):
    CHECKED = "checked"
    UNCHECKED = "a missing value left nothing to check"


CallRule = Callable[[LoggedCall, Log], str | Kept]
"""Gives the detail of a violation, if there is one."""

_HOLDS: dict[str, Callable[[Any, Any], bool]] = {"lte": le, "lt": lt, "gte": ge, "gt": gt}
_BOUND_WORDS = {"lte": "at most", "lt": "less than", "gte": "at least", "gt": "more than"}


def _absent(value: Any) -> bool:
    return value is MISSING or value is None


class _Earlier:
    """A tool's earlier calls that count for a rule, grouped by the values of some arguments."""

    def __init__(self, tool: str, names: list[str], counts: Callable[[LoggedCall, Log], bool]) -> None:
        self._tool, self._names, self._counts = tool, names, counts

    def like(self, call: LoggedCall, log: Log) -> Sequence[LoggedCall]:
        """Those that agree with this call on the arguments."""
        calls = log.calls_to(self._tool)
        memo: tuple[int, dict[Hashable, list[LoggedCall]]] = log.memos.get(self, (0, {}))
        seen, groups = memo
        for earlier in [each for each in calls[seen:] if self._counts(each, log)]:
            groups.setdefault(self._key(earlier), []).append(earlier)
        log.memos[self] = len(calls), groups
        return groups.get(self._key(call), ())

    def _key(self, call: LoggedCall) -> Hashable:
        return equality_key([read_field(call.args, name) for name in self._names])


def _is_within(value: Any, operator: str, bound: Any) -> bool:
    """Amounts compare by value even when both are text, where "900" would come after "1000"."""
    if is_number(value) and is_number(bound):
        return _HOLDS[operator](value, bound)
    numbers = to_number(value), to_number(bound)
    return OPERATORS[f"${operator}"](bound)(value) if MISSING in numbers else _HOLDS[operator](*numbers)


def _with(call: LoggedCall, names: list[str]) -> str:
    return " with " + ", ".join(f"{name} {show(read_field(call.args, name))}" for name in names) if names else ""


def _field(ref: FieldRef, call: LoggedCall, log: Log) -> tuple[Any, str]:
    """A field of the row that the call names, and how to refer to it."""
    key = read_field(call.args, ref.key_arg)
    row = None if _absent(key) else log.store.get(ref.table, key)
    return MISSING if row is None else read_field(row, ref.field), f"{ref.table}[{as_text(key)}].{ref.field}"


def before(rule: Before) -> CallRule:
    firsts = [_Earlier(tool, rule.same, lambda call, log: call.ok) for tool in rule.first]

    def check(call: LoggedCall, log: Log) -> str | Kept:
        if any(first.like(call, log) for first in firsts):
            return Kept.CHECKED
        return f"{call.tool} was called with no earlier successful {' or '.join(rule.first)}{_with(call, rule.same)}"

    return check


def require(rule: Require) -> CallRule:
    clause = compile_clause(rule.where)

    def check(call: LoggedCall, log: Log) -> str | Kept:
        key = read_field(call.args, rule.key_arg)
        row = None if _absent(key) else log.store.get(rule.table, key)
        if row is None:
            missing = f"{call.tool} was called{_with(call, [rule.key_arg])}, and {rule.table} has no such row"
            return Kept.UNCHECKED if rule.skip_missing else missing
        if failures := clause.bind(clock=log.store.time).failures(row):
            return f"{call.tool} was called for {rule.table}[{as_text(key)}], whose {show_mismatches(failures)}"
        return Kept.CHECKED

    return check


def limit(rule: Limit) -> CallRule:
    bounds = rule.bounds

    def check(call: LoggedCall, log: Log) -> str | Kept:
        value, kept = read_field(call.args, rule.arg), Kept.UNCHECKED
        for operator, written in bounds.items():
            bound, source = _field(written, call, log) if isinstance(written, FieldRef) else (written, "")
            if _absent(value) or _absent(bound):
                continue
            if not _is_within(value, operator, bound):
                wanted = f"{_BOUND_WORDS[operator]} {show(bound)}" + (f" ({source})" if source else "")
                return f"{call.tool} was called{_with(call, [rule.arg])}, expected {wanted}"
            kept = Kept.CHECKED
        return kept

    return check


def match(rule: Match) -> CallRule:
    def check(call: LoggedCall, log: Log) -> str | Kept:
        (left, left_name), (right, right_name) = _field(rule.left, call, log), _field(rule.right, call, log)
        if _absent(left) or _absent(right):
            return Kept.UNCHECKED
        return Kept.CHECKED if equal(left, right) else f"{left_name} is {show(left)}, but {right_name} is {show(right)}"

    return check


def never(rule: Never) -> CallRule:
    clause = compile_clause(rule.when)

    def check(call: LoggedCall, log: Log) -> str | Kept:
        matches = clause.bind(clock=log.store.time).matches(call.args)
        return f"{call.tool} was called with {show(call.args)}" if matches else Kept.CHECKED

    return check


def max_count(rule: MaxCount) -> CallRule:
    clause, per = compile_clause(rule.when), [rule.per_arg] if rule.per_arg else []

    def matches(call: LoggedCall, log: Log) -> bool:
        return clause.bind(clock=log.store.time).matches(call.args)

    earlier = _Earlier(rule.tool, per, lambda call, log: call.took_effect and matches(call, log))

    def check(call: LoggedCall, log: Log) -> str | Kept:
        if not matches(call, log):
            return Kept.CHECKED
        count = 1 + len(earlier.like(call, log))
        if count <= rule.max:
            return Kept.CHECKED
        return f"{call.tool} was called {count} times{_with(call, per)}, expected at most {rule.max}"

    return check


def monotonic(rule: Monotonic) -> CallRule:
    operator = ("gt" if rule.direction == "up" else "lt") + ("" if rule.strict else "e")
    per = [rule.per_arg] if rule.per_arg else []
    earlier = _Earlier(rule.tool, per, lambda c, log: c.took_effect and not _absent(read_field(c.args, rule.arg)))

    def check(call: LoggedCall, log: Log) -> str | Kept:
        value = read_field(call.args, rule.arg)
        if _absent(value):
            return Kept.UNCHECKED
        alike = earlier.like(call, log)
        last = read_field(alike[-1].args, rule.arg) if alike else MISSING
        if last is MISSING or _is_within(value, operator, last):
            return Kept.CHECKED
        went = f"{call.tool}{_with(call, per)} took {rule.arg} from {show(last)} to {show(value)}"
        return f"{went}, expected {_BOUND_WORDS[operator]} {show(last)}"

    return check


def values_to_read_back(rule: ReadBack, args: Mapping[str, Any]) -> Iterator[tuple[str, Scalar]]:
    """Booleans, left-out arguments and bare punctuation have no words to listen for."""
    for name in rule.args:
        for _, value in leaves(read_field(args, name)):
            if sought(value).key:
                yield name, value


def _turn_of_read_back(value: Scalar, call: LoggedCall, log: Log) -> int | None:
    """A turn in which the agent said the value: one before the call's, if there is any."""
    memo = ("read back", as_text(value))
    turn: int | None
    seen, turn = log.memos.get(memo) or (0, None)
    if turn is None:
        # From the newest line, since a read-back is usually the last thing said.
        for at in reversed(range(seen, len(log.agent_lines))):
            line = log.agent_lines[at]
            if line.said.find(value, any_year=True) and (turn := line.turn) < call.turn:
                break
        log.memos[memo] = len(log.agent_lines), turn
    return turn


def read_back(rule: ReadBack) -> CallRule:
    def check(call: LoggedCall, log: Log) -> str | Kept:
        unsaid, unanswered = [], []
        for name, value in values_to_read_back(rule, call.args):
            turn = _turn_of_read_back(value, call, log)
            if turn is None:
                unsaid.append(f"{name} {show(value)}")
            elif turn == call.turn:
                unanswered.append(f"{name} {show(value)}")
        if unsaid:
            return f"{call.tool} was called before the agent had said {', '.join(unsaid)}"
        if unanswered:
            return f"{call.tool} was called before the caller could answer the read-back of {', '.join(unanswered)}"
        return Kept.CHECKED

    return check
