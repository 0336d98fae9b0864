"""What a run may claim: its scores, from how each trial ended.

Every output and every gate takes its figures from here. No trial is parsed, so it is cheap enough to do when a file
is read, or while a run is being played.

A trial is *missing* if it was skipped or not played. While any is, each score comes with `Bounds`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sandtable_spec.results.bounds import Bounds, meets
from sandtable_spec.results.comparison import PassCount
from sandtable_spec.results.run import UNTAGGED, Floor, Interval, Results, TagScore, TaskResult, TaskVerdict
from sandtable_spec.results.statistics import all_drawn_from, mean, wilson, wilson_by_family


class TaskCounts(NamedTuple):
    """One task's trials, by how they ended."""

    passes: int
    failures: int
    missing: int

    @classmethod
    def of(cls, task: TaskResult | PassCount, k: int) -> "TaskCounts":
        """The counts of a task in a scored run. A recorded or served task may have more than k trials."""
        planned = max(k, task.graded + task.skipped)
        return cls(task.passes, task.graded - task.passes, planned - task.graded)

    @property
    def graded(self) -> int:
        return self.passes + self.failures

    @property
    def at_worst(self) -> "TaskCounts":
        """The counts if every missing trial fails."""
        return TaskCounts(self.passes, self.failures + self.missing, 0)

    @property
    def at_best(self) -> "TaskCounts":
        """The counts if every missing trial passes."""
        return TaskCounts(self.passes + self.missing, self.failures, 0)

    def counts_at(self, j: int) -> bool:
        """Whether the task is part of pass^j.

        One that has failed always is. So the tasks that drop out as j grows have only passed, and pass^j never rises.
        """
        return self.failures > 0 or self.graded >= j


class Estimate(NamedTuple):
    """A score over the trials that are graded, and its bounds over all of them."""

    rate: float | None
    bounds: Bounds
    family_sizes: Sequence[int] = ()
    """How many of the tasks that it rests on each family has."""

    def with_families(self, families: Iterable[str]) -> "Estimate":
        """The same estimate, given the family of each task that it rests on."""
        return self._replace(family_sizes=list(Counter(families).values()))

    @property
    def interval(self) -> Interval | None:
        """The 95% interval. Its unit is the family, as neither a task's trials nor a family's tasks are independent."""
        if self.rate is None:
            return None
        if any(size > 1 for size in self.family_sizes):
            return wilson_by_family(self.rate, self.family_sizes)
        return wilson(self.rate * self.bounds.tasks, self.bounds.tasks)


def pass_hat(tasks: Iterable[TaskCounts], k: int, *, elsewhere: int | None = 0) -> list[Estimate]:
    """pass^j for j = 1 to k. `elsewhere` is how many more tasks other shards have, or None if that is unknown."""
    means = [_Mean() for _ in range(k)]
    for task, times in Counter(tasks).items():
        planned = task.graded + task.missing
        so_far = all_drawn_from(task.passes, task.graded, k)
        lows = all_drawn_from(task.passes, planned, k)
        highs = all_drawn_from(task.passes + task.missing, planned, k)
        for place, at_j in enumerate(means):
            at_j.add_bounds(lows[place], highs[place], times)
            if task.counts_at(place + 1):
                at_j.add_rate(so_far[place], times)
    return [at_j.estimate(elsewhere) for at_j in means]


def pass_at(tasks: Iterable[TaskCounts], k: int, *, elsewhere: int | None = 0) -> list[Estimate]:
    """pass@j for j = 1 to k, over every task with a graded trial. One that has only failed so far counts as 0."""
    means = [_Mean() for _ in range(k)]
    for task, times in Counter(tasks).items():
        planned = task.graded + task.missing
        all_fail_so_far = all_drawn_from(task.failures, task.graded, k)
        all_fail_at_worst = all_drawn_from(task.failures + task.missing, planned, k)
        all_fail_at_best = all_drawn_from(task.failures, planned, k)
        for place, at_j in enumerate(means):
            at_j.add_bounds(1 - all_fail_at_worst[place], 1 - all_fail_at_best[place], times)
            if task.graded:
                at_j.add_rate(1 - all_fail_so_far[place], times)
    return [at_j.estimate(elsewhere) for at_j in means]


class _Mean:
    """One score's sums over tasks. Tasks with the same counts are added together, `times` at once."""

    def __init__(self) -> None:
        self._rate = 0.0
        self._counted = 0
        self._low = 0.0
        self._high = 0.0
        self._tasks = 0

    def add_rate(self, rate: float, times: int) -> None:
        self._rate += rate * times
        self._counted += times

    def add_bounds(self, low: float, high: float, times: int) -> None:
        self._low += low * times
        self._high += high * times
        self._tasks += times

    def estimate(self, elsewhere: int | None) -> Estimate:
        rate = mean(self._rate, self._counted)
        if elsewhere is None:
            return Estimate(rate, Bounds(low=0, high=1, tasks=self._counted, of=None))
        total = self._tasks + elsewhere
        low = mean(self._low, total) or 0
        high = mean(self._high + elsewhere, total) or 0
        return Estimate(rate, Bounds(low=low, high=high, tasks=self._counted, of=total))


def with_scores(results: Results) -> Results:
    """The results with each task's verdict, the scores and the floors worked out afresh."""
    k = results.k
    tasks = [_counted(task, k) for task in results.tasks]
    results = results.replace(tasks=tasks, skipped=sum(task.skipped for task in tasks))
    counts = [TaskCounts.of(task, k) for task in tasks]
    elsewhere = _tasks_in_other_shards(results, len(tasks))
    hats = _by_j(_with_families(_unbiased(results, pass_hat(counts, k, elsewhere=elsewhere)), tasks, counts))
    ats = _by_j(_unbiased(results, pass_at(counts, k, elsewhere=elsewhere)))
    flaky = [task.id for task in tasks if task.verdict == "flaky"]
    results = results.replace(
        pass_hat={j: estimate.rate for j, estimate in hats.items()},
        pass_hat_interval={j: estimate.interval for j, estimate in hats.items()},
        pass_hat_bounds={},
        pass_at={j: estimate.rate for j, estimate in ats.items()},
        pass_at_bounds={},
        flaky=flaky,
        flip_rate=mean(len(flaky), sum(task.graded >= 2 for task in tasks)),
        no_tool_called=_no_tool_called(results),
    )
    if results.fail_fast:
        results = results.replace(flip_rate=None)
    if not results.complete:
        results = results.replace(pass_hat_bounds=_bounds_of(hats), pass_at_bounds=_bounds_of(ats))
    return _with_tag_scores(results, counts)


def _unbiased(results: Results, estimates: list[Estimate]) -> list[Estimate]:
    """Fail-fast stops a task at its first failure, which would pull down every score that is not yet exact."""
    if not results.fail_fast:
        return estimates
    return [Estimate(estimate.bounds.exact, estimate.bounds) for estimate in estimates]


def _with_families(
    estimates: list[Estimate], tasks: Sequence[TaskResult], counts: Sequence[TaskCounts]
) -> list[Estimate]:
    if not any(task.family for task in tasks):
        return estimates
    members = [(task.family or task.id, each) for task, each in zip(tasks, counts, strict=True)]
    return [
        estimate.with_families(family for family, each in members if each.counts_at(j))
        for j, estimate in enumerate(estimates, 1)
    ]


def _by_j(estimates: Sequence[Estimate]) -> dict[str, Estimate]:
    return {str(j): estimate for j, estimate in enumerate(estimates, 1)}


def _bounds_of(estimates: Mapping[str, Estimate]) -> dict[str, Bounds]:
    return {j: estimate.bounds for j, estimate in estimates.items()}


def _counted(task: TaskResult, k: int) -> TaskResult:
    outcomes = task.trials.outcomes
    passes = outcomes.count("passed")
    skipped = outcomes.count("skipped")
    graded = len(outcomes) - skipped
    verdict = _verdict(passes, graded - passes, skipped, k)
    return task.replace(passes=passes, graded=graded, skipped=skipped, verdict=verdict, interval=wilson(passes, graded))


def _verdict(passes: int, failures: int, skipped: int, k: int) -> TaskVerdict:
    if failures:
        return "flaky" if passes else "failed"
    if skipped:
        return "skipped"
    if passes >= k:
        return "passed"
    return "partly_played" if passes else "not_played"


def _tasks_in_other_shards(results: Results, here: int, tag: str | None = None) -> int | None:
    """How many tasks, of one tag or of all, only other shards play. None if the shard does not say."""
    shard = results.setup.shard
    if shard is None or shard.of == 1:
        return 0
    if shard.tasks is None:
        return None
    total = shard.tasks if tag is None else shard.tags.get(tag, 0)
    return max(total - here, 0)


def _no_tool_called(results: Results) -> bool:
    coverage = results.coverage
    if len(coverage.tools_never_called) < len(coverage.tools):
        return False
    return results.graded > 0 and any(task.reference_calls for task in results.tasks)


def _with_tag_scores(results: Results, counts: Sequence[TaskCounts]) -> Results:
    tagged: dict[str, list[TaskCounts]] = defaultdict(list)
    for task, task_counts in zip(results.tasks, counts, strict=True):
        for tag in set(task.tags or [UNTAGGED]):
            tagged[tag].append(task_counts)
    is_complete = results.complete
    by_tag = [_tag_score(results, tag, tasks, is_complete) for tag, tasks in tagged.items()]
    floors = [
        _checked_floor(results, floor, _tag_score(results, floor.tag, tagged[floor.tag], is_complete))
        for floor in results.floors
    ]
    return results.replace(by_tag=sorted(by_tag, key=_worst_first), floors=floors)


def _tag_score(results: Results, tag: str, tasks: Sequence[TaskCounts], is_complete: bool) -> TagScore:
    estimates = pass_hat(tasks, results.k, elsewhere=_tasks_in_other_shards(results, len(tasks), tag))
    first, last = _unbiased(results, [estimates[0], estimates[-1]])
    score = TagScore(tag=tag, tasks=first.bounds.tasks, pass_hat1=first.rate, pass_hat_k=last.rate)
    if is_complete:
        return score
    return score.replace(pass_hat1_bounds=first.bounds, pass_hat_k_bounds=last.bounds)


def _worst_first(tag: TagScore) -> tuple[bool, float, float, str]:
    """A sort key. Tags with no score come last."""
    return tag.pass_hat_k is None, tag.pass_hat_k or 0, tag.pass_hat1 or 0, tag.tag


def _checked_floor(results: Results, floor: Floor, score: TagScore) -> Floor:
    bounds = score.pass_hat_k_bounds
    is_met = bounds is None and meets(score.pass_hat_k, floor.floor)
    if bounds and results.ended_early:
        is_met = meets(bounds.low, floor.floor)
    passed = is_met and not results.cannot_meet_gates
    return floor.replace(pass_hat_k=score.pass_hat_k, bounds=bounds, passed=passed)
