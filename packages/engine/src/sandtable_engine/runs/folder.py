"""A run's folder. Conversations cost money, so each is written as it ends, and nothing here deletes one."""

import itertools
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self

from pydantic import ValidationError

from sandtable_engine.runs.lock import locked
from sandtable_engine.runs.outlining import TrialSet
from sandtable_engine.runs.scores import score
from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.results import RESULTS_FILE, PackedTrial, Results, Trial, read_results, results_path, write_results

JOURNAL = "journal.jsonl"
JOURNAL_HEAD = "journal.head.json"
"""The run's outline, without which the journal's lines could not be scored or resumed."""
# results.json goes last: a move that is cut short must leave the folder looking occupied.
_FILES_OF_A_RUN = ("report.html", "customer-report.html", "label.html", "run.json", JOURNAL, JOURNAL_HEAD, RESULTS_FILE)
# A killed process loses no written line. Syncing is for a power cut, which then costs at most this much work.
_SECONDS_BETWEEN_SYNCS = 1.0


def load_run(path: str | os.PathLike[str]) -> Results:
    """Read a run from its `results.json` or its folder, with whatever an unfinished journal adds."""
    file = results_path(path)
    if file.name != RESULTS_FILE or not file.with_name(JOURNAL_HEAD).exists():
        return read_results(file)
    head = read_results(file.with_name(JOURNAL_HEAD))
    saved = read_results(file) if file.exists() else None
    if saved and saved.run_id != head.run_id:
        saved = None
    trials = TrialSet(saved) if saved else TrialSet()
    for trial in _journal_lines(file.with_name(JOURNAL)):
        if not trials.is_graded(trial.task_id, trial.trial):
            trials.add(trial)
    results = trials.placed_in(head)
    unplayed = max(head.unplayed - sum(len(task.trials) for task in results.tasks), 0)
    why = (saved and saved.unfinished) or "the run was stopped, or is still going"
    return score(results.replace(unplayed=unplayed, unfinished=why if unplayed else None))


def _journal_lines(file: Path) -> Iterator[Trial]:
    with suppress(FileNotFoundError), file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.endswith(b"\n") and line.strip():  # a kill can leave the last line half written
                try:
                    yield Trial.model_validate_json(line)
                except ValidationError:
                    fix = "Delete that line; --resume then plays its trial again."
                    raise InputError([Problem(str(file), number, "this line is not a trial.", fix)]) from None


class RunFolder:
    """A context manager that holds the folder's lock."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.results_file = self.path / RESULTS_FILE
        self._held = ExitStack()
        self._journal: IO[bytes] | None = None
        self._synced = 0.0

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._held.enter_context(locked(self.path))
        except OSError as error:
            raise SandtableError(f"Cannot write to the folder {self.path}: {error.strerror}.") from None
        return self

    def __exit__(self, *error: object) -> None:
        self._close_journal()
        self._held.close()

    @property
    def holds_a_run(self) -> bool:
        return any((self.path / name).exists() for name in (RESULTS_FILE, JOURNAL_HEAD, JOURNAL))

    def shelve(self) -> Path | None:
        """Move the run that is here, if there is one, to `earlier/<runId>/`, and say where."""
        if not self.holds_a_run:
            return None
        names = (self._run_id() + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        shelf = next(path for name in names if not (path := self.path / "earlier" / name).exists())
        shelf.mkdir(parents=True)
        for name in _FILES_OF_A_RUN:
            with suppress(FileNotFoundError):
                (self.path / name).rename(shelf / name)
        return shelf

    def _run_id(self) -> str:
        """Read from the top of the file, so that even a damaged or a newer run is shelved."""
        for name in (JOURNAL_HEAD, RESULTS_FILE):
            with suppress(OSError), (self.path / name).open("rb") as file:
                if found := re.search(rb'"runId":\s*"(\w[\w-]{0,80})"', file.read(1 << 16)):
                    return found[1].decode()
        return "unknown"

    def begin(self, outline: Results) -> None:
        """Open the journal of a new run, or of one that goes on. `outline.unplayed` counts all its planned trials."""
        self._close_journal()
        write_results(outline, self.path / JOURNAL_HEAD)
        self._journal = journal = (self.path / JOURNAL).open("a+b", buffering=0)
        end = journal.tell()
        while end:
            start = journal.seek(max(end - (1 << 16), 0))
            whole = journal.read(end - start).rfind(b"\n") + 1
            end = start + whole
            if whole:
                break
        journal.truncate(end)

    def append(self, trial: Trial | PackedTrial) -> None:
        assert self._journal, "begin() comes first"
        line = memoryview(
            (trial.json() if isinstance(trial, PackedTrial) else trial.model_dump_json().encode()) + b"\n"
        )
        start = self._journal.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._journal.write(line) :]
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._journal.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            self._journal.truncate(start)
            raise SandtableError(f"Cannot write {self.path / JOURNAL}: {error.strerror}.") from None

    def save(self, results: Results, *, keep_journal: bool = False) -> None:
        """Replace `results.json`. The journal goes only once that is safely done."""
        write_results(results, self.results_file)
        self._close_journal()
        if not keep_journal:
            (self.path / JOURNAL).unlink(missing_ok=True)
            (self.path / JOURNAL_HEAD).unlink(missing_ok=True)

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None
