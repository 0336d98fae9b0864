"""One model's folder.

Its own files are always a run with an exact pass^k and no crash.
 A run is played in `unfinished/`, and then either takes their
place or becomes `crashed/`, where its retry is played. Whatever is replaced goes to `earlier/`.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sandtable_engine.runs import RunFolder, load_run
from sandtable_engine.runs.storage.folder import unused_path
from sandtable_spec import SandtableError
from sandtable_spec.boards import RunRecord
from sandtable_spec.files import load_file, write_text
from sandtable_spec.results import Results
from sandtable_spec.start_folder import fixed

RECORD_FILE = "run.json"
UNFINISHED = "unfinished"
CRASHED = "crashed"
_ATTEMPT = re.compile(rf"({UNFINISHED}|{CRASHED})(-\d+)?")

OnSaved = Callable[[Results, Path], None]


@dataclass(frozen=True)
class StoredRun:
    """A run on disk, or why it cannot be read."""

    path: Path
    results: Results | None = None
    record: RunRecord | None = None
    damage: str | None = None

    @classmethod
    def at(cls, path: Path) -> "StoredRun":
        file = path / RECORD_FILE
        try:
            results = load_run(path)
            record = load_file(file, RunRecord) if fixed(file).exists() else None
            return cls(path, results, record)
        except SandtableError as error:
            return cls(path, damage=" ".join(str(error).split()))

    @property
    def crashed(self) -> bool:
        return self.path.name.startswith(CRASHED)

    @property
    def is_empty(self) -> bool:
        if self.results is None or self.results.part_played:
            return False
        return not any(task.trials for task in self.results.tasks)


def write_record(record: RunRecord, folder: Path) -> None:
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2) + "\n")


class ModelFolder:
    """The folder of one row of a board, with its own results and its attempts."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def run_id(self) -> str | None:
        """The id of its own results, even if they are damaged. None if it has none."""
        folder = RunFolder(self.path)
        if not folder.holds_a_run:
            return None
        return folder.run_id()

    def attempts(self) -> list[StoredRun]:
        """The runs that did not end well, the unfinished before the crashed."""
        attempts = []
        for found in sorted(fixed(self.path).glob("*")):
            path = self.path / found.name
            if _ATTEMPT.fullmatch(path.name) and RunFolder(path).holds_a_run:
                attempts.append(StoredRun.at(path))
        return sorted(attempts, key=lambda attempt: attempt.crashed)

    def begin(self, manifest: Results, record: RunRecord, start_from: Results | None = None) -> Path:
        """Make the folder of a new run, which has the trials of `start_from` already."""
        with RunFolder(unused_path(self.path / UNFINISHED)) as folder:
            write_record(record.replace(replaces=self.run_id), folder.path)
            if start_from:
                folder.save(start_from.replace(run_id=manifest.run_id))
            else:
                folder.begin(manifest)
            return folder.path

    def update(self, results: Results, on_saved: OnSaved) -> None:
        """Save a revision of its own results."""
        with RunFolder(self.path) as folder:
            folder.save(results)
            on_saved(results, self.path)

    def promote(self, attempt: Path, results: Results, record: RunRecord, on_saved: OnSaved) -> Path | None:
        """Make a run its own, and say where the one before went. A kill at any point leaves the new one whole."""
        with RunFolder(self.path) as folder:
            archive = folder.archive()
            write_record(record, self.path)
            folder.save(results)
            on_saved(results, self.path)
        self.clear(attempt, keep=False)
        return archive

    def mark_crashed(self, attempt: Path, record: RunRecord) -> Path:
        """Rename an attempt's folder to say that it crashed, and return its new path."""
        write_record(record, attempt)
        if attempt.name.startswith(CRASHED):
            return attempt
        crashed = unused_path(self.path / CRASHED)
        fixed(attempt).rename(fixed(crashed))
        return crashed

    def clear(self, attempt: Path, *, keep: bool) -> Path | None:
        """Remove an attempt's folder. With `keep` its run goes to `earlier/`, and this says where."""
        with RunFolder(attempt) as folder:
            archive = folder.archive(under=self.path) if keep else None
            folder.discard()
        with suppress(OSError):  # a file that the user put there keeps the folder
            fixed(attempt).rmdir()
        return archive
