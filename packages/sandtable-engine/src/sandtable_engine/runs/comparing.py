"""A run set against a baseline, task by task."""

import math
from collections.abc import Sequence
from typing import get_args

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

_Pair = tuple[PassCount, PassCount]


def compare(baseline: Results, current: Results) -> Comparison:
    """What moved since `baseline`. Raises SandtableError if the two runs have no task in common."""
    before, after = ({task.id: task for task in run.tasks} for run in (baseline, current))
    if before.keys().isdisjoint(after):
        domains = f' The baseline is of "{baseline.domain}" and this run of "{current.domain}".'
        raise SandtableError("The two runs have no task in common, so there is nothing to compare." + domains)
    # Only the scripted caller reads the script, so under another caller its hash differs without an edit.
    ignored = _AGENTS_SIDE if baseline.user == current.user else (*_AGENTS_SIDE, "script")
    tasks = [_compare_task(name, before.get(name), after.get(name), ignored) for name in after | before]
    pairs = [(t.before, t.after) for t in tasks if t.before and t.after and t.status != "not_graded" and not t.changed]
    k = min(baseline.k, current.k)
    gains = [now.passes / now.graded - then.passes / then.graded for then, now in pairs]
    return Comparison(
        baseline=_name(baseline),
        current=_name(current),
        differences=_differences(baseline, current),
        tasks=sorted(tasks, key=lambda task: get_args(TaskStatus).index(task.status)),
        scored_tasks=len(pairs),
        scores=[_score_change(pairs, j) for j in sorted({1, k})] if pairs else [],
        difference=paired_difference(gains, k) if pairs else None,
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
    a, b, c = n * (n - Z_95**2), n / (2 * k), (1 / (2 * k)) ** 2 - Z_95**2 * spread
    half = (b + math.sqrt(b * b - a * c)) / a if a > 0 else math.inf
    low, high = max(centre - half, -1), min(centre + half, 1)
    verdict = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return PairedDifference(mean=round(centre, 12) + 0, low=low, high=high, verdict=verdict)


def _compare_task(name: str, then: TaskResult | None, now: TaskResult | None, ignored: Sequence[str]) -> TaskComparison:
    before, after = (PassCount(passes=task.passes, graded=task.graded) if task else None for task in (then, now))
    if not (then and now):
        return TaskComparison(id=name, status="added" if now else "removed", before=before, after=after)
    changed = _changes(then, now, ignored)
    return TaskComparison(id=name, status=_status(then, now), before=before, after=after, changed=changed)


def _status(then: TaskResult, now: TaskResult) -> TaskStatus:
    if not (then.graded and now.graded):
        return "not_graded"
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
    return changed + (["the grading"] if then.grading != now.grading else [])


def _differences(baseline: Results, current: Results) -> list[str]:
    sides = {"domain": "domain", "agent": "agent", "caller": "user"}
    named = [(side, getattr(baseline, field), getattr(current, field)) for side, field in sides.items()]
    found = [f"a different {side}: {was} → {is_now}" for side, was, is_now in named if was != is_now]
    if baseline.agent == current.agent:
        then, now = (run.setup.players.get("agent", {}) for run in (baseline, current))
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
    whole = [pair for pair in pairs if min(count.graded for count in pair) >= k]
    before, after = (mean([all_drawn_from(p[side].passes, p[side].graded, k)[-1] for p in whole]) for side in (0, 1))
    return ScoreChange(k=k, before=before, after=after)


def _name(results: Results) -> RunName:
    return RunName(run_id=results.run_id, agent=results.agent, user=results.user, k=results.k)
