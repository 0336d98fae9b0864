"""Keeping secrets and home paths out of the errors that we store and show."""

import os
import re
from collections.abc import Iterable

_SECRET_VARIABLE = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)(_BEDROCK)?$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*):[^\s/]*@")
# Striking out a shorter value, such as a header's "1", would garble the message and hide nothing.
_SHORTEST_SECRET = 4
_SHORTEST_IN_ENVIRONMENT = 8


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Strike out the given secrets, those in the environment, URL passwords and the home folder."""
    known = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
    known.update(
        value
        for name, value in os.environ.items()
        if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_IN_ENVIRONMENT
    )
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    text = _URL_PASSWORD.sub(r"\1@", text)
    # A container's user may have / for a home, or none at all, which Path.home() raises on.
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111
    return text.replace(home + os.sep, "~" + os.sep) if home else text
