"""LangChain's and LangGraph's messages, from `model_dump`, `messages_to_dict` or `dumpd`."""

from sandtable_adapters.recorded.content import ROLES, read_content, role_of
from sandtable_adapters.recorded.conversation import Item
from sandtable_adapters.recorded.fields import Fields, object_in, objects_in
from sandtable_adapters.recorded.formats import anthropic, openai_chat
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls

FIELDS = {"type", "data", "kwargs", "content", "artifact", "response_metadata", "additional_kwargs"}
FIELDS |= {"tool_calls", "invalid_tool_calls", "tool_call_chunks"}


def recognises(message: Fields) -> bool:
    return _role_in(message) in ROLES and "role" not in message and not FIELDS.isdisjoint(message.keys() - {"type"})


def _role_in(message: Fields) -> str:
    kind = message.get("type")
    if kind == "constructor" and isinstance(message.get("id"), list) and message["id"]:
        kind = message["id"][-1]
    if not isinstance(kind, str):
        return ""
    return kind.removesuffix("Chunk").removesuffix("Message").lower()


def unwrapped(message: Fields) -> Fields:
    return object_in(message, "data", "kwargs") or message


def read(wrapped: Fields) -> list[Item]:
    message = unwrapped(wrapped)
    role = role_of({"role": _role_in(wrapped)})
    if role == "tool":
        return [openai_chat.read_answer(message)]
    if role != "assistant":
        return read_content(role, message.get("content"), anthropic.read_block)
    provider_fields = object_in(message, "additional_kwargs")
    written = [*objects_in(message, "tool_calls"), *objects_in(message, "invalid_tool_calls")]
    calls = openai_chat.read_calls({"tool_calls": written}) or openai_chat.read_calls(provider_fields)
    items = openai_chat.beside_calls(message.get("content"), calls)
    refuse_stray_calls({"additional_kwargs": provider_fields} | message, FIELDS - {"additional_kwargs"}, items)
    return items
