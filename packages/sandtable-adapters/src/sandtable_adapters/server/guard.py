"""Who may talk to the server."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.requests import Request

from sandtable_adapters.server.web import Refusal
from sandtable_spec import SandtableError
from sandtable_spec.settings import setting

LOOPBACK = "127.0.0.1"
_THIS_MACHINE = r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?"
_LOCAL_HOST = re.compile(_THIS_MACHINE, re.IGNORECASE)
_LOCAL_ORIGIN = re.compile(f"https?://{_THIS_MACHINE}", re.IGNORECASE)


class Guard:
    """The checks that every request must pass.

    On 127.0.0.1 the danger is a web page in the user's own browser. Anywhere else it is anyone, hence the token.
    """

    def __init__(self, host: str = LOOPBACK, token: str | None = None) -> None:
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise SandtableError(
                f"{setting('token')} must be one word of ASCII letters, digits or signs, and not empty."
            )
        if token is None and host not in (LOOPBACK, "localhost"):
            token = secrets.token_hex(24)
        self.token = token
        self._local = host == "::1" or bool(_LOCAL_HOST.fullmatch(host))

    def admit(self, request: Request) -> None:
        """Raise Refusal unless the request may go on."""
        headers = request.headers
        if self._local and not _LOCAL_HOST.fullmatch(headers.get("host", "")):
            raise Refusal(403, "The Host header must name this machine. Behind a proxy or a tunnel, rewrite it.")
        if _is_from_another_site(headers):
            raise Refusal(403, "Requests from another Origin are refused.")
        if self.token and not _has_token(headers, self.token):
            reason = "Send the server's token, as `Authorization: Bearer <token>`."
            raise Refusal(401, reason, {"WWW-Authenticate": "Bearer"})


def _is_from_another_site(headers: Headers) -> bool:
    origin = headers.get("origin")
    if not origin:  # a page's images and links carry no Origin
        return headers.get("sec-fetch-site") == "cross-site"
    return origin.partition("://")[2] != headers.get("host", "") and not _LOCAL_ORIGIN.fullmatch(origin)


def _has_token(headers: Headers, token: str) -> bool:
    # As bytes, since compare_digest raises on text outside ASCII.
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    return scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), token.encode())
