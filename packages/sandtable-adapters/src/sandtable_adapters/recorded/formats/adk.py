"""An eval set of Google's Agent Development Kit, with a conversation for each case."""

from typing import Any

from sandtable_adapters.recorded.conversation import Conversation, Item
from sandtable_adapters.recorded.fields import Fields, first, moment, object_in, objects_in, text_in
from sandtable_adapters.recorded.messages import read_messages
from sandtable_adapters.recorded.stray_calls import refuse_stray_calls

_CALLS = ("tool_uses", "toolUses")
_RESULTS = ("tool_responses", "toolResponses")
_EVENTS = ("invocation_events", "invocationEvents")


def recognises(record: Any) -> bool:
    return first(record, "eval_cases", "evalCases") is not None


def split(eval_set: Any) -> list[Any]:
    return objects_in(eval_set, "eval_cases", "evalCases")


def read(case: Any) -> Conversation:
    turns = objects_in(case, "conversation")
    case_id = text_in(case, "eval_id", "evalId")
    return Conversation.of(
        [item for turn in turns for item in _read_turn(turn)],
        id=case_id,
        started_at=moment(first(turns[0], "creation_timestamp", "creationTimestamp")) if turns else None,
        task=case_id or None,
        task_is_a_guess=True,
    )


def _read_turn(turn: Fields) -> list[Item]:
    """Its contents are Gemini's. The order of calls and results is not kept, so each result follows its call."""
    between = object_in(turn, "intermediate_data", "intermediateData")
    refuse_stray_calls(between, (*_CALLS, *_RESULTS, *_EVENTS), [])
    contents = [first(turn, "user_content", "userContent")]
    results = objects_in(between, *_RESULTS)
    for place, call in enumerate(objects_in(between, *_CALLS)):
        contents.append({"role": "model", "parts": [{"function_call": call}]})
        contents += [{"parts": [{"function_response": result}]} for result in results[place : place + 1]]
    contents += [event.get("content") for event in objects_in(between, *_EVENTS)]
    if final := object_in(turn, "final_response", "finalResponse"):
        contents.append(final | {"role": "model"})
    return read_messages(list(filter(None, contents)))
