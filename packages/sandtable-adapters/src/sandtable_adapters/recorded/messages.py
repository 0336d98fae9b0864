"""Lists of messages. Each message is read by the format that it has, since frameworks and tracers mix them."""

import re
from collections.abc import Iterator
from typing import Any

from sandtable_adapters.recorded.conversation import AgentLine, BadRecord, CallerLine, Conversation, Item, RecordedCall
from sandtable_adapters.recorded.fields import Fields, decoded, first, model_use, moment, object_in, shown, text_in
from sandtable_adapters.recorded.formats.message_formats import MESSAGE_FORMATS, PLAIN
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls
from sandtable_spec.language import as_text

SHAPE = 'Write one conversation on each line: {"messages": [{"role": "user", "content": "…"}, …]}'

_LISTS = ("messages", "contents", "items", "turns", "conversation", "history", "chat_history", "transcript", "input")
_REQUESTS = ("values", "channel_values", "request", "body", "inputs", "input", "inputBodyJson")
_REPLIES = ("response", "outputs", "output", "choices", "candidates", "completion")
_INSIDE_A_REPLY = (
    "choices",
    "candidates",
    "generations",
    "outputBodyJson",
    "body",
    "messages",
    "output",
    "message",
    "content",
)
_IDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "call_id", "id")
_TIMES = ("started_at", "startedAt", "start_time", "timestamp", "created_at", "createdAt", "created")
_USAGE = ("usage", "usage_metadata", "usageMetadata")
_CALL_AS_TEXT = re.compile(
    r"<(tool_call|function_calls|tool_use)>|<function=|\[TOOL_CALLS\]|<\|channel\|>\w+ to="
    # A message's parts, which the logger turned into text as JSON or as Python prints them.
    r"""|["']type["']: ?["'](?:tool_use|tool[-_]call|function_call)["']|\b(?:ToolUseBlock|ToolCallPart)\("""
)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and "messages" not in value and ("role" in value or format_of(value) != PLAIN)


def format_of(message: Fields) -> str:
    for name, module in MESSAGE_FORMATS.items():
        if module.recognises(message):
            return name
    return PLAIN


def read_messages(messages: Any) -> list[Item]:
    """What a list of messages holds, in order."""
    return [item for _, items in _read_each(messages) for item in items]


def _read_each(messages: Any) -> Iterator[tuple[str, list[Item]]]:
    if not isinstance(messages, list):
        raise BadRecord(f'"messages" must be a list, but it is {shown(messages)}.', SHAPE)
    for number, message in enumerate(messages, 1):
        try:
            if not isinstance(message, dict):
                raise BadRecord(
                    f"is not an object: {shown(message)}", 'Write each as {"role": "user", "content": "…"}.'
                )
            name = format_of(message)
            items = MESSAGE_FORMATS[name].read(message)
            refuse_stray_calls(message, MESSAGE_FORMATS[name].FIELDS, items)
            _finish(items, message)
        except BadRecord as bad:
            raise BadRecord(f"message {number} {bad.message}", bad.fix) from None
        yield name, items


def _finish(items: list[Item], message: Fields) -> None:
    """Add what any format's message may have: a time, usage, and words beside a call."""
    calls = [item for item in items if isinstance(item, RecordedCall)]
    if calls and first(message, "role", "kind"):  # a whole reply, and not one item of a reply
        calls[0].same_reply = False
    time = first(message, *_TIMES)
    for item in items:
        if time and isinstance(item, CallerLine | AgentLine):
            item.at = item.at or moment(time)
        if isinstance(item, AgentLine):
            item.beside_a_call = bool(calls)
            if not calls and (markup := _CALL_AS_TEXT.search(item.text)):
                fix = 'Log the call under "tool_calls".'
                raise BadRecord(f'has a tool call written into its "content", at {markup[0]}', fix)
    items += usage_in(message)


def usage_in(fields: Any) -> list[Item]:
    usage = first(fields, *_USAGE)
    if not usage:
        return []
    model = text_in(fields, "model", "model_name", "modelVersion", "modelId")
    return [*model_use(model or text_in(object_in(fields, "response_metadata"), "model_name", "model"), usage)]


def messages_in(request: Any) -> list[Any] | None:
    """The list of messages in a record or a request, however it is wrapped."""
    if isinstance(request, list):
        return request
    if not isinstance(request, dict):
        return None
    for name in _LISTS:
        messages = decoded(request.get(name))
        if isinstance(messages, list):
            return messages
    return messages_in(decoded(first(request, *_REQUESTS)))


def read_reply(reply: Any) -> list[Item]:
    """What a model answered: a provider's whole response, its messages, or only their content."""
    return read_messages(_messages_of_reply(reply))


def _messages_of_reply(reply: Any) -> list[Any]:
    value = decoded(reply)
    if not value:
        return []
    messages = None
    if isinstance(value, list):
        messages = _messages_in_list(value)
    elif isinstance(value, dict):
        messages = _messages_in_response(value)
    if messages is not None:
        return messages
    refuse_stray_calls({"output": value}, (), [])
    return [{"role": "assistant", "content": as_text(reply)}]


def _messages_in_list(values: list[Any]) -> list[Any] | None:
    """None if the list is the model's own data."""
    if any(map(is_message, values)):
        return values
    if isinstance(values[0], list) or isinstance(first(values[0], "message", "content"), dict):
        return _messages_of_reply(values[0])  # the first of several choices
    if all(first(value, "toolName", "function") for value in values):
        return [{"role": "assistant", "tool_calls": values}]
    if all(first(value, "type", "text", "toolUse") for value in values):
        return [{"role": "assistant", "content": values}]
    return None


def _messages_in_response(response: Fields) -> list[Any] | None:
    """None if the object is the model's own data."""
    if is_message(response):
        return [response]
    if not response.keys().isdisjoint(("tool_calls", "toolCalls", "function_call")):
        return [{"role": "assistant", "content": response.get("text")} | response]
    inside = first(response, *_INSIDE_A_REPLY)
    if isinstance(inside, dict | list) or (inside is not None and len(response) == 1):
        return _messages_of_reply(inside)
    return None


def recognises(record: Any) -> bool:
    return messages_in(record) is not None or (isinstance(record, dict) and "messages" in record)


def read(record: Any) -> Conversation:
    """A list of messages, bare or in an object, with the model's last reply if that is logged beside them."""
    messages = messages_in(record)
    if messages is None:
        raise BadRecord(f'"messages" must be a list, but it is {text_in(record, "messages")[:60] or "missing"}.', SHAPE)
    items: list[Item] = []
    formats = {PLAIN}
    for name, of_message in _read_each(messages):
        items += of_message
        formats.add(name)
    if isinstance(record, dict):
        items = _with_reply(items, record)
        _refuse_calls_beside(record, messages, items)
    started_at = moment(first(record, *_TIMES))
    own_id = text_in(record, *_IDS) or text_in(next(iter(messages), None), "conversation_id")
    most_particular = next(name for name in MESSAGE_FORMATS if name in formats)
    return Conversation.of(items, format=most_particular, id=own_id, started_at=started_at)


def _with_reply(items: list[Item], record: Fields) -> list[Item]:
    reply = first(record, *_REPLIES)
    # After the agent's last line, a bare text is more likely a label than another reply.
    awaits_reply = not any(isinstance(item, AgentLine) for item in items[-1:])
    if not isinstance(reply, dict | list) and not (isinstance(reply, str) and awaits_reply):
        return items + usage_in(record)
    replied = read_reply(reply)
    if not is_message(reply):
        replied += usage_in(reply) or usage_in(record)
    if items and replied[: len(items)] == items:  # a graph gives back its whole state
        return replied
    if replied and items[-len(replied) :] == replied:
        return items
    return items + replied


def _refuse_calls_beside(record: Fields, messages: list[Any], items: list[Item]) -> None:
    try:
        refuse_stray_calls(_without(record, messages), _REPLIES, items)
    except BadRecord as bad:
        raise BadRecord(f"this conversation {bad.message}", bad.fix) from None


def _without(record: Fields, messages: list[Any]) -> Fields:
    """The record's other fields, with those of the request that wraps its messages."""
    others = {}
    for name, value in record.items():
        if name in _LISTS or name in _REQUESTS:
            value = decoded(value)
            if value == messages:
                continue
            if isinstance(value, dict):
                value = _without(value, messages)
        others[name] = value
    return others
