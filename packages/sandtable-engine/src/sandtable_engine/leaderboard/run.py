"""Bringing every model's results up to date, and ranking them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sandtable_engine.concurrency import side_by_side
from sandtable_engine.leaderboard.entries import Entry, lane_of, record_of
from sandtable_engine.leaderboard.model_folder import OnSaved, Stored
from sandtable_engine.leaderboard.ranking import ranked, scored_row
from sandtable_engine.leaderboard.reuse import same_round
from sandtable_engine.leaderboard.update_plan import UpdatePlan, plan_update
from sandtable_engine.redaction import redact
from sandtable_engine.runs import Progress, Regraded, RunFolder, RunStopped, play, repriced, score
from sandtable_spec import SandtableError
from sandtable_spec.boards import Board, BoardTask, Build, PricesUsed
from sandtable_spec.results import RESULTS_FILE, Results, total_cost
from sandtable_spec.text import percent, plural, shorten

_LONGEST_ERROR = 4000


@dataclass(frozen=True)
class Observer:
    on_notice: Callable[[str], None]
    on_progress: Callable[[Progress], None]
    """Of all the models that are played, added up."""
    on_saved: OnSaved
    """A model's results, whole or crashed, and their folder."""
    on_ranked: Callable[[Board], None]
    """Called while the board's folder is still held."""


class LeaderboardRun:
    """Making one reads the board's folder, and refuses if results there would be overwritten. It writes nothing."""

    def __init__(self, entries: Sequence[Entry], out: Path, observer: Observer, *, resume: bool = True) -> None:
        self._out, self._observer = out, observer
        self._rows = {entry.row.folder: entry.row for entry in entries}
        self._planned = self._stamps()
        self._updates = [plan_update(e.row, e.plan, out, resume=resume) for e in entries if e.plan]
        self._progress: dict[str, Progress] = {}
        if blocked := [update for update in self._updates if update.obstacles]:
            listed = "".join(f"\n  - {c.row.label} ({c.folder.path}): {'; '.join(c.obstacles)}" for c in blocked)
            raise SandtableError(
                f"Nothing was run, because these stored results cannot be reused:{listed}\n"
                "To keep them, give another -o, or move those folders away. To replace them, add --no-resume."
            )

    async def run(self, build: Build, prices: PricesUsed | None = None) -> Board:
        """Cancelling it keeps every finished trial, and leaves the board's own files as they were."""
        with RunFolder(self._out):
            if self._stamps() != self._planned:
                raise SandtableError(f"Something wrote to {self._out} while it was being read. Run the command again.")
            lanes: dict[str, list[UpdatePlan]] = {}
            for update in self._updates:
                if update.reuse:
                    self._reuse(update, update.reuse)
                elif await self._prepare(update, build):
                    lanes.setdefault(lane_of(update.plan), []).append(update)
            await side_by_side(self._play_in_turn(lane, build) for lane in lanes.values())
            board = self._board(build, prices)
            self._observer.on_ranked(board)
            return board

    def _stamps(self) -> dict[Path, int]:
        files = (self._out / folder / RESULTS_FILE for folder in self._rows)
        return {file: file.stat().st_mtime_ns for file in files if file.exists()}

    def _reuse(self, update: UpdatePlan, regraded: Regraded) -> None:
        results = regraded.results
        update.folder.update(results, self._observer.on_saved)
        self._rows[update.row.folder] = scored_row(update.row, results)
        changes = f"{plural(len(regraded.changed), 'verdict')} changed"
        if regraded.dropped_verdicts:
            changes += f", {plural(regraded.dropped_verdicts, 'judged verdict')} dropped"
        self._tell(update, f"reused {plural(results.graded, 'stored trial')}, regraded: {changes}")
        for other in update.others:
            if other.results and other.results.run_id == results.run_id:
                update.folder.clear(other.path, keep=False)  # a kill came between saving it and tidying up
            elif not other.is_empty:
                self._tell(update, f"{'a crashed' if other.crashed else 'an unfinished'} run is also in {other.path}")

    async def _prepare(self, update: UpdatePlan, build: Build) -> bool:
        """Every run is begun before any is played, so that an interrupted --no-resume is remembered for them all."""
        try:
            await update.plan.check()
            self._retire(update, (run for run in update.others if run.is_empty or _is_overtaken(update, run)))
            record = record_of(update.plan).replace(sandtable=build)
            update.attempt = update.attempt or update.folder.begin(update.plan.manifest, record)
        except SandtableError as error:
            self._fail(update, str(error))
            return False
        finally:
            await update.plan.close()
        self._progress[update.row.folder] = Progress(0, len(update.plan.trial_keys), 0, 0, 0, 0)
        return True

    async def _play_in_turn(self, lane: Sequence[UpdatePlan], build: Build) -> None:
        for update in lane:
            try:
                await self._play(update, build)
            except SandtableError as error:
                self._fail(update, str(error))
            await asyncio.sleep(0)

    async def _play(self, update: UpdatePlan, build: Build) -> None:
        plan, attempt = update.plan, update.attempt
        assert attempt, "_prepare comes first"
        is_new = not any(task.trials for task in (Stored.at(attempt).results or plan.manifest).tasks)
        stopped = None
        try:
            results = await play(
                plan,
                attempt,
                resume=True,
                on_progress=partial(self._report, update),
                on_notice=(lambda _: None) if is_new else partial(self._tell, update),
            )
        except RunStopped as stop:
            results, stopped = stop.results, str(stop)
        self._retire(update, (run for run in update.others if not run.results or same_round(run.results, results)))
        record = record_of(plan).replace(sandtable=build)
        if results.graded < len(plan.trial_keys):
            crashed = update.folder.mark_crashed(attempt, record)
            self._observer.on_saved(results, crashed)
            self._fail(update, stopped or _crashes(results), f"{update.row.folder}/{crashed.name}/report.html")
            self._tell(update, f"crashed with {results.graded} of {results.planned} trials graded; see {crashed}")
            return
        if not is_new:
            results = score(repriced(results, plan.settings.prices))
        if shelf := update.folder.promote(attempt, results, record, self._observer.on_saved):
            self._tell(update, f"the results that were replaced are now in {shelf}")
        self._rows[update.row.folder] = scored_row(update.row, results)
        self._tell(update, f"finished {plural(results.graded, 'trial')}, pass^{results.k} {percent(results.score)}")

    def _retire(self, update: UpdatePlan, runs: Iterable[Stored]) -> None:
        for run in list(runs):
            update.others.remove(run)
            if shelf := update.folder.clear(run.path, keep=not run.is_empty):
                self._tell(update, f"the run that was in {run.path} is now in {shelf}")

    def _fail(self, update: UpdatePlan, why: str, report: str | None = None) -> None:
        error = shorten(redact(why, update.plan.secrets), _LONGEST_ERROR)
        self._rows[update.row.folder] = update.row.replace(error=error, report=report)

    def _tell(self, update: UpdatePlan, news: str) -> None:
        self._observer.on_notice(f"{' '.join(update.row.label.split())}: {news}")

    def _report(self, update: UpdatePlan, progress: Progress) -> None:
        self._progress[update.row.folder] = progress
        *counts, costs = zip(*self._progress.values(), strict=True)
        self._observer.on_progress(Progress._make([*map(sum, counts), total_cost(costs)]))

    def _board(self, build: Build, prices: PricesUsed | None) -> Board:
        manifest = self._updates[-1].plan.manifest
        records = [record_of(update.plan) for update in self._updates]
        rows = ranked(list(self._rows.values()), manifest.k)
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
            rows=rows,
            tasks=[BoardTask(id=t.id, description=t.description, critical=t.critical) for t in manifest.tasks],
        )


def _is_overtaken(update: UpdatePlan, run: Stored) -> bool:
    """An unfinished run that fits but is being started again. Left there, it could be taken for the new one."""
    return not run.crashed and update.fits(run)


def _crashes(results: Results) -> str:
    first = next(trial for trial in results.trials() if trial.skipped)
    return f"{results.skipped} of {plural(results.planned, 'trial')} crashed. {first.error}"
