"""Bedrock's Converse API."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from sandtable_adapters.models.formats.base import Format, Json, raw_turn
from sandtable_adapters.models.formats.calls import CallIds, as_object, legal_name, output_text, reopened
from sandtable_adapters.models.formats.replies import reply_of
from sandtable_adapters.models.formats.updates import THINKING_WITH_UPDATES, UPDATES_BETA, refuses_updates
from sandtable_adapters.models.json_bytes import encode
from sandtable_engine.models import Reply, Request, ToolOutputs
from sandtable_engine.trial import ToolRequest


@dataclass(frozen=True)
class Converse(Format):
    """The Converse format."""

    caches: bool = False
    asks_for_updates: bool = False

    @property
    def path(self) -> str:
        return f"/model/{quote(self.model, safe='')}/converse"

    def settings(self, request: Request) -> Json:
        body: Json = {}
        if system := self.system(request):
            body["system"] = [{"text": system}]
            if self.caches:
                body["system"].append({"cachePoint": {"type": "default"}})
        if request.tools:
            body["toolConfig"] = {"tools": [{"toolSpec": self._tool_spec(tool)} for tool in request.tools]}
        if request.schema is not None and self.enforces_schema:
            structure = {"jsonSchema": {"name": "answer", "schema": encode(request.schema).decode()}}
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        if request.max_tokens:
            body["inferenceConfig"] = {"maxTokens": request.max_tokens}
        if self.asks_for_updates:
            body["additionalModelRequestFields"] = {"thinking": THINKING_WITH_UPDATES, "anthropic_beta": [UPDATES_BETA]}
        return body

    def _tool_spec(self, tool: Mapping[str, Any]) -> Json:
        description = tool.get("description") or tool["name"]  # an empty one is refused
        schema = tool["input_schema"]
        if "amazon.nova" in self.model:  # it may ignore a tool whose schema has any other key at the top
            schema = {key: schema[key] for key in ("type", "properties", "required") if key in schema}
        return {"name": tool["name"], "description": description, "inputSchema": {"json": schema}}

    def text(self, role: str, text: str) -> Json:
        return {"role": role, "content": [{"text": text}]}

    def outputs(self, message: ToolOutputs) -> list[Json]:
        # No `status`: only some models take it.
        results = [{"toolUseId": out.id, "content": [{"text": output_text(out)}]} for out in message.outputs]
        return [{"role": "user", "content": [{"toolResult": result} for result in results]}]

    def rebuild(self, reply: Reply) -> list[Json]:
        blocks = [_tool_use(call) for call in reply.calls]
        if reply.text:
            blocks.insert(0, {"text": reply.text})
        return [{"role": "assistant", "content": blocks}]

    def read(self, answer: Json, ids: CallIds) -> Reply:
        texts = []
        calls = []
        blocks = []
        reason = answer.get("stopReason")
        content = answer["output"]["message"]["content"]
        for block in content:
            if "text" in block:
                if not block["text"].strip():
                    continue
                texts.append(block["text"])
            elif self.asks_for_updates and (thinking := block.get("reasoningContent", {}).get("reasoningText")):
                texts.append(thinking.get("text") or "")
            elif use := block.get("toolUse"):
                arguments = use.get("input")
                if reason == "max_tokens" and block is content[-1]:
                    arguments = reopened(arguments)
                calls.append(ToolRequest(ids.take(use.get("toolUseId")), use["name"], arguments))
                block = _tool_use(calls[-1])
            blocks.append(block)
        while blocks and "reasoningContent" in blocks[-1]:  # Claude refuses a turn that ends in reasoning
            blocks.pop()
        usage = answer.get("usage") or {}
        used = {
            "input": usage.get("inputTokens"),
            "output": usage.get("outputTokens"),
            "cache_read": usage.get("cacheReadInputTokens"),
            "cache_write": usage.get("cacheWriteInputTokens"),
        }
        return reply_of(texts, calls, raw_turn(Converse, [{"role": "assistant", "content": blocks}]), reason, used)

    def fallback(self, error_text: str) -> Format | None:
        if self.asks_for_updates and refuses_updates(error_text):
            return replace(self, asks_for_updates=False)
        if self.caches and re.search("cachepoint|caching", error_text):
            return replace(self, caches=False)
        if self.enforces_schema and re.search("outputconfig|output_config|textformat|structured output", error_text):
            return replace(self, enforces_schema=False)
        return None


def _tool_use(call: ToolRequest) -> Json:
    return {"toolUse": {"toolUseId": call.id, "name": legal_name(call.name), "input": as_object(call.arguments)}}
