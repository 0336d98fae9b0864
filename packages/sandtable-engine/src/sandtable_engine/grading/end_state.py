"""Comparing the world that the agent left with the one that the reference leaves."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from sandtable_engine.grading.log import Log, show
from sandtable_engine.world.rows import Row
from sandtable_engine.world.store import Write, net_changes
from sandtable_spec.domain import Table
from sandtable_spec.language import MISSING, as_text, equal, equality_key, is_number

RowId = tuple[str, str]


def own_changes(log: Log) -> dict[RowId, set[str]]:
    """The fields that the agent's calls left different, by row. A task's events are someone else's doing."""
    net: dict[RowId, dict[str, tuple[Any, Any]]] = {}
    for write in (write for call in log.calls for write in call.writes):
        fields = net.setdefault((write.table, write.key), {})
        for field, before, after in _edits(write):
            fields[field] = (fields[field][0] if field in fields else before, after)
    changed = {row: {name for name, values in fields.items() if not equal(*values)} for row, fields in net.items()}
    return {row: fields for row, fields in changed.items() if fields}


def _edits(write: Write) -> Iterator[tuple[str, Any, Any]]:
    # The nameless field is the row's existence, so that even an empty row counts.
    before, after = ({} if row is None else row | {"": True} for row in (write.before, write.after))
    for field in before | after:
        if not equal(before.get(field, MISSING), after.get(field, MISSING)):
            yield field, before.get(field, MISSING), after.get(field, MISSING)


class _EndState:
    """One side's rows, with all that must not count taken out."""

    def __init__(self, log: Log, tables: Mapping[str, Table]) -> None:
        self._store, self._tables = log.store, tables
        self._rows: dict[RowId, Row | None] = {}
        self.own = own_changes(log)
        generated = [w for w in net_changes(log.store.writes) if w.key_was_generated and w.after is not None]
        # Other rows may point to a generated key, so it is replaced everywhere by what its row holds.
        self._names = {write.key: f"a new row of {write.table}" for write in generated}
        self._names = {w.key: f"{self._names[w.key]}: {_sort_key(self._read(w.table, w.key))}" for w in generated}
        self.new_rows = [(w.table, w.key) for w in generated if self.own.pop((w.table, w.key), None)]

    def row(self, table: str, key: str) -> Row | None:
        if (table, key) not in self._rows:
            self._rows[table, key] = self._read(table, key)
        return self._rows[table, key]

    def _read(self, table: str, key: str) -> Row | None:
        row, rules = self._store.get(table, key), self._tables[table]
        if row is None:
            return None
        kept = {name: value for name, value in row.items() if name != rules.key}
        if not (self._names or rules.ignore or rules.unordered):
            return kept
        canonical: Row = self._canonical(kept, "", rules)
        return canonical

    def _canonical(self, value: Any, path: str, rules: Table) -> Any:
        if isinstance(value, dict):
            inner = {name: f"{path}.{name}" if path else name for name in value}
            return {n: self._canonical(v, inner[n], rules) for n, v in value.items() if inner[n] not in rules.ignore}
        if isinstance(value, list):
            items = [self._canonical(item, path, rules) for item in value]
            return sorted(items, key=_sort_key) if path in rules.unordered else items
        return self._names.get(value, value) if isinstance(value, str) else value


def _sort_key(value: Any) -> str:
    """The same text for equal values."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_sort_key(value[name])}" for name in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_sort_key, value)) + "]"
    return json.dumps(as_text(value) if is_number(value) else value)


def compare_end_states(log: Log, reference: Log, tables: Mapping[str, Table]) -> list[str]:
    """Each difference, in words. Only fields that either side wrote count, so a look-up that set off an event can't."""
    if _EndState not in reference.memos:  # one replay of the reference serves all of a task's trials
        reference.memos[_EndState] = _EndState(reference, tables)
    actual, expected = _EndState(log, tables), reference.memos[_EndState]
    differences = []
    for table, key in expected.own | actual.own:
        ours, theirs = actual.row(table, key), expected.row(table, key)
        if ours is None or theirs is None:
            if ours is not theirs:
                differences.append(f"{table}[{key}] {'is missing' if ours is None else 'should not exist'}")
            continue
        for field in sorted(actual.own.get((table, key), set()) | expected.own.get((table, key), set())):
            differences += _differences(f"{table}[{key}].{field}", ours.get(field, MISSING), theirs.get(field, MISSING))
    return differences + list(_compare_new_rows(actual, expected))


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
    extra, lacking = _unmatched(actual, expected), _unmatched(expected, actual)
    for table, key in lacking:
        if counterpart := next((row for row in extra if row[0] == table), None):
            extra.remove(counterpart)
            yield from _differences(f"{table}[{counterpart[1]}]", actual.row(*counterpart), expected.row(table, key))
        else:
            yield f"{table} lacks the new row {show(expected.row(table, key))}"
    for table, key in extra:
        yield f"{table}[{key}] should not exist: {show(actual.row(table, key))}"


def _unmatched(side: _EndState, other: _EndState) -> list[RowId]:
    available = Counter((table, equality_key(other.row(table, key))) for table, key in other.new_rows)
    unmatched = []
    for table, key in side.new_rows:
        content = (table, equality_key(side.row(table, key)))
        available[content] -= 1
        if available[content] < 0:
            unmatched.append((table, key))
    return unmatched
