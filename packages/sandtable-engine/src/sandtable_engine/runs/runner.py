"""Playing a plan into a folder, new or resumed."""

import asyncio
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack

from sandtable_engine.runs.comparing import compare
from sandtable_engine.runs.costs import UsageTotal, priced_trial, repriced
from sandtable_engine.runs.executor import Executor, LocalExecutor
from sandtable_engine.runs.manifest import TrialSet
from sandtable_engine.runs.plan import Plan, TrialKey, differences
from sandtable_engine.runs.regrading import regrade
from sandtable_engine.runs.scores import score
from sandtable_engine.runs.storage.folder import RunFolder, load_run
from sandtable_spec import SandtableError
from sandtable_spec.progress import Progress
from sandtable_spec.results import Restart, Results, Trial
from sandtable_spec.text import dollars, plural


class RunStopped(SandtableError):
    """The run ended early: a bad key, a spent budget. What it finished is in `results`, and saved."""

    def __init__(self, why: str, results: Results) -> None:
        super().__init__(why)
        self.results = results


def _ignore(_: object) -> None:
    """For a caller that wants no news."""


async def play(
    plan: Plan,
    out: str | os.PathLike[str] | RunFolder | None,
    *,
    resume: bool = False,
    on_progress: Callable[[Progress], None] = _ignore,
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
        folder = out if out is None or isinstance(out, RunFolder) else stack.enter_context(RunFolder(out))
        stored = None
        if folder and resume and folder.holds_a_run:
            stored = _to_resume(plan, folder, on_notice)
        elif folder and (shelf := folder.archive()):
            on_notice(f"{folder.path} held an earlier run, which is now in {shelf}")
        return await _Run(plan, folder, stored, on_progress, on_saved).play(executor)


def _to_resume(plan: Plan, folder: RunFolder, on_notice: Callable[[str], None]) -> Results:
    stored, planned = load_run(folder.path), plan.manifest
    reasons = differences(stored, planned)
    shards = [shard and (shard.number, shard.of) for shard in (stored.setup.shard, planned.setup.shard)]
    if shards[0] != shards[1]:
        reasons.append("it is another shard")
    if stored.k > planned.k or (shards[0] and stored.k != planned.k):
        reasons.append(f"it has k={stored.k}, not k={planned.k}")
    if reasons:
        listed = "".join(f"\n  - {reason}" for reason in reasons)
        raise SandtableError(f"Cannot resume {folder.path}:{listed}\nUndo that, or start a new run with another -o.")
    if {task.id: task.grading for task in stored.tasks} != {task.id: task.grading for task in planned.tasks}:
        regraded = regrade(stored, plan.compiled.domain)
        stored = regraded.results
        folder.save(stored)
        verdicts = plural(len(regraded.changed), "verdict")
        on_notice(f"The grading changed, so the finished trials were regraded: {verdicts} changed.")
    if stored.usage.cost_usd is None:  # --prices may have come since, and --max-cost must count these trials too
        stored = score(repriced(stored, plan.settings.prices))
    on_notice(f"Resuming {folder.path}: {stored.graded} of {len(plan.trial_keys)} trials are already graded.")
    return stored


class _Run:
    def __init__(
        self,
        plan: Plan,
        folder: RunFolder | None,
        stored: Results | None,
        on_progress: Callable[[Progress], None],
        on_saved: Callable[[Results], None],
    ) -> None:
        self._plan, self._folder, self._on_progress, self._on_saved = plan, folder, on_progress, on_saved
        self._trials, self._spent = TrialSet(stored) if stored else TrialSet(), UsageTotal()
        self._manifest, self._session = plan.manifest, plan.manifest.run_id
        self._outcomes: Counter[str] = Counter()
        self._over_budget: str | None = None
        if stored:
            kept = {name: getattr(stored, name) for name in ("run_id", "started_at", "duration_ms", "judged")}
            unknown = {task.id: task.model_extra or {} for task in stored.tasks}
            tasks = [task.replace(**unknown[task.id]) for task in plan.manifest.tasks]
            self._manifest = plan.manifest.replace(tasks=tasks, **kept, **stored.model_extra or {})
            self._session = f"{stored.run_id}-r{secrets.token_hex(4)}"
            self._spent.add(stored.usage)
            self._outcomes.update(o for task in stored.tasks for o in task.trials.outcomes if o != "skipped")

    async def play(self, executor: Executor) -> Results:
        started = time.perf_counter()
        if self._folder:
            self._folder.begin(self._manifest)
        self._report()
        try:
            await executor.play(self._plan, self._trial_keys(), self._session, self._record)
        except asyncio.CancelledError:
            self._finish(started, "the run was interrupted")
            raise
        except SandtableError as error:
            raise RunStopped(str(error), self._finish(started, str(error))) from None
        results = self._finish(started, self._over_budget)
        if self._over_budget:
            raise RunStopped(self._over_budget, results)
        return results

    def _trial_keys(self) -> Iterator[TrialKey]:
        budget = self._plan.settings.max_cost
        for trial_key in self._plan.trial_keys:
            if self._trials.is_graded(*trial_key):
                continue
            if budget is not None and ((spent := self._spent.cost_usd) is None or spent >= budget):
                why = "a model has no price or reported no usage" if spent is None else f"{dollars(spent)} is spent"
                self._over_budget = f"--max-cost {budget:g} lets no more trials start, as {why}"
                return
            yield trial_key

    def _record(self, trial: Trial) -> None:
        if packed := self._trials.get(trial.task_id, trial.trial):
            earlier = packed.unpack()
            trial = trial.replace(restarts=[*earlier.restarts, Restart(error=earlier.error or "", usage=earlier.usage)])
        trial = priced_trial(trial, self._plan.settings.prices)
        packed = self._trials.add(trial)
        if self._folder:
            self._folder.append(packed)
        self._spent.add(trial.usage)
        self._outcomes[trial.outcome] += 1
        self._report()

    def _report(self) -> None:
        passed, failed, skipped = (self._outcomes[outcome] for outcome in ("passed", "failed", "skipped"))
        done = passed + failed + skipped
        self._on_progress(Progress(done, len(self._plan.trial_keys), passed, failed, skipped, self._spent.cost_usd))

    def _finish(self, started: float, why_unfinished: str | None) -> Results:
        results = self._trials.placed_in(self._manifest)
        unplayed = len(self._plan.trial_keys) - sum(len(task.trials) for task in results.tasks)
        duration_ms = results.duration_ms + round((time.perf_counter() - started) * 1000)
        unfinished = why_unfinished if unplayed else None
        results = score(results.replace(duration_ms=duration_ms, unplayed=unplayed, unfinished=unfinished))
        if (baseline := self._plan.settings.baseline) and self._plan.trial_keys:  # a shard may have no trial
            results = results.replace(baseline=compare(baseline, results))
        if self._folder:
            self._folder.save(results, keep_journal=bool(unfinished))
        self._on_saved(results)
        return results
