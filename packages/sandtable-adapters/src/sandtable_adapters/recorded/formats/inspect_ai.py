"""An Inspect evaluation log in JSON, with a conversation for each sample."""

from typing import Any

from sandtable_adapters.recorded.conversation import Conversation
from sandtable_adapters.recorded.fields import model_use, moment, object_in, objects_in, text_in
from sandtable_adapters.recorded.messages import read_messages


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() >= {"samples", "status"}


def split(log: Any) -> list[Any]:
    return objects_in(log, "samples")


def read(sample: Any) -> Conversation:
    usage = [use for model, tokens in object_in(sample, "model_usage").items() for use in model_use(model, tokens)]
    return Conversation.of(
        [*read_messages(sample.get("messages")), *usage],
        id=text_in(sample, "uuid", "id"),
        started_at=moment(sample.get("started_at")),
        ended_at=moment(sample.get("completed_at")),
        task=text_in(sample, "id") or None,
        task_is_a_guess=True,
    )
