"""Vapi's server messages."""

from collections.abc import Sequence
from typing import Any

from sandtable_adapters.recorded.conversation import BadRecord, Item, RecordedCall
from sandtable_adapters.recorded.fields import Fields, object_in, objects_in, shown, text_in
from sandtable_adapters.recorded.formats import vapi
from sandtable_adapters.recorded.formats.openai_chat import read_call
from sandtable_adapters.server.voice.message import Ending, PlatformMessage
from sandtable_engine.trial import ToolResult

_LISTS = ("toolCallList", "toolWithToolCallList")
# Vapi's SDK lets a message of tool calls leave its type out. `function-call` is their retired form, which we refuse.
_ASKS_FOR_TOOLS = (None, "tool-calls", "function-call")
_AFTER_THE_CALL = ("call.artifact.upload", "call.deleted", "call.delete.failed")


class VapiMessage(PlatformMessage):
    """A body whose `message` has a `type`."""

    envelope_key = "message"
    token_header = "x-vapi-secret"
    transfer_tool = "transferCall"

    def __init__(self, body: Fields) -> None:
        super().__init__(body["message"])

    @staticmethod
    def recognises(body: Fields) -> bool:
        message = body["message"]
        if not isinstance(message, dict) or "name" in body:
            return False
        return isinstance(message.get("type"), str) or not message.keys().isdisjoint(_LISTS)

    @property
    def call_id(self) -> str:
        return text_in(self.body.get("call"), "id")

    @property
    def is_report(self) -> bool:
        return self.body.get("type") == vapi.REPORT

    @property
    def is_during_call(self) -> bool:
        return self.body.get("type") not in _AFTER_THE_CALL

    def transcript(self) -> list[Item]:
        return vapi.read_transcript(self.body)

    def ending(self) -> Ending | None:
        reason = self.body.get("endedReason")
        if reason == "assistant-forwarded-call":
            return Ending(self.transfer_tool, destination=text_in(self.body.get("destination"), "number", "sipUri"))
        if reason == "assistant-ended-call":
            return Ending("endCall")
        return None

    def tool_calls(self) -> list[RecordedCall]:
        kind = self.body.get("type")
        if kind not in _ASKS_FOR_TOOLS:
            if any(map(self.body.get, _LISTS)):
                raise BadRecord(f'has tool calls, but its type is {shown(kind)} and not "tool-calls".')
            return []
        entries = objects_in(self.body, "toolCallList")
        if not entries:
            entries = [object_in(tool, "toolCall") for tool in objects_in(self.body, "toolWithToolCallList")]
        if not entries:
            raise BadRecord('has no tool call in "toolCallList".')
        return [read_call(entry, same_reply=place > 0) for place, entry in enumerate(entries)]

    def answer(self, results: Sequence[tuple[RecordedCall, ToolResult]]) -> Any:
        return {"results": [_result(call, result) for call, result in results]}


def _result(call: RecordedCall, result: ToolResult) -> dict[str, Any]:
    if result.ok:
        return {"toolCallId": call.id, "name": call.name, "result": result.text}
    return {"toolCallId": call.id, "name": call.name, "error": result.error}
