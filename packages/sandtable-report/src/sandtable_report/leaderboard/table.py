"""The board's cells and notes, in the same words wherever it is shown."""

from collections.abc import Callable
from typing import NamedTuple

from sandtable_report.terminal import Text, bad, bold, dim, good
from sandtable_report.wording import duration
from sandtable_spec.boards import Board, BoardRow, Build
from sandtable_spec.results import Interval
from sandtable_spec.text import dollars, percent, plural, shorten


class Column(NamedTuple):
    name: str
    cell: Callable[[BoardRow], Text]


def title(row: BoardRow) -> str:
    return row.label + (f" (effort {row.effort})" if row.effort else " (baseline)" if row.baseline else "")


def span(interval: Interval | None) -> str:
    return f"{100 * interval.low:.0f}–{interval.high:.0%}" if interval else ""


def rank_range(row: BoardRow) -> str:
    return "≈{}–{}".format(*row.rank_range) if row.rank_range and row.rank_is_open else ""


def soft_rates(row: BoardRow) -> list[str]:
    return [f"{rule.id} {percent(rule.rate)} ({rule.broken}/{rule.applied})" for rule in row.soft]


def top_failure(row: BoardRow) -> str:
    return f"{shorten(row.top_failure.id, 60)} ×{row.top_failure.count}" if row.top_failure else "none"


def cause(row: BoardRow) -> str:
    """The error on one line. Of a traceback, the start says who failed and the end says how."""
    lines = [line.strip() for line in (row.error or "").splitlines() if line.strip()]
    return shorten(" ".join(lines if len(lines) <= 3 else [lines[0], "…", lines[-1]]), 600)


def build_name(build: Build) -> str:
    commit = f" ({build.commit[:7]}{', dirty' if build.dirty else ''})" if build.commit else ""
    return f"sandtable {build.version}{commit}"


def size(board: Board) -> str:
    return f"{plural(len(board.tasks), 'task')} × {plural(board.k, 'trial')}"


def served_by(board: Board) -> str:
    return ", ".join(filter(None, (board.provider, board.region)))


def columns(board: Board) -> list[Column]:
    """Those after the rank and the model."""
    critical = sum(task.critical for task in board.tasks)

    def critical_cell(row: BoardRow) -> Text:
        return bad(f"✗ {len(row.critical_failed)} of {critical} failed") if row.critical_failed else good("✓ held")

    wanted: list[tuple[bool, str, Callable[[BoardRow], Text]]] = [
        (True, f"pass^{board.k}", lambda row: bold(percent(row.pass_hat_k))),
        (True, "95% interval", lambda row: dim(span(row.pass_hat_k_interval))),
        (board.k > 1, "pass^1", lambda row: percent(row.pass_hat1)),
        (critical > 0, "Critical", critical_cell),
        (True, "Rule violations", lambda row: str(row.violations)),
        (True, "Top failure", top_failure),
        (True, "Cost per trial", lambda row: dollars(row.agent_cost_per_trial_usd)),
        (True, "p95 turn", lambda row: duration(row.agent_turn_p95_ms)),
        (any(row.soft for row in board.rows), "Soft rules", lambda row: ", ".join(soft_rates(row))),
    ]
    return [Column(name, cell) for is_shown, name, cell in wanted if is_shown]


def cells(row: BoardRow, shown: list[Column]) -> list[Text]:
    if row.error is not None:
        return ["–", title(row), bad("error"), *[""] * (len(shown) - 1)]
    return [[f"{row.rank} ", dim(rank_range(row))], title(row), *(column.cell(row) for column in shown)]


def notes(board: Board) -> list[str]:
    """How to read the table, as far as this board needs it."""
    rows = board.scored
    wanted = [
        (rows, f"Ranked by pass^{board.k}, the share of tasks that passed every trial."),
        (any(row.critical_failed for row in rows), "A model that failed a critical task ranks under all that did not."),
        (any(row.rank_is_open for row in rows), "≈ gives the ranks that this many tasks cannot tell apart."),
        (rows, "Cost is the agent's model alone, without the caller."),
        (
            any(row.agent_cost_per_trial_usd is None for row in rows),
            "A cost of n/a means that a model has no price, or that the agent reported no usage.",
        ),
        (any(row.soft for row in rows), "Soft rules show how often each was broken where it applied, and never rank."),
        (board.pending_review, f"Provisional: the domain has {plural(board.pending_review, 'item')} pending review."),
    ]
    return [note for applies, note in wanted if applies]
