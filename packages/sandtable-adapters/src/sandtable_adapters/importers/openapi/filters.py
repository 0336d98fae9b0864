"""A list's query parameters as conditions on its rows."""

import re
from typing import Any

from sandtable_adapters.importers.names import singular, snake
from sandtable_adapters.importers.openapi.params import Argument
from sandtable_adapters.importers.openapi.tables import Table
from sandtable_adapters.tool_schemas.flattening import Schema

# Each pattern's group is the field that the bound is on.
_BOUNDS = {
    "$gte": r"(?:min|from|start|since)_(.+)|(.+)_(?:min|from|start|since|gte)",
    "$lte": r"(?:max|to|end|until)_(.+)|(.+)_(?:max|to|end|until|lte)",
    "$gt": r"(.+)_(?:after|gt)",
    "$lt": r"(.+)_(?:before|lt)",
    "$ne": r"(.+)_(?:not|ne)",
}
_FREE_TEXT = ("q", "query", "search", "phrase", "term", "keyword")
_MOST_ALTERNATIVES = 5


def where_of(arguments: list[Argument], table: Table, notes: list[str]) -> dict[str, Any]:
    """The `where` of a list's op. What a reviewer should know of it is added to `notes`."""
    conditions: dict[str, dict[str, Any]] = {}
    unused = []
    for argument in arguments:
        if found := _condition(argument, table):
            field, operator, operand = found
            conditions.setdefault(field, {})[operator] = operand
            if operator == "$in":
                notes.append(f"Only the first {_MOST_ALTERNATIVES} values of {argument.name} are looked for.")
        else:
            unused.append(argument.name)
    if unused:
        notes.append(f"These params filter nothing yet: {', '.join(unused)}. Add them to `where`, or remove them.")
    where = {}
    for field, tests in conditions.items():
        if list(tests) == ["$eq"]:
            where[field] = tests["$eq"]
        else:
            where[field] = tests
    return where


def _condition(argument: Argument, table: Table) -> tuple[str, str, Any] | None:
    """The field, the operator and the operand that an argument filters by, if that can be told from its name."""
    name = snake(argument.name).removeprefix("filter_")
    kind = argument.param["type"]
    if kind == "object":
        return None
    if field := _field(table, name, singular(name), f"{name}s"):
        return _match(argument, field, table.fields.get(field))
    if kind in ("array", "boolean"):
        return None
    for operator, pattern in _BOUNDS.items():
        if bound := re.fullmatch(pattern, name):
            base = bound[bound.lastindex or 0]
            field = _field(table, base, f"{base}_at", f"{base}_date", f"date_{base}")
            if field and field in table.fields and table.fields[field].type not in ("object", "array"):
                return field, operator, argument.reference
    if name in _FREE_TEXT and (field := _field(table, "name", "title", "subject", "description")):
        return field, "$contains", argument.reference
    return None


def _match(argument: Argument, field: str, schema: Schema | None) -> tuple[str, str, Any] | None:
    """The condition for an argument that is named after a field."""
    takes_list = argument.param["type"] == "array"
    if schema and schema.type == "object":
        return None
    if schema and schema.type == "array":
        if takes_list or schema.items.type == "object":
            return None
        return field, "$contains", argument.reference
    if takes_list:
        return field, "$in", [f"{argument.reference}.{index}" for index in range(_MOST_ALTERNATIVES)]
    return field, "$eq", argument.reference


def _field(table: Table, *names: str) -> str | None:
    for name in names:
        field = table.field_for(name)
        if field and not field.startswith("$"):  # that would read as an operator
            return field
    return None
