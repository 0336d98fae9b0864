"""Pydantic AI's messages, as `all_messages_json()` writes them."""

from sandtable_adapters.recorded.content import read_content, said
from sandtable_adapters.recorded.conversation import Answer, BadRecord, CallerLine, Item
from sandtable_adapters.recorded.fields import Fields, moment, named_call, objects_in, shown, text_in

FIELDS = {"kind", "parts"}

_UNSAID = ("thinking", "compaction", "file", "capability", "retry-feedback")


def recognises(message: Fields) -> bool:
    return message.get("kind") in ("request", "response") and "parts" in message


def read(message: Fields) -> list[Item]:
    return [item for part in objects_in(message, "parts") for item in _read_part(part)]


def _read_part(part: Fields) -> list[Item]:
    kind = text_in(part, "part_kind").removeprefix("builtin-")
    call_id = text_in(part, "tool_call_id")
    if kind == "user-prompt":
        lines = read_content("user", part.get("content"), lambda attachment: text_in(attachment, "content") or "[file]")
        return [CallerLine(line.text, moment(part.get("timestamp"))) for line in lines if isinstance(line, CallerLine)]
    if kind == "text":
        return said("assistant", text_in(part, "content"))
    if kind == "speech":
        return said("user" if part.get("speaker") == "user" else "assistant", text_in(part, "transcript"))
    if kind == "tool-call":
        return [named_call(call_id, part.get("tool_name"), part.get("args"))]
    if kind == "tool-return":
        return [Answer(call_id, part.get("content"), failed=part.get("outcome", "success") != "success")]
    if kind == "retry-prompt":
        # With no tool, it asks the model to put its own answer right, and the caller never sees it.
        return [Answer(call_id, part.get("content"), failed=True)] if part.get("tool_name") else []
    if kind in _UNSAID or kind.startswith(("system-", "instruction")) or kind.endswith("-delta"):
        return []
    raise BadRecord(f"has a part that was not understood: {shown(part)}")
