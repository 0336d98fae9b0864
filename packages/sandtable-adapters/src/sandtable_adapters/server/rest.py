"""Tool calls over REST, where an error has a status of its own."""

import math
from typing import Any

from starlette.responses import Response

from sandtable_adapters.server.arguments import arguments_in
from sandtable_adapters.server.served_world import ServedWorld
from sandtable_adapters.server.web import WITHOUT_BODY, JsonResponse, ServedRequest
from sandtable_adapters.server.webhook import WebhookHandlers
from sandtable_engine.trial import ToolResult
from sandtable_spec.domain import Tool


class RestHandlers:
    """The handlers of `/tools/<name>` and of the tools' own routes."""

    def __init__(self, world: ServedWorld, webhook: WebhookHandlers) -> None:
        self._world = world
        self._webhook = webhook

    async def by_name(self, request: ServedRequest) -> Response:
        name = request.path_params["name"]
        arguments = await arguments_in(request, self._world.compiled.tools.get(name))
        return await self._call(request, name, arguments)

    async def own_route(self, request: ServedRequest, tool: Tool) -> Response:
        arguments = await arguments_in(request, tool, tool.http)
        if isinstance(arguments, dict):
            arguments |= request.path_params
        return await self._call(request, tool.name, arguments, tool.http.status if tool.http else 200)

    async def _call(
        self, request: ServedRequest, name: str, arguments: dict[str, Any] | str, status: int = 200
    ) -> Response:
        # A voice platform sends its own envelope to whatever address its tool has.
        if isinstance(arguments, dict) and self._webhook.is_from_platform(name, arguments):
            return await self._webhook.call_tool(request, name, arguments)
        session = self._world.session_for_tool_call(request)
        return _response(await session.call(name, arguments, "rest"), status)


def _response(result: ToolResult, success_status: int) -> Response:
    if result.ok and success_status in WITHOUT_BODY:
        return Response(status_code=success_status)
    if result.ok:
        return JsonResponse(result.shared, success_status)
    headers = {}
    if result.retry_after is not None:
        headers["Retry-After"] = str(math.ceil(result.retry_after))
    return JsonResponse({"error": result.error}, result.status, headers)
