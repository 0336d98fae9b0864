"""A span of a trace, as every tracing convention is read."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from sandtable_adapters.recorded.conversation import Answer, BadRecord, Item, ModelUse, RecordedCall
from sandtable_adapters.recorded.fields import Fields, decoded, named_call
from sandtable_adapters.recorded.formats import langchain, openai_chat
from sandtable_adapters.recorded.messages import is_message, messages_in, read_messages, read_reply
from sandtable_spec.language import MISSING, as_text

_HOLDS_DATA = (".arguments", ".args", ".result", ".value", ".content", "observation.input", "observation.output")


@dataclass
class Span:
    trace: str
    id: str
    parent: str = ""
    name: str = ""
    thread: str = ""
    """The session or conversation that its trace is part of."""
    start: datetime | None = None
    end: datetime | None = None
    error: str = ""
    kind: Literal["model", "tool", "other"] = "other"
    inputs: list[Item] = field(default_factory=list)
    outputs: list[Item] = field(default_factory=list)
    call: RecordedCall | None = None
    """The call that a tool span ran. Another span has one too, in case it is named after a tool."""
    usage: list[ModelUse] = field(default_factory=list)
    problem: tuple[str, str | None] | None = None
    """Why its messages could not be read, and the fix. That matters only if the conversation needs them."""
    format: str = ""
    file: str = ""
    line: int | None = None

    def read_exchange(self, request: Any, reply: Any) -> None:
        """Take what a model or an agent was sent and what it answered, in any format of messages."""
        try:
            self.inputs = _read_request(request)
            self.outputs = read_reply(reply)
        except BadRecord as bad:
            self.problem = (bad.message, bad.fix)

    def read_call(self, call_id: str, name: str, arguments: Any, result: Any) -> None:
        self.call = named_call(call_id, name or self.name or "unnamed", arguments, same_reply=False)
        if arguments is None:
            self.call.arguments = MISSING  # not captured, which is not the same as none
        answer = _answer_in(result)
        self.call.id = call_id or answer.call_id
        self.call.failed = answer.failed or bool(self.error)
        self.call.answer = self.error or MISSING
        if answer.value is not None:
            self.call.answer = answer.value


def _read_request(request: Any) -> list[Item]:
    value = decoded(request)
    if not value:
        return []
    messages = messages_in(value)
    if is_message(value):
        messages = [value]
    if messages is None:
        text = value.get("input", value) if isinstance(value, dict) else value
        return read_messages([{"role": "user", "content": as_text(text)}])
    if len(messages) == 1 and isinstance(messages[0], list) and not _is_a_pair(messages[0]):
        messages = messages[0]  # LangChain sends a batch of one
    return read_messages([_as_message(message) for message in messages if not _defines_a_tool(message)])


def _is_a_pair(message: Any) -> bool:
    return isinstance(message, list) and len(message) == 2 and isinstance(message[0], str)


def _as_message(message: Any) -> Any:
    """LangGraph also takes `("user", "Hello")`."""
    if _is_a_pair(message):
        return {"role": message[0], "content": message[1]}
    return message


def _defines_a_tool(message: Any) -> bool:
    """Langfuse's handler for LangChain lists the tools on offer among the messages."""
    if not isinstance(message, dict) or message.get("role") != "tool" or message.get("tool_call_id"):
        return False
    content = message.get("content")
    return isinstance(content, dict) and (content.get("type") == "function" or "input_schema" in content)


def _answer_in(result: Any) -> Answer:
    """A LangChain tool's span holds the message that the tool returned, and not the bare result."""
    message = decoded(result)
    if isinstance(message, dict) and langchain.recognises(message) and "tool_call_id" in langchain.unwrapped(message):
        return openai_chat.read_answer(langchain.unwrapped(message))
    return Answer("", result)


def flattened(attributes: Fields, prefix: str = "") -> Fields:
    """Attributes under their dotted names. Some exports nest them."""
    flat: Fields = {}
    for name, value in attributes.items():
        if isinstance(value, dict) and not (prefix + name).endswith(_HOLDS_DATA):
            flat |= flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def numbered(attributes: Fields, prefix: str) -> list[Fields]:
    """The list that `prefix.0.…`, `prefix.1.…` spell out, each item with its own dotted attributes."""
    whole = decoded(attributes.get(prefix))
    if isinstance(whole, list):
        return [flattened(item) for item in whole if isinstance(item, dict)]
    items: dict[int, Fields] = {}
    start = prefix + "."
    for name, value in attributes.items():
        if name.startswith(start):
            number, _, rest = name.removeprefix(start).partition(".")
            if number.isdecimal():
                items.setdefault(int(number), {})[rest] = value
    return [items[number] for number in sorted(items)]
