"""Ctrl-C and SIGTERM, held back or turned into a cancellation, so that paid work is saved before the program ends."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sandtable_engine.event_loop import handling_signals, run_to_end

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_TO_NOTICE = 10


def run_interruptibly(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that Ctrl-C or SIGTERM cancels.

    Raises KeyboardInterrupt once the cancelled work has cleaned up. A second signal does not wait for that.
    """

    async def guarded() -> T:
        with _exiting_if_stuck(asyncio.get_running_loop()):
            return await work

    return run_to_end(guarded(), _SIGNALS)


@contextmanager
def _exiting_if_stuck(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """The last resort, for code that no signal handler can reach, such as a call into C that never returns.

    Python writes each signal's number to a socket as it arrives, where another thread can read it.
    """
    listening, signals = socket.socketpair()
    signals.setblocking(False)

    def watch() -> None:
        with listening:
            while number := listening.recv(1):
                if number[0] in _SIGNALS and not _answers(loop):
                    os.write(2, b"Interrupted, with an agent or a handler stuck. What was played is in the journal.\n")
                    os._exit(130)

    threading.Thread(target=watch, daemon=True).start()
    earlier = signal.set_wakeup_fd(signals.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        signals.close()


def _answers(loop: asyncio.AbstractEventLoop) -> bool:
    answered = threading.Event()
    try:
        loop.call_soon_threadsafe(answered.set)
    except RuntimeError:
        return True
    return answered.wait(_SECONDS_TO_NOTICE) or not loop.is_running()


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """A list of the signals that arrive. They are only noted, so that a second Ctrl-C cannot cut the saving short."""
    requests: list[int] = []
    with handling_signals(_SIGNALS, lambda number, _: requests.append(number)):
        yield requests
