"""Keeping a user's code from ending or stalling the event loop that it shares with every other trial.

Code that blocks the loop cannot be cancelled. It can be interrupted by a signal, whose handler Python runs inside the
blocked code, and so in its context. That works only on the main thread, and not on Windows.
"""

import asyncio
import signal
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from sandtable_engine.errors import PlayError
from sandtable_engine.loading import users_traceback

# Ignored by default, so one that comes late does no harm.
_WAKE_UP = getattr(signal, "SIGURG", None)
_SECONDS_BETWEEN_LOOKS = 0.1


class Overdue(BaseException):
    """Ends code that blocks past its time limit. Not an Exception, so that the code's own `except` lets it through."""


@dataclass
class _Trial:
    task: asyncio.Task[Any] | None
    """The task that plays it, until it is over."""
    exit: BaseException | None = None


@dataclass(eq=False)
class _Limit:
    seconds: float
    deadline: float
    timer: asyncio.Timeout | None
    thread: int = field(default_factory=threading.get_ident)

    @property
    def seconds_overdue(self) -> float:
        return time.monotonic() - self.deadline

    def extend(self, seconds: float) -> None:
        self.deadline += seconds
        if self.timer and (when := self.timer.when()):
            with suppress(RuntimeError):  # it has expired
                self.timer.reschedule(when + seconds)


_trial: ContextVar[_Trial | None] = ContextVar("trial", default=None)
_limit: ContextVar[_Limit | None] = ContextVar("limit", default=None)
_limits: set[_Limit] = set()
_has_limits = threading.Event()
_cancel_wanted = threading.Event()


@contextmanager
def contained() -> Iterator[None]:
    """The scope of one trial. If a task that it starts calls `sys.exit()`, it ends with a PlayError.

    Left alone, asyncio would stop the whole loop.
    """
    loop = asyncio.get_running_loop()
    if not isinstance(loop.get_task_factory(), _TaskFactory):
        loop.set_task_factory(_TaskFactory(loop.get_task_factory()))
    task = asyncio.current_task()
    trial = _Trial(task)
    token = _trial.set(trial)
    try:
        yield
    finally:
        trial.task = None
        with suppress(ValueError):  # an abandoned trial is closed by the garbage collector, in another context
            _trial.reset(token)
        if task and trial.exit:
            task.uncancel()
            raise PlayError(f"a task that it started tried to exit:\n{users_traceback(trial.exit)}")


class _TaskFactory:
    """Makes a loop's tasks as it did before, but guards those that a trial starts."""

    def __init__(self, earlier: Any) -> None:
        self._earlier = earlier

    def __call__(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        trial = _trial.get()
        guarded = _guarded(coroutine, trial) if trial else coroutine
        if self._earlier:
            task: asyncio.Task[Any] = self._earlier(loop, guarded, **options)
        else:
            task = asyncio.Task(guarded, loop=loop, **options)
        if trial:
            task.add_done_callback(lambda _: coroutine.close())  # or one cancelled before it began would warn
        return task


async def _guarded(coroutine: Coroutine[Any, Any, Any], trial: _Trial) -> Any:
    try:
        return await coroutine
    except (SystemExit, GeneratorExit) as error:
        if trial.task and not trial.exit:
            trial.exit = error
            trial.task.cancel()
        raise asyncio.CancelledError from None


@contextmanager
def blocking_limit(seconds: float | None, timer: asyncio.Timeout | None = None) -> Iterator[None]:
    """Raise Overdue in code that still blocks after so many seconds. `timer` is the same limit on its awaits."""
    if seconds is None or _limit.get() in _limits:
        yield
        return
    limit = _Limit(seconds, time.monotonic() + seconds, timer)
    token = _limit.set(limit)
    _limits.add(limit)
    if prepare_to_interrupt():
        _has_limits.set()
    try:
        yield
    finally:
        _limits.discard(limit)
        with suppress(ValueError):
            _limit.reset(token)


def seconds_overdue(thread: threading.Thread) -> float:
    """How far past its limit the code on a thread is, or 0."""
    return max([0, *(limit.seconds_overdue for limit in list(_limits) if limit.thread == thread.ident)])


def prepare_to_interrupt() -> bool:
    """Get ready to interrupt code that blocks this thread, and say whether that can be done."""
    if _WAKE_UP is None or threading.current_thread() is not threading.main_thread():
        return False
    if signal.getsignal(_WAKE_UP) is not _interrupt:
        signal.signal(_WAKE_UP, _interrupt)
        threading.Thread(target=_watch_limits, name="sandtable watchdog", daemon=True).start()
    return True


def cancel_blocking_trial() -> None:
    """From another thread, cancel the trial that is blocking the main thread, if one is."""
    _cancel_wanted.set()
    _wake_main_thread()


def _watch_limits() -> None:
    while _has_limits.wait():
        _has_limits.clear()
        while _limits:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            if seconds_overdue(threading.main_thread()) > _SECONDS_BETWEEN_LOOKS:  # a free loop would have ended it
                _wake_main_thread()


def _wake_main_thread() -> None:
    if _WAKE_UP is not None:
        signal.pthread_kill(threading.main_thread().ident or 0, _WAKE_UP)


def _interrupt(*_: object) -> None:
    if _cancel_wanted.is_set():
        _cancel_wanted.clear()
        if (trial := _trial.get()) and trial.task:
            trial.task.cancel()
            raise asyncio.CancelledError
    limit = _limit.get()
    if limit is not None and limit in _limits and limit.seconds_overdue > 0:
        # The other trials could not run meanwhile, so they get that time back.
        held_up = limit.seconds + limit.seconds_overdue
        for other in list(_limits):
            if other is not limit and other.thread == limit.thread:
                other.extend(held_up)
        raise Overdue
