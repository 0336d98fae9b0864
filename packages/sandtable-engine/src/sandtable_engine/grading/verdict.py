"""A trial's verdict: passed, failed or skipped."""

from collections.abc import Sequence
from dataclasses import dataclass

from sandtable_engine.grading.expectations import Expectation
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.outcomes import NO_TRANSCRIPT, CouldNotTell
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.redaction import redact
from sandtable_spec.results import Check, Doubt, EndReason, SoftResult, Violation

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
    could_not_tell: list[Doubt]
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
    log.has_transcript = speech
    log.cut_short = bool(error)
    checks, doubts = _run_checks(log, findings, expectations, speech)

    skipped = False
    played_to = None
    deciding = [doubt for doubt in doubts if not doubt.soft]
    if error:
        skipped = not agent_failed and all(check.passed for check in checks if check.kind in _FINAL_KINDS)
    elif deciding and all(check.passed for check in checks):
        skipped = True
        # A whole conversation that could not be graded keeps its ending, so that a regrade can give it a verdict.
        played_to = end_reason
        error = "\n".join(dict.fromkeys(map(_explain, deciding)))

    if error:
        error = redact(error)
        checks.append(Check(id="runtime", kind="runtime", passed=False, detail=error))
        if not agent_failed:
            end_reason = "error"

    return Verdict(
        passed=all(check.passed for check in checks),
        skipped=skipped,
        checks=checks,
        violations=findings.hard,
        soft=findings.soft_results(),
        checked=findings.checked,
        could_not_tell=doubts,
        end_reason=end_reason,
        error=error or None,
        played_to=played_to,
        agent_failed=agent_failed,
        unspoken=not speech,
    )


def _run_checks(
    log: Log, findings: Findings, expectations: Sequence[Expectation], speech: bool
) -> tuple[list[Check], list[Doubt]]:
    """The checks that could be made, and those that could not."""
    findings.check_end(log)
    if not speech:
        findings.withdraw_speech(NO_TRANSCRIPT)
    checks = findings.checks()
    doubts = list(findings.could_not_tell().values())

    for expectation in expectations:
        outcome = NO_TRANSCRIPT if expectation.rests_on_speech and not speech else expectation.evaluate(log)
        if isinstance(outcome, CouldNotTell):
            doubts.append(expectation.as_doubt(outcome))
        else:
            checks.append(expectation.as_check(outcome))
    return checks, [doubt.replace(cause=redact(doubt.cause)) for doubt in doubts]


def _explain(doubt: Doubt) -> str:
    """Why a doubt skips the trial."""
    if doubt.cause == NO_TRANSCRIPT.cause:
        return str(doubt)  # said once, however many checks it stops
    subject = "rule" if doubt.kind == "invariant" else "expectation"
    return f'The {subject} "{doubt.id}" could not be evaluated: {doubt}'
