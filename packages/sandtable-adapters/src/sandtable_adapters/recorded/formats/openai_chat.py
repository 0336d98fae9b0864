"""OpenAI's chat messages, and the many logs that follow them loosely."""

from typing import Any

from sandtable_adapters.recorded.content import answer_in, read_content, role_of
from sandtable_adapters.recorded.conversation import Answer, BadRecord, Item, RecordedCall
from sandtable_adapters.recorded.fields import Fields, first, named_call, object_in, objects_in, text_in
from sandtable_adapters.recorded.formats import anthropic
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls
from sandtable_spec.language import MISSING

_CALLS = ("tool_calls", "toolCalls")
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "tool_call_chunk", "invalid_tool_call")
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_RESULTS = ("result", "output", "response")
_BODY = {"content", "refusal", "audio", "function_call", "additional_kwargs", *_CALLS}
# Without the fields for calls, so that a message that has two of them is refused unless they agree.
FIELDS = {"role", "content", "tool_call_id", "artifact"}


def recognises(message: Fields) -> bool:
    return "role" in message


def read(message: Fields) -> list[Item]:
    role = role_of(message)
    if _BODY.isdisjoint(message):
        refuse_stray_calls(message, FIELDS, [])
        raise BadRecord('has no "content".', 'Put its text under "content", which may be null.')
    if role == "tool":
        return [read_answer(message)]
    content = message.get("content") or message.get("refusal") or object_in(message, "audio").get("transcript")
    if role != "assistant":
        return read_content(role, content)
    return beside_calls(content, read_calls(message) or read_calls(object_in(message, "additional_kwargs")))


def beside_calls(content: Any, calls: list[Item]) -> list[Item]:
    """An assistant's content and then its calls. A framework may repeat them in the provider's own blocks."""

    def read_block(block: Fields) -> list[Item] | None:
        if calls and text_in(block, "type") in _CALL_BLOCKS:
            refuse_stray_calls({"calls": block}, (), calls)
            return []
        return anthropic.read_block(block)

    return read_content("assistant", content, read_block) + calls


def read_answer(message: Fields) -> Answer:
    error = message.get("error")
    failed = bool(error or message.get("is_error")) or message.get("status") == "error"
    value = answer_in(message.get("content")) or text_in(error, "message") or message.get("content")
    return Answer(text_in(message, "tool_call_id", "toolCallId", "id"), value, failed, text_in(message, "name"))


def read_calls(message: Fields) -> list[Item]:
    calls = objects_in(message, *_CALLS)
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    return [read_call(call, same_reply=place > 0) for place, call in enumerate(calls)]


def read_call(call: Fields, *, same_reply: bool) -> RecordedCall:
    """A call with its name and arguments under `function`, or beside its id."""
    function = object_in(call, "function", "custom") or call
    name = first(function, "name", "tool_name", "toolName", "function")
    arguments = first(function, *_ARGUMENTS)
    if arguments is None:
        _refuse_unknown_arguments(function)
    made = named_call(text_in(call, "id", "call_id", "toolCallId"), name, arguments, same_reply=same_reply)
    made.answer = next((call[field] for field in _RESULTS if call.get(field) is not None), MISSING)
    return made


def _refuse_unknown_arguments(function: Fields) -> None:
    for field, value in function.items():
        if value and field not in _RESULTS and object_in(function, field):
            raise BadRecord(f'has a tool call with "{field}", and no "arguments".', 'Put them under "arguments".')
