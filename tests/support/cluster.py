"""A real Dask cluster on loopback, started as a user would start one."""

import json
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

from support.process import wait_until

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(folder, workers=2, **worker_options):
    """Yields the address and the workers' processes. They run in `folder`, away from the domain's files."""
    folder.mkdir()
    processes = []

    def dask(*arguments, **options):
        command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, **options))

    try:
        announced = folder / "scheduler.json"
        dask("scheduler", "--port", "0", "--scheduler-file", announced)
        wait_until(lambda: announced.exists() and announced.read_text().endswith("}"))
        address = json.loads(announced.read_text())["address"]
        for _ in range(workers):
            dask("worker", address, "--nthreads", "1", "--no-nanny", **worker_options)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
