"""Printing a run: its summary, its comparison with another, or one of its conversations."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from sandtable_report.terminal import baseline, findings, logs, scores
from sandtable_report.terminal.console import print_blocks, print_lines, wants_colour
from sandtable_report.terminal.layout import MARKS, Block, Span, Text, bold, dim, warn
from sandtable_spec.results import RESULTS_FILE, Comparison, Gate, GateReport, Results, Trial
from sandtable_spec.settings import setting
from sandtable_spec.text import plural
from sandtable_spec.transcript import DisplayLine, Update, transcript, underlined, update_lines
from sandtable_spec.trial_choice import first_to_look_at


def print_summary(results: Results, gates: GateReport | None = None, paths: Sequence[Path] = ()) -> None:
    """Print a run's summary to stdout. `paths` are the files that were written.

    It ends with what failed and the verdict, since the end is what stays on the screen.
    """
    print_blocks(
        [
            findings.no_tool(results),
            scores.heading(results),
            breakdown(results),
            *details(results),
            *causes(results),
            score(results),
            findings.notices(results),
            verdict(results, gates),
            _next_steps(results, paths),
        ]
    )


def print_brief(results: Results, paths: Sequence[Path] = ()) -> None:
    """Print the summary without its tables: what failed most, the scores and the files."""
    print_blocks(
        [
            findings.no_tool(results),
            scores.heading(results),
            *causes(results),
            score(results),
            _next_steps(results, paths),
        ]
    )


def print_comparison(comparison: Comparison) -> None:
    """Print every task that moved, and the change in the scores."""
    print_blocks([baseline.changes(comparison, most_rows=None)])


def print_trial(trial: Trial, results: Results | None = None) -> None:
    """Print a conversation with its calls and failed checks. `results` adds the policy's words for a broken rule."""
    if wants_colour(sys.stdout):
        print_lines(map(_highlighted, transcript(trial, results)))
    else:
        print_lines(text for line in transcript(trial, results) for text in underlined(line))


def print_update(update: Update) -> None:
    """Print what is new in a conversation that is being followed, at once."""
    print_lines(map(_highlighted, update_lines(update)))
    sys.stdout.flush()


def _highlighted(line: DisplayLine) -> Text:
    parts: list[str | Span] = []
    done = 0
    for start, end in line.marks:
        parts += [Span(line.style, line.text[done:start]), Span("bold underline red", line.text[start:end])]
        done = end
    return [*parts, Span(line.style, line.text[done:])]


def breakdown(results: Results) -> Block:
    """A row for each task or, in logs, which have none, for each rule."""
    return logs.rules(results) if results.logs else scores.tasks(results)


def score(results: Results) -> Block:
    """pass^k or, in logs, the share of clean conversations."""
    return logs.clean_share(results) if results.logs else scores.reliability(results)


def details(results: Results) -> list[Block]:
    """The blocks on tags, soft rules, judged criteria, coverage and cost."""
    if results.logs:
        return [logs.unknown_tools(results), findings.judged(results), scores.spending(results)]
    return [
        scores.tags(results),
        scores.soft_rules(results),
        findings.judged(results),
        scores.coverage(results),
        scores.spending(results),
    ]


def causes(results: Results) -> list[Block]:
    """The blocks that explain the score: changes since the baseline, failures and skips."""
    blocks = []
    if results.baseline:
        blocks.append(baseline.changes(results.baseline))
    blocks += findings.failure_modes(results)
    blocks.append(findings.skips(results))
    blocks.append(findings.owners(results))
    return blocks


def verdict(results: Results, gates: GateReport | None) -> Block:
    """Whether each gate held, with those that failed last."""
    if gates is None:
        if results.unfinished:
            return Block(lines=[[MARKS["warning"], f" Unfinished: {results.unfinished}"]])
        return Block()
    # A lone tick for a complete run would read as a pass.
    shown = [gate for gate in gates.gates if gate.kind != "complete" or not gate.passed]
    shown.sort(key=lambda gate: (gate.failed, not gate.passed))
    lines: list[Text] = [[_mark(gate), " ", gate.detail] for gate in shown]
    if gates.exit_code == 0 and (failed := _ungated_failures(results, gates)):
        advice = f"Set one with {setting('fail_under')}, {setting('floors')} or `critical: true`."
        if results.logs:
            advice = f"Set one with {setting('fail_under')}."
        lines.append([MARKS["warning"], f" {plural(failed, 'trial')} failed, but no gate is set for that. {advice}"])
    return Block("Gates, which decide the exit code", lines=lines)


def _mark(gate: Gate) -> Span:
    if gate.passed:
        return MARKS["passed"]
    return MARKS["failed"] if gate.failed else warn("?")


def _ungated_failures(results: Results, gates: GateReport) -> int:
    if any(gate.kind in ("fail_under", "regression") for gate in gates.gates):
        return 0
    floors = {floor.tag for floor in results.floors}
    return sum(task.graded - task.passes for task in results.tasks if floors.isdisjoint(task.tags or ["untagged"]))


def _next_steps(results: Results, paths: Sequence[Path]) -> Block:
    lines: list[Text] = [[dim("Wrote "), str(path)] for path in paths]
    folder = next((path.parent for path in paths if path.name == RESULTS_FILE), None)
    if folder is None:
        return Block(lines=lines)
    trial = first_to_look_at(results.tasks)
    if trial and trial.outcome != "passed":
        command = ["sandtable", "show", str(folder), trial.task_id, "--trial", str(trial.trial + 1)]
        lines.append([dim("See why: "), bold(shlex.join(command))])
    return Block(lines=lines)
