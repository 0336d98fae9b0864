"""One writer at a time. The system drops the lock when its process dies, so a kill leaves none behind."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sandtable_spec import SandtableError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    file = folder / ".lock"
    try:
        descriptor = _acquire(file)
    except (BlockingIOError, FileExistsError):
        raise SandtableError(
            f"{folder} is locked: another sandtable is writing to it. Wait for that to end, or give another -o."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        os.close(descriptor)


def _acquire(file: Path) -> int:
    if sys.platform == "win32":
        return os.open(file, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
    import fcntl

    while True:
        descriptor = os.open(file, os.O_CREAT | os.O_WRONLY, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        # With no link left, the last holder removed it between our opening and locking it.
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)
