"""Playing trials on this event loop. Another executor, such as Dask's, has the same signature."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator

from sandtable_engine.errors import FatalError
from sandtable_engine.runs.plan import Plan, Slot
from sandtable_engine.trial.conversation import Conversation
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.handle import TrialHandle
from sandtable_spec.results import Trial

Executor = Callable[[Plan, Iterator[Slot], str, Callable[[Trial], None]], Awaitable[None]]
"""Given the plan, the slots to play, the first part of their session ids, and where to record each finished trial.

It takes a slot only when it is about to play it, since the iterator ends early when the budget is spent.
"""


async def play_here(plan: Plan, slots: Iterator[Slot], session: str, record: Callable[[Trial], None]) -> None:
    async def play_in_turn() -> None:
        for task_id, number in slots:
            episode = Episode(plan.stage, task_id)
            handle = TrialHandle(episode, f"{session}/{task_id}#{number}", plan.settings.max_tool_rounds)
            conversation = Conversation(handle, plan.secrets)
            record(await conversation.play(number, plan.agent.build, plan.caller.build))
            if conversation.fatal:
                raise FatalError(conversation.fatal)
            await asyncio.sleep(0)  # an offline trial never waits, and an interrupt needs a moment to land

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(plan.concurrency, len(plan.slots))):
                group.create_task(play_in_turn())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
