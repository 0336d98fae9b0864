"""Where verdicts are saved: beside the results themselves, or in a copy that a later `judge` can go on with."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from sandtable_engine.judging.plan import judge_name
from sandtable_engine.models import Model
from sandtable_engine.runs import RunFolder, load_run, score
from sandtable_engine.runs.manifests import TrialSet
from sandtable_spec import SandtableError
from sandtable_spec.judging import evidence
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import RESULTS_FILE, JudgedSummary, Results, results_path
from sandtable_spec.start_folder import fixed

AnyPath = str | os.PathLike[str]


class Destination(ExitStack):
    """The place where a judge's verdicts are saved, if any.

    Call `load`, and then `open` once there is something to save. It keeps the folder's lock until it is closed.
    """

    def __init__(self, source: Results | AnyPath, out: AnyPath | None) -> None:
        super().__init__()
        self._source = source
        self.file = None if isinstance(source, Results) else results_path(source)
        self._is_a_copy = False
        if out and (self.file is None or fixed(results_path(out)).resolve() != fixed(self.file).resolve()):
            self.file = Path(out, RESULTS_FILE)
            self._is_a_copy = True
        self._may_overwrite = False
        self._folder: RunFolder | None = None

    def load(self, model: Model, prices: Prices, *, lock: bool) -> Results:
        """The run to judge. A copy starts with this judge's verdicts alone, from the run or from the last attempt."""
        if lock and self.file and fixed(self.file.parent).is_dir():
            self._lock_folder()
        results = self._source
        if not isinstance(results, Results):
            results = load_run(results)
        if not (self.file and self._is_a_copy):
            return results
        copy = _judged_only_by(model, prices, results)
        # Nothing is there, or nothing readable, which `open` then moves aside.
        with suppress(SandtableError):
            earlier = load_run(self.file)
            if earlier.run_id == results.run_id:
                copy, self._may_overwrite = _with_earlier_verdicts(copy, earlier, judge_name(model))
        return copy

    def open(self, results: Results, on_notice: Callable[[str], None]) -> RunFolder | None:
        """The folder to save in, locked. A copy of the run is written there first, if it is to be a copy."""
        if self.file is None:
            return None
        folder = self._folder or self._lock_folder()
        if self._is_a_copy:
            if not self._may_overwrite:
                folder.make_room(on_notice)
            folder.save(score(results))
        return folder

    def _lock_folder(self) -> RunFolder:
        assert self.file
        self._folder = self.enter_context(RunFolder(self.file.parent, self.file.name))
        return self._folder


def _judged_only_by(model: Model, prices: Prices, results: Results) -> Results:
    """The results without other judges' verdicts and costs, which stay in the run that is being copied."""
    if not results.judged:
        return results
    trials = TrialSet(results)
    for trial in results.trials():
        if trial.judged and trial.judged.model != judge_name(model):
            trials.add(trial.replace(judged=None))
    usage = results.judged.usage
    if usage.keys() == {model.name}:
        summary = results.judged
    elif used := usage.get(model.name):
        summary = JudgedSummary(usage={model.name: used}, cost_usd=cost(used, model.name, prices))
    else:
        summary = None
    return trials.placed_in(results).replace(judged=summary)


def _with_earlier_verdicts(copy: Results, earlier: Results, judge: str) -> tuple[Results, bool]:
    """The copy with this judge's verdicts from an earlier one, and whether that leaves nothing else in it to lose."""
    trials = TrialSet(copy)
    summary = copy.judged
    nothing_to_lose = True
    for old in earlier.trials():
        packed = trials.get(old.task_id, old.trial)
        by_another_judge = old.judged is not None and old.judged.model != judge
        if packed is None or by_another_judge:
            nothing_to_lose = False
            continue
        trial = packed.unpack().replace(judged=old.judged)
        if trial != old:
            nothing_to_lose = False
        if old.judged and evidence(trial) == evidence(old):
            trials.add(trial)
            summary = earlier.judged
    return trials.placed_in(copy).replace(judged=summary), nothing_to_lose
