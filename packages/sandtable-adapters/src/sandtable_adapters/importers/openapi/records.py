"""Finding the records in a response, inside whatever envelope they come in."""

from dataclasses import dataclass
from typing import Any

from sandtable_adapters.importers.names import bare, singular, snake
from sandtable_adapters.importers.openapi.operations import Payload
from sandtable_adapters.tool_schemas.flattening import Schema
from sandtable_adapters.tool_schemas.references import as_list, as_map

ID_NAMES = ("id", "sid", "uuid", "uid", "guid", "gid")
_ENVELOPE_NAMES = ("data", "items", "results", "result", "records", "value", "values", "entries", "content", "embedded")
_METADATA_NAMES = ("errors", "warnings", "links", "messages")
_PAGING_WORDS = ("page", "cursor", "hasmore", "next", "count")
_MOST_ENVELOPE_FIELDS = 4


@dataclass
class Records:
    """The record, or the list of them, that a request or a response carries."""

    schema: Schema
    """Of one record."""
    examples: list[dict[str, Any]]
    is_list: bool


def records_in(payload: Payload, noun: str, *, expects_list: bool) -> Records:
    """Unwrap `{data: [...]}`, `{order: {...}}` and the like. The noun is what the path calls the records."""
    schema = payload.schema
    values = payload.examples
    for _ in range(2):  # as in {data: {items: [...]}}
        if (name := _wrapped_field(schema, noun, expects_list)) is None:
            break
        schema = schema.properties[name]
        values = [as_map(value).get(name) for value in values] + schema.examples
    if schema.type is None and expects_list:
        values = [_list_in(value) for value in values]
    is_list = schema.type == "array" or (schema.type is None and any(isinstance(value, list) for value in values))
    if is_list:
        schema = schema.items
        values = [item for value in values for item in as_list(value)] + schema.examples
    return Records(schema, [value for value in values if value and isinstance(value, dict)], is_list)


def is_wrapper_name(name: str, noun: str) -> bool:
    """Whether a field of this name is likely to hold the records, as `data` or `orders` would hold orders."""
    return snake(name) in _ENVELOPE_NAMES or bare(singular(snake(name))) == bare(singular(noun))


def _wrapped_field(schema: Schema, noun: str, expects_list: bool) -> str | None:
    fields = schema.properties
    if any(snake(name) in ID_NAMES for name in fields):
        return None
    lists = [name for name, each in fields.items() if each.type == "array" and each.items.type in ("object", None)]
    objects = [name for name, each in fields.items() if each.properties]
    is_small = len(fields) <= _MOST_ENVELOPE_FIELDS
    if not expects_list:
        if not is_small:
            return None
        return next((name for name in objects if is_wrapper_name(name, noun)), None)
    for name in lists + objects:
        if is_wrapper_name(name, noun):
            return name
    lists = [name for name in lists if snake(name) not in _METADATA_NAMES]
    is_paged = any(word in bare(name) for name in fields for word in _PAGING_WORDS)
    if len(lists) == 1 and (is_paged or is_small):
        return lists[0]
    return None


def _list_in(example: Any) -> Any:
    """With no schema to go by, an example whose only list holds objects is taken for an envelope."""
    lists = [value for value in as_map(example).values() if as_list(value) and isinstance(value[0], dict)]
    if len(lists) == 1 and "id" not in example:
        return lists[0]
    return example
