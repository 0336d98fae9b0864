"""A model is a wire format and a link to carry it."""

import asyncio
from collections.abc import AsyncIterable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from sandtable_adapters.extras import how_to_install
from sandtable_adapters.models.address import Address
from sandtable_adapters.models.failures import Rejection
from sandtable_adapters.models.formats.base import BAD_SHAPE, EncodedRequest, Format
from sandtable_adapters.models.formats.calls import CallIds
from sandtable_adapters.models.json_bytes import decode, encode
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import Reply, Request, TransientError
from sandtable_engine.redaction import redact
from sandtable_spec.text import printable, shorten

DEFAULT_TIMEOUT = 600
CONNECT_TIMEOUT = 5
MAX_ANSWER_BYTES = 16 * 2**20


class Transport(Protocol):
    """Making one finds the credentials, and raises FatalError if there are none."""

    secrets: Sequence[str]
    """Those that it found by itself."""

    async def post(self, draft: EncodedRequest) -> Any:
        """The answer's JSON. Raises Rejection or PlayError."""

    async def aclose(self) -> None: ...


@dataclass(eq=False, repr=False)
class RemoteModel:
    name: str
    spec: str
    endpoint: str
    identity: Mapping[str, str]
    wire: Format
    address: Address
    connect: Callable[[], Transport]
    extra: str
    """Of sandtable-adapters, that `connect` needs."""
    timeout: float | None = None
    key_hint: str | None = None
    _link: Transport | None = field(default=None, init=False)
    _loop: asyncio.AbstractEventLoop | None = field(default=None, init=False)

    @property
    def secrets(self) -> Sequence[str]:
        return [*self.address.secrets, *(self._link.secrets if self._link else ())]

    async def check(self) -> None:
        try:
            self._connected()
        except PlayError as error:
            raise self._named(error) from None

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._complete(request)
        except PlayError as error:
            raise self._named(error) from None

    async def aclose(self) -> None:
        link, self._link = self._link, None
        if link is not None and self._loop is asyncio.get_running_loop():
            await link.aclose()

    def _connected(self) -> Transport:
        loop = asyncio.get_running_loop()
        if self._link is None or self._loop is not loop:
            try:
                self._link, self._loop = self.connect(), loop
            except ImportError as error:
                advice = how_to_install(self.extra)
                raise FatalError(f"needs a library that is missing ({error}).\n  {advice}") from None
        return self._link

    async def _complete(self, request: Request) -> Reply:
        while True:
            draft = EncodedRequest.of(self.wire, request)
            try:
                return _read(await self._post(draft), draft)
            except Rejection as rejection:
                if stop := rejection.stop():
                    return Reply("", stop=stop, detail=self._safe(rejection.said))
                # Each adaptation gives something up for good, so this ends.
                other = draft.wire.adapted(rejection.complaint) if rejection.is_about_the_request else None
                if other is None:
                    raise rejection.error(self.key_hint or self.address.key_hint) from None
                if self.wire is draft.wire:  # else another trial has adapted it meanwhile
                    self.wire = other

    async def _post(self, draft: EncodedRequest) -> Any:
        link, seconds = self._connected(), self.timeout or DEFAULT_TIMEOUT
        try:
            async with asyncio.timeout(seconds):
                return await link.post(draft)
        except TimeoutError:
            raise TransientError(f"timed out after {seconds:g} s", "timeout") from None

    def _named(self, error: PlayError) -> PlayError:
        """Errors from below say what happened, and leave it to this to say to whom."""
        place = f" at {self.address.public}" if self.address.url else ""
        error.args = (f"{self.spec}{place} " + "\n".join(map(self._safe, str(error).split("\n"))),)
        return error

    def _safe(self, text: str) -> str:
        return printable(shorten(redact(text, self.secrets), 600))


def _read(answer: Any, draft: EncodedRequest) -> Reply:
    if isinstance(answer, dict) and (error := answer.get("error")):
        # Gateways, and a Responses call that failed, report an error with status 200.
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and code >= 400 else 429 if code == "rate_limit_exceeded" else 500
        raise Rejection(status, encode(error).decode(), {})
    try:
        return draft.wire.read(answer, CallIds(draft.call_ids))
    except BAD_SHAPE:
        raise PlayError(f"gave an answer that is not in the API's format: {encode(answer).decode()}") from None


async def read_answer(status: int, headers: Mapping[str, str], chunks: AsyncIterable[bytes]) -> Any:
    """An HTTP answer's JSON. Raises Rejection for any status but 2xx."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            raise too_large()
    if status >= 300:
        raise Rejection(status, body.decode(errors="replace"), headers)
    try:
        return decode(bytes(body))
    except ValueError:
        raise PlayError(f"gave an answer that is not JSON: {' '.join(body.decode(errors='replace').split())}") from None


def too_large() -> PlayError:
    return PlayError(f"gave an answer of more than {MAX_ANSWER_BYTES // 2**20} MiB, which is the limit.")
