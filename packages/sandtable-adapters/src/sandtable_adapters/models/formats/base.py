"""The interface of a provider's format, and a request encoded in one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from operator import is_
from typing import Any, ClassVar

from sandtable_adapters.models.formats.calls import CallIds
from sandtable_adapters.models.json_bytes import encode
from sandtable_engine.models import AssistantText, Message, Reply, Request, ToolOutputs, UserText

Json = dict[str, Any]

SILENCE = "(silence)"
CONNECTED = "(The call is connected.)"


def raw_turn(api_format: type["Format"], items: list[Json]) -> Json:
    """A reply's `raw`: the items that put it back into a conversation in this format, as JSON that can be stored."""
    return {"format": api_format.__name__, "items": items}


@dataclass(frozen=True)
class Format(ABC):
    """One provider API: how a request is written in it, and how its answer is read."""

    model: str
    enforces_schema: bool = True
    """False once the endpoint has refused a schema. It then goes into the prompt."""

    history_key: ClassVar[str] = "messages"
    alternates: ClassVar[bool] = True
    """Whether two user turns in a row need an assistant's between them."""

    @property
    @abstractmethod
    def path(self) -> str:
        """Where the request is posted, under the provider's base URL."""

    @property
    def headers(self) -> dict[str, str]:
        """The headers that its settings need."""
        return {}

    @abstractmethod
    def settings(self, request: Request) -> Json:
        """The body, with the history holding only what comes before the first message."""

    def system(self, request: Request) -> str:
        """The system prompt, with the schema in it if the endpoint cannot enforce one. Empty if it is blank."""
        if request.schema is not None and not self.enforces_schema:
            schema = encode(request.schema).decode()
            return f"{request.system}\n\nAnswer with JSON alone. It must fit this JSON Schema:\n{schema}".lstrip()
        if not request.system.strip():
            return ""
        return request.system

    def text(self, role: str, text: str) -> Json:
        """A history item that holds only text."""
        return {"role": role, "content": text}

    @abstractmethod
    def outputs(self, message: ToolOutputs) -> list[Json]:
        """The history items that give the model its tools' results."""

    @abstractmethod
    def rebuild(self, reply: Reply) -> list[Json]:
        """The history items for a reply that came in another format, made from its text and calls."""

    def restore(self, items: list[Json]) -> list[Json]:
        """The history items for a reply that came in this format, from those that `read` kept."""
        return items

    @abstractmethod
    def read(self, answer: Json, ids: CallIds) -> Reply:
        """The reply in an answer. May raise any of `BAD_SHAPE` if the answer is not of this format."""

    def fallback(self, error_text: str) -> "Format | None":
        """Another way to ask, if the endpoint's error (in lower case) is about something that we chose."""
        return None


BAD_SHAPE = (LookupError, TypeError, AttributeError, ValueError)


class EncodedRequest:
    """A request in one format. It lives as long as the request, so each message is encoded once."""

    def __init__(self, api_format: Format, request: Request) -> None:
        self.format = api_format
        self.settings = api_format.settings(request)
        self.items: list[Json] = self.settings.pop(api_format.history_key, [])
        self.call_ids: set[str] = set()
        self._messages: list[Message] = []
        self._last_role: str | None = None
        # The body up to the opening bracket of its history, which comes last.
        self._head = encode({**self.settings, api_format.history_key: []}).removesuffix(b"]}")
        self._encoded: list[bytes] = []

    @classmethod
    def of(cls, api_format: Format, request: Request) -> "EncodedRequest":
        """The request's encoding in this format, brought up to date with its newest messages."""
        encoded: EncodedRequest | None = request.kept.get(api_format)
        if encoded is None or not encoded._is_start_of(request.messages):
            encoded = cls(api_format, request)
            request.kept[api_format] = encoded
        for message in request.messages[len(encoded._messages) :]:
            encoded._add(message)
        return encoded

    def body(self) -> bytes:
        """The JSON to post."""
        self._encoded.extend(map(encode, self.items[len(self._encoded) :]))
        return b"".join((self._head, b",".join(self._encoded), b"]}"))

    def _is_start_of(self, messages: list[Message]) -> bool:
        return len(messages) >= len(self._messages) and all(map(is_, self._messages, messages))

    def _add(self, message: Message) -> None:
        """Add a message's items, with filler where needed.

        Providers refuse blank text, an empty turn and an assistant who speaks first.
        """
        self._messages.append(message)
        if isinstance(message, UserText | ToolOutputs):
            self._add_user_turn(message)
        elif message.text.strip() or (isinstance(message, Reply) and message.calls):
            self._add_assistant_turn(message)

    def _add_user_turn(self, message: UserText | ToolOutputs) -> None:
        if self._last_role == "user" and self.format.alternates:
            self.items.append(self.format.text("assistant", SILENCE))
        self._last_role = "user"
        if isinstance(message, ToolOutputs):
            self.items += self.format.outputs(message)
        elif message.text.strip():
            self.items.append(self.format.text("user", message.text))
        else:
            self.items.append(self.format.text("user", SILENCE))

    def _add_assistant_turn(self, message: AssistantText | Reply) -> None:
        if self._last_role is None:
            self.items.append(self.format.text("user", CONNECTED))
        elif self._last_role == "assistant":
            self.items.append(self.format.text("user", SILENCE))
        self._last_role = "assistant"
        if isinstance(message, AssistantText):
            self.items.append(self.format.text("assistant", message.text))
            return
        self.call_ids.update(call.id for call in message.calls)
        if isinstance(message.raw, dict) and message.raw.get("format") == type(self.format).__name__:
            self.items += self.format.restore(message.raw["items"])
        else:
            self.items += self.format.rebuild(message)
