"""A thread for blocking code that may never return."""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Returned = TypeVar("Returned")


class OwnThread:
    """Runs jobs one by one on the same thread. Unlike an executor's it is a daemon, so a hung job cannot block exit."""

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.busy = False
        """A job has not returned yet, though whoever waited for it may have given up."""
        threading.Thread(target=contextvars.copy_context().run, args=(self._work,), name=name, daemon=True).start()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    async def run(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        loop, done = asyncio.get_running_loop(), asyncio.Event()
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
