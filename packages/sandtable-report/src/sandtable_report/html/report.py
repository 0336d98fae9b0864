"""`report.html`. The summary is rendered here; the browser draws tasks, coverage and trials from embedded data."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sandtable_report import wording
from sandtable_report.html.curve import curve_points
from sandtable_report.html.page import data_block, json_line, write_page
from sandtable_report.html.trends import trends
from sandtable_spec.results import CleanShare, Results, Side, TaskResult, passed_by_luck, score_in_words

REPORT_FILE = "report.html"
_TRIALS_PER_BLOCK = 100
_ROLES: dict[Side, str] = {"agent": "Agent", "user": "Caller"}


def write_report(results: Results, file: str | os.PathLike[str]) -> None:
    """Replace `file` with the run's report. Only a block of its trials is in memory at once."""
    lucky = passed_by_luck(results.tasks)
    write_page(
        Path(file),
        "report",
        title=f"{results.domain} · {results.agent} · sandtable report",
        styles=("report", "transcript", "trial"),
        scripts=("dom", "theme", "transcript", "store", "route", "grid", "matrix", "findings", "viewer", "report"),
        data=[data_block("run", [_index(results, lucky)]), data_block("coverage", _coverage(results))],
        late_data=_trial_blocks(results),
        run=results,
        words=wording,
        score_in_words=score_in_words,
        curve=curve_points(results),
        share=CleanShare.of(results),
        trends=trends(results) if results.logs else None,
        verdicts=Counter(task.verdict for task in results.tasks),
        failed_trials=sum(task.graded - task.passes for task in results.tasks),
        failed_critical=[task for task in results.tasks if task.critical and task.passes < task.graded],
        lucky=list(lucky),
        modes=wording.modes_in_words(results),
        models=[
            (role, model, tokens, results.usage.costs.get(side, {}).get(model))
            for side, role in _ROLES.items()
            for model, tokens in getattr(results.usage, side).items()
        ],
    )


def _index(results: Results, lucky: dict[str, list[str]]) -> bytes:
    """All that the scripts need before a trial is opened."""
    return json_line(
        {
            "k": results.k,
            "trialsPerBlock": _TRIALS_PER_BLOCK,
            "tasks": [_task(task) for task in results.tasks],
            "lucky": list(lucky.items()),
            "rules": [rule.model_dump(mode="json", exclude={"tasks"}) for rule in results.coverage.rules],
        }
    )


def _task(task: TaskResult) -> list[object]:
    trials = [(trial.number + 1, trial.outcome) for trial in task.trials.packed]
    return [task.id, task.description, task.tags, task.critical, task.verdict, trials, task.family]


def _coverage(results: Results) -> Iterator[bytes]:
    """A line for each rule: for each task, its place and its trials that checked, broke and could not tell it."""
    places = {task.id: place for place, task in enumerate(results.tasks)}
    for rule in results.coverage.rules:
        cells = (
            f"{places[task_id]},{count.checked},{count.broken},{count.could_not_tell}"
            for task_id, count in rule.tasks.items()
            if task_id in places
        )
        yield f"[{','.join(cells)}]".encode()


def _trial_blocks(results: Results) -> Iterator[bytes]:
    lines = (trial.json() for task in results.tasks for trial in task.trials.packed)
    number = 0
    while block := list(islice(lines, _TRIALS_PER_BLOCK)):
        yield data_block(f"trials-{number}", block)
        number += 1
