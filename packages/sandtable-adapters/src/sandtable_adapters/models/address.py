"""Where a model is served, and the one key that may go there."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from sandtable_engine.errors import FatalError
from sandtable_engine.models import ModelOptions, public_url, url_secrets
from sandtable_spec import SandtableError
from sandtable_spec.settings import current_flags, setting

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Address:
    """A model's endpoint, and the environment variable that holds its key."""

    url: str | None = field(repr=False)
    """As the user gave it. None is the provider's own host."""
    key_variable: str | None
    """None: it gets no key."""
    key_was_named: bool = False
    is_own: bool = False
    """It was given for this model alone, so nothing that the environment holds for the provider may go to it."""

    @classmethod
    def choose(cls, options: ModelOptions, usual_url: str | None, usual_key_variable: str | None) -> "Address":
        """The model's own URL and key if the options give them, else the provider's usual ones."""
        url = (options.base_url or usual_url or "").strip() or None
        if url is not None:
            _check_url(url)
        is_own = bool(options.base_url)
        if options.api_key_env:
            return cls(url, options.api_key_env, key_was_named=True, is_own=is_own)
        if is_own:
            return cls(url, None, is_own=True)
        return cls(url, usual_key_variable)

    @property
    def public(self) -> str | None:
        """The URL as it may be shown and stored."""
        return self.url and public_url(self.url).rstrip("/")

    @property
    def base(self) -> str | None:
        """The URL less its login and query, to which a path can be added."""
        if self.url is None:
            return None
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url or "").query, keep_blank_values=True))

    @property
    def login(self) -> dict[str, str]:
        """The header for a user name and password in the URL. It takes the key's place."""
        parts = urlsplit(self.url or "")
        if not (parts.username or parts.password):
            return {}
        pair = unquote(f"{parts.username}:{parts.password or ''}")
        return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}

    @property
    def secrets(self) -> list[str]:
        """What must be struck out of any message."""
        secrets = list(url_secrets(self.url or ""))
        if key := self._key_in_environment():
            secrets.insert(0, key)
        return secrets

    def _key_in_environment(self) -> str:
        return os.environ.get(self.key_variable or "", "").strip()

    def key(self) -> str | None:
        """The key to send. Raises FatalError if it is unusable, or if one was named and is not set."""
        key = self._key_in_environment()
        if not key and self.key_was_named:
            # Someone who pasted the key itself in place of a variable's name must not see it in a log.
            shown = self.key_variable if _looks_like_a_variable(self.key_variable) else "the variable that was named"
            raise FatalError(f"has no key: {shown} is not set.\n  Name an environment variable that holds the key.")
        if not (key.isascii() and key.isprintable()):
            raise FatalError(f"has no usable key: {self.key_variable} holds a line break or a character outside ASCII.")
        return key or None

    @property
    def key_hint(self) -> str:
        """What to advise when the endpoint refuses the key."""
        if self.key_variable is None:
            ways = setting("user.api_key_env")
            if current_flags() is not None:  # a leaderboard's file names it as Python does
                ways += " or api_key_env"
            return f"This endpoint is sent only a key that is named for it, with {ways}."
        return f"Check {self.key_variable}, and that it may use this model."


def workspace_header(address: Address) -> dict[str, str]:
    """The header that one of Anthropic's keys needs if it is not tied to one workspace."""
    workspace = os.environ.get("ANTHROPIC_WORKSPACE_ID")
    if workspace and not address.is_own:
        return {"anthropic-workspace-id": workspace}
    return {}


def provider_headers(provider: str) -> list[str]:
    """The headers that an SDK fills from the environment. They name an account, or carry a gateway's key."""
    lines = os.environ.get(f"{provider}_CUSTOM_HEADERS", "").split("\n")
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return [*custom, f"{provider}-Organization", f"{provider}-Project"]


def _looks_like_a_variable(name: str | None) -> bool:
    return name is not None and name.isidentifier() and (name.isupper() or len(name) < 24)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        usable = False
    if not usable:
        # A URL that does not parse cannot be told from its password, so it is not shown.
        raise SandtableError(
            "A model's base URL is not a usable http:// or https:// URL.\n"
            "  Write it like http://localhost:8080/v1, with any / ? # or @ in a password percent-encoded."
        )
