"""An agent behind a URL, spoken to by the step protocol."""

import asyncio
import json
import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sandtable_adapters.agents.step_answer import read_answer
from sandtable_adapters.models.failures import Rejection
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import TransientError, as_chat, current_pace, public_url, url_secrets, with_retries
from sandtable_engine.players import AgentPlayer, Options, Player
from sandtable_engine.redaction import redact, strike_out
from sandtable_engine.trial import Answered, Step, TrialHandle
from sandtable_spec import SandtableError
from sandtable_spec.settings import setting
from sandtable_spec.text import shorten

if TYPE_CHECKING:
    import aiohttp

DEFAULT_TIMEOUT = 120
LARGEST_ANSWER = 8 * 2**20
_SECONDS_TO_CONNECT = 10
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Shorter than any common server's. A step sent on a connection that the server is just closing could not be sent again.
_KEEP_ALIVE_SECONDS = 1
# Other values, such as a tenant's name, may be words that the agent has reason to say.
_CREDENTIAL_HEADER = re.compile("auth|key|token|secret|passw|cookie", re.IGNORECASE)
_SHORTEST_CREDENTIAL = 8
_HEADER = re.compile(r"\s*([!#$%&'*+.^_`|~0-9A-Za-z-]+)\s*:([^\x00-\x08\x0a-\x1f\x7f]*)\s*")


def http(name: str, options: Options) -> AgentPlayer:
    """The agent at the URL `name`."""
    endpoint = _Endpoint(name, _parse_headers(options.headers), options.timeout or DEFAULT_TIMEOUT)
    return Player(
        endpoint.shown,
        lambda trial: _HttpAgent(endpoint, trial),
        identity={"endpoint": endpoint.shown},
        secrets=endpoint.secrets,
        check=endpoint.check,
        close=endpoint.close,
        takes_history=True,
        is_paced=True,
        is_sent_prompt=True,
    )


def _parse_headers(typed: Sequence[str]) -> list[tuple[str, str]]:
    headers = []
    for number, header in enumerate(typed, 1):
        if not (found := _HEADER.fullmatch(header)):
            # Not quoted, since it is likely to hold a key.
            raise SandtableError(f"{setting('headers')} number {number} is not of the form 'Name: value', on one line.")
        headers.append((found[1], found[2].strip()))
    return headers


def _parts_of(value: str) -> list[str]:
    """A header's value, and each part that a server may quote alone: a token, a cookie, a login's password."""
    scheme, _, last_word = value.rpartition(" ")
    parts = [value, last_word, *re.findall(r'="?([^;,"]+)', value)]
    if scheme.lower() == "basic":
        with suppress(ValueError):
            parts.append(b64decode(last_word).decode().partition(":")[2])
    return parts


class _Endpoint:
    """The connections that a run's trials share."""

    def __init__(self, url: str, headers: list[tuple[str, str]], timeout: float) -> None:
        try:
            parts = urlsplit(url)
            self._tls = parts.scheme == "https"
            self._address = (parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme))
        except ValueError:
            parts = urlsplit("")
        if not parts.hostname or parts.scheme not in _DEFAULT_PORTS:
            raise SandtableError("The agent's URL needs a host and a valid port, as in http://localhost:8787/step")
        names = {name.lower() for name, _ in headers}
        if parts.username is not None and "authorization" in names:
            raise SandtableError(
                f"The agent's URL has a login, and {setting('headers')} has an Authorization. Keep one of them."
            )
        self._url = url
        self._timeout = timeout
        self._headers = list(headers)
        if "content-type" not in names:
            self._headers.insert(0, ("Content-Type", "application/json"))
        self._session: aiohttp.ClientSession | None = None
        self.shown = public_url(url)
        self.secrets = list(url_secrets(url))
        self._credentials: list[str] = []
        for name, value in headers:
            self.secrets += _parts_of(value)
            if _CREDENTIAL_HEADER.search(name):
                self._credentials += [part for part in _parts_of(value) if len(part) >= _SHORTEST_CREDENTIAL]

    async def check(self) -> None:
        """Check that the agent takes a connection. A step would start a conversation, and might cost money."""
        try:
            async with asyncio.timeout(min(self._timeout, _SECONDS_TO_CONNECT)):
                _, writer = await asyncio.open_connection(*self._address, ssl=self._tls or None)
        except (OSError, UnicodeError) as error:
            why = str(error) or "no answer in time"
            raise SandtableError(f"Cannot connect to {self.shown}: {why}\n  Is the agent running there?") from None
        writer.transport.abort()

    async def close(self) -> None:
        session = self._session
        self._session = None
        if session:
            await session.close()

    async def step(self, request: dict[str, Any], trial: TrialHandle) -> Step:
        content = json.dumps(request).encode()
        if current_pace.get():
            status, body = await with_retries(self.shown, partial(self._post, content))
        else:
            status, body = await self._post(content)
        if not 200 <= status < 300:
            answered = f"{self.shown} answered HTTP {status}"
            if 300 <= status < 400:
                answered += " (redirects are not followed, so give the final URL)"
            raise PlayError(f"{answered}: {self._quote(body)}")
        try:
            step, usage = read_answer(body)
        except ValueError as fault:
            raise PlayError(f"the answer from {self.shown} {fault}: {self._quote(body)}") from None
        for model, tokens in usage.items():
            trial.record_usage(model, tokens)
        if "history" in request and json.loads(body).get("history_loaded") is not True:
            raise FatalError(
                f'{self.shown} was sent the stored turns as "history", and did not answer with "history_loaded": true. '
                f"Have it load them and say so, or start at {setting('turn', 1)}."
            )
        return step._replace(text=strike_out(step.text, self._credentials))

    def _quote(self, body: bytes) -> str:
        # Struck out before it is cut, or half of a key could be left.
        return shorten(redact(body.decode(errors="replace").strip(), self.secrets), 1000) or "(an empty body)"

    async def _post(self, content: bytes) -> tuple[int, bytes]:
        import aiohttp

        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),  # one trial's cookies must not reach another
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(total=None),
            )
        body = bytearray()
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._session.post(self._url, data=content, allow_redirects=False) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > LARGEST_ANSWER:
                        raise PlayError(
                            f"the answer from {self.shown} is over the limit of {LARGEST_ANSWER >> 20} MiB."
                        )
                if response.status == 429 and current_pace.get():
                    answered = f"{self.shown} answered HTTP 429: {self._quote(bytes(body))}"
                    raise TransientError(answered, "limited", Rejection(429, "", response.headers).retry_after)
                return response.status, bytes(body)
        except TimeoutError:
            fix = f"{setting('timeout')} allows more."
            raise PlayError(f"{self.shown} timed out after {self._timeout:g} s. {fix}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise PlayError(f"the request to {self.shown} broke off: {type(error).__name__}: {error}") from None


class _HttpAgent:
    """The agent's side of one trial."""

    def __init__(self, endpoint: _Endpoint, trial: TrialHandle) -> None:
        self._endpoint = endpoint
        self._trial = trial
        self._in_every_step: dict[str, Any] = {
            "session_id": trial.session_id,
            "system": trial.system_prompt,
            "tools": trial.tools,
        }
        if trial.context:
            self._in_every_step["context"] = trial.context
        if trial.now:
            self._in_every_step["now"] = trial.now
        if trial.world:
            self._in_every_step["world"] = dict(trial.world)
        self._in_next_step: dict[str, Any] = {}
        self._unsent_history = as_chat(trial.history)

    async def reply(self, message: str) -> str:
        self._in_next_step = {"message": message}
        if self._unsent_history:
            self._in_next_step["history"] = self._unsent_history
            self._unsent_history = []
        return await self._trial.take_turn(self._step, self._answered, keeps_results=False)

    async def _step(self) -> Step:
        return await self._endpoint.step(self._in_every_step | self._in_next_step, self._trial)

    def _answered(self, answered: Answered) -> None:
        results = []
        for call, result in answered:
            if result.ok:
                results.append({"id": call.id, "ok": True, "result": result.result})
            else:
                results.append({"id": call.id, "ok": False, "error": result.error})
        self._in_next_step = {"tool_results": results}
