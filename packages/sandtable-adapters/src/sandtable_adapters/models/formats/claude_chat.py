"""Chat Completions as LiteLLM takes it for Claude, with Claude's own settings."""

from dataclasses import dataclass, replace

from sandtable_adapters.models.formats.base import Format, Json, raw_turn
from sandtable_adapters.models.formats.calls import CallIds
from sandtable_adapters.models.formats.chat import Chat
from sandtable_adapters.models.formats.updates import THINKING_WITH_UPDATES, refuses_updates
from sandtable_engine.markup import spoken
from sandtable_engine.models import Reply, Request


@dataclass(frozen=True)
class ClaudeChat(Chat):
    """The Chat format, asking for Claude's updates. LiteLLM adds the beta header that they need."""

    asks_for_updates: bool = True

    def settings(self, request: Request) -> Json:
        body = super().settings(request)
        if self.asks_for_updates:
            body["thinking"] = THINKING_WITH_UPDATES
        return body

    def read(self, answer: Json, ids: CallIds) -> Reply:
        reply = super().read(answer, ids)
        if reply.raw is None:
            return reply
        texts = [reply.text]
        if self.asks_for_updates:
            blocks = answer["choices"][0]["message"].get("thinking_blocks") or ()
            texts[:0] = [spoken(block.get("thinking") or "") for block in blocks]
        return replace(reply, text="\n\n".join(filter(None, texts)), raw=raw_turn(ClaudeChat, reply.raw["items"]))

    def fallback(self, error_text: str) -> Format | None:
        if self.asks_for_updates and refuses_updates(error_text):
            return replace(self, asks_for_updates=False)
        return super().fallback(error_text)
