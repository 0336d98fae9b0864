"""Playing a plan into a folder, new or resumed."""

import asyncio
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack

from sandtable_engine.errors import bulleted
from sandtable_engine.runs.comparing import compare
from sandtable_engine.runs.costs import UsageTotal, priced_trial, repriced
from sandtable_engine.runs.executor import Executor, LocalExecutor
from sandtable_engine.runs.manifests import TrialSet
from sandtable_engine.runs.plan import Plan, TrialKey, differences
from sandtable_engine.runs.regrading import regrade
from sandtable_engine.runs.scores import score
from sandtable_engine.runs.storage.folder import RunFolder, load_run
from sandtable_spec import SandtableError
from sandtable_spec.progress import Progress
from sandtable_spec.results import Restart, Results, Trial
from sandtable_spec.settings import setting
from sandtable_spec.text import dollars, plural


class RunStopped(SandtableError):
    """The error for a run that ended early, as at a bad key. What it finished is in `results`, and saved."""

    def __init__(self, why: str, results: Results) -> None:
        super().__init__(why)
        self.results = results


def _ignore(_: object) -> None:
    """The default callback."""


async def play(
    plan: Plan,
    out: str | os.PathLike[str] | RunFolder | None,
    *,
    resume: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    on_notice: Callable[[str], None] = _ignore,
    on_saved: Callable[[Results], None] = _ignore,
    executor: Executor | None = None,
) -> Results:
    """Play the plan and save it in `out`: a path, a folder that is already held, or None to save nothing.

    Cancelling it saves the finished trials too. However it ends, `on_saved` gets them while the folder is still held.
    """
    async with AsyncExitStack() as stack:
        stack.push_async_callback(plan.close)
        executor = executor or LocalExecutor()
        await executor.check(plan)
        if out is None or isinstance(out, RunFolder):
            folder = out
        else:
            folder = stack.enter_context(RunFolder(out))
        stored = None
        if folder and resume and folder.holds_a_run:
            stored = _load_to_resume(plan, folder, on_notice)
        elif folder:
            folder.make_room(on_notice)
        return await _Run(plan, folder, stored, on_progress or _ignore, on_saved).play(executor)


def _load_to_resume(plan: Plan, folder: RunFolder, on_notice: Callable[[str], None]) -> Results:
    """The folder's run, with its verdicts and costs up to date. Raises SandtableError if it is not the plan's run."""
    stored = load_run(folder.path)
    if reasons := _reasons_not_to_resume(stored, plan.manifest):
        raise SandtableError(
            f"Cannot resume {folder.path}:{bulleted(reasons)}\n"
            f"Undo that, or start a new run with another {setting('out')}."
        )
    if _grading_hashes(stored) != _grading_hashes(plan.manifest):
        regraded = regrade(stored, plan.compiled.domain)
        stored = regraded.results
        folder.save(stored)
        verdicts = plural(len(regraded.changed), "verdict")
        on_notice(f"The grading changed, so the finished trials were regraded: {verdicts} changed.")
    if stored.usage.cost_usd is None:  # prices may have been given since, and the budget must count these trials too
        stored = score(repriced(stored, plan.settings.prices))
    on_notice(f"Resuming {folder.path}: {stored.graded} of {len(plan.trial_keys)} trials are already graded.")
    return stored


def _reasons_not_to_resume(stored: Results, planned: Results) -> list[str]:
    reasons = differences(stored, planned)
    if _shard_of(stored) != _shard_of(planned):
        reasons.append("it is another shard")
    # k may grow, but not in a shard, where it decides which trials the shard holds.
    if stored.k > planned.k or (stored.setup.shard and stored.k != planned.k):
        reasons.append(f"it has k={stored.k}, not k={planned.k}")
    return reasons


def _shard_of(results: Results) -> tuple[int, int] | None:
    shard = results.setup.shard
    if shard is None:
        return None
    return shard.number, shard.of


def _grading_hashes(results: Results) -> dict[str, str | None]:
    return {task.id: task.grading for task in results.tasks}


class _Run:
    """A run in progress: it hands out the trials that are left, and records each as it ends."""

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder | None,
        stored: Results | None,
        on_progress: Callable[[Progress], None],
        on_saved: Callable[[Results], None],
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._on_progress = on_progress
        self._on_saved = on_saved
        self._manifest = plan.manifest
        self._session = plan.manifest.run_id
        self._trials = TrialSet()
        self._spent = UsageTotal()
        self._outcomes: Counter[str] = Counter()
        self._over_budget: str | None = None
        if stored:
            self._resume_from(stored)

    def _resume_from(self, stored: Results) -> None:
        # Keys that this release does not know are carried over too.
        unknown_keys = {task.id: task.model_extra or {} for task in stored.tasks}
        self._manifest = self._manifest.replace(
            run_id=stored.run_id,
            started_at=stored.started_at,
            duration_ms=stored.duration_ms,
            judged=stored.judged,
            tasks=[task.replace(**unknown_keys[task.id]) for task in self._manifest.tasks],
            **(stored.model_extra or {}),
        )
        self._session = f"{stored.run_id}-r{secrets.token_hex(4)}"
        self._trials = TrialSet(stored)
        self._spent.add(stored.usage)
        for task in stored.tasks:
            self._outcomes.update(outcome for outcome in task.trials.outcomes if outcome != "skipped")

    async def play(self, executor: Executor) -> Results:
        started = time.perf_counter()
        if self._folder:
            self._folder.begin(self._manifest)
        self._report()
        try:
            await executor.play(self._plan, self._trials_left(), self._session, self._record)
        except asyncio.CancelledError:
            self._finish(started, "the run was interrupted")
            raise
        except SandtableError as error:
            raise RunStopped(str(error), self._finish(started, str(error))) from None
        results = self._finish(started, self._over_budget)
        if self._over_budget:
            raise RunStopped(self._over_budget, results)
        return results

    def _trials_left(self) -> Iterator[TrialKey]:
        for key in self._plan.trial_keys:
            if self._trials.is_graded(key.task_id, key.number):
                continue
            self._over_budget = self._why_over_budget()
            if self._over_budget:
                return
            yield key

    def _why_over_budget(self) -> str | None:
        budget = self._plan.settings.max_cost
        if budget is None:
            return None
        spent = self._spent.cost_usd
        if spent is None:
            why = "a model has no price or reported no usage"
        elif spent >= budget:
            why = f"{dollars(spent)} is spent"
        else:
            return None
        return f"{setting('max_cost', budget)} lets no more trials start, as {why}"

    def _record(self, trial: Trial) -> None:
        if packed := self._trials.get(trial.task_id, trial.trial):
            earlier = packed.unpack()
            restart = Restart(error=earlier.error or "", usage=earlier.usage)
            trial = trial.replace(restarts=[*earlier.restarts, restart])
        trial = priced_trial(trial, self._plan.settings.prices)
        packed = self._trials.add(trial)
        if self._folder:
            self._folder.append(packed)
        self._spent.add(trial.usage)
        self._outcomes[trial.outcome] += 1
        self._report()

    def _report(self) -> None:
        progress = Progress(
            done=self._outcomes.total(),
            planned=len(self._plan.trial_keys),
            passed=self._outcomes["passed"],
            failed=self._outcomes["failed"],
            skipped=self._outcomes["skipped"],
            cost_usd=self._spent.cost_usd,
        )
        self._on_progress(progress)

    def _finish(self, started: float, why_unfinished: str | None) -> Results:
        results = self._trials.placed_in(self._manifest)
        unplayed = len(self._plan.trial_keys) - sum(len(task.trials) for task in results.tasks)
        duration_ms = results.duration_ms + round((time.perf_counter() - started) * 1000)
        unfinished = why_unfinished if unplayed else None
        results = score(results.replace(duration_ms=duration_ms, unplayed=unplayed, unfinished=unfinished))
        baseline = self._plan.settings.baseline
        if baseline and self._plan.trial_keys:  # a shard may have no trial
            results = results.replace(baseline=compare(baseline, results))
        if self._folder:
            self._folder.save(results, keep_journal=bool(unfinished))
        self._on_saved(results)
        return results
