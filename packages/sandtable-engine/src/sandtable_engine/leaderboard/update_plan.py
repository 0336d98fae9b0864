"""What to do about each model, given what its folder holds. This only reads."""

from dataclasses import dataclass, field
from pathlib import Path

from sandtable_engine.leaderboard.entries import record_of
from sandtable_engine.leaderboard.model_folder import ModelFolder, StoredRun
from sandtable_engine.leaderboard.reuse import mismatches
from sandtable_engine.runs import Plan, Regraded, RegradeRefused, regrade, repriced
from sandtable_engine.runs.plan import differences
from sandtable_spec.boards import BoardRow
from sandtable_spec.results import Results
from sandtable_spec.text import plural, shorten


@dataclass
class UpdatePlan:
    """What it takes to bring one row up to date. With no obstacle and nothing to reuse, the model is played."""

    row: BoardRow
    plan: Plan
    folder: ModelFolder
    others: list[StoredRun]
    """Crashed and unfinished runs that are not the one to go on with."""
    obstacles: list[str] = field(default_factory=list)
    reuse: Regraded | None = None
    start_from: Results | None = None
    """Stored results that fail-fast ended, and that lack trials which are now needed."""
    attempt: Path | None = None
    """The folder to play in."""

    def fits(self, attempt: StoredRun) -> bool:
        """Whether the plan can go on from this crashed or unfinished run."""
        if attempt.results is None or differences(attempt.results, self.plan.manifest):
            return False
        return not mismatches(attempt.results, attempt.record, self.plan.manifest, record_of(self.plan), whole=False)


def plan_update(row: BoardRow, plan: Plan, board: Path, *, resume: bool) -> UpdatePlan:
    """Decide whether a row's stored results are reused, resumed, played afresh, or in the way."""
    folder = ModelFolder(board / row.folder)
    update = UpdatePlan(row, plan, folder, folder.attempts())
    if not resume:
        return update
    fitting = [attempt for attempt in update.others if update.fits(attempt)]
    own = folder.run_id
    if own:
        # What is stored may be replaced only by an interrupted run that was begun in order to replace it.
        fitting = [run for run in fitting if not run.crashed and run.record and run.record.replaces == own]
    if fitting:
        update.attempt = fitting[0].path
        update.others = [attempt for attempt in update.others if attempt is not fitting[0]]
    elif own:
        update.reuse, update.obstacles = _brought_up_to_date(StoredRun.at(folder.path), plan)
        if update.reuse and _needs_more_trials(update.reuse.results, plan):
            update.start_from = update.reuse.results
            update.reuse = None
    else:
        # It may be this very run, and starting afresh would pay for its trials twice.
        update.obstacles = [f"{run.path.name}/ cannot be read: {run.damage}" for run in update.others if run.damage]
    return update


def _needs_more_trials(results: Results, plan: Plan) -> bool:
    """Regrading may have cleared the failure at which a task was stopped, which leaves the score unknown."""
    return results.fail_fast and (not plan.settings.fail_fast or results.score is None)


def _brought_up_to_date(stored: StoredRun, plan: Plan) -> tuple[Regraded | None, list[str]]:
    """The stored run regraded and repriced, or else the reasons why it cannot be reused."""
    if stored.results is None:
        return None, [f"they cannot be read: {stored.damage}"]
    whole = not stored.results.ended_early
    if reasons := mismatches(stored.results, stored.record, plan.manifest, record_of(plan), whole=whole):
        return None, reasons
    try:
        priced = repriced(stored.results, plan.settings.prices)
        regraded = regrade(priced, plan.compiled.domain, add_attributions=False)
    except RegradeRefused as refusal:
        return None, [f"they cannot be regraded: {reason}" for reason in refusal.reasons]
    if lost := regraded.results.skipped:
        first = next(trial for trial in regraded.results.trials() if trial.skipped)
        why = shorten(first.error or "", 400)
        return None, [f"today's rules leave {plural(lost, 'trial')} of theirs without a verdict: {why}"]
    return regraded, []
