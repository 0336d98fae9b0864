"""A run set against a baseline, task by task."""

from collections import defaultdict
from collections.abc import Sequence

from sandtable_engine.runs.fingerprints import PART_NAMES, changed_inputs
from sandtable_engine.runs.rechecks import RecheckTest
from sandtable_spec import SandtableError
from sandtable_spec.results import (
    Comparison,
    Outcome,
    PassCount,
    Recheck,
    Results,
    RunName,
    TaskComparison,
    TaskResult,
    hash_changes,
    name_changes,
    with_judged_changes,
    with_score_changes,
)

# Changing these is changing the agent, which is what a comparison is for.
AGENTS_SIDE = ("policy", "toolSchemas")


def compare(baseline: Results, current: Results, *, can_recheck: bool = False) -> Comparison:
    """Compare a run with a baseline, task by task.

    Raises SandtableError if the two are of different domains, or have no task in common.
    `can_recheck` is for the run itself, where a task that looks broken waits for its extra trials.
    """
    if baseline.domain != current.domain:
        raise SandtableError(
            f'The baseline is of the domain "{baseline.domain}" and this run of "{current.domain}", so their tasks '
            'cannot be compared.\n  Give a baseline of the same domain. If you only renamed it, change "domain" in the '
            "baseline's results.json."
        )
    if why := why_not_comparable(baseline, current):
        raise SandtableError(f"These runs cannot be compared: {why}.")
    before = {task.id: task for task in baseline.tasks}
    after = {task.id: task for task in current.tasks}
    if before.keys().isdisjoint(after):
        raise SandtableError("The two runs have no task in common, so there is nothing to compare.")
    ignored = list(AGENTS_SIDE)
    if baseline.user != current.user:
        # The script is hashed only for the scripted caller, so under another its hash differs without an edit.
        ignored.append("script")
    tasks = [_compare_task(name, before.get(name), after.get(name), ignored) for name in after | before]
    if not current.has_every_shard:
        # A task that the shard lacks has not been removed: another shard plays it.
        tasks = [task.replace(after=task.after or PassCount(passes=0, graded=0)) for task in tasks]
    if can_recheck or current.rechecks:
        tasks = _with_rechecks(tasks, RecheckTest(baseline), current, can_recheck)
    comparison = Comparison(
        baseline=_name(baseline), current=_name(current), differences=_differences(baseline, current), tasks=tasks
    )
    comparison = with_judged_changes(with_score_changes(comparison), baseline.judged_scores, current.judged_scores)
    if baseline.fail_fast or current.fail_fast:
        return _without_bias(comparison)
    return comparison


def _with_rechecks(
    tasks: Sequence[TaskComparison], test: RecheckTest, current: Results, can_recheck: bool
) -> list[TaskComparison]:
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for trial in current.rechecks:
        outcomes[trial.task_id].append(trial.outcome)
    rechecked = []
    for task in tasks:
        after = task.after
        recheck = None
        if after and test.covers(task.id) and after.passes < after.graded == current.k:
            extra = PassCount.of(outcomes[task.id])
            verdict = test.verdict(task.id, after, extra)
            if can_recheck or (extra.graded and verdict != "open"):
                recheck = Recheck(passes=extra.passes, graded=extra.graded, skipped=extra.skipped, verdict=verdict)
        rechecked.append(task.replace(recheck=recheck))
    return rechecked


def _without_bias(comparison: Comparison) -> Comparison:
    """The comparison with only the figures that do not depend on the trials that fail-fast left out."""
    scores = []
    for score in comparison.scores:
        if not (score.before_bounds and score.after_bounds):
            return comparison  # no common task lacks a trial
        scores.append(score.replace(before=score.before_bounds.exact, after=score.after_bounds.exact))
    difference = comparison.difference
    if difference and difference.verdict == "unclear":
        difference = None
    return comparison.replace(scores=scores, difference=difference)


def _compare_task(
    name: str, baseline: TaskResult | None, current: TaskResult | None, ignored: Sequence[str]
) -> TaskComparison:
    """The task's counts and what was edited in it. Its status is settled with the scores."""
    changed = []
    family = None
    if baseline and current:
        family = current.family or baseline.family
        changed = _changes(baseline, current, ignored)
    return TaskComparison(
        id=name, status="same", family=family, before=_pass_count(baseline), after=_pass_count(current), changed=changed
    )


def _pass_count(task: TaskResult | None) -> PassCount | None:
    if task is None:
        return None
    return PassCount(passes=task.passes, graded=task.graded, skipped=task.skipped)


def _changes(then: TaskResult, now: TaskResult, ignored: Sequence[str]) -> list[str]:
    # sandtable-ai stores no parts, and its hashes can be set only against its own.
    if bool(then.input_parts) != bool(now.input_parts):
        return []
    if not now.input_parts:
        return hash_changes((then.inputs, then.grading), (now.inputs, now.grading))
    changed = [
        PART_NAMES.get(part, part).partition(" (")[0]
        for part, digest in now.input_parts.items()
        if part not in ignored and then.input_parts.get(part, digest) != digest
    ]
    if then.grading != now.grading:
        changed.append("the grading")
    return changed


def _differences(baseline: Results, current: Results) -> list[str]:
    found = name_changes(_name(baseline), _name(current))
    if bool(baseline.tasks[0].input_parts) != bool(current.tasks[0].input_parts):
        # Nor does sandtable-ai store how a run was set up.
        return [*found, "only one run has sandtable's own hashes, so tasks that were edited cannot be marked"]
    if baseline.agent == current.agent:
        then = baseline.setup.players.get("agent", {})
        now = current.setup.players.get("agent", {})
        found += [f"the agent's {name} changed" for name in then | now if then.get(name) != now.get(name)]
    if baseline.setup.system_prompt != current.setup.system_prompt:
        found.append("the agent's system prompt changed")
    return found + changed_inputs(baseline.tasks, current, AGENTS_SIDE)


def _name(results: Results) -> RunName:
    return RunName(run_id=results.run_id, agent=results.agent, user=results.user, k=results.k)


def why_not_comparable(first: Results, second: Results) -> str | None:
    """Why two runs' trials cannot be put side by side, if they do not start from the same point."""
    if first.setup.replayed_from == second.setup.replayed_from:
        return None
    return f"one {_start_of(first)}, and the other {_start_of(second)}"


def _start_of(results: Results) -> str:
    if origin := results.setup.replayed_from:
        return f"starts from {origin}"
    return "has whole trials"
