"""What the server asks of a voice platform's module."""

import hmac
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from sandtable_adapters.recorded.conversation import Item, RecordedCall
from sandtable_adapters.recorded.fields import Fields
from sandtable_engine.trial import ToolResult


@dataclass(frozen=True)
class Ending:
    """A hang-up or a transfer that the agent asked of its platform. No request comes for it."""

    tool: str
    """The name that `import` gives such a tool, where it has none of its own."""
    destination: str | None = None
    """Where a transfer went, which is empty if the report does not say. None for a hang-up."""


class PlatformMessage(ABC):
    """One request from a voice platform: tool calls, the report that ends a phone call, or news of one."""

    envelope_key: ClassVar[str]
    """A key that every message of the platform has."""
    transfer_tool: ClassVar[str]
    """The usual name of the platform's own tool that transfers a phone call."""
    token_header: ClassVar[str | None] = None
    """A header of its own in which the platform can send the token."""
    signature_header: ClassVar[str | None] = None
    tool_calls_lack_id: ClassVar[bool] = False
    """Its tool calls name their phone call only if the user adds a header to them."""

    def __init__(self, body: Fields) -> None:
        self.body = body

    @staticmethod
    @abstractmethod
    def recognises(body: Fields) -> bool:
        """Whether a body that has the `envelope_key` is this platform's."""

    @staticmethod
    def is_signed(signature: str, content: bytes, secret: str) -> bool:
        """Whether the `signature_header` is a recent signature of this content."""
        return False

    @property
    @abstractmethod
    def call_id(self) -> str:
        """The platform's id for the phone call, or "" if the message has none."""

    @property
    @abstractmethod
    def is_report(self) -> bool:
        """Whether this is the report that ends the phone call."""

    @property
    def is_during_call(self) -> bool:
        """Whether a phone call that sent this has begun, and will have a report."""
        return True

    @property
    def lists_tool_calls(self) -> bool:
        """Whether the report's transcript is of a kind that has the tool calls in it."""
        return True

    @abstractmethod
    def transcript(self) -> list[Item]:
        """The report's lines and tool calls, in the platform's order. Raises BadRecord."""

    @abstractmethod
    def ending(self) -> Ending | None:
        """How the agent ended the phone call that this is the report of, if it did. Raises BadRecord."""

    def tool_calls(self) -> list[RecordedCall]:
        """The tool calls that the message asks for. Raises BadRecord."""
        return []

    def answer(self, results: Sequence[tuple[RecordedCall, ToolResult]]) -> Any:
        """The body of the answer to those tool calls."""
        return {}


def is_recent_hmac(digest: str, signed: bytes, secret: str, signed_at: float, seconds_allowed: float) -> bool:
    """Whether `digest` is the HMAC-SHA256 of these bytes, made lately enough that it is no replay of an old request."""
    expected = hmac.new(secret.encode(), signed, "sha256").hexdigest()
    return hmac.compare_digest(digest, expected) and abs(time.time() - signed_at) <= seconds_allowed
