"""What the server says of itself. It is drawn from the tools alone, so no task or session can show in it."""

from typing import Any

from sandtable_adapters.server.domain_routes import PLACEHOLDER, placeholders
from sandtable_adapters.server.served_world import ServedWorld
from sandtable_adapters.server.web import WITHOUT_BODY, JsonResponse, ServedRequest
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import __version__
from sandtable_spec.domain import HttpRoute

_ERRORS = {
    "description": "400: bad arguments. 404: no such row. 409: the tool refused. 429 or 5xx: it is unavailable.",
    "content": {"application/json": {"schema": {"type": "object", "properties": {"error": {"type": "string"}}}}},
}


class DescriptionHandlers:
    """The handlers of `GET /` and `GET /openapi.json`."""

    def __init__(self, world: ServedWorld, *, needs_token: bool) -> None:
        self._world = world
        self._needs_token = needs_token

    async def index(self, request: ServedRequest) -> JsonResponse:
        specs, url = self._tools_and_url(request)
        return JsonResponse(_index(self._world.compiled, specs, url))

    async def openapi(self, request: ServedRequest) -> JsonResponse:
        specs, url = self._tools_and_url(request)
        return JsonResponse(_openapi(self._world.compiled, specs, url, needs_token=self._needs_token))

    def _tools_and_url(self, request: ServedRequest) -> tuple[list[dict[str, Any]], str]:
        session = self._world.named_session(request)
        url = request.origin
        if session:
            url = session.addresses(url)["url"]
        return self._world.tool_specs(session), url


def _index(compiled: CompiledDomain, specs: list[dict[str, Any]], url: str) -> dict[str, Any]:
    tools = []
    for spec in specs:
        routes = [f"POST /tools/{spec['name']}"]
        if own := compiled.tools[spec["name"]].http:
            routes.append(f"{own.method} {own.path}")
        tools.append(spec | {"routes": routes})
    return {
        "domain": compiled.domain.name,
        "sandtable": __version__,
        "url": url,
        "mcp": f"{url}/mcp",
        "webhook": f"{url}/webhook",
        "openapi": f"{url}/openapi.json",
        "tools": tools,
    }


def _openapi(compiled: CompiledDomain, specs: list[dict[str, Any]], url: str, *, needs_token: bool) -> dict[str, Any]:
    """One operation a tool, so that a framework which imports this gets each tool once: its own route if it has one."""
    paths: dict[str, dict[str, Any]] = {}
    taken = set()
    for spec in specs:
        route = compiled.tools[spec["name"]].http
        if route is None or (shape := (route.method, PLACEHOLDER.sub("{}", route.path))) in taken:
            route = HttpRoute(method="POST", path=f"/tools/{spec['name']}")
        else:
            taken.add(shape)
        path = PLACEHOLDER.sub(lambda found: "{" + (found[1] or found[2]) + "}", route.path)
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
    required = set(schema["required"])
    # Each param is taken out as it finds its place: in the path, as the whole body, or else as a field.
    unplaced = dict(schema["properties"])
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": unplaced.pop(name, {"type": "string"})}
        for name in dict.fromkeys(placeholders(route.path))
    ]
    body = unplaced.pop(route.body, None)
    http_names = {param: name for name, param in route.names.items()}
    fields = {http_names.get(name, name): field for name, field in unplaced.items()}
    needed = [http_names.get(name, name) for name in unplaced if name in required]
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
    success = {"description": "The tool's result.", "content": {"application/json": {"schema": {}}}}
    if route.status in WITHOUT_BODY:
        success = {"description": "The tool succeeded."}
    return operation | {"responses": {str(route.status): success, "default": _ERRORS}}
