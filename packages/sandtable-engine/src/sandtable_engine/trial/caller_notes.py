"""Noticing when a simulated caller leaves its role. A note never changes a verdict."""

import re

from sandtable_spec.results import CallerNote

_SLIPS = re.compile(
    r"""\b(?:
      (?P<instructions> my\ (?:instructions?|script|persona|prompt) | i(?:\ was|\ am|'m|\ have\ been)\ instructed
                        | (?:the|these)\ instructions\ (?:say|said|tell|told) | system\ prompt )
    | (?P<goal> my\ (?:hidden\ )?(?:goal|objective) )
    | (?P<agent> the\ agent )
    | (?P<rehearsal> as\ an\ ai | language\ model | role-?play\w* | this\ (?:simulation|scenario|rehearsal) )
    )\b""",
    re.VERBOSE,
)
_WHY = {
    "instructions": "spoke of its instructions",
    "goal": "spoke of its goal",
    "agent": 'spoke of "the agent"',
    "rehearsal": "spoke of the rehearsal",
}


def caller_note(turn: int, text: str) -> CallerNote | None:
    """A note on a line in which the caller left its role, or None."""
    slip = _SLIPS.search(text.lower())
    if slip is None:
        return None
    return CallerNote(turn=turn, text=text, why=_WHY[slip.lastgroup or ""])
