"""A file of JSON lines that only grows, so that what was paid for is on disk the moment it arrives."""

import os
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError

from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.start_folder import fixed

T = TypeVar("T")

# A killed process loses no written line. Syncing is for a power cut, which then costs at most this much work.
_SECONDS_BETWEEN_SYNCS = 1.0
_BLOCK_BYTES = 1 << 16


def read_journal(file: Path, parse: Callable[[bytes], T], what: str, fix: str) -> Iterator[T]:
    """A journal's whole lines, or none if there is no such file. `what` and `fix` word a damaged line's error."""
    with suppress(FileNotFoundError), fixed(file).open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.endswith(b"\n") and line.strip():  # a kill can leave the last line half written
                try:
                    yield parse(line.removeprefix(BOM_UTF8))  # an editor may have added one
                except ValidationError:
                    raise InputError([Problem(str(file), number, f"this line is not {what}.", fix)]) from None


class JournalTail(Generic[T]):
    """A journal that another process is writing. It is not held open, since Windows could then not delete it."""

    def __init__(self, file: Path, parse: Callable[[bytes], T]) -> None:
        self._file = fixed(file)
        self._parse = parse
        self._position = 0

    def rewind(self) -> None:
        self._position = 0

    def new_lines(self) -> Iterator[T]:
        """The whole lines since the last time. A damaged one is left for whoever loads the run to report."""
        with suppress(FileNotFoundError), self._file.open("rb") as lines:
            if lines.seek(0, os.SEEK_END) < self._position:
                self.rewind()  # it has been written anew
            lines.seek(self._position)
            for line in lines:
                if not line.endswith(b"\n"):
                    return
                self._position += len(line)
                with suppress(ValidationError):
                    yield self._parse(line)


class Journal:
    """A journal that is open for appending. Opening one cuts off a half-written last line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._synced = 0.0
        self._file = fixed(path).open("a+b", buffering=0)
        self._size = self._file.truncate(self._end_of_last_whole_line())

    def _end_of_last_whole_line(self) -> int:
        end = self._file.tell()
        while end > 0:
            start = self._file.seek(max(end - _BLOCK_BYTES, 0))
            newline = self._file.read(end - start).rfind(b"\n")
            if newline >= 0:
                return start + newline + 1
            end = start
        return 0

    def append(self, json: bytes) -> None:
        """Write one line. If the disk takes only part of it, that part is cut off again."""
        line = json + b"\n"
        try:
            while line:
                written = self._file.write(line)
                line = line[written:]
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            self._file.truncate(self._size)
            raise SandtableError(f"Cannot write {self._path}: {error.strerror}.") from None
        self._size += len(json) + 1

    def close(self) -> None:
        self._file.close()
