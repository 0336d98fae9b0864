"""URLs as they may be stored and shown."""

from base64 import b64encode
from urllib.parse import unquote, unquote_plus, urlsplit


def public_url(url: str) -> str:
    """The URL without its password, its query's values and its fragment: `https://me@host/path?key=`.

    A user name with no password is a token as often as not, so it goes too.
    """
    parts = urlsplit(url)
    user = f"{parts.username}@" if parts.username and parts.password else ""
    names = [pair.partition("=")[0] + "=" for pair in parts.query.split("&") if "=" in pair]
    return parts._replace(netloc=user + parts.netloc.rpartition("@")[2], query="&".join(names), fragment="").geturl()


def url_secrets(url: str) -> list[str]:
    """What `public_url` leaves out, in each spelling that an error may quote."""
    parts = urlsplit(url)
    written = [parts.password or parts.username or "", *(pair.split("=", 1)[-1] for pair in parts.query.split("&"))]
    secrets = {spell(value) for value in written for spell in (str, unquote, unquote_plus)}
    if parts.username or parts.password:
        secrets.add(b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode())
    return sorted(secrets - {""})
