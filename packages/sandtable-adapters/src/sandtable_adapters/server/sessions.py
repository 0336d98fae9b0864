"""The open conversations, each with a world and an address of its own."""

import asyncio
import secrets
import time
from collections import Counter
from typing import Any

from sandtable_adapters.server.arguments import without_dropped_fields
from sandtable_adapters.server.web import Refusal
from sandtable_engine.trial import Episode, ToolResult, Transcript

MOST_CALLS = 10_000
GONE = "There is no such session, or it has ended."
_NONE_IS_OPEN = (
    "No session is open for this request. Under `sandtable serve`, POST /sessions opens one,"
    " and so does a request with the header X-Sandtable-Call: <the conversation's id>."
)


def new_id() -> str:
    """An id that nobody can guess."""
    return secrets.token_hex(16)


class Session:
    """One open conversation, and the episode that takes its calls."""

    def __init__(self, episode: Episode, session_id: str | None, *, is_shared: bool) -> None:
        self.id = session_id or new_id()
        self.episode = episode
        self.is_shared = is_shared
        """It was opened ahead of its conversation, and also takes the bare requests that name none."""
        self.call_id: str | None = None
        """The id that the other system knows the conversation by."""
        self.is_open = True
        self.opened_at = time.time()
        self.last_used = time.monotonic()
        self.call_times: list[float] = []
        """When each of the logged calls came, to set it among a transcript's lines."""
        self.unread: str | None = None
        """Why the conversation cannot pass, if a request of its own was not understood."""
        self.maybe_unread: str | None = None
        """The same, for a request that may have been another conversation's."""
        self.turned_away: str | None = None
        """The same, for a tool call that named no conversation and so was not run."""
        self.uses_own_address = False
        self.took_nameless_message = False
        """It took tool calls in a platform's message that had no call id."""

    @property
    def doubt(self) -> str | None:
        """Why a tool call of this conversation may have gone unchecked, if one may have."""
        if self.uses_own_address:
            return self.maybe_unread
        return self.maybe_unread or self.turned_away

    def addresses(self, origin: str) -> dict[str, str]:
        """The URLs to give an agent, on a server at `origin`."""
        url = f"{origin}/s/{self.id}"
        return {"url": url, "mcp": f"{url}/mcp", "webhook": f"{url}/webhook"}

    async def call(self, name: str, arguments: Any, via: str, *, same_reply: bool = False) -> ToolResult:
        """Call a tool, and wait out any delay that a fault adds."""
        if not self.is_open:
            raise Refusal(404, GONE)
        if len(self.call_times) >= MOST_CALLS:
            reason = f"This session has made {MOST_CALLS:,} calls, which is the limit."
            self.unread = self.unread or f"{reason} Later ones were not checked."
            raise Refusal(429, reason)
        arguments = without_dropped_fields(arguments, self.episode.compiled.tools.get(name))
        self._note_call_time()
        result = await self.episode.acall(name, arguments, via=via, same_reply=same_reply)
        if result.latency_ms:
            await asyncio.sleep(result.latency_ms / 1000)
        return result

    def call_now(self, name: str, arguments: Any, via: str) -> None:
        """Call a tool whose result nobody waits for."""
        self._note_call_time()
        self.episode.call(name, arguments, via=via)

    def _note_call_time(self) -> None:
        if not self.episode.crash:
            self.call_times.append(time.time())

    def note_unread(self, reason: str) -> None:
        """Keep the conversation from passing, since a request of its own may have been a tool call."""
        self.unread = self.unread or f"A request was not understood, so a tool call may have gone unchecked: {reason}"

    def made_the_calls_in(self, transcript: Transcript) -> bool:
        """Whether a transcript lists just the calls to the domain's tools that came here."""
        tools = self.episode.compiled.tools
        listed = Counter(tool for entry in transcript.calls for tool in entry.tools if tool in tools)
        return listed == Counter(call.tool for call in self.episode.log.calls if call.tool in tools)


class Sessions:
    """The open sessions, by id.

    In a run, trials open and close them from another thread than the server's, so each step here is atomic.
    """

    def __init__(self) -> None:
        self._open: dict[str, Session] = {}
        self._shared: dict[str, Session] = {}
        self.last_stray_at: float | None = None
        """When a request last came that may have been a tool call, and that named no conversation."""

    def __len__(self) -> int:
        return len(self._open)

    @property
    def has_shared(self) -> bool:
        return bool(self._shared)

    def all(self) -> list[Session]:
        return list(self._open.values())

    def open(self, episode: Episode, session_id: str | None = None, *, is_shared: bool = True) -> Session:
        session = Session(episode, session_id, is_shared=is_shared)
        self._open[session.id] = session
        if is_shared:
            self._shared[session.id] = session
        return session

    def close(self, session: Session) -> None:
        session.is_open = False
        self._open.pop(session.id, None)
        self._shared.pop(session.id, None)

    def find(self, session_id: str | None) -> Session:
        """The session with this id or, given None, the only shared one. It then counts as used."""
        if session_id is None:
            session = self.only_shared()
        else:
            session = self._open.get(session_id)
        if session is None:
            raise self._not_found(session_id)
        session.last_used = time.monotonic()
        return session

    def only_shared(self) -> Session | None:
        """The shared session, unless there are none or several."""
        sessions = list(self._shared.values())
        return sessions[0] if len(sessions) == 1 else None

    def _not_found(self, session_id: str | None) -> Refusal:
        if session_id is not None:
            return Refusal(404, GONE)
        if self._shared:
            return Refusal(409, "Several sessions are open. Use your own session's address: /s/<session>/…")
        return Refusal(404, _NONE_IS_OPEN)

    def note_unread_by_any(self, reason: str) -> None:
        """Note a request that was not understood, and that may be of any open conversation."""
        self.last_stray_at = time.time()
        sessions = self.all()
        if len(sessions) == 1:
            sessions[0].note_unread(reason)
        doubt = f"A request that named no conversation was not understood, and may have been this one's: {reason}"
        for session in sessions:
            session.maybe_unread = doubt

    def note_stray_call(self, reason: str, taken_by: Session | None = None) -> None:
        """Note a tool call that may be of any open conversation, and that one session took, or none."""
        self.last_stray_at = time.time()
        for session in self.all():
            if session is not taken_by:
                session.turned_away = f"A tool call named no open conversation, and may have been this one's. {reason}"
