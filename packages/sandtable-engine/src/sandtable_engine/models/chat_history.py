"""A conversation in the form that most agents keep theirs in: the messages of OpenAI's Chat Completions."""

import json
from collections.abc import Iterable
from typing import Any

from sandtable_engine.models.messages import Message, Reply, ToolOutputs, ToolRequest, UserText


def as_chat(messages: Iterable[Message]) -> list[dict[str, Any]]:
    """The messages as plain JSON values, which are the reader's to change."""
    chat: list[dict[str, Any]] = []
    for message in messages:
        if isinstance(message, UserText):
            chat.append({"role": "user", "content": message.text})
        elif isinstance(message, ToolOutputs):
            chat += [{"role": "tool", "tool_call_id": out.id, "content": out.content} for out in message.outputs]
        elif isinstance(message, Reply) and message.calls:
            calls = [_call(call) for call in message.calls]
            chat.append({"role": "assistant", "content": message.text or None, "tool_calls": calls})
        else:
            chat.append({"role": "assistant", "content": message.text})
    return chat


def _call(call: ToolRequest) -> dict[str, Any]:
    # Providers and frameworks refuse a history with arguments that are no object.
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    function = {"name": call.name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
