"""The runs in a folder over time, as `history` shows them."""

from typing import Literal, NamedTuple

from pydantic import Field

from sandtable_spec.results import Bounds, Omittable, Record

RunKind = Literal["trials", "logs", "replayed", "shard"]
"""Whole trials; graded logs; trials that began with a stored conversation; or one part of a split run."""
TaskState = Literal["passed", "flaky", "failed", "unknown"]


class TaskCell(NamedTuple):
    """How one task did in one run."""

    passes: int
    graded: int
    k: int
    edition: str
    """A hash of the task and its grading, which changes when either is edited."""

    @property
    def state(self) -> TaskState:
        """A task that has only passed is `unknown` until it has all its trials."""
        if self.passes < self.graded:
            return "flaky" if self.passes else "failed"
        return "passed" if self.graded >= self.k else "unknown"


class PastRun(Record):
    """One run, without its trials."""

    number: int = Field(default=0, description="Its place among its domain's runs, from 1 for the oldest.")
    path: str
    report: Omittable[str] = None
    run_id: str
    started_at: str
    domain: str
    agent: str
    agent_version: str | None = Field(
        description="The version that it was given, or else a hash of its code or prompt."
    )
    user: str
    k: int
    kind: RunKind
    tasks: int
    is_subset: bool
    score: float | None = Field(description="pass^k. Null for logs.")
    bounds: Omittable[Bounds] = Field(default=None, description="If it is incomplete.")
    score_in_words: str
    cost_usd: float | None
    notes: list[str] = Field(description="Why its score cannot be read like that of the run before.")
    suite: str = Field(description="A hash of its tasks and their grading.")
    cells: dict[str, TaskCell] = Field(exclude=True)

    @property
    def is_in_trend(self) -> bool:
        return self.kind == "trials"

    @property
    def series(self) -> tuple[str, str, int]:
        """What two runs must share, besides their `suite`, for their scores to measure the same thing."""
        return self.agent, self.user, self.k

    def standing(self, task: str) -> str:
        """How a task does with this run's setup, where that is no change: `still fails with careless (pass^4, …)`."""
        verdict = "passes" if self.cells[task].state == "passed" else "fails"
        return f"still {verdict} with {self.agent} (pass^{self.k}, caller {self.user})"

    @property
    def exact_score(self) -> float | None:
        """The score, if no missing trial could change it."""
        return self.bounds.exact if self.bounds else self.score


class TaskChange(Record):
    """A task's verdict changing from one run to a later one. Runs are given by their numbers."""

    task: str
    kind: Literal["broke", "became flaky", "fixed", "now fails", "now passes"] = Field(
        description="The last two are for runs that did not set the agent the same test."
    )
    run: int
    since: int
    before: str = Field(description="Passes out of graded trials: `4/4`.")
    after: str
    differences: list[str] = Field(description="What else differs between the two runs.")

    @property
    def evidence(self) -> str:
        """The change in words: `0/4, from 4/4 in run 7; k was 2`."""
        return "; ".join([f"{self.after}, from {self.before} in run {self.since}", *self.differences])


class DomainHistory(Record):
    """One domain's runs and the changes in its tasks, both oldest first."""

    domain: str
    runs: list[PastRun]
    changes: list[TaskChange]

    def run(self, number: int) -> PastRun:
        return self.runs[number - 1]

    def contrary_run(self, change: TaskChange) -> PastRun | None:
        """The task's latest run, if it has the opposite verdict and another setup, for which that is no change."""
        changed = self.run(change.run)
        for run in reversed(self.runs[change.run :]):
            cell = run.cells.get(change.task)
            if not run.is_in_trend or cell is None or cell.state == "unknown":
                continue
            is_opposite = (cell.state == "passed") != (changed.cells[change.task].state == "passed")
            return run if is_opposite and run.series != changed.series else None
        return None


class PassedOver(Record):
    """A file that is not listed as a run."""

    path: str
    why: str


class History(Record):
    """All that a folder holds. The domain that was run last comes last."""

    folder: str
    domains: list[DomainHistory]
    unreadable: list[PassedOver]
    copies: list[PassedOver]
