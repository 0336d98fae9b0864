"""What is known of a score while trials are missing, and how that is said."""

from pydantic import Field, FiniteFloat

from sandtable_spec.results.record import Count, Record
from sandtable_spec.text import percent, plural


class Bounds(Record):
    """The lowest and highest that a score could be once every missing trial is graded."""

    low: FiniteFloat
    high: FiniteFloat
    tasks: Count = Field(description="How many tasks the score so far rests on.")
    of: Count | None = Field(description="How many it will rest on. Null for a shard that did not store the number.")

    @property
    def basis(self) -> str:
        """The tasks that the score rests on, in words: `3 of 7 tasks`."""
        if self.of is None:
            return plural(self.tasks, "task")
        return f"{self.tasks} of {plural(self.of, 'task')}"

    @property
    def exact(self) -> float | None:
        """The score, if no missing trial can change it."""
        return self.low if self.low == self.high else None

    @property
    def span(self) -> str:
        """The two ends, in words: `42.9% to 100.0%`, or one figure if they are the same."""
        if self.low == self.high:
            return percent(self.low)
        return f"{percent(self.low)} to {percent(self.high)}"

    @property
    def prospect(self) -> str:
        """Where the score can end, in words: `could still be 42.9% to 100.0%`."""
        if self.low == self.high:
            return f"will end at {self.span}"
        return f"could still be {self.span}"


def score_in_words(rate: float | None, bounds: Bounds | None) -> str:
    """A score with all that must be said beside it: `75.0% (on 4 of 6 tasks; could still be 50.0% to 83.3%)`."""
    if bounds is None:
        return percent(rate)
    if rate is None and bounds.tasks:  # it is withheld as biased
        return bounds.span
    return f"{percent(rate)} (on {bounds.basis}; {bounds.prospect})"


def meets(rate: float | None, least: float) -> bool:
    """Whether a rate reaches a threshold, allowing for float noise. An unknown rate does not."""
    return rate is not None and rate >= least - 1e-9
