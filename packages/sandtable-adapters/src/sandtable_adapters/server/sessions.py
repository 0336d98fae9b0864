"""The open conversations, each with a world and an address of its own."""

import asyncio
import secrets
import time
from typing import Any

from sandtable_adapters.server.wire import Refusal
from sandtable_engine.trial import Episode, ToolResult

MOST_CALLS = 10_000
_GONE = "There is no such session, or it has ended."


class Session:
    def __init__(self, episode: Episode) -> None:
        self.id = secrets.token_hex(16)
        self.episode = episode
        self.is_open = True
        self.opened_at = time.time()
        self.last_used = time.monotonic()
        self.call_times: list[float] = []
        """When each of the logged calls came, to set it among a transcript's lines."""

    def addresses(self, origin: str) -> dict[str, str]:
        url = f"{origin}/s/{self.id}"
        return {"url": url, "mcp": f"{url}/mcp", "webhook": f"{url}/webhook"}

    async def call(self, name: str, arguments: Any, via: str) -> ToolResult:
        if not self.is_open:
            raise Refusal(404, _GONE)
        if len(self.call_times) >= MOST_CALLS:
            raise Refusal(429, f"This session has made {MOST_CALLS:,} calls, which is the limit.")
        if not self.episode.ended:
            self.call_times.append(time.time())
        result = self.episode.call(name, arguments, via=via)
        if result.latency_ms:
            await asyncio.sleep(result.latency_ms / 1000)
        return result


class Sessions:
    """In a run, trials open and close these from another thread than the server's. Each step here is atomic."""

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
        """That session or, for a bare route, the only one."""
        if session_id is not None:
            session = self._open.get(session_id)
            if session is None:
                raise Refusal(404, _GONE)
        elif len(candidates := self.all()) == 1:
            session = candidates[0]
        elif candidates:
            raise Refusal(409, "Several sessions are open. Use your own session's address: /s/<session>/…")
        else:
            raise Refusal(404, "No session is open. Under `sandtable serve`, POST /sessions opens one.")
        session.last_used = time.monotonic()
        return session
