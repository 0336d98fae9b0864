"""Where verdicts are saved: beside the results themselves, or in a copy that a later `judge` can go on with."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from sandtable_engine.judging.plan import judge_name
from sandtable_engine.models import Model
from sandtable_engine.runs import RunFolder, load_run, score
from sandtable_engine.runs.manifest import TrialSet
from sandtable_spec import SandtableError
from sandtable_spec.judging import evidence
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import RESULTS_FILE, JudgedSummary, Results, results_path

AnyPath = str | os.PathLike[str]


class Destination(ExitStack):
    """Call `load`, and then `open` once there is something to save. It keeps the folder's lock until it is closed."""

    def __init__(self, source: Results | AnyPath, out: AnyPath | None) -> None:
        super().__init__()
        self._source = source
        self._own_file = None if isinstance(source, Results) else results_path(source)
        if out and self._own_file and results_path(out).resolve() == self._own_file.resolve():
            out = None
        self.file = Path(out, RESULTS_FILE) if out else self._own_file
        self._is_a_copy = bool(out)
        self._may_overwrite = False
        self._folder: RunFolder | None = None

    def load(self, model: Model, prices: Prices, *, lock: bool) -> Results:
        """The run to judge. A copy starts with this judge's verdicts alone, from the run or from the last attempt."""
        if lock and self.file and self.file.parent.is_dir():
            self._hold()
        results = self._source if isinstance(self._source, Results) else load_run(self._source)
        if not (self.file and self._is_a_copy):
            return results
        copy = _judged_only_by(model, prices, results)
        # Nothing is there, or nothing readable, which `open` then moves aside.
        with suppress(SandtableError):
            if (earlier := load_run(self.file)).run_id == results.run_id:
                copy, self._may_overwrite = _taken_over(copy, earlier, judge_name(model))
        return copy

    def open(self, results: Results, on_notice: Callable[[str], None]) -> RunFolder | None:
        if self.file is None:
            return None
        folder = self._folder or self._hold()
        if self._is_a_copy:
            if not self._may_overwrite and (shelf := folder.archive()):
                on_notice(f"{folder.path} held an earlier run, which is now in {shelf}")
            folder.save(score(results))
        return folder

    def _hold(self) -> RunFolder:
        assert self.file
        self._folder = self.enter_context(RunFolder(self.file.parent, self.file.name))
        return self._folder


def _judged_only_by(model: Model, prices: Prices, results: Results) -> Results:
    """Other judges' verdicts and bills stay in the run that is being copied."""
    if not results.judged:
        return results
    trials = TrialSet(results)
    for trial in results.trials():
        if trial.judged and trial.judged.model != judge_name(model):
            trials.add(trial.replace(judged=None))
    summary: JudgedSummary | None = results.judged
    if results.judged.usage.keys() != {model.name}:
        used = results.judged.usage.get(model.name)
        summary = JudgedSummary(usage={model.name: used}, cost_usd=cost(used, model.name, prices)) if used else None
    return trials.placed_in(results).replace(judged=summary)


def _taken_over(copy: Results, earlier: Results, judge: str) -> tuple[Results, bool]:
    """The copy with this judge's verdicts from an earlier one, and whether that leaves nothing else in it to lose."""
    trials, taken, is_all = TrialSet(copy), False, True
    for old in earlier.trials():
        packed = trials.get(old.task_id, old.trial)
        trial = packed.unpack() if packed else None
        is_own = old.judged is None or old.judged.model == judge
        is_all &= is_own and trial is not None and trial.replace(judged=old.judged) == old
        if trial and old.judged and is_own and evidence(trial) == evidence(old):
            trials.add(trial.replace(judged=old.judged))
            taken = True
    return trials.placed_in(copy).replace(judged=earlier.judged if taken else copy.judged), is_all
