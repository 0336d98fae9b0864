"""LiteLLM, which turns Chat Completions into most other providers' formats."""

import logging
import os
import re
import socket
import zlib
from collections.abc import AsyncIterator, Mapping
from contextvars import ContextVar
from typing import Any

import aiohttp
from yarl import URL

from sandtable_adapters.extras import how_to_install
from sandtable_adapters.models.address import Address, provider_headers, workspace_header
from sandtable_adapters.models.failures import KeyRefused, Rejection, causes, connection_failure
from sandtable_adapters.models.formats.base import EncodedRequest
from sandtable_adapters.models.formats.responses import is_refusal
from sandtable_adapters.models.json_bytes import decode
from sandtable_adapters.models.remote import MAX_ANSWER_BYTES, read_answer, too_large
from sandtable_engine.errors import FatalError, PlayError

# Unless these are set before it is imported, LiteLLM fetches tables from the internet and reads a .env file.
_OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_OFFLINE_MODE": "true", "LITELLM_MODE": "PRODUCTION"}
_NEVER = 86_400  # the model's own timeout comes first
_NO_KEY = "none"
_KEY_HEADERS = ("Authorization", "api-key", "x-api-key", "x-goog-api-key", "x-amz-security-token")

# LiteLLM shares its clients among models, so the guard learns from this whose request it has.
_current: ContextVar["LiteLlmTransport"] = ContextVar("current_transport")


class LiteLlmTransport:
    """A connection through LiteLLM, over an HTTP session of ours that guards keys and sizes."""

    def __init__(self, name: str, address: Address, settings: Mapping[str, Any]) -> None:
        self.secrets: list[str] = []
        self.address = address
        litellm = _import_litellm()
        self._litellm = litellm
        try:
            provider = litellm.get_llm_provider(name, api_base=address.base)[1]
        except litellm.BadRequestError:
            raise FatalError("names no provider that LiteLLM knows.\n  Write litellm:<provider>/<model>.") from None
        key = address.key()
        if key is None and address.url:
            # Given no key, LiteLLM would ask for the provider's usual one, and send it to whichever endpoint this is.
            key = _NO_KEY
        if key is None and address.key_variable:
            raise FatalError(f"has no key.\n  Set {address.key_variable}.")
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), middlewares=[_guard])
        given: dict[str, Any] = {"api_base": address.base, "api_key": key, "shared_session": self._http}
        # Not every provider takes the session. The others take a client, each in its own way.
        self._handler = litellm.AsyncHTTPHandler(shared_session=self._http)
        if provider == "azure":
            litellm.aclient_session = litellm.aclient_session or self._handler.client
        elif provider not in ("openai", "custom_openai", *litellm.openai_compatible_providers):
            given["client"] = self._handler
        if provider == "anthropic":
            given["extra_headers"] = workspace_header(address)
        self._settings = {name: value for name, value in {**settings, **given}.items() if value}

    async def post(self, encoded: EncodedRequest) -> Any:
        token = _current.set(self)
        try:
            # A fresh copy, because LiteLLM edits what it is given, and a conversation must not change once sent.
            answer = await self._litellm.acompletion(
                **decode(encoded.body()), **self._settings, max_retries=0, num_retries=0, timeout=_NEVER
            )
        except Exception as error:  # its providers raise whatever they like
            raise _failure(error) from None
        finally:
            _current.reset(token)
        return answer.model_dump(warnings=False)

    async def aclose(self) -> None:
        if self._litellm.aclient_session is self._handler.client:
            self._litellm.aclient_session = None
        await self._http.close()
        # Its cached clients hold our session, and would replace a closed one with one that has no guard.
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()


def _import_litellm() -> Any:
    for name, value in _OFFLINE.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True  # it would print to standard output on each error
    logging.getLogger("LiteLLM").addFilter(_should_log)
    return litellm


def _should_log(record: logging.LogRecord) -> bool:
    """LiteLLM logs a traceback for errors that it also raises, and we report."""
    return _current.get(None) is None or "LITELLM_LOG" in os.environ


async def _guard(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Middleware that sees each answer first. LiteLLM would follow a redirect with the key, and read any size."""
    transport = _current.get(None)
    if transport is None:  # a Python agent in this process is using LiteLLM too
        return await send(request)
    address = transport.address
    transport.secrets.extend(_keys_in(request).difference(transport.secrets))
    if address.base and request.url.origin() == URL(address.base).origin():
        _apply_address(address, request)
    request.headers["Accept-Encoding"] = "identity"  # LiteLLM turns off decompression, and its own has no limit
    response = await send(request)
    if response.status >= 300:
        async with response:
            await read_answer(response.status, response.headers, response.content.iter_any())
    compressed = response.headers.get("Content-Encoding", "identity").lower() != "identity"
    response.content = _LimitedContent(response.content, compressed)  # type: ignore[assignment]
    return response


def _keys_in(request: aiohttp.ClientRequest) -> set[str]:
    """The credentials in a request. LiteLLM may have had them from a file or a login, so nothing else knows them."""
    keys = set()
    for name in _KEY_HEADERS:
        value = request.headers.get(name, "")
        if signed := re.search(r"Credential=(\w+)", value):
            keys.add(signed[1])
        elif value:
            keys.add(value.removeprefix("Bearer "))
    return keys - {_NO_KEY}


def _apply_address(address: Address, request: aiohttp.ClientRequest) -> None:
    """Add the parts of the URL that LiteLLM has no setting for, and take out keys that it found by itself."""
    if address.is_own:
        key = address.key()
        foreign = [name for name in _KEY_HEADERS if not (key and key in request.headers.get(name, ""))]
        for name in (*foreign, *provider_headers("OPENAI"), *provider_headers("ANTHROPIC")):
            request.headers.popall(name, None)
    request.headers.update(address.login)
    request.url = request.url.update_query(address.query)


class _LimitedContent:
    """A response's content, which ends in an error past the limit."""

    def __init__(self, content: aiohttp.StreamReader, compressed: bool) -> None:
        self._content = content
        self._decompressor = zlib.decompressobj(zlib.MAX_WBITS | 32) if compressed else None  # gzip or deflate

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        total = 0
        async for chunk in self._content.iter_chunked(size):
            total += len(chunk)
            if self._decompressor:
                total += len(self._decompressor.decompress(chunk, MAX_ANSWER_BYTES))
            if total > MAX_ANSWER_BYTES:
                raise too_large()
            yield chunk


def _setup_failure(error: Exception) -> FatalError | None:
    """What to raise if the request was never sent, for want of a library or of a cloud's credentials."""
    for cause in causes(error):
        library = type(cause).__module__
        if isinstance(cause, ImportError):
            missing = f"needs a library that is missing ({cause})."
            if re.match(r"google($|\.auth|\.oauth2)", cause.name or ""):
                missing += f"\n  {how_to_install('litellm')}"
            return FatalError(missing)
        if library == "google.auth.exceptions" and not _may_pass(cause):
            fix = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
            return KeyRefused(f"has no usable Google credentials: {' '.join(str(cause).split())}\n  {fix}")
        if library == "botocore.exceptions" and not _may_pass(cause):
            return KeyRefused(f"cannot use the AWS settings: {cause}")
    return None


def _may_pass(error: BaseException) -> bool:
    """Whether credentials could not be renewed only because their server was out of reach or busy."""
    is_out_of_reach = any(
        isinstance(cause, ConnectionError | TimeoutError | socket.gaierror) for cause in causes(error)
    )
    return is_out_of_reach or bool(getattr(error, "retryable", False))


def _failure(error: Exception) -> Exception:
    if fatal := _setup_failure(error):
        return fatal
    if any(isinstance(cause, Rejection | PlayError | aiohttp.ClientError | OSError) for cause in causes(error)):
        return connection_failure(error)
    if failed := re.search(r"Error in response: \{'code': '(\w+)'.*", str(error)):  # a Responses call that failed
        return Rejection(400 if is_refusal({"code": failed[1]}) else 500, failed[0], {})
    status = getattr(error, "status_code", None)
    if re.search("api.key|credentials", str(error), re.IGNORECASE):  # it found none, and sent nothing
        return KeyRefused(f"has no key: {' '.join(str(error).split())}")
    # LiteLLM gives a status to its own bugs too, under this name. Any other stands for something the provider said.
    if isinstance(status, int) and status >= 400 and type(error).__name__ != "APIConnectionError":
        return Rejection(status, str(error), {})
    return PlayError(f"failed inside LiteLLM: {' '.join(str(error).split())}")
