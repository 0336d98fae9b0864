"""The folder that relative paths start from, which stays put when an agent or a handler calls `os.chdir`.

Paths are passed around as they were given, so that messages show them that way. `fixed` is for where one is used.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_start: ContextVar[Path | None] = ContextVar("start_folder", default=None)


@contextmanager
def paths_fixed() -> Iterator[None]:
    """A context in which relative paths start from the folder that is current now, unless an outer one says another."""
    start = _start.get()
    with suppress(FileNotFoundError):  # the current folder is deleted, so only full paths work anyway
        start = start or Path.cwd()
    token = _start.set(start)
    try:
        yield
    finally:
        _start.reset(token)


def fixed(path: str | os.PathLike[str]) -> Path:
    """The file that a path meant at the start."""
    return Path(_start.get() or "", path)
