"""`run` and `arun`: from a domain and an agent to results, in one call."""

import os
from collections.abc import Callable, Mapping, Sequence

from sandtable_engine.event_loop import run_to_end
from sandtable_engine.models.pace import Concurrency
from sandtable_engine.players import AgentLike, CallerLike, Options, resolve_agent, resolve_caller
from sandtable_engine.runs import Plan, Progress, RunConfig, StartFrom, default_folder, play
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.prices import Prices
from sandtable_spec.results import Results
from sandtable_spec.start_folder import paths_fixed


def run(
    domain: Domain | str | os.PathLike[str],
    agent: AgentLike,
    user: CallerLike = "scripted",
    *,
    k: int = RunConfig.k,
    concurrency: Concurrency = RunConfig.concurrency,
    tasks: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
    failed: Results | None = None,
    start_from: StartFrom | None = None,
    max_turns: int | None = None,
    max_tool_rounds: int = RunConfig.max_tool_rounds,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    save: bool = True,
    prices: Prices | None = None,
    max_cost: float | None = None,
    floors: Mapping[str, float] | None = None,
    baseline: Results | None = None,
    fail_under: float | None = None,
    fail_on_regression: bool = False,
    fail_fast: bool = False,
    exact_score: bool = False,
    shard: tuple[int, int] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Results:
    """Play each of a domain's tasks `k` times, grade every trial, and return the results.

    Args:
        domain: A path, or what `load_domain` returned.
        agent: A class that is built with a `TrialHandle` and has `reply`, a function that builds such an object, a
            name such as "openai:gpt-6-luna", a `Player`, or an agent of LangGraph, the Agents SDK or Pydantic AI.
        user: The caller: a class that is built with a `CallerBrief` and has `speak`, a function that builds such an
            object, a name, or a `Player`.
        k: Trials of each task.
        concurrency: Trials in play at once, or "auto" for as many as the endpoints bear.
        tasks: Play only the tasks that match these ids or globs.
        tags: Play only the tasks with one of these tags.
        failed: Play only the tasks that did not pass in these results.
        start_from: Play one task, with each trial going on from this turn of a stored conversation.
        max_turns: The most turns in a conversation, in place of the domain's limit.
        max_tool_rounds: The most rounds of calls in one turn of a model or HTTP agent.
        out: The folder where each trial is saved as it ends. By default, a new one under `.sandtable/runs/`.
        resume: Go on with the run that is in `out`.
        save: If false, nothing is written.
        prices: What each model costs. With none, costs are `None`.
        max_cost: Once this many USD are spent, no more trials start and `RunStopped` is raised.
        floors: The least pass^k for each of some tags, from 0 to 1.
        baseline: An earlier run to compare with.
        fail_under: The least pass^k, from 0 to 1. It only decides which trials are played: `check_gates` gates.
        fail_on_regression: Play what the regression gate needs. Give it to `check_gates` too.
        fail_fast: Play no more of a task that has failed, and stop once the gates' outcome is certain.
        exact_score: With `fail_fast`, go on until pass^k is exact, whatever the gates say.
        shard: `(i, n)` plays the i-th of n parts, counted from 1.
        on_progress: Called at the start, and after each trial.
    """
    return run_to_end(
        arun(
            domain,
            agent,
            user,
            k=k,
            concurrency=concurrency,
            tasks=tasks,
            tags=tags,
            failed=failed,
            start_from=start_from,
            max_turns=max_turns,
            max_tool_rounds=max_tool_rounds,
            out=out,
            resume=resume,
            save=save,
            prices=prices,
            max_cost=max_cost,
            floors=floors,
            baseline=baseline,
            fail_under=fail_under,
            fail_on_regression=fail_on_regression,
            fail_fast=fail_fast,
            exact_score=exact_score,
            shard=shard,
            on_progress=on_progress,
        )
    )


async def arun(
    domain: Domain | str | os.PathLike[str],
    agent: AgentLike,
    user: CallerLike = "scripted",
    *,
    k: int = RunConfig.k,
    concurrency: Concurrency = RunConfig.concurrency,
    tasks: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
    failed: Results | None = None,
    start_from: StartFrom | None = None,
    max_turns: int | None = None,
    max_tool_rounds: int = RunConfig.max_tool_rounds,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    save: bool = True,
    prices: Prices | None = None,
    max_cost: float | None = None,
    floors: Mapping[str, float] | None = None,
    baseline: Results | None = None,
    fail_under: float | None = None,
    fail_on_regression: bool = False,
    fail_fast: bool = False,
    exact_score: bool = False,
    shard: tuple[int, int] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Results:
    """The async form of `run`, for code that is already on an event loop."""
    if not isinstance(domain, Domain):
        domain = load_domain(domain)
    config = RunConfig(
        k=k,
        concurrency=concurrency,
        tasks=tasks,
        tags=tags,
        failed=failed,
        start_from=start_from,
        max_turns=max_turns,
        max_tool_rounds=max_tool_rounds,
        prices=prices or {},
        max_cost=max_cost,
        floors=floors or {},
        baseline=baseline,
        fail_under=fail_under,
        fail_on_regression=fail_on_regression,
        fail_fast=fail_fast,
        exact_score=exact_score,
        shard=shard,
    )
    options = Options(domain_folder=domain.folder)
    with paths_fixed():
        plan = Plan(domain, resolve_agent(agent, options), resolve_caller(user, options), config)
        folder = None
        if save:
            folder = out or default_folder(plan.manifest)
        return await play(plan, folder, resume=resume, on_progress=on_progress)
