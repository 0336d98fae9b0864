"""Drafting a domain from a voice platform's export, with no model."""

from collections.abc import Callable
from pathlib import Path

from sandtable_adapters.importers.new_domain import NewDomain
from sandtable_adapters.importers.voice import elevenlabs, retell, vapi
from sandtable_adapters.importers.voice.agent import VoiceAgent
from sandtable_adapters.importers.voice.draft import draft_domain
from sandtable_adapters.importers.voice.export import Export

_READERS: dict[str, Callable[[Export, str | None], VoiceAgent]] = {
    "vapi": vapi.read_agent,
    "retell": retell.read_agent,
    "elevenlabs": elevenlabs.read_agent,
}


def domain_from_voice_export(platform: str, source: Path, file: Path, agent: str | None = None) -> NewDomain:
    """A domain for `file` from a JSON file or a folder of them. `agent` is a name or an id, if there are several."""
    export = Export(source)
    return draft_domain(_READERS[platform](export, agent), export, file)
