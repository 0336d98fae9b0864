"""Anthropic's and OpenAI's SDKs, which are built alike.

They supply the credentials, headers and proxies. Their typed methods would more than double the CPU time of a call,
so we post bytes. Even then a fifth of it goes on working out the same URL and headers each time, so the first request's
are used again.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import aiohttp
import httpx2

from sandtable_adapters.models.address import OPENAI_URL, Address, provider_headers, workspace_header
from sandtable_adapters.models.failures import connection_failure
from sandtable_adapters.models.formats.base import EncodedRequest, Format
from sandtable_adapters.models.formats.messages import API_VERSION
from sandtable_adapters.models.remote import CONNECT_TIMEOUT, read_answer
from sandtable_engine.errors import FatalError
from sandtable_spec.settings import setting

# An SDK that is given no key takes the environment's. It gets this one, and is told not to send it.
_NO_KEY = "none"


class SdkTransport:
    """A connection through an SDK's client. `own_error` is the base class of that SDK's exceptions."""

    def __init__(
        self,
        sdk: ModuleType,
        own_error: type[Exception],
        client: Any,
        http: httpx2.AsyncClient,
        headers: dict[str, Any],
    ) -> None:
        self._own_error = own_error
        self._failures = (sdk.APIConnectionError, httpx2.RequestError, aiohttp.ClientError)
        self._client = client
        self._http = http
        self._first_requests: dict[Format, httpx2.Request] = {}
        # These only describe this machine to the provider, and headers are most of what a call costs us.
        telemetry = [name for name in client.default_headers if name.lower().startswith("x-stainless-")]
        self._headers = {"Content-Type": "application/json", **dict.fromkeys(telemetry, sdk.omit), **headers}
        self._base = str(client.base_url).rstrip("/")  # given a bare path, the SDK would parse the URL twice
        keys = (client.api_key, getattr(client, "auth_token", None))
        self.secrets: Sequence[str] = [key for key in keys if key and key != _NO_KEY]

    async def post(self, encoded: EncodedRequest) -> Any:
        try:
            return await _read(await self._send(encoded))
        except self._failures as error:
            raise connection_failure(error) from None
        except self._own_error as error:  # such as a profile's token that cannot be renewed
            raise FatalError(f"could not be called: {error}") from None

    async def _send(self, encoded: EncodedRequest) -> httpx2.Response:
        body = encoded.body()
        if first := self._first_requests.get(encoded.format):
            request = httpx2.Request(
                "POST", first.url, headers=first.headers, content=body, extensions=first.extensions
            )
            request.headers["Content-Length"] = str(len(body))
            return await self._http.send(request, stream=True)
        response: httpx2.Response = await self._client.post(
            self._base + encoded.format.path,
            content=body,
            cast_to=httpx2.Response,
            options={"headers": encoded.format.headers | self._headers},
            stream=True,
        )
        if not getattr(self._client, "credentials", None):  # a profile's token expires, and only the SDK can renew it
            self._first_requests[encoded.format] = response.request
        return response

    async def aclose(self) -> None:
        await self._client.close()


def connect_openai(address: Address) -> SdkTransport:
    """A transport through OpenAI's SDK."""
    import openai

    key = address.key()
    if key is None and address.base in (None, OPENAI_URL):
        fix = f"Set OPENAI_API_KEY, or name a compatible server with {setting('openai_base_url')}."
        raise FatalError(f"has no key.\n  {fix}")
    settings = _settings(openai, address, OPENAI_URL)
    client = openai.AsyncOpenAI(api_key=key or _NO_KEY, **settings)
    headers = _headers(openai, address, "OPENAI", has_key=key is not None)
    return SdkTransport(openai, openai.OpenAIError, client, settings["http_client"], headers)


def connect_anthropic(address: Address) -> SdkTransport:
    """A transport through Anthropic's SDK."""
    import anthropic

    fix = f"Set ANTHROPIC_API_KEY, or use {setting('provider', 'bedrock')}."
    key = address.key()
    if key is None and address.is_own:
        key = _NO_KEY
    settings = _settings(anthropic, address, None)
    try:
        # With no key, the SDK looks for a token or a profile.
        client = anthropic.AsyncAnthropic(api_key=key, **settings)
    except anthropic.AnthropicError as error:
        raise FatalError(f"has no usable credentials: {error}\n  {fix}") from None
    has_key = key != _NO_KEY and bool(client.api_key or client.auth_token or client.credentials)
    if not (has_key or address.is_own or address.login):
        raise FatalError(f"has no key.\n  {fix}")
    headers = _headers(anthropic, address, "ANTHROPIC", has_key=has_key) | workspace_header(address)
    headers["anthropic-version"] = API_VERSION
    return SdkTransport(anthropic, anthropic.AnthropicError, client, settings["http_client"], headers)


def _settings(sdk: ModuleType, address: Address, default_url: str | None) -> dict[str, Any]:
    return {
        "base_url": address.base or default_url,
        "default_query": address.query or None,
        "max_retries": 0,
        "timeout": httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
        "http_client": sdk.DefaultAioHttpClient(
            follow_redirects=False,
            limits=httpx2.Limits(max_connections=0),  # to aiohttp, no limit: the run's concurrency is the limit
            event_hooks={"response": [_reject_errors]},
        ),
    }


def _headers(sdk: ModuleType, address: Address, provider: str, *, has_key: bool) -> dict[str, Any]:
    """The changes to the SDK's own headers: those that this address must not get, and its login."""
    omitted = []
    if address.is_own:
        omitted += provider_headers(provider)
    if not has_key:
        omitted.append("Authorization")
    return dict.fromkeys(omitted, sdk.omit) | address.login


async def _reject_errors(response: httpx2.Response) -> None:
    """Raise Rejection for an error before the SDK sees it, since the SDK would read its body with no limit."""
    if response.status_code >= 300:
        await _read(response)


async def _read(response: httpx2.Response) -> Any:
    try:
        return await read_answer(response.status_code, response.headers, response.aiter_bytes())
    finally:
        await response.aclose()
