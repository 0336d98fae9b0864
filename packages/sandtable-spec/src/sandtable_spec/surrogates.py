"""Lone surrogates: halves of a character, such as a cut-off emoji.

A model can write one, and Python's text can hold it, but UTF-8 cannot. So each is replaced, escaped or refused before
it reaches a file or a socket.
"""

import re

SURROGATES = "\ud800-\udfff"
"""Their range, for use in a pattern's set."""

_REPLACEMENT_CHARACTER = "\ufffd"
_SURROGATE = re.compile(f"[{SURROGATES}]")
# An escaped backslash and a whole pair are matched only to be passed over.
_JSON_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>u[dD][89a-fA-F]\w\w))")


def clean(text: str) -> str:
    """The text with a question mark for each lone surrogate, which is how a trial stores it."""
    return text.encode(errors="replace").decode()


def replace_surrogates(text: str) -> str:
    """The text with U+FFFD for each lone surrogate."""
    return _SURROGATE.sub(_REPLACEMENT_CHARACTER, text)


def encode_escaping_surrogates(text: str) -> bytes:
    """The text as UTF-8, with each lone surrogate written as its `\\udXXX` escape."""
    return text.encode("utf-8", "backslashreplace")


def find_escaped_surrogate(json_text: str) -> re.Match[str] | None:
    """The first `\\udXXX` escape in JSON text that is not part of a pair."""
    for escape in _JSON_ESCAPE.finditer(json_text):
        if escape["half"]:
            return escape
    return None


def replace_escaped_surrogates(json_text: str) -> str:
    """JSON text with U+FFFD for each `\\udXXX` escape that is not part of a pair."""
    return _JSON_ESCAPE.sub(lambda escape: _REPLACEMENT_CHARACTER if escape["half"] else escape[0], json_text)
