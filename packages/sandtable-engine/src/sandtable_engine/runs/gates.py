"""Whether a run is good enough to ship."""

from sandtable_engine.runs.scores import meets
from sandtable_spec.results import Gate, GateReport, Results
from sandtable_spec.text import percent, plural, shorten


def check_gates(results: Results, *, fail_under: float | None = None, fail_on_regression: bool = False) -> GateReport:
    """Critical tasks and the run's floors always gate. `fail_under` is the least pass^k, from 0 to 1."""
    gates = [_complete(results)]
    if critical := [task for task in results.tasks if task.critical]:
        failed = [task.id for task in critical if task.passes < task.graded]
        held = f"no critical task failed ({len(critical)} run)"
        detail = f"{plural(len(failed), 'critical task')} failed: {shorten(', '.join(failed), 600)}" if failed else held
        gates.append(Gate(kind="critical", passed=not failed, detail=detail))
    if fail_under is not None:
        passed = meets(results.score, fail_under)
        detail = _against(f"pass^{results.k}", results.score, passed, f"--fail-under {fail_under * 100:g}%")
        gates.append(Gate(kind="fail_under", passed=passed, detail=detail))
    for floor in results.floors:
        name, least = f"pass^{results.k} of tag {floor.tag}", f"its floor of {floor.floor * 100:g}%"
        gates.append(
            Gate(kind="floor", passed=floor.passed, detail=_against(name, floor.pass_hat_k, floor.passed, least))
        )
    if fail_on_regression and results.baseline:
        broken = results.baseline.broken
        detail = f"{plural(len(broken), 'task')} broken since the baseline: {shorten(', '.join(broken), 600)}"
        gates.append(Gate(kind="regression", passed=not broken, detail=detail if broken else "no regression"))
    return GateReport(gates=gates)


def _against(name: str, rate: float | None, passed: bool, least: str) -> str:
    relation = "meets" if passed else "cannot meet" if rate is None else "is below"
    return f"{name} is {percent(rate)}, which {relation} {least}"


def _complete(results: Results) -> Gate:
    detail = f"{results.graded} of {results.planned} graded"
    if results.skipped:
        detail += f", {results.skipped} skipped"
    if results.unfinished:
        detail += f", {results.unplayed} not played: {results.unfinished}"
    return Gate(kind="complete", passed=not (results.skipped or results.unfinished), detail=detail)
