"""The one ASGI app: which route a request is for, and how a tool's result is answered."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sandtable_adapters.server import description
from sandtable_adapters.server.arguments import arguments_in
from sandtable_adapters.server.guard import Guard
from sandtable_adapters.server.routes import Found, Routes, segments_of
from sandtable_adapters.server.sessions import Session, Sessions
from sandtable_adapters.server.wire import HttpResponse, Receive, Refusal, Request, Scope, Send, respond
from sandtable_engine.trial import CompiledDomain, ToolResult
from sandtable_spec.text import shorten

if TYPE_CHECKING:
    from sandtable_adapters.server.mcp_endpoint import McpEndpoint

OwnRoutes = Callable[[Request, list[str]], HttpResponse | None]
"""Answers the routes that open and end sessions, and gives None for any other."""

_ENVELOPE_KEYS = ("arguments", "args")
_INVALID_REQUEST = -32600


class WorldApp:
    def __init__(
        self, compiled: CompiledDomain, sessions: Sessions, guard: Guard, manager: OwnRoutes | None = None
    ) -> None:
        self._compiled, self._sessions, self._guard, self._manager = compiled, sessions, guard, manager
        self._routes = Routes(compiled.domain.tools)
        self._mcp: McpEndpoint | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        session_id, path = None, segments_of(scope["raw_path"].decode(errors="replace"))
        if len(path) > 1 and path[0] == "s":
            session_id, path = path[1], path[2:]
        try:
            self._guard.admit(request)
            await request.read()
            if path == ["mcp"]:
                return await self._serve_mcp(request, session_id, receive, send)
            answer = self._manager(request, path) if self._manager and session_id is None else None
            answer = answer or await self._answer(request, session_id, path)
        except Refusal as refusal:
            await request.drain()
            answer = _as_json_rpc(refusal.answer) if path == ["mcp"] else refusal.answer
        return await respond(send, answer)

    async def _answer(self, request: Request, session_id: str | None, path: list[str]) -> HttpResponse:
        """The domain's fixed routes come before ours, and ours before its templates, which match nearly anything."""
        method, tools = request.method, self._compiled.tools
        found = self._routes.fixed(method, path)
        if not found and method == "GET" and path in ([], ["openapi.json"]):
            return self._describe(request, session_id, as_openapi=bool(path))
        kind, name = [*path, "", ""][:2] if method == "POST" and len(path) <= 2 else ("", "")
        if not found and not (kind in ("tools", "webhook") and name in tools):
            found = None if (kind, name) == ("webhook", "") else self._routes.templated(method, path)
        if found:
            return await self._own_route(request, self._sessions.find(session_id), found)
        if kind == "tools" and name:
            session = self._sessions.find(session_id)
            return _as_rest(await session.call(name, arguments_in(request, tools.get(name)), "rest"))
        if kind == "webhook":
            return await self._webhook(request, self._sessions.find(session_id), name)
        if session_id is not None:
            self._sessions.find(session_id)
        raise Refusal(404, f"There is no route {method} {shorten('/' + '/'.join(path))}. GET / lists what is served.")

    async def _own_route(self, request: Request, session: Session, found: Found) -> HttpResponse:
        arguments = arguments_in(request, found.tool, found.tool.http)
        if isinstance(arguments, dict):
            arguments |= found.arguments
        return _as_rest(await session.call(found.tool.name, arguments, "rest"))

    async def _webhook(self, request: Request, session: Session, name: str) -> HttpResponse:
        """Voice platforms read a tool's error to the model only if it comes with 200."""
        if name:
            tool = self._compiled.tools.get(name)
            sent = arguments_in(request, tool)
            own = tool.params if tool else ()
            wrapped = [key for key in _ENVELOPE_KEYS if isinstance(sent, dict) and key in sent and key not in own]
            if isinstance(sent, dict) and not wrapped and "name" not in own and sent.get("name") == name:
                del sent["name"]  # an envelope with no arguments in it
            arguments = sent[wrapped[0]] if isinstance(sent, dict) and wrapped else sent
        else:
            sent = request.json_object()
            name, arguments = sent.get("name", ""), sent.get("arguments", sent.get("args"))
            if not name or not isinstance(name, str):
                raise Refusal(400, 'Send {"name": "<tool>", "arguments": {…}}, or the arguments to /webhook/<tool>.')
        result = await session.call(name, arguments, "webhook")
        if result.ok:
            return HttpResponse(200, result.shared)
        return HttpResponse(400 if isinstance(sent, str) else 200, {"error": result.error})

    def _describe(self, request: Request, session_id: str | None, *, as_openapi: bool) -> HttpResponse:
        session = None if session_id is None else self._sessions.find(session_id)
        url, specs = session.addresses(request.origin)["url"] if session else request.origin, self._tool_specs(session)
        if as_openapi:
            return HttpResponse(
                200, description.openapi(self._compiled, specs, url, needs_token=bool(self._guard.token))
            )
        return HttpResponse(200, description.index(self._compiled, specs, url))

    async def _serve_mcp(self, request: Request, session_id: str | None, receive: Receive, send: Send) -> None:
        # An agent that connects as it starts up may shake hands and list the tools before any session is open.
        session = self._sessions.find(session_id) if session_id is not None or self._sessions else None
        if request.json_object().get("method") == "tools/call":
            session = session or self._sessions.find(None)
        if self._mcp is None:
            from sandtable_adapters.server.mcp_endpoint import McpEndpoint

            self._mcp = McpEndpoint(self._compiled.domain.name)
        await self._mcp.serve(request, session, self._tool_specs(session), receive, send)

    def _tool_specs(self, session: Session | None) -> list[dict[str, Any]]:
        return (
            self._compiled.tool_specs_at(session.episode.compiled_task.time) if session else self._compiled.tool_specs
        )


def _as_json_rpc(refused: HttpResponse) -> HttpResponse:
    """An MCP client shows the reason only if it comes in this shape."""
    error = {"code": _INVALID_REQUEST, "message": refused.data["error"]}
    return refused._replace(data={"jsonrpc": "2.0", "id": None, "error": error})


def _as_rest(result: ToolResult) -> HttpResponse:
    if result.ok:
        return HttpResponse(200, result.shared)
    headers = [] if result.retry_after is None else [(b"retry-after", b"%d" % math.ceil(result.retry_after))]
    return HttpResponse(result.status, {"error": result.error}, headers)
