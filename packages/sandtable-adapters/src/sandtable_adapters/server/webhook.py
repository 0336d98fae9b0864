"""Tool calls as a webhook. Voice platforms read a tool's error to the model only if it comes with status 200."""

from typing import Any

from sandtable_adapters.server.arguments import arguments_in
from sandtable_adapters.server.sessions import ServedWorld
from sandtable_adapters.server.web import JsonResponse, Refusal, ServedRequest
from sandtable_engine.trial import ToolResult
from sandtable_spec.domain import Tool

_ENVELOPE_KEYS = ("arguments", "args")


class WebhookHandlers:
    """The handlers of `/webhook` and `/webhook/<name>`."""

    def __init__(self, world: ServedWorld) -> None:
        self._world = world

    async def named_in_body(self, request: ServedRequest) -> JsonResponse:
        session = self._world.session(request)
        sent = request.json_object()
        name = sent.get("name")
        if not name or not isinstance(name, str):
            raise Refusal(400, 'Send {"name": "<tool>", "arguments": {…}}, or the arguments to /webhook/<tool>.')
        arguments = sent.get("arguments", sent.get("args"))
        return _response(await session.call(name, arguments, "webhook"))

    async def named_in_path(self, request: ServedRequest) -> JsonResponse:
        session = self._world.session(request)
        name = request.path_params["name"]
        tool = self._world.compiled.tools.get(name)
        sent = await arguments_in(request, tool)
        if isinstance(sent, str):  # the body is no JSON object, which is the request's fault and not the tool's
            return _response(await session.call(name, sent, "webhook"), error_status=400)
        return _response(await session.call(name, _unwrapped(sent, name, tool), "webhook"))


def _unwrapped(sent: dict[str, Any], name: str, tool: Tool | None) -> Any:
    """The arguments, sent bare or in an envelope. A key that is one of the tool's params is no part of an envelope."""
    params = tool.params if tool else ()
    for key in _ENVELOPE_KEYS:
        if key in sent and key not in params:
            return sent[key]
    if sent.get("name") == name and "name" not in params:  # an envelope with no arguments in it
        del sent["name"]
    return sent


def _response(result: ToolResult, error_status: int = 200) -> JsonResponse:
    if result.ok:
        return JsonResponse(result.shared)
    return JsonResponse({"error": result.error}, error_status)
