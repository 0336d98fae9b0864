"""Passing on what a trial says and spends while it is being played."""

import threading
from contextlib import suppress
from typing import Protocol

from sandtable_engine.errors import FatalError
from sandtable_engine.models.reply_log import ReplyLog
from sandtable_engine.runs.part_played import StartingPoint
from sandtable_engine.runs.plan import TrialKey
from sandtable_engine.runs.storage.turn_journal import TurnLine
from sandtable_engine.trial.episode import Episode
from sandtable_spec import SandtableError
from sandtable_spec.results import PutBack, Side, Tokens, Trial


class Ledger(Protocol):
    """The run's record of its trials, as an executor sees it."""

    def begin(self, key: TrialKey) -> StartingPoint:
        """What a trial starts from. Call it each time that the trial is about to be played."""

    def note(self, line: TurnLine) -> None:
        """Take what a trial in play has said or spent. It may be called from any thread."""

    def record(self, trial: Trial) -> None:
        """Take a trial that has ended."""


class TrialRecorder:
    """The link from one trial in play to the ledger. It sends a line for each model call."""

    def __init__(self, key: TrialKey, start: StartingPoint, episode: Episode, ledger: Ledger) -> None:
        self.replies = ReplyLog(start.replies, episode.add_time)
        self._key = key
        self._start = start
        self._episode = episode
        self._ledger = ledger
        self._events_sent = 0
        self._has_sent = False
        self._is_closed = False
        self._lock = threading.Lock()  # a sync agent speaks and pays on its own threads

    def paid(self, side: Side, model: str, tokens: Tokens) -> None:
        """Send one model call, with its reply and what was said since the last line."""
        self._send((side, model, tokens))

    def spoke(self) -> None:
        """Send what was said since the last line."""
        self._send(None)

    def put_back(self, line: PutBack) -> None:
        """Send a line of the caller's that the agent will not hear."""
        self._send(None, line)

    def catch_up(self) -> None:
        """Send what has happened since the last line, if anything has."""
        if len(self._episode.events) > self._events_sent:
            self._send_the_rest()

    def stopped(self) -> None:
        """Send the rest of a trial that will not end."""
        self._send_the_rest()
        self._is_closed = True

    def _send_the_rest(self) -> None:
        if self._episode.log.user_lines:
            with suppress(FatalError):  # the run is stopping already, or its next line meets the same error
                self._send(None)

    def ended(self, trial: Trial, *, can_go_on: bool) -> None:
        """Record the trial. If it is skipped, `can_go_on` says whether a resume should use its replies again."""
        with self._lock:
            if self._is_closed:
                return  # the run did not wait for it
            self._is_closed = True
        self._episode.on_usage = None  # so that both are freed now, and not by the cycle collector
        self._episode.on_line = None
        self._ledger.record(trial)
        if trial.skipped and not can_go_on and (self._has_sent or self._start.replies):
            line = self._line()
            line.start_afresh = True
            self._ledger.note(line)

    def _send(self, usage: tuple[Side, str, Tokens] | None, put_back: PutBack | None = None) -> None:
        with self._lock:
            if self._is_closed:
                return
            line = self._line(usage)
            line.put_back = put_back
            line.first = not self._has_sent
            line.events = self._episode.events[self._events_sent :]
            line.replies = self.replies.unsaved
            self.replies.unsaved = []
            self._events_sent += len(line.events)
            self._has_sent = True
            try:
                self._ledger.note(line)
            except SandtableError as error:
                raise FatalError(str(error)) from None

    def _line(self, usage: tuple[Side, str, Tokens] | None = None) -> TurnLine:
        return TurnLine(
            run=self._start.run,
            task=self._key.task_id,
            trial=self._key.number,
            attempt=self._start.attempt,
            clock=self._episode.compiled_task.clock,
            usage=usage,
        )
