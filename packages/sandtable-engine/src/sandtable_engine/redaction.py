"""Keeping secrets and home paths out of the errors and URLs that we store and show."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import unquote, unquote_plus, urlsplit

_SECRET_VARIABLE = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)(_BEDROCK)?$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*):[^\s/]*@")
# Striking out a shorter value, such as a header's "1", would garble the message and hide nothing.
_SHORTEST_SECRET = 4
_SHORTEST_IN_ENVIRONMENT = 8


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Strike out the given secrets, those in the environment, URL passwords and the home folder."""
    known = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_IN_ENVIRONMENT:
            known.add(value)
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    text = _URL_PASSWORD.sub(r"\1@", text)
    # A container's user may have / for a home, or none at all, which Path.home() raises on.
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111
    if home:
        text = text.replace(home + os.sep, "~" + os.sep)
    return text


def public_url(url: str) -> str:
    """The URL without its password, its query's values and its fragment: `https://me@host/path?key=`.

    A user name with no password is a token as often as not, so it goes too.
    """
    parts = urlsplit(url)
    address = parts.netloc.rpartition("@")[2]
    if parts.username and parts.password:
        address = f"{parts.username}@{address}"
    names = [pair.partition("=")[0] + "=" for pair in parts.query.split("&") if "=" in pair]
    return parts._replace(netloc=address, query="&".join(names), fragment="").geturl()


def url_secrets(url: str) -> list[str]:
    """The values that `public_url` leaves out, in each spelling that an error may quote."""
    parts = urlsplit(url)
    values = [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
    values.append(parts.password or parts.username or "")
    secrets = set()
    for value in values:
        secrets.update([value, unquote(value), unquote_plus(value)])
    if parts.username or parts.password:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        secrets.add(b64encode(login.encode()).decode())  # as in a Basic authorization header
    return sorted(secrets - {""})
