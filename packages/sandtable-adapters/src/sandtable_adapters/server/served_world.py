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

    def session_for_tool_call(self, request: ServedRequest) -> Session:
        """The same, for a tool call. If that finds no session, no conversation that may have made it can pass."""
        try:
            session = self.session(request)
        except Refusal as refusal:
            has_ended = self.manager is not None and self.manager.has_ended(request.call_id)
            if request.session_id is None and not has_ended:
                self.sessions.note_stray_call(refusal.reason)
            raise
        if request.session_id is not None:
            session.uses_own_address = True
        return session

    def session_for_message(self, request: ServedRequest) -> Session:
        """The session for the tool calls in a platform's message. One with no call id opens a shared one if need be."""
        if self.manager is None or request.call_id or request.session_id is not None:
            return self.session_for_tool_call(request)
        if not self.sessions.has_shared:
            self.manager.open()
        session = self.session_for_tool_call(request)
        session.took_nameless_message = True
        self.sessions.note_stray_call("The platform's message had no call id.", taken_by=session)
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
                self.session_for_tool_call(request).note_unread(reason)
        else:
            self.sessions.note_unread_by_any(reason)
