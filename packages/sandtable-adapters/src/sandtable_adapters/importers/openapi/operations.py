"""The document's operations, read into one form whether it is OpenAPI 3 or Swagger 2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from sandtable_adapters.importers.openapi.document import Api, listing, mapping, prose
from sandtable_adapters.importers.openapi.schemas import Schema, SchemaReader

PLACEHOLDER = re.compile(r"\{([^{}/]*)\}|(?<=/):([\w-]+)")
NOT_INCLUDED = "no --include matches it"
_SERVED = ("get", "post", "put", "patch", "delete")
_UNSERVED = ("head", "options", "trace", "query")
# Every operation can fail in these ways, and no agent is at fault.
_ROUTINE_ERRORS = ("401", "429")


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
    schema: Schema
    examples: list[Any] = field(default_factory=list)
    media: str = ""
    """Its media type, if that is neither JSON nor a form."""


@dataclass
class Operation:
    method: str
    path: str
    node: dict[str, Any]
    inputs: list[Input]
    body: Payload
    response: Payload
    errors: list[str]

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def read_operations(api: Api, include: Sequence[str]) -> tuple[list[Operation], dict[str, str]]:
    """The operations that can be tools, and the reason for each of the others."""
    reader, operations, left_out = _Reader(api), [], dict[str, str]()
    for path, node in mapping(api.data.get("paths")).items():
        if path.startswith("x-"):
            continue
        if include and not any(fnmatchcase(path, "/" + glob.lstrip("/")) for glob in include):
            methods = [method.upper() for method in mapping(node) if method in _SERVED + _UNSERVED] or ["*"]
            left_out |= {f"{method} {path}": NOT_INCLUDED for method in methods}
            continue
        item = api.follow(node) | mapping(node)
        for method in item:
            if method.lower() in _SERVED:
                operations.append(reader.operation(method.upper(), path, item, api.follow(item[method])))
            elif method.lower() in _UNSERVED:
                left_out[f"{method.upper()} {path}"] = f"the served world has no {method.upper()} routes"
    for name in mapping(api.data.get("webhooks")) | mapping(api.data.get("x-webhooks")):
        left_out[f"webhook {name}"] = "the API sends it, so no agent calls it"
    return operations, left_out


class _Reader:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._schemas = SchemaReader(api)

    def operation(self, method: str, path: str, item: dict[str, Any], node: dict[str, Any]) -> Operation:
        given = map(self._api.follow, listing(item.get("parameters")) + listing(node.get("parameters")))
        parameters = {(str(each.get("in")), str(each.get("name"))): each for each in given if each.get("name")}
        in_body = [each for (place, _), each in parameters.items() if place == "body"]
        body = self._payload(in_body[0] if in_body else node.get("requestBody"))
        responses = {code: self._api.follow(each) for code, each in mapping(node.get("responses")).items()}
        successes = [self._payload(responses[code]) for code in sorted(responses) if code.startswith("2")]
        response = next((each for each in successes if each.schema.type or each.examples or each.media), None)
        if not successes:
            response = self._payload(responses.get("default"))
        errors = [
            f"{code} {prose(each.get('description'), 120).rstrip('.')}".strip()
            for code, each in responses.items()
            if code.startswith("4") and code not in _ROUTINE_ERRORS
        ]
        inputs = list(self._inputs(path, parameters, body.schema))
        return Operation(method, path, node, inputs, body, response or Payload(self._schemas.anything), errors)

    def _inputs(self, path: str, parameters: dict[tuple[str, str], Any], body: Schema) -> Iterator[Input]:
        # The path says which of its parameters there are, whatever the list claims.
        for name in dict.fromkeys(braced or after_colon for braced, after_colon in PLACEHOLDER.findall(path)):
            yield self._input(name, "path", {**parameters.get(("path", name), {}), "required": True})
        for (place, name), parameter in parameters.items():
            if place not in ("path", "body"):
                yield self._input(name, "body" if place == "formData" else place, parameter)
        for name, schema in body.properties.items():
            if schema.keywords.get("readOnly") is not True:
                yield Input(name, "body", schema, name in body.required, schema.keywords.get("description"))

    def _input(self, name: str, place: str, parameter: dict[str, Any]) -> Input:
        has_schema = "schema" in parameter or "content" in parameter
        schema = self._payload(parameter).schema if has_schema else self._schemas.read(parameter)
        description = parameter.get("description") or schema.keywords.get("description")
        return Input(name, place, schema, parameter.get("required") is True, description)

    def _payload(self, node: Any) -> Payload:
        holder = self._api.follow(node)
        if content := mapping(holder.get("content")):
            media = min(content, key=_preference)
            holder = mapping(content[media])
            named = [self._api.follow(each).get("value") for each in mapping(holder.get("examples")).values()]
        else:
            media, named = "json", list(mapping(holder.get("examples")).values())
        # A draft can do without a field's schema, but not without that of a whole record.
        self._api.follow(self._api.follow(holder.get("schema")).get("items"))
        schema = self._schemas.read(holder.get("schema"))
        if schema.is_file or (_preference(media) == 3 and not schema.properties):
            return Payload(self._schemas.anything, media="a file" if media == "json" else media)
        return Payload(schema, [each for each in (holder.get("example"), *named, *schema.examples) if each is not None])


def _preference(media: str) -> int:
    return next((rank for rank, mark in enumerate(("json", "form", "*/*")) if mark in media.lower()), 3)
