"""What a run's gates decided."""

from typing import Literal

from pydantic import Field

from sandtable_spec.results.record import Omittable, Record

GateKind = Literal["complete", "critical", "fail_under", "floor", "regression"]
Outlook = Literal["will_pass", "open"]


class Gate(Record):
    """One condition that a run had to meet, and whether it did."""

    kind: GateKind
    passed: bool
    detail: str
    outlook: Omittable[Outlook] = Field(
        default=None, description="On a gate that waits for missing trials: whether they could still fail it."
    )

    @property
    def failed(self) -> bool:
        """It did not pass, and is not merely waiting for the missing trials."""
        return not self.passed and self.outlook is None


class GateReport(Record):
    """All of a run's gates."""

    gates: list[Gate]

    @property
    def exit_code(self) -> int:
        """2 if the result is incomplete, else 1 if a gate failed, else 0."""
        failed = {gate.kind for gate in self.gates if gate.failed}
        if "complete" in failed:
            return 2
        if failed:
            return 1
        return 0

    @property
    def is_certain(self) -> bool:
        """Whether the missing trials can no longer change if the run, once complete, passes its gates."""
        gates = [gate for gate in self.gates if gate.kind != "complete"]
        return any(gate.failed for gate in gates) or all(gate.outlook != "open" for gate in gates)
