"""What the user probably meant."""

import difflib
import os
import re
from collections.abc import Iterable

from sandtable_spec.text import names

_LISTED = 12
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NEGATIONS = {"not", "never", "non", "dont", "without", "forbid", "forbidden"}
_NEGATING_PREFIXES = ("un", "dis", "de", "in", "non")
_OPPOSITES = [
    pair.split("/")
    for pair in (
        *("include/exclude", "min/max", "minimum/maximum", "least/most", "lt/gt", "lte/gte", "lt/gte", "lte/gt"),
        *("eq/ne", "in/nin", "before/after", "first/last", "start/end", "above/below", "over/under", "input/output"),
        *("increase/decrease", "increasing/decreasing", "up/down", "enable/disable", "allow/deny", "accept/reject"),
        *("approve/reject", "add/remove", "create/delete", "open/close", "credit/debit", "pass/fail", "import/export"),
    )
]


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` is most likely a misspelling of, whatever its letter case.

    Never one that means the opposite: someone who took that advice would have a valid file that checks the wrong thing.
    """
    name = name[:200]
    by_lower_case = {choice.lower(): choice for choice in choices}
    for close in difflib.get_close_matches(name.lower(), by_lower_case, n=5):
        if not _are_opposites(name, by_lower_case[close]):
            return by_lower_case[close]
    return None


def _are_opposites(first: str, second: str) -> bool:
    """Whether the meaning is reversed an odd number of times: `not_includes` agrees with `excludes`."""
    if letters_of(first) == letters_of(second):
        return False
    first_words = _words_of(first)
    second_words = _words_of(second)
    only_first = first_words - second_words
    only_second = second_words - first_words
    return (_reversals(only_first, only_second) + _reversals(only_second, only_first)) % 2 == 1


def _words_of(name: str) -> set[str]:
    words = [word.lower() for word in _WORD.findall(name)]
    if words[:1] == ["no"]:  # anywhere else it is likely to mean a number, as in `order_no`
        words[0] = "not"
    return set(words)


def _reversals(words: set[str], others: set[str]) -> int:
    """How many of one name's own words reverse the meaning of the other's."""
    count = 0
    for word in words:
        if word in _NEGATIONS:
            is_only_misspelt = any(_is_one_slip(word, other) or other.startswith(word) for other in others - _NEGATIONS)
            count += not is_only_misspelt
        else:
            count += any(_is_reverse_of(word, other) for other in others)
    return count


def _is_reverse_of(word: str, other: str) -> bool:
    if any(word == prefix + other for prefix in (*_NEGATING_PREFIXES, "not", "never")):
        return True
    return any(_is_form_of(word, one) and _is_form_of(other, two) for one, two in _OPPOSITES)


def _is_form_of(word: str, stem: str) -> bool:
    return word in (stem, f"{stem}s", f"{stem}d", f"{stem}ed")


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
