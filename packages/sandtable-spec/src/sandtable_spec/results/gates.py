"""What a run's gates decided."""

from typing import Literal

from sandtable_spec.results.record import Record


class Gate(Record):
    """One condition that a run had to meet, and whether it did."""

    kind: Literal["complete", "critical", "fail_under", "floor", "regression"]
    passed: bool
    detail: str


class GateReport(Record):
    """All of a run's gates."""

    gates: list[Gate]

    @property
    def exit_code(self) -> int:
        """2 if the result is incomplete, else 1 if a gate failed, else 0."""
        failed = {gate.kind for gate in self.gates if not gate.passed}
        if "complete" in failed:
            return 2
        if failed:
            return 1
        return 0
