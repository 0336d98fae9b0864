"""ElevenLabs' post-call webhooks. Its tools call their own `http` routes."""

import re

from sandtable_adapters.recorded.conversation import Item
from sandtable_adapters.recorded.fields import Fields, object_in, objects_in, text_in
from sandtable_adapters.recorded.formats import elevenlabs
from sandtable_adapters.server.voice.message import Ending, PlatformMessage, is_recent_hmac

_TIME = re.compile(r"\bt=([0-9]{1,13})\b")
_DIGEST = re.compile(r"\bv0=([0-9a-f]{64})\b")
_SECONDS_ALLOWED = 30 * 60


class ElevenLabsMessage(PlatformMessage):
    """A body with a `type`, an `event_timestamp` and `data`."""

    envelope_key = "event_timestamp"
    transfer_tool = "transfer_to_number"
    signature_header = "elevenlabs-signature"
    tool_calls_lack_id = True

    @staticmethod
    def recognises(body: Fields) -> bool:
        return isinstance(body.get("type"), str) and isinstance(body.get("data"), dict)

    @staticmethod
    def is_signed(signature: str, content: bytes, secret: str) -> bool:
        seconds = _TIME.search(signature)
        digest = _DIGEST.search(signature)
        if not seconds or not digest:
            return False
        signed = f"{seconds[1]}.".encode() + content
        return is_recent_hmac(digest[1], signed, secret, int(seconds[1]), _SECONDS_ALLOWED)

    @property
    def call_id(self) -> str:
        return text_in(self.body["data"], "conversation_id")

    @property
    def is_report(self) -> bool:
        return self.body.get("type") == elevenlabs.REPORT

    @property
    def is_during_call(self) -> bool:
        return False

    def transcript(self) -> list[Item]:
        conversation = self.body["data"]
        turns = [_without_unsent_calls(turn) for turn in objects_in(conversation, "transcript")]
        return elevenlabs.read_transcript(conversation | {"transcript": turns})

    def ending(self) -> Ending | None:
        """Its hang-up is always in the transcript, under the tool's own name."""
        for turn in reversed(objects_in(self.body["data"], "transcript")):
            for call in objects_in(_without_unsent_calls(turn), "tool_calls"):
                destination = text_in(object_in(call, "params_as_json"), "transfer_number")
                if destination and call.get("type") == "system":
                    return Ending(self.transfer_tool, destination)
        return None


def _without_unsent_calls(turn: Fields) -> Fields:
    """ElevenLabs also lists the tool calls that it dropped, as when the caller interrupted."""
    sent = [call for call in objects_in(turn, "tool_calls") if call.get("tool_has_been_called") is not False]
    return turn | {"tool_calls": sent}
