"""What a wire format must say for itself, and a conversation encoded in one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from operator import is_
from typing import Any, ClassVar, NamedTuple

from sandtable_adapters.models.formats.calls import CallIds
from sandtable_adapters.models.json_bytes import encode
from sandtable_engine.models import AssistantText, Message, Reply, Request, ToolOutputs, UserText

Json = dict[str, Any]

SILENCE = "(silence)"
CONNECTED = "(The call is connected.)"


class Turn(NamedTuple):
    """A reply's `raw`: the items that put it back into a conversation in this format."""

    format: type["Format"]
    items: list[Json]


@dataclass(frozen=True)
class Format(ABC):
    model: str
    enforces_schema: bool = True
    """False once the endpoint has refused a schema. It then goes into the prompt."""

    history_key: ClassVar[str] = "messages"
    alternates: ClassVar[bool] = True
    """Whether two user turns in a row need an assistant's between them."""

    @property
    @abstractmethod
    def path(self) -> str: ...

    @abstractmethod
    def settings(self, request: Request) -> Json:
        """The body, with the history holding only what comes before the first message."""

    def system(self, request: Request) -> str:
        if request.schema is None or self.enforces_schema:
            return request.system.strip() and request.system
        schema = encode(request.schema).decode()
        return f"{request.system}\n\nAnswer with JSON alone. It must fit this JSON Schema:\n{schema}".lstrip()

    def text(self, role: str, text: str) -> Json:
        return {"role": role, "content": text}

    @abstractmethod
    def outputs(self, message: ToolOutputs) -> list[Json]: ...

    @abstractmethod
    def rebuild(self, reply: Reply) -> list[Json]:
        """A reply that did not come in this format, from its text and calls."""

    @abstractmethod
    def read(self, answer: Json, ids: CallIds) -> Reply:
        """May raise any of `BAD_SHAPE` if the answer is not of this format."""

    def adapted(self, complaint: str) -> "Format | None":
        """Another way to ask, if the endpoint's complaint (in lower case) is about something that we chose."""
        return None


BAD_SHAPE = (LookupError, TypeError, AttributeError, ValueError)


class EncodedRequest:
    """A request in one wire format. It lives as long as the request, so each message is encoded once."""

    def __init__(self, wire: Format, request: Request) -> None:
        self.wire = wire
        self.settings = wire.settings(request)
        self.items: list[Json] = self.settings.pop(wire.history_key, [])
        self.call_ids: set[str] = set()
        self._messages: list[Message] = []
        self._last_role: str | None = None
        self._head = encode({**self.settings, wire.history_key: []}).removesuffix(b"]}")
        self._encoded: list[bytes] = []

    @classmethod
    def of(cls, wire: Format, request: Request) -> "EncodedRequest":
        draft: EncodedRequest | None = request.kept.get(wire)
        if draft is None or not draft._is_start_of(request.messages):
            draft = request.kept[wire] = cls(wire, request)
        for message in request.messages[len(draft._messages) :]:
            draft._messages.append(message)
            draft.items.extend(draft._items_for(message))
        return draft

    def body(self) -> bytes:
        self._encoded.extend(map(encode, self.items[len(self._encoded) :]))
        return b"".join((self._head, b",".join(self._encoded), b"]}"))

    def _is_start_of(self, messages: list[Message]) -> bool:
        return len(messages) >= len(self._messages) and all(map(is_, self._messages, messages))

    def _items_for(self, message: Message) -> Iterator[Json]:
        """Providers refuse blank text, an empty turn and an assistant who speaks first."""
        wire = self.wire
        if isinstance(message, UserText | ToolOutputs):
            if self._last_role == "user" and wire.alternates:
                yield wire.text("assistant", SILENCE)
            self._last_role = "user"
            if isinstance(message, UserText):
                yield wire.text("user", message.text if message.text.strip() else SILENCE)
            else:
                yield from wire.outputs(message)
        elif message.text.strip() or (isinstance(message, Reply) and message.calls):
            if self._last_role != "user":
                yield wire.text("user", SILENCE if self._last_role else CONNECTED)
            self._last_role = "assistant"
            if isinstance(message, AssistantText):
                yield wire.text("assistant", message.text)
            else:
                self.call_ids.update(call.id for call in message.calls)
                own = isinstance(message.raw, Turn) and message.raw.format is type(wire)
                yield from message.raw.items if own else wire.rebuild(message)
