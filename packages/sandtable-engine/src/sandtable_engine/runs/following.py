"""Watching a run's conversations from another process, through its journals."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sandtable_engine.runs.storage.folder import JOURNAL, RunFolder, load_run
from sandtable_engine.runs.storage.journal import JournalTail
from sandtable_engine.runs.storage.turn_journal import TURNS, TurnLine
from sandtable_spec import SandtableError
from sandtable_spec.results import RESULTS_FILE, Event, Results, Trial
from sandtable_spec.start_folder import fixed
from sandtable_spec.transcript import Update

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_FOR_A_START = 30

_Key = tuple[str, int]


def find_live_run(path: Path, on_waiting: Callable[[], None]) -> Path | None:
    """The folder of the run that is being written at `path`, or else of the last by name of those just under it.

    Where there is no run yet, one that was started a moment ago is given time to begin.
    """
    if path.name == RESULTS_FILE:
        path = path.parent
    if fixed(path).is_file():
        return None
    if not _has_begun(path):
        on_waiting()
    deadline = time.monotonic() + SECONDS_FOR_A_START
    while not _has_begun(path) and time.monotonic() < deadline:
        time.sleep(SECONDS_BETWEEN_LOOKS)
    return _locked_folder(path)


def _has_begun(path: Path) -> bool:
    return RunFolder(path).holds_a_run or _locked_folder(path) is not None


def _locked_folder(path: Path) -> Path | None:
    under = sorted((path / each.name for each in fixed(path).glob("*/")), reverse=True)
    return next((folder for folder in (path, *under) if RunFolder(folder).is_locked()), None)


@dataclass
class _Conversation:
    """What the journals hold of a trial's latest attempt."""

    events: list[Event] = field(default_factory=list)
    ended: Trial | None = None


class Follower:
    """A run's conversations as they happen, one at a time. Those that were played meanwhile wait their turn.

    `task_id` and `number`, which counts from 0, narrow it. Conversations that ended before it began are passed over.
    """

    def __init__(self, path: Path, task_id: str | None = None, number: int | None = None) -> None:
        self._folder = RunFolder(path)
        self._task_id = task_id
        self._number = number
        self._run_id = ""
        self._trials = JournalTail(path / JOURNAL, Trial.model_validate_json)
        self._turns = JournalTail(path / TURNS, TurnLine.from_json)
        self._waiting: dict[_Key, _Conversation] = {}
        self._attempts_done: dict[_Key, int] = {}
        self._shown: list[Event] = []
        """Of the first conversation that is waiting."""
        self.results: Results | None = None
        """The run as it ended. None if the one trial that was asked for ended first."""

    def updates(self) -> Iterator[Update]:
        """What is new, until the run ends or is killed."""
        self._pass_over_ended_trials()
        while self._folder.is_locked():
            self._read_journals()
            yield from self._take_updates()
            if (self._task_id, self._number) in self._attempts_done and not self._waiting:
                return
            time.sleep(SECONDS_BETWEEN_LOOKS)
        # A run that ends deletes its journals, and their last lines with them.
        self.results = load_run(self._folder.path)
        self._note_run(self.results.run_id)
        for trial in (*self.results.trials(), *self.results.rechecks):
            self._add_trial(trial)
        for trial in self.results.part_played:
            if self._is_wanted((trial.task_id, trial.trial)):
                self._waiting[trial.task_id, trial.trial] = _Conversation(events=trial.events, ended=trial)
        self._waiting = {key: each for key, each in self._waiting.items() if each.ended}
        yield from self._take_updates()

    def _pass_over_ended_trials(self) -> None:
        with suppress(SandtableError):  # nothing is there yet, or it is being replaced
            run = load_run(self._folder.path)
            self._note_run(run.run_id)
            for trial in (*run.trials(), *run.rechecks):
                self._attempts_done[trial.task_id, trial.trial] = len(trial.restarts) + 1

    def _note_run(self, run_id: str) -> None:
        """Start afresh if the folder's earlier run has been moved aside for a new one."""
        if run_id not in (self._run_id, "unknown"):
            self._run_id = run_id
            self._waiting.clear()
            self._attempts_done.clear()
            self._shown = []
            self._trials.rewind()
            self._turns.rewind()

    def _read_journals(self) -> None:
        self._note_run(self._folder.run_id())
        for line in self._turns.new_lines():
            self._add_turn(line)
        for trial in self._trials.new_lines():
            self._add_trial(trial)

    def _is_wanted(self, key: _Key) -> bool:
        task_id, number = key
        return self._task_id in (None, task_id) and self._number in (None, number)

    def _add_turn(self, line: TurnLine) -> None:
        is_outdated = line.run != self._run_id or line.attempt < self._attempts_done.get(line.key, 0)
        if is_outdated or not self._is_wanted(line.key):
            return
        if line.first:
            self._waiting[line.key] = _Conversation()
        if line.key in self._waiting:
            self._waiting[line.key].events += line.events

    def _add_trial(self, trial: Trial) -> None:
        key = (trial.task_id, trial.trial)
        attempts = len(trial.restarts) + 1
        if self._is_wanted(key) and attempts > self._attempts_done.get(key, 0):
            self._attempts_done[key] = attempts
            self._waiting[key] = _Conversation(events=trial.events, ended=trial)

    def _take_updates(self) -> Iterator[Update]:
        for key, conversation in list(self._waiting.items()):
            events = conversation.events
            if _words(events[: len(self._shown)]) != _words(self._shown[: len(events)]):
                self._shown = []  # a resume has begun it again, and it went another way
            if len(events) > len(self._shown) or conversation.ended:
                yield Update(*key, not self._shown, events[len(self._shown) :], conversation.ended)
                self._shown = list(events)
            if conversation.ended is None:
                return
            del self._waiting[key]
            self._shown = []


def _words(events: Sequence[Event]) -> list[str]:
    return [event.name if event.type == "tool" else event.text for event in events]
