"""Messages in OpenTelemetry's GenAI conventions: a role, and parts that each have a type."""

from sandtable_adapters.recorded.content import answer_in, read_content, role_of
from sandtable_adapters.recorded.conversation import Answer, Item
from sandtable_adapters.recorded.fields import Fields, first, named_call, text_in

FIELDS = {"role", "parts"}


def recognises(message: Fields) -> bool:
    return isinstance(message.get("parts"), list)


def read(message: Fields) -> list[Item]:
    return read_content(role_of(message), message["parts"], _read_part)


def _read_part(part: Fields) -> list[Item] | None:
    kind = text_in(part, "type").removeprefix("server_")
    if kind == "tool_call":
        return [named_call(text_in(part, "id"), part.get("name"), first(part, "arguments", "server_tool_call"))]
    if kind == "tool_call_response":
        value = first(part, "response", "result", "server_tool_call_response")
        return [Answer(text_in(part, "id"), answer_in(value), tool=text_in(part, "name"))]
    return None
