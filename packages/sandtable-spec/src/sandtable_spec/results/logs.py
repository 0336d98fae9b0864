"""What a run of production logs may claim. It has no tasks and no pass^k, only conversations that were clean or not."""

from typing import NamedTuple

from sandtable_spec.results.run import Results
from sandtable_spec.text import percent, plural


class CleanShare(NamedTuple):
    """How many conversations broke no hard rule, broke one, and could not be read or checked."""

    clean: int
    broken: int
    unknown: int

    @classmethod
    def of(cls, results: Results) -> "CleanShare":
        clean = sum(task.passes for task in results.tasks)
        return cls(clean, results.graded - clean, results.skipped)

    @property
    def total(self) -> int:
        return self.clean + self.broken + self.unknown

    @property
    def low(self) -> float:
        """The share that is known to be clean."""
        return self.clean / (self.total or 1)

    @property
    def high(self) -> float:
        """The share if every unknown conversation were clean too."""
        return (self.clean + self.unknown) / (self.total or 1)

    @property
    def figure(self) -> str:
        """`80.0%`, or `80.0% to 90.0%` while some are unknown."""
        if self.unknown:
            return f"{percent(self.low)} to {percent(self.high)}"
        return percent(self.low)

    def __str__(self) -> str:
        return f"{self.figure} of {plural(self.total, 'conversation')} clean"
