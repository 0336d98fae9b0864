"""A model that is reached over HTTP: a format for its requests, and a transport to carry them."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from sandtable_adapters.extras import how_to_install
from sandtable_adapters.models.address import Address
from sandtable_adapters.models.failures import Rejection
from sandtable_adapters.models.formats.base import BAD_SHAPE, EncodedRequest, Format
from sandtable_adapters.models.formats.calls import CallIds
from sandtable_adapters.models.formats.responses import is_refusal
from sandtable_adapters.models.json_bytes import decode, encode
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import Reply, Request, TransientError
from sandtable_engine.redaction import redact
from sandtable_spec.text import printable, shorten

DEFAULT_TIMEOUT = 600
CONNECT_TIMEOUT = 5
MAX_ANSWER_BYTES = 16 * 2**20
REFUSALS_TO_STOP = 4
"""So many of the same, before any answer, show that the set-up is at fault and not one conversation."""
_LOWEST_TOKEN_LIMIT = 1000


class Transport(Protocol):
    """A connection to a provider. Making one finds the credentials, and raises FatalError if there are none."""

    secrets: Sequence[str]
    """The credentials that it found by itself, to be struck out of any message."""

    async def post(self, encoded: EncodedRequest) -> Any:
        """The answer's JSON. Raises Rejection or PlayError."""

    async def aclose(self) -> None: ...


@dataclass(eq=False, repr=False)
class RemoteModel:
    """The engine's `Model`, for any provider that is reached over HTTP."""

    name: str
    spec: str
    endpoint: str
    identity: Mapping[str, str]
    format: Format
    address: Address
    connect: Callable[[], Transport]
    extra: str
    """The extra of sandtable-adapters that installs what `connect` imports."""
    timeout: float | None = None
    key_hint: str | None = None
    answered_as: str | None = field(default=None, init=False)
    """The model that the last answer named, if it named one."""
    _first_refusals: Counter[str] | None = field(default_factory=Counter, init=False)
    """How often each refusal has come. None once the model has answered."""
    _transport: Transport | None = field(default=None, init=False)
    _loop: asyncio.AbstractEventLoop | None = field(default=None, init=False)

    @property
    def secrets(self) -> Sequence[str]:
        secrets = self.address.secrets
        if self._transport:
            secrets.extend(self._transport.secrets)
        return secrets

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
        transport = self._transport
        self._transport = None
        if transport is not None and self._loop is asyncio.get_running_loop():
            await transport.aclose()

    def _connected(self) -> Transport:
        loop = asyncio.get_running_loop()
        if self._transport is None or self._loop is not loop:
            try:
                self._transport = self.connect()
                self._loop = loop
            except ImportError as error:
                advice = how_to_install(self.extra)
                raise FatalError(f"needs a library that is missing ({error}).\n  {advice}") from None
        return self._transport

    async def _complete(self, request: Request) -> Reply:
        while True:
            encoded = EncodedRequest.of(self.format, request)
            try:
                answer = await self._post(encoded)
                reply = _read(answer, encoded)
            except Rejection as rejection:
                if rejection.is_about_the_token_limit and (request.max_tokens or 0) >= 2 * _LOWEST_TOKEN_LIMIT:
                    request = replace(request, max_tokens=(request.max_tokens or 0) // 2)
                    continue
                if stop := rejection.stop():
                    return Reply("", stop=stop, detail=self._safe(rejection.message))
                # Each fallback gives something up for good, so this loop ends.
                fallback = encoded.format.fallback(rejection.error_text)
                if fallback is None or not rejection.is_about_the_request:
                    raise self._error_for(rejection) from None
                if self.format is encoded.format:  # else another trial has changed it meanwhile
                    self.format = fallback
            else:
                self._first_refusals = None
                self.answered_as = str(answer.get("model") or "") or None
                return reply

    def _error_for(self, rejection: Rejection) -> PlayError:
        error = rejection.error(self.key_hint or self.address.key_hint, self.name)
        if self._first_refusals is None or isinstance(error, TransientError | FatalError):
            return error
        reason = re.sub(r"\w*\d\w*", "", rejection.message)  # without counts and request ids
        self._first_refusals[reason] += 1
        if self._first_refusals[reason] < REFUSALS_TO_STOP:
            return error
        fix = "Correct what it names, or choose another model, and resume."
        return FatalError(f"{error}\n  It has refused every request for {self.name} in this way. {fix}")

    async def _post(self, encoded: EncodedRequest) -> Any:
        transport = self._connected()
        seconds = self.timeout or DEFAULT_TIMEOUT
        try:
            async with asyncio.timeout(seconds):
                return await transport.post(encoded)
        except TimeoutError:
            raise TransientError(f"timed out after {seconds:g} s", "timeout") from None

    def _named(self, error: PlayError) -> PlayError:
        """The error, led by this model's name and address. Formats and transports say only what happened."""
        subject = self.spec
        if self.address.url:
            subject += f" at {self.address.public}"
        lines = [self._safe(line) for line in str(error).split("\n")]
        error.args = (f"{subject} " + "\n".join(lines),)
        return error

    def _safe(self, text: str) -> str:
        return printable(shorten(redact(text, self.secrets), 600))


def _read(answer: Any, encoded: EncodedRequest) -> Reply:
    error = answer.get("error") if isinstance(answer, dict) else None
    # Gateways, and a Responses call that failed, report an error with status 200. A refusal has usage to be read.
    if error and not (is_refusal(error) and "output" in answer):
        raise Rejection(_status_of(error), encode(error).decode(), {})
    try:
        return encoded.format.read(answer, CallIds(encoded.call_ids))
    except BAD_SHAPE:
        raise PlayError(f"gave an answer that is not in the API's format: {encode(answer).decode()}") from None


def _status_of(error: Any) -> int:
    """The HTTP status that an error in an answer's body stands for."""
    if not isinstance(error, dict):
        return 500
    code = error.get("code")
    if isinstance(code, int) and code >= 400:
        return code
    if code == "rate_limit_exceeded":
        return 429
    return 500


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
    """The error for an answer past the size limit."""
    return PlayError(f"gave an answer of more than {MAX_ANSWER_BYTES // 2**20} MiB, which is the limit.")
