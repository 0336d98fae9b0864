"""Tool calls over REST, where an error has a status of its own."""

import math

from sandtable_adapters.server.arguments import arguments_in
from sandtable_adapters.server.sessions import ServedWorld
from sandtable_adapters.server.web import JsonResponse, ServedRequest
from sandtable_engine.trial import ToolResult
from sandtable_spec.domain import Tool


class RestHandlers:
    """The handlers of `/tools/<name>` and of the tools' own routes."""

    def __init__(self, world: ServedWorld) -> None:
        self._world = world

    async def by_name(self, request: ServedRequest) -> JsonResponse:
        session = self._world.session(request)
        name = request.path_params["name"]
        arguments = await arguments_in(request, self._world.compiled.tools.get(name))
        return _response(await session.call(name, arguments, "rest"))

    async def own_route(self, request: ServedRequest, tool: Tool) -> JsonResponse:
        session = self._world.session(request)
        arguments = await arguments_in(request, tool, tool.http)
        if isinstance(arguments, dict):
            arguments |= request.path_params
        return _response(await session.call(tool.name, arguments, "rest"))


def _response(result: ToolResult) -> JsonResponse:
    if result.ok:
        return JsonResponse(result.shared)
    headers = {}
    if result.retry_after is not None:
        headers["Retry-After"] = str(math.ceil(result.retry_after))
    return JsonResponse({"error": result.error}, result.status, headers)
