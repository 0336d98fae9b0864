"""Making sure that the user's code works on the trial's own database."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any
from urllib.parse import unquote

from sandtable_adapters.backends.worker.errors import Misconfigured
from sandtable_adapters.backends.worker.importing import is_own


class DatabaseWatch:
    """A watch on the variable that names the database, and on the SQLite files that are opened.

    `readers` has the modules that read the variable as they were imported. They have kept its value, so each trial
    must import them afresh.
    """

    def __init__(self, variable: str | None, seed_file: str | None) -> None:
        self.readers: set[str] = set()
        self._variable = variable
        self._seed_file = seed_file
        self._database: str | None = None
        self._was_read = False
        self._is_in_call = False
        self._other_file: str | None = None
        self._refusal: Misconfigured | None = None
        if variable:
            self._watch_reads()
        if seed_file:
            sys.addaudithook(self._audit)

    def name_database(self, database: str | None) -> None:
        if self._variable and database:
            self._database = database
            os.environ[self._variable] = database

    def check_variable(self) -> None:
        """Raise Misconfigured if the user's code has put another database in the variable."""
        if self._variable and self._unwatched(os.environ, self._variable) != self._database:
            advice = "Set it only if it is not set, as os.environ.setdefault does."
            raise Misconfigured(f"its code sets ${self._variable}, and so leaves the trial's database.\n{advice}")

    @contextmanager
    def during_call(self) -> Iterator[None]:
        """Raise Misconfigured if a call turns to the wrong database, even if the tool has caught the error."""
        self._is_in_call = True
        try:
            if self._other_file and not self._was_read:
                raise self._wrong_file(self._other_file)
            yield
        finally:
            self._is_in_call = False
            if self._refusal:
                raise self._refusal
        self.check_variable()

    def _watch_reads(self) -> None:
        environ = type(os.environ)
        self._unwatched = environ.__getitem__

        def read(mapping: Any, name: str) -> Any:
            if name == self._variable:
                self._note_read(sys._getframe(1))
            return self._unwatched(mapping, name)

        environ.__getitem__ = read  # type: ignore[method-assign]

    def _note_read(self, frame: FrameType | None) -> None:
        self._was_read = True
        is_by_name = True
        modules: list[dict[str, Any]] = []
        while frame:
            if not modules and frame.f_code.co_name in ("__iter__", "copy"):
                is_by_name = False
            if frame.f_code.co_name == "<module>":
                modules.append(frame.f_globals)
            frame = frame.f_back
        # Many libraries copy the whole environment as they are imported, and care for nothing in it.
        *imported, _main = modules or [{}]
        if is_by_name or not imported or is_own(imported[0].get("__file__")):
            self.readers.update(str(module.get("__name__")) for module in modules)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "sqlite3.connect":
            return
        file = os.fsdecode(arguments[0])
        if file.startswith("file:"):
            file = unquote(file.removeprefix("file:").partition("?")[0])
        if file in ("", ":memory:"):
            return
        is_the_seed = False
        with suppress(OSError):
            is_the_seed = os.path.samefile(file, self._seed_file or "")  # noqa: PTH121
        if is_the_seed or (self._is_in_call and not self._was_read):
            self._refusal = self._wrong_file(file)
            raise self._refusal
        self._other_file = file

    def _wrong_file(self, file: str) -> Misconfigured:
        advice = 'Under "env", name the variable that your code takes its database from.'
        message = f"its code opens {file}, and not the trial's own database, which ${self._variable} names.\n{advice}"
        return Misconfigured(message, "database")
