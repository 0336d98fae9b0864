"""`serve`: sessions that another system opens and ends, each graded as a trial."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from sandtable_adapters.server.recording import Recording
from sandtable_adapters.server.sessions import Session, Sessions
from sandtable_adapters.server.transcript import read_transcript
from sandtable_adapters.server.wire import HttpResponse, Refusal, Request
from sandtable_engine.no_task import NO_TASK
from sandtable_engine.trial import CompiledDomain, Episode, TranscriptLine, replay_with_transcript, say_line
from sandtable_spec.results import Trial
from sandtable_spec.text import shorten

MOST_SESSIONS = 1000
_UNTIMED = (
    "Not every line has a time that fits this session, so the order of calls and words was inferred, "
    "and no read-back counts as kept."
)
_NOT_REPEATABLE = "A tool gave another result when the calls were replayed among the words. Its handler must not vary."


class SessionManager:
    """Only the server's thread uses it, but for `end_all`, which comes once that has stopped."""

    def __init__(
        self,
        compiled: CompiledDomain,
        recording: Recording,
        task: str | None,
        idle_minutes: float,
        on_trial: Callable[[Trial], None],
    ) -> None:
        self.sessions = Sessions()
        self._compiled, self._recording, self._idle_minutes, self._on_trial = (
            compiled,
            recording,
            idle_minutes,
            on_trial,
        )
        own = [task_id for task_id in compiled.tasks if task_id != NO_TASK]
        self._default_task = task or (own[0] if len(own) == 1 else NO_TASK)

    def answer(self, request: Request, path: list[str]) -> HttpResponse | None:
        match request.method, path:
            case "POST", ["sessions"]:
                return HttpResponse(200, self._open(request))
            case "POST", ["sessions", session_id, "end"]:
                return HttpResponse(200, self._end(request, self.sessions.find(session_id)))
        return None

    def _open(self, request: Request) -> dict[str, str]:
        task = _only_field(request, "task")
        if type(task) not in (str, int, type(None)):
            raise Refusal(400, 'The "task" must be a task\'s id.')
        if len(self.sessions) >= MOST_SESSIONS:
            raise Refusal(429, f"{MOST_SESSIONS:,} sessions are open, which is the limit. End some first.")
        task_id = self._default_task if task is None else str(task)
        if task_id not in self._compiled.tasks:
            raise Refusal(404, f'There is no task "{shorten(task_id, 80)}" in {self._compiled.domain.name}.')
        session = self.sessions.open(Episode(self._compiled, task_id))
        return {"id": session.id, **session.addresses(request.origin)}

    def _end(self, request: Request, session: Session) -> dict[str, Any]:
        """The answer has the verdict but not the checks, whose details would give the task's expectations away."""
        sent = _only_field(request, "transcript")
        lines = [] if sent is None else read_transcript(sent, session)
        trial = self._finish(session, lines)
        if self._recording.trouble:
            raise Refusal(507, "The conversation is graded, but could not be saved yet. See the server's output.")
        verdict = {"task": trial.task_id, "trial": trial.trial, "passed": trial.passed, "skipped": trial.skipped}
        verdict["violations"] = list(dict.fromkeys(violation.invariant for violation in trial.violations))
        if trial.skipped and trial.unspoken and trial.played_to:
            verdict["note"] = "It could not be graded without a transcript."
        elif trial.order_inferred:
            verdict["note"] = _UNTIMED
        return verdict

    def _finish(self, session: Session, lines: list[TranscriptLine], error: str | None = None) -> Trial:
        episode = replay_with_transcript(session.episode, session.call_times, lines) if lines else session.episode
        if _returned(episode) != _returned(session.episode):
            episode, error = session.episode, _NOT_REPEATABLE
            for line in lines:
                say_line(episode, line)
        number = self._recording.next_number(episode.compiled_task.task.id)
        # Words whose place is lost are kept, but cannot be graded.
        trial = episode.grade(number, "error" if error else "user_stop", error, speech=bool(lines) and not error)
        trial = trial.replace(duration_ms=round((time.time() - session.opened_at) * 1000, 1))
        self.sessions.close(session)
        self._recording.add(trial)
        self._on_trial(trial)
        return trial

    async def end_idle_sessions(self) -> None:
        allowed = self._idle_minutes * 60
        while True:
            await asyncio.sleep(min(allowed / 4, 1))
            for session in self.sessions.all():
                if time.monotonic() - session.last_used > allowed:
                    self._finish(session, [], f"The session was idle for {self._idle_minutes:g} min, and timed out.")

    def end_all(self) -> None:
        """A session that never made a call has nothing to keep."""
        for session in self.sessions.all():
            if session.call_times:
                self._finish(session, [], "The server was stopped before the session was ended.")


def _only_field(request: Request, name: str) -> Any:
    """A misspelt field would otherwise grade the wrong task, or throw a transcript away."""
    sent = request.json_object()
    if sent and name not in sent:
        raise Refusal(400, f'The body must be empty or have a "{name}", but it has {shorten(", ".join(sent), 80)}.')
    return sent.get(name)


def _returned(episode: Episode) -> list[tuple[Any, ...]]:
    return [(call.result, call.error) for call in episode.log.calls]
