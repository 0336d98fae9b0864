"""Results that are no error and still say no, such as `{"verified": false}`."""

import re
from typing import Any

_WORD = re.compile(r"[A-Z]?[a-z]+")
_CHECKING_VERBS = ("verif", "authe", "autho", "valid")
_PROOFS = ("verified", "authenticated")
_LOOK_UP_VERBS = ("get", "list", "find", "look", "search", "read", "fetch", "show")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name) if word.lower() not in ("is", "was")] or [name]


def is_look_up(tool: str) -> bool:
    """Whether a tool's name says that it only fetches records."""
    return _words(tool)[0].startswith(_LOOK_UP_VERBS)


def declines(tool: str, result: Any) -> bool:
    """Whether a result denies what its tool is for: `blocked: false` from `block_card`, or false from `verify_pin`.

    In what a look-up returns, such a flag is only a field of the record.
    """
    verb = _words(tool)[0]
    if result is False:
        return verb.startswith(_CHECKING_VERBS)
    if not isinstance(result, dict) or is_look_up(tool):
        return False
    denied = ["".join(_words(name)) for name, value in result.items() if value is False]
    stem = verb.rstrip("ey")[:5]
    return any(
        flag in _PROOFS or (flag.startswith(stem) and flag.endswith("ed")) or (flag == "valid" == stem)
        for flag in denied
    )
