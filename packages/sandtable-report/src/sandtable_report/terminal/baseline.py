"""A run set against its baseline."""

from collections import Counter

from sandtable_report.terminal.layout import Block, Text, bad, dim, good, warn
from sandtable_report.wording import change_basis, change_bounds, judged_changes, why_unclear
from sandtable_spec.results import Comparison, PassCount
from sandtable_spec.text import percent

_MOST_ROWS = 30
_STATUSES = {
    "broken": bad("✗ broken"),
    "worse": warn("↓ worse"),
    "fixed": good("✓ fixed"),
    "better": good("↑ better"),
    "not_graded": warn("○ not graded"),
    "added": dim("+ added"),
    "removed": dim("- removed"),
    "same": dim("= same"),
}
_VERDICTS = {"better": good("better"), "worse": bad("worse")}


def changes(comparison: Comparison, most_rows: int | None = _MOST_ROWS) -> Block:
    """The tasks whose results moved since the baseline, and the change in the scores."""
    moved = [task for task in comparison.tasks if task.status != "same" or task.changed]
    rows: list[list[Text]] = []
    for task in moved[:most_rows]:
        notes = [task.recheck_in_words]
        if task.changed:
            notes.append(f"changed ({', '.join(task.changed)}), so left out of the scores")
        note = "; ".join(filter(None, notes))
        rows.append([_STATUSES[task.status], task.id, f"{_passes(task.before)} → {_passes(task.after)}", warn(note)])
    lines: list[Text] = []
    if len(moved) > len(rows):
        lines.append(f"… and {len(moved) - len(rows)} more")
    counts = Counter(task.status.replace("_", " ") for task in comparison.tasks)
    lines.append("Tasks: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
    lines += comparison.differences
    for score in comparison.scores:
        line = f"pass^{score.k} {percent(score.before)} → {percent(score.after)} over {change_basis(score, comparison)}"
        if bounds := change_bounds(score):
            line += f"; {bounds}"
        lines.append(line)
    if paired := comparison.difference:
        interval = f"95% interval {100 * paired.low:+.1f} to {100 * paired.high:+.1f}"
        verdict = _VERDICTS.get(paired.verdict) or warn(f"can't tell {why_unclear(comparison)}")
        lines.append([f"Change in pass^1, task against task: {100 * paired.mean:+.1f} points ({interval}): ", verdict])
    elif not comparison.scored_tasks:
        lines.append("No task is both unchanged and graded in the two runs, so there is no score to compare.")
    lines += judged_changes(comparison)
    title = f"Against the baseline {comparison.baseline.run_id}".rstrip()
    return Block(title, rows, lines, header=("status", "task", "passed", ""))


def _passes(count: PassCount | None) -> str:
    return f"{count.passes}/{count.graded}" if count else "–"
