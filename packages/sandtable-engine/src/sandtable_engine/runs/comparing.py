"""A run set against a baseline, task by task."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from sandtable_engine.runs.fingerprints import PART_NAMES, changed_inputs
from sandtable_engine.runs.statistics import Z_95, all_drawn_from, mean
from sandtable_spec import SandtableError
from sandtable_spec.results import (
    Comparison,
    PairedDifference,
    PassCount,
    Results,
    RunName,
    ScoreChange,
    TaskComparison,
    TaskResult,
    TaskStatus,
)

# Changing these is changing the agent, which is what a comparison is for.
_AGENTS_SIDE = ("policy", "toolSchemas")


class _Pair(NamedTuple):
    """One task's counts in the baseline and in the current run."""

    before: PassCount
    after: PassCount

    @property
    def gain(self) -> float:
        return self.after.passes / self.after.graded - self.before.passes / self.before.graded


def compare(baseline: Results, current: Results) -> Comparison:
    """Compare a run with a baseline, task by task. Raises SandtableError if the two have no task in common."""
    before = {task.id: task for task in baseline.tasks}
    after = {task.id: task for task in current.tasks}
    if before.keys().isdisjoint(after):
        raise SandtableError(
            "The two runs have no task in common, so there is nothing to compare. "
            f'The baseline is of "{baseline.domain}" and this run of "{current.domain}".'
        )
    ignored = list(_AGENTS_SIDE)
    if baseline.user != current.user:
        # The script is hashed only for the scripted caller, so under another its hash differs without an edit.
        ignored.append("script")
    tasks = [_compare_task(name, before.get(name), after.get(name), ignored) for name in after | before]
    pairs = [
        _Pair(task.before, task.after)
        for task in tasks
        if task.before and task.after and task.status != "not_graded" and not task.changed
    ]
    scores = []
    difference = None
    if pairs:
        k = min(baseline.k, current.k)
        scores = [_score_change(pairs, draws) for draws in sorted({1, k})]
        difference = paired_difference([pair.gain for pair in pairs], k)
    return Comparison(
        baseline=_name(baseline),
        current=_name(current),
        differences=_differences(baseline, current),
        tasks=sorted(tasks, key=lambda task: get_args(TaskStatus).index(task.status)),
        scored_tasks=len(pairs),
        scores=scores,
        difference=difference,
    )


def paired_difference(gains: Sequence[float], k: int) -> PairedDifference:
    """The mean of the tasks' gains in pass rate, with its 95% score interval: every m for which

        |Σ(gain − m)| − 1/2k  ≤  z √(Σ(gain − m)² + 1)

    At k = 1 and m = 0 this is close to McNemar's exact test. 1/2k is the continuity correction. The 1 stands for an
    unseen task that flips outright: without it, ties and near-perfect agents would give an interval of almost no width.
    """
    n = len(gains)
    centre = math.fsum(gains) / n
    spread = math.fsum((gain - centre) ** 2 for gain in gains) + 1
    # The inequality is a quadratic in |m − centre|. Under four tasks it has no root, and any m will do.
    a = n * (n - Z_95**2)
    b = n / (2 * k)
    c = (1 / (2 * k)) ** 2 - Z_95**2 * spread
    half = math.inf
    if a > 0:
        half = (b + math.sqrt(b * b - a * c)) / a
    low = max(centre - half, -1)
    high = min(centre + half, 1)
    rounded = round(centre, 12) + 0  # adding 0 turns -0.0 into 0.0
    return PairedDifference(mean=rounded, low=low, high=high, verdict=_verdict(low, high))


def _verdict(low: float, high: float) -> Literal["better", "worse", "unclear"]:
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "unclear"


def _compare_task(name: str, then: TaskResult | None, now: TaskResult | None, ignored: Sequence[str]) -> TaskComparison:
    before = _pass_count(then)
    after = _pass_count(now)
    if then is None:
        return TaskComparison(id=name, status="added", before=before, after=after)
    if now is None:
        return TaskComparison(id=name, status="removed", before=before, after=after)
    changed = _changes(then, now, ignored)
    return TaskComparison(id=name, status=_status(then, now), before=before, after=after, changed=changed)


def _pass_count(task: TaskResult | None) -> PassCount | None:
    if task is None:
        return None
    return PassCount(passes=task.passes, graded=task.graded)


def _status(then: TaskResult, now: TaskResult) -> TaskStatus:
    if not (then.graded and now.graded):
        return "not_graded"
    # Cross-multiplied, so that equal rates compare as equal.
    gain = now.passes * then.graded - then.passes * now.graded
    if gain < 0:
        return "broken" if then.passes == then.graded else "worse"
    if gain > 0:
        return "fixed" if now.passes == now.graded else "better"
    return "same"


def _changes(then: TaskResult, now: TaskResult, ignored: Sequence[str]) -> list[str]:
    # sandtable-ai stores no parts, and its hashes can be set only against its own.
    if bool(then.input_parts) != bool(now.input_parts):
        return []
    changed = [
        PART_NAMES.get(part, part).partition(" (")[0]
        for part, digest in now.input_parts.items()
        if part not in ignored and then.input_parts.get(part, digest) != digest
    ]
    if not now.input_parts and then.inputs != now.inputs:
        changed.append("the prompts, tools or world")
    if then.grading != now.grading:
        changed.append("the grading")
    return changed


def _differences(baseline: Results, current: Results) -> list[str]:
    names = [
        ("domain", baseline.domain, current.domain),
        ("agent", baseline.agent, current.agent),
        ("caller", baseline.user, current.user),
    ]
    found = [f"a different {what}: {old} → {new}" for what, old, new in names if old != new]
    if baseline.agent == current.agent:
        then = baseline.setup.players.get("agent", {})
        now = current.setup.players.get("agent", {})
        found += [f"the agent's {name} changed" for name in then | now if then.get(name) != now.get(name)]
    if baseline.setup.system_prompt != current.setup.system_prompt:
        found.append("the agent's system prompt changed")
    if baseline.k != current.k:
        found.append(f"a different k: k={baseline.k} → k={current.k}")
    if bool(baseline.tasks[0].input_parts) != bool(current.tasks[0].input_parts):
        return [*found, "only one run has sandtable's own hashes, so tasks that were edited cannot be marked"]
    return found + changed_inputs(baseline.tasks, current, _AGENTS_SIDE)


def _score_change(pairs: Sequence[_Pair], k: int) -> ScoreChange:
    """pass^k of both runs over the same tasks: those with k graded trials in each."""
    whole = [pair for pair in pairs if pair.before.graded >= k and pair.after.graded >= k]
    before = _pass_hat([pair.before for pair in whole], k)
    after = _pass_hat([pair.after for pair in whole], k)
    return ScoreChange(k=k, before=before, after=after)


def _pass_hat(counts: Sequence[PassCount], k: int) -> float | None:
    return mean([all_drawn_from(count.passes, count.graded, k)[-1] for count in counts])


def _name(results: Results) -> RunName:
    return RunName(run_id=results.run_id, agent=results.agent, user=results.user, k=results.k)
