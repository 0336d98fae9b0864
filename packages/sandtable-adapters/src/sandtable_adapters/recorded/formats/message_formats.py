"""The formats of a single message. The first that recognises a message reads it."""

from collections.abc import Collection
from typing import Protocol

from sandtable_adapters.recorded.conversation import Item
from sandtable_adapters.recorded.fields import Fields
from sandtable_adapters.recorded.formats import (
    anthropic,
    bedrock,
    deepeval,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
    otel_messages,
    pydantic_ai,
    vercel_ai,
)


class MessageFormat(Protocol):
    @property
    def FIELDS(self) -> Collection[str]:
        """The fields that `read` understands. A call in any other stops the conversation."""

    def recognises(self, message: Fields) -> bool: ...

    def read(self, message: Fields) -> list[Item]: ...


PLAIN = "openai-chat"
"""The format of a message with nothing to mark it as another's."""

MESSAGE_FORMATS: dict[str, MessageFormat] = {
    "langchain": langchain,
    "openai-responses": openai_responses,
    "pydantic-ai": pydantic_ai,
    "vercel-ai": vercel_ai,
    "anthropic": anthropic,
    "bedrock": bedrock,
    "gemini": gemini,
    "otel-messages": otel_messages,
    "deepeval": deepeval,
    PLAIN: openai_chat,
}
