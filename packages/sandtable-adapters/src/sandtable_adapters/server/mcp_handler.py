"""The `/mcp` route. MCP's SDK is slow to import, so it is loaded only when a client first comes here."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from starlette.types import ASGIApp

from sandtable_adapters.server.sessions import ServedWorld
from sandtable_adapters.server.web import Refusal, ServedRequest

if TYPE_CHECKING:
    from sandtable_adapters.server.mcp_server import McpServer

_INVALID_REQUEST = -32600


class McpHandler:
    """The handler of `/mcp`, which finds the session and leaves the answer to the SDK."""

    def __init__(self, world: ServedWorld) -> None:
        self._world = world

    @cached_property
    def _server(self) -> "McpServer":
        from sandtable_adapters.server.mcp_server import McpServer

        return McpServer(self._world.compiled.domain.name)

    async def handle(self, request: ServedRequest) -> ASGIApp:
        # An agent that connects as it starts up may shake hands and list the tools before any session is open.
        session = self._world.named_session(request)
        if session is None and len(self._world.sessions) > 0:
            session = self._world.session(request)
        message = request.json_object()
        if session is None and message.get("method") == "tools/call":
            session = self._world.session(request)
        return partial(self._server.respond, request.content, session, self._world.tool_specs(session))


def as_json_rpc(refusal: Refusal) -> dict[str, Any]:
    """A refusal in the only shape in which an MCP client shows its reason."""
    return {"jsonrpc": "2.0", "id": None, "error": {"code": _INVALID_REQUEST, "message": refusal.reason}}
