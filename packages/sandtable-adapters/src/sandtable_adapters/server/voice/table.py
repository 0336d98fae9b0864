"""The table of voice platforms."""

from collections.abc import Container

from sandtable_adapters.recorded.fields import Fields
from sandtable_adapters.server.voice.elevenlabs import ElevenLabsMessage
from sandtable_adapters.server.voice.message import PlatformMessage
from sandtable_adapters.server.voice.retell import RetellMessage
from sandtable_adapters.server.voice.vapi import VapiMessage

PLATFORMS: tuple[type[PlatformMessage], ...] = (
    VapiMessage,
    RetellMessage,
    ElevenLabsMessage,
)


def message_in(body: Fields, params: Container[str] = ()) -> PlatformMessage | None:
    """The body as a platform's message, if it is one. A key that is one of a tool's `params` is only an argument."""
    for platform in PLATFORMS:
        if platform.envelope_key in body and platform.envelope_key not in params and platform.recognises(body):
            return platform(body)
    return None
