"""Who may talk to the server."""

import re
import secrets

from sandtable_adapters.server.wire import Refusal, Request
from sandtable_spec import SandtableError

LOOPBACK = "127.0.0.1"
_THIS_MACHINE = r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?"
_LOCAL_HOST = re.compile(_THIS_MACHINE, re.IGNORECASE)
_LOCAL_ORIGIN = re.compile(f"https?://{_THIS_MACHINE}", re.IGNORECASE)


class Guard:
    """On 127.0.0.1 the danger is a web page in the user's own browser. Anywhere else it is anyone, hence the token."""

    def __init__(self, host: str = LOOPBACK, token: str | None = None) -> None:
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise SandtableError("--token must be one word of ASCII letters, digits or signs, and not empty.")
        self.token = token or (None if host in (LOOPBACK, "localhost") else secrets.token_hex(24))
        self._local = host == "::1" or bool(_LOCAL_HOST.fullmatch(host))

    def admit(self, request: Request) -> None:
        host, origin = request.header(b"host"), request.header(b"origin")
        if self._local and not _LOCAL_HOST.fullmatch(host):
            raise Refusal(403, "The Host header must name this machine. Behind a proxy or a tunnel, rewrite it.")
        if origin:
            foreign = origin.partition("://")[2] != host and not _LOCAL_ORIGIN.fullmatch(origin)
        else:  # a page's images and links carry no Origin
            foreign = request.headers.get(b"sec-fetch-site") == b"cross-site"
        if foreign:
            raise Refusal(403, "Requests from another Origin are refused.")
        if self.token:
            scheme, _, given = request.headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not secrets.compare_digest(given.strip(), self.token.encode()):
                why = "Send the server's token, as `Authorization: Bearer <token>`."
                raise Refusal(401, why, [(b"www-authenticate", b"Bearer")])
