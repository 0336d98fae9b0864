"""OpenAI's Responses API, which its current models need in order to reason and call tools."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sandtable_adapters.models.formats.base import Format, Json, raw_turn
from sandtable_adapters.models.formats.calls import CallIds, as_object_text, legal_name, output_text
from sandtable_adapters.models.formats.replies import openai_usage, reply_of
from sandtable_engine.models import Reply, Request, ToolOutputs
from sandtable_engine.trial import ToolRequest

_POLICY_ERRORS = ("bio_policy", "cyber_policy", "invalid_prompt", "misalignment_policy_violation")


def is_refusal(error: Any) -> bool:
    """Whether a failed response's error says that the provider would not answer, and not that it could not."""
    return isinstance(error, dict) and error.get("code") in _POLICY_ERRORS


def function_of(tool: Mapping[str, Any]) -> Json:
    """A tool, as both of OpenAI's formats describe it."""
    return {"name": tool["name"], "description": tool.get("description") or "", "parameters": tool["input_schema"]}


def named_schema(schema: Mapping[str, Any]) -> Json:
    """The schema of a structured answer, as both of OpenAI's formats take it."""
    return {"name": "answer", "schema": schema, "strict": True}


@dataclass(frozen=True)
class Responses(Format):
    """The Responses format."""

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
        items = [_call(call) for call in reply.calls]
        if reply.text:
            items.insert(0, self.text("assistant", reply.text))
        return items

    def read(self, answer: Json, ids: CallIds) -> Reply:
        texts = []
        calls = []
        items = []
        refusal = None
        if is_refusal(answer.get("error")):
            refusal = answer["error"].get("message") or answer["error"]["code"]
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
        incomplete = answer.get("incomplete_details") or {}
        reason = "refusal" if refusal else incomplete.get("reason")
        usage = answer.get("usage") or {}
        used = openai_usage(usage.get("input_tokens"), usage.get("input_tokens_details"), usage.get("output_tokens"))
        return reply_of(texts, calls, raw_turn(Responses, items), reason, used, refusal)

    def fallback(self, error_text: str) -> Format | None:
        if self.reasons and "encrypted content is not supported" in error_text:
            return replace(self, reasons=False)
        if self.enforces_schema and ("text.format" in error_text or "json_schema" in error_text):
            return replace(self, enforces_schema=False)
        return None


def _call(call: ToolRequest) -> Json:
    name = legal_name(call.name)
    arguments = as_object_text(call.arguments)
    return {"type": "function_call", "call_id": call.id, "name": name, "arguments": arguments}
