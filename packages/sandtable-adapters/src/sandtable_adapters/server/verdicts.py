"""The answer to a request that ends a session."""

from typing import Any

from sandtable_adapters.server.sessions import Session
from sandtable_engine.grading import TRANSCRIPT_FIXES
from sandtable_spec.results import Trial

ENDED_BEFORE = {"ignored": "This conversation has ended, and was graded then."}
_ORDER_INFERRED = "The transcript does not show which turn each call fell in. The verdict is the same in any order."


def verdict_of(session: Session, trial: Trial) -> dict[str, Any]:
    """The verdict without the checks, whose details would give the task's expectations away."""
    verdict = {
        "session": session.id,
        "task": trial.task_id,
        "trial": trial.trial,
        "passed": trial.passed,
        "skipped": trial.skipped,
        "violations": list(dict.fromkeys(violation.invariant for violation in trial.violations)),
    }
    if trial.skipped:
        fixes = {doubt.fix for doubt in trial.could_not_tell}
        advice = " ".join(fix for fix in TRANSCRIPT_FIXES if fix in fixes) or "See the server's output."
        verdict["note"] = f"It could not be graded. {advice}"
    elif trial.order_inferred:
        verdict["note"] = _ORDER_INFERRED
    return verdict
