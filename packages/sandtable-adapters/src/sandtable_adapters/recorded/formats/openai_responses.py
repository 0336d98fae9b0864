"""The items of OpenAI's Responses API. The Agents SDK, the Realtime API and LiveKit log the same."""

from sandtable_adapters.recorded.content import answer_in
from sandtable_adapters.recorded.conversation import Answer, Item
from sandtable_adapters.recorded.fields import Fields, first, named_call, text_in

FIELDS = {"type", "role", "content", "arguments", "input", "output", "action", "summary", "tools"}

_CALLS = ("function_call", "custom_tool_call")
_ANSWERS = ("function_call_output", "custom_tool_call_output", "function_call_result")
_HOSTED = ("mcp_call", "web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call")
_UNSAID = ("reasoning", "compaction", "mcp_list_tools", "agent_handoff", "agent_config_update")
_TYPES = (*_CALLS, *_ANSWERS, *_HOSTED, *_UNSAID)


def recognises(message: Fields) -> bool:
    return message.get("type") in _TYPES


def read(item: Fields) -> list[Item]:
    kind = item["type"]
    call_id = text_in(item, "call_id", "callId", "id")
    if kind in _CALLS:
        return [named_call(call_id, item.get("name"), first(item, "arguments", "input"))]
    if kind in _ANSWERS:
        return [Answer(call_id, answer_in(item.get("output")), bool(item.get("is_error")))]
    if kind in _HOSTED:
        # The provider ran it, so one item has both the call and its result.
        call = named_call(call_id, item.get("name") or kind.removesuffix("_call"), first(item, "arguments", "action"))
        result = first(item, "error", "output", "results", "outputs", "status")
        return [call, Answer(call_id, result, failed=bool(item.get("error")))]
    return []
