"""Passed, failed or skipped."""

from collections.abc import Sequence
from typing import Any

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.expectations import Expectation
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.redaction import redact
from sandtable_spec.language import EvaluationError
from sandtable_spec.results import Check, EndReason

NO_TRANSCRIPT = "This task grades what was said, and no transcript was given."


def decide(
    log: Log,
    findings: Findings,
    expectations: Sequence[Expectation],
    *,
    end_reason: EndReason,
    error: str | None,
    agent_failed: bool,
    speech: bool,
) -> dict[str, Any]:
    """The fields of a `Trial` that hold its verdict."""
    findings.check_speech(log)
    rules_need_speech = not speech and findings.set_speech_aside()
    obstacles = [f'The rule "{name}" could not be evaluated: {why}' for name, why in findings.unevaluated.items()]
    checks = findings.checks()
    for expectation in expectations:
        try:
            checks.append(expectation(log))
        except (EvaluationError, DomainBug) as bug:
            obstacles.append(f"An expectation could not be evaluated: {bug}")
    if not speech:
        if rules_need_speech or any(check.kind == "reply" for check in checks):
            obstacles.append(NO_TRANSCRIPT)
        checks = [check for check in checks if check.kind != "reply"]

    # A whole conversation that could not be graded keeps its ending, so that a regrade can give it a verdict.
    played_to = end_reason if obstacles and not error else None
    if error := error or "\n".join(obstacles):
        error = redact(error)
        checks.append(Check(id="runtime", kind="runtime", passed=False, detail=error))
    beyond_doubt = agent_failed or any(not c.passed and c.kind in ("invariant", "not_called") for c in checks)
    return {
        "passed": all(check.passed for check in checks),
        "skipped": bool(error) and not beyond_doubt,
        "checks": checks,
        "violations": findings.hard,
        "soft": findings.soft_results(),
        "checked": list(findings.checked),
        "end_reason": "error" if error and not agent_failed else end_reason,
        "error": error or None,
        "played_to": played_to,
        "agent_failed": agent_failed,
        "unspoken": not speech,
    }
