"""Printing a board, and writing its files."""

from pathlib import Path
from urllib.parse import quote

from sandtable_report.ci import escape_markdown, markdown_table
from sandtable_report.html.page import write_page
from sandtable_report.leaderboard import table
from sandtable_report.leaderboard.plot import cost_plot
from sandtable_report.terminal import Block, Text, bad, bold, dim, print_blocks
from sandtable_report.wording import moment
from sandtable_spec.boards import Board
from sandtable_spec.files import write_text

_FILES = ("leaderboard.json", "LEADERBOARD.md", "leaderboard.html")


def print_board(board: Board, folder: Path) -> None:
    """Print the ranking, the models that failed, and the files that were written to `folder`."""
    header, rows = _table(board)
    failures: list[Text] = [
        [bad("✗ failed"), f" {row.label}: {table.cause(row)}"] for row in board.rows if row.error is not None
    ]
    if board.every_model_failed:
        failures.append("No model was scored. The ✗ failed lines above say why.")
    if warning := table.warning(board):
        failures.append(f"⚠ {warning}")
    print_blocks(
        [
            Block(lines=[[bold(board.domain), f"  {_setting(board)}"]]),
            Block(header=header, rows=rows),
            Block(lines=[dim(note) for note in table.notes(board)]),
            Block(lines=failures),
            Block("Written", lines=[str(folder / name) for name in _FILES]),
        ]
    )


def write_board(board: Board, folder: Path) -> None:
    """Replace `leaderboard.json`, `LEADERBOARD.md` and `leaderboard.html`."""
    as_json, as_markdown, as_page = (folder / name for name in _FILES)
    write_text(as_json, board.model_dump_json(indent=2) + "\n")
    write_text(as_markdown, _markdown(board))
    write_page(
        as_page,
        "leaderboard",
        title=f"{board.domain} leaderboard",
        styles=["leaderboard"],
        scripts=["dom", "theme", "sorting", "plot"],
        board=board,
        words=table,
        costs=table.costs(board),
        plot=cost_plot(board),
        tasks=sorted(board.tasks, key=lambda task: (not task.critical, _passes(board, task.id))),
    )


def _passes(board: Board, task_id: str) -> int:
    return sum(row.passes[task_id] for row in board.scored)


def _table(board: Board) -> tuple[list[str], list[list[Text]]]:
    columns = table.columns(board)
    header = ["Rank", "Model", *(column.name for column in columns)]
    rows = [table.cells(row, columns) for row in board.rows]
    return header, rows


def _setting(board: Board) -> str:
    setting = f"{table.size(board)} · caller {board.user}"
    if served := table.served_by(board):
        setting += f" · on {served}"
    return setting


def _markdown(board: Board) -> str:
    failures = [f"✗ failed {row.label}: {table.cause(row)}" for row in board.rows if row.error is not None]
    reports = [f"[{escape_markdown(row.label)}]({quote(row.report)})" for row in board.rows if row.report]
    made = f"Ranked by {table.build_name(board.sandtable)} on {moment(board.generated_at)}."
    if board.prices:
        made += f" Prices from {board.prices.file} (sha256 {board.prices.sha256[:12]})."
    paragraphs = [
        f"# {escape_markdown(board.domain)} leaderboard",
        escape_markdown(_setting(board)),
        table.warning(board),
        "\n".join(markdown_table(*_table(board))),
        "\n".join(f"- {escape_markdown(line)}" for line in (*failures, *table.notes(board))),
    ]
    if reports:
        paragraphs.append(f"Reports: {' · '.join(reports)}")
    paragraphs.append(escape_markdown(made))
    return "\n\n".join(filter(None, paragraphs)) + "\n"
