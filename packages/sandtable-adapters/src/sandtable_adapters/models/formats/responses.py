"""OpenAI's Responses API, which its current models need in order to reason and call tools."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sandtable_adapters.models.formats.base import Format, Json, Turn
from sandtable_adapters.models.formats.calls import CallIds, as_object_text, legal_name, output_text
from sandtable_adapters.models.formats.replies import reply_of, without_cached
from sandtable_engine.models import Reply, Request, ToolOutputs
from sandtable_engine.trial import ToolRequest


def function_of(tool: Mapping[str, Any]) -> Json:
    return {"name": tool["name"], "description": tool.get("description") or "", "parameters": tool["input_schema"]}


def named_schema(schema: Mapping[str, Any]) -> Json:
    return {"name": "answer", "schema": schema, "strict": True}


@dataclass(frozen=True)
class Responses(Format):
    reasons: bool = True

    history_key: ClassVar[str] = "input"
    alternates: ClassVar[bool] = False

    @property
    def path(self) -> str:
        return "/responses"

    def settings(self, request: Request) -> Json:
        # Nothing is stored with the provider, so the reasoning travels with the conversation, encrypted.
        body: Json = {"model": self.model, "store": False}
        if self.reasons:
            body["include"] = ["reasoning.encrypted_content"]
        if system := self.system(request):
            body["instructions"] = system
        if request.tools:
            # Strict is the default here, and would make the model fill in every optional argument.
            body["tools"] = [{"type": "function", **function_of(tool), "strict": False} for tool in request.tools]
        if request.schema is not None and self.enforces_schema:
            body["text"] = {"format": {"type": "json_schema", **named_schema(request.schema)}}
        if request.max_tokens:
            body["max_output_tokens"] = request.max_tokens
        return body

    def outputs(self, message: ToolOutputs) -> list[Json]:
        return [{"type": "function_call_output", "call_id": o.id, "output": output_text(o)} for o in message.outputs]

    def rebuild(self, reply: Reply) -> list[Json]:
        return [*([self.text("assistant", reply.text)] if reply.text else []), *map(_call, reply.calls)]

    def read(self, answer: Json, ids: CallIds) -> Reply:
        texts, calls, items, refusal = [], [], [], None
        for item in answer["output"]:
            if item["type"] == "function_call":
                calls.append(ToolRequest(ids.take(item.get("call_id")), item["name"], item.get("arguments")))
                item = item | _call(calls[-1])
            elif item["type"] == "message":
                texts += [part["text"] for part in item["content"] if part["type"] == "output_text"]
                refusal = next((part["refusal"] for part in item["content"] if part["type"] == "refusal"), refusal)
            items.append(item)
        while items and items[-1]["type"] == "reasoning":  # refused unless something follows it
            items.pop()
        usage = answer.get("usage") or {}
        return reply_of(
            texts,
            calls,
            Turn(Responses, items),
            "refusal" if refusal else (answer.get("incomplete_details") or {}).get("reason"),
            without_cached(usage.get("input_tokens"), usage.get("input_tokens_details"), usage.get("output_tokens")),
            refusal,
        )

    def adapted(self, complaint: str) -> Format | None:
        if self.reasons and "encrypted content is not supported" in complaint:
            return replace(self, reasons=False)
        if self.enforces_schema and ("text.format" in complaint or "json_schema" in complaint):
            return replace(self, enforces_schema=False)
        return None


def _call(call: ToolRequest) -> Json:
    name, arguments = legal_name(call.name), as_object_text(call.arguments)
    return {"type": "function_call", "call_id": call.id, "name": name, "arguments": arguments}
