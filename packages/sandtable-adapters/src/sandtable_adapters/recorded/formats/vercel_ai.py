"""The messages of Vercel's AI SDK: those for the UI, of versions 4 and 5, and those for the model."""

from typing import Any

from sandtable_adapters.recorded.content import parts_of, read_content, role_of
from sandtable_adapters.recorded.conversation import Answer, Item
from sandtable_adapters.recorded.fields import Fields, first, named_call, object_in, objects_in, text_in
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls

FIELDS = {"role", "content", "parts", "toolInvocations"}

_MARKS = ("tool-", "dynamic-tool", "step-start")
_UNSAID = ("step-start", "source", "data-")
_OUTPUT_TYPES = ("json", "text", "content", "error-json", "error-text")


def recognises(message: Fields) -> bool:
    parts = parts_of(message.get("parts")) or parts_of(message.get("content"))
    return "toolInvocations" in message or any(text_in(part, "type").startswith(_MARKS) for part in parts)


def read(message: Fields) -> list[Item]:
    role = role_of(message)
    invocations = objects_in(message, "toolInvocations")
    if message.get("parts"):
        items = read_content(role, message["parts"], _read_part)
        refuse_stray_calls({"toolInvocations": invocations}, (), items)
        return items
    calls = [item for invocation in invocations for item in _read_invocation(invocation, invocation.get("toolName"))]
    return calls + read_content(role, message.get("content"), _read_part)


def _read_part(part: Fields) -> list[Item] | None:
    kind = text_in(part, "type")
    if kind == "tool-call":
        return [named_call(text_in(part, "toolCallId"), part.get("toolName"), first(part, "input", "args"))]
    if kind == "tool-result":
        return [_read_result(part)]
    if kind == "tool-invocation":
        invocation = object_in(part, "toolInvocation")
        return _read_invocation(invocation, invocation.get("toolName"))
    if kind.startswith(("tool-", "dynamic-tool")):
        return _read_invocation(part, part.get("toolName") or kind.removeprefix("tool-"))
    return [] if kind.startswith(_UNSAID) else None


def _read_invocation(invocation: Fields, name: Any) -> list[Item]:
    """A call that holds its own result, once it has one."""
    call_id = text_in(invocation, "toolCallId")
    call = named_call(call_id, name, first(invocation, "input", "args"), same_reply=False)
    if invocation.get("errorText"):
        return [call, Answer(call_id, invocation["errorText"], failed=True)]
    if "result" in invocation or "output" in invocation:
        return [call, Answer(call_id, first(invocation, "result", "output"))]
    return [call]


def _read_result(part: Fields) -> Answer:
    answer = Answer(text_in(part, "toolCallId"), first(part, "output", "result"), bool(part.get("isError")))
    if isinstance(answer.value, dict) and answer.value.get("type") in _OUTPUT_TYPES and "value" in answer.value:
        answer.failed = answer.value["type"].startswith("error")
        answer.value = answer.value["value"]
    return answer
