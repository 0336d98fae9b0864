"""Running a coroutine from sync code, on an event loop that always comes to an end."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from sandtable_engine.containment import cancel_blocking_trial, prepare_to_interrupt
from sandtable_engine.errors import PlayError
from sandtable_engine.loading import users_traceback
from sandtable_spec import SandtableError

T = TypeVar("T")

_SECONDS_ASLEEP = 0.2
_SECONDS_UNTIL_BLOCKED = 0.5
_SECONDS_TO_SHUT_DOWN = 3


def run_to_end(work: Coroutine[Any, Any, T], signals: Sequence[int] | None = None) -> T:
    """Like `asyncio.run`, but no stuck task or thread keeps it from returning.

    One of `signals`, by default Ctrl-C, cancels the work. KeyboardInterrupt is raised once that has cleaned up, or at a
    second signal.
    """
    if _has_running_loop():
        return asyncio.run(work)  # for its error
    if signals is None:
        is_main = threading.current_thread() is threading.main_thread()
        is_unclaimed = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        signals = [signal.SIGINT] if is_main and is_unclaimed else []
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_DaemonThreads())
    asyncio.set_event_loop(loop)
    task = loop.create_task(work)
    interrupted = threading.Event()

    def cancel(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.default_int_handler)
        interrupted.set()
        loop.call_soon_threadsafe(task.cancel)
        if prepare_to_interrupt():
            threading.Thread(target=_keep_unblocked, args=(loop,), daemon=True).start()

    def stay_awake() -> None:
        # A signal that lands on another thread, or just as the loop goes to sleep, is handled only once it wakes.
        loop.call_later(_SECONDS_ASLEEP, stay_awake)

    stay_awake()
    with handling_signals(signals, cancel):
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if interrupted.is_set():
                raise KeyboardInterrupt from None
            raise
        except SystemExit as error:
            raise SandtableError(
                f"Stopped, because code tried to exit the program:\n{users_traceback(error)}"
            ) from None
        finally:
            _shut_down(loop)


@contextmanager
def handling_signals(signals: Sequence[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    """A context in which these signals go to `handler`."""
    earlier = {number: signal.signal(number, handler) for number in signals}
    try:
        yield
    finally:
        for number, earlier_handler in earlier.items():
            signal.signal(number, earlier_handler)


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _keep_unblocked(loop: asyncio.AbstractEventLoop) -> None:
    """Until the loop is closed, cancel any trial that blocks it."""
    with suppress(RuntimeError):
        while True:
            answered = threading.Event()
            loop.call_soon_threadsafe(loop.call_later, _SECONDS_ASLEEP, answered.set)
            if not answered.wait(_SECONDS_UNTIL_BLOCKED) and not loop.is_closed():
                cancel_blocking_trial()


def _shut_down(loop: asyncio.AbstractEventLoop) -> None:
    try:
        _cancel_and_wait(loop)
        # A user's HTTP client may outlive this loop. It drops a closed connection, and would trip over an open one.
        for transport in list(getattr(loop, "_transports", {}).values()):
            transport.abort()
        closing = loop.create_task(loop.shutdown_asyncgens())
        loop.run_until_complete(asyncio.wait([closing], timeout=_SECONDS_TO_SHUT_DOWN))
    finally:
        asyncio.set_event_loop(None)
        loop.close()


def _cancel_and_wait(loop: asyncio.AbstractEventLoop) -> None:
    if not (tasks := asyncio.all_tasks(loop)):
        return
    for task in tasks:
        task.cancel()
    waiting = loop.create_task(asyncio.wait(tasks, timeout=_SECONDS_TO_SHUT_DOWN))
    while not waiting.done():
        with suppress(SystemExit):  # other trials may try to exit too, and what is finished must still be saved
            loop.run_until_complete(waiting)


class _DaemonThreads(ThreadPoolExecutor):
    """The executor behind `asyncio.to_thread`. Python would wait for ever, at exit, for a stuck thread of a pool."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if not future.set_running_or_notify_cancel():
                return
            try:
                future.set_result(function(*arguments, **keywords))
            except GeneratorExit as error:  # thrown into whoever awaits it, it would close them
                future.set_exception(PlayError(users_traceback(error)))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future
