"""The short way in: a domain, an agent, and its results."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from sandtable_engine.players import Options, resolve_agent, resolve_caller
from sandtable_engine.runs import Plan, Progress, RunConfig, default_folder, play
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.results import Results


async def arun(
    domain: Domain | str | os.PathLike[str],
    agent: Any,
    user: Any = "scripted",
    *,
    out: str | os.PathLike[str] | None = None,
    save: bool = True,
    resume: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    **settings: Any,
) -> Results:
    """`run`, for code that is already on an event loop."""
    domain = domain if isinstance(domain, Domain) else load_domain(domain)
    options = Options(domain_folder=domain.folder)
    plan = Plan(domain, resolve_agent(agent, options), resolve_caller(user, options), RunConfig(**settings))
    folder = (out or default_folder(plan.manifest)) if save else None
    return await play(plan, folder, resume=resume, on_progress=on_progress)


def run(domain: Domain | str | os.PathLike[str], agent: Any, user: Any = "scripted", **settings: Any) -> Results:
    """Play each task `k` times and grade it.

    `agent` is a class built with a `TrialHandle`, a name such as "openai:gpt-6-luna", or a `Player`; `user` is the
    caller. Each trial is saved as it ends, in `out` or else under `.sandtable/runs/`, unless `save` is false.
    `resume` and `on_progress` are as in `arun`; any other keyword is a field of `RunConfig`.
    """
    return asyncio.run(arun(domain, agent, user, **settings))
