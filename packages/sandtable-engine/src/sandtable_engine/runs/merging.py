"""Joining the shards of one run."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from sandtable_engine.errors import bulleted
from sandtable_engine.runs.fingerprints import changed_inputs
from sandtable_engine.runs.manifests import TrialSet, new_run_id
from sandtable_engine.runs.plan import setup_differences
from sandtable_engine.runs.prompt_table import joined_prompts
from sandtable_engine.runs.scores import score
from sandtable_spec import SandtableError
from sandtable_spec.results import JudgedSummary, Results, Shard, Tokens, total_cost
from sandtable_spec.settings import setting

_MOST_GAPS = 20


class _Part(NamedTuple):
    name: str
    shard: Shard
    results: Results


def merge(shards: Sequence[tuple[str, Results]]) -> Results:
    """Join all the shards of a run into one. Each comes with the name by which an error should call it."""
    parts = []
    for name, results in shards:
        if results.setup.shard is None:
            raise SandtableError(f"{name} is not a shard. Only runs made with {setting('shard')} can be merged.")
        parts.append(_Part(name, results.setup.shard, results))
    parts.sort(key=lambda part: part.shard.number)
    if problems := _mismatches(parts) or _gaps_and_overlaps(parts):
        raise SandtableError(f"Cannot merge these shards:{bulleted(problems)}")
    runs = [part.results for part in parts]
    floors = {floor.tag: floor for run in runs for floor in run.floors}
    tasks = {task.id: task for run in runs for task in run.tasks}
    whole = runs[0].replace(
        run_id=new_run_id(),
        started_at=min(run.started_at for run in runs),
        duration_ms=max(run.duration_ms for run in runs),
        setup=runs[0].setup.replace(shard=None, rechecks=any(run.setup.rechecks for run in runs)),
        unplayed=sum(run.unplayed for run in runs),
        unfinished=next((run.unfinished for run in runs if run.unfinished), None),
        part_played=[trial for run in runs for trial in run.part_played],
        floors=list(floors.values()),
        baseline=None,
        judged=_judged([run.judged for run in runs if run.judged]),
        prompts=joined_prompts(runs, tasks),
        tasks=list(tasks.values()),
    )
    return score(TrialSet(*runs).placed_in(whole))


def _mismatches(parts: list[_Part]) -> list[str]:
    first = parts[0]
    problems = []
    for part in parts[1:]:
        for reason in _differences(first, part):
            problems.append(f"{part.name} does not match {first.name}: {reason}")
    return problems


def _differences(first: _Part, other: _Part) -> list[str]:
    reasons = setup_differences(first.results, other.results)
    if other.results.k != first.results.k:
        reasons.append(f"it has k={other.results.k}, not k={first.results.k}")
    if other.shard.of != first.shard.of:
        reasons.append(f"it is one of {other.shard.of} shards, not of {first.shard.of}")
    if other.results.inputs != first.results.inputs:
        changed = changed_inputs(first.results.tasks, other.results)
        reasons += changed or ["its inputs differ: the tasks, policy, tools or rows"]
    elif other.shard.grading != first.shard.grading:
        reasons.append("its rules or expectations differ")
    return reasons


def _gaps_and_overlaps(parts: list[_Part]) -> list[str]:
    total = parts[0].shard.of
    names_by_number: dict[int, list[str]] = {}
    for part in parts:
        names_by_number.setdefault(part.shard.number, []).append(part.name)
    problems = [
        f"shard {number}/{total} overlaps itself: {', '.join(names)}"
        for number, names in names_by_number.items()
        if len(names) > 1
    ]
    missing = (number for number in range(1, total + 1) if number not in names_by_number)
    gaps = [f"shard {number}/{total} is missing" for number in islice(missing, _MOST_GAPS)]
    problems += gaps
    unlisted = total - len(names_by_number) - len(gaps)
    if unlisted > 0:
        problems.append(f"and so are {unlisted:,} more")
    return problems


def _judged(summaries: list[JudgedSummary]) -> JudgedSummary | None:
    if not summaries:
        return None
    usage: dict[str, Tokens] = {}
    for summary in summaries:
        for model, tokens in summary.usage.items():
            usage[model] = Tokens.total([usage.get(model, Tokens()), tokens])
    asked = list(dict.fromkeys(name for summary in summaries for name in summary.asked))
    return JudgedSummary(asked=asked, usage=usage, cost_usd=total_cost(summary.cost_usd for summary in summaries))
