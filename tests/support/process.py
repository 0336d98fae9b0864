"""Running the real program, for tests of signals, kills and pipes."""

import subprocess
import sys
import time

PROGRAM = [sys.executable, "-m", "sandtable_cli"]


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)


def whole_lines(file):
    """The lines that have been written to their end; none if the file is not there."""
    try:
        return file.read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return []
