"""What the user probably meant."""

import difflib
from collections.abc import Iterable

from sandtable_spec.text import names

_LISTED = 12


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` is most likely a misspelling of, whatever its letter case."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def did_you_mean(name: str, choices: Iterable[str]) -> str | None:
    """A sentence that offers the nearest choice or, when none is near, lists them. None if there are no choices."""
    known = list(choices)
    if close := nearest(name, known):
        return f'Did you mean "{close}"?'
    if not known:
        return None
    return f"Choose from: {names(known, _LISTED)}."
