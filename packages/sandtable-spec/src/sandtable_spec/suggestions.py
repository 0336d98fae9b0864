"""What the user probably meant."""

import difflib
import os
from collections.abc import Iterable

from sandtable_spec.text import names

_LISTED = 12


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` is most likely a misspelling of, whatever its letter case."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def misspelling_of(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` differs from by one slip at most, apart from letter case, `_` and `-`.

    It is far stricter than `nearest`, since it decides that a name is wrong.
    """
    return next((choice for choice in choices if _is_one_slip(letters_of(name), letters_of(choice))), None)


def letters_of(name: str) -> str:
    """A name without its style, so that `refund_fee` and `refundFee` are alike."""
    return name.lower().replace("_", "").replace("-", "")


def _is_one_slip(first: str, second: str) -> bool:
    """Whether a letter was added, lost or changed, or two were swapped. `line1` and `line2` are two names."""
    if first == second:
        return True
    if max(len(first), len(second)) < 3:
        return False
    start = len(os.path.commonprefix([first, second]))  # noqa: RUF071 - these are words, not paths
    first = first[start:]
    second = second[start:]
    if first[:1].isdigit() or second[:1].isdigit():
        return False
    is_swap = first[:2] == second[:2][::-1] and first[2:] == second[2:]
    return is_swap or first[1:] in (second, second[1:]) or first == second[1:]


def did_you_mean(name: str, choices: Iterable[str]) -> str | None:
    """A sentence that offers the nearest choice or, when none is near, lists them. None if there are no choices."""
    known = list(choices)
    if close := nearest(name, known):
        return f'Did you mean "{close}"?'
    if not known:
        return None
    return f"Choose from: {names(known, _LISTED)}."
