"""An ElevenLabs conversation, from its API or from a post-call webhook."""

from datetime import datetime
from typing import Any

from sandtable_adapters.recorded.content import role_of
from sandtable_adapters.recorded.conversation import AgentLine, Answer, CallerLine, Conversation, Item
from sandtable_adapters.recorded.fields import (
    Fields,
    count_in,
    first,
    model_use,
    moment,
    named_call,
    object_in,
    objects_in,
    seconds_after,
    text_in,
)
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls

REPORT = "post_call_transcription"
_FIELDS = ("message", "tool_calls", "tool_results", "conversation_turn_metrics", "llm_usage")


def recognises(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    return record.keys() >= {"event_timestamp", "data"} or record.keys() >= {
        "agent_id",
        "conversation_id",
        "transcript",
    }


def split(record: Any) -> list[Any]:
    return [record] if record.get("type") in (None, REPORT) else []


def read(record: Any) -> Conversation:
    conversation = object_in(record, "data") or record
    metadata = object_in(conversation, "metadata")
    started_at = moment(metadata.get("start_time_unix_secs"))
    return Conversation.of(
        read_transcript(conversation),
        id=text_in(conversation, "conversation_id"),
        started_at=started_at,
        ended_at=seconds_after(started_at, metadata.get("call_duration_secs")),
        is_an_event="data" in record,
    )


def read_transcript(conversation: Fields) -> list[Item]:
    """The conversation's lines, tool calls and results, in order."""
    started_at = moment(object_in(conversation, "metadata").get("start_time_unix_secs"))
    return [item for turn in objects_in(conversation, "transcript") for item in _read_turn(turn, started_at)]


def _read_turn(turn: Fields, started_at: datetime | None) -> list[Item]:
    refuse_stray_calls(turn, _FIELDS, [])
    text = text_in(turn, "message")
    items: list[Item] = []
    if role_of(turn) == "user":
        items.append(CallerLine(text))  # the turn's time is when the caller began, which says nothing of latency
    elif text:
        items.append(AgentLine(text, seconds_after(started_at, turn.get("time_in_call_secs"))))
    for call in objects_in(turn, "tool_calls"):
        items.append(named_call(text_in(call, "request_id"), call.get("tool_name"), call.get("params_as_json")))
    for result in objects_in(turn, "tool_results"):
        failed = bool(result.get("is_error") or result.get("is_blocked")) or result.get("tool_has_been_called") is False
        value = first(result, "result_value", "result")
        items.append(Answer(text_in(result, "request_id"), value, failed, text_in(result, "tool_name")))
    for model, used in object_in(turn.get("llm_usage"), "model_usage").items():
        kinds = ("input", "input_cache_read", "input_cache_write", "output_total")
        items += model_use(
            model, {kind.removesuffix("_total"): count_in(first(used, kind), "tokens") for kind in kinds}
        )
    return items
