"""The open conversations, each with a world and an address of its own."""

import asyncio
import secrets
import time
from dataclasses import dataclass
from typing import Any

from sandtable_adapters.server.web import Refusal, ServedRequest
from sandtable_engine.trial import CompiledDomain, Episode, ToolResult

MOST_CALLS = 10_000
_GONE = "There is no such session, or it has ended."


class Session:
    """One open conversation, and the episode that takes its calls."""

    def __init__(self, episode: Episode) -> None:
        self.id = secrets.token_hex(16)
        self.episode = episode
        self.is_open = True
        self.opened_at = time.time()
        self.last_used = time.monotonic()
        self.call_times: list[float] = []
        """When each of the logged calls came, to set it among a transcript's lines."""

    def addresses(self, origin: str) -> dict[str, str]:
        """The URLs to give an agent, on a server at `origin`."""
        url = f"{origin}/s/{self.id}"
        return {"url": url, "mcp": f"{url}/mcp", "webhook": f"{url}/webhook"}

    async def call(self, name: str, arguments: Any, via: str) -> ToolResult:
        """Call a tool, and wait out any delay that a fault adds."""
        if not self.is_open:
            raise Refusal(404, _GONE)
        if len(self.call_times) >= MOST_CALLS:
            raise Refusal(429, f"This session has made {MOST_CALLS:,} calls, which is the limit.")
        if not self.episode.crash:
            self.call_times.append(time.time())
        result = await self.episode.acall(name, arguments, via=via)
        if result.latency_ms:
            await asyncio.sleep(result.latency_ms / 1000)
        return result


class Sessions:
    """The open sessions, by id.

    In a run, trials open and close them from another thread than the server's, so each step here is atomic.
    """

    def __init__(self) -> None:
        self._open: dict[str, Session] = {}

    def __len__(self) -> int:
        return len(self._open)

    def all(self) -> list[Session]:
        return list(self._open.values())

    def open(self, episode: Episode) -> Session:
        session = Session(episode)
        self._open[session.id] = session
        return session

    def close(self, session: Session) -> None:
        session.is_open = False
        self._open.pop(session.id, None)

    def find(self, session_id: str | None) -> Session:
        """The session with this id or, given None, the only open one. It then counts as used."""
        if session_id is None:
            session = self._only()
        elif found := self._open.get(session_id):
            session = found
        else:
            raise Refusal(404, _GONE)
        session.last_used = time.monotonic()
        return session

    def _only(self) -> Session:
        sessions = self.all()
        if not sessions:
            raise Refusal(404, "No session is open. Under `sandtable serve`, POST /sessions opens one.")
        if len(sessions) > 1:
            raise Refusal(409, "Several sessions are open. Use your own session's address: /s/<session>/…")
        return sessions[0]


@dataclass(frozen=True)
class ServedWorld:
    """What a route's handler works with: the domain, and the session that a request is for."""

    compiled: CompiledDomain
    sessions: Sessions

    def session(self, request: ServedRequest) -> Session:
        """The session in the request's address or, on a bare route, the only open one."""
        return self.sessions.find(request.session_id)

    def named_session(self, request: ServedRequest) -> Session | None:
        """The session in the request's address, or None on a bare route."""
        if request.session_id is None:
            return None
        return self.session(request)

    def tool_specs(self, session: Session | None) -> list[dict[str, Any]]:
        """The tools as they are described at the session's clock, or else at the domain's."""
        if session is None:
            return self.compiled.tool_specs
        return self.compiled.tool_specs_at(session.episode.compiled_task.time)
