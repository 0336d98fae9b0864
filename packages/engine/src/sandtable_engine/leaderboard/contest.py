"""Bringing every model's results up to date, and ranking them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sandtable_engine.concurrency import side_by_side
from sandtable_engine.leaderboard.entrants import Entrant, lane_of, record_of
from sandtable_engine.leaderboard.model_folder import OnSaved, Stored
from sandtable_engine.leaderboard.ranking import ranked, scored_row
from sandtable_engine.leaderboard.reuse import same_round
from sandtable_engine.leaderboard.survey import Course, survey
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


class Contest:
    """Making one reads the board's folder, and refuses if results there would be overwritten. It writes nothing."""

    def __init__(self, entrants: Sequence[Entrant], out: Path, observer: Observer, *, resume: bool = True) -> None:
        self._out, self._observer = out, observer
        self._rows = {entrant.row.folder: entrant.row for entrant in entrants}
        self._surveyed = self._stamps()
        self._courses = [survey(e.row, e.plan, out, resume=resume) for e in entrants if e.plan]
        self._progress: dict[str, Progress] = {}
        if blocked := [course for course in self._courses if course.obstacles]:
            listed = "".join(f"\n  - {c.row.label} ({c.folder.path}): {'; '.join(c.obstacles)}" for c in blocked)
            raise SandtableError(
                f"Nothing was run, because these stored results cannot be reused:{listed}\n"
                "To keep them, give another -o, or move those folders away. To replace them, add --no-resume."
            )

    async def run(self, build: Build, prices: PricesUsed | None = None) -> Board:
        """Cancelling it keeps every finished trial, and leaves the board's own files as they were."""
        with RunFolder(self._out):
            if self._stamps() != self._surveyed:
                raise SandtableError(f"Something wrote to {self._out} while it was being read. Run the command again.")
            lanes: dict[str, list[Course]] = {}
            for course in self._courses:
                if course.reuse:
                    self._reuse(course, course.reuse)
                elif await self._prepare(course, build):
                    lanes.setdefault(lane_of(course.plan), []).append(course)
            await side_by_side(self._play_in_turn(lane, build) for lane in lanes.values())
            board = self._board(build, prices)
            self._observer.on_ranked(board)
            return board

    def _stamps(self) -> dict[Path, int]:
        files = (self._out / folder / RESULTS_FILE for folder in self._rows)
        return {file: file.stat().st_mtime_ns for file in files if file.exists()}

    def _reuse(self, course: Course, regraded: Regraded) -> None:
        results = regraded.results
        course.folder.update(results, self._observer.on_saved)
        self._rows[course.row.folder] = scored_row(course.row, results)
        changes = f"{plural(len(regraded.changed), 'verdict')} changed"
        if regraded.dropped_verdicts:
            changes += f", {plural(regraded.dropped_verdicts, 'judged verdict')} dropped"
        self._tell(course, f"reused {plural(results.graded, 'stored trial')}, regraded: {changes}")
        for other in course.others:
            if other.results and other.results.run_id == results.run_id:
                course.folder.clear(other.path, keep=False)  # a kill came between saving it and tidying up
            elif not other.is_empty:
                self._tell(course, f"{'a crashed' if other.crashed else 'an unfinished'} run is also in {other.path}")

    async def _prepare(self, course: Course, build: Build) -> bool:
        """Every run is begun before any is played, so that an interrupted --no-resume is remembered for them all."""
        try:
            await course.plan.check()
            self._retire(course, (run for run in course.others if run.is_empty or _is_overtaken(course, run)))
            record = record_of(course.plan).replace(sandtable=build)
            course.attempt = course.attempt or course.folder.begin(course.plan.outline, record)
        except SandtableError as error:
            self._fail(course, str(error))
            return False
        finally:
            await course.plan.close()
        self._progress[course.row.folder] = Progress(0, len(course.plan.slots), 0, 0, 0, 0)
        return True

    async def _play_in_turn(self, lane: Sequence[Course], build: Build) -> None:
        for course in lane:
            try:
                await self._play(course, build)
            except SandtableError as error:
                self._fail(course, str(error))
            await asyncio.sleep(0)

    async def _play(self, course: Course, build: Build) -> None:
        plan, attempt = course.plan, course.attempt
        assert attempt, "_prepare comes first"
        is_new = not any(task.trials for task in (Stored.at(attempt).results or plan.outline).tasks)
        stopped = None
        try:
            results = await play(
                plan,
                attempt,
                resume=True,
                on_progress=partial(self._report, course),
                on_notice=(lambda _: None) if is_new else partial(self._tell, course),
            )
        except RunStopped as stop:
            results, stopped = stop.results, str(stop)
        self._retire(course, (run for run in course.others if not run.results or same_round(run.results, results)))
        record = record_of(plan).replace(sandtable=build)
        if results.graded < len(plan.slots):
            crashed = course.folder.mark_crashed(attempt, record)
            self._observer.on_saved(results, crashed)
            self._fail(course, stopped or _crashes(results), f"{course.row.folder}/{crashed.name}/report.html")
            self._tell(course, f"crashed with {results.graded} of {results.planned} trials graded; see {crashed}")
            return
        if not is_new:
            results = score(repriced(results, plan.settings.prices))
        if shelf := course.folder.promote(attempt, results, record, self._observer.on_saved):
            self._tell(course, f"the results that were replaced are now in {shelf}")
        self._rows[course.row.folder] = scored_row(course.row, results)
        self._tell(course, f"finished {plural(results.graded, 'trial')}, pass^{results.k} {percent(results.score)}")

    def _retire(self, course: Course, runs: Iterable[Stored]) -> None:
        for run in list(runs):
            course.others.remove(run)
            if shelf := course.folder.clear(run.path, keep=not run.is_empty):
                self._tell(course, f"the run that was in {run.path} is now in {shelf}")

    def _fail(self, course: Course, why: str, report: str | None = None) -> None:
        error = shorten(redact(why, course.plan.secrets), _LONGEST_ERROR)
        self._rows[course.row.folder] = course.row.replace(error=error, report=report)

    def _tell(self, course: Course, news: str) -> None:
        self._observer.on_notice(f"{' '.join(course.row.label.split())}: {news}")

    def _report(self, course: Course, progress: Progress) -> None:
        self._progress[course.row.folder] = progress
        *counts, costs = zip(*self._progress.values(), strict=True)
        self._observer.on_progress(Progress._make([*map(sum, counts), total_cost(costs)]))

    def _board(self, build: Build, prices: PricesUsed | None) -> Board:
        outline = self._courses[-1].plan.outline
        records = [record_of(course.plan) for course in self._courses]
        rows = ranked(list(self._rows.values()), outline.k)
        return Board(
            sandtable=build,
            generated_at=outline.started_at,
            domain=outline.domain,
            user=outline.user,
            k=outline.k,
            provider=next((record.provider for record in records if record.provider), None),
            region=next((record.region for record in records if record.region), None),
            prices=prices,
            pending_review=len(outline.pending_review),
            rows=rows,
            tasks=[BoardTask(id=t.id, description=t.description, critical=t.critical) for t in outline.tasks],
        )


def _is_overtaken(course: Course, run: Stored) -> bool:
    """An unfinished run that fits but is being started again. Left there, it could be taken for the new one."""
    return not run.crashed and course.fits(run)


def _crashes(results: Results) -> str:
    first = next(trial for trial in results.trials() if trial.skipped)
    return f"{results.skipped} of {plural(results.planned, 'trial')} crashed. {first.error}"
