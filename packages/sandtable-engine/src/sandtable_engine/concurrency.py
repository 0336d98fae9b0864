"""Running several pieces of work at once, as tasks or on a thread."""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

Returned = TypeVar("Returned")


async def run_concurrently(coroutines: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run coroutines at once. The first error cancels the rest, and is raised as itself and not in a group."""
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in coroutines:
                group.create_task(coroutine)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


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
