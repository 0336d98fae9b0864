"""The run that `serve` builds up, one conversation at a time."""

import time
from collections.abc import Callable

from sandtable_engine.runs import RunFolder, left_out, score
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain
from sandtable_spec.results import PackedTrial, Results, Trial, Trials


class Recording:
    """The trials that have ended. Each is added to the journal, and `results.json` is written once, at the end."""

    def __init__(self, domain: Domain, manifest: Results, folder: RunFolder, on_notice: Callable[[str], None]) -> None:
        self._domain = domain
        self._manifest = manifest
        self._folder = folder
        self._on_notice = on_notice
        self._trials: dict[str, list[PackedTrial]] = {}
        self._folder_is_ours = False
        self._tasks_on_disk = 0
        self._unsaved: list[PackedTrial] = []
        self._started = time.perf_counter()

    @property
    def has_unsaved_trials(self) -> bool:
        """Whether a write failed, and left some trials only in memory."""
        return bool(self._unsaved)

    def next_number(self, task_id: str) -> int:
        return len(self._trials.get(task_id, ()))

    def add(self, trial: Trial) -> None:
        packed = PackedTrial.of(trial)
        self._trials.setdefault(trial.task_id, []).append(packed)
        self._unsaved.append(packed)
        try:
            self._write_manifest()
            while self._unsaved:
                self._folder.append(self._unsaved[0])
                del self._unsaved[0]
        except (SandtableError, OSError) as error:
            self._on_notice(f"{error}\n  The conversation is kept in memory, and is saved with the next or at the end.")

    def _write_manifest(self) -> None:
        """Write the manifest, with only the tasks that have had a conversation, so that a kill leaves none empty."""
        if not self._folder_is_ours and (archived := self._folder.archive()):
            self._on_notice(f"{self._folder.path} held an earlier run, which is now in {archived}")
        self._folder_is_ours = True
        if self._tasks_on_disk < len(self._trials):
            self._folder.begin(self._played())
            self._tasks_on_disk = len(self._trials)

    def _played(self) -> Results:
        tasks = [task for task in self._manifest.tasks if task.id in self._trials]
        return self._manifest.replace(tasks=tasks, left_out=left_out(self._domain, self._trials))

    def save(self) -> Results | None:
        """Score and save the run, if there was a conversation. k is the most trials that every graded task has."""
        if not self._trials:
            return None
        self._write_manifest()
        played = self._played()
        tasks = [task.replace(trials=Trials(self._trials[task.id])) for task in played.tasks]
        graded = (sum(outcome != "skipped" for outcome in task.trials.outcomes) for task in tasks)
        duration_ms = round((time.perf_counter() - self._started) * 1000)
        k = min(filter(None, graded), default=1)
        results = score(played.replace(tasks=tasks, k=k, duration_ms=duration_ms))
        self._folder.save(results)
        return results
