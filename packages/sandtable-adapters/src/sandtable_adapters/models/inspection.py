"""What can be told about a model from how it has been asked so far. A run adapts to an endpoint without a word."""

import re
from typing import Literal

from sandtable_adapters.models.formats.base import Json
from sandtable_adapters.models.formats.chat import REASONING_FIELDS
from sandtable_adapters.models.remote import RemoteModel
from sandtable_engine.markup import spoken
from sandtable_engine.models import Model, Reply

_REASONING_TYPES = ("thinking", "redacted_thinking", "reasoning")
_NO_CACHING = "The endpoint refused prompt caching, so a run costs more."
# By the field of a format that is switched off when the endpoint refuses its setting.
_LOSSES = {
    "asks_for_updates": (
        "The endpoint refused to show the words that Claude may put in a thinking block, as it does with a tool call. "
        "Nobody would hear them, which can change a verdict."
    ),
    "effort": "The endpoint refused the setting for effort, so the model uses its own default.",
    "caches": _NO_CACHING,
    "caches_history": _NO_CACHING,
}


class Inspection:
    """A view of a model, to be made before its first request. Of another package's model it can tell little."""

    def __init__(self, model: Model) -> None:
        self._remote = model if isinstance(model, RemoteModel) else None
        self._first_format = self._remote.format if self._remote else None

    def credentials(self) -> str | None:
        """Where the key comes from, in words. None if the endpoint is sent no key."""
        if self._remote is None:
            return "the credentials that the adapter found"
        address = self._remote.address
        if address.login:
            return "the login in its URL"
        if self._remote.extra == "boto3" and not address.is_own:
            return "the AWS credentials"
        if address.key():
            return f"the key in {address.key_variable}"
        if address.is_own or (address.url and self._remote.extra != "anthropic"):
            return None
        return "the credentials that the provider's library found"

    def other_name(self) -> str | None:
        """The model that the last answer named, if it is not the one asked for. Some servers ignore the name."""
        if self._remote is None or not self._remote.answered_as:
            return None
        asked = _letters(self._remote.name.removesuffix("latest"))
        answered = _letters(self._remote.answered_as)
        if asked in answered or answered in asked:
            return None
        return self._remote.answered_as

    def reasoning_of(self, reply: Reply) -> Literal["sent back", "left out"] | None:
        """What became of a reply's reasoning when the conversation went on. None if none can be seen in it."""
        if self._remote is None or not _has_reasoning(reply.raw["items"]):
            return None
        api_format = self._remote.format
        if reply.raw["format"] == type(api_format).__name__ and _has_reasoning(api_format.restore(reply.raw["items"])):
            return "sent back"
        return "left out"

    def enforces_schema(self) -> bool:
        """False once the endpoint has refused a schema."""
        return self._remote is None or self._remote.format.enforces_schema

    def losses(self) -> list[str] | None:
        """A sentence for each setting that was given up, if a run is the worse for it. None if that is not known."""
        if self._remote is None:
            return None
        return [
            loss
            for field, loss in _LOSSES.items()
            if getattr(self._first_format, field, None) and not getattr(self._remote.format, field, None)
        ]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _has_reasoning(items: list[Json]) -> bool:
    """Whether a turn holds reasoning, in any of the formats."""
    for item in items:
        if item.get("type") in _REASONING_TYPES or "reasoningContent" in item:
            return True
        # LiteLLM fills `provider_specific_fields` on every turn, mostly with nothing that is reasoning.
        if any(item.get(name) for name in REASONING_FIELDS if name != "provider_specific_fields"):
            return True
        content = item.get("content") or []
        if isinstance(content, str):
            if spoken(content) != content.strip():
                return True
            content = []
        if _has_reasoning([*content, *item.get("tool_calls", ())]):
            return True
    return False
