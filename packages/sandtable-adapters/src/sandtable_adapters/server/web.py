"""What every route shares: Starlette's routes, requests and responses, as this server uses them."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Container, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from sandtable_spec.surrogates import clean

LARGEST_BODY = 2**20
LARGEST_PLATFORM_MESSAGE = 32 * 2**20
"""A voice platform sends the whole phone call so far, with the time of each word, and may send its audio."""
WITHOUT_BODY = (204, 205)
_SECONDS_TO_DRAIN = 1


class JsonResponse(JSONResponse):
    """A JSON response, written by pydantic's encoder, which is several times as fast as the standard one."""

    def render(self, content: Any) -> bytes:
        return to_json(content)


class Refusal(Exception):
    """An error that ends a request, which is answered with `status` and `{"error": reason}`."""

    def __init__(self, status: int, reason: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = clean(reason)
        self.headers = headers


class Unreadable(Refusal):
    """A refusal of a request that was not understood. It may have been a tool call, which then went unchecked."""


class ServedRequest(Request):
    """A request whose body is read once, before it is routed. Handlers find that in `content`.

    Making one takes any `/s/<session>` off the scope's path, so that the same routes serve every session.
    """

    def __init__(self, scope: Scope, receive: Receive) -> None:
        super().__init__(scope, receive)
        self.segments = segments_of(scope["raw_path"].decode(errors="replace"))
        self.session_id: str | None = None
        if len(self.segments) > 1 and self.segments[0] == "s":
            self.session_id = self.segments[1]
            del self.segments[:2]
        # A slash inside a segment stays escaped, or Starlette would split there. `Endpoint` decodes it.
        escaped = [segment.replace("%", "%25").replace("/", "%2F") for segment in self.segments]
        scope["path"] = "/" + "/".join(escaped)
        self.call_id = self.headers.get("x-sandtable-call", "")
        """The caller's own id for its conversation, or "". An id in a platform's message replaces the header's."""
        self.content = b""
        self._json: dict[str, Any] | None = None
        self._chunks = self.stream()

    @property
    def origin(self) -> str:
        """Where the client found us, which is where it can find its session."""
        return f"{self.scope['scheme']}://{self.headers.get('host', '')}"

    async def read(self) -> None:
        """Fill `content`. Raises Refusal if the body is too large, or is cut off."""
        if self.content:  # the guard has read it, to check its signature
            return
        largest = LARGEST_BODY
        if self.segments[:1] == ["webhook"]:
            largest = LARGEST_PLATFORM_MESSAGE
        _check_size(int(self.headers.get("content-length", 0)), largest)
        body = bytearray()
        try:
            async for chunk in self._chunks:
                body += chunk
                _check_size(len(body), largest)
        except ClientDisconnect:
            raise Unreadable(400, "The request was cut off.") from None
        self.content = bytes(body)

    def check_size(self) -> None:
        """Hold a webhook's body to the usual limit, once it is known not to be a platform's message."""
        _check_size(len(self.content), LARGEST_BODY)

    async def drain(self) -> None:
        """Read and drop what is left of a refused request.

        Most clients finish sending before they read. Hanging up on one would show it a reset, not our reason.
        """
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_SECONDS_TO_DRAIN):
                async for _ in self._chunks:
                    pass

    def json_object(self) -> dict[str, Any]:
        """The JSON object in the body. A blank body or `null` is an empty one."""
        if self._json is None:
            self._json = self._parse()
        return self._json

    def _parse(self) -> dict[str, Any]:
        if not self.content.strip():
            return {}
        try:
            data = json.loads(self.content)
        except (ValueError, RecursionError) as error:
            self.check_size()
            raise Unreadable(400, f"The body is not valid JSON: {error}") from None
        if not isinstance(data, dict | None):
            raise Unreadable(400, "The body must be a JSON object.")
        return data or {}


Handler = Callable[[ServedRequest], Awaitable[ASGIApp]]
"""Gives the response to a request, or raises Refusal."""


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
        params = {name: unquote(value) for name, value in found["path_params"].items()}
        for name, allowed in self._only.items():
            if params[name] not in allowed:
                return Match.NONE, {}
        return match, {"path_params": params}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(scope["request"])
        await response(scope, receive, send)


def segments_of(path: str) -> list[str]:
    """A path's decoded segments. It is split first, so that `%2F` stays inside its segment. A last slash is ignored."""
    return [unquote(segment) for segment in path.removesuffix("/").split("/")[1:]]


def _check_size(size: int, largest: int) -> None:
    if size > largest:
        raise Unreadable(413, f"The body is over the limit of {largest >> 20} MiB.")
