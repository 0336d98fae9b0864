"""Comparing the world that the agent left with the one that the reference leaves."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.world.rows import Row
from sandtable_engine.world.store import Write, net_changes
from sandtable_spec.domain import Table
from sandtable_spec.language import MISSING, as_text, equal, equality_key, is_number

RowId = tuple[str, str]


def changes_by(calls: Iterable[LoggedCall]) -> dict[RowId, set[str]]:
    """The fields that some calls left different, by row. A task's events are someone else's doing."""
    net: dict[RowId, dict[str, tuple[Any, Any]]] = {}
    for call in calls:
        for write in call.writes:
            fields = net.setdefault((write.table, write.key), {})
            for field, before, after in _edits(write):
                original, _ = fields.get(field, (before, after))
                fields[field] = (original, after)
    changed = {row: {name for name, values in fields.items() if not equal(*values)} for row, fields in net.items()}
    return {row: fields for row, fields in changed.items() if fields}


def _edits(write: Write) -> Iterator[tuple[str, Any, Any]]:
    """Each field that a write changed, with its old and new value."""
    before = _fields_of(write.before)
    after = _fields_of(write.after)
    for field in before | after:
        if not equal(before.get(field, MISSING), after.get(field, MISSING)):
            yield field, before.get(field, MISSING), after.get(field, MISSING)


def _fields_of(row: Row | None) -> Row:
    if row is None:
        return {}
    # The nameless field is the row's existence, so that even an empty row counts.
    return row | {"": True}


class _EndState:
    """One side's rows, with all that must not count taken out."""

    def __init__(self, log: Log, tables: Mapping[str, Table]) -> None:
        self._store = log.store
        self._tables = tables
        self._rows: dict[RowId, Row | None] = {}
        self.own = changes_by(log.all_calls)
        writes = net_changes(log.store.writes)
        generated = [write for write in writes if write.key_was_generated and write.after is not None]

        # Other rows may point to a generated key, so it is replaced everywhere by what its row holds.
        # That row may hold generated keys too, which need a simpler name first.
        self._names = {write.key: f"a new row of {write.table}" for write in generated}
        self._names = {
            write.key: f"{self._names[write.key]}: {_sort_key(self._read(write.table, write.key))}"
            for write in generated
        }

        # The agent's rows with generated keys are matched by content, so they are kept apart from the rest.
        self.new_rows = [(write.table, write.key) for write in generated if (write.table, write.key) in self.own]
        for row_id in self.new_rows:
            del self.own[row_id]

    def row(self, table: str, key: str) -> Row | None:
        if (table, key) not in self._rows:
            self._rows[table, key] = self._read(table, key)
        return self._rows[table, key]

    def _read(self, table: str, key: str) -> Row | None:
        row = self._store.get(table, key)
        if row is None:
            return None
        rules = self._tables[table]
        kept = {name: value for name, value in row.items() if name != rules.key}
        if not (self._names or rules.ignore or rules.unordered or rules.aligned):
            return kept
        canonical: Row = self._canonical(kept, "", rules)
        return canonical

    def _canonical(self, value: Any, path: str, rules: Table) -> Any:
        if isinstance(value, dict):
            inner = {name: f"{path}.{name}" if path else name for name in value}
            fields = {
                name: self._canonical(item, inner[name], rules)
                for name, item in value.items()
                if inner[name] not in rules.ignore
            }
            for group in rules.aligned:
                _sort_together(fields, [name for name in sorted(fields) if inner[name] in group])
            return fields
        if isinstance(value, list):
            items = [self._canonical(item, path, rules) for item in value]
            if path in rules.unordered and not any(path in group for group in rules.aligned):
                items.sort(key=_sort_key)
            return items
        if isinstance(value, str):
            return self._names.get(value, value)
        return value


def _sort_together(fields: Row, names: list[str]) -> None:
    """Put lists that pair up by position into one order. Lists of different lengths do not pair up, and stay."""
    lists = [fields[name] for name in names if isinstance(fields[name], list)]
    if len(lists) != len(names) or len(set(map(len, lists))) != 1:
        return
    order = sorted(range(len(lists[0])), key=lambda place: [_sort_key(items[place]) for items in lists])
    for name, items in zip(names, lists, strict=True):
        fields[name] = [items[place] for place in order]


def _sort_key(value: Any) -> str:
    """The same text for equal values."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_sort_key(value[name])}" for name in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_sort_key, value)) + "]"
    if is_number(value):
        return json.dumps(as_text(value))
    return json.dumps(value)


def compare_end_states(log: Log, reference: Log, tables: Mapping[str, Table]) -> list[str]:
    """Each difference, in words. Only fields that either side wrote count, so a look-up that set off an event can't."""
    if _EndState not in reference.memos:  # one replay of the reference serves all of a task's trials
        reference.memos[_EndState] = _EndState(reference, tables)
    expected = reference.memos[_EndState]
    actual = _EndState(log, tables)
    differences: list[str] = []
    for table, key in expected.own | actual.own:
        differences.extend(_compare_row(table, key, actual, expected, tables[table]))
    differences.extend(_compare_new_rows(actual, expected))
    return differences


def _compare_row(table: str, key: str, actual: _EndState, expected: _EndState, rules: Table) -> Iterator[str]:
    ours = actual.row(table, key)
    theirs = expected.row(table, key)
    if ours is not None and theirs is not None:
        written = actual.own.get((table, key), set()) | expected.own.get((table, key), set())
        for group in rules.aligned:
            # Once sorted, a list that was reordered alone shows only in its partners.
            if written.intersection(group):
                written.update(group)
        for field in sorted(written):
            yield from _differences(f"{table}[{key}].{field}", ours.get(field, MISSING), theirs.get(field, MISSING))
    elif theirs is not None:
        yield f"{table}[{key}] is missing"
    elif ours is not None:
        yield f"{table}[{key}] should not exist"


def _differences(name: str, actual: Any, expected: Any) -> Iterator[str]:
    if isinstance(actual, dict) and isinstance(expected, dict):
        for field in expected | actual:
            yield from _differences(f"{name}.{field}", actual.get(field, MISSING), expected.get(field, MISSING))
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        for place, pair in enumerate(zip(actual, expected, strict=True)):
            yield from _differences(f"{name}.{place}", *pair)
    elif not equal(actual, expected):
        yield f"{name} is {show(actual)}, expected {show(expected)}"


def _compare_new_rows(actual: _EndState, expected: _EndState) -> Iterator[str]:
    extra = _unmatched(actual, expected)
    lacking = _unmatched(expected, actual)
    for table, key in lacking:
        if counterpart := next((row for row in extra if row[0] == table), None):
            extra.remove(counterpart)
            yield from _differences(f"{table}[{counterpart[1]}]", actual.row(*counterpart), expected.row(table, key))
        else:
            yield f"{table} lacks the new row {show(expected.row(table, key))}"
    for table, key in extra:
        yield f"{table}[{key}] should not exist: {show(actual.row(table, key))}"


def _unmatched(side: _EndState, other: _EndState) -> list[RowId]:
    """The new rows of one side that have no equal among those of the other."""
    available = Counter((table, equality_key(other.row(table, key))) for table, key in other.new_rows)
    unmatched = []
    for table, key in side.new_rows:
        content = (table, equality_key(side.row(table, key)))
        available[content] -= 1
        if available[content] < 0:
            unmatched.append((table, key))
    return unmatched
