"""Whether a run is good enough to ship."""

from sandtable_engine.runs.scores import meets
from sandtable_spec.results import Comparison, Floor, Gate, GateReport, Results, TaskResult
from sandtable_spec.settings import setting
from sandtable_spec.text import percent, plural, shorten


def check_gates(results: Results, *, fail_under: float | None = None, fail_on_regression: bool = False) -> GateReport:
    """Check a run against its gates, and report on each.

    Critical tasks and the run's floors always gate. `fail_under` is the least pass^k, from 0 to 1.
    """
    gates = [_complete(results)]
    if critical := [task for task in results.tasks if task.critical]:
        gates.append(_critical(critical))
    if fail_under is not None:
        gates.append(_fail_under(results, fail_under))
    gates.extend(_floor(floor, results.k) for floor in results.floors)
    if fail_on_regression and results.baseline:
        gates.append(_regression(results.baseline))
    return GateReport(gates=gates)


def _complete(results: Results) -> Gate:
    detail = f"{results.graded} of {results.planned} graded"
    if results.skipped:
        detail += f", {results.skipped} skipped"
    if results.unfinished:
        detail += f", {results.unplayed} not played: {results.unfinished}"
    return Gate(kind="complete", passed=not (results.skipped or results.unfinished), detail=detail)


def _critical(tasks: list[TaskResult]) -> Gate:
    failed = [task.id for task in tasks if task.passes < task.graded]
    if not failed:
        return Gate(kind="critical", passed=True, detail=f"no critical task failed ({len(tasks)} run)")
    detail = f"{plural(len(failed), 'critical task')} failed: {shorten(', '.join(failed), 600)}"
    return Gate(kind="critical", passed=False, detail=detail)


def _fail_under(results: Results, least: float) -> Gate:
    passed = meets(results.score, least)
    threshold = f"{setting('fail_under')} {least * 100:g}%"
    return Gate(
        kind="fail_under", passed=passed, detail=_against(f"pass^{results.k}", results.score, passed, threshold)
    )


def _floor(floor: Floor, k: int) -> Gate:
    threshold = f"its floor of {floor.floor * 100:g}%"
    detail = _against(f"pass^{k} of tag {floor.tag}", floor.pass_hat_k, floor.passed, threshold)
    return Gate(kind="floor", passed=floor.passed, detail=detail)


def _regression(comparison: Comparison) -> Gate:
    broken = comparison.broken
    if not broken:
        return Gate(kind="regression", passed=True, detail="no regression")
    detail = f"{plural(len(broken), 'task')} broken since the baseline: {shorten(', '.join(broken), 600)}"
    return Gate(kind="regression", passed=False, detail=detail)


def _against(name: str, rate: float | None, passed: bool, threshold: str) -> str:
    if passed:
        relation = "meets"
    elif rate is None:
        relation = "cannot meet"
    else:
        relation = "is below"
    return f"{name} is {percent(rate)}, which {relation} {threshold}"
