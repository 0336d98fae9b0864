"""A Retell call, from its API or from a webhook event."""

from datetime import datetime
from typing import Any

from sandtable_adapters.recorded.conversation import AgentLine, Answer, BadRecord, CallerLine, Conversation, Item
from sandtable_adapters.recorded.fields import (
    Fields,
    first,
    moment,
    named_call,
    object_in,
    objects_in,
    seconds_after,
    shown,
    text_in,
)
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls

_WITH_CALLS = "transcript_with_tool_calls"
_MARKS = {_WITH_CALLS, f"scrubbed_{_WITH_CALLS}", "transcript_object", "call_status"}
_UNSAID = ("node_transition", "state_transition", "transfer_target", "injected")


def recognises(record: Any) -> bool:
    return not _MARKS.isdisjoint(_unwrapped(record)) and "messages" not in record


def _unwrapped(record: Any) -> Fields:
    if not isinstance(record, dict):
        return {}
    return object_in(record, "call") or record


def split(record: Any) -> list[Any]:
    """A call's other events have only a part of the conversation."""
    return [record] if record.get("event") in (None, "call_ended", "call_analyzed") else []


def read(record: Any) -> Conversation:
    call = _unwrapped(record)
    if not has_tool_calls(call):
        fix = "The other transcripts leave the tool calls out. Export the whole call, after it has ended."
        raise BadRecord(f'this Retell call has no "{_WITH_CALLS}".', fix)
    return Conversation.of(
        read_transcript(call),
        id=text_in(call, "call_id"),
        started_at=moment(call.get("start_timestamp")),
        ended_at=moment(call.get("end_timestamp")),
        is_an_event="event" in record,
    )


def has_tool_calls(call: Fields) -> bool:
    """Whether the call has the transcript that lists its tool calls."""
    return first(call, _WITH_CALLS, f"scrubbed_{_WITH_CALLS}") is not None


def read_transcript(call: Fields) -> list[Item]:
    """The call's lines, tool calls and results, in order."""
    started_at = moment(call.get("start_timestamp"))
    items: list[Item] = []
    for name in (f"pre_session_{_WITH_CALLS}", _WITH_CALLS, f"post_session_{_WITH_CALLS}"):
        for entry in objects_in(call, name, f"scrubbed_{name}"):
            items += read_entry(entry, started_at)
    return items


def read_entry(entry: Fields, started_at: datetime | None) -> list[Item]:
    """One entry of either transcript."""
    role = entry.get("role")
    words = objects_in(entry, "words") or [{}]
    if role == "tool_call_invocation":
        return [named_call(text_in(entry, "tool_call_id"), entry.get("name"), entry.get("arguments"))]
    if role == "tool_call_result":
        return [Answer(text_in(entry, "tool_call_id"), entry.get("content"), entry.get("successful") is False)]
    refuse_stray_calls(entry, ("content", "words"), [])
    if role == "agent":
        return [AgentLine(text_in(entry, "content"), seconds_after(started_at, words[0].get("start")))]
    if role in ("user", "sms", "dtmf"):
        return [CallerLine(text_in(entry, "content", "digit"), seconds_after(started_at, words[-1].get("end")))]
    if role in _UNSAID:
        return []
    raise BadRecord(f"this Retell call has an entry whose role is not known: {shown(entry)}")
