"""Running a program and reading what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DATA = Path(os.environ.get("SANDTABLE_TEST_DATA", ROOT.parent / "shared" / "data"))
"""Other people's files, which the project does not ship."""
SANDTABLE = Path(sys.executable).with_name("sandtable")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(*command, env=None, cwd=None, codes=(0, 1)) -> Cost:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=env, cwd=cwd)
        _, status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            output.seek(0)
            sys.exit(f"{command} exited {process.returncode}:\n{output.read().decode()[-3000:]}")
    return Cost(wall, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def best_of(times, *command, **options) -> Cost:
    """The least of each figure: noise only ever adds."""
    costs = [measure(*command, **options) for _ in range(times)]
    return Cost(
        wall=min(cost.wall for cost in costs),
        cpu=min(cost.cpu for cost in costs),
        megabytes=min(cost.megabytes for cost in costs),
    )


def row(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title, *headings) -> None:
    print(f"\n{title}\n")
    row(*headings)
    row(*["---"] * len(headings))
