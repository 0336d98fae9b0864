"""Running several pieces of work at once, as tasks or on a thread."""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, Generic, TypeVar

Returned = TypeVar("Returned")
Job = TypeVar("Job")

_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_TO_START_ALL = 0.2


async def run_concurrently(coroutines: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run coroutines at once. The first error cancels the rest, and is raised as itself and not in a group."""
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in coroutines:
                group.create_task(coroutine)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class WorkerPool(Generic[Job]):
    """Tasks that each take one job after another. How many there may be can change as they work.

    `take` gives the next job, or None if there is none just now. `gap` is the seconds between two workers' starts.
    """

    def __init__(
        self,
        take: Callable[[], Job | None],
        do: Callable[[Job], Awaitable[None]],
        size: Callable[[], int],
        gap: float = 0,
    ) -> None:
        self._take = take
        self._do = do
        self._size = size
        self._gap = gap
        self._workers: set[asyncio.Task[None]] = set()
        self._errors: list[BaseException] = []
        self._has_run_dry = False
        self._needs_a_look = asyncio.Event()

    async def run(self) -> None:
        """Work until no job is left or under way, or until one raises. Call `cancel` afterwards, however it ends."""
        while True:
            self._top_up()
            self._needs_a_look.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_BETWEEN_LOOKS):
                    await self._needs_a_look.wait()
            if self._errors:
                raise self._errors[0]
            if not self._workers:
                return

    async def cancel(self, timeout: float | None = None) -> None:
        """Cancel the jobs under way, and wait for them to end."""
        for worker in self._workers:
            worker.cancel()
        if self._workers:
            await asyncio.wait(self._workers, timeout=timeout)

    def _top_up(self) -> None:
        wanted = self._size() - len(self._workers)
        if self._has_run_dry:
            wanted = min(wanted, 1)  # one is enough to find out whether there are jobs again
        for number in range(wanted):
            delay = number * min(self._gap, _SECONDS_TO_START_ALL / wanted)
            worker = asyncio.create_task(self._work(delay))
            worker.add_done_callback(self._ended)
            self._workers.add(worker)

    async def _work(self, delay: float) -> None:
        await asyncio.sleep(delay)
        while len(self._workers) <= self._size():
            job = self._take()
            self._has_run_dry = job is None
            if job is None:
                break
            await self._do(job)
            await asyncio.sleep(0)  # a job may never wait, and an interrupt needs a moment to land
        self._workers.discard(asyncio.current_task())  # at once, so that no more leave than are too many

    def _ended(self, worker: asyncio.Task[None]) -> None:
        self._workers.discard(worker)
        if worker.cancelled():
            self._errors.append(asyncio.CancelledError())
        elif error := worker.exception():
            self._errors.append(error)
        if self._errors or not self._workers:
            self._needs_a_look.set()


class OwnThread:
    """A thread that runs blocking jobs one by one.

    Unlike an executor's thread it is a daemon, so a job that never returns cannot keep the program from exiting.
    """

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.busy = False
        """A job has not returned yet, though whoever waited for it may have given up."""
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._work,), name=name, daemon=True).start()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    async def run(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        """Call a function on the thread, and wait for what it returns or raises."""
        loop = asyncio.get_running_loop()
        done = asyncio.Event()
        # Not a future: one cannot carry StopIteration, and its waiter would hang.
        returned: list[Returned] = []
        raised: list[BaseException] = []

        def job() -> None:
            try:
                returned.append(function(*arguments))
            except BaseException as error:
                raised.append(error)
            self.busy = False
            with contextlib.suppress(RuntimeError):  # the run is over and its loop is closed
                loop.call_soon_threadsafe(done.set)

        self.busy = True
        self._jobs.put(job)
        await done.wait()
        if raised:
            raise raised[0]
        return returned[0]

    def retire(self, last_job: Callable[[], object] | None = None) -> None:
        """Let the thread end once it is free. Nobody waits for `last_job`, or hears of its errors."""

        def job() -> None:
            with contextlib.suppress(Exception):
                if last_job:
                    last_job()

        self._jobs.put(job)
        self._jobs.put(None)
