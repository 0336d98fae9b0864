"""τ²-bench's results: a file of simulations, in which the user may have tools too."""

from typing import Any

from sandtable_adapters.recorded.conversation import Conversation
from sandtable_adapters.recorded.fields import Fields, moment, object_in, objects_in, text_in
from sandtable_adapters.recorded.messages import read_messages
from sandtable_spec.language import as_number


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and ("simulations" in record or record.keys() >= {"messages", "termination_reason"})


def split(record: Any) -> list[Any]:
    return objects_in(record, "simulations") if "simulations" in record else [record]


def read(simulation: Any) -> Conversation:
    messages = []
    for message in objects_in(simulation, "messages"):
        messages += objects_in(message, "tool_messages") or [message]
    return Conversation.of(
        read_messages([_as_the_agent_saw(message) for message in messages if message.get("requestor") != "user"]),
        id=text_in(simulation, "id"),
        started_at=moment(simulation.get("start_time")),
        ended_at=moment(simulation.get("end_time")),
        task=text_in(simulation, "task_id") or None,
        task_is_a_guess=True,
        reward=as_number(object_in(simulation, "reward_info").get("reward")),
    )


def _as_the_agent_saw(message: Fields) -> Fields:
    """The user's own calls and usage are not the agent's, and `raw_data` repeats the message."""
    if message.get("role") == "user":
        return message | {"tool_calls": None, "usage": None, "raw_data": None}
    return message | {"raw_data": None}
