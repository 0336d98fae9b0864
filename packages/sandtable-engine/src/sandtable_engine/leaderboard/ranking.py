"""From results to rows, and the rows in order."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from sandtable_engine.runs import paired_difference
from sandtable_spec.boards import BoardRow, TopFailure
from sandtable_spec.results import Results


def scored_row(row: BoardRow, results: Results) -> BoardRow:
    """The row with the figures of a whole run."""
    usage = results.usage
    trials = results.graded
    # An HTTP or Python agent that reports no usage may well pay for a model of its own.
    cost_is_known = bool(usage.agent) or row.agent in ("noop", "reference") or row.agent.startswith("scripted:")
    agent_cost = None
    total_cost = None
    if cost_is_known:
        agent_cost = usage.cost_of("agent")
        total_cost = usage.cost_usd
    return row.replace(
        report=f"{row.folder}/report.html",
        pass_hat_k=results.score,
        pass_hat_k_interval=results.pass_hat_interval.get(str(results.k)),
        pass_hat1=results.pass_hat.get("1"),
        pass_hat1_interval=results.pass_hat_interval.get("1"),
        trials=trials,
        violations=sum(len(trial.violations) for trial in results.trials()),
        top_failure=_top_failure(results),
        critical_failed=[task.id for task in results.tasks if task.critical and task.passes < task.graded],
        no_tool_called=results.cannot_meet_gates,
        critical_unseen=results.cannot_meet_gates and any(task.critical for task in results.tasks),
        soft=results.soft,
        agent_cost_per_trial_usd=_per_trial(agent_cost, trials),
        cost_usd=total_cost,
        cost_per_trial_usd=_per_trial(total_cost, trials),
        agent_turn_p95_ms=results.latency.agent_turn_p95_ms,
        passes={task.id: task.passes for task in results.tasks},
        families={task.id: task.family for task in results.tasks if task.family},
    )


def _top_failure(results: Results) -> TopFailure | None:
    """The rule that was broken most, or else the commonest failure. A missed expectation is often a rule's effect."""
    if not results.failure_modes:
        return None
    top = min(results.failure_modes, key=lambda mode: (mode.kind != "invariant", -mode.count))
    return TopFailure(id=top.id, count=top.count)


def _per_trial(usd: float | None, trials: int) -> float | None:
    if usd is None:
        return None
    return round(usd / trials, 12)


def ranked(rows: Sequence[BoardRow], k: int) -> list[BoardRow]:
    """The rows with their ranks, best first and errors last.

    Rows with the same scores share a rank, and keep the order that they came in. If every model is an error,
    the baseline has nothing to be ranked against, and gets no rank.
    """
    scored = [row for row in rows if row.error is None]
    errors = [row for row in rows if row.error is not None]
    if errors and all(row.baseline for row in scored):
        return scored + errors
    # Fail-fast leaves pass^1 unknown, and then it breaks no tie.
    standing = partial(_standing, k=k, breaks_ties=all(row.pass_hat1 is not None for row in scored))
    scored.sort(key=standing)
    standings = [standing(row) for row in scored]
    # Each row's range of ranks starts as the whole board, and narrows with every row that is clearly above or below.
    best = [1] * len(scored)
    worst = [len(scored)] * len(scored)
    for above, below in combinations(range(len(scored)), 2):
        if _is_clearly_above(scored[above], scored[below], k):
            best[below] += 1
            worst[above] -= 1
    placed = [
        row.replace(rank=standings.index(standings[place]) + 1, rank_range=(best[place], worst[place]))
        for place, row in enumerate(scored)
    ]
    return placed + errors


def _standing(row: BoardRow, k: int, breaks_ties: bool) -> tuple[bool, int, int]:
    """Counts stand in for pass^k and pass^1, so that no rounding splits a tie."""
    passes = list(row.passes.values())
    return row.misses_critical, -passes.count(k), -sum(passes) if breaks_ties else 0


def _is_clearly_above(above: BoardRow, below: BoardRow, k: int) -> bool:
    if above.misses_critical != below.misses_critical:
        return True
    # A task's pass^k is 0 or 1, as if it had one trial.
    gains = [int(passes == k) - int(below.passes[task] == k) for task, passes in above.passes.items()]
    families = [above.families.get(task, task) for task in above.passes]
    return paired_difference(gains, 1, families).verdict == "better"
