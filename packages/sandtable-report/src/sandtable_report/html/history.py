"""`history.html`: for each domain the trend, each task's record, and the runs."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from sandtable_report.html.history_plot import cost_bars, trend
from sandtable_report.html.page import write_page
from sandtable_spec.history import DomainHistory, History, PastRun, TaskChange
from sandtable_spec.start_folder import fixed

HISTORY_FILE = "history.html"


class TaskRow(NamedTuple):
    """One task's record over the runs."""

    id: str
    state: str
    """In the last run that gave it a verdict."""
    strokes: dict[str, str]
    """An SVG path for each state, and one for its edits. Each run is one unit wide."""
    changes: list[TaskChange]
    """Newest first."""

    @property
    def urgency(self) -> tuple[bool, int]:
        """A sort key: tasks that fail now come first, and then those that changed last."""
        last_change = self.changes[0].run if self.changes else 0
        return self.state not in ("failed", "flaky"), -last_change


def write_history(history: History, file: str | os.PathLike[str]) -> None:
    """Replace `file` with the history's page."""
    write_page(
        Path(file),
        "history",
        title=f"{history.folder} · sandtable history",
        styles=("history",),
        scripts=("dom", "theme"),
        history=history,
        trend=trend,
        cost_bars=cost_bars,
        task_rows=_task_rows,
        link=partial(_link, fixed(file).parent),
    )


def _link(page_folder: Path, run: PastRun) -> str | None:
    """The address of a run's report, relative so that the folder can be moved."""
    if run.report is None:
        return None
    return quote(os.fsencode(Path(os.path.relpath(fixed(run.report), page_folder)).as_posix()))


def _task_rows(domain: DomainHistory, runs: Sequence[PastRun]) -> list[TaskRow]:
    changes = defaultdict(list)
    for change in reversed(domain.changes):
        changes[change.task].append(change)
    rows = []
    for task in dict.fromkeys(task for run in reversed(runs) for task in run.cells):
        states = [run.cells[task].state if task in run.cells else "" for run in runs]
        verdicts = (state for state in reversed(states) if state not in ("", "unknown"))
        strokes = _strokes(states)
        if edits := "".join(f"M{place} 0v1" for place in _edits(task, runs)):
            strokes["edited"] = edits
        rows.append(TaskRow(task, next(verdicts, "unknown"), strokes, changes[task]))
    return sorted(rows, key=lambda row: row.urgency)


def _strokes(states: Sequence[str]) -> dict[str, str]:
    """One stroke for each stretch of runs in the same state, which keeps a long history's page small."""
    paths: dict[str, str] = defaultdict(str)
    start = 0
    for state, stretch in groupby(states):
        length = len(list(stretch))
        if state:
            paths[state] += f"M{start} .5h{length}"
        start += length
    return paths


def _edits(task: str, runs: Sequence[PastRun]) -> Iterator[int]:
    """The places of the runs before which the task was edited."""
    editions: dict[str, str] = {}
    for place, run in enumerate(runs):
        if cell := run.cells.get(task):
            if editions.get(run.user, cell.edition) != cell.edition:
                yield place
            editions[run.user] = cell.edition
