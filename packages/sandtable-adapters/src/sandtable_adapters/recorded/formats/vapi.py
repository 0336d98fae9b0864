"""A Vapi call, from its API or from an end-of-call report."""

from typing import Any

from sandtable_adapters.recorded.conversation import AgentLine, Answer, BadRecord, CallerLine, Conversation, Item
from sandtable_adapters.recorded.fields import (
    Fields,
    count_in,
    first,
    model_use,
    moment,
    object_in,
    objects_in,
    shown,
    text_in,
)
from sandtable_adapters.recorded.formats.openai_chat import read_calls
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls

REPORT = "end-of-call-report"


def recognises(record: Any) -> bool:
    call = _unwrapped(record)
    if call is not record and call.keys() >= {"type", "call"}:
        return True
    if isinstance(call.get("messages"), list):
        return any(first(message, "secondsFromStart") is not None for message in call["messages"]) or "artifact" in call
    return "artifact" in call or "orgId" in call


def _unwrapped(record: Any) -> Fields:
    if not isinstance(record, dict):
        return {}
    return object_in(record, "message") or record


def split(record: Any) -> list[Any]:
    """Of a call's server messages, only the report has the whole conversation."""
    call = _unwrapped(record)
    return [] if "call" in call and call.get("type") != REPORT else [record]


def read(record: Any) -> Conversation:
    call = _unwrapped(record)
    if not _messages(call):
        raise BadRecord(
            'this Vapi call has no "artifact.messages".', "Export it after it has ended, with its artifact."
        )
    return Conversation.of(
        [*read_transcript(call), *_usage(call)],
        id=text_in(call.get("call"), "id") or text_in(call, "id"),
        started_at=moment(first(call, "startedAt", "createdAt")),
        ended_at=moment(call.get("endedAt")),
        is_an_event="call" in call,
    )


def read_transcript(call: Fields) -> list[Item]:
    """The lines, tool calls and results of a call or of its report, in order."""
    return [item for message in _messages(call) for item in _read_message(message)]


def _messages(call: Fields) -> list[Fields]:
    return objects_in(call.get("artifact"), "messages") or objects_in(call, "messages")


def _read_message(message: Fields) -> list[Item]:
    role = message.get("role")
    items: list[Item] = []
    if role in ("user", "bot", "assistant", "agent") and message.keys().isdisjoint(("message", "content", "toolCalls")):
        raise BadRecord(f'this Vapi call has a line with no "message": {shown(message)}')
    if role == "user":
        items.append(CallerLine(text_in(message, "message", "content"), moment(first(message, "endTime", "time"))))
    elif role in ("bot", "assistant", "agent", "tool_calls"):
        items.append(AgentLine(text_in(message, "message", "content"), moment(message.get("time"))))
        items += read_calls(message)
    elif role in ("tool_call_result", "tool"):
        value = first(message, "error", "result")
        items.append(
            Answer(text_in(message, "toolCallId"), value, bool(message.get("error")), text_in(message, "name"))
        )
    elif role != "system":
        raise BadRecord(f"this Vapi call has a message whose role is not known: {shown(message)}")
    refuse_stray_calls(message, ("message", "result", "metadata"), items)
    return items


def _usage(call: Fields) -> list[Item]:
    costs = object_in(call, "costBreakdown")
    usage = {
        "input": count_in(costs, "llmPromptTokens"),
        "output": count_in(costs, "llmCompletionTokens"),
        "cache_read_tokens": count_in(costs, "llmCachedPromptTokens"),
    }
    models = [cost.get("model") for cost in objects_in(call, "costs") if cost.get("type") == "model"]
    return [*model_use(text_in(models[0], "model") if models else "", usage)]
