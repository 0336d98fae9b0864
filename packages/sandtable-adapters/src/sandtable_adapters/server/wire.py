"""Requests and answers on bare ASGI. A framework's routing and request objects would cost more than a call does."""

import asyncio
import json
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import to_json

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Scope]]
Send = Callable[[Scope], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = Sequence[tuple[bytes, bytes]]

LARGEST_BODY = 2**20
_SECONDS_TO_DRAIN = 1


class HttpResponse(NamedTuple):
    status: int
    data: Any
    headers: Headers = ()


class Refusal(Exception):
    """The request goes no further, and is answered `{"error": why}`."""

    def __init__(self, status: int, why: str, headers: Headers = ()) -> None:
        super().__init__(why)
        self.answer = HttpResponse(status, {"error": why.encode(errors="replace").decode()}, headers)


class Request:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scope = scope
        self.method: str = scope["method"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.body = b""
        self._receive = receive
        self._more = b"content-length" in self.headers or b"transfer-encoding" in self.headers

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def origin(self) -> str:
        """Where the client found us, which is where it can find its session."""
        return f"{self.scope['scheme']}://{self.header(b'host')}"

    async def read(self) -> None:
        chunks, size = [], 0
        declared = int(self.headers.get(b"content-length", 0))
        while self._more and max(size, declared) <= LARGEST_BODY:
            chunks.append(await self._next_chunk())
            size += len(chunks[-1])
        if max(size, declared) > LARGEST_BODY:
            raise Refusal(413, f"The body is over the limit of {LARGEST_BODY >> 20} MiB.")
        self.body = b"".join(chunks)

    async def drain(self) -> None:
        """Most clients finish sending before they read. Hanging up on one would show it a reset, not our reason."""
        with suppress(TimeoutError, Refusal):
            async with asyncio.timeout(_SECONDS_TO_DRAIN):
                while self._more:
                    await self._next_chunk()

    async def _next_chunk(self) -> bytes:
        message = await self._receive()
        self._more = message.get("more_body", False)
        if message["type"] == "http.disconnect":
            raise Refusal(400, "The request was cut off.")
        chunk: bytes = message.get("body", b"")
        return chunk

    def json(self) -> Any:
        """The body's data; None if it is blank."""
        try:
            return json.loads(self.body) if self.body.strip() else None
        except (ValueError, RecursionError) as error:
            raise Refusal(400, f"The body is not valid JSON: {error}") from None

    def json_object(self) -> dict[str, Any]:
        data = self.json()
        if not isinstance(data, dict | None):
            raise Refusal(400, "The body must be a JSON object.")
        return data or {}


async def respond(send: Send, answer: HttpResponse) -> None:
    body = to_json(answer.data)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), *answer.headers]
    await send({"type": "http.response.start", "status": answer.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
