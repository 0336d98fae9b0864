"""Ctrl-C and SIGTERM, held back or turned into a cancellation, so that paid work is saved before the program ends."""

import asyncio
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_ASLEEP = 0.2


def run_interruptibly(work: Coroutine[Any, Any, T]) -> T:
    """Raises KeyboardInterrupt once the cancelled work has cleaned up. A second signal does not wait for that."""

    async def guarded() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task

        def cancel(*_: object) -> None:
            for number in _SIGNALS:
                signal.signal(number, signal.default_int_handler)
            loop.call_soon_threadsafe(task.cancel)

        def stay_awake() -> None:
            # A signal that lands on another thread, or just as the loop goes to sleep, is handled only once it wakes.
            loop.call_later(_SECONDS_ASLEEP, stay_awake)

        stay_awake()
        before = [signal.signal(number, cancel) for number in _SIGNALS]
        try:
            return await work
        finally:
            for number, handler in zip(_SIGNALS, before, strict=True):
                signal.signal(number, handler)

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Signals are only noted, so that a second Ctrl-C cannot cut the saving short."""
    requests: list[int] = []
    earlier = {number: signal.signal(number, lambda number, _: requests.append(number)) for number in _SIGNALS}
    try:
        yield requests
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
