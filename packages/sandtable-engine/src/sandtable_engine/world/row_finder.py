"""Which rows of which tables a recorded result shows. A tool's ops say so, and without them the names do."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

from sandtable_engine.world.rows import Row
from sandtable_spec.domain import Domain, GetOp, ListOp, RespondOp, TableUse, Tool, tables_in_rules
from sandtable_spec.language import as_text, compile_template, is_number, read_field

_LOOK_UP_VERBS = {
    "get",
    "lookup",
    "look",
    "find",
    "fetch",
    "read",
    "retrieve",
    "search",
    "list",
    "view",
    "show",
    "load",
}
_FILLERS = {"detail", "info", "information", "record", "data", "profile", "statu", "up", "all"}
_WRAPPERS = ("data", "result", "results", "record", "row", "item", "output", "response", "body", "value")
_ID_FIELD = re.compile(r"(_id|[a-z]Id|[a-z]ID)$")
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


class ShownRow(NamedTuple):
    table: str | None
    """None for an object that could not be placed in any."""
    key: str
    fields: Row
    is_sure: bool = True


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    """A name's words, cut so that a plural and its singular are the same."""
    return tuple(re.sub(r"(ies|y|(?<=[sxh])es|(?<!s)s)$", "", word.lower()) for word in _WORD.findall(name))


@dataclass(frozen=True)
class _Table:
    name: str
    key: str
    key_names: tuple[str, ...]
    """What its key may be called in a result or in a call's arguments, the likeliest first."""
    fields: frozenset[str]

    def is_named_by(self, words: tuple[str, ...]) -> bool:
        own = _words(self.name)
        return bool(own) and words[-len(own) :] == own

    def has_key_called(self, name: str) -> bool:
        return name in self.key_names or _words(name) == (*_words(self.name), "id")

    def key_in(self, data: Mapping[str, Any]) -> str | None:
        names = [*self.key_names[:-1], *filter(self.has_key_called, data)]
        return next((as_text(value) for name in names if _is_key(value := read_field(data, name))), None)


class _Subject(NamedTuple):
    """The table that a tool's result, or a part of it, is about."""

    table: _Table | None
    holds_rows: bool = False
    """Its objects are that table's rows. Those of a tool that writes may be something else, such as a receipt."""


class RowFinder:
    def __init__(self, domain: Domain) -> None:
        uses = tables_in_rules([invariant.rule.model_dump() for invariant in domain.invariants])
        self._tools = {tool.name: tool for tool in domain.tools}
        self._tables: dict[str, _Table] = {}
        for name, table in domain.world.tables.items():
            use = uses.get(name, TableUse())
            key_names = [each for each in (table.key, *use.key_args) if each != "id"]
            seeded = {field for row in islice(table.keyed_rows().values(), 20) for field in row}
            self._tables[name] = _Table(name, table.key, (*key_names, "id"), frozenset(use.fields | seeded))
        self._subject_of_tool = lru_cache(maxsize=1024)(self._find_subject)
        self._named = lru_cache(maxsize=4096)(self._find_named)

    def row_asked_for(self, tool: str, args: Mapping[str, Any], time: datetime | None) -> tuple[str, str] | None:
        """The table and the key, if the call looks up one row."""
        op = _returned_op(self._tools.get(tool))
        if isinstance(op, GetOp):
            key = compile_template(op.key, self._tools[tool].params)(args, time)
            return (op.table, as_text(key)) if _is_key(key) else None
        subject = self._subject_of_tool(tool)
        if subject.table and subject.holds_rows and not isinstance(op, ListOp) and len(args) == 1:
            key = subject.table.key_in(args)
            return None if key is None else (subject.table.name, key)
        return None

    def table_shown_by(self, tool: str) -> str | None:
        subject = self._subject_of_tool(tool)
        return subject.table.name if subject.table and subject.holds_rows else None

    def rows_in(self, tool: str, args: Mapping[str, Any], result: Any, time: datetime | None) -> list[ShownRow]:
        subject = self._subject_of_tool(tool)
        result = self._unwrapped(result, subject)
        rows = list(self._walk(result, subject, args))
        asked = self.row_asked_for(tool, args, time)
        if asked and isinstance(result, dict) and not any((row.table, row.key) == asked for row in rows):
            # A row need not repeat the key that it was asked for by.
            rows = [row for row in rows if row.fields is not result or row.table == asked[0]]
            return [ShownRow(*asked, result), *(row for row in rows if row.table)]
        return rows

    def _find_subject(self, tool: str) -> _Subject:
        op = _returned_op(self._tools.get(tool))
        if op:
            return _Subject(self._tables[op.table], holds_rows=True)
        words = tuple(takewhile(lambda word: word not in ("b", "for"), _words(tool)))  # "by" has lost its y
        nouns = tuple(word for word in words if word not in _LOOK_UP_VERBS)
        table = self._named(nouns) or self._named(tuple(word for word in nouns if word not in _FILLERS))
        return _Subject(table, holds_rows=len(nouns) < len(words))

    def _find_named(self, words: tuple[str, ...]) -> _Table | None:
        named = [table for table in self._tables.values() if table.is_named_by(words)]
        return max(named, key=lambda table: len(table.name), default=None)

    def _unwrapped(self, result: Any, subject: _Subject) -> Any:
        """What an envelope such as `{"status": "ok", "data": {…}}` holds."""
        while isinstance(result, dict):
            inner = [name for name, value in result.items() if isinstance(value, dict | list)]
            if len(inner) != 1 or _own_id_field(result, ()) == "id":
                break
            is_the_subject = subject.table is not None and subject.table.is_named_by(_words(inner[0]))
            if inner[0] not in _WRAPPERS and not (is_the_subject and subject.holds_rows):
                break
            result = result[inner[0]]
        return result

    def _walk(
        self, data: Any, subject: _Subject, args: Mapping[str, Any], *, in_a_row: bool = False
    ) -> Iterator[ShownRow]:
        if isinstance(data, list):
            for item in data:
                yield from self._walk(item, subject, args, in_a_row=in_a_row)
        if not isinstance(data, dict):
            return
        row = self._identify(data, subject, args)
        if row:
            yield row
        elif not in_a_row:
            yield ShownRow(None, "", data)
        for name, value in data.items():
            if isinstance(value, dict | list):
                named = self._named(_words(name))
                inner = _Subject(named, holds_rows=True) if named or row else subject
                yield from self._walk(value, inner, args, in_a_row=in_a_row or row is not None)

    def _identify(self, data: Row, subject: _Subject, args: Mapping[str, Any]) -> ShownRow | None:
        if subject.table and subject.holds_rows:
            key = subject.table.key_in(data)
            return None if key is None else ShownRow(subject.table.name, key, data)
        field = _own_id_field(data, [name for table in self._tables.values() for name in table.key_names])
        if field is None:
            return None
        key = as_text(data[field])
        sent_as = [name for name, value in args.items() if _ID_FIELD.search(name) and as_text(value) == key]
        tables = [table for table in self._tables.values() if _may_be_keyed_by(table, field, data, sent_as)]
        if subject.table in tables and subject.table:
            return ShownRow(subject.table.name, key, data)
        shared = {table.name: len(table.fields.intersection(data) - {field}) for table in tables}
        best = [name for name, count in shared.items() if count and count == max(shared.values())]
        return ShownRow(best[0], key, data, is_sure=False) if len(best) == 1 else None


def _returned_op(tool: Tool | None) -> Any:
    """The op whose rows the tool gives, if there is one."""
    if tool is None or not tool.ops or isinstance(tool.ops[tool.returns], RespondOp):
        return None
    return tool.ops[tool.returns]


def _is_key(value: Any) -> bool:
    return is_number(value) or (isinstance(value, str) and value != "")


def _own_id_field(data: Row, key_names: list[str] | tuple[()]) -> str | None:
    """An object's own id comes before those of the things that it refers to."""
    if _is_key(data.get("id")):
        return "id"
    ids = (name for name, value in data.items() if _is_key(value) and (name in key_names or _ID_FIELD.search(name)))
    return next(ids, None)


def _may_be_keyed_by(table: _Table, field: str, data: Row, sent_as: list[str]) -> bool:
    if field != "id":
        return table.has_key_called(field)
    refers_to_it = table.key_in(data) != as_text(data["id"])
    return not refers_to_it and (not sent_as or any(map(table.has_key_called, sent_as)))
