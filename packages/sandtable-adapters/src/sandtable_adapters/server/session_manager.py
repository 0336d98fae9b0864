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
from sandtable_spec.results import Trial
from sandtable_spec.text import shorten

MOST_SESSIONS = 1000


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
        self._compiled = compiled
        self._recording = recording
        self._idle_minutes = idle_minutes
        self._on_trial = on_trial
        self._default_task = task or _only_task(compiled)

    def open(self, task_id: str | None) -> Session:
        """Open a session of a task, or of the default one."""
        if len(self.sessions) >= MOST_SESSIONS:
            raise Refusal(429, f"{MOST_SESSIONS:,} sessions are open, which is the limit. End some first.")
        if task_id is None:
            task_id = self._default_task
        if task_id not in self._compiled.tasks:
            raise Refusal(404, f'There is no task "{shorten(task_id, 80)}" in {self._compiled.domain.name}.')
        if self._compiled.backend:
            try:
                self._compiled.backend.check_seed()
            except SandtableError as error:
                raise Refusal(503, str(error)) from None
        return self.sessions.open(Episode(self._compiled, task_id))

    def end(self, session: Session, transcript: Transcript | None) -> Trial:
        """End a session, and grade it with the words that were said in it."""
        trial = self._finish(session, transcript)
        if self._recording.has_unsaved_trials:
            raise Refusal(507, "The conversation is graded, but could not be saved yet. See the server's output.")
        return trial

    def _finish(self, session: Session, transcript: Transcript | None, error: str | None = None) -> Trial:
        episode = session.episode
        episode.close()
        number = self._recording.next_number(episode.compiled_task.task.id)
        if transcript is None:
            trial = episode.grade(number, "error" if error else "user_stop", error, speech=False)
        else:
            times = SessionTimes(session.opened_at, session.call_times, time.time())
            trial = grade_served(episode, transcript, times, number)
        trial = trial.replace(duration_ms=round((time.time() - session.opened_at) * 1000, 1))
        trial = attributed(trial, self._compiled)
        self.sessions.close(session)
        self._recording.add(trial)
        self._on_trial(trial)
        return trial

    async def end_idle_sessions(self) -> None:
        """Until cancelled, end each session that has gone unused for too long."""
        allowed = self._idle_minutes * 60
        while True:
            await asyncio.sleep(min(allowed / 4, 1))
            for session in self.sessions.all():
                if time.monotonic() - session.last_used > allowed:
                    self._finish(session, None, f"The session was idle for {self._idle_minutes:g} min, and timed out.")

    def end_all(self) -> None:
        """End the sessions that are still open. One that never made a call has nothing to keep."""
        for session in self.sessions.all():
            if session.call_times:
                self._finish(session, None, "The server was stopped before the session was ended.")


def _only_task(compiled: CompiledDomain) -> str:
    """The id of the domain's one task. If it has several or none, that of the empty task."""
    own = [task_id for task_id in compiled.tasks if task_id != NO_TASK]
    if len(own) == 1:
        return own[0]
    return NO_TASK
