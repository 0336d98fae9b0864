"""A leaderboard's files: the models file, each model's `run.json`, and `leaderboard.json`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from sandtable_spec.domain.base import Model, Positive, lower_case
from sandtable_spec.results import Interval, Omittable, Record, SoftRate, UnlessEmpty

__all__ = [
    "Board",
    "BoardRow",
    "BoardTask",
    "Build",
    "ModelEntry",
    "ModelsFile",
    "PricesUsed",
    "RunRecord",
    "TaskSelection",
    "TopFailure",
]

MOST_MODELS = 500


def _not_a_decimal(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("is a number, and 4.10 would be read as 4.1\nPut it in quotes.")
    return value


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Label = Annotated[Words, Field(max_length=200), BeforeValidator(_not_a_decimal)]
Version = Annotated[Words, BeforeValidator(_not_a_decimal)]
Effort = Annotated[Literal["low", "medium", "high", "xhigh", "max"], BeforeValidator(lower_case)]


class ModelEntry(Model):
    """One row of the board."""

    label: Label = Field(description="Its name on the board, from which its folder is named.")
    agent: Words = Field(description="As for --agent.")
    effort: Effort | None = Field(default=None, description="For a Claude agent alone; medium by default.")
    base_url: Words | None = Field(default=None, description="This model's own endpoint.")
    api_key_env: Words | None = Field(default=None, description="The variable that holds this model's own key.")
    version: Version | None = Field(
        default=None, description="As for --agent-version. Another's results are not reused."
    )

    @property
    def is_noop(self) -> bool:
        return self.agent.lower() == "noop"

    @model_validator(mode="after")
    def _effort_is_for_claude(self) -> Self:
        if self.effort and self.agent.partition(":")[0].lower() != "claude":
            raise ValueError(
                f'has an effort, but "{self.label}" is not a Claude agent\n'
                "Leave effort out: only claude and claude:<model> take one."
            )
        return self


class ModelsFile(Model):
    """The models to rank. Flags win over `user` and `k`."""

    user: Words | None = Field(default=None, description="The caller, as for --user.")
    k: Positive | None = Field(default=None, description="Trials of each task.")
    models: list[ModelEntry] = Field(min_length=1, max_length=MOST_MODELS)


class Build(Record):
    """The version of sandtable that was used. The commit is known only when it runs from its own clone."""

    version: str = ""
    commit: Omittable[str] = None
    dirty: Omittable[bool] = None


class RunRecord(Record):
    """`run.json`: how a model's results were made. On effort, provider and region it overrules `results.json`."""

    agent: Omittable[str] = None
    effort: Omittable[str] = None
    provider: Omittable[str] = None
    region: Omittable[str] = None
    sandtable: Omittable[Build] = None
    replaces: Omittable[str] = Field(default=None, description="Until it ends: the run that it was told to replace.")


class PricesUsed(Record):
    """The prices file that a leaderboard's costs come from."""

    file: str
    sha256: str


class BoardTask(Record):
    """A task that the models were ranked on."""

    id: str
    description: UnlessEmpty[str] = ""
    critical: UnlessEmpty[bool] = False


class TopFailure(Record):
    """The rule that a model broke in the most trials or, if it broke none, the check that failed in the most."""

    id: str
    count: int


class BoardRow(Record):
    """A scored model, or one with an `error` and no figures."""

    rank: int | None = None
    rank_range: tuple[int, int] | None = Field(default=None, description="The best and worst rank that the data allow.")
    label: str
    agent: str
    effort: str | None = None
    baseline: UnlessEmpty[bool] = False
    folder: str
    report: str | None = Field(
        default=None, description="From the board's folder. An error row's is its crashed run's."
    )
    error: Omittable[str] = None
    pass_hat_k: float | None = None
    pass_hat_k_interval: Interval | None = None
    pass_hat1: float | None = None
    pass_hat1_interval: Interval | None = None
    trials: int | None = None
    violations: int | None = Field(default=None, description="Times that a hard rule was broken.")
    top_failure: TopFailure | None = None
    critical_failed: list[str] = Field(default_factory=list)
    no_tool_called: UnlessEmpty[bool] = Field(default=False, description="Though references call some. Never noop's.")
    critical_unseen: UnlessEmpty[bool] = Field(default=False, description="It called no tool, and tasks are critical.")
    soft: list[SoftRate] = Field(default_factory=list)
    agent_cost_per_trial_usd: float | None = None
    cost_usd: float | None = Field(default=None, description="With the caller.")
    cost_per_trial_usd: float | None = Field(default=None, description="With the caller.")
    agent_turn_p95_ms: float | None = None
    passes: dict[str, int] = Field(default_factory=dict, description="Trials passed, by task.")
    families: UnlessEmpty[dict[str, str]] = Field(default_factory=dict, description="By task, for twins and variants.")

    @property
    def misses_critical(self) -> bool:
        """It does not meet the critical gate, and so ranks under every row that does."""
        return bool(self.critical_failed) or self.critical_unseen

    @property
    def rank_is_open(self) -> bool:
        """The data cannot tell it from another row."""
        return self.rank_range is not None and self.rank_range[0] != self.rank_range[1]


class TaskSelection(Record):
    """How many of the domain's tasks a board was played on."""

    selected: int
    of: int


class Board(Record):
    """A leaderboard, as `leaderboard.json` holds it."""

    version: int = 1
    sandtable: Build
    generated_at: str
    domain: str
    user: str
    k: int
    provider: Omittable[str] = None
    region: Omittable[str] = None
    prices: Omittable[PricesUsed] = None
    pending_review: UnlessEmpty[int] = Field(default=0, description="Unreviewed items, which make it provisional.")
    task_selection: Omittable[TaskSelection] = Field(default=None, description="Left out if all were played.")
    rows: list[BoardRow] = Field(description="Best first, and errors last.")
    tasks: list[BoardTask]

    @property
    def scored(self) -> list[BoardRow]:
        return [row for row in self.rows if row.error is None]

    @property
    def every_model_failed(self) -> bool:
        models = [row for row in self.rows if not row.baseline]
        return bool(models) and all(row.error is not None for row in models)
