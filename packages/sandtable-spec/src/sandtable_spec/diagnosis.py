"""What `doctor` finds out about an agent and a caller."""

from typing import Literal

from pydantic import Field

from sandtable_spec.results.record import Record

Status = Literal["passed", "warning", "failed", "not checked"]
"""`failed`: a run would stop, or would give wrong verdicts. `warning`: a run would work, with something missing."""


class SetupCheck(Record):
    """One thing that `doctor` tried to prove."""

    name: str
    status: Status
    detail: str = Field(description="What was seen, or why nothing could be.")
    fix: str = ""


class SideDiagnosis(Record):
    """What `doctor` found about the agent or the caller."""

    role: Literal["agent", "caller"]
    name: str
    checks: list[SetupCheck]
    model_calls: int = Field(default=0, description="Those that were answered.")
    cost_usd: float | None = Field(default=0, description="Null if the model has no price, or left out its usage.")
    was_busy: bool = Field(default=False, description="A rate limit or an outage kept a check from being made.")


class Diagnosis(Record):
    """What `doctor` found about both sides."""

    ok: bool = Field(description="No check failed, and no provider was too busy to be checked.")
    sides: list[SideDiagnosis]

    def count(self, status: Status) -> int:
        """How many checks have this status."""
        return sum(check.status == status for side in self.sides for check in side.checks)
