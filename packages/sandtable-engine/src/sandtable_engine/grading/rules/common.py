"""Helpers that several kinds of rule share: reading a call's arguments, the rows that they name, and earlier calls."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import ge, gt, le, lt
from typing import Any

from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import CouldNotTell
from sandtable_engine.grading.speech import Scalar, sought
from sandtable_engine.world.rows import Row, leaves
from sandtable_engine.world.store import Store
from sandtable_spec.domain import FieldRef
from sandtable_spec.language import (
    MISSING,
    Json,
    as_text,
    comparable,
    equality_key,
    is_number,
    read_field,
    resolve_values,
)

EVERY_ARGUMENT = "*"
"""In a rule's `reads_only`, all of a call's arguments."""

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {"lte": le, "lt": lt, "gte": ge, "gt": gt}
BOUND_WORDS = {"lte": "at most", "lt": "less than", "gte": "at least", "gt": "more than"}


def is_absent(value: Any) -> bool:
    """Whether a value is left out or null."""
    return value is MISSING or value is None


def are_all_absent(call: LoggedCall, names: Sequence[str]) -> bool:
    """Whether a rule names some arguments, and a call has a value for none of them."""
    return bool(names) and all(is_absent(read_field(call.args, name)) for name in names)


def is_within(value: Any, operator: str, bound: Any) -> bool | None:
    """Whether a value keeps a bound. None unless both are amounts, dates or times."""
    pair = comparable(value, bound, words=False)
    if pair is None:
        return None
    return _COMPARISONS[operator](*pair)


def spoken_values(data: Any) -> list[Scalar]:
    """The values in an argument or a field that can be said. Booleans and bare punctuation have no words."""
    return [value for _, value in leaves(data) if sought(value).key]


def with_arguments(call: LoggedCall, names: Sequence[str]) -> str:
    """Some of a call's arguments, to follow its name in a sentence: ` with order "A1"`."""
    if not names:
        return ""
    return " with " + ", ".join(f"{name} {show(read_field(call.args, name))}" for name in names)


def row_named(table: str, key: Any, store: Store) -> Row | None:
    """The row with this key, where the key is an argument that may be absent."""
    if is_absent(key):
        return None
    return store.get(table, key)


def read_row_field(ref: FieldRef, args: Mapping[str, Any], store: Store) -> Any:
    """A field of the row that a call names, or MISSING."""
    row = row_named(ref.table, read_field(args, ref.key_arg), store)
    if row is None:
        return MISSING
    return read_field(row, ref.field)


def name_row_field(ref: FieldRef, args: Mapping[str, Any]) -> str:
    """A field of the row that a call names, in words: `orders[A1].total`."""
    return f"{ref.table}[{as_text(read_field(args, ref.key_arg))}].{ref.field}"


def lacks_row_field(ref: FieldRef, call: LoggedCall, store: Store) -> CouldNotTell:
    """Why a field of the row that a call names has no value. A tool that refuses the call has settled the matter."""
    key = read_field(call.args, ref.key_arg)
    if is_absent(key):
        cause = f"{call.tool} ran without {ref.key_arg}, so it names no row of {ref.table}."
        fix = "Make that param required."
    elif row_named(ref.table, key, store) is None:
        cause = f"{call.tool} ran with {ref.key_arg} {show(key)}, and {ref.table} has no such row."
        fix = "Give the tool a check that refuses an unknown key, or add a `require` rule that the row exists."
    else:
        cause = f"{name_row_field(ref, call.args)} is {show(read_row_field(ref, call.args, store))}."
        fix = "Give the row that field, or write an `assert` that says what holds without it."
    return CouldNotTell(cause, fix, unless_refused=True)


class EarlierCalls:
    """The earlier calls to some tools that count for a rule, grouped by the values of some arguments.

    The tools are all one side's. Each call is looked at once in a trial, however often it is asked for.
    """

    def __init__(
        self, tools: Sequence[str], group_by: Sequence[str], counts: Callable[[LoggedCall, Log], bool]
    ) -> None:
        self._tools = tools
        self._group_by = group_by
        self._counts = counts

    def like(self, call: LoggedCall, log: Log) -> Sequence[LoggedCall]:
        """Those that agree with this call on the arguments."""
        memo: tuple[int, dict[Hashable, list[LoggedCall]]] = log.memos.get(self, (0, {}))
        seen, groups = memo
        calls = log.caller_calls if self._tools[0] in log.caller_tools else log.calls
        new = [earlier for earlier in calls[seen:] if earlier.tool in self._tools]
        # All are tested before any is added, so that a test that raises leaves the groups as they were.
        counted = [earlier for earlier in new if self._counts(earlier, log)]
        for earlier in counted:
            groups.setdefault(self._key(earlier), []).append(earlier)
        log.memos[self] = (len(calls), groups)
        return groups.get(self._key(call), ())

    def _key(self, call: LoggedCall) -> Hashable:
        return equality_key([read_field(call.args, name) for name in self._group_by])


def arguments_near(conditions: Mapping[str, Json] | None, time: datetime | None) -> Iterator[dict[str, Json]]:
    """Arguments with the values that some conditions name, then with each number one more, then one less."""
    if not conditions:
        return
    resolved = resolve_values(conditions, time)
    for step in (0, 1, -1):
        yield {name: _value_near(condition, step) for name, condition in resolved.items()}


def _value_near(condition: Json, step: int) -> Json:
    if not isinstance(condition, dict):
        return condition
    named = next((value for _, value in leaves(condition)), None)
    if is_number(named):
        return named + step
    return named
