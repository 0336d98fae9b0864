"""Handing batches of trials to Dask workers, and recording each trial as it comes back."""

import asyncio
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
from sandtable_engine.runs import Plan, TrialKey
from sandtable_spec import SandtableError
from sandtable_spec.results import Trial

SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 60
MOST_DEATHS_PER_TRIAL = 3
_LARGEST_BATCH = 64
_SECONDS_BETWEEN_LOOKS = 0.2


class DaskExecutor:
    """Each worker thread plays one batch at a time, with the plan's concurrency inside it."""

    def __init__(self, address: str, agent: Side, caller: Side) -> None:
        try:
            import distributed
        except ImportError:
            raise SandtableError(f"--scheduler needs Dask.\n  {how_to_install('dask')}") from None
        self._dask: Any = distributed
        self._address, self._sides = address, (agent, caller)
        self._job: Job | None = None

    @asynccontextmanager
    async def _connected(self, plan: Plan) -> AsyncIterator[tuple[Any, Job, Any]]:
        """The client, the job, and the job as a future that Dask can make again if its workers die."""
        self._job = self._job or Job.of(plan, *self._sides)
        try:
            options = {"asynchronous": True, "timeout": SECONDS_TO_CONNECT, "set_as_default": False}
            async with self._dask.Client(self._address, **options) as client:
                yield client, self._job, client.submit(batch.open_job, pickle.dumps(self._job), pure=False)
        except (OSError, ValueError) as error:
            raise FatalError(f"Cannot reach the Dask scheduler at {self._address}: {error}") from None

    async def check(self, plan: Plan) -> None:
        if plan.agent.one_at_a_time or plan.caller.one_at_a_time:
            raise SandtableError("A person cannot play on a cluster. Leave out --scheduler.")
        async with self._connected(plan) as (client, _, job):
            workers = await _workers(client)
            for future in [
                client.submit(batch.check, job, workers=[w], allow_other_workers=True, pure=False) for w in workers
            ]:
                await _raise_if_stopped(future)

    async def play(
        self, plan: Plan, trial_keys: Iterator[TrialKey], session: str, record: Callable[[Trial], None]
    ) -> None:
        async with self._connected(plan) as (client, job, shipped):
            finished = await self._dask.Queue(batch.queue_name(job), client)
            dispatch = _Dispatch(plan, trial_keys, record, finished)
            sessions = (f"{session}-{job.id[:6]}b{number}" for number in count())
            try:
                while await dispatch.step(
                    sum((await _workers(client)).values()),
                    lambda some: client.submit(batch.play_batch, shipped, some, next(sessions), pure=False),
                ):
                    await dispatch.rest()
            finally:
                with suppress(OSError):
                    await self._dask.Event(batch.stop_name(job), client).set()
                    await dispatch.collect()


class _Dispatch:
    def __init__(
        self, plan: Plan, trial_keys: Iterator[TrialKey], record: Callable[[Trial], None], finished: Any
    ) -> None:
        self._plan, self._trial_keys, self._record, self._finished = plan, trial_keys, record, finished
        self._batches: dict[Any, list[TrialKey]] = {}
        self._out: set[TrialKey] = set()
        self._lost: deque[TrialKey] = deque()
        self._deaths: Counter[TrialKey] = Counter()
        self._unsent = len(plan.trial_keys)
        self._loop, self._batch_ended = asyncio.get_running_loop(), asyncio.Event()

    async def collect(self) -> None:
        for line in await self._finished.get(batch=True):
            trial = Trial.model_validate_json(line)
            if (
                trial_key := TrialKey(trial.task_id, trial.trial)
            ) in self._out:  # a worker given up for dead may still answer
                self._out.remove(trial_key)
                self._record(trial)

    async def step(self, threads: int, submit: Callable[[list[TrialKey]], Any]) -> bool:
        """Record what has come back and fill the free threads. False when nothing is left."""
        ended = [future for future in self._batches if future.done()]
        await self.collect()  # after looking, so that an ended batch has no trial still on its way
        for future in ended:
            await _raise_if_stopped(future)
            for trial_key in self._out.intersection(self._batches.pop(future)):
                self._deaths[trial_key] += 1
                if self._deaths[trial_key] >= MOST_DEATHS_PER_TRIAL:
                    raise FatalError(
                        f"Workers keep dying while playing {trial_key.task_id}, trial {trial_key.number + 1}."
                    )
                self._lost.append(trial_key)
        while len(self._batches) < threads and (some := self._next_batch(threads)):
            future = submit(some)
            future.add_done_callback(self._wake)
            self._batches[future] = some
            self._out.update(some)
        return bool(self._batches)

    async def rest(self) -> None:
        """Until a thread is free, or it is time to collect trials again."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._batch_ended.wait(), _SECONDS_BETWEEN_LOOKS)
        self._batch_ended.clear()

    def _wake(self, _: object) -> None:
        with suppress(RuntimeError):  # Dask calls this on a thread of its own, perhaps after the run has ended
            self._loop.call_soon_threadsafe(self._batch_ended.set)

    def _next_batch(self, threads: int) -> list[TrialKey]:
        if self._lost:
            lost = [self._lost.popleft() for _ in range(min(len(self._lost), self._plan.concurrency))]
            return [trial_key for trial_key in lost if trial_key in self._out] or self._next_batch(threads)
        # Batches shrink towards the end, so that the workers finish together. A budget keeps them small throughout.
        share = self._unsent // (2 * threads) if self._plan.settings.max_cost is None else 0
        size = max(min(share, _LARGEST_BATCH * self._plan.concurrency), self._plan.concurrency)
        some = list(islice(self._trial_keys, min(size, -(-len(self._plan.trial_keys) // threads))))
        self._unsent -= len(some)
        return some


async def _workers(client: Any) -> dict[str, int]:
    """Threads by worker, once there is one."""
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
