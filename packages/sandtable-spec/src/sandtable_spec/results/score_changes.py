"""What a comparison may claim, from each task's counts in the two runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from sandtable_spec.results.comparison import (
    Comparison,
    JudgedChange,
    PairedDifference,
    RunName,
    ScoreChange,
    TaskStatus,
)
from sandtable_spec.results.scoring import TaskCounts, pass_hat
from sandtable_spec.results.statistics import paired_difference


class _Pair(NamedTuple):
    """One task's counts in the baseline and in the current run."""

    before: TaskCounts
    after: TaskCounts
    family: str

    @property
    def is_graded(self) -> bool:
        return bool(self.before.graded and self.after.graded)

    @property
    def is_complete(self) -> bool:
        return not (self.before.missing or self.after.missing)

    @property
    def gain(self) -> float:
        return self.after.passes / self.after.graded - self.before.passes / self.before.graded

    def counts_at(self, j: int) -> bool:
        """Whether the task is part of pass^j: if it is in both runs, or if it has now failed."""
        if not self.is_graded:
            return False
        return self.after.failures > 0 or (self.before.counts_at(j) and self.after.counts_at(j))


def with_score_changes(comparison: Comparison) -> Comparison:
    """The comparison with each task's status, the scores and the paired difference worked out afresh."""
    tasks = []
    common = []
    for task in comparison.tasks:
        if task.before is None:
            tasks.append(task.replace(status="added"))
        elif task.after is None:
            tasks.append(task.replace(status="removed"))
        else:
            before = TaskCounts.of(task.before, comparison.baseline.k)
            after = TaskCounts.of(task.after, comparison.current.k)
            pair = _Pair(before, after, task.family or task.id)
            is_noise = task.recheck is not None and task.recheck.verdict == "noise"
            tasks.append(task.replace(status="worse" if is_noise else _status(pair)))
            if not task.changed:
                common.append(pair)
    scored_tasks = sum(pair.is_graded for pair in common)
    scores = []
    difference = None
    if scored_tasks:
        k = min(comparison.baseline.k, comparison.current.k)
        scores = [_score_change(common, j) for j in sorted({1, k})]
        difference = _difference(common, k)
    tasks.sort(key=lambda task: get_args(TaskStatus).index(task.status))
    return comparison.replace(tasks=tasks, scored_tasks=scored_tasks, scores=scores, difference=difference)


def with_judged_changes(
    comparison: Comparison, before: Mapping[str | None, float | None], after: Mapping[str | None, float | None]
) -> Comparison:
    """The comparison with the judge's scores in the two runs, each given as `Results.judged_scores` has them."""
    judged = [
        JudgedChange(criterion=criterion, before=before.get(criterion), after=after.get(criterion))
        for criterion in {**after, **before}
    ]
    return comparison.replace(judged=judged)


def name_changes(baseline: RunName, current: RunName) -> list[str]:
    """A phrase for each of the agent, the caller and k that differs between two runs."""
    names = [
        ("agent", baseline.agent, current.agent),
        ("caller", baseline.user, current.user),
        ("k", f"k={baseline.k}", f"k={current.k}"),
    ]
    return [f"a different {what}: {old} → {new}" for what, old, new in names if old != new]


def hash_changes(then: tuple[str, str], now: tuple[str, str]) -> list[str]:
    """What was edited in a task, going by its `inputs` and `grading` hashes alone. A missing hash shows nothing."""
    parts = ("the prompts, tools or world", "the grading")
    return [part for part, old, new in zip(parts, then, now, strict=True) if old and new and old != new]


def _status(pair: _Pair) -> TaskStatus:
    before, after, _ = pair
    # Until its last trial is graded, a task that has only passed may yet be broken, and is not yet fixed.
    if not pair.is_graded or (after.missing and not after.failures):
        return "not_graded"
    # Cross-multiplied, so that equal rates compare as equal.
    gain = after.passes * before.graded - before.passes * after.graded
    if gain < 0:
        return "worse" if before.failures else "broken"
    if gain > 0:
        return "better" if after.failures else "fixed"
    return "same"


def _score_change(common: Sequence[_Pair], j: int) -> ScoreChange:
    """pass^j of both runs over the tasks that can be paired, with its bounds over all the common tasks."""
    paired = [pair for pair in common if pair.counts_at(j)]
    before = pass_hat((pair.before for pair in paired), j)[-1]
    after = pass_hat((pair.after for pair in paired), j)[-1]
    change = ScoreChange(k=j, before=before.rate, after=after.rate)
    if all(pair.is_complete for pair in common):
        return change
    all_before = pass_hat((pair.before for pair in common), j)[-1]
    all_after = pass_hat((pair.after for pair in common), j)[-1]
    return change.replace(
        before_bounds=all_before.bounds.replace(tasks=before.bounds.tasks),
        after_bounds=all_after.bounds.replace(tasks=after.bounds.tasks),
    )


def _paired(pairs: Sequence[_Pair], k: int) -> PairedDifference:
    return paired_difference([pair.gain for pair in pairs], k, [pair.family for pair in pairs])


def _difference(common: Sequence[_Pair], k: int) -> PairedDifference:
    """The paired difference so far. It has a verdict only if that stands with every missing trial against it."""
    so_far = _paired([pair for pair in common if pair.is_graded], k)
    if so_far.verdict == "better":
        against = [_Pair(pair.before.at_best, pair.after.at_worst, pair.family) for pair in common]
    else:
        against = [_Pair(pair.before.at_worst, pair.after.at_best, pair.family) for pair in common]
    if _paired(against, k).verdict != so_far.verdict:
        return so_far.replace(verdict="unclear")
    return so_far
