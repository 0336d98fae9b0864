"""A trial's verdict: passed, failed or skipped."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter

from sandtable_engine.grading.expectations import Expectation
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.outcomes import CALLER_UNSEEN, NO_TRANSCRIPT, CouldNotTell
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.redaction import redact
from sandtable_spec.results import Check, Doubt, EndReason, SoftResult, Violation

_SEND_THE_ORDER = 'Send a transcript that lists each call in its place, as {"role": "tool", "name": "<tool>"}.'
TRANSCRIPT_FIXES = (NO_TRANSCRIPT.fix, _SEND_THE_ORDER)
"""The fixes that ask for a better transcript. Unlike others, they give nothing of the task away."""
_ORDER_IN_DOUBT = CouldNotTell(
    "It depends on where the calls fell among the lines, which the transcript does not settle.", _SEND_THE_ORDER
)

# However the conversation might have gone on, it could not have mended a failure of these kinds.
_FINAL_KINDS = ("invariant", "not_called", "not_said")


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
    unsettled: Collection[str] = (),
) -> Verdict:
    """The verdict on a finished trial. The keyword arguments are those of `Episode.grade`."""
    log.has_transcript = speech
    log.cut_short = bool(error)
    checks, doubts = _run_checks(log, findings, expectations, speech, unsettled)

    skipped = False
    played_to = None
    passed = all(map(attrgetter("passed"), checks))
    deciding = [doubt for doubt in doubts if not doubt.soft]
    if error:
        skipped = not agent_failed and all(check.passed for check in checks if check.kind in _FINAL_KINDS)
    elif deciding and passed:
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
        passed=passed and not error,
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
    log: Log, findings: Findings, expectations: Sequence[Expectation], speech: bool, unsettled: Collection[str]
) -> tuple[list[Check], list[Doubt]]:
    """The checks that could be made, and those that could not."""
    findings.check_end(log)
    if not speech:
        findings.withdraw_speech(_missing_speech(log))
    if unsettled:
        findings.withdraw(unsettled, _ORDER_IN_DOUBT)
    checks = findings.checks()
    doubts = list(findings.could_not_tell().values())

    for expectation in expectations:
        outcome = _missing_speech(log) if expectation.rests_on_speech and not speech else expectation.evaluate(log)
        if isinstance(outcome, CouldNotTell):
            doubts.append(expectation.as_doubt(outcome))
        elif unsettled and expectation.as_check(outcome).id in unsettled:
            doubts.append(expectation.as_doubt(_ORDER_IN_DOUBT))
        else:
            checks.append(expectation.as_check(outcome))
    return checks, [doubt.replace(cause=redact(doubt.cause)) for doubt in doubts]


def _missing_speech(log: Log) -> CouldNotTell:
    if bool(log.user_lines) == bool(log.agent_lines):
        return NO_TRANSCRIPT
    side = "caller" if log.user_lines else "agent"
    cause = f"This task grades what was said, and the transcript has only the {side}'s lines."
    return CouldNotTell(cause, NO_TRANSCRIPT.fix)


def _explain(doubt: Doubt) -> str:
    """Why a doubt skips the trial."""
    if doubt.fix in (NO_TRANSCRIPT.fix, CALLER_UNSEEN.fix):
        return str(doubt)  # said once, however many checks it stops
    subject = "rule" if doubt.kind == "invariant" else "expectation"
    return f'The {subject} "{doubt.id}" could not be evaluated: {doubt}'
