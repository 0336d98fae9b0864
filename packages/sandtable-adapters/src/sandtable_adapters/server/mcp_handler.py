"""The `/mcp` route. MCP's SDK is slow to import, so it is loaded only when a client first comes here."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from starlette.types import ASGIApp

from sandtable_adapters.server.served_world import ServedWorld
from sandtable_adapters.server.session_manager import SessionManager
from sandtable_adapters.server.sessions import GONE, Session, new_id
from sandtable_adapters.server.verdicts import verdict_of
from sandtable_adapters.server.web import JsonResponse, Refusal, ServedRequest

if TYPE_CHECKING:
    from sandtable_adapters.server.mcp_server import McpServer

_INVALID_REQUEST = -32600
_METHOD_NOT_FOUND = -32601
_CONNECTION_HEADER = "mcp-session-id"


class McpHandler:
    """The handler of `/mcp`, which finds the session and leaves the answer to the SDK.

    Under `serve`, a connection to the bare route has a world of its own, unless a shared session is open. That world
    opens with its first tool call, since many clients connect once just to list the tools.
    """

    def __init__(self, world: ServedWorld) -> None:
        self._world = world
        self._connections: set[str] = set()
        self._sharing: set[str] = set()
        """The connections that have used a shared session. They outlive it, and go on to the next."""

    @cached_property
    def _server(self) -> "McpServer":
        from sandtable_adapters.server.mcp_server import McpServer

        return McpServer(self._world.compiled.domain.name)

    async def handle(self, request: ServedRequest) -> ASGIApp:
        manager = self._world.manager
        if manager is None or request.session_id is not None or request.call_id:
            return self._respond(request, self._session(request))
        if connection := request.headers.get(_CONNECTION_HEADER):
            return self._on_connection(request, connection, manager)
        if not self._world.sessions.has_shared:
            message = request.json_object()
            if message.get("method") == "initialize":
                connection = new_id()
                self._connections.add(connection)
                return self._respond(request, None, {_CONNECTION_HEADER: connection})
            if message.get("method") == "server/discover":
                # The protocol that begins this way has no connections. Clients fall back to the one that does.
                error = {"code": _METHOD_NOT_FOUND, "message": "Begin with `initialize`, to get a world of your own."}
                return JsonResponse({"jsonrpc": "2.0", "id": message.get("id"), "error": error})
        return self._respond(request, self._session(request))

    def _on_connection(self, request: ServedRequest, connection: str, manager: SessionManager) -> ASGIApp:
        if connection not in self._connections or manager.has_ended(connection):
            self._connections.discard(connection)
            raise Refusal(404, GONE)
        session = manager.open_session_of(connection)
        if request.method == "DELETE":
            self._connections.remove(connection)
            self._sharing.discard(connection)
            if session is None:
                return JsonResponse({"ignored": "This connection called no tool in a world of its own."})
            return JsonResponse(verdict_of(session, manager.end(session, None)))
        if session is None and (self._world.sessions.has_shared or connection in self._sharing):
            if _is_tool_call(request):
                self._sharing.add(connection)
            return self._respond(request, self._session(request))
        request.call_id = connection
        if session is None and _is_tool_call(request):
            session = manager.open(call_id=connection, session_id=connection)
        return self._respond(request, session)

    def _session(self, request: ServedRequest) -> Session | None:
        """An agent that connects as it starts up may shake hands and list the tools before any session is open."""
        manager = self._world.manager
        if _is_tool_call(request):
            return self._world.session_for_tool_call(request)
        if request.session_id is not None:
            return self._world.session(request)
        if manager and request.call_id:
            return manager.open_session_of(request.call_id)
        if self._world.sessions.has_shared:
            return self._world.session(request)
        return None

    def _respond(
        self, request: ServedRequest, session: Session | None, headers: dict[str, str] | None = None
    ) -> ASGIApp:
        expects_a_call = _is_tool_call(request)
        tools = self._world.tool_specs(session)
        return partial(self._server.respond, request.content, session, tools, headers or {}, expects_a_call)


def _is_tool_call(request: ServedRequest) -> bool:
    return request.json_object().get("method") == "tools/call"


def as_json_rpc(refusal: Refusal) -> dict[str, Any]:
    """A refusal in the only shape in which an MCP client shows its reason."""
    return {"jsonrpc": "2.0", "id": None, "error": {"code": _INVALID_REQUEST, "message": refusal.reason}}
