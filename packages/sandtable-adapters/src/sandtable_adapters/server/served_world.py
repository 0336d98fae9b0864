"""Which session a request is for."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sandtable_adapters.server.session_manager import SessionManager
from sandtable_adapters.server.sessions import Session, Sessions
from sandtable_adapters.server.web import Refusal, ServedRequest
from sandtable_engine.trial import CompiledDomain


@dataclass(frozen=True)
class ServedWorld:
    """What a route's handler works with: the domain, and the session that a request is for."""

    compiled: CompiledDomain
    sessions: Sessions
    manager: SessionManager | None = None
    """Only `serve` has one. In a run, each session is a trial's, so a call id opens none."""

    def session(self, request: ServedRequest) -> Session:
        """The session in the request's address, or else that of its call id, or else the only shared one."""
        if self.manager is None or not request.call_id:
            return self.sessions.find(request.session_id)
        if request.session_id is None:
            return self.manager.session_of_call(request.call_id)
        session = self.sessions.find(request.session_id)
        self.manager.link(session, request.call_id)
        return session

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

    def note_unread(self, request: ServedRequest, reason: str) -> None:
        """Keep a conversation from passing if this request may have been a tool call of its agent's."""
        if request.session_id is not None or (self.manager and request.call_id):
            with suppress(Refusal):  # it has ended already
                self.session(request).note_unread(reason)
        else:
            self.sessions.note_unread_by_any(reason)
