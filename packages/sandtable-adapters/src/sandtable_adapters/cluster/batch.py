"""What runs on a worker: one batch of trials, on an event loop of its own."""

import asyncio
import pickle
import threading
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from sandtable_adapters.cluster.job import Job
from sandtable_engine.runs import LocalExecutor, Plan, TrialKey
from sandtable_spec import SandtableError
from sandtable_spec.results import Trial
from sandtable_spec.settings import settings_as_flags

_this_thread = threading.local()


def open_job(pickled: bytes) -> Job:
    """The job, unpickled once on a worker for its batches to share."""
    job: Job = pickle.loads(pickled)
    return job


def check(job: Job) -> str | None:
    """Why this worker cannot play the job, if it cannot."""
    return play_batch(job, (), "")


def play_batch(job: Job, trial_keys: Sequence[TrialKey], session: str) -> str | None:
    """Play some trials, and return any reason to stop the run.

    Each trial is sent back as it ends, so that a worker's death loses none.
    """
    import distributed

    dask: Any = distributed
    client = dask.get_client()
    if trial_keys:
        # Dask runs a task again when its worker dies. Only the run knows which of these trials are paid for already.
        claimed = dask.Event(f"sandtable-{session}", client)
        if claimed.is_set():
            return None
        claimed.set()
    finished = dask.Queue(queue_name(job), client)
    stop = dask.Event(stop_name(job), client)

    def send(trial: Trial) -> None:
        finished.put(trial.model_dump_json())

    async def play(plan: Plan) -> None:
        until_stopped = takewhile(lambda _: not stop.is_set(), trial_keys)
        try:
            await plan.check()
            await LocalExecutor().play(plan, until_stopped, session, send)
        finally:
            await plan.close()

    try:
        with settings_as_flags(job.flags):
            asyncio.run(play(_plan_of(job)))
    except SandtableError as error:
        return str(error)
    return None


def _plan_of(job: Job) -> Plan:
    # Compiling a large world takes longer than a batch, so each thread keeps its last plan.
    if getattr(_this_thread, "job_id", None) != job.id:
        _this_thread.plan = job.plan()
        _this_thread.job_id = job.id
    plan: Plan = _this_thread.plan
    return plan


def queue_name(job: Job) -> str:
    """The name of the Dask queue that finished trials come back on."""
    return f"sandtable-{job.id}-trials"


def stop_name(job: Job) -> str:
    """The name of the Dask event that tells workers to start no more trials."""
    return f"sandtable-{job.id}-stop"
