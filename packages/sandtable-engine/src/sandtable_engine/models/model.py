"""The one interface to a model provider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from sandtable_engine.errors import PlayError
from sandtable_engine.models.messages import Reply, Request

Role = Literal["agent", "caller", "judge", "drafter"]
EFFORTS = ("low", "medium", "high", "xhigh", "max")

ErrorKind = Literal["limited", "unavailable", "failed", "timeout"]
"""The endpoint asks us to slow down; cannot be reached or serves nobody; broke on this request; or took too long."""


class TransientError(PlayError):
    """An error after which the same request may work. `ask` decides whether, and when, to send it again."""

    def __init__(self, message: str, kind: ErrorKind = "failed", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


@dataclass(frozen=True)
class ModelOptions:
    """The settings by which a model is reached. Each provider reads the fields that concern it."""

    role: Role = "agent"
    """Picks the model and the effort of a bare `claude`."""
    provider: str | None = None
    """Who serves Claude: `anthropic` or `bedrock`. None reads `SANDTABLE_PROVIDER`, and then means `anthropic`."""
    region: str | None = None
    aws_profile: str | None = None
    openai_base_url: str | None = None
    """Stands in for OpenAI, and is sent `OPENAI_API_KEY`."""
    base_url: str | None = None
    """This model's own endpoint. It is sent only the key that `api_key_env` names."""
    api_key_env: str | None = None
    effort: str | None = None
    """Claude's alone. None means `low` for a caller and `medium` otherwise."""
    timeout: float | None = None
    """Seconds for one request, its whole answer included."""


@runtime_checkable
class Model(Protocol):
    """A language model, whichever provider serves it. Call it through `ask`, which retries.

    Making one needs no credentials and opens no connection.
    """

    @property
    def name(self) -> str:
        """As in usage and prices: `claude-opus-5-5`."""

    @property
    def spec(self) -> str:
        """The full name, as results record a player: `claude:claude-opus-5-5`."""

    @property
    def endpoint(self) -> str:
        """Where it is served, with no secret. Models with the same one wait out a rate limit together."""

    @property
    def identity(self) -> Mapping[str, str]:
        """What else a resume must match: `endpoint`, `provider`, `region`, `effort`."""

    @property
    def secrets(self) -> Sequence[str]:
        """Keys and passwords, to be struck from any error that is stored or shown."""

    async def check(self) -> None:
        """Raises SandtableError if a library, a key or a region is missing. Sends nothing to the model."""

    async def complete(self, request: Request) -> Reply:
        """Send it once. Raises TransientError, FatalError or PlayError; a refusal or an overflow is a Reply."""

    async def aclose(self) -> None:
        """Drop its connections. It may be used again afterwards."""
