"""Gemini's contents, in the camelCase of its API or the snake_case of its Python SDK."""

from typing import Any

from sandtable_adapters.recorded.content import parts_of, read_content, role_of
from sandtable_adapters.recorded.conversation import Answer, Item
from sandtable_adapters.recorded.fields import Fields, first, named_call, object_in, text_in

FIELDS = {"role", "parts"}


def recognises(message: Fields) -> bool:
    parts = message.get("parts")
    return isinstance(parts, list) and not any("type" in part for part in parts_of(parts))


def read(message: Fields) -> list[Item]:
    role = role_of(message) if message.get("role") else "user"
    return read_content(role, message["parts"], read_part)


def read_part(part: Fields) -> list[Item] | str | None:
    if call := object_in(part, "functionCall", "function_call"):
        return [named_call(text_in(call, "id"), call.get("name"), call.get("args"))]
    if result := object_in(part, "functionResponse", "function_response"):
        return [Answer(text_in(result, "id"), _unwrapped(result.get("response")), tool=text_in(result, "name"))]
    if part.get("thought"):
        return ""
    if isinstance(part.get("text"), str):
        return text_in(part, "text")
    if first(part, "inlineData", "inline_data", "fileData", "file_data"):
        return "[file]"
    if {name for name, value in part.items() if value} <= {"thoughtSignature", "thought_signature"}:
        return ""
    return None


def _unwrapped(response: Any) -> Any:
    """A response must be an object, so the SDKs put a function's value under one of these keys."""
    if isinstance(response, dict) and response.keys() in ({"result"}, {"output"}):
        return first(response, "result", "output")
    return response
