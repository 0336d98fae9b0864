"""Playing a plan into a folder, new or resumed."""

import asyncio
import os
import secrets
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AsyncExitStack
from functools import partial

from sandtable_engine.errors import bulleted
from sandtable_engine.runs.budget import Reserve
from sandtable_engine.runs.comparing import compare
from sandtable_engine.runs.costs import priced_trial, repriced
from sandtable_engine.runs.edited_tasks import TaskEdits, differences_beyond_tasks
from sandtable_engine.runs.executor import Executor, LocalExecutor
from sandtable_engine.runs.fail_fast import FailFast, failed_lately
from sandtable_engine.runs.manifests import TrialSet
from sandtable_engine.runs.part_played import PartPlayed, StartingPoint
from sandtable_engine.runs.plan import Plan, TrialKey, differences, unversioned_reuse
from sandtable_engine.runs.prompt_recorder import PromptRecorder
from sandtable_engine.runs.prompt_table import joined_prompts
from sandtable_engine.runs.recheck_queue import RecheckQueue
from sandtable_engine.runs.regrading import regrade
from sandtable_engine.runs.scores import score
from sandtable_engine.runs.storage.folder import RunFolder, load_run
from sandtable_engine.runs.storage.turn_journal import TurnLine, read_turns
from sandtable_spec import SandtableError
from sandtable_spec.prices import cost
from sandtable_spec.progress import Progress
from sandtable_spec.results import Results, Trial, total_cost
from sandtable_spec.settings import setting
from sandtable_spec.start_folder import paths_fixed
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
    on_warning: Callable[[str], None] = warnings.warn,
    on_saved: Callable[[Results], None] = _ignore,
    executor: Executor | None = None,
) -> Results:
    """Play the plan and save it in `out`: a path, a folder that is already held, or None to save nothing.

    Cancelling it saves what was played too. However it ends, `on_saved` gets that while the folder is still held.
    """
    async with AsyncExitStack() as stack:
        stack.enter_context(paths_fixed())
        stack.push_async_callback(plan.close)
        executor = executor or LocalExecutor()
        for warning in await plan.review():
            on_warning(warning)
        if plan.start:
            on_notice(plan.start.description)
            for warning in plan.start.warnings:
                on_warning(warning)
        if plan.settings.concurrency == "auto" and plan.pace is None:
            on_notice(
                f"{setting('concurrency', 'auto')} cannot see the requests that a side's own code sends, "
                f"so it plays {plural(plan.concurrency, 'trial')} at once. Give a number for more."
            )
        await executor.check(plan)
        if out is None or isinstance(out, RunFolder):
            folder = out
        else:
            folder = stack.enter_context(RunFolder(out))
        suspects: Collection[str] = ()
        if plan.settings.fail_fast:
            suspects = failed_lately(plan, folder.path if folder else None)
        stored = None
        if folder and resume and folder.holds_a_run:
            stored = _load_to_resume(plan, folder, on_notice)
        elif folder:
            folder.make_room(on_notice)
        return await _Run(plan, folder, stored, suspects, on_progress or _ignore, on_saved).play(executor)


def _load_to_resume(plan: Plan, folder: RunFolder, on_notice: Callable[[str], None]) -> Results:
    """The folder's run, with its verdicts and costs up to date. Raises SandtableError if it is not the plan's run."""
    stored = load_run(folder.path)
    if reasons := _reasons_not_to_resume(stored, plan):
        raise SandtableError(
            f"Cannot resume {folder.path}:{bulleted(reasons)}\n"
            f"Undo that, or start a new run with another {setting('out')}."
        )
    stored = _brought_up_to_date(stored, plan, folder, on_notice)
    if stored.usage.cost_usd is None:  # prices may have been given since, and the budget must count these trials too
        stored = score(repriced(stored, plan.settings.prices))
    on_notice(f"Resuming {folder.path}: {stored.graded} of {len(plan.trial_keys)} trials are already graded.")
    if stored.graded and (warning := unversioned_reuse(plan)):
        on_notice(f"{warning} A run that is given {setting('agent_version')} refuses to resume with another.")
    return stored


def _brought_up_to_date(stored: Results, plan: Plan, folder: RunFolder, on_notice: Callable[[str], None]) -> Results:
    """The run with today's tasks and grading, saved. Nothing is written unless the regrade succeeds."""
    revised = stored
    notices = []
    edits = TaskEdits.between(stored, plan.manifest)
    if edits:
        revised = edits.applied_to(stored, plan.manifest)
        notices.append(f"Since this run was played: {edits}.")
    if _grading_hashes(revised) != _grading_hashes(plan.manifest):
        regraded = regrade(revised, plan.compiled.domain)
        revised = regraded.results
        verdicts = plural(len(regraded.changed), "verdict")
        notices.append(f"The grading changed, so the finished trials were regraded: {verdicts} changed.")
    if edits.outdated:
        notices.append(f"The trials that no longer count are kept in {folder.keep_copy(stored)}")
        folder.discard_turns_of(edits.outdated)
    if notices:
        folder.save(revised)
    for notice in notices:
        on_notice(notice)
    return revised


def _reasons_not_to_resume(stored: Results, plan: Plan) -> list[str]:
    planned = plan.manifest
    if stored.setup.shard:  # its tasks decide which trials it holds
        reasons = differences(stored, planned)
    else:
        reasons = differences_beyond_tasks(stored, plan)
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


class _Keys(Iterator[TrialKey]):
    """The trials that a function hands out. Unlike a generator, it can have more after it has had none."""

    def __init__(self, take: Callable[[], TrialKey | None]) -> None:
        self._take = take

    def __next__(self) -> TrialKey:
        if key := self._take():
            return key
        raise StopIteration


class _Run:
    """A run in progress: it hands out the trials that are left, and is the ledger that they report to."""

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder | None,
        stored: Results | None,
        suspects: Collection[str],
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
        self._part_played = PartPlayed(self._manifest.run_id, self._trials)
        self._carried_over: list[TurnLine] = []
        self._spent: float | None = 0
        self._lock = threading.Lock()
        self._outcomes: Counter[str] = Counter()
        self._over_budget: str | None = None
        self._reserve = None
        if plan.settings.max_cost is not None:
            self._reserve = Reserve(plan, plan.settings.max_cost)
        if stored:
            self._resume_from(stored)
        self._prompts = PromptRecorder(plan, stored)
        self._rechecks = None
        if plan.settings.fail_on_regression:
            self._rechecks = RecheckQueue(plan, self._trials)
        self._fail_fast = None
        if plan.settings.fail_fast:
            self._fail_fast = FailFast(plan, self._trials, stored, suspects, self._rechecks)

    def _resume_from(self, stored: Results) -> None:
        # Keys that this release does not know are carried over too.
        unknown_keys = {task.id: task.model_extra or {} for task in stored.tasks}
        self._manifest = self._manifest.replace(
            run_id=stored.run_id,
            started_at=stored.started_at,
            duration_ms=stored.duration_ms,
            judged=stored.judged,
            setup=self._manifest.setup.replace(rechecks=self._manifest.setup.rechecks or stored.setup.rechecks),
            tasks=[task.replace(**unknown_keys[task.id]) for task in self._manifest.tasks],
            **(stored.model_extra or {}),
        )
        self._session = f"{stored.run_id}-r{secrets.token_hex(4)}"
        self._trials = TrialSet(stored)
        self._part_played = PartPlayed(stored.run_id, self._trials)
        assert self._folder
        self._carried_over = self._part_played.load(read_turns(self._folder.path), stored.part_played)
        self._spent = stored.usage.cost_usd
        for task in stored.tasks:
            self._outcomes.update(outcome for outcome in task.trials.outcomes if outcome != "skipped")

    async def play(self, executor: Executor) -> Results:
        started = time.perf_counter()
        if self._folder:
            self._folder.begin(self._manifest.replace(prompts=self._prompts.table.prompts()))
            for line in self._carried_over:
                self._folder.append_turn(line)
        self._report()
        try:
            await self._play_trials(executor)
        except asyncio.CancelledError:
            self._finish(started, "the run was interrupted")
            raise
        except SandtableError as error:
            raise RunStopped(str(error), self._finish(started, str(error))) from None
        results = self._finish(started, self._over_budget)
        if self._over_budget:
            raise RunStopped(self._over_budget, results)
        return results

    async def _play_trials(self, executor: Executor) -> None:
        if self._fail_fast is None:
            left = (key for key in self._plan.trial_keys if not self._trials.is_graded(*key))
            await self._play_from(partial(next, left, None), executor)
            if self._rechecks and self._rechecks.has_trials:
                await self._play_from(self._rechecks.take, executor)
            return
        await self._play_from(self._fail_fast.take, executor)
        if not self._over_budget and self._fail_fast.go_on(self._results()):
            await self._play_from(self._fail_fast.take, executor)

    async def _play_from(self, take: Callable[[], TrialKey | None], executor: Executor) -> None:
        def take_within_budget() -> TrialKey | None:
            if self._over_budget or self._must_wait():
                return None
            key = take()
            if key is None:
                return None
            self._over_budget = self._why_over_budget()
            if self._over_budget:
                return None
            if self._reserve:
                with self._lock:
                    self._reserve.started(key)
            return key

        await executor.play(self._plan, _Keys(take_within_budget), self._session, self)

    def _must_wait(self) -> bool:
        if self._reserve is None:
            return False
        with self._lock:
            return self._reserve.must_wait(self._spent or 0)

    def _why_over_budget(self) -> str | None:
        budget = self._plan.settings.max_cost
        if budget is None:
            return None
        spent = self._cost_usd
        if spent is None:
            why = "a model has no price or reported no usage"
        elif spent >= budget:
            why = f"{dollars(spent)} is spent"
        else:
            return None
        return f"{setting('max_cost', budget)} lets no more trials start, as {why}"

    @property
    def _cost_usd(self) -> float | None:
        return total_cost([self._spent])

    def begin(self, key: TrialKey) -> StartingPoint:
        with self._lock:
            return self._part_played.begin(key)

    def note(self, line: TurnLine) -> None:
        if line.usage:
            _, model, tokens = line.usage
            line.usd = cost(tokens, model, self._plan.settings.prices)
        with self._lock:
            if line.usage and line.usd is None:
                self._spent = None
            elif line.usd and self._spent is not None:
                self._spent += line.usd
            if self._reserve:
                self._reserve.note(line)
            self._part_played.add(line)
            if self._folder:
                self._folder.append_turn(line)
            self._record_prompts(line.task, line.clock)

    def _record_prompts(self, task_id: str, clock: str | None) -> None:
        line = self._prompts.record(task_id, clock)
        if line and self._folder:
            self._folder.append_prompts(line)

    def record(self, trial: Trial) -> None:
        with self._lock:
            trial = priced_trial(self._part_played.finish(trial), self._plan.settings.prices)
            packed = self._trials.add(trial)
        if self._folder:
            self._folder.append(packed)
        with self._lock:
            self._record_prompts(trial.task_id, trial.clock)
            if self._reserve:
                self._reserve.ended(trial)
        if self._fail_fast and trial.trial < self._plan.settings.k:
            self._fail_fast.record(trial)
        if self._rechecks:
            self._rechecks.record(trial)
        if trial.trial < self._plan.settings.k:  # a recheck is none of the planned trials
            self._outcomes[trial.outcome] += 1
        self._report()

    def _report(self) -> None:
        progress = Progress(
            done=self._outcomes.total(),
            planned=len(self._plan.trial_keys),
            passed=self._outcomes["passed"],
            failed=self._outcomes["failed"],
            skipped=self._outcomes["skipped"],
            cost_usd=self._cost_usd,
        )
        self._on_progress(progress)

    def _results(self, why_unfinished: str | None = None) -> Results:
        """The run so far, scored."""
        part_played = [priced_trial(trial, self._plan.settings.prices) for trial in self._part_played.trials()]
        results = self._trials.placed_in(self._manifest).replace(part_played=part_played)
        unplayed = len(self._plan.trial_keys) - sum(len(task.trials) for task in results.tasks)
        fail_fast = results.fail_fast and unplayed > 0
        unfinished = why_unfinished if unplayed else None
        results = score(results.replace(unplayed=unplayed, unfinished=unfinished, fail_fast=fail_fast))
        baseline = self._plan.settings.baseline
        if baseline and self._plan.trial_keys:  # a shard may have no trial
            results = results.replace(baseline=compare(baseline, results, can_recheck=self._rechecks is not None))
        return results

    def _finish(self, started: float, why_unfinished: str | None) -> Results:
        duration_ms = self._manifest.duration_ms + round((time.perf_counter() - started) * 1000)
        results = self._results(why_unfinished).replace(duration_ms=duration_ms, prompts=self._prompts.table.prompts())
        results = results.replace(prompts=joined_prompts([results], (task.id for task in results.tasks)))
        if self._folder:
            self._folder.save(results, keep_journal=bool(results.unfinished or results.part_played))
            if not (results.part_played or self._part_played.has_replies):
                self._folder.discard_turns()
        self._on_saved(results)
        return results
