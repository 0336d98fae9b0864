"""Joining the shards of one run."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from sandtable_engine.runs.fingerprints import changed_inputs
from sandtable_engine.runs.manifest import TrialSet, new_run_id
from sandtable_engine.runs.plan import setup_differences
from sandtable_engine.runs.scores import score
from sandtable_spec import SandtableError
from sandtable_spec.results import JudgedSummary, Results, Shard, Tokens, total_cost

_MOST_GAPS = 20


def merge(shards: Sequence[tuple[str, Results]]) -> Results:
    """One run from all of its shards, each with the name by which an error should call it."""
    parts: list[tuple[Shard, str, Results]] = []
    for name, results in shards:
        if results.setup.shard is None:
            raise SandtableError(f"{name} is not a shard. Only runs made with --shard can be merged.")
        parts.append((results.setup.shard, name, results))
    parts.sort(key=lambda part: part[0].number)
    if problems := _mismatches(parts) or _gaps_and_overlaps(parts):
        raise SandtableError("Cannot merge these shards:" + "".join(f"\n  - {problem}" for problem in problems))
    runs = [results for _, _, results in parts]
    whole = runs[0].replace(
        run_id=new_run_id(),
        started_at=min(run.started_at for run in runs),
        duration_ms=max(run.duration_ms for run in runs),
        setup=runs[0].setup.replace(shard=None),
        unplayed=sum(run.unplayed for run in runs),
        unfinished=next((run.unfinished for run in runs if run.unfinished), None),
        floors=list({floor.tag: floor for run in runs for floor in run.floors}.values()),
        baseline=None,
        judged=_judged([run.judged for run in runs if run.judged]),
        tasks=list({task.id: task for run in runs for task in run.tasks}.values()),
    )
    return score(TrialSet(*runs).placed_in(whole))


def _mismatches(parts: list[tuple[Shard, str, Results]]) -> list[str]:
    (first_shard, first_name, first), problems = parts[0], []
    for shard, name, results in parts[1:]:
        reasons = setup_differences(first, results)
        if results.k != first.k:
            reasons.append(f"it has k={results.k}, not k={first.k}")
        if shard.of != first_shard.of:
            reasons.append(f"it is one of {shard.of} shards, not of {first_shard.of}")
        if results.inputs != first.inputs:
            reasons += changed_inputs(first.tasks, results) or ["its inputs differ: the tasks, policy, tools or rows"]
        elif shard.grading != first_shard.grading:
            reasons.append("its rules or expectations differ")
        problems += [f"{name} does not match {first_name}: {reason}" for reason in reasons]
    return problems


def _gaps_and_overlaps(parts: list[tuple[Shard, str, Results]]) -> list[str]:
    of, given = parts[0][0].of, Counter(shard.number for shard, _, _ in parts)
    overlaps = [
        f"shard {number}/{of} overlaps itself: {', '.join(name for s, name, _ in parts if s.number == number)}"
        for number, count in given.items()
        if count > 1
    ]
    gaps = list(islice((f"shard {n}/{of} is missing" for n in range(1, of + 1) if n not in given), _MOST_GAPS))
    more = of - len(given) - len(gaps)
    return overlaps + gaps + ([f"and so are {more:,} more"] if more > 0 else [])


def _judged(summaries: list[JudgedSummary]) -> JudgedSummary | None:
    if not summaries:
        return None
    models = dict.fromkeys(model for summary in summaries for model in summary.usage)
    usage = {model: Tokens.total(s.usage[model] for s in summaries if model in s.usage) for model in models}
    asked = list(dict.fromkeys(name for summary in summaries for name in summary.asked))
    return JudgedSummary(asked=asked, usage=usage, cost_usd=total_cost(summary.cost_usd for summary in summaries))
