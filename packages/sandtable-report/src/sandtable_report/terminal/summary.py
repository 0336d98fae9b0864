"""A run's summary. It ends with what failed and the verdict, since the end is what stays on the screen."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from sandtable_report.terminal import baseline, findings, scores
from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.layout import MARKS, Block, Text, bold, dim
from sandtable_spec.results import RESULTS_FILE, Comparison, GateReport, Results
from sandtable_spec.settings import setting
from sandtable_spec.text import plural
from sandtable_spec.transcript import first_to_look_at


def print_summary(results: Results, gates: GateReport | None = None, paths: Sequence[Path] = ()) -> None:
    """Print a run's summary to stdout. `paths` are the files that were written."""
    print_blocks(
        [
            scores.heading(results),
            scores.tasks(results),
            *details(results),
            *causes(results),
            scores.reliability(results),
            findings.notices(results),
            verdict(results, gates),
            _next_steps(results, paths),
        ]
    )


def print_brief(results: Results, paths: Sequence[Path] = ()) -> None:
    """The summary without its tables: what failed most, the scores and the files."""
    print_blocks([scores.heading(results), *causes(results), scores.reliability(results), _next_steps(results, paths)])


def print_comparison(comparison: Comparison) -> None:
    """Print every task that moved, and the change in the scores."""
    print_blocks([baseline.changes(comparison, most_rows=None)])


def details(results: Results) -> list[Block]:
    parts = (scores.tags, scores.soft_rules, findings.judged, scores.coverage, scores.spending)
    return [part(results) for part in parts]


def causes(results: Results) -> list[Block]:
    since_baseline = [baseline.changes(results.baseline)] if results.baseline else []
    return [*since_baseline, *findings.failure_modes(results), findings.skips(results)]


def verdict(results: Results, gates: GateReport | None) -> Block:
    if gates is None:
        return Block(lines=[[MARKS["warning"], f" Unfinished: {results.unfinished}"]] if results.unfinished else [])
    # A lone tick for a complete run would read as a pass.
    shown = [gate for gate in gates.gates if gate.kind != "complete" or not gate.passed]
    shown.sort(key=lambda gate: not gate.passed)
    lines: list[Text] = [[MARKS["passed" if gate.passed else "failed"], " ", gate.detail] for gate in shown]
    if gates.exit_code == 0 and (failed := _ungated_failures(results, gates)):
        advice = f"Set one with {setting('fail_under')}, {setting('floors')} or `critical: true`."
        lines.append([MARKS["warning"], f" {plural(failed, 'trial')} failed, but no gate is set for that. {advice}"])
    return Block("Gates", lines=lines)


def _ungated_failures(results: Results, gates: GateReport) -> int:
    if any(gate.kind in ("fail_under", "regression") for gate in gates.gates):
        return 0
    floors = {floor.tag for floor in results.floors}
    return sum(task.graded - task.passes for task in results.tasks if floors.isdisjoint(task.tags or ["untagged"]))


def _next_steps(results: Results, paths: Sequence[Path]) -> Block:
    lines: list[Text] = [[dim("Wrote "), str(path)] for path in paths]
    folder = next((path.parent for path in paths if path.name == RESULTS_FILE), None)
    if folder and (trial := first_to_look_at(results.tasks)) and trial.outcome != "passed":
        command = ["sandtable", "show", str(folder), trial.task_id, "--trial", str(trial.trial + 1)]
        lines.append([dim("See why: "), bold(shlex.join(command))])
    return Block(lines=lines)
