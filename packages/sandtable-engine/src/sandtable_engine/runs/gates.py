"""Whether a run is good enough to ship."""

from collections.abc import Sequence
from typing import NamedTuple

from sandtable_spec.results import (
    Bounds,
    CleanShare,
    Comparison,
    Gate,
    GateKind,
    GateReport,
    Outlook,
    Results,
    TaskComparison,
    TaskCounts,
    TaskResult,
    meets,
    score_in_words,
)
from sandtable_spec.settings import setting
from sandtable_spec.text import names, plural

_NO_TOOL = "as the agent called no tool"
# However far they fall, fewer tasks than z² = 3.84 cannot make the paired difference "worse".
_FEWEST_TASKS_FOR_WORSE = 4


def check_gates(results: Results, *, fail_under: float | None = None, fail_on_regression: bool = False) -> GateReport:
    """Check a run against its gates, and report on each.

    Critical tasks and the run's floors always gate. `fail_under` is the least pass^k, from 0 to 1, or for
    production logs the least share of clean conversations.
    A gate never passes on the strength of a trial that is missing. Its `outlook` then says how it will end.
    """
    if results.logs and fail_under is not None:
        return _gates_on_logs(results, fail_under)
    gates = []
    if critical := [task for task in results.tasks if task.critical]:
        gates.append(_critical(results, critical))
    if fail_under is not None:
        threshold = f"{setting('fail_under')} {fail_under * 100:g}%"
        score = _Score(f"pass^{results.k}", results.score, results.bounds)
        gates.append(_at_least(results, "fail_under", score, fail_under, threshold))
    for floor in results.floors:
        threshold = f"its floor of {floor.floor * 100:g}%"
        score = _Score(f"pass^{results.k} of tag {floor.tag}", floor.pass_hat_k, floor.bounds)
        gates.append(_at_least(results, "floor", score, floor.floor, threshold))
    if fail_on_regression and results.baseline:
        gates.append(regression_gate(results.baseline))
    return GateReport(gates=[_complete(results, GateReport(gates=gates)), *gates])


def _gates_on_logs(results: Results, least: float) -> GateReport:
    """Logs cannot be played again, so a gate that no unknown conversation could change is settled without them."""
    share = CleanShare.of(results)
    threshold = f"{setting('fail_under')} {least * 100:g}%"
    if meets(share.low, least):
        gate = Gate(kind="fail_under", passed=True, detail=f"{share}, which meets {threshold}")
    elif meets(share.high, least):
        gate = Gate(
            kind="fail_under", passed=False, detail=f"{share}, which may or may not meet {threshold}", outlook="open"
        )
    else:
        gate = Gate(kind="fail_under", passed=False, detail=f"{share}, which is below {threshold}")
    skipped = (trial.unpack() for task in results.tasks for trial in task.trials.packed if trial.outcome == "skipped")
    # What could not be read may be a whole file, with any number of conversations in it.
    has_unread = any(trial.recording and trial.recording.unread for trial in skipped)
    complete = _complete(results, GateReport(gates=[gate]))
    if gate.outlook is None and not has_unread:
        complete = complete.replace(passed=True)
    return GateReport(gates=[complete, gate])


class _Score(NamedTuple):
    name: str
    rate: float | None
    bounds: Bounds | None


def _complete(results: Results, others: GateReport) -> Gate:
    """Whether every trial that this run had to play is graded. A shard answers for its own."""
    detail = f"{results.graded} of {results.planned} graded"
    if results.ended_early and others.is_certain:
        return Gate(kind="complete", passed=True, detail=f"{detail}, and the rest cannot change the outcome")
    undecided = []
    if not any(gate.failed for gate in others.gates):  # or else the rechecks could change nothing
        undecided = _undecided(results.baseline)
    if undecided:
        detail += f", but the rechecks of {_listed(undecided)} are not finished"
    if results.skipped:
        detail += f", {results.skipped} skipped"
    if results.unplayed:
        detail += f", {results.unplayed} not played"
    if results.unfinished:
        detail += f": {results.unfinished}"
    return Gate(kind="complete", passed=not (results.lacks_trials or undecided), detail=detail)


def _undecided(comparison: Comparison | None) -> list[str]:
    tasks = comparison.tasks if comparison else []
    return [task.id for task in tasks if task.recheck and task.recheck.verdict == "open"]


def _critical(results: Results, tasks: Sequence[TaskResult]) -> Gate:
    if failed := [task.id for task in tasks if task.passes < task.graded]:
        detail = f"{plural(len(failed), 'critical task')} failed: {_listed(failed)}"
        return Gate(kind="critical", passed=False, detail=detail)
    passed = sum(task.verdict == "passed" for task in tasks)
    if results.cannot_meet_gates:
        detail = f"the critical tasks do not count as passed, {_NO_TOOL}"
        return Gate(kind="critical", passed=False, detail=detail, outlook=_outlook_with_no_tool(results))
    if passed < len(tasks) or not results.has_every_shard:
        detail = f"the critical tasks are not all graded: {passed} of {len(tasks)} passed every trial"
        if not results.has_every_shard:
            detail += " in this shard"
        return Gate(kind="critical", passed=False, detail=detail, outlook="open")
    detail = f"no critical task failed ({passed} played)"
    return Gate(kind="critical", passed=True, detail=detail)


def _outlook_with_no_tool(results: Results) -> Outlook | None:
    """A trial that is still to be graded may yet call one."""
    return "open" if results.lacks_trials else None


def _at_least(results: Results, kind: GateKind, score: _Score, least: float, threshold: str) -> Gate:
    """A gate on a score. It passes only in a complete run, or in one that fail-fast ended."""
    bounds = score.bounds
    passed = False
    outlook: Outlook | None = None
    if bounds and not meets(bounds.high, least):
        relation = f"cannot reach {threshold}"
    elif score.rate is not None and not results.lacks_trials and not meets(score.rate, least):
        # A shard that has all its own trials is held to its own score too, in case nobody gates the merged run.
        relation = f"is below {threshold}"
    elif results.cannot_meet_gates:
        outlook = _outlook_with_no_tool(results)
        relation = f"does not meet {threshold}, {_NO_TOOL}"
    elif bounds and results.ended_early and meets(bounds.low, least):
        passed = True
        relation = f"meets {threshold}"
    elif bounds:
        outlook = "will_pass" if meets(bounds.low, least) else "open"
        relation = f"cannot count as meeting {threshold} until the run is complete"
    elif score.rate is None:
        relation = f"cannot meet {threshold}"
    else:
        passed = True
        relation = f"meets {threshold}"
    figure = score_in_words(score.rate, bounds)
    if bounds and results.fail_fast:
        figure = bounds.span
    detail = f"{score.name} is {figure}, which {relation}"
    return Gate(kind=kind, passed=passed, detail=detail, outlook=outlook)


def regression_gate(comparison: Comparison) -> Gate:
    """Whether a task has broken since the baseline, or the tasks as a whole have got worse."""
    k = comparison.current.k
    if broken := [task.id for task in comparison.tasks if _is_broken(task, k)]:
        detail = f"{plural(len(broken), 'task')} broken since the baseline: {_listed(broken)}"
        return Gate(kind="regression", passed=False, detail=detail)
    if waiting := _undecided(comparison) or _could_hide_a_regression(comparison):
        detail = f"missing trials could hide a regression in {plural(len(waiting), 'task')}: {_listed(waiting)}"
        return Gate(kind="regression", passed=False, detail=detail, outlook="open")
    difference = comparison.difference
    if difference and difference.verdict == "worse":
        detail = f"pass^1 is {-100 * difference.mean:.1f} points worse than the baseline's, which is more than noise"
        return Gate(kind="regression", passed=False, detail=detail)
    detail = "no regression"
    if doubtful := comparison.broken:
        detail += f" is proven, though some trials now fail in {_listed(doubtful)}"
    if not_in_baseline := sum(1 for task in comparison.tasks if task.after and task.before and not task.before.graded):
        detail += f", leaving out {plural(not_in_baseline, 'task')} that the baseline did not grade"
    return Gate(kind="regression", passed=True, detail=detail)


def _is_broken(task: TaskComparison, k: int) -> bool:
    """A task that was not rechecked is taken to be broken only if it now fails every trial."""
    if task.recheck:
        return task.recheck.verdict == "broken"
    return task.status == "broken" and task.after is not None and not task.after.passes and task.after.graded >= k


def _could_hide_a_regression(comparison: Comparison) -> list[str]:
    """The tasks whose missing trials could still fail the gate."""
    incomplete = []
    could_break = []
    could_fall = 0
    for task in comparison.tasks:
        if task.before is None or task.after is None or not task.before.graded:
            continue
        after = TaskCounts.of(task.after, comparison.current.k)
        if after.passes * task.before.graded < task.before.passes * after.at_worst.graded:
            could_fall += 1
        if after.missing:
            incomplete.append(task.id)
            if task.before.passes == task.before.graded:
                could_break.append(task.id)
    if could_fall >= _FEWEST_TASKS_FOR_WORSE:
        return incomplete
    return could_break


def _listed(task_ids: Sequence[str]) -> str:
    return names(task_ids, 20)
