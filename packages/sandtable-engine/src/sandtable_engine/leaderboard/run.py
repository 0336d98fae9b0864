"""Bringing every model's results up to date, and ranking them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sandtable_engine.concurrency import run_concurrently
from sandtable_engine.errors import bulleted
from sandtable_engine.leaderboard.entries import Entry, queue_of, record_of
from sandtable_engine.leaderboard.model_folder import OnSaved, StoredRun
from sandtable_engine.leaderboard.ranking import ranked, scored_row
from sandtable_engine.leaderboard.reuse import is_retry_of, with_code_hashes
from sandtable_engine.leaderboard.update_plan import UpdatePlan, plan_update
from sandtable_engine.redaction import redact
from sandtable_engine.runs import Progress, Regraded, RunFolder, RunStopped, play, repriced, score
from sandtable_engine.runs.plan import unversioned_reuse
from sandtable_spec import SandtableError
from sandtable_spec.boards import Board, BoardTask, Build, PricesUsed, TaskSelection
from sandtable_spec.results import RESULTS_FILE, Results, total_cost
from sandtable_spec.settings import setting
from sandtable_spec.start_folder import fixed
from sandtable_spec.text import percent, plural, shorten

_LONGEST_ERROR = 4000


@dataclass(frozen=True)
class Observer:
    """The callbacks through which a leaderboard run reports."""

    on_notice: Callable[[str], None]
    on_progress: Callable[[Progress], None]
    """Of all the models that are played, added up."""
    on_saved: OnSaved
    """A model's results, whole or crashed, and their folder."""
    on_ranked: Callable[[Board], None]
    """Called while the board's folder is still held."""


class LeaderboardRun:
    """One update of a board: it reuses or plays each entry's trials, and ranks them.

    Making one writes nothing. It reads the board's folder, and refuses if results there would be overwritten.
    """

    def __init__(self, entries: Sequence[Entry], out: Path, observer: Observer, *, resume: bool = True) -> None:
        self._out = out
        self._observer = observer
        self._rows = {entry.row.folder: entry.row for entry in entries}
        self._times_when_planned = self._modification_times()
        self._updates = [plan_update(entry.row, entry.plan, out, resume=resume) for entry in entries if entry.plan]
        self._progress: dict[str, Progress] = {}
        obstacles = [
            f"{update.row.label} ({update.folder.path}): {'; '.join(update.obstacles)}"
            for update in self._updates
            if update.obstacles
        ]
        if obstacles:
            raise SandtableError(
                f"Nothing was run, because these stored results cannot be reused:{bulleted(obstacles)}\n"
                f"To keep them, give another {setting('out')}, or move those folders away. "
                f"To replace them, add {setting('resume', False)}."
            )

    async def run(self, build: Build, prices: PricesUsed | None = None) -> Board:
        """Bring the board up to date. Cancelling keeps all that was played, and leaves the board's own files alone."""
        with RunFolder(self._out):
            if self._modification_times() != self._times_when_planned:
                raise SandtableError(f"Something wrote to {self._out} while it was being read. Run the command again.")
            queues: dict[str, list[UpdatePlan]] = {}
            for update in self._updates:
                if update.reuse:
                    self._reuse(update, update.reuse)
                elif await self._prepare(update, build):
                    queues.setdefault(queue_of(update.plan), []).append(update)
            await run_concurrently(self._play_in_turn(queue, build) for queue in queues.values())
            board = self._board(build, prices)
            self._observer.on_ranked(board)
            return board

    def _modification_times(self) -> dict[Path, int]:
        files = (fixed(self._out) / folder / RESULTS_FILE for folder in self._rows)
        return {file: file.stat().st_mtime_ns for file in files if file.exists()}

    def _reuse(self, update: UpdatePlan, regraded: Regraded) -> None:
        results = with_code_hashes(regraded.results, update.plan.manifest)
        update.folder.update(results, self._observer.on_saved)
        self._rows[update.row.folder] = scored_row(update.row, results)
        changes = f"{plural(len(regraded.changed), 'verdict')} changed"
        if regraded.dropped_verdicts:
            changes += f", {plural(regraded.dropped_verdicts, 'judged verdict')} dropped"
        self._notify(update, f"reused {plural(results.graded, 'stored trial')}, regraded: {changes}")
        if warning := unversioned_reuse(update.plan):
            self._notify(update, f"{warning} Give its entry a `version`.")
        for other in update.others:
            if other.results and other.results.run_id == results.run_id:
                update.folder.clear(other.path, keep=False)  # a kill came between saving it and tidying up
            elif not other.is_empty:
                kind = "a crashed" if other.crashed else "an unfinished"
                self._notify(update, f"{kind} run is also in {other.path}")

    async def _prepare(self, update: UpdatePlan, build: Build) -> bool:
        """Check the players and make the run's folder, and say whether it can be played.

        Every run is begun before any is played, so that after an interrupt each still knows what it may replace.
        """
        try:
            await update.plan.check()
            self._clear_attempts(update, [run for run in update.others if run.is_empty or _is_superseded(update, run)])
            record = record_of(update.plan).replace(sandtable=build)
            if update.attempt is None:
                update.attempt = update.folder.begin(update.plan.manifest, record, update.start_from)
        except SandtableError as error:
            self._fail(update, str(error))
            return False
        finally:
            await update.plan.close()
        self._progress[update.row.folder] = Progress(
            done=0, planned=len(update.plan.trial_keys), passed=0, failed=0, skipped=0, cost_usd=0
        )
        return True

    async def _play_in_turn(self, queue: Sequence[UpdatePlan], build: Build) -> None:
        for update in queue:
            try:
                await self._play(update, build)
            except SandtableError as error:
                self._fail(update, str(error))
            await asyncio.sleep(0)

    async def _play(self, update: UpdatePlan, build: Build) -> None:
        plan = update.plan
        attempt = update.attempt
        assert attempt, "_prepare comes first"
        is_new = StoredRun.at(attempt).is_empty

        def on_notice(text: str) -> None:
            if not is_new:  # a new run is resumed too, from its empty folder, which is no news
                self._notify(update, text)

        stopped = None
        try:
            results = await play(
                plan,
                attempt,
                resume=True,
                on_progress=partial(self._report, update),
                on_notice=on_notice,
                on_warning=partial(self._notify, update),
            )
        except RunStopped as stop:
            results = stop.results
            stopped = str(stop)
        retried = [run for run in update.others if not run.results or is_retry_of(results, run.results)]
        self._clear_attempts(update, retried)
        record = record_of(plan).replace(sandtable=build)
        if results.lacks_trials and not results.ended_early:
            crashed = update.folder.mark_crashed(attempt, record)
            self._observer.on_saved(results, crashed)
            self._fail(update, stopped or _crashes(results), f"{update.row.folder}/{crashed.name}/report.html")
            self._notify(update, f"crashed with {results.graded} of {results.planned} trials graded; see {crashed}")
            return
        if not is_new:
            results = score(repriced(results, plan.settings.prices))
        if archive := update.folder.promote(attempt, results, record, self._observer.on_saved):
            self._notify(update, f"the results that were replaced are now in {archive}")
        self._rows[update.row.folder] = scored_row(update.row, results)
        self._notify(update, f"finished {plural(results.graded, 'trial')}, pass^{results.k} {percent(results.score)}")

    def _clear_attempts(self, update: UpdatePlan, runs: Sequence[StoredRun]) -> None:
        for run in runs:
            update.others.remove(run)
            if archive := update.folder.clear(run.path, keep=not run.is_empty):
                self._notify(update, f"the run that was in {run.path} is now in {archive}")

    def _fail(self, update: UpdatePlan, why: str, report: str | None = None) -> None:
        error = shorten(redact(why, update.plan.secrets), _LONGEST_ERROR)
        self._rows[update.row.folder] = update.row.replace(error=error, report=report)

    def _notify(self, update: UpdatePlan, text: str) -> None:
        label = " ".join(update.row.label.split())
        self._observer.on_notice(f"{label}: {text}")

    def _report(self, update: UpdatePlan, progress: Progress) -> None:
        self._progress[update.row.folder] = progress
        rows = self._progress.values()
        total = Progress(
            done=sum(row.done for row in rows),
            planned=sum(row.planned for row in rows),
            passed=sum(row.passed for row in rows),
            failed=sum(row.failed for row in rows),
            skipped=sum(row.skipped for row in rows),
            cost_usd=total_cost(row.cost_usd for row in rows),
        )
        self._observer.on_progress(total)

    def _board(self, build: Build, prices: PricesUsed | None) -> Board:
        manifest = self._updates[-1].plan.manifest
        records = [record_of(update.plan) for update in self._updates]
        rows = ranked(list(self._rows.values()), manifest.k)
        selection = None
        if manifest.left_out:
            selected = len(manifest.tasks)
            selection = TaskSelection(selected=selected, of=selected + manifest.left_out.count)
        return Board(
            sandtable=build,
            generated_at=manifest.started_at,
            domain=manifest.domain,
            user=manifest.user,
            k=manifest.k,
            provider=next((record.provider for record in records if record.provider), None),
            region=next((record.region for record in records if record.region), None),
            prices=prices,
            pending_review=len(manifest.pending_review),
            task_selection=selection,
            rows=rows,
            tasks=[
                BoardTask(id=task.id, description=task.description, critical=task.critical) for task in manifest.tasks
            ],
        )


def _is_superseded(update: UpdatePlan, run: StoredRun) -> bool:
    """An unfinished run that fits but is being started again. Left there, it could be taken for the new one."""
    return not run.crashed and update.fits(run)


def _crashes(results: Results) -> str:
    first = next(trial for trial in results.trials() if trial.skipped)
    return f"{results.skipped} of {plural(results.planned, 'trial')} crashed. {first.error}"
