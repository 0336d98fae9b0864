"""Where a plan's trials are played: on this event loop, unless an adapter offers somewhere else."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from sandtable_engine.concurrency import WorkerPool
from sandtable_engine.errors import FatalError
from sandtable_engine.models.pace import current_pace
from sandtable_engine.models.reply_log import current_reply_log
from sandtable_engine.runs.attribution import attributed
from sandtable_engine.runs.plan import Plan, TrialKey
from sandtable_engine.runs.recording import Ledger, TrialRecorder
from sandtable_engine.trial.conversation import Conversation
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.handle import TrialHandle

# Trials that start together stay in step, and each round of answers then queues for the one event loop.
_SECONDS_BETWEEN_STARTS = 0.001
# A request that has been sent is paid for, so a run that is stopping waits this long for its answer.
SECONDS_FOR_ANSWERS_AT_AN_INTERRUPT = 2
_SECONDS_FOR_ANSWERS_AT_AN_ERROR = 10
_SECONDS_TO_CLOSE = 5
_SECONDS_BETWEEN_CATCH_UPS = 0.25


class Executor(Protocol):
    """A place where a plan's trials are played."""

    async def check(self, plan: Plan) -> None:
        """Raise SandtableError if either side could not start there. Spends nothing."""

    async def play(self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, ledger: Ledger) -> None:
        """Play each key's trial, and record it once. `session` is the first part of their session ids.

        Take a key only when about to play it: the iterator ends early when the budget is spent. Once it has
        ended, ask it again after each trial that is recorded, since that trial's outcome may call for another.
        """


class LocalExecutor:
    """The executor that plays trials on the current event loop."""

    async def check(self, plan: Plan) -> None:
        await plan.check()

    async def play(self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, ledger: Ledger) -> None:
        await _Workers(plan, trial_keys, session, ledger).play()


class _Workers:
    """The tasks that take a run's trials one after another."""

    def __init__(self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, ledger: Ledger) -> None:
        self._plan = plan
        self._trial_keys = trial_keys
        self._session = session
        self._ledger = ledger
        self._in_play: set[TrialRecorder] = set()
        self._is_stopping = False
        # A model's words are recorded with its calls, and a script's cost nothing.
        self._records_each_line = any(not side.models and not side.is_script for side in (plan.agent, plan.caller))

    async def play(self) -> None:
        plan = self._plan
        gap = _SECONDS_BETWEEN_STARTS if plan.agent.models or plan.caller.models else 0
        pool = WorkerPool(self._next_key, self._play_trial, lambda: min(plan.concurrency, len(plan.trial_keys)), gap)
        catching_up = asyncio.create_task(self._keep_journal_current())
        try:
            await pool.run()
        except asyncio.CancelledError:
            await self._wait_for_answers(SECONDS_FOR_ANSWERS_AT_AN_INTERRUPT)
            raise
        except FatalError:
            await self._wait_for_answers(_SECONDS_FOR_ANSWERS_AT_AN_ERROR)
            raise
        finally:
            catching_up.cancel()
            await self._end(pool)

    async def _keep_journal_current(self) -> None:
        """Words are written down with the next model call, and a follower should not have to wait for that."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_CATCH_UPS)
            for recorder in self._in_play:
                recorder.catch_up()

    def _next_key(self) -> TrialKey | None:
        if self._is_stopping:
            return None
        return next(self._trial_keys, None)

    async def _play_trial(self, key: TrialKey) -> None:
        plan = self._plan
        start = self._ledger.begin(key)
        prefix = plan.start.prefix if plan.start else None
        episode = Episode(plan.compiled, key.task_id, prefix.clock if prefix else start.clock)
        episode.tool_timeout = plan.agent.timeout
        recorder = TrialRecorder(key, start, episode, self._ledger)
        episode.on_usage = recorder.paid
        if self._records_each_line:
            episode.on_line = recorder.spoke
        current_reply_log.set(recorder.replies)
        current_pace.set(plan.pace)
        handle = TrialHandle(episode, f"{self._session}/{key.task_id}#{key.number}", plan.settings.max_tool_rounds)
        conversation = Conversation(handle, plan.secrets, prefix)
        conversation.on_put_back = recorder.put_back
        self._in_play.add(recorder)
        trial = await conversation.play(key.number, plan.agent.build, plan.caller.build)
        if plan.compiled.backend and trial.outcome == "failed":  # its task's reference may be played there
            trial = await asyncio.to_thread(attributed, trial, plan.compiled)
        else:
            trial = attributed(trial, plan.compiled)
        self._in_play.remove(recorder)
        # A whole conversation that could not be graded is not paid for again either.
        can_go_on = conversation.fatal or recorder.replies.met_outage or trial.played_to
        recorder.ended(trial, can_go_on=bool(can_go_on))
        if conversation.fatal:
            self._stop_sending()
            raise FatalError(conversation.fatal)
        if plan.compiled.backend:
            await asyncio.to_thread(plan.compiled.backend.check_seed)

    def _stop_sending(self) -> None:
        self._is_stopping = True
        for recorder in self._in_play:
            recorder.replies.stopping = True

    async def _wait_for_answers(self, seconds: float) -> None:
        self._stop_sending()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while any(recorder.replies.calls_under_way for recorder in self._in_play):
                    await asyncio.sleep(0.01)

    async def _end(self, pool: WorkerPool[TrialKey]) -> None:
        """Cancel what is still in play, and record how far it got. An agent that will not end is left behind."""
        self._stop_sending()
        try:
            await pool.cancel(_SECONDS_TO_CLOSE)
        finally:
            for recorder in self._in_play:
                recorder.stopped()
