"""Finding the records in a response, inside whatever envelope they come in."""

from dataclasses import dataclass
from typing import Any

from sandtable_adapters.importers.names import bare, singular, snake
from sandtable_adapters.importers.openapi.document import listing, mapping
from sandtable_adapters.importers.openapi.operations import Payload
from sandtable_adapters.importers.openapi.schemas import Schema

ID_NAMES = ("id", "sid", "uuid", "uid", "guid", "gid")
_ENVELOPE_NAMES = ("data", "items", "results", "result", "records", "value", "values", "entries", "content", "embedded")
_ASIDES = ("errors", "warnings", "links", "messages")


@dataclass
class Records:
    schema: Schema
    """Of one record."""
    examples: list[dict[str, Any]]
    is_list: bool


def records_in(payload: Payload, noun: str, *, expects_list: bool) -> Records:
    """Unwrap `{data: [...]}`, `{order: {...}}` and the like. The noun is what the path calls the records."""
    schema, values = payload.schema, payload.examples
    for _ in range(2):  # as in {data: {items: [...]}}
        if (name := _wrapped_field(schema, noun, expects_list)) is None:
            break
        schema = schema.properties[name]
        values = [mapping(value).get(name) for value in values] + schema.examples
    if schema.type is None and expects_list:
        values = [_list_in(value) for value in values]
    is_list = schema.type == "array" or (schema.type is None and any(isinstance(value, list) for value in values))
    if is_list:
        schema = schema.items
        values = [item for value in values for item in listing(value)] + schema.examples
    return Records(schema, [value for value in values if value and isinstance(value, dict)], is_list)


def is_wrapper_name(name: str, noun: str) -> bool:
    return snake(name) in _ENVELOPE_NAMES or bare(singular(snake(name))) == bare(singular(noun))


def _wrapped_field(schema: Schema, noun: str, expects_list: bool) -> str | None:
    fields = schema.properties
    if any(snake(name) in ID_NAMES for name in fields):
        return None
    lists = [name for name, each in fields.items() if each.type == "array" and each.items.type in ("object", None)]
    objects = [name for name, each in fields.items() if each.properties]
    named = [name for name in (lists if expects_list else []) + objects if is_wrapper_name(name, noun)]
    if named:
        return named[0] if expects_list or len(fields) <= 4 else None
    lists = [name for name in lists if snake(name) not in _ASIDES]
    is_paged = any(word in bare(name) for name in fields for word in ("page", "cursor", "hasmore", "next", "count"))
    return lists[0] if expects_list and len(lists) == 1 and (is_paged or len(fields) <= 4) else None


def _list_in(example: Any) -> Any:
    """With no schema to go by, an example whose only list holds objects is taken for an envelope."""
    lists = [value for value in mapping(example).values() if listing(value) and isinstance(value[0], dict)]
    return lists[0] if len(lists) == 1 and "id" not in example else example
