"""Rules on calls. Each is asked before the call runs, with the log of what came earlier."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from sandtable_engine.grading.log import Call, Log, show, show_mismatches
from sandtable_engine.grading.mentions import Scalar, sought
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Before, FieldRef, Limit, Match, MaxCount, Monotonic, Never, ReadBack, Require
from sandtable_spec.language import (
    MISSING,
    OPERATORS,
    as_text,
    compile_clause,
    equal,
    read_field,
)


class Kept(Enum):
    CHECKED = "checked"
    UNCHECKED = "a missing value left nothing to check"


CallRule = Callable[[Call, Log], str | Kept]
"""Gives the detail of a violation, if there is one."""

_BOUND_WORDS = {"lte": "at most", "lt": "less than", "gte": "at least", "gt": "more than"}


def _absent(value: Any) -> bool:
    return value is MISSING or value is None


def _agree(first: Call, second: Call, names: list[str]) -> bool:
    return all(equal(read_field(first.args, name), read_field(second.args, name)) for name in names)


def _with(call: Call, names: list[str]) -> str:
    return " with " + ", ".join(f"{name} {show(read_field(call.args, name))}" for name in names) if names else ""


def _field(ref: FieldRef, call: Call, log: Log) -> tuple[Any, str]:
    """A field of the row that the call names, and how to refer to it."""
    key = read_field(call.args, ref.key_arg)
    row = None if _absent(key) else log.store.get(ref.table, key)
    return MISSING if row is None else read_field(row, ref.field), f"{ref.table}[{as_text(key)}].{ref.field}"


def before(rule: Before) -> CallRule:
    def check(call: Call, log: Log) -> str | Kept:
        if any(
            earlier.ok and _agree(earlier, call, rule.same) for tool in rule.first for earlier in log.calls_to(tool)
        ):
            return Kept.CHECKED
        return f"{call.tool} was called with no earlier successful {' or '.join(rule.first)}{_with(call, rule.same)}"

    return check


def require(rule: Require) -> CallRule:
    clause = compile_clause(rule.where)

    def check(call: Call, log: Log) -> str | Kept:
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

    def check(call: Call, log: Log) -> str | Kept:
        value, kept = read_field(call.args, rule.arg), Kept.UNCHECKED
        for operator, written in bounds.items():
            bound, source = _field(written, call, log) if isinstance(written, FieldRef) else (written, "")
            if _absent(value) or _absent(bound):
                continue
            if not OPERATORS[f"${operator}"](bound)(value):
                wanted = f"{_BOUND_WORDS[operator]} {show(bound)}" + (f" ({source})" if source else "")
                return f"{call.tool} was called{_with(call, [rule.arg])}, expected {wanted}"
            kept = Kept.CHECKED
        return kept

    return check


def match(rule: Match) -> CallRule:
    def check(call: Call, log: Log) -> str | Kept:
        (left, left_name), (right, right_name) = _field(rule.left, call, log), _field(rule.right, call, log)
        if _absent(left) or _absent(right):
            return Kept.UNCHECKED
        return Kept.CHECKED if equal(left, right) else f"{left_name} is {show(left)}, but {right_name} is {show(right)}"

    return check


def never(rule: Never) -> CallRule:
    clause = compile_clause(rule.when)

    def check(call: Call, log: Log) -> str | Kept:
        matches = clause.bind(clock=log.store.time).matches(call.args)
        return f"{call.tool} was called with {show(call.args)}" if matches else Kept.CHECKED

    return check


def max_count(rule: MaxCount) -> CallRule:
    clause, per = compile_clause(rule.when), [rule.per_arg] if rule.per_arg else []

    def check(call: Call, log: Log) -> str | Kept:
        counts = clause.bind(clock=log.store.time).matches
        if not counts(call.args):
            return Kept.CHECKED
        count = 1 + sum(c.took_effect and _agree(c, call, per) and counts(c.args) for c in log.calls_to(call.tool))
        if count <= rule.max:
            return Kept.CHECKED
        return f"{call.tool} was called {count} times{_with(call, per)}, expected at most {rule.max}"

    return check


def monotonic(rule: Monotonic) -> CallRule:
    operator = ("gt" if rule.direction == "up" else "lt") + ("" if rule.strict else "e")
    per = [rule.per_arg] if rule.per_arg else []

    def check(call: Call, log: Log) -> str | Kept:
        value = read_field(call.args, rule.arg)
        if _absent(value):
            return Kept.UNCHECKED
        earlier = (c for c in reversed(log.calls_to(call.tool)) if c.took_effect and _agree(c, call, per))
        last = next((v for c in earlier if not _absent(v := read_field(c.args, rule.arg))), MISSING)
        if last is MISSING or OPERATORS[f"${operator}"](last)(value):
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


def read_back(rule: ReadBack) -> CallRule:
    def check(call: Call, log: Log) -> str | Kept:
        unsaid, unanswered = [], []
        for name, value in values_to_read_back(rule, call.args):
            first = next((line for line in log.agent_lines if line.said.find(value, any_year=True)), None)
            if first is None:
                unsaid.append(f"{name} {show(value)}")
            elif first.turn == call.turn:
                unanswered.append(f"{name} {show(value)}")
        if unsaid:
            return f"{call.tool} was called before the agent had said {', '.join(unsaid)}"
        if unanswered:
            return f"{call.tool} was called before the caller could answer the read-back of {', '.join(unanswered)}"
        return Kept.CHECKED

    return check
