"""Clauses as grading reads them: a value that a condition cannot test never counts in the agent's favour."""

from collections.abc import Mapping
from typing import Any

from sandtable_engine.grading.log import LoggedCall, show
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, CouldNotTell, Outcome
from sandtable_engine.grading.rules.common import are_all_absent
from sandtable_spec.language import MISSING, Decision, Matcher, Undecided

UNREADABLE_FIX = "Give the param or the field a type that fits, such as `number`, or change the condition."


def meets_demand(where: Matcher, row: Mapping[str, Any]) -> Decision:
    """Whether a row or some arguments meet conditions that they must meet."""
    decision = where.decide(row)
    if isinstance(decision, Undecided) and not _is_unreadable(decision) and not where.matches(row):
        return False
    return decision


def meets_ban(where: Matcher, row: Mapping[str, Any]) -> Decision:
    """Whether a row or some arguments meet conditions that they must not meet."""
    decision = where.decide(row)
    if isinstance(decision, Undecided) and not _is_unreadable(decision) and where.matches(row):
        return True
    return decision


def _is_unreadable(undecided: Undecided) -> bool:
    """Whether the value is there, and may be on either side of its bound."""
    return undecided.is_ordering and not undecided.is_absent


def outcome_short_of_ban(when: Matcher, decision: Decision, call: LoggedCall) -> Outcome:
    """The outcome for a call that was not found to meet a rule's `when`."""
    if isinstance(decision, Undecided):
        if decision.value is MISSING:
            return NOT_TRIGGERED
        return could_not_test(decision, f"a call to {call.tool}")
    if are_all_absent(call, when.fields):
        return NOT_TRIGGERED
    return KEPT


def could_not_test(undecided: Undecided, subject: str) -> CouldNotTell:
    """The doubt that an undecided condition leaves. `subject` is the call or the row that has the value."""
    cause = (
        f"In {subject}, {undecided.field} is {show(undecided.value)}, which {show(undecided.condition)} cannot test."
    )
    if undecided.is_absent:
        return CouldNotTell(cause, "Say with $exists what holds when it has no value.", unless_refused=True)
    return CouldNotTell(cause, UNREADABLE_FIX, unless_refused=True)
