"""What a run's gates decided."""

from typing import Literal

from sandtable_spec.results.record import Record


class Gate(Record):
    kind: Literal["complete", "critical", "fail_under", "floor", "regression"]
    passed: bool
    detail: str


class GateReport(Record):
    gates: list[Gate]

    @property
    def exit_code(self) -> int:
        """2 if the result is incomplete, else 1 if a gate failed, else 0."""
        failed = {gate.kind for gate in self.gates if not gate.passed}
        return 2 if "complete" in failed else 1 if failed else 0
