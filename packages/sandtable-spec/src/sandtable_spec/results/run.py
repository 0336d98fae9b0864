"""A whole run, as `results.json` holds it."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field, FiniteFloat

from sandtable_spec.results.attribution import Owner, PutBackCount
from sandtable_spec.results.backend import BackendRecord
from sandtable_spec.results.bounds import Bounds, meets
from sandtable_spec.results.comparison import Comparison
from sandtable_spec.results.packing import Trials
from sandtable_spec.results.prompts import Prompts
from sandtable_spec.results.record import Count, Milliseconds, Omittable, Record, UnlessEmpty
from sandtable_spec.results.trial import CheckKind, Trial
from sandtable_spec.results.usage import Side, Tokens, Usage

FORMAT_VERSION = 1
STOPPED = "The run was stopped during this conversation."
"""The error of each trial in `part_played`."""
UNTAGGED = "untagged"
"""The tag that tasks with none are scored under."""

TaskVerdict = Literal["passed", "failed", "flaky", "skipped", "partly_played", "not_played"]


class Interval(Record):
    """A 95% confidence interval."""

    low: FiniteFloat
    high: FiniteFloat


class Quotation(Record):
    """The document that an item was drawn from, and the words there that it rests on."""

    file: str = ""
    quote: Omittable[str] = None


class TwinOrigin(Record):
    """The task that a twin was made from, and how."""

    of: str
    kind: str
    rule: Omittable[str] = None


class TaskResult(Record):
    """One task's trials, with their counts and its verdict."""

    id: str
    description: str = ""
    tags: list[str] = Field(default_factory=list)
    critical: UnlessEmpty[bool] = False
    family: Omittable[str] = Field(default=None, description="The template or task that it comes from in the end.")
    twin: Omittable[TwinOrigin] = None
    reference_calls: UnlessEmpty[Count] = Field(default=0, description="How many calls its reference makes.")
    passes: Count = 0
    graded: Count = 0
    skipped: Count = 0
    verdict: TaskVerdict = "not_played"
    interval: Interval | None = None
    inputs: str = Field(default="", description="Hash of the prompts, tools and world.")
    grading: str = Field(default="", description="Hash of the expectations and rules.")
    input_parts: dict[str, str] = Field(default_factory=dict, description="A hash for each part of `inputs`.")
    players_read: Omittable[str] = Field(
        default=None, description="Hash of its reference and its script, where a player reads those for itself."
    )
    trials: Trials = Field(default_factory=Trials)


class TaskName(Record):
    """A task of the domain that a run does not have."""

    id: str
    description: UnlessEmpty[str] = ""
    critical: UnlessEmpty[bool] = False


class LeftOut(Record):
    """The domain's tasks that were not chosen for a run."""

    count: Count
    tasks: list[TaskName] = Field(description="The first of them, critical ones first.")


class FailureMode(Record):
    """A check that failed, with how often and in which tasks."""

    id: str
    kind: CheckKind
    count: Count
    tasks: list[str]
    example: str = ""


class TagScore(Record):
    """The scores of the tasks that have one tag."""

    tag: str
    tasks: Count = Field(description="Those with a graded trial.")
    pass_hat1: FiniteFloat | None
    pass_hat_k: FiniteFloat | None
    pass_hat1_bounds: Omittable[Bounds] = None
    pass_hat_k_bounds: Omittable[Bounds] = None


class SoftRate(Record):
    """How often a soft rule was broken, out of the trials that it applied to."""

    id: str
    description: str = ""
    tool: Omittable[str] = None
    applied: Count = 0
    broken: Count = 0
    could_not_tell: UnlessEmpty[Count] = Field(default=0, description="Trials that are not among `applied`.")
    rate: FiniteFloat | None = None
    tasks: list[str] = Field(default_factory=list, description="Tasks with a trial that broke it.")
    example: Omittable[str] = None


class RuleCount(Record):
    """How many of one task's trials put a rule to the test, and how many broke it."""

    checked: Count = 0
    broken: Count = 0
    could_not_tell: UnlessEmpty[Count] = 0


class RuleCoverage(Record):
    """How many trials put a rule to the test, and how many broke it."""

    id: str
    description: str = ""
    kind: str = ""
    tool: Omittable[str] = None
    soft: UnlessEmpty[bool] = False
    source: Omittable[Quotation] = None
    checked: Count = 0
    broken: Count = 0
    could_not_tell: UnlessEmpty[Count] = Field(default=0, description="Trials that are not among `checked`.")
    tasks: dict[str, RuleCount] = Field(default_factory=dict, description="Trials, by the tasks where it came up.")


class Coverage(Record):
    """Which of the domain's rules and tools the run exercised."""

    rules: list[RuleCoverage] = Field(default_factory=list)
    tools: list[str] = Field(default_factory=list)
    tools_never_called: list[str] = Field(default_factory=list)
    unknown_tools: UnlessEmpty[dict[str, Count]] = Field(
        default_factory=dict, description="Tools that logs called and the domain lacks, with the number of calls."
    )


class CallerNoteCount(Record):
    """How often the simulated caller left its role."""

    turns: Count = 0
    trials: Count = 0


class Latency(Record):
    """How long the agent took to reply."""

    agent_turn_p50_ms: FiniteFloat | None = None
    agent_turn_p95_ms: FiniteFloat | None = None


class PendingReview(Record):
    """A drafted item that no person had accepted when the run was played."""

    kind: str
    id: str
    source: Omittable[Quotation] = None


class Floor(Record):
    """A gate on one tag's pass^k. Both figures are fractions of 1."""

    tag: str
    floor: FiniteFloat
    pass_hat_k: FiniteFloat | None
    bounds: Omittable[Bounds] = None
    passed: bool

    @property
    def is_out_of_reach(self) -> bool:
        """The score is under the floor, and no missing trial could lift it there."""
        highest = self.bounds.high if self.bounds else self.pass_hat_k
        return not meets(highest, self.floor)


class CriterionCount(Record):
    """A judge's verdicts on one criterion, counted."""

    id: str
    criterion: str
    passed: Count = 0
    failed: Count = 0
    not_applicable: Count = 0

    @property
    def score(self) -> float | None:
        """The share of passes among the verdicts that decided something."""
        decided = self.passed + self.failed
        return self.passed / decided if decided else None


class JudgedSummary(Record):
    """What a model judge found over the run, and what it cost."""

    criteria: list[CriterionCount] = Field(default_factory=list)
    asked: UnlessEmpty[list[str]] = Field(default_factory=list, description="Every criterion's id, answered or not.")
    usage: dict[str, Tokens] = Field(default_factory=dict, description="The judge's own, by model.")
    cost_usd: float | None = None


class Versions(Record):
    """The versions of sandtable that played the run and that graded it again."""

    version: str = ""
    regraded_with: Omittable[str] = None


class Shard(Record):
    """Which part of a split run this is."""

    number: Count = Field(description="From 1.")
    of: Count
    grading: str = Field(default="", description="Hash of how the whole run is graded, which its shards must share.")
    tasks: Omittable[Count] = Field(default=None, description="How many the whole run has.")
    tags: UnlessEmpty[dict[str, Count]] = Field(default_factory=dict, description="How many of them have each tag.")


class ReplayedFrom(Record):
    """The stored conversation that every trial of a run starts with. Such trials are not whole ones."""

    run_id: str
    task_id: str
    trial: Count = Field(description="From 0.")
    turn: Count = Field(description="From 1. The caller's line in this turn is the last that is replayed.")
    prefix: str = Field(default="", description="Hash of what is replayed.")

    def __str__(self) -> str:
        return f"turn {self.turn} of {self.task_id} trial {self.trial + 1} in run {self.run_id}"


class Setup(Record):
    """How the run was played: what a resume must match, beyond the names and hashes."""

    max_turns: Omittable[Count] = None
    max_tool_rounds: Count = 16
    system_prompt: Omittable[str] = None
    players: dict[Side, dict[str, str]] = Field(
        default_factory=dict, description="Each side's endpoint, provider, region, effort, hashes or version."
    )
    shard: Omittable[Shard] = None
    replayed_from: Omittable[ReplayedFrom] = None
    rechecks: UnlessEmpty[bool] = Field(default=False, description="Trials numbered from k up are rechecks.")
    handler_code: Omittable[str] = Field(default=None, description="Hash of the handlers and what they import.")


class Results(Record):
    """The one record of a run."""

    version: int = FORMAT_VERSION
    sandtable: Versions = Field(default_factory=Versions)
    run_id: str = ""
    started_at: str = ""
    duration_ms: Milliseconds = 0
    domain: str
    description: UnlessEmpty[str] = ""
    agent: str = ""
    user: str = ""
    k: Count = 1
    inputs: str = ""
    setup: Setup = Field(default_factory=Setup)
    backend: Omittable[BackendRecord] = None
    logs: UnlessEmpty[bool] = Field(
        default=False, description="Every trial is a recorded conversation with no task, so pass^k means nothing."
    )
    without_policy: UnlessEmpty[bool] = False
    unfinished: Omittable[str] = Field(default=None, description="Why some planned trials were not played.")
    unplayed: UnlessEmpty[Count] = Field(default=0, description="How many.")
    fail_fast: UnlessEmpty[bool] = Field(
        default=False, description="Trials were left out for how others ended, so a score is given only if it is exact."
    )
    part_played: UnlessEmpty[list[Trial]] = Field(
        default_factory=list, description="Conversations that a stop cut short. Only their usage counts."
    )
    rechecks: UnlessEmpty[list[Trial]] = Field(
        default_factory=list, description="Extra trials of tasks that looked broken. They are in no score."
    )
    left_out: Omittable[LeftOut] = None
    no_tool_called: UnlessEmpty[bool] = Field(
        default=False,
        description="The agent called none of the domain's tools, though the tasks' references call some.",
    )
    pass_hat: dict[str, FiniteFloat | None] = Field(default_factory=dict)
    pass_hat_interval: dict[str, Interval | None] = Field(default_factory=dict)
    pass_hat_bounds: UnlessEmpty[dict[str, Bounds]] = Field(default_factory=dict, description="If it is incomplete.")
    pass_at: dict[str, FiniteFloat | None] = Field(default_factory=dict)
    pass_at_bounds: UnlessEmpty[dict[str, Bounds]] = Field(default_factory=dict)
    flaky: list[str] = Field(default_factory=list)
    flip_rate: FiniteFloat | None = None
    skipped: Count = 0
    restarts: UnlessEmpty[Count] = Field(default=0, description="Skipped attempts that were played again.")
    failure_modes: list[FailureMode] = Field(default_factory=list)
    by_tag: list[TagScore] = Field(default_factory=list)
    soft: list[SoftRate] = Field(default_factory=list)
    coverage: Coverage = Field(default_factory=Coverage)
    caller_notes: CallerNoteCount = Field(default_factory=CallerNoteCount)
    put_back: Omittable[PutBackCount] = None
    attribution: UnlessEmpty[dict[Owner, Count]] = Field(
        default_factory=dict, description="The trials that did not pass, by their likely owner."
    )
    usage: Usage = Field(default_factory=Usage)
    latency: Latency = Field(default_factory=Latency)
    pending_review: list[PendingReview] = Field(default_factory=list)
    baseline: Omittable[Comparison] = None
    floors: UnlessEmpty[list[Floor]] = Field(default_factory=list)
    judged: Omittable[JudgedSummary] = None
    prompts: Omittable[Prompts] = None
    tasks: list[TaskResult]

    def __repr_args__(self) -> Iterator[tuple[str, object]]:
        """Short, for the prompt's sake, and because asyncio.run takes the repr of whatever it returns."""
        names = ["domain", "agent", "k", "score", "graded", "planned"]
        if self.bounds:
            names.append("bounds")
        return ((name, getattr(self, name)) for name in names)

    @property
    def score(self) -> float | None:
        """pass^k at the run's k, from 0 to 1."""
        return self.pass_hat.get(str(self.k))

    @property
    def bounds(self) -> Bounds | None:
        """What `score` rests on and could still be. None if the run is complete."""
        return self.pass_hat_bounds.get(str(self.k))

    @property
    def lacks_trials(self) -> bool:
        """Some trial that this run or shard was to play is skipped or not played."""
        return bool(self.skipped or self.unplayed or self.unfinished)

    @property
    def ended_early(self) -> bool:
        """It lacks only the trials that fail-fast had no need of."""
        return self.fail_fast and not (self.skipped or self.unfinished)

    @property
    def has_every_shard(self) -> bool:
        return self.setup.shard is None or self.setup.shard.of == 1

    @property
    def complete(self) -> bool:
        """Every trial of the whole run is graded, so its scores are final."""
        return self.has_every_shard and not self.lacks_trials

    @property
    def cannot_meet_gates(self) -> bool:
        """The agent may be acting through tools of its own, out of sight. `noop` is known to have none."""
        return self.no_tool_called and self.agent != "noop"

    @property
    def graded(self) -> int:
        return sum(task.graded for task in self.tasks)

    @property
    def planned(self) -> int:
        return sum(len(task.trials) for task in self.tasks) + self.unplayed

    @property
    def not_passed(self) -> list[str]:
        """The ids of the tasks with a trial that failed, was skipped or was not played."""
        return [task.id for task in self.tasks if task.verdict != "passed"]

    @property
    def judged_scores(self) -> dict[str | None, float | None]:
        """The judge's score on each criterion by id, and on all together under None. Empty if there is no verdict."""
        if not (self.judged and self.judged.criteria):
            return {}
        criteria = self.judged.criteria
        passed = sum(each.passed for each in criteria)
        failed = sum(each.failed for each in criteria)
        overall = CriterionCount(id="", criterion="", passed=passed, failed=failed)
        return {None: overall.score} | {each.id: each.score for each in criteria}

    def trials(self) -> Iterator[Trial]:
        """Every trial, task by task."""
        return (trial for task in self.tasks for trial in task.trials)
