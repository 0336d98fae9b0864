"""What the server says of itself. It is drawn from the tools alone, so no task or session can show in it."""

from typing import Any

from sandtable_adapters.server.routes import PLACEHOLDER, placeholders
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import __version__
from sandtable_spec.domain import HttpRoute

_RESPONSES = {
    "200": {"description": "The tool's result.", "content": {"application/json": {"schema": {}}}},
    "default": {
        "description": "400: bad arguments. 404: no such row. 409: the tool refused. 429 or 5xx: it is unavailable.",
        "content": {"application/json": {"schema": {"type": "object", "properties": {"error": {"type": "string"}}}}},
    },
}


def index(compiled: CompiledDomain, specs: list[dict[str, Any]], url: str) -> dict[str, Any]:
    tools = []
    for spec in specs:
        own = compiled.tools[spec["name"]].http
        tools.append(spec | {"routes": [f"POST /tools/{spec['name']}", *([f"{own.method} {own.path}"] if own else [])]})
    addresses = {
        "url": url,
        **{name.removesuffix(".json"): f"{url}/{name}" for name in ("mcp", "webhook", "openapi.json")},
    }
    return {"domain": compiled.domain.name, "sandtable": __version__, **addresses, "tools": tools}


def openapi(compiled: CompiledDomain, specs: list[dict[str, Any]], url: str, *, needs_token: bool) -> dict[str, Any]:
    """One operation a tool, so that a framework which imports this gets each tool once: its own route if it has one."""
    paths: dict[str, dict[str, Any]] = {}
    taken = set()
    for spec in specs:
        route = compiled.tools[spec["name"]].http
        if route is None or (shape := (route.method, PLACEHOLDER.sub("{}", route.path))) in taken:
            route = HttpRoute(method="POST", path=f"/tools/{spec['name']}")
        else:
            taken.add(shape)
        path = PLACEHOLDER.sub(lambda found: f"{{{found[1] or found[2]}}}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = _operation(spec, route)
    document: dict[str, Any] = {
        "openapi": "3.1.0",
        "info": {"title": compiled.domain.name, "version": __version__},
        "servers": [{"url": url}],
        "paths": paths,
    }
    if needs_token:
        document["components"] = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
        document["security"] = [{"token": []}]
    return document


def _operation(spec: dict[str, Any], route: HttpRoute) -> dict[str, Any]:
    schema = spec["input_schema"]
    left, required = dict(schema["properties"]), set(schema["required"])
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": left.pop(name)}
        for name in dict.fromkeys(placeholders(route.path))
    ]
    body = left.pop(route.body) if route.body in left else None
    outside = {param: name for name, param in route.names.items()}
    fields = {outside.get(name, name): field for name, field in left.items()}
    needed = [outside.get(name, name) for name in left if name in required]
    if body is None and fields and route.method not in ("GET", "DELETE"):
        body = schema | {"properties": fields, "required": needed}
    else:
        parameters += [
            {"name": name, "in": "query", "required": name in needed, "schema": field} for name, field in fields.items()
        ]
    operation = {"operationId": spec["name"], "description": spec["description"], "parameters": parameters}
    if body is not None:
        is_required = route.body in required if route.body else bool(needed)
        operation["requestBody"] = {"required": is_required, "content": {"application/json": {"schema": body}}}
    return operation | {"responses": _RESPONSES}
