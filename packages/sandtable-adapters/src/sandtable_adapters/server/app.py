"""The one ASGI app: what every request goes through, and the table of routes."""

from starlette.routing import BaseRoute, Router
from starlette.types import Receive, Scope, Send

from sandtable_adapters.server.description import DescriptionHandlers
from sandtable_adapters.server.domain_routes import FixedRoutes, TemplatedRoutes
from sandtable_adapters.server.guard import Guard
from sandtable_adapters.server.mcp_handler import McpHandler, as_json_rpc
from sandtable_adapters.server.rest import RestHandlers
from sandtable_adapters.server.served_world import ServedWorld
from sandtable_adapters.server.session_manager import SessionManager
from sandtable_adapters.server.session_routes import session_routes
from sandtable_adapters.server.sessions import Sessions
from sandtable_adapters.server.web import Endpoint, JsonResponse, Refusal, ServedRequest, Unreadable
from sandtable_adapters.server.webhook import WebhookHandlers
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.text import shorten


def _routes(world: ServedWorld, guard: Guard) -> list[BaseRoute]:
    """The routes that are served both bare and under `/s/<session>`. The first that matches wins.

    The domain's fixed routes come before ours, and ours before its templates, which match nearly anything.
    """
    webhook = WebhookHandlers(world)
    rest = RestHandlers(world, webhook)
    description = DescriptionHandlers(world, needs_token=bool(guard.token))
    tools = world.compiled.tools
    return [
        Endpoint(None, "/mcp", McpHandler(world).handle),
        FixedRoutes(tools.values(), rest.own_route),
        Endpoint("POST", "/tools/{name}", rest.by_name, only={"name": tools}),
        Endpoint("POST", "/webhook", webhook.named_in_body),
        Endpoint("POST", "/webhook/{name}", webhook.named_in_path, only={"name": tools}),
        Endpoint("GET", "/", description.index),
        Endpoint("GET", "/openapi.json", description.openapi),
        TemplatedRoutes(tools.values(), rest.own_route),
        # A call to a tool that does not exist is logged too, as the agent's mistake.
        Endpoint("POST", "/tools/{name}", rest.by_name),
        Endpoint("POST", "/webhook/{name}", webhook.named_in_path),
    ]


class WorldApp:
    """The ASGI app that serves a domain's tools to the open sessions.

    With a `manager`, requests may open and end sessions.
    """

    def __init__(
        self, compiled: CompiledDomain, sessions: Sessions, guard: Guard, manager: SessionManager | None = None
    ) -> None:
        self._world = ServedWorld(compiled, sessions, manager)
        self._guard = guard
        routes = _routes(self._world, guard)
        bare_routes = session_routes(manager) if manager else []
        self._session_router = Router(routes, redirect_slashes=False, default=self._not_found)
        self._bare_router = Router([*bare_routes, *routes], redirect_slashes=False, default=self._not_found)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = ServedRequest(scope, receive)
        router = self._bare_router if request.session_id is None else self._session_router
        scope["request"] = request
        try:
            await self._guard.admit(request)
            await self._route(router, request, send)
        except Refusal as refusal:
            await request.drain()
            content = as_json_rpc(refusal) if request.segments == ["mcp"] else {"error": refusal.reason}
            await JsonResponse(content, refusal.status, refusal.headers)(scope, receive, send)
        finally:
            del scope["request"]  # the two refer to each other, which would keep the body until a collection

    async def _route(self, router: Router, request: ServedRequest, send: Send) -> None:
        try:
            await request.read()
            await router(request.scope, request.receive, send)
        except Unreadable as unreadable:
            # A bad request to open or end a session is no tool call, and can be sent again.
            if request.session_id is not None or request.segments[:1] != ["sessions"]:
                self._world.note_unread(request, unreadable.reason)
            raise

    async def _not_found(self, scope: Scope, receive: Receive, send: Send) -> None:
        request: ServedRequest = scope["request"]
        self._world.named_session(request)  # that it has ended is the more useful thing to say
        path = shorten("/" + "/".join(request.segments))
        reason = f"There is no route {request.method} {path}. GET / lists what is served."
        # Browsers and MCP clients look around with GET, which is no attempt to use a tool unless it names one.
        names_a_tool = not self._world.compiled.tools.keys().isdisjoint(request.segments)
        if request.method in ("GET", "HEAD", "OPTIONS") and not names_a_tool:
            raise Refusal(404, reason)
        raise Unreadable(404, reason)
