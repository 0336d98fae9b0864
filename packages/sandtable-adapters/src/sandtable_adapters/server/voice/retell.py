"""Retell's call events. Its functions send `{name, args, call}`, which is the webhook's own plain form."""

import re

from sandtable_adapters.recorded.conversation import Item
from sandtable_adapters.recorded.fields import Fields, moment, objects_in, text_in
from sandtable_adapters.recorded.formats import retell
from sandtable_adapters.server.voice.message import Ending, PlatformMessage, is_recent_hmac

_SIGNATURE = re.compile(r"v=([0-9]{1,16}),d=([0-9a-f]{64})")
_SECONDS_ALLOWED = 5 * 60


class RetellMessage(PlatformMessage):
    """A body with an `event` and a `call`."""

    envelope_key = "event"
    transfer_tool = "transfer_call"
    signature_header = "x-retell-signature"

    @staticmethod
    def recognises(body: Fields) -> bool:
        return isinstance(body["event"], str) and isinstance(body.get("call"), dict) and "name" not in body

    @staticmethod
    def is_signed(signature: str, content: bytes, secret: str) -> bool:
        found = _SIGNATURE.fullmatch(signature)
        if not found:
            return False
        milliseconds, digest = found.groups()
        signed = content + milliseconds.encode()
        return is_recent_hmac(digest, signed, secret, int(milliseconds) / 1000, _SECONDS_ALLOWED)

    @property
    def call_id(self) -> str:
        return call_id_in(self.body)

    @property
    def is_report(self) -> bool:
        return self.body.get("event") == "call_ended"

    @property
    def is_during_call(self) -> bool:
        return self.body.get("event") != "call_analyzed"

    @property
    def lists_tool_calls(self) -> bool:
        return retell.has_tool_calls(self.body["call"])

    def transcript(self) -> list[Item]:
        call = self.body["call"]
        if self.lists_tool_calls:
            return retell.read_transcript(call)
        started_at = moment(call.get("start_timestamp"))
        entries = objects_in(call, "transcript_object")
        return [item for entry in entries for item in retell.read_entry(entry, started_at)]

    def ending(self) -> Ending | None:
        call = self.body["call"]
        reason = call.get("disconnection_reason")
        if reason in ("call_transfer", "transfer_bridged"):
            destination, _, _ = text_in(call, "transfer_destination").partition(";transport=")
            return Ending(self.transfer_tool, destination)
        if reason == "agent_hangup":
            return Ending("end_call")
        return None


def call_id_in(body: Fields) -> str:
    """The id of the phone call that an event or a function's request is from, or ""."""
    return text_in(body.get("call"), "call_id")
