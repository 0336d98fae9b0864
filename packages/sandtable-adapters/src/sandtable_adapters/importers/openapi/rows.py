"""Seed rows: the document's examples, or else a few that are made up from its schemas."""

import re
from typing import Any

from sandtable_adapters.importers.names import bare, singular, snake
from sandtable_adapters.importers.openapi.tables import ONLY_KEY, Table, Tables
from sandtable_adapters.tool_schemas.flattening import Schema
from sandtable_spec.language import as_text, is_number, mentions_clock

MADE_UP_ROWS = 3
MOST_EXAMPLE_ROWS = 10
_MOST_NESTED_FIELDS = 12
_NUMBERED = re.compile(r"([\w-]*?)([0-9]{1,18})")
_MONEY_WORDS = frozenset({"price", "amount", "total", "cost", "rate", "fee", "balance"})
_FILLER = re.compile(r"[a-z_ ]+[ -][0-9]")

# The first pattern that the format or the field's name matches gives its values. All are fictional.
_TEXTS = {
    r"e_?mail(_address)?": ("ada.quill@example.com", "ben.okoro@example.com", "cora.lind@example.com"),
    r"phone(_number)?|mobile|fax": ("+12025550101", "+12025550102", "+12025550103"),
    r"date_time|at|time|timestamp": ("2027-03-08T09:00:00Z", "2027-03-09T14:30:00Z", "2027-03-10T11:15:00Z"),
    r"date|day|on|date_[a-z]+": ("2027-03-08", "2027-03-09", "2027-03-10"),
    r"ur[li]|link|website": ("https://example.com/1", "https://example.com/2", "https://example.com/3"),
    r"uuid|guid": tuple(f"00000000-0000-4000-8000-00000000000{number}" for number in (1, 2, 3)),
    r"(first|given)_name": ("Ada", "Ben", "Cora"),
    r"(last|family)_name|surname": ("Quill", "Okoro", "Lind"),
    r"(full|customer|contact)_name": ("Ada Quill", "Ben Okoro", "Cora Lind"),
    r"user_?name|login": ("aquill", "bokoro", "clind"),
    r"street|address": ("12 Sample Street", "48 Example Road", "7 Model Lane"),
    r"city|town": ("Ashford", "Brookvale", "Corwick"),
    r"zip|(postal|post|zip)_?code": ("01234", "02345", "03456"),
    r"country(_code)?": ("US", "GB", "NO"),
    r"currency": ("USD", "USD", "USD"),
    r"status|state": ("active", "pending", "active"),
    r"name|title": ("Juniper", "Marlow", "Saffron"),
}
_PATTERNS = [(re.compile(f"(?:^|_)(?:{pattern})$"), values) for pattern, values in _TEXTS.items()]


def made_up(name: str, schema: Schema, index: int, depth: int = 0) -> Any:
    """A plausible value for the row with this index. The first row takes the schema's own example."""
    examples = [each for each in schema.examples if schema.allows(each) and not mentions_clock(each)]
    if examples and index == 0:
        return examples[0]
    if choices := [each for each in schema.choices if not mentions_clock(each)]:
        return choices[index % len(choices)]
    if schema.type == "object":
        if depth >= 2:
            return {}
        fields = list(schema.properties.items())[:_MOST_NESTED_FIELDS]
        return {field: made_up(field, each, index, depth + 1) for field, each in fields}
    if schema.type == "array":
        if depth >= 1 or schema.items.type is None:
            return []
        return [made_up(singular(snake(name)), schema.items, index, depth + 1)]
    if schema.type == "boolean":
        return index == 1
    if schema.type in ("integer", "number"):
        if examples and not snake(name).endswith("id"):
            return examples[0]
        return _number(name, schema, index)
    return _text(name, str(schema.keywords.get("format", "")), index, examples)


def _number(name: str, schema: Schema, index: int) -> Any:
    words = snake(name).split("_")
    number: Any = index % MADE_UP_ROWS + 1
    if words[-1] == "id":
        number += 100
    elif not _MONEY_WORDS.isdisjoint(words):
        number *= 25
    if is_number(schema.keywords.get("minimum")):
        number = max(number, schema.keywords["minimum"])
    if is_number(schema.keywords.get("maximum")):
        number = min(number, schema.keywords["maximum"])
    return number


def _text(name: str, format_: str, index: int, examples: list[Any]) -> Any:
    words = snake(name)
    for clue in (snake(format_), words):
        for pattern, values in _PATTERNS:
            if pattern.search(clue):
                return values[index % len(values)]
    if words.endswith("id"):
        return f"{words.rpartition('_')[0] or 'id'}-{index + 1}"
    if examples:
        return examples[0]
    return f"{words.replace('_', ' ') or 'value'} {index + 1}"


class Seed:
    """The rows of every table, with each reference pointing at a row that is there."""

    def __init__(self, tables: Tables, filtered: dict[Table, set[str]]) -> None:
        """`filtered` has the fields that tools test, which some row must have."""
        self._tables = tables
        self.rows = {table: _example_rows(table) or _made_up_rows(table) for table in tables.by_name.values()}
        # Parents come first, so a row that takes its parent's key finds that settled.
        for table, rows in self.rows.items():
            if parent := table.scopes.get(table.key):
                del rows[len(self.rows[parent]) :]
                for row, owner in zip(rows, self.rows[parent], strict=False):
                    row[table.key] = owner[parent.key]
        for table, rows in self.rows.items():
            for index, row in enumerate(rows):
                self._connect(table, row, index)
            for field in sorted(filtered.get(table, set()) - rows[0].keys()):
                if not any(field in row for row in rows):
                    rows[0][field] = made_up(field, table.fields[field], 0)

    def _connect(self, table: Table, row: dict[str, Any], index: int) -> None:
        pointers = {
            field: other
            for field, value in row.items()
            if _is_key(value) and (other := self._tables.keyed_by(field)) and other is not table
        }
        for field, other in (pointers | table.scopes).items():
            if field == table.key:
                continue
            if other is None:
                if not _is_key(row.get(field)):
                    row[field] = _made_up_scope(table, field)
                continue
            keys = [each[other.key] for each in self.rows[other]]
            if row.get(field) not in keys:
                row[field] = keys[index % len(keys)]


def _made_up_scope(table: Table, field: str) -> Any:
    """A value for a field that a path parameter must match, and that is no table's key."""
    if field in table.fields:
        value = made_up(field, table.fields[field], 0)
        if _is_key(value):
            return value
    return f"{snake(field)}-1"


def _row_count(table: Table) -> int:
    return 1 if table.has_one_row else MADE_UP_ROWS


def _is_key(value: Any) -> bool:
    return (isinstance(value, str) and value != "") or is_number(value)


def _example_rows(table: Table) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    usable = [example for example in table.examples if not mentions_clock(example)]
    if not table.has_one_row:
        for example in usable:
            key = next((value for name, value in example.items() if bare(name) == bare(table.key)), None)
            if _is_key(key) and len(rows) < MOST_EXAMPLE_ROWS:
                rows.setdefault(as_text(key), {table.key: key, **example})
    if not rows:
        for index, example in enumerate(usable[: _row_count(table)]):
            rest = {name: value for name, value in example.items() if name != table.key}
            rows[str(index)] = {table.key: _made_up_key(table, index), **rest}
    if rows:
        table.notes.append("These rows are the document's examples. Add what your scenarios need.")
    return list(rows.values())


def _made_up_rows(table: Table) -> list[dict[str, Any]]:
    source = "from the schema" if table.fields else "with no schema to go by"
    table.notes.append(f"These rows are made up {source}. Replace them with what your scenarios need.")
    rows: dict[str, dict[str, Any]] = {}
    for index in range(_row_count(table)):
        key = _made_up_key(table, index)
        fields = {name: made_up(name, schema, index) for name, schema in table.fields.items() if name != table.key}
        rows.setdefault(as_text(key), {table.key: key, **fields})
    return list(rows.values())


def _made_up_key(table: Table, index: int) -> Any:
    if table.has_one_row:
        return ONLY_KEY
    in_paths = (each for route in table.routes for each in route.operation.inputs if each.name == route.key_param)
    schema = table.fields.get(table.key) or next((each.schema for each in in_paths), None)
    fallback = f"{table.name}-{index + 1}"
    if schema is None:
        return fallback
    if schema.examples and not schema.choices and (numbered := _NUMBERED.fullmatch(as_text(schema.examples[0]))):
        prefix, digits = numbered.groups()
        # The example's own key stays free, so that creating the example record works.
        following = prefix + str(int(digits) + index + 1).zfill(len(digits))
        if schema.type == "integer" and following.isdigit():
            return int(following)
        return following
    key = made_up(table.key, schema, index + MADE_UP_ROWS)
    if not _is_key(key) or key in schema.examples or _FILLER.fullmatch(as_text(key)):
        return fallback
    return key
