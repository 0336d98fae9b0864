"""What runs on a worker: one batch of trials, on an event loop of its own."""

import asyncio
import pickle
import threading
from collections.abc import Awaitable, Sequence
from itertools import takewhile
from typing import Any

from sandtable_adapters.cluster.job import Job
from sandtable_engine.runs import LocalExecutor, Plan, TrialKey
from sandtable_spec import SandtableError
from sandtable_spec.results import Trial

_this_thread = threading.local()


def open_job(pickled: bytes) -> Job:
    job: Job = pickle.loads(pickled)
    return job


def check(job: Job) -> str | None:
    """Why this worker cannot play the job, if it cannot."""
    return play_batch(job, (), "")


def play_batch(job: Job, trial_keys: Sequence[TrialKey], session: str) -> str | None:
    """Send each trial home as it ends, so that a worker's death loses none. Returns any reason to stop the run."""
    import distributed

    dask: Any = distributed
    client = dask.get_client()
    if trial_keys:
        # Dask runs a task again when its worker dies. Only the run knows which of these trials are paid for already.
        claimed = dask.Event(f"sandtable-{session}", client)
        if claimed.is_set():
            return None
        claimed.set()
    finished, stop = dask.Queue(queue_name(job), client), dask.Event(stop_name(job), client)

    def send(trial: Trial) -> None:
        finished.put(trial.model_dump_json())

    async def play(plan: Plan) -> None:
        await plan.check()
        await LocalExecutor().play(plan, takewhile(lambda _: not stop.is_set(), trial_keys), session, send)

    try:
        # Compiling a large world takes longer than a batch, so each thread keeps its last plan.
        if getattr(_this_thread, "job_id", None) != job.id:
            _this_thread.plan, _this_thread.job_id = job.plan(), job.id
        asyncio.run(_closing(_this_thread.plan, play(_this_thread.plan)))
    except SandtableError as error:
        return str(error)
    return None


async def _closing(plan: Plan, work: Awaitable[None]) -> None:
    try:
        await work
    finally:
        await plan.close()


def queue_name(job: Job) -> str:
    return f"sandtable-{job.id}-trials"


def stop_name(job: Job) -> str:
    return f"sandtable-{job.id}-stop"
