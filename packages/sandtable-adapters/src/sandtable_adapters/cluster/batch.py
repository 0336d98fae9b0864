"""What runs on a worker: one batch of trials, on an event loop of its own."""

import asyncio
import contextvars
import pickle
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from sandtable_adapters.cluster.job import Job
from sandtable_engine.containment import seconds_overdue
from sandtable_engine.event_loop import run_to_end
from sandtable_engine.runs import LocalExecutor, Plan, StartingPoint, TrialKey, TurnLine
from sandtable_spec import SandtableError
from sandtable_spec.results import Trial
from sandtable_spec.settings import setting, settings_as_flags

_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_UNTIL_STUCK = 5

_this_thread = threading.local()


def open_job(pickled: bytes) -> Job:
    """The job, unpickled once on a worker for its batches to share."""
    job: Job = pickle.loads(pickled)
    return job


def check(job: Job) -> str | None:
    """Why this worker cannot play the job, if it cannot."""
    return play_batch(job, pickle.dumps({}), "")


def play_batch(job: Job, pickled_trials: bytes, session: str) -> str | None:
    """Play some trials, and return any reason to stop the run.

    Each model call and each trial is sent back as it ends, so that a worker's death loses none.
    """
    import distributed

    dask: Any = distributed
    client = dask.get_client()
    trials: dict[TrialKey, StartingPoint] = pickle.loads(pickled_trials)
    if trials:
        # Dask runs a task again when its worker dies. Only the run knows which of these trials are paid for already.
        claimed = dask.Event(f"sandtable-{session}", client)
        if claimed.is_set():
            return None
        claimed.set()
    ledger = _RemoteLedger(trials, dask.Queue(queue_name(job), client))
    stop = dask.Event(stop_name(job), client)
    own_task = dask.get_worker().state.tasks[dask.get_worker().get_current_task()]

    def should_stop() -> bool:
        return own_task.state == "cancelled" or bool(stop.is_set())  # Dask cancels it if the run's process dies

    try:
        with settings_as_flags(job.flags):
            if not should_stop():
                _play_watched(_plan_of(job), trials, session, ledger, should_stop)
    except SandtableError as error:
        return str(error)
    return None


class _RemoteLedger:
    """The run's ledger as a worker reaches it, through a Dask queue."""

    def __init__(self, trials: Mapping[TrialKey, StartingPoint], queue: Any) -> None:
        self._trials = trials
        self._queue = queue
        self._held: dict[tuple[str, int], list[str]] = {}

    def begin(self, key: TrialKey) -> StartingPoint:
        return self._trials[key]

    def note(self, line: TurnLine) -> None:
        # Each message is a round trip to the scheduler, so words alone wait for a model call to go with.
        self._held.setdefault(line.key, []).append(line.json().decode())
        if line.usage or line.start_afresh:
            self._queue.put({"turns": self._held.pop(line.key)})

    def record(self, trial: Trial) -> None:
        self._held.pop((trial.task_id, trial.trial), None)
        self._queue.put({"trial": trial.model_dump_json()})

    def send_the_rest(self) -> None:
        for key in list(self._held):
            self._queue.put({"turns": self._held.pop(key)})


def _play_watched(
    plan: Plan,
    trials: Mapping[TrialKey, StartingPoint],
    session: str,
    ledger: _RemoteLedger,
    should_stop: Callable[[], bool],
) -> None:
    """Play on another thread, which this one can stop, or give up on if the user's code blocks it."""
    cancel: Future[Callable[[], object]] = Future()
    ended: Future[None] = Future()

    async def play() -> None:
        task = asyncio.current_task()
        assert task
        cancel.set_result(lambda: task.get_loop().call_soon_threadsafe(task.cancel))
        try:
            await plan.check()
            await LocalExecutor().play(plan, iter(trials), session, ledger)
        finally:
            ledger.send_the_rest()
            await plan.close()

    def run() -> None:
        try:
            with suppress(asyncio.CancelledError):
                run_to_end(play())
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
    thread.start()
    is_cancelled = False
    while not wait([ended], _SECONDS_BETWEEN_LOOKS).done:
        is_stuck = seconds_overdue(thread) > _SECONDS_UNTIL_STUCK
        if not is_cancelled and (is_stuck or should_stop()):
            is_cancelled = True
            with suppress(RuntimeError):  # it has just ended
                cancel.result()()
        if is_stuck:
            raise SandtableError(f"An async agent or a handler blocked a worker for longer than {setting('timeout')}.")
    ended.result()


def _plan_of(job: Job) -> Plan:
    # Compiling a large world takes longer than a batch, so each thread keeps its last plan.
    if getattr(_this_thread, "job_id", None) != job.id:
        _this_thread.plan = job.plan()
        _this_thread.job_id = job.id
    plan: Plan = _this_thread.plan
    return plan


def queue_name(job: Job) -> str:
    """The name of the Dask queue that model calls and finished trials come back on."""
    return f"sandtable-{job.id}-trials"


def stop_name(job: Job) -> str:
    """The name of the Dask event that tells workers to stop."""
    return f"sandtable-{job.id}-stop"
