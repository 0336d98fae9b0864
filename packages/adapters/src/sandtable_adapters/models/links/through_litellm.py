"""LiteLLM, which turns Chat Completions into most other providers' formats."""

import copy
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from types import ModuleType
from typing import Any

import aiohttp

from sandtable_adapters.models.address import Address
from sandtable_adapters.models.failures import Rejection, causes, connection_failure
from sandtable_adapters.models.json_bytes import decode
from sandtable_adapters.models.remote import MAX_ANSWER_BYTES, read_answer, too_large
from sandtable_adapters.models.wires.wire import Draft
from sandtable_engine.errors import FatalError, PlayError

# Unless these are set before it is imported, LiteLLM fetches tables from the internet and reads a .env file.
_OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_OFFLINE_MODE": "true", "LITELLM_MODE": "PRODUCTION"}
_NEVER = 86_400  # the model's own timeout comes first


class LiteLlmLink:
    def __init__(self, name: str, address: Address, settings: Mapping[str, Any]) -> None:
        self.secrets: Sequence[str] = ()
        self._litellm = _import_litellm()
        try:
            self._litellm.get_llm_provider(name, api_base=address.base)
        except self._litellm.BadRequestError:
            raise FatalError(
                "names no provider that LiteLLM knows.\n  Write it as litellm:<provider>/<model>."
            ) from None
        # Given no key, LiteLLM would send the provider's usual one to whichever endpoint this is.
        key = address.key() or ("none" if address.url else None)
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), middlewares=[_guard])
        given = {"api_base": address.base, "api_key": key, "extra_headers": address.login, "extra_query": address.query}
        self._settings = {name: value for name, value in {**settings, **given}.items() if value}

    async def post(self, draft: Draft) -> Any:
        try:
            # LiteLLM edits what it is given for some providers, and a conversation must not change once sent.
            answer = await self._litellm.acompletion(
                **decode(draft.body()),
                **copy.deepcopy(self._settings),
                shared_session=self._http,
                max_retries=0,
                num_retries=0,
                timeout=_NEVER,
            )
        except Exception as error:  # its providers raise whatever they like
            raise _failure(error) from None
        return answer.model_dump(warnings=False)

    async def aclose(self) -> None:
        await self._http.close()
        # Its cached clients hold our session, and would replace a closed one with one that has no guard.
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()


def _import_litellm() -> ModuleType:
    for name, value in _OFFLINE.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True  # it would print to standard output on each error
    return litellm


async def _guard(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Sees each answer first. LiteLLM would follow a redirect with the key, and read a body of any size."""
    response = await send(request)
    if response.status >= 300:
        async with response:
            await read_answer(response.status, response.headers, response.content.iter_any())
    response.content = _Limited(response.content)  # type: ignore[assignment]
    return response


class _Limited:
    """A response's content, which ends in an error past the limit."""

    def __init__(self, content: aiohttp.StreamReader) -> None:
        self._content = content

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        total = 0
        async for chunk in self._content.iter_chunked(size):
            total += len(chunk)
            if total > MAX_ANSWER_BYTES:
                raise too_large()
            yield chunk


def _failure(error: Exception) -> Exception:
    if any(isinstance(cause, Rejection | PlayError | aiohttp.ClientError | OSError) for cause in causes(error)):
        return connection_failure(error)
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and 400 <= status < 500:  # LiteLLM's own, such as for a missing key
        return Rejection(status, str(error), {})
    return PlayError(f"failed inside LiteLLM: {' '.join(str(error).split())}")
