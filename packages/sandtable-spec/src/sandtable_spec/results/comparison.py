"""A run set against a baseline."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, FiniteFloat

from sandtable_spec.results.bounds import Bounds
from sandtable_spec.results.record import Count, Omittable, Record, UnlessEmpty
from sandtable_spec.results.trial import Outcome

TaskStatus = Literal["broken", "worse", "fixed", "better", "not_graded", "added", "removed", "same"]
RecheckVerdict = Literal["broken", "noise", "open"]


class RunName(Record):
    """What identifies one of the two runs."""

    run_id: str
    agent: str
    user: str
    k: Count


class PassCount(Record):
    """How many of a task's graded trials passed."""

    passes: Count
    graded: Count
    skipped: UnlessEmpty[Count] = 0

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "PassCount":
        skipped = outcomes.count("skipped")
        return cls(passes=outcomes.count("passed"), graded=len(outcomes) - skipped, skipped=skipped)


class Recheck(PassCount):
    """The extra trials of a task that looked broken, and what they showed."""

    verdict: RecheckVerdict


class TaskComparison(Record):
    """How one task did in the baseline and in the current run."""

    id: str
    status: TaskStatus
    family: Omittable[str] = None
    before: Omittable[PassCount] = None
    after: Omittable[PassCount] = None
    recheck: Omittable[Recheck] = None
    changed: UnlessEmpty[list[str]] = Field(
        default_factory=list, description="What differs in the task itself, which leaves it out of the scores."
    )

    @property
    def recheck_in_words(self) -> str:
        """What the extra trials showed: `rechecked 3/3: noise`. Empty if there were none."""
        if self.recheck is None or not self.recheck.graded:
            return ""
        verdict = "undecided" if self.recheck.verdict == "open" else self.recheck.verdict
        return f"rechecked {self.recheck.passes}/{self.recheck.graded}: {verdict}"


class ScoreChange(Record):
    """pass^k in the baseline and in the current run."""

    k: Count
    before: FiniteFloat | None
    after: FiniteFloat | None
    before_bounds: Omittable[Bounds] = Field(default=None, description="If either run lacks a trial of a common task.")
    after_bounds: Omittable[Bounds] = None


class PairedDifference(Record):
    """The change in pass^1, paired by task, with its 95% interval."""

    mean: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat
    verdict: Literal["better", "worse", "unclear"]


class JudgedChange(Record):
    """The share of a judge's verdicts that were passes, in the baseline and in the current run."""

    criterion: Omittable[str] = Field(default=None, description="Its id. Left out for all the criteria together.")
    before: FiniteFloat | None
    after: FiniteFloat | None


class Comparison(Record):
    """A run compared with a baseline. It holds enough to be shown again without the baseline's file."""

    baseline: RunName
    current: RunName
    differences: list[str] = Field(default_factory=list, description="A different agent, caller or k, in words.")
    tasks: list[TaskComparison] = Field(default_factory=list, description="Broken first.")
    scored_tasks: Count = Field(default=0, description="Tasks graded in both runs and unchanged between them.")
    scores: list[ScoreChange] = Field(default_factory=list, description="pass^1 and pass^k over the scored tasks.")
    difference: Omittable[PairedDifference] = None
    judged: UnlessEmpty[list[JudgedChange]] = Field(default_factory=list, description="It fails no gate.")

    @property
    def broken(self) -> list[str]:
        return [task.id for task in self.tasks if task.status == "broken"]
