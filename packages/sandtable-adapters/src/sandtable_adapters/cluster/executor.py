"""Handing batches of trials to Dask workers, and recording each trial as it comes back."""

import asyncio
import math
import pickle
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from itertools import count, islice
from typing import Any

from sandtable_adapters.cluster import batch
from sandtable_adapters.cluster.job import Job, Side
from sandtable_adapters.extras import how_to_install
from sandtable_engine import FatalError
from sandtable_engine.runs import Ledger, Plan, TrialKey, TurnLine
from sandtable_spec import SandtableError
from sandtable_spec.results import Trial
from sandtable_spec.settings import setting

SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 60
MOST_DEATHS_PER_TRIAL = 3
_LARGEST_BATCH = 64
# With automatic concurrency, each worker thread finds its own. This stands in for it where batches are sized.
_BATCH_AT_ITS_OWN_PACE = 64
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_TO_STOP = 5


class DaskExecutor:
    """An executor that plays trials on a Dask cluster.

    Each worker thread plays one batch at a time, with the plan's concurrency inside it.
    """

    def __init__(self, address: str, agent: Side, caller: Side) -> None:
        try:
            import distributed
        except ImportError:
            raise SandtableError(f"{setting('scheduler')} needs Dask.\n  {how_to_install('dask')}") from None
        self._dask: Any = distributed
        self._address = address
        self._agent = agent
        self._caller = caller
        self._job: Job | None = None

    @asynccontextmanager
    async def _connected(self, plan: Plan) -> AsyncIterator[tuple[Any, Job, Any]]:
        """The client, the job, and the job as a future that Dask can make again if its workers die."""
        if self._job is None:
            self._job = Job.of(plan, self._agent, self._caller)
        try:
            options = {"asynchronous": True, "timeout": SECONDS_TO_CONNECT, "set_as_default": False}
            async with self._dask.Client(self._address, **options) as client:
                yield client, self._job, client.submit(batch.open_job, pickle.dumps(self._job), pure=False)
        except (OSError, ValueError) as error:
            raise FatalError(f"Cannot reach the Dask scheduler at {self._address}: {error}") from None

    async def check(self, plan: Plan) -> None:
        if plan.agent.one_at_a_time or plan.caller.one_at_a_time:
            raise SandtableError(f"A person cannot play on a cluster. Leave out {setting('scheduler')}.")
        async with self._connected(plan) as (client, _, shipped):
            checks = [
                client.submit(batch.check, shipped, workers=[worker], allow_other_workers=True, pure=False)
                for worker in await _workers(client)
            ]
            for future in checks:
                await _raise_if_stopped(future)

    async def play(self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, ledger: Ledger) -> None:
        async with self._connected(plan) as (client, job, shipped):
            finished = await self._dask.Queue(batch.queue_name(job), client)
            dispatcher = _Dispatcher(plan, trial_keys, ledger, finished)
            sessions = (f"{session}-{job.id[:6]}b{number}" for number in count())

            def submit(keys: list[TrialKey]) -> Any:
                trials = pickle.dumps({key: ledger.begin(key) for key in keys})  # or Dask would look inside for tasks
                return client.submit(batch.play_batch, shipped, trials, next(sessions), pure=False)

            try:
                while True:
                    threads_by_worker = await _workers(client)
                    if not await dispatcher.step(sum(threads_by_worker.values()), submit):
                        break
                    await dispatcher.wait()
            finally:
                with suppress(OSError):
                    await self._dask.Event(batch.stop_name(job), client).set()
                    await dispatcher.collect_the_rest()
                self._job = None  # it has been told to stop, so any further trials need another


class _Dispatcher:
    """The record of which trials are out on workers, which came back, and which were lost and must go out again."""

    def __init__(self, plan: Plan, trial_keys: Iterator[TrialKey], ledger: Ledger, finished: Any) -> None:
        self._plan = plan
        self._trial_keys = trial_keys
        self._ledger = ledger
        self._finished = finished
        self._batches: dict[Any, list[TrialKey]] = {}
        self._pending: set[TrialKey] = set()
        self._lost: deque[TrialKey] = deque()
        self._deaths: Counter[TrialKey] = Counter()
        self._unsent = len(plan.trial_keys)
        self._loop = asyncio.get_running_loop()
        self._batch_ended = asyncio.Event()

    async def collect(self) -> None:
        """Record the model calls and the trials that have come back."""
        for message in await self._finished.get(batch=True):
            for line in message.get("turns", ()):
                self._ledger.note(TurnLine.from_json(line))
            if "trial" in message:
                self._record(Trial.model_validate_json(message["trial"]))

    def _record(self, trial: Trial) -> None:
        key = TrialKey(trial.task_id, trial.trial)
        if key in self._pending:  # a worker given up for dead may still answer
            self._pending.remove(key)
            self._ledger.record(trial)

    async def collect_the_rest(self) -> None:
        """Give workers that were told to stop a moment to send what they have paid for."""
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while not all(future.done() for future in self._batches) and time.monotonic() < deadline:
            await self.wait()
        await self.collect()

    async def step(self, threads: int, submit: Callable[[list[TrialKey]], Any]) -> bool:
        """Record what has come back and fill the free threads. False when nothing is left."""
        ended = [future for future in self._batches if future.done()]
        await self.collect()  # after looking, so that an ended batch has no trial still on its way
        for future in ended:
            await _raise_if_stopped(future)
            for key in self._pending.intersection(self._batches.pop(future)):
                self._deaths[key] += 1
                if self._deaths[key] >= MOST_DEATHS_PER_TRIAL:
                    raise FatalError(f"Workers keep dying while playing {key.task_id}, trial {key.number + 1}.")
                self._lost.append(key)
        while len(self._batches) < threads and (keys := self._next_batch(threads)):
            future = submit(keys)
            future.add_done_callback(self._wake)
            self._batches[future] = keys
            self._pending.update(keys)
        return bool(self._batches)

    async def wait(self) -> None:
        """Wait until a thread is free, or it is time to collect trials again."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._batch_ended.wait(), _SECONDS_BETWEEN_LOOKS)
        self._batch_ended.clear()

    def _wake(self, _: object) -> None:
        with suppress(RuntimeError):  # Dask calls this on a thread of its own, perhaps after the run has ended
            self._loop.call_soon_threadsafe(self._batch_ended.set)

    def _next_batch(self, threads: int) -> list[TrialKey]:
        concurrency = _BATCH_AT_ITS_OWN_PACE if self._plan.pace else self._plan.concurrency
        while self._lost:
            lost = [self._lost.popleft() for _ in range(min(len(self._lost), concurrency))]
            if still_lost := [key for key in lost if key in self._pending]:
                return still_lost
        size = concurrency
        settings = self._plan.settings
        if settings.max_cost is None and not settings.fail_fast:  # a run that may stop early keeps its batches small
            # Batches shrink towards the end, so that the workers finish together.
            share = self._unsent // (2 * threads)
            size = max(min(share, _LARGEST_BATCH * concurrency), concurrency)
        even_split = math.ceil(len(self._plan.trial_keys) / threads)
        keys = list(islice(self._trial_keys, min(size, even_split)))
        self._unsent -= len(keys)
        return keys


async def _workers(client: Any) -> dict[str, int]:
    """Each worker's number of threads. Waits until there is a worker."""
    deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
    while not (threads := await client.nthreads()):
        if time.monotonic() > deadline:
            raise FatalError(
                f"The cluster has had no worker for {SECONDS_WITHOUT_WORKERS} s. Start one: dask worker <address>"
            )
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
    return dict(threads)


async def _raise_if_stopped(future: Any) -> None:
    try:
        why = await future
    except Exception as error:
        raise FatalError(f"A Dask worker failed: {error!r}. Each needs the same sandtable as this machine.") from None
    if why:
        raise FatalError(why)
