"""The errors that a user can cause, and can fix."""

from collections.abc import Iterable
from dataclasses import dataclass


class SandtableError(Exception):
    """The job could not be done. The message says why, and is meant to be shown without a traceback."""


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong, or doubtful, in a user's file."""

    file: str
    line: int | None
    message: str
    fix: str | None = None

    def __str__(self) -> str:
        place = self.file
        if self.line is not None:
            place += f":{self.line}"
        if self.fix:
            return f"{place}: {self.message}\n  {self.fix}"
        return f"{place}: {self.message}"


class InputError(SandtableError):
    """A file cannot be used. Holds every problem found in it, so that one pass can fix them all."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
