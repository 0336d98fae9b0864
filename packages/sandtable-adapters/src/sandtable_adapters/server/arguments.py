"""A call's arguments, gathered from a request's query and body. Checking and coercing them is the engine's job."""

import json
import re
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from sandtable_adapters.recorded.fields import decoded
from sandtable_adapters.server.web import ServedRequest, Unreadable
from sandtable_spec.domain import HttpRoute, Param, Tool

_MOST_FIELDS = 1000
# `metadata[why]`, `tags[]` or `items[0][sku]`. Anything deeper is left as a name, which no tool has.
_NESTED = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\]){1,10})")
# With a space after it, a comma is part of some text.
_BETWEEN_ITEMS = re.compile(r",(?! )")

_Fields = list[tuple[str, str]]


async def arguments_in(
    request: ServedRequest, tool: Tool | None, route: HttpRoute | None = None
) -> dict[str, Any] | str:
    """The arguments in a request. The body wins over the query.

    A body that is no object comes back as text, to be logged as a bad call.
    """
    names = route.names if route else {}
    arguments = {}
    if query := request.scope["query_string"]:
        arguments = _grouped(_urlencoded_fields(query), tool, names)
    body = request.content
    if not body.strip():
        return arguments

    content_type = request.headers.get("content-type", "")
    if content_type.lower().startswith("multipart/form-data"):
        return arguments | _grouped(await _multipart_fields(request), tool, names)
    # curl -d and urllib label whatever they send as a form, JSON included.
    if content_type.lower().startswith("application/x-www-form-urlencoded") and body.lstrip()[:1] not in b"{[":
        return arguments | _grouped(_urlencoded_fields(body), tool, names)

    body_param = route.body if route else None  # the one param that takes the whole body
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        if not body_param or "json" in content_type:
            return _as_text(body)
        data = _as_text(body)
    if body_param:
        return arguments | {body_param: data}
    if data is None:
        return arguments
    if not isinstance(data, dict):
        return _as_text(body)
    return arguments | dict(_renamed(data.items(), names))


def without_dropped_fields(arguments: Any, tool: Tool | None) -> Any:
    """The arguments without the fields that the tool's route maps to None, whichever route they came by.

    A voice platform adds such fields to what its model sent. A dotted name is a field inside an argument.
    """
    if tool is None or tool.http is None or not tool.http.names:
        return arguments
    for name, param in tool.http.names.items():
        if param is None and name not in tool.params:
            arguments = _without(decoded(arguments), name.split("."))
    return arguments


def _without(value: Any, path: list[str]) -> Any:
    name, *rest = path
    if isinstance(value, list):
        return [_without(item, path) if isinstance(item, dict) else item for item in value]
    if not isinstance(value, dict) or name not in value:
        return value
    if rest:
        return value | {name: _without(value[name], rest)}
    return {key: item for key, item in value.items() if key != name}


def _as_text(body: bytes) -> str:
    # Spelled out rather than replaced, so that broken bytes cannot turn into valid JSON and be run.
    return body.decode(errors="backslashreplace")


def _renamed(fields: Iterable[tuple[str, Any]], names: Mapping[str, str | None]) -> Iterator[tuple[str, Any]]:
    """The fields under their params' names. One that the route maps to None is dropped."""
    for name, value in fields:
        param = names.get(name, name)
        if param is not None:
            yield param, value


def _grouped(fields: _Fields, tool: Tool | None, names: Mapping[str, str | None]) -> dict[str, Any]:
    """A query's or a form's fields as arguments."""
    params = tool.params if tool else {}
    root = _Field()
    for name, value in fields:
        path = [name]
        nested = _NESTED.fullmatch(name)
        if nested and name not in params and name not in names:
            path = [nested[1], *nested[2][1:-1].split("][")]
        param = names.get(path[0], path[0])
        if param is not None:
            root.add([param, *path[1:]], value)
    return {name: field.value(params.get(name)) for name, field in root.inner.items()}


class _Field:
    """What a query or a form gives under one name: its values, and the fields in brackets after that name."""

    def __init__(self) -> None:
        self.given: list[str] = []
        self.inner: dict[str, _Field] = {}

    def add(self, path: list[str], value: str) -> None:
        field = self
        for key in path:
            field = field.inner.setdefault(key, _Field())
        field.given.append(value)

    def value(self, param: Param | None) -> Any:
        """A repeated field is a list. So is a lone value for an array, unless it is blank or itself a JSON list."""
        is_array = param is not None and param.type == "array"
        if self.inner:
            return self._nested(param, is_array=is_array)
        if len(self.given) > 1:
            return self.given
        if is_array and self.given[0][:1] not in ("", "["):
            return _BETWEEN_ITEMS.split(self.given[0])
        return self.given[0]

    def _nested(self, param: Param | None, *, is_array: bool) -> Any:
        if self.given:
            raise Unreadable(400, "A field is given both with brackets after its name and without.")
        if self.inner.keys() == {""} and not self.inner[""].inner:
            return self.inner[""].given
        if param and is_array and all(key.isdecimal() for key in self.inner):
            in_order = sorted(self.inner, key=lambda index: (len(index), index))
            return [self.inner[index].value(param.items) for index in in_order]
        properties = (param and param.properties) or {}
        return {key: field.value(properties.get(key)) for key, field in self.inner.items()}


def _urlencoded_fields(encoded: bytes) -> _Fields:
    # Starlette reads unescaped bytes as Latin-1, which would garble `curl -d name=José`.
    try:
        return parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Unreadable(400, f"A query or a form may have {_MOST_FIELDS:,} fields at most.") from None


async def _multipart_fields(request: ServedRequest) -> _Fields:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield request.content

    parser = MultiPartParser(request.headers, stream(), max_fields=_MOST_FIELDS, max_files=_MOST_FIELDS)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Unreadable(400, f"The body is not a valid form: {error.message}") from None
    fields = []
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):  # a file stands in the world as its name
            fields.append((name, value.filename or ""))
        else:
            fields.append((name, value))
    await form.close()
    return fields
