"""What changed from run to run of one domain."""

from collections.abc import Iterator, Sequence

from sandtable_spec.history import PastRun, TaskCell, TaskChange
from sandtable_spec.text import plural


def with_edits_noted(runs: Sequence[PastRun]) -> Iterator[PastRun]:
    """The runs, each with a note on how its tasks differ from those of its caller's earlier runs."""
    editions: dict[str, dict[str, str]] = {}
    last_whole: dict[str, PastRun] = {}
    for run in runs:
        if not run.is_in_trend:
            yield run
            continue
        known = editions.setdefault(run.user, {})
        counts = {"edited": sum(known.get(name, cell.edition) != cell.edition for name, cell in run.cells.items())}
        known.update((name, cell.edition) for name, cell in run.cells.items())
        if not run.is_subset:
            earlier = last_whole.get(run.user, run)
            # Release 0.1.0 did not store that tasks were left out, so these words must fit a subset too.
            counts["more than before"] = len(run.cells.keys() - earlier.cells.keys())
            counts["from before left out"] = len(earlier.cells.keys() - run.cells.keys())
            last_whole[run.user] = run
        notes = [f"{plural(count, 'task')} {how}" for how, count in counts.items() if count]
        yield run.replace(notes=[*run.notes, *notes])


def task_changes(runs: Sequence[PastRun]) -> Iterator[TaskChange]:
    """Each change in a task's verdict, against the last run that gave it one.

    That is the last with the same agent, caller and k where there is one, so that setups which take turns in a folder
    do not seem to break and fix each other's tasks.
    """
    last_of_any: dict[str, PastRun] = {}
    last_by_series: dict[object, dict[str, PastRun]] = {}
    for run in runs:
        if not run.is_in_trend:
            continue
        last_of_series = last_by_series.setdefault(run.series, {})
        for task, cell in run.cells.items():
            if cell.state == "unknown":
                continue
            earlier = last_of_series.get(task) or last_of_any.get(task)
            if earlier and _has_changed(earlier.cells[task], cell):
                yield _change(task, earlier, run)
            last_of_series[task] = run
            last_of_any[task] = run


def _has_changed(before: TaskCell, after: TaskCell) -> bool:
    if (before.state == "passed") != (after.state == "passed"):
        return True
    # A flaky task that was stopped at its first failure has not been seen to get worse.
    return before.state == "flaky" and after.state == "failed" and after.graded >= before.k


def _change(task: str, earlier: PastRun, run: PastRun) -> TaskChange:
    before = earlier.cells[task]
    after = run.cells[task]
    in_the_test = []
    if earlier.user != run.user:  # which changes the task's hashes too
        in_the_test.append(f"the caller was {earlier.user}")
    elif before.edition != after.edition:
        in_the_test.append("the task or its grading was edited")
    if earlier.k != run.k:
        in_the_test.append(f"k was {earlier.k}")
    in_the_agent = []
    if earlier.agent != run.agent:
        in_the_agent.append(f"the agent was {earlier.agent}")
    elif earlier.agent_version != run.agent_version:
        in_the_agent.append(f"the agent's version was {earlier.agent_version or 'not given'}")
    kinds = {"passed": "fixed", "flaky": "became flaky", "failed": "broke"}
    if in_the_test:
        kinds = {"passed": "now passes", "flaky": "now fails", "failed": "now fails"}
    return TaskChange.model_validate(
        {
            "task": task,
            "kind": kinds[after.state],
            "run": run.number,
            "since": earlier.number,
            "before": f"{before.passes}/{before.graded}",
            "after": f"{after.passes}/{after.graded}",
            "differences": in_the_test + in_the_agent,
        }
    )
