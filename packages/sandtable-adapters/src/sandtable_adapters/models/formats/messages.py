"""Anthropic's Messages API, on Anthropic's own hosts and through Bedrock's InvokeModel."""

import re
from dataclasses import dataclass, replace
from typing import ClassVar
from urllib.parse import quote

from sandtable_adapters.models.formats.base import Format, Json, raw_turn
from sandtable_adapters.models.formats.calls import CallIds, as_object, legal_name, output_text, reopened
from sandtable_adapters.models.formats.replies import reply_of
from sandtable_adapters.models.formats.updates import THINKING_WITH_UPDATES, UPDATES_BETA, refuses_updates
from sandtable_engine.models import Reply, Request, ToolOutputs
from sandtable_engine.trial import ToolRequest

API_VERSION = "2026-10-21"
OLDER_BEDROCK_VERSION = "bedrock-2023-05-31"

_CACHE = {"type": "ephemeral"}
_ABOUT_THE_SCHEMA = re.compile(r"output_config\.format|output format|structured output")


@dataclass(frozen=True)
class Messages(Format):
    """The Messages format. With a `bedrock_version`, it is written as InvokeModel takes it."""

    effort: str | None = None
    effort_was_asked_for: bool = False
    bedrock_version: str | None = None
    caches_history: bool = True
    asks_for_updates: bool = False

    alternates: ClassVar[bool] = False

    @property
    def path(self) -> str:
        if self.bedrock_version:
            return f"/model/{quote(self.model, safe='')}/invoke"
        return "/v1/messages"

    @property
    def headers(self) -> dict[str, str]:
        if self.asks_for_updates and not self.bedrock_version:
            return {"anthropic-beta": UPDATES_BETA}
        return {}

    def settings(self, request: Request) -> Json:
        body: Json = {}
        if self.bedrock_version:
            body["anthropic_version"] = self.bedrock_version
        else:
            body["model"] = self.model
        # The API requires a limit, and thinking counts against it.
        usual_limit = 32_000 if self.effort in ("xhigh", "max") else 16_000
        body["max_tokens"] = request.max_tokens or usual_limit
        if system := self.system(request):
            # This mark lets all trials share the tools and the prompt. The one below follows the conversation.
            body["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}]
        if self.caches_history and request.schema is None:  # a structured answer has no next turn to read it
            body["cache_control"] = _CACHE
        if request.tools:
            body["tools"] = list(request.tools)
        if self.asks_for_updates:
            body["thinking"] = THINKING_WITH_UPDATES
            if self.bedrock_version:
                body["anthropic_beta"] = [UPDATES_BETA]
        output: Json = {}
        if self.effort:
            output["effort"] = self.effort
        if request.schema is not None and self.enforces_schema:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        if output:
            body["output_config"] = output
        return body

    def outputs(self, message: ToolOutputs) -> list[Json]:
        results = [
            {"type": "tool_result", "tool_use_id": out.id, "content": output_text(out), "is_error": out.is_error}
            for out in message.outputs
        ]
        return [{"role": "user", "content": results}]

    def rebuild(self, reply: Reply) -> list[Json]:
        blocks = [_tool_use(call) for call in reply.calls]
        if reply.text:
            blocks.insert(0, {"type": "text", "text": reply.text})
        return [{"role": "assistant", "content": blocks}]

    def read(self, answer: Json, ids: CallIds) -> Reply:
        texts = []
        calls = []
        blocks = []
        reason = answer.get("stop_reason")
        for block in answer["content"]:
            if block["type"] == "text":
                if not block["text"].strip():
                    continue
                texts.append(block["text"])
            elif block["type"] == "thinking" and self.asks_for_updates:
                texts.append(block.get("thinking") or "")
            elif block["type"] == "tool_use":
                arguments = block.get("input")
                if reason == "max_tokens" and block is answer["content"][-1]:
                    arguments = reopened(arguments)
                calls.append(ToolRequest(ids.take(block.get("id")), block["name"], arguments))
                block = block | _tool_use(calls[-1])
            blocks.append(block)
        while blocks and blocks[-1]["type"] in ("thinking", "redacted_thinking"):  # a turn may not end in one
            blocks.pop()
        usage = answer.get("usage") or {}
        used = {
            "input": usage.get("input_tokens"),
            "output": usage.get("output_tokens"),
            "cache_read": usage.get("cache_read_input_tokens"),
            "cache_write": usage.get("cache_creation_input_tokens"),
        }
        turn = raw_turn(Messages, [{"role": "assistant", "content": blocks}])
        stop_details = answer.get("stop_details") or {}
        return reply_of(texts, calls, turn, reason, used, stop_details.get("category"))

    def fallback(self, error_text: str) -> Format | None:
        if self.bedrock_version == API_VERSION and re.search(r"anthropic_version|api version", error_text):
            return replace(self, bedrock_version=OLDER_BEDROCK_VERSION)
        if self.asks_for_updates and refuses_updates(error_text):
            return replace(self, asks_for_updates=False)
        if self.caches_history and "cache_control" in error_text:
            return replace(self, caches_history=False)
        if self.enforces_schema and _ABOUT_THE_SCHEMA.search(error_text):
            return replace(self, enforces_schema=False)
        if self.effort and not self.effort_was_asked_for and re.search("effort|output_config", error_text):
            return replace(self, effort=None)
        return None


def _tool_use(call: ToolRequest) -> Json:
    return {"type": "tool_use", "id": call.id, "name": legal_name(call.name), "input": as_object(call.arguments)}
