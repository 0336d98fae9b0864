"""Where a plan's trials are played: on this event loop, unless an adapter offers somewhere else."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Protocol

from sandtable_engine.concurrency import run_concurrently
from sandtable_engine.errors import FatalError
from sandtable_engine.runs.plan import Plan, TrialKey
from sandtable_engine.trial.conversation import Conversation
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.handle import TrialHandle
from sandtable_spec.results import Trial

# Trials that start together stay in step, and each round of answers then queues for the one event loop.
_SECONDS_BETWEEN_STARTS = 0.001
_SECONDS_TO_START_ALL = 0.2


class Executor(Protocol):
    """A place where a plan's trials are played."""

    async def check(self, plan: Plan) -> None:
        """Raise SandtableError if either side could not start there. Spends nothing."""

    async def play(
        self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, record: Callable[[Trial], None]
    ) -> None:
        """Play each key's trial, and record it once. `session` is the first part of their session ids.

        Take a key only when about to play it: the iterator ends early when the budget is spent.
        """


class LocalExecutor:
    """The executor that plays trials on the current event loop."""

    async def check(self, plan: Plan) -> None:
        await plan.check()

    async def play(
        self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, record: Callable[[Trial], None]
    ) -> None:
        async def worker(delay: float) -> None:
            await asyncio.sleep(delay)
            for task_id, number in trial_keys:
                episode = Episode(plan.compiled, task_id)
                handle = TrialHandle(episode, f"{session}/{task_id}#{number}", plan.settings.max_tool_rounds)
                conversation = Conversation(handle, plan.secrets)
                trial = await conversation.play(number, plan.agent.build, plan.caller.build)
                record(trial)
                if conversation.fatal:
                    raise FatalError(conversation.fatal)
                await asyncio.sleep(0)  # an offline trial never waits, and an interrupt needs a moment to land

        workers = min(plan.concurrency, len(plan.trial_keys))
        gap = 0.0
        if plan.agent.models or plan.caller.models:
            gap = min(_SECONDS_BETWEEN_STARTS, _SECONDS_TO_START_ALL / max(workers, 1))
        await run_concurrently(worker(number * gap) for number in range(workers))
