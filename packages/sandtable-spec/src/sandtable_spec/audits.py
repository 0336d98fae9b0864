"""What `lint`, `mutate` and `expand` find out about a domain's tasks."""

from typing import Any, Literal

from pydantic import Field

from sandtable_spec.results.record import Record

TaskKind = Literal["write", "no write", "ungraded"]


class Finding(Record):
    """One thing that `lint` found wrong or doubtful."""

    level: Literal["error", "warning"]
    check: str = Field(description="The property that does not hold, such as `solvable`.")
    message: str
    fix: str = ""


class TaskLint(Record):
    """What `lint` found in one task."""

    id: str
    kind: TaskKind
    ready: bool
    solvable: bool | None = Field(description="Null for a task with no reference.")
    noop_passes: bool
    findings: list[Finding]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]


class LintReport(Record):
    """What `lint` found in a domain."""

    domain: str
    ok: bool = Field(description="No task has an error.")
    tasks: list[TaskLint]
    findings: list[Finding] = Field(description="Warnings about the domain as a whole.")
    noop_passes: list[str] = Field(description="The tasks that an agent passes by doing nothing.")


class Survivor(Record):
    """A wrong conversation that passes."""

    task: str
    kind: str
    detail: str
    suggestion: str = Field(description="YAML that would catch it.")
    paste_under: Literal["expect", "domain"] = Field(description="The task's `expect`, or the top of sandtable.yaml.")
    verified: bool = Field(description="With the suggestion as it stands, the mutant fails and the reference passes.")


class Mishap(Record):
    """A conversation that did not get the verdict that it should have."""

    task: str
    kind: str
    detail: str
    reason: str


class KindCount(Record):
    """How many mutants of one kind were made, and how many were caught."""

    kind: str
    mutants: int
    caught: int


class MutationReport(Record):
    """What `mutate` found: how many wrong conversations the tasks catch, and those that they miss."""

    domain: str
    tasks: int
    mutants: int = Field(description="Wrong conversations that got a verdict.")
    caught: int
    kinds: list[KindCount]
    survivors: list[Survivor]
    equivalent: int = Field(description="Mutants that end as the reference does and break no rule. Not counted.")
    harmless: int
    harmless_failed: list[Mishap]
    ungraded: list[Mishap] = Field(description="Mutants that met a bug in the domain. Not counted.")
    failing_references: list[Mishap] = Field(description="These tasks were not mutated.")
    untripped_rules: list[str]
    noop_passes: list[str]

    @property
    def score(self) -> float | None:
        return self.caught / self.mutants if self.mutants else None

    def reaches(self, share: float) -> bool:
        # Rounded, so that 19 of 20 reaches 95% whatever floating point makes of the two.
        return round((self.score or 0) - share, 12) >= 0


class NewTwin(Record):
    """A task that `expand` made."""

    id: str
    of: str = Field(description="The task that it was made from.")
    kind: Literal["refusal", "edge", "outage", "declined"]
    rule: str | None
    description: str
    task: dict[str, Any] = Field(description="The whole task, as a tasks file holds it.")


class Gap(Record):
    """A rule or a task from which `expand` could make nothing."""

    id: str
    reason: str


class ExpansionReport(Record):
    """What `expand` made, and where it found nothing."""

    domain: str
    tasks: int = Field(description="The tasks that were expanded.")
    twins: list[NewTwin]
    existing: int = Field(description="Twins that the domain or the file has already. They are left as they are.")
    rules_without_twins: list[Gap]
    tasks_without_twins: list[Gap]
    file: str | None = Field(description="The file that has the twins, if there is one.")
    is_in_domain: bool = Field(description="False if the domain seems not to list that file under `tasks`.")
