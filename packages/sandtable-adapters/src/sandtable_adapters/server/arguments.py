"""A call's arguments, gathered from a request's query and body. Checking and coercing them is the engine's job."""

import json
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl

from sandtable_adapters.server.wire import Refusal, Request
from sandtable_spec.domain import HttpRoute, Tool

_MOST_FIELDS = 1000


def arguments_in(request: Request, tool: Tool | None, route: HttpRoute | None = None) -> dict[str, Any] | str:
    """The body wins over the query. A body that is no object comes back as text, to be logged as a bad call."""
    names = route.names if route else {}
    query = request.scope["query_string"]
    arguments = _gathered(_form_fields(query), tool, names) if query else {}
    if not request.body.strip():
        return arguments
    if (fields := _body_fields(request)) is not None:
        return arguments | _gathered(fields, tool, names)
    try:
        data = json.loads(request.body)
    except (ValueError, RecursionError):
        if not (route and route.body) or b"json" in request.headers.get(b"content-type", b""):
            return _as_text(request.body)
        data = _as_text(request.body)
    if route and route.body:
        return arguments | {route.body: data}
    if not isinstance(data, dict | None):
        return _as_text(request.body)
    return arguments | dict(_renamed((data or {}).items(), names))


def _as_text(body: bytes) -> str:
    # Spelled out rather than replaced, so that broken bytes cannot turn into valid JSON and be run.
    return body.decode(errors="backslashreplace")


def _renamed(fields: Iterable[tuple[str, Any]], names: Mapping[str, str | None]) -> Iterable[tuple[str, Any]]:
    return ((param, value) for name, value in fields if (param := names.get(name, name)) is not None)


def _gathered(fields: list[tuple[str, str]], tool: Tool | None, names: Mapping[str, str | None]) -> dict[str, Any]:
    """A repeated field is a list, and so is a lone value for an array, unless it is blank or itself a JSON list."""
    values: dict[str, list[str]] = {}
    for name, value in _renamed(fields, names):
        values.setdefault(name, []).append(value)
    arrays = {name for name, param in tool.params.items() if param.type == "array"} if tool else ()
    return {
        name: given if len(given) > 1 or (name in arrays and given[0][:1] not in ("", "[")) else given[0]
        for name, given in values.items()
    }


def _body_fields(request: Request) -> list[tuple[str, str]] | None:
    """None unless it is a form."""
    kind = request.headers.get(b"content-type", b"")
    if kind.lower().startswith(b"multipart/form-data"):
        return _multipart_fields(kind, request.body)
    # curl -d and urllib label whatever they send as a form, JSON included.
    is_form = kind.lower().startswith(b"application/x-www-form-urlencoded") and request.body.lstrip()[:1] not in b"{["
    return _form_fields(request.body) if is_form else None


def _form_fields(encoded: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Refusal(400, f"A query or a form may have {_MOST_FIELDS:,} fields at most.") from None


def _multipart_fields(kind: bytes, body: bytes) -> list[tuple[str, str]]:
    """A file stands in the world as its name."""
    from python_multipart import parse_form

    fields: list[tuple[bytes | None, bytes | None]] = []
    try:
        parse_form(
            {"Content-Type": kind},
            BytesIO(body),
            lambda field: fields.append((field.field_name, field.value)),
            lambda file: fields.append((file.field_name, file.file_name)),
        )
    except ValueError as error:
        raise Refusal(400, f"The body is not a valid form: {error}") from None
    return [(_as_text(name or b""), _as_text(value or b"")) for name, value in fields]
