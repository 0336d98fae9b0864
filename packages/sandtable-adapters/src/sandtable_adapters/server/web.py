"""What every route shares: Starlette's routes, requests and responses, as this server uses them."""

import json
from collections.abc import Awaitable, Callable, Container, Mapping
from typing import Any
from urllib.parse import unquote

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Handler = Callable[[Request], Awaitable[ASGIApp]]
"""Gives the response to a request, or raises Refusal."""


class JsonResponse(JSONResponse):
    """A JSON response, written by pydantic's encoder, which is several times as fast as the standard one."""

    def render(self, content: Any) -> bytes:
        return to_json(content)


class Refusal(Exception):
    """An error that ends a request, which is answered with `status` and `{"error": reason}`."""

    def __init__(self, status: int, reason: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason.encode(errors="replace").decode()
        self.headers = headers


class Endpoint(Route):
    """A route for one method, or for all if that is None. `only` limits a path parameter to certain values.

    A plain Route would answer another method with 405, and run a GET's handler for a HEAD. This one lets both pass.
    """

    def __init__(
        self, method: str | None, path: str, handler: Handler, only: Mapping[str, Container[str]] | None = None
    ) -> None:
        super().__init__(path, handler)
        self.methods = None
        self._method = method
        self._only = only or {}

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if self._method not in (None, scope["method"]):
            return Match.NONE, {}
        match, found = super().matches(scope)
        if match is Match.NONE:
            return match, found
        params = {name: unquote(value) for name, value in found["path_params"].items()}  # see `routable_path`
        if any(params[name] not in allowed for name, allowed in self._only.items()):
            return Match.NONE, {}
        return match, {"path_params": params}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)


def segments_of(path: str) -> list[str]:
    """A path's decoded segments. It is split first, so that `%2F` stays inside its segment. A last slash is ignored."""
    return [unquote(segment) for segment in path.removesuffix("/").split("/")[1:]]


def routable_path(segments: list[str]) -> str:
    """The path to match routes against. A slash inside a segment stays escaped, or Starlette would split there."""
    escaped = [segment.replace("%", "%25").replace("/", "%2F") for segment in segments]
    return "/" + "/".join(escaped)


def replaying(body: bytes, receive: Receive) -> Receive:
    """A channel that first gives a body which has been read from `receive` already."""
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        if unread:
            return unread.pop()
        return await receive()

    return receive_again


def origin_of(request: Request) -> str:
    """Where the client found us, which is where it can find its session."""
    return f"{request.scope['scheme']}://{request.headers.get('host', '')}"


async def json_object(request: Request) -> dict[str, Any]:
    """The JSON object in a request's body. A blank body or `null` is an empty one."""
    body = await request.body()
    if not body.strip():
        return {}
    try:
        data = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"The body is not valid JSON: {error}") from None
    if not isinstance(data, dict | None):
        raise Refusal(400, "The body must be a JSON object.")
    return data or {}
