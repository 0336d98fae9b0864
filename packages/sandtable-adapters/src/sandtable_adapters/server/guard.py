"""Who may talk to the server."""

import re
import secrets
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers

from sandtable_adapters.server.voice.table import PLATFORMS
from sandtable_adapters.server.web import Refusal, ServedRequest
from sandtable_spec import SandtableError
from sandtable_spec.settings import setting

LOOPBACK = "127.0.0.1"
_THIS_MACHINE = r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?"
_LOCAL_HOST = re.compile(_THIS_MACHINE, re.IGNORECASE)
_LOCAL_ORIGIN = re.compile(f"https?://{_THIS_MACHINE}", re.IGNORECASE)
# A tunnel connects from this machine, so only the headers that it adds show that a request came from outside.
_FORWARDED = re.compile(
    rb"forwarded|via|x-forwarded-.*|x-original-.*|x-real-ip|(true-|x-|fly-)client-ip|cf-(connecting-ip|ray)|cdn-loop"
    rb"|(ngrok|tailscale)-.*"
)


class Guard:
    """The checks that every request must pass.

    With a token, every request must carry it or be signed with it, wherever it seems to come from. With none, only
    programs on this machine are let in: no web page in the user's own browser, and nothing that a tunnel forwards.

    A run has no token. With `admits_session_urls`, a proxy may reach a session by its address, which is as secret.
    """

    def __init__(self, host: str = LOOPBACK, token: str | None = None, *, admits_session_urls: bool = False) -> None:
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise SandtableError(
                f"{setting('token')} must be one word of ASCII letters, digits or signs, and not empty."
            )
        if token is None and host not in (LOOPBACK, "localhost"):
            token = secrets.token_hex(24)
        self.token = token
        self._local = host == "::1" or bool(_LOCAL_HOST.fullmatch(host))
        self._token_setting = setting("token")  # now, since the server's thread does not know what it is called
        self._admits_session_urls = admits_session_urls

    async def admit(self, request: ServedRequest) -> None:
        """Raise Refusal unless the request may go on."""
        headers = request.headers
        if _is_from_another_site(headers):
            raise Refusal(403, "Requests from another Origin are refused.")
        if self.token and (_has_token(request, self.token) or await _is_signed(request, self.token)):
            return
        if self._local and not _LOCAL_HOST.fullmatch(headers.get("host", "")):
            raise Refusal(403, f"The Host header does not name this machine. {self._how_to_get_in()}")
        if self.token:
            raise Refusal(401, self._how_to_get_in(), {"WWW-Authenticate": "Bearer"})
        is_forwarded = any(_FORWARDED.fullmatch(name) for name, _ in headers.raw)
        if is_forwarded and not (self._admits_session_urls and request.session_id is not None):
            raise Refusal(403, f"A proxy or a tunnel forwarded this request. {self._how_to_get_in()}")

    def _how_to_get_in(self) -> str:
        if self.token:
            return "Send the server's token, as `Authorization: Bearer <token>` or `?token=<token>`, or sign with it."
        if self._admits_session_urls:
            return "From elsewhere, use the session's own address, and have the proxy rewrite Host."
        return f"To be reached from elsewhere, the server must be started with {self._token_setting}."


def _is_from_another_site(headers: Headers) -> bool:
    origin = headers.get("origin")
    if not origin:  # a page's images and links carry no Origin
        return headers.get("sec-fetch-site") == "cross-site"
    return origin.partition("://")[2] != headers.get("host", "") and not _LOCAL_ORIGIN.fullmatch(origin)


def _has_token(request: ServedRequest, token: str) -> bool:
    # As bytes, since compare_digest raises on text outside ASCII.
    expected = token.encode()
    if _take_from_query(request, expected):
        return True
    scheme, _, given = request.headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), expected):
        return True
    own_headers = (request.headers.get(platform.token_header, "") for platform in PLATFORMS if platform.token_header)
    return any(secrets.compare_digest(given.encode("latin-1"), expected) for given in own_headers)


def _take_from_query(request: ServedRequest, token: bytes) -> bool:
    """Whether the query has `token=<token>`. If so it is taken out, or it would be stored as a tool's argument."""
    fields = request.scope["query_string"].split(b"&")
    others = [field for field in fields if not secrets.compare_digest(unquote_to_bytes(field), b"token=" + token)]
    request.scope["query_string"] = b"&".join(others)
    return len(others) < len(fields)


async def _is_signed(request: ServedRequest, secret: str) -> bool:
    for platform in PLATFORMS:
        if platform.signature_header and (signature := request.headers.get(platform.signature_header)):
            await request.read()
            return platform.is_signed(signature, request.content, secret)
    return False
