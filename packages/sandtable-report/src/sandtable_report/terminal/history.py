"""A folder's runs as tables, with the newest last."""

from collections.abc import Iterator

from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.layout import Block, Text, bad, dim, good, warn
from sandtable_report.wording import moment
from sandtable_spec.history import DomainHistory, History, PastRun, TaskChange
from sandtable_spec.text import dollars, plural

_MOST_CHANGES = 10
_STYLES = {"broke": bad, "fixed": good}


def print_history(history: History) -> None:
    """Print each domain's runs, and the latest changes in its tasks."""
    blocks = [block for domain in history.domains for block in _blocks(domain)]
    if history.copies:
        blocks.append(Block(lines=[dim(f"Not counted twice: {plural(len(history.copies), 'copy', 'copies')}.")]))
    print_blocks(blocks)


def _blocks(domain: DomainHistory) -> Iterator[Block]:
    yield Block(
        f"{domain.domain}: {plural(len(domain.runs), 'run')}",
        header=["Run", "Started", "Agent", "Version", "Caller", "Score", "Cost", "Results", ""],
        rows=[_run_row(run) for run in domain.runs],
    )
    lines = []
    if len(domain.changes) > _MOST_CHANGES:
        lines.append(dim(f"These are the last {_MOST_CHANGES} of {len(domain.changes):,} changes."))
    shown = domain.changes[-_MOST_CHANGES:]
    for task, change in {change.task: change for change in shown}.items():
        if run := domain.contrary_run(change):
            lines.append(warn(f"In run {run.number}, {task} {run.standing(task)}."))
    yield Block("Tasks that changed", rows=[_change_row(change) for change in shown], lines=lines)


def _run_row(run: PastRun) -> list[Text]:
    return [
        str(run.number),
        moment(run.started_at),
        run.agent,
        run.agent_version or dim("-"),
        run.user,
        run.score_in_words,
        dollars(run.cost_usd),
        dim(run.path),
        warn("; ".join(run.notes)),
    ]


def _change_row(change: TaskChange) -> list[Text]:
    style = _STYLES.get(change.kind, warn)
    return [change.task, style(f"{change.kind} in run {change.run}"), dim(change.evidence)]
