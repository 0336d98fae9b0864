"""`report.html`. The summary is rendered here; the browser draws tasks, coverage and trials from embedded data."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from sandtable_report import wording
from sandtable_report.html.curve import curve_points
from sandtable_report.html.page import data_block, json_line, write_page
from sandtable_report.html.trends import trends
from sandtable_report.judging import judged_share
from sandtable_report.prompts import ROLES, how_prompted, why_no_prompts
from sandtable_spec.results import (
    CleanShare,
    Results,
    TaskComparison,
    TaskResult,
    Trial,
    Trials,
    passed_by_luck,
    score_in_words,
)

REPORT_FILE = "report.html"
_TRIALS_PER_BLOCK = 100
_SCRIPTS = (
    "dom",
    "theme",
    "board_link",
    "transcript",
    "store",
    "prompts",
    "search",
    "route",
    "grid",
    "matrix",
    "findings",
    "viewer",
    "report",
)
_LEAST_CHANGES_SHOWN = 6


def write_report(results: Results, file: str | os.PathLike[str]) -> None:
    """Replace `file` with the run's report. Only a block of its trials is in memory at once."""
    lucky = passed_by_luck(results.tasks)
    unfinished = _unfinished(results)
    critical = {task.id for task in results.tasks if task.critical}
    urgent, others = _changed_tasks(results, critical)
    write_page(
        Path(file),
        "report",
        title=f"{results.domain} · {results.agent} · sandtable report",
        styles=("report", "transcript", "trial"),
        scripts=_SCRIPTS,
        data=[data_block("run", [_index(results, lucky, unfinished)]), data_block("coverage", _coverage(results))],
        late_data=chain([data_block("prompts", [_prompts(results)])], _trial_blocks(results, unfinished)),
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
        critical=critical,
        changed_tasks=urgent + others,
        changes_shown=max(len(urgent), _LEAST_CHANGES_SHOWN),
        judged=judged_share(results),
        modes=wording.modes_in_words(results),
        models=[
            (role, model, tokens, results.usage.costs.get(side, {}).get(model))
            for side, role in ROLES.items()
            for model, tokens in getattr(results.usage, side).items()
        ],
    )


def _unfinished(results: Results) -> dict[str, Trials]:
    """The conversations that a stop cut short, by task."""
    by_task: dict[str, list[Trial]] = defaultdict(list)
    for trial in results.part_played:
        by_task[trial.task_id].append(trial)
    return {task.id: Trials(by_task[task.id]) for task in results.tasks}


def _changed_tasks(results: Results, critical: set[str]) -> tuple[list[TaskComparison], list[TaskComparison]]:
    """What differs from the baseline: the critical tasks that broke, got worse or have no grade, and the rest."""
    tasks = results.baseline.tasks if results.baseline else []
    changed = [task for task in tasks if task.status != "same"]
    changed += [task for task in tasks if task.status == "same" and task.changed]
    urgent = []
    others = []
    for task in changed:
        if task.id in critical and task.status in ("broken", "worse", "not_graded"):
            urgent.append(task)
        else:
            others.append(task)
    return urgent, others


def _index(results: Results, lucky: dict[str, list[str]], unfinished: dict[str, Trials]) -> bytes:
    """All that the scripts need before a trial is opened."""
    return json_line(
        {
            "k": results.k,
            "trialsPerBlock": _TRIALS_PER_BLOCK,
            "tasks": [_task(task, unfinished[task.id]) for task in results.tasks],
            "modes": [(mode.id, wording.failure_in_words(mode.id, mode.kind)) for mode in results.failure_modes],
            "lucky": list(lucky.items()),
            "rules": [rule.model_dump(mode="json", exclude={"tasks"}) for rule in results.coverage.rules],
        }
    )


def _task(task: TaskResult, unfinished: Trials) -> list[object]:
    trials: list[tuple[int, str]] = [(trial.number + 1, trial.outcome) for trial in task.trials.packed]
    trials += [(trial.number + 1, "unfinished") for trial in unfinished.packed]
    return [task.id, task.description, task.tags, task.critical, task.verdict, trials, task.family]


def _prompts(results: Results) -> bytes:
    stored = results.prompts.model_dump(mode="json") if results.prompts else {}
    notes: dict[str, str] = {side: how_prompted(results, side) for side in ROLES}
    return json_line(stored | {"notes": notes | {"unknown": why_no_prompts(results)}})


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


def _trial_blocks(results: Results, unfinished: dict[str, Trials]) -> Iterator[bytes]:
    lines = (trial.json() for task in results.tasks for trial in task.trials.packed + unfinished[task.id].packed)
    number = 0
    while block := list(islice(lines, _TRIALS_PER_BLOCK)):
        yield data_block(f"trials-{number}", block)
        number += 1
