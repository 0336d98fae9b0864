"""Checking a model caller's line before the agent hears it, with no second model."""

from sandtable_engine.trial.caller_checks.actions import hang_up_on_a_request, pretended_action, unasked_action
from sandtable_engine.trial.caller_checks.decisions import forbidden_yes, unstated_callback, unstated_price
from sandtable_engine.trial.caller_checks.evasions import evasion, unstated_request
from sandtable_engine.trial.caller_checks.hang_ups import both_said_goodbye, early_hang_up, unfinished_business
from sandtable_engine.trial.caller_checks.indecision import indecision
from sandtable_engine.trial.caller_checks.inventions import invention
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip
from sandtable_engine.trial.caller_checks.next_request import unmade_next_request
from sandtable_engine.trial.caller_checks.repeats import repetition
from sandtable_engine.trial.caller_checks.role import out_of_role, speaking_as_the_business
from sandtable_engine.trial.caller_checks.side_requests import false_alarm, side_request
from sandtable_engine.trial.caller_checks.stray_prices import stray_price
from sandtable_engine.trial.episode import Episode

__all__ = ["Slip", "both_said_goodbye", "slip_in", "stray_price", "unasked_action", "unfinished_business"]

_CHECKS = (
    speaking_as_the_business,
    out_of_role,
    side_request,
    false_alarm,
    invention,
    early_hang_up,
    repetition,
    indecision,
    evasion,
    unstated_request,
    unmade_next_request,
    unstated_price,
    unstated_callback,
    forbidden_yes,
)
_CHECKS_WITH_TOOLS = (*_CHECKS, pretended_action, hang_up_on_a_request)


def slip_in(episode: Episode, text: str, *, hangs_up: bool = False) -> Slip | None:
    """What is wrong with a line as the caller's next in a trial, or None."""
    line = ProposedLine(episode, text, hangs_up)
    if line.is_the_opening:
        return None
    checks = _CHECKS_WITH_TOOLS if episode.compiled.caller_tools else _CHECKS
    for check in checks:
        if slip := check(line):
            return slip
    return None
