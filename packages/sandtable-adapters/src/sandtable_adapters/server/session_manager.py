"""`serve`: sessions that another system opens and ends, each graded as a trial."""

import asyncio
import time
from collections.abc import Callable

from sandtable_adapters.server.recording import Recording
from sandtable_adapters.server.sessions import Session, Sessions
from sandtable_adapters.server.web import Refusal
from sandtable_engine.no_task import NO_TASK
from sandtable_engine.runs import attributed
from sandtable_engine.trial import CompiledDomain, Episode, SessionTimes, Transcript, grade_served
from sandtable_spec import SandtableError
from sandtable_spec.results import ToolEvent, Trial
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

MOST_SESSIONS = 1000
LONGEST_CALL_ID = 200


class SessionManager:
    """What opens sessions, and grades and records each as it ends.

    Only the server's thread uses it, but for `end_all`, which comes once that has stopped.
    """

    def __init__(
        self,
        compiled: CompiledDomain,
        recording: Recording,
        task: str | None,
        idle_minutes: float,
        on_trial: Callable[[Trial], None],
    ) -> None:
        self.sessions = Sessions()
        self.compiled = compiled
        self._recording = recording
        self._idle_minutes = idle_minutes
        self._on_trial = on_trial
        self._default_task = task or _only_task(compiled)
        self._by_call_id: dict[str, Session] = {}
        self._ended_sessions: set[str] = set()
        self._ended_calls: set[str] = set()

    def open(self, task_id: str | None = None, *, call_id: str = "", session_id: str | None = None) -> Session:
        """Open a session of a task, or of the default one. With a call id, it takes only that conversation."""
        if len(self.sessions) >= MOST_SESSIONS:
            raise Refusal(429, f"{MOST_SESSIONS:,} sessions are open, which is the limit. End some first.")
        if task_id is None:
            task_id = self._default_task
        if task_id not in self.compiled.tasks:
            raise Refusal(404, f'There is no task "{shorten(task_id, 80)}" in {self.compiled.domain.name}.')
        if self.compiled.backend:
            try:
                self.compiled.backend.check_seed()
            except SandtableError as error:
                raise Refusal(503, str(error)) from None
        episode = Episode(self.compiled, task_id)
        episode.caller_is_elsewhere()
        session = self.sessions.open(episode, session_id, is_shared=not call_id)
        self.link(session, call_id)
        return session

    def link(self, session: Session, call_id: str) -> None:
        """Give a session its call id, unless it has one, or the id is taken."""
        if session.call_id is None and call_id and self._is_new(call_id):
            session.call_id = call_id
            self._by_call_id[call_id] = session

    def _is_new(self, call_id: str) -> bool:
        return call_id not in self._by_call_id and not self.has_ended(call_id)

    def has_ended(self, session_or_call_id: str) -> bool:
        return session_or_call_id in self._ended_sessions or self.has_ended_call(session_or_call_id)

    def has_ended_call(self, call_id: str) -> bool:
        return call_id in self._ended_calls

    def open_session_of(self, call_id: str) -> Session | None:
        """The session of a call id, if it has one that is open. It then counts as used."""
        session = self._by_call_id.get(call_id)
        return session and self.sessions.find(session.id)

    def session_of_call(self, call_id: str) -> Session:
        """The session of a call id, which is opened if this is its first request."""
        if session := self.open_session_of(call_id):
            return session
        if self.has_ended(call_id):
            raise Refusal(409, f'The conversation "{shorten(call_id, 80)}" has ended.')
        # A variable that the platform did not fill in would put every phone call in one world.
        if "{{" in call_id or len(call_id) > LONGEST_CALL_ID:
            why = f"An id has {LONGEST_CALL_ID} characters at most, and no variable that was not filled in"
            raise Refusal(400, f'"{shorten(call_id, 80)}" cannot be the id of a conversation. {why}.')
        return self.open(call_id=call_id)

    def session_waiting_for(self, call_id: str) -> Session | None:
        """For a call id that is new, the only shared session, if that has no call id yet."""
        session = self.sessions.only_shared()
        if session and session.call_id is None and self._is_new(call_id):
            return session
        return None

    def end(self, session: Session, transcript: Transcript | None, error: str | None = None) -> Trial:
        """End a session, and grade it with the words that were said in it. With an `error`, it cannot pass."""
        return self._saved(self._record(session, self._grade(session, transcript, error)))

    def end_ungraded(self, session: Session, transcript: Transcript, error: str) -> Trial:
        """End a session whose tool calls may be another conversation's. They are kept, and not held against it."""
        played = self._grade(session, transcript, error)
        events = [
            event.replace(violations=[], soft=[]) if isinstance(event, ToolEvent) else event for event in played.events
        ]
        skipped = Episode(self.compiled, played.task_id, played.clock).grade(played.trial, "error", error)
        # `unreproduced` keeps a regrade from giving it a verdict after all.
        return self._saved(self._record(session, skipped.replace(events=events, turns=played.turns, unreproduced=True)))

    def _saved(self, trial: Trial) -> Trial:
        if self._recording.has_unsaved_trials:
            raise Refusal(507, "The conversation is graded, but could not be saved yet. See the server's output.")
        return trial

    def _grade(self, session: Session, transcript: Transcript | None, error: str | None) -> Trial:
        episode = session.episode
        episode.close()
        number = self._recording.next_number(episode.compiled_task.task.id)
        error = session.unread or error
        has_every_call = transcript is not None and bool(transcript.calls) and session.made_the_calls_in(transcript)
        if not has_every_call:
            error = error or session.doubt
        if transcript is None:
            return episode.grade(number, "error" if error else "user_stop", error, speech=False)
        times = SessionTimes(_began_at(session, transcript), session.call_times, time.time())
        return grade_served(episode, transcript, times, number, error)

    def _record(self, session: Session, trial: Trial) -> Trial:
        trial = trial.replace(duration_ms=round((time.time() - session.opened_at) * 1000, 1))
        self.sessions.close(session)
        self._ended_sessions.add(session.id)
        if session.call_id is not None:
            del self._by_call_id[session.call_id]
            self._ended_calls.add(session.call_id)
            trial = trial.replace(call_id=clean(session.call_id))
        trial = attributed(trial, self.compiled)
        self._recording.add(trial)
        self._on_trial(trial)
        return trial

    def _end_in_error(self, session: Session, error: str) -> None:
        self._record(session, self._grade(session, None, error))

    async def end_idle_sessions(self) -> None:
        """Until cancelled, end each session that has gone unused for too long. With no limit, it does nothing."""
        allowed = self._idle_minutes * 60
        while allowed:
            await asyncio.sleep(min(allowed / 4, 1))
            for session in self.sessions.all():
                if time.monotonic() - session.last_used > allowed:
                    self._end_in_error(session, f"The session was idle for {self._idle_minutes:g} min, and timed out.")

    def end_all(self) -> None:
        """End the sessions that are still open. One that never made a call has nothing to keep."""
        for session in self.sessions.all():
            if session.call_times or session.unread:
                self._end_in_error(session, "The server was stopped before the session was ended.")


def _began_at(session: Session, transcript: Transcript) -> float:
    """When the conversation began. A call id's session opens at its first request, after the first lines were said."""
    if session.is_shared:
        return session.opened_at
    return min([session.opened_at, *(line.at for line in transcript.lines if line.at is not None)])


def _only_task(compiled: CompiledDomain) -> str:
    """The id of the domain's one task. If it has several or none, that of the empty task."""
    own = [task_id for task_id in compiled.tasks if task_id != NO_TASK]
    if len(own) == 1:
        return own[0]
    return NO_TASK
