"""The document's operations, read into one form whether it is OpenAPI 3 or Swagger 2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from sandtable_adapters.tool_schemas.flattening import Schema, SchemaReader
from sandtable_adapters.tool_schemas.references import SchemaFile, as_list, as_map, plain_text

PLACEHOLDER = re.compile(r"\{([^{}/]*)\}|(?<=/):([\w-]+)")
_SERVED = ("get", "post", "put", "patch", "delete")
_UNSERVED = ("head", "options", "trace", "query")
# Every operation can fail in these ways, and no agent is at fault.
_ROUTINE_ERRORS = ("401", "429")
# Parts of the names of the media types whose fields can be read, best first.
_READABLE_MEDIA = ("json", "form", "*/*")


@dataclass
class Input:
    """One thing that a request carries, under the API's own name."""

    name: str
    place: str
    """path, query, body, header or cookie."""
    schema: Schema
    required: bool
    description: Any


@dataclass
class Payload:
    """The body of a request or of a response."""

    schema: Schema
    examples: list[Any] = field(default_factory=list)
    media: str = ""
    """Its media type, if that is neither JSON nor a form."""


@dataclass
class Operation:
    """One method on one path."""

    method: str
    path: str
    node: dict[str, Any]
    inputs: list[Input]
    body: Payload
    response: Payload
    errors: list[str]
    status: int
    """The status of a success."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def path_param_names(path: str) -> list[str]:
    """The names of a path's parameters, whether they are written `{id}` or `:id`."""
    return [braced or after_colon for braced, after_colon in PLACEHOLDER.findall(path)]


def read_operations(api: SchemaFile, include: Sequence[str]) -> tuple[list[Operation], dict[str, str], list[str]]:
    """The operations that can be tools, the reason for each that cannot, and those that `include` does not match."""
    reader = _Reader(api)
    operations = []
    left_out = {}
    not_included = []
    for path, node in as_map(api.data.get("paths")).items():
        if path.startswith("x-"):
            continue
        if include and not any(fnmatchcase(path, "/" + glob.lstrip("/")) for glob in include):
            methods = [method.upper() for method in as_map(node) if method in _SERVED + _UNSERVED] or ["*"]
            not_included += [f"{method} {path}" for method in methods]
            continue
        item = api.follow(node) | as_map(node)
        for method in item:
            if method.lower() in _SERVED:
                operations.append(reader.operation(method.upper(), path, item, api.follow(item[method])))
            elif method.lower() in _UNSERVED:
                left_out[f"{method.upper()} {path}"] = f"the served world has no {method.upper()} routes"
    for name in as_map(api.data.get("webhooks")) | as_map(api.data.get("x-webhooks")):
        left_out[f"webhook {name}"] = "the API sends it, so no agent calls it"
    return operations, left_out, not_included


class _Reader:
    def __init__(self, api: SchemaFile) -> None:
        self._api = api
        self._schemas = SchemaReader(api)

    def operation(self, method: str, path: str, item: dict[str, Any], node: dict[str, Any]) -> Operation:
        given = map(self._api.follow, as_list(item.get("parameters")) + as_list(node.get("parameters")))
        parameters = {(str(each.get("in")), str(each.get("name"))): each for each in given if each.get("name")}
        in_body = (each for (place, _), each in parameters.items() if place == "body")  # as Swagger 2 gives it
        body = self._payload(next(in_body, node.get("requestBody")))
        responses = {code: self._api.follow(each) for code, each in as_map(node.get("responses")).items()}
        response = self._response(responses)
        errors = [
            f"{code} {plain_text(each.get('description'), 120).rstrip('.')}".strip()
            for code, each in responses.items()
            if code.startswith("4") and code not in _ROUTINE_ERRORS
        ]
        inputs = list(self._inputs(path, parameters, body.schema))
        return Operation(method, path, node, inputs, body, response, errors, _success_status(responses))

    def _response(self, responses: dict[str, Any]) -> Payload:
        """The first successful response that says what it holds."""
        successes = [self._payload(responses[code]) for code in sorted(responses) if code.startswith("2")]
        if not successes:
            return self._payload(responses.get("default"))
        for payload in successes:
            if payload.schema.type or payload.examples or payload.media:
                return payload
        return Payload(self._schemas.anything)

    def _inputs(self, path: str, parameters: dict[tuple[str, str], Any], body: Schema) -> Iterator[Input]:
        # The path says which of its parameters there are, whatever the list claims.
        for name in dict.fromkeys(path_param_names(path)):
            yield self._input(name, "path", {**parameters.get(("path", name), {}), "required": True})
        for (place, name), parameter in parameters.items():
            if place == "formData":
                yield self._input(name, "body", parameter)
            elif place not in ("path", "body"):
                yield self._input(name, place, parameter)
        for name, schema in body.properties.items():
            if schema.keywords.get("readOnly") is not True:
                yield Input(name, "body", schema, name in body.required, schema.keywords.get("description"))

    def _input(self, name: str, place: str, parameter: dict[str, Any]) -> Input:
        if "schema" in parameter or "content" in parameter:
            schema = self._payload(parameter).schema
        else:
            schema = self._schemas.read(parameter)  # Swagger 2 puts the keywords on the parameter itself
        description = parameter.get("description") or schema.keywords.get("description")
        return Input(name, place, schema, parameter.get("required") is True, description)

    def _payload(self, node: Any) -> Payload:
        holder = self._api.follow(node)
        if content := as_map(holder.get("content")):
            media = min(content, key=_preference)
            holder = as_map(content[media])
            named = [self._api.follow(each).get("value") for each in as_map(holder.get("examples")).values()]
        else:
            media = "json"
            named = list(as_map(holder.get("examples")).values())
        # A draft can do without a field's schema, but not without that of a whole record.
        self._api.follow(self._api.follow(holder.get("schema")).get("items"))
        schema = self._schemas.read(holder.get("schema"))
        is_readable = bool(schema.properties) or _preference(media) < len(_READABLE_MEDIA)
        if schema.is_file or not is_readable:
            return Payload(self._schemas.anything, media="a file" if media == "json" else media)
        examples = [holder.get("example"), *named, *schema.examples]
        return Payload(schema, [example for example in examples if example is not None])


def _success_status(responses: dict[str, Any]) -> int:
    """The lowest that is listed, which is one with a body if there is any."""
    return min((int(code) for code in responses if re.fullmatch("2[0-9][0-9]", code)), default=200)


def _preference(media: str) -> int:
    for rank, mark in enumerate(_READABLE_MEDIA):
        if mark in media.lower():
            return rank
    return len(_READABLE_MEDIA)
