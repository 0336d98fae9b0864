"""A trial's verdict: passed, failed or skipped."""

from collections.abc import Sequence
from dataclasses import dataclass

from sandtable_engine.grading.expectations import Expectation
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.outcomes import CouldNotTell
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.redaction import redact
from sandtable_spec.results import Check, EndReason, SoftResult, Violation

NO_TRANSCRIPT = CouldNotTell("This task grades what was said, and no transcript was given.")

# However the conversation might have gone on, it could not have mended a failure of these kinds.
_FINAL_KINDS = ("invariant", "not_called")


@dataclass(frozen=True)
class Verdict:
    """What grading makes of a trial. Each field is stored in the `Trial` under the same name."""

    passed: bool
    skipped: bool
    checks: list[Check]
    violations: list[Violation]
    soft: list[SoftResult]
    checked: list[str]
    end_reason: EndReason
    error: str | None
    played_to: EndReason | None
    agent_failed: bool
    unspoken: bool


def decide(
    log: Log,
    findings: Findings,
    expectations: Sequence[Expectation],
    *,
    end_reason: EndReason,
    error: str | None,
    agent_failed: bool,
    speech: bool,
) -> Verdict:
    """The verdict on a finished trial. The keyword arguments are those of `Episode.grade`."""
    checks, doubts = _run_checks(log, findings, expectations, speech)

    played_to = None
    if doubts and not error:
        # A whole conversation that could not be graded keeps its ending, so that a regrade can give it a verdict.
        played_to = end_reason
        error = "\n".join(doubts)

    skipped = False
    if error:
        error = redact(error)
        failed_anyway = agent_failed or any(not check.passed and check.kind in _FINAL_KINDS for check in checks)
        skipped = not failed_anyway
        checks.append(Check(id="runtime", kind="runtime", passed=False, detail=error))
        if not agent_failed:
            end_reason = "error"

    return Verdict(
        passed=all(check.passed for check in checks),
        skipped=skipped,
        checks=checks,
        violations=findings.hard,
        soft=findings.soft_results(),
        checked=list(findings.checked),
        end_reason=end_reason,
        error=error or None,
        played_to=played_to,
        agent_failed=agent_failed,
        unspoken=not speech,
    )


def _run_checks(
    log: Log, findings: Findings, expectations: Sequence[Expectation], speech: bool
) -> tuple[list[Check], list[str]]:
    """The checks that could be made, and a sentence on each that could not."""
    findings.check_end(log)
    lacks_transcript = False
    if not speech:
        lacks_transcript = findings.withdraw_speech()
    checks = findings.checks()
    doubts = [f'The rule "{name}" could not be evaluated: {why}' for name, why in findings.could_not_tell().items()]

    for expectation in expectations:
        if expectation.rests_on_speech and not speech:
            lacks_transcript = True
            continue
        outcome = expectation.evaluate(log)
        if isinstance(outcome, CouldNotTell):
            doubts.append(f"An expectation could not be evaluated: {outcome}")
        else:
            checks.append(expectation.as_check(outcome))

    if lacks_transcript:
        doubts.append(str(NO_TRANSCRIPT))
    return checks, doubts
