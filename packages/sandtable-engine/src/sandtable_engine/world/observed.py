"""The world of a conversation that was held elsewhere, of which only the rows that its results showed are known."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sandtable_engine.world.row_finder import RowFinder, ShownRow
from sandtable_engine.world.rows import Row
from sandtable_engine.world.seed import Seed, SeedTable
from sandtable_engine.world.source import ToolResult
from sandtable_engine.world.store import Store
from sandtable_spec.domain import CreateOp, DeleteOp, Tool, UpdateOp
from sandtable_spec.language import MISSING, EvaluationError, Matcher, as_text, compile_template, equal

_NOT_FOUND = re.compile(r"not[ _]found|no such|does ?n[o']t exist", re.IGNORECASE)

NO_RESULT = ToolResult(ok=True)
"""Stands for a result that the log lacks. The call is taken to have succeeded."""


class NotShown(EvaluationError):
    """A rule needs something that no result in the conversation showed."""


class UnreadResult(NamedTuple):
    """A result that gave no rows, because it is prose or the log lacks it."""

    tool: str
    table: str | None
    text: str | None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


class ObservedStore(Store):
    """Tables that start unknown. The seed is made up for rehearsal, so it says nothing about a real row of that key."""

    is_partial = True

    def __init__(self, seed: Seed, time: datetime | None) -> None:
        super().__init__(seed, time, {})
        self.first_seen: dict[str, dict[str, Row]] = {}
        """By table and key: each field as it was when a result first showed it, unless a call had changed the row."""
        self._versions: dict[str, dict[str, Row]] = {}
        self._strays: dict[str, Row] = {}
        self.unread: list[UnreadResult] = []

    def get(self, table: str, key: object) -> Row | None:
        rows = self._layer(table).rows
        if as_text(key) not in rows:
            raise NotShown(f"No result in the conversation showed {table}[{as_text(key)}].")
        return rows[as_text(key)]

    def find(self, table: str, where: Matcher | None = None) -> Iterator[tuple[str, Row]]:
        raise NotShown(f"A conversation does not show all the rows of {table}.")

    def known(self, table: str, key: object) -> Row | None:
        return self._layer(table).rows.get(as_text(key))

    def why_partly_known(self, table: str, field: str) -> str | None:
        name = _letters(field.rpartition(".")[2])
        for result in self.unread:
            if result.text is None and result.table == table:
                return f"the log has no result of {result.tool}"
            if result.text is not None and name in _letters(result.text):
                return f"the result of {result.tool} speaks of {field} in text, and not as a field"
        return None

    def seed_of(self, table: str) -> tuple[SeedTable, Mapping[str, Row]]:
        """Every version of every row that may be the table's, since a secret stays one after it has changed."""
        return self._layer(table).seed, self._versions.get(table, {}) | self._strays

    def show(self, shown: ShownRow) -> None:
        """Learn a row from a result. That is no change to the world."""
        if shown.table is None:
            self._strays[f"#{len(self._strays)}"] = shown.fields
            return
        old = self.known(shown.table, shown.key) or {}
        row = old | shown.fields
        if not shown.is_sure:
            # It may be another thing with the same id, such as an order's parcel. Where they differ, neither is known.
            row = {name: value for name, value in row.items() if equal(value, old.get(name, value))}
        self._layer(shown.table).rows[shown.key] = row
        versions = self._versions.setdefault(shown.table, {})
        versions[f"{shown.key}#{len(versions)}" if shown.key in versions else shown.key] = shown.fields
        if not any(write.table == shown.table and write.key == shown.key for write in self.writes):
            seen = self.first_seen.setdefault(shown.table, {})
            seen[shown.key] = shown.fields | seen.get(shown.key, {})

    def show_missing(self, table: str, key: str) -> None:
        self._layer(table).rows[key] = None

    def change(self, table: str, key: str, fields: Row | None, *, is_new: bool = False) -> None:
        """Write some fields of a row, whether or not the others are known. None deletes it."""
        layer = self._layer(table)
        before = None
        if not is_new:
            before = layer.rows.get(key) or {layer.seed.key_field: key}
        layer.rows[key] = before
        self._write(table, key, None if fields is None else (before or {}) | fields)


class RecordedTools:
    """The tool source that gives a log's own results, and learns rows from them. Set `answer` before each call."""

    def __init__(self, tools: Mapping[str, Tool], finder: RowFinder) -> None:
        self._tools = tools
        self._finder = finder
        self.answer = NO_RESULT

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        assert isinstance(store, ObservedStore)
        if not self.answer.ok:
            asked = self._finder.row_asked_for(tool, args, store.time)
            if asked and _NOT_FOUND.search(self.answer.error or ""):
                store.show_missing(*asked)
            return self.answer
        if self.answer is NO_RESULT or isinstance(self.answer.shared, str):
            store.unread.append(UnreadResult(tool, self._finder.table_shown_by(tool), self.answer.shared))
        shown = self._finder.rows_in(tool, args, self.answer.shared, store.time)
        if tool in self._tools:
            _apply_writes(self._tools[tool], args, shown, store)
        for row in shown:
            store.show(row)
        return self.answer


def _apply_writes(tool: Tool, args: Mapping[str, Any], shown: list[ShownRow], store: ObservedStore) -> None:
    """The call succeeded, so it did what the domain's ops say, though its result may be only "ok"."""

    def filled(template: Any) -> Any:
        return compile_template(template, tool.params)(args, store.time)

    for op in tool.ops:
        if isinstance(op, CreateOp):
            values = filled(op.values)
            key = next((row.key for row in shown if row.table == op.table), None)
            key = key or values.get(store.seed_of(op.table)[0].key_field) or f"{op.table}-new-{len(store.writes) + 1}"
            store.change(op.table, as_text(key), values, is_new=True)
        elif isinstance(op, UpdateOp | DeleteOp) and filled(op.key) not in (MISSING, None):
            store.change(op.table, as_text(filled(op.key)), filled(op.set) if isinstance(op, UpdateOp) else None)
