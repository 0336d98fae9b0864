"""What `lint` and `mutate` find out about a domain's tasks."""

from typing import Literal

from pydantic import Field

from sandtable_spec.results.record import Record

TaskKind = Literal["write", "no write", "ungraded"]


class Finding(Record):
    level: Literal["error", "warning"]
    check: str = Field(description="The property that does not hold, such as `solvable`.")
    message: str
    fix: str = ""


class TaskLint(Record):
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
    domain: str
    ok: bool = Field(description="No task has an error.")
    tasks: list[TaskLint]
    findings: list[Finding] = Field(description="Warnings about the domain as a whole.")
    noop_passes: list[str] = Field(description="The tasks that an agent passes by doing nothing.")
