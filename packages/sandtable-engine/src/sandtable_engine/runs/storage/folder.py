"""A run's folder. Conversations cost money, so each is written as it ends, and nothing here deletes one."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from sandtable_engine.runs.manifests import TrialSet
from sandtable_engine.runs.part_played import PartPlayed
from sandtable_engine.runs.scores import score
from sandtable_engine.runs.storage.journal import Journal, read_journal
from sandtable_engine.runs.storage.prompt_journal import PROMPTS, PromptLine, journaled_prompts
from sandtable_engine.runs.storage.turn_journal import TURNS, TurnLine, read_turns
from sandtable_engine.runs.storage.verdict_journal import VERDICTS, JudgedLine, verdicts_file, with_pending_verdicts
from sandtable_spec import SandtableError
from sandtable_spec.files import atomic_write
from sandtable_spec.results import RESULTS_FILE, PackedTrial, Results, Trial, read_results, results_path, write_results
from sandtable_spec.settings import setting
from sandtable_spec.start_folder import fixed

JOURNAL = "journal.jsonl"
JOURNAL_HEAD = "journal.head.json"
"""The run's manifest, without which the journal's lines could not be scored or resumed."""
_LOCK = ".lock"
# A follower takes the lock for a moment, to see whether it is free. That must not turn a writer away.
_SECONDS_TO_WAIT_FOR_LOCK = 0.1
_PAGES = ("report.html", "customer-report.html", "label.html")
# results.json goes last: a move that is cut short must leave the folder looking occupied.
_FILES_OF_A_RUN = (*_PAGES, "run.json", VERDICTS, TURNS, PROMPTS, JOURNAL, JOURNAL_HEAD, RESULTS_FILE)


def load_run(path: str | os.PathLike[str]) -> Results:
    """Read a run from its `results.json` or its folder, with whatever a stopped run or judge left beside it."""
    file = results_path(path)
    return with_pending_verdicts(_load_trials(file), file)


def _load_trials(file: Path) -> Results:
    """The results in a file, with the trials in the journals beside it."""
    if file.name != RESULTS_FILE or not fixed(file).with_name(JOURNAL_HEAD).exists():
        return read_results(file)
    head = read_results(file.with_name(JOURNAL_HEAD))
    trials = TrialSet()
    saved_part_played: list[Trial] = []
    why_unfinished: str | None = "the run was stopped, or is still going"
    if fixed(file).exists():
        saved = read_results(file)
        if saved.run_id == head.run_id:
            trials = TrialSet(saved)
            saved_part_played = saved.part_played
            why_unfinished = saved.unfinished or why_unfinished
    fix = f"Delete that line; {setting('resume', True)} then plays its trial again."
    for trial in read_journal(file.with_name(JOURNAL), Trial.model_validate_json, "a trial", fix):
        if not trials.is_graded(trial.task_id, trial.trial):
            trials.add(trial)
    part_played = PartPlayed(head.run_id, trials)
    part_played.load(read_turns(file.parent), saved_part_played)
    results = trials.placed_in(head).replace(
        part_played=part_played.trials(), prompts=journaled_prompts(head, file.parent)
    )
    unplayed = max(head.unplayed - sum(len(task.trials) for task in results.tasks), 0)
    if not unplayed:
        results = results.replace(fail_fast=False)
        why_unfinished = None
    return score(results.replace(unplayed=unplayed, unfinished=why_unfinished))


def unused_path(path: Path) -> Path:
    """This path if nothing is there, or else the first of `<path>-2`, `<path>-3`, … that is free."""
    candidate = path
    number = 1
    while fixed(candidate).exists():
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


@contextmanager
def _locked(folder: Path, seconds_to_wait: float = _SECONDS_TO_WAIT_FOR_LOCK) -> Iterator[None]:
    """One writer at a time. The system drops the lock when its process dies, so a kill leaves none behind."""
    import filelock

    file = fixed(folder / _LOCK)
    lock = filelock.FileLock(file, timeout=seconds_to_wait, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise SandtableError(
            f"{folder} is locked: another sandtable is writing to it. "
            f"Wait for that to end, or give another {setting('out')}."
        ) from None
    try:
        yield
    finally:
        # On Unix, filelock leaves its file behind. Removing it is safe only while the lock is still held.
        with suppress(OSError):
            file.unlink()
        lock.release()


class RunFolder:
    """The folder that a run is written to. As a context manager, it holds the folder's lock.

    `results_name` is for a renamed file, such as a baseline.
    """

    def __init__(self, path: str | os.PathLike[str], results_name: str = RESULTS_FILE) -> None:
        self.path = Path(path)
        self.results_file = self.path / results_name
        self._held = ExitStack()
        self._journal: Journal | None = None
        self._turns: Journal | None = None
        self._prompts: Journal | None = None
        self._prompts_file = fixed(self.path / PROMPTS)
        self._turns_file = fixed(self.path / TURNS)  # now, since an agent's own thread may be the first to write

    def __enter__(self) -> Self:
        try:
            fixed(self.path).mkdir(parents=True, exist_ok=True)
            self._held.enter_context(_locked(self.path))
        except OSError as error:
            raise SandtableError(f"Cannot write to the folder {self.path}: {error.strerror}.") from None
        return self

    def __exit__(self, *error: object) -> None:
        self._close_journal()
        self._held.close()

    @property
    def holds_a_run(self) -> bool:
        return any(fixed(self.path / name).exists() for name in (RESULTS_FILE, JOURNAL_HEAD, JOURNAL))

    def is_locked(self) -> bool:
        """Whether something is writing here now. A killed run leaves the lock's file behind, but not the lock."""
        if not fixed(self.path / _LOCK).exists():
            return False
        try:
            with _locked(self.path, seconds_to_wait=0):
                return False
        except SandtableError:
            return True

    def archive(self, under: Path | None = None) -> Path | None:
        """Move the run that is here, if any, to `earlier/<runId>/` in this folder or `under` another, and say where."""
        if not self.holds_a_run:
            return None
        archive = self._new_archive(under or self.path)
        for name in _FILES_OF_A_RUN:
            with suppress(FileNotFoundError):
                fixed(self.path / name).rename(fixed(archive / name))
        return archive

    def make_room(self, on_notice: Callable[[str], None]) -> None:
        """Archive the run that is here, if any, and tell the user where it went."""
        if archive := self.archive():
            on_notice(f"{self.path} held an earlier run, which is now in {archive}")

    def keep_copy(self, results: Results) -> Path:
        """Put results that are about to be replaced in `earlier/<runId>/`, and say where."""
        archive = self._new_archive(self.path)
        write_results(results, archive / RESULTS_FILE)
        return archive

    def _new_archive(self, under: Path) -> Path:
        archive = unused_path(under / "earlier" / self.run_id())
        fixed(archive).mkdir(parents=True)
        return archive

    def discard(self) -> None:
        """Delete the run that is here. Only for one that has no trial, or whose trials are saved elsewhere."""
        self._close_journal()
        for name in _FILES_OF_A_RUN:
            fixed(self.path / name).unlink(missing_ok=True)

    def run_id(self) -> str:
        """The id of the run that is here. The file is not parsed, so even a damaged or a newer run has one."""
        for name in (JOURNAL_HEAD, self.results_file.name):
            with suppress(OSError), fixed(self.path / name).open("rb") as file:
                if found := re.search(rb'"runId":\s*"(\w[\w-]{0,80})"', file.read(1 << 16)):
                    return found[1].decode()
        return "unknown"

    def begin(self, manifest: Results) -> None:
        """Open the journal of a new run, or of one that goes on. `manifest.unplayed` counts all its planned trials."""
        self._close_journal()
        write_results(manifest, self.path / JOURNAL_HEAD)
        self._prompts_file.unlink(missing_ok=True)  # the manifest has them now
        self._journal = Journal(self.path / JOURNAL)

    def append(self, trial: Trial | PackedTrial) -> None:
        """Add a trial to the journal."""
        assert self._journal, "begin() comes first"
        if isinstance(trial, PackedTrial):
            self._journal.append(trial.json())
        else:
            self._journal.append(trial.model_dump_json().encode())

    def append_turn(self, line: TurnLine) -> None:
        """Add a line to the turn journal."""
        if self._turns is None:
            self._turns = Journal(self._turns_file)
        self._turns.append(line.json())

    def append_prompts(self, line: PromptLine) -> None:
        """Add a line to the prompt journal."""
        if self._prompts is None:
            self._prompts = Journal(self._prompts_file)
        self._prompts.append(line.model_dump_json().encode())

    def discard_turns(self) -> None:
        """Delete the turn journal. Only once its usage is saved, and no trial could go on from its replies."""
        self._turns_file.unlink(missing_ok=True)

    def discard_turns_of(self, task_ids: Collection[str]) -> None:
        """Take some tasks' lines out of the turn journal. Only once their conversations are saved elsewhere."""
        if not self._turns_file.exists():
            return
        kept = [line.json() + b"\n" for line in read_turns(self.path) if line.task not in task_ids]
        with atomic_write(self._turns_file) as out:
            out.writelines(kept)

    def append_verdicts(self, line: JudgedLine) -> None:
        """Add a judge's answer to the verdict journal. Only for a folder whose trials are not being played."""
        if self._journal is None:
            self._journal = Journal(verdicts_file(self.results_file))
        self._journal.append(line.model_dump_json().encode())

    def save(self, results: Results, *, keep_journal: bool = False) -> None:
        """Replace `results.json`. The journals of trials and verdicts go only once that is safely done."""
        write_results(results, self.results_file)
        self._close_journal()
        fixed(verdicts_file(self.results_file)).unlink(missing_ok=True)
        if not keep_journal and self.results_file.name == RESULTS_FILE:
            fixed(self.path / JOURNAL).unlink(missing_ok=True)
            fixed(self.path / JOURNAL_HEAD).unlink(missing_ok=True)
            self._prompts_file.unlink(missing_ok=True)

    def _close_journal(self) -> None:
        for journal in (self._journal, self._turns, self._prompts):
            if journal:
                journal.close()
        self._journal = None
        self._turns = None
        self._prompts = None
