"""The board's cells and notes, in the same words wherever it is shown."""

import math
from collections.abc import Callable
from typing import NamedTuple

from sandtable_report.terminal import Text, bad, bold, dim, good
from sandtable_report.wording import duration
from sandtable_spec.boards import Board, BoardRow, Build
from sandtable_spec.results import Interval
from sandtable_spec.text import dollars, names, percent, plural, shorten

_MOST_COST_DIGITS = 6


class Column(NamedTuple):
    """A column's heading, and the function that gives a row's cell in it."""

    name: str
    cell: Callable[[BoardRow], Text]


def title(row: BoardRow) -> str:
    """A model's label, with its effort, and a note if it is a baseline or called no tool."""
    name = row.label
    if row.effort:
        name += f" (effort {row.effort})"
    elif row.baseline:
        name += " (baseline)"
    if row.no_tool_called:
        name += " (called no tool)"
    return name


def span(interval: Interval | None) -> str:
    """An interval, as `62–91%`."""
    if interval is None:
        return ""
    return f"{100 * interval.low:.0f}–{interval.high:.0%}"


def rank_range(row: BoardRow) -> str:
    """The ranks that a model might hold, as `≈1–3`. Empty if its rank is certain."""
    if not (row.rank_range and row.rank_is_open):
        return ""
    best, worst = row.rank_range
    return f"≈{best}–{worst}"


def soft_rates(row: BoardRow) -> list[str]:
    """How often a model broke each soft rule."""
    return [f"{rule.id} {percent(rule.rate)} ({rule.broken}/{rule.applied})" for rule in row.soft]


def top_failure(row: BoardRow) -> str:
    """A model's top failure, with its count."""
    if row.top_failure is None:
        return "none"
    return f"{shorten(row.top_failure.id, 60)} ×{row.top_failure.count}"


def costs(board: Board) -> dict[str, str]:
    """Each row's cost per trial, by its folder, with enough digits to tell the cheapest models apart."""
    by_folder = {row.folder: row.agent_cost_per_trial_usd for row in board.rows}
    different = set(by_folder.values())
    for digits in range(2, _MOST_COST_DIGITS + 1):
        shown = {usd: _dollars_to(digits, usd) for usd in different}
        if len(set(shown.values())) == len(different):
            break
    return {folder: shown[usd] for folder, usd in by_folder.items()}


def _dollars_to(digits: int, usd: float | None) -> str:
    """A cost as it is shown elsewhere, but with at least this many significant digits."""
    if not usd:
        return dollars(usd)
    usual_decimals = 2 if usd >= 1 else 4
    decimals = max(usual_decimals, digits - 1 - math.floor(math.log10(usd)))
    return f"${usd:,.{decimals}f}"


def why_unsafe(board: Board) -> str:
    """Why the plot marks some of this board's models as unsafe."""
    models = [row for row in board.scored if not row.baseline]
    if not any(row.no_tool_called for row in models):
        return "Failed a critical task"
    if not any(row.critical_failed for row in models):
        return "Called no tool"
    return "Failed a critical task, or called no tool"


def warning(board: Board) -> str:
    """What to know before trusting the top row. Empty if there is nothing."""
    models = [row for row in board.scored if not row.baseline]
    if not models:
        return ""
    if all(row.critical_failed for row in models):
        return "Every model that was scored failed a critical task."
    if any(row.baseline and row.rank == 1 for row in board.scored):
        return "No model ranks above noop, which does nothing."
    return ""


def cause(row: BoardRow) -> str:
    """The error on one line. Of a traceback, the start says who failed and the end says how."""
    lines = [line.strip() for line in (row.error or "").splitlines() if line.strip()]
    if len(lines) > 3:
        lines = [lines[0], "…", lines[-1]]
    return shorten(" ".join(lines), 600)


def build_name(build: Build) -> str:
    """sandtable's version, with its commit if that is known."""
    name = f"sandtable {build.version}"
    if not build.commit:
        return name
    if build.dirty:
        return f"{name} ({build.commit[:7]}, dirty)"
    return f"{name} ({build.commit[:7]})"


def size(board: Board) -> str:
    """What each model played, as `12 tasks × 4 trials` or `5 of 12 tasks × 4 trials`."""
    tasks = plural(len(board.tasks), "task")
    if selection := board.task_selection:
        tasks = f"{selection.selected} of {plural(selection.of, 'task')}"
    return f"{tasks} × {plural(board.k, 'trial')}"


def served_by(board: Board) -> str:
    """The provider and the region, as far as the board names them."""
    return ", ".join(filter(None, (board.provider, board.region)))


def columns(board: Board) -> list[Column]:
    """The columns that follow the rank and the model."""
    critical = sum(task.critical for task in board.tasks)
    cost_of = costs(board)

    def critical_cell(row: BoardRow) -> Text:
        if row.critical_failed:
            return bad(f"✗ {len(row.critical_failed)} of {critical} failed")
        if row.no_tool_called:
            return bad("✗ no tool called")
        return good("✓ held")

    shown = [
        Column(f"pass^{board.k}", lambda row: bold(percent(row.pass_hat_k))),
        Column("95% interval", lambda row: dim(span(row.pass_hat_k_interval))),
    ]
    if board.k > 1:
        shown.append(Column("pass^1", lambda row: percent(row.pass_hat1)))
    if critical:
        shown.append(Column("Critical", critical_cell))
    shown += [
        Column("Rule violations", lambda row: str(row.violations)),
        Column("Top failure", top_failure),
        Column("Cost per trial", lambda row: cost_of[row.folder]),
        Column("p95 turn", lambda row: duration(row.agent_turn_p95_ms)),
    ]
    if any(row.soft for row in board.rows):
        shown.append(Column("Soft rules", lambda row: ", ".join(soft_rates(row))))
    return shown


def cells(row: BoardRow, shown: list[Column]) -> list[Text]:
    """A row's cells: its rank, its model, and one for each column."""
    if row.error is not None:
        blanks = [""] * (len(shown) - 1)
        return ["–", title(row), bad("error"), *blanks]
    rank: Text = [f"{row.rank or '–'} ", dim(rank_range(row))]
    return [rank, title(row), *(column.cell(row) for column in shown)]


def notes(board: Board) -> list[str]:
    """How to read the table, as far as this board needs it."""
    rows = [row for row in board.scored if row.rank]
    lines = []
    if unseen := [row.label for row in rows if row.no_tool_called]:
        lines.append(
            f"No tool was called by {names(unseen)}, though the tasks' references call some. "
            "An agent that keeps its own tools passes every refusal task unseen."
        )
    if rows:
        lines.append(f"Ranked by pass^{board.k}, the share of tasks that passed every trial.")
    if any(row.pass_hat1 is None for row in rows):
        lines.append(
            "Where pass^1 is n/a, each task was stopped at its first failure. "
            f"pass^{board.k} is exact, and the counts cover only the trials that were played."
        )
    if any(row.critical_unseen for row in rows):
        lines.append("A model that called no tool ranks as if it failed a critical task.")
    if any(row.critical_failed for row in rows):
        lines.append("A model that failed a critical task ranks under all that did not.")
    if any(row.rank_is_open for row in rows):
        lines.append("≈ gives the ranks that this many tasks cannot tell apart.")
    if rows:
        lines.append("Cost is the agent's model alone, without the caller.")
    if any(row.agent_cost_per_trial_usd is None for row in rows):
        lines.append("A cost of n/a means that a model has no price, or that the agent reported no usage.")
    if any(row.soft for row in rows):
        lines.append("Soft rules show how often each was broken where it applied, and never rank.")
    if board.pending_review:
        lines.append(f"Provisional: the domain has {plural(board.pending_review, 'item')} pending review.")
    return lines
