"""The one ASGI app: what every request goes through, and the table of routes."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.routing import BaseRoute, Router
from starlette.types import Receive, Scope, Send

from sandtable_adapters.server.description import DescriptionHandlers
from sandtable_adapters.server.domain_routes import FixedRoutes, TemplatedRoutes
from sandtable_adapters.server.guard import Guard
from sandtable_adapters.server.mcp_handler import McpHandler, as_json_rpc
from sandtable_adapters.server.rest import RestHandlers
from sandtable_adapters.server.sessions import ServedWorld, Sessions
from sandtable_adapters.server.web import (
    Endpoint,
    JsonResponse,
    Refusal,
    replaying,
    routable_path,
    segments_of,
)
from sandtable_adapters.server.webhook import WebhookHandlers
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.text import shorten

LARGEST_BODY = 2**20
_SECONDS_TO_DRAIN = 1


def _routes(world: ServedWorld, guard: Guard) -> list[BaseRoute]:
    """The routes that are served both bare and under `/s/<session>`. The first that matches wins.

    The domain's fixed routes come before ours, and ours before its templates, which match nearly anything.
    """
    rest = RestHandlers(world)
    webhook = WebhookHandlers(world)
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

    `bare_routes` belong to no one session, such as those that open and end them. They come before all others.
    """

    def __init__(
        self, compiled: CompiledDomain, sessions: Sessions, guard: Guard, bare_routes: Sequence[BaseRoute] = ()
    ) -> None:
        self._world = ServedWorld(compiled, sessions)
        self._guard = guard
        routes = _routes(self._world, guard)
        self._session_router = Router(routes, redirect_slashes=False, default=self._not_found)
        self._bare_router = Router([*bare_routes, *routes], redirect_slashes=False, default=self._not_found)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Routes see the path under the session's address.
        segments = segments_of(scope["raw_path"].decode(errors="replace"))
        session_id = None
        router = self._bare_router
        if len(segments) > 1 and segments[0] == "s":
            _, session_id, *segments = segments
            router = self._session_router
        scope.update(path=routable_path(segments), segments=segments, session_id=session_id)
        try:
            body = await self._admit(Request(scope, receive))
            await router(scope, replaying(body, receive), send)
        except Refusal as refusal:
            content = as_json_rpc(refusal) if segments == ["mcp"] else {"error": refusal.reason}
            await JsonResponse(content, refusal.status, refusal.headers)(scope, receive, send)

    async def _admit(self, request: Request) -> bytes:
        """The body of a request that passes the guard and the size limit."""
        chunks = request.stream()
        try:
            self._guard.admit(request)
            _check_size(int(request.headers.get("content-length", 0)))
            body = bytearray()
            async for chunk in chunks:
                body += chunk
                _check_size(len(body))
        except ClientDisconnect:
            raise Refusal(400, "The request was cut off.") from None
        except Refusal:
            await _drain(chunks)
            raise
        return bytes(body)

    async def _not_found(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._world.named_session(Request(scope))  # that it has ended is the more useful thing to say
        path = shorten("/" + "/".join(scope["segments"]))
        raise Refusal(404, f"There is no route {scope['method']} {path}. GET / lists what is served.")


def _check_size(size: int) -> None:
    if size > LARGEST_BODY:
        raise Refusal(413, f"The body is over the limit of {LARGEST_BODY >> 20} MiB.")


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Read and drop the rest of a refused request.

    Most clients finish sending before they read. Hanging up on one would show it a reset, not our reason.
    """
    with suppress(TimeoutError, ClientDisconnect):
        async with asyncio.timeout(_SECONDS_TO_DRAIN):
            async for _ in chunks:
                pass
