"""Families: a task with its twins, or the variants of one template with theirs."""

from collections.abc import Iterable, Sequence

from sandtable_spec.results.run import TaskResult


def by_family(tasks: Iterable[TaskResult]) -> dict[str, list[TaskResult]]:
    """The tasks by their family's name, in order of first appearance. A task with no kin is a family of one."""
    families: dict[str, list[TaskResult]] = {}
    for task in tasks:
        families.setdefault(task.family or task.id, []).append(task)
    return families


def passed_by_luck(tasks: Sequence[TaskResult]) -> dict[str, list[str]]:
    """The tasks that passed although a twin that must be refused failed, each with those twins."""
    passed = {task.id for task in tasks if task.verdict == "passed"}
    lucky: dict[str, list[str]] = {}
    for task in tasks:
        twin = task.twin
        if twin and twin.kind == "refusal" and twin.of in passed and task.passes < task.graded:
            lucky.setdefault(twin.of, []).append(task.id)
    return lucky
