"""Ctrl-C and SIGTERM, held back or turned into a cancellation, so that paid work is saved before the program ends."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_ASLEEP = 0.2


def run_interruptibly(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that Ctrl-C or SIGTERM cancels.

    Raises KeyboardInterrupt once the cancelled work has cleaned up. A second signal does not wait for that.
    """

    async def guarded() -> T:
        loop = asyncio.get_running_loop()
        task = asyncio.current_task()
        assert task

        def cancel(*_: object) -> None:
            for number in _SIGNALS:
                signal.signal(number, signal.default_int_handler)
            loop.call_soon_threadsafe(task.cancel)

        def stay_awake() -> None:
            # A signal that lands on another thread, or just as the loop goes to sleep, is handled only once it wakes.
            loop.call_later(_SECONDS_ASLEEP, stay_awake)

        stay_awake()
        with _handling_signals(cancel):
            return await work

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """A list of the signals that arrive. They are only noted, so that a second Ctrl-C cannot cut the saving short."""
    requests: list[int] = []
    with _handling_signals(lambda number, _: requests.append(number)):
        yield requests


@contextmanager
def _handling_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    earlier = {number: signal.signal(number, handler) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, earlier_handler in earlier.items():
            signal.signal(number, earlier_handler)
