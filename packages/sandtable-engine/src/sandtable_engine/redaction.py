"""Keeping secrets and home paths out of the errors and URLs that we store and show."""

import hashlib
import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import unquote, unquote_plus, urlsplit

_SECRET_VARIABLE = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)(_BEDROCK)?$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*):[^\s/]*@")
# Striking out a shorter value, such as a header's "1", would garble the message and hide nothing.
_SHORTEST_SECRET = 4
_SHORTEST_IN_ENVIRONMENT = 8

# Nothing marks a token in a path, so only what reads as a route is shown: up to three short words, such as `gpt-4o`.
_ROUTE_WORD = r"(?:[a-z]{1,12}\d{0,2}|[A-Z]?[a-z]{2,10}(?:[A-Z][a-z]{2,10})?|v\d[a-z]{4,5}\d?|\d{1,4}[a-z]?)"
_ROUTE = re.compile(rf"{_ROUTE_WORD}(?:[-_.:]{_ROUTE_WORD}){{0,2}}")
_SECRET_WORD = re.compile(r"secret|token|passw|(?:^|[-_]|api)(?:key|sk|pk|tok)s?(?:$|[-_])", re.IGNORECASE)
_HIDDEN_SEGMENT = re.compile(r"\[hidden-[0-9a-f]{6}\]")


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Strike out the given secrets, those in the environment, URL passwords and the home folder."""
    return redactor(secrets)(text)


def redactor(secrets: Iterable[str] = ()) -> Callable[[str], str]:
    """`redact` for many texts, which looks through the environment once."""
    known = set(secrets)
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_IN_ENVIRONMENT:
            known.add(value)
    # A container's user may have / for a home, or none at all, which Path.home() raises on.
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111

    def redacted(text: str) -> str:
        text = strike_out(text, known)
        text = _URL_PASSWORD.sub(r"\1@", text)
        if home:
            text = text.replace(home + os.sep, "~" + os.sep)
        return text

    return redacted


def strike_out(text: str, secrets: Iterable[str]) -> str:
    """Strike out the given secrets alone, also where they are escaped or encoded."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = _any_spelling(secret).sub("[hidden]", text)
    return text


@lru_cache(maxsize=256)
def _any_spelling(secret: str) -> re.Pattern[str]:
    in_base64 = b64encode(_utf8(secret)).decode().rstrip("=")
    return re.compile("|".join("".join(map(_spellings, each)) for each in (secret, in_base64)))


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _spellings(character: str) -> str:
    """A pattern for one character of a secret as a server may send it back."""
    if character.isascii() and character.isalnum():
        return character
    spellings = [_escapes(character)]
    if character == " ":
        spellings.append(r"\+")
    elif character == "\t":
        spellings.append(r"\\{1,8}t")
    elif not character.isascii():
        # Most servers read a header's bytes as Latin-1, and some give up on them.
        spellings.append("".join(_escapes(chr(byte)) for byte in _utf8(character)))
        spellings.append(r"(?:\ufffd|\?|\\{1,8}(?i:ufffd|ud[89a-f][0-9a-f]{2})){1,4}")
    return f"(?:{'|'.join(spellings)})"


def _escapes(character: str) -> str:
    """A pattern for a character, plain or as JSON, Python, a URL or HTML escapes it, even more than once."""
    code = ord(character)
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in _utf8(character))
    escaped = rf"\\{{1,8}}[ux]0*{code:x}|%{code:02x}|{in_url}|&(?:amp;)?(?:#0*{code}|#x0*{code:x}|[a-z]{{2,8}});"
    return rf"(?:(?i:{escaped})|\\{{0,15}}{re.escape(character)})"


def public_url(url: str) -> str:
    """The URL without its password, its query's values, its fragment and any token in its path.

    A token gives way to a short hash, so that two endpoints can still be told apart: `/hooks/[hidden-1f3a9c]?key=`.
    A user name with no password is a token as often as not, so it goes too.
    """
    parts = urlsplit(url)
    address = parts.netloc.rpartition("@")[2]
    if parts.username and parts.password:
        address = f"{parts.username}@{address}"
    names = [pair.partition("=")[0] + "=" for pair in parts.query.split("&") if "=" in pair]
    tokens = _tokens_in(parts.path)
    path = "/".join(_hidden(segment) if segment in tokens else segment for segment in parts.path.split("/"))
    return parts._replace(netloc=address, path=path, query="&".join(names), fragment="").geturl()


def _tokens_in(path: str) -> list[str]:
    """The segments of a path that may be secret."""
    tokens = []
    follows_its_name = False
    for segment in path.split("/"):
        is_a_name = segment.lower().rstrip("s") in ("key", "token", "secret")
        is_a_route = _ROUTE.fullmatch(segment) and (is_a_name or not _SECRET_WORD.search(segment))
        if segment and (follows_its_name or not is_a_route) and not _HIDDEN_SEGMENT.fullmatch(segment):
            tokens.append(segment)
        follows_its_name = is_a_name
    return tokens


def _hidden(token: str) -> str:
    return f"[hidden-{hashlib.sha256(_utf8(token)).hexdigest()[:6]}]"


def url_secrets(url: str) -> list[str]:
    """The values that `public_url` leaves out, in each spelling that an error may quote."""
    parts = urlsplit(url)
    values = [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
    values += [parts.password or parts.username or "", *_tokens_in(parts.path)]
    secrets = set()
    for value in values:
        secrets.update([value, unquote(value), unquote_plus(value)])
    if parts.username or parts.password:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        secrets.add(b64encode(login.encode()).decode())  # as in a Basic authorization header
    return sorted(secrets - {""})
