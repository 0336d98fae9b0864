"""A record of τ-bench's results."""

from typing import Any

from sandtable_adapters.recorded.conversation import AgentLine, Conversation
from sandtable_adapters.recorded.fields import object_in, text_in
from sandtable_adapters.recorded.messages import read_messages
from sandtable_spec.language import as_number


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and "traj" in record and "messages" not in record


def read(record: Any) -> Conversation:
    conversation = Conversation.of(
        read_messages(record["traj"]),
        task=text_in(record, "task_id") or None,
        reward=as_number(record.get("reward")),
        crash=text_in(object_in(record, "info"), "error") or None,
    )
    for move in conversation.moves:
        if isinstance(move, AgentLine):
            move.unheard = move.beside_a_call  # τ-bench never delivered it
    return conversation
