"""OpenAI's Chat Completions, as OpenAI, compatible servers and LiteLLM speak it."""

from dataclasses import dataclass, replace
from typing import Any

from sandtable_adapters.models.formats.base import Format, Json, raw_turn
from sandtable_adapters.models.formats.calls import CallIds, as_object_text, legal_name, output_text
from sandtable_adapters.models.formats.replies import openai_usage, reply_of
from sandtable_adapters.models.formats.responses import Responses, function_of, named_schema
from sandtable_engine.models import Reply, Request, ToolOutputs, TransientError
from sandtable_engine.trial import ToolRequest

# Where various servers put reasoning, or its signature, that they want back. Other fields may be refused.
_REASONING_FIELDS = (
    "extra_content",
    "provider_specific_fields",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
)
_SIGNS_OF_NEEDING_RESPONSES = ("/responses", "responses api", "reasoning_effort")


@dataclass(frozen=True)
class Chat(Format):
    """The Chat Completions format."""

    limit_name: str = "max_completion_tokens"
    """What this server calls the limit on output tokens."""
    may_use_responses: bool = True

    @property
    def path(self) -> str:
        return "/chat/completions"

    def settings(self, request: Request) -> Json:
        body: Json = {"model": self.model}
        if system := self.system(request):
            body["messages"] = [self.text("system", system)]
        if request.tools:
            body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in request.tools]
        if request.schema is not None and self.enforces_schema:
            body["response_format"] = {"type": "json_schema", "json_schema": named_schema(request.schema)}
        if request.max_tokens:
            body[self.limit_name] = request.max_tokens
        return body

    def outputs(self, message: ToolOutputs) -> list[Json]:
        return [{"role": "tool", "tool_call_id": out.id, "content": output_text(out)} for out in message.outputs]

    def rebuild(self, reply: Reply) -> list[Json]:
        return [_assistant(reply.text, [_call(call) for call in reply.calls])]

    def read(self, answer: Json, ids: CallIds) -> Reply:
        choice = answer["choices"][0]
        if choice.get("finish_reason") == "error":
            raise TransientError(f"broke off its answer: {choice.get('error')}")
        message = choice["message"]
        calls = []
        call_items = []
        # Servers say `stop` with calls and `tool_calls` without any, so only the list counts.
        for item in message.get("tool_calls") or ():
            function = item["function"]
            call = ToolRequest(ids.take(item.get("id")), function.get("name") or "", function.get("arguments"))
            calls.append(call)
            call_items.append(_call(call) | _reasoning(item))
        content = message.get("content") or ""
        turn = raw_turn(Chat, [_assistant(content, call_items) | _reasoning(message)])
        refusal = message.get("refusal")
        reason = "refusal" if refusal else choice.get("finish_reason")
        usage = answer.get("usage") or {}
        used = openai_usage(
            usage.get("prompt_tokens"), usage.get("prompt_tokens_details"), usage.get("completion_tokens")
        )
        return reply_of(_texts(content), calls, turn, reason, used, refusal)

    def fallback(self, error_text: str) -> Format | None:
        if self.may_use_responses and any(sign in error_text for sign in _SIGNS_OF_NEEDING_RESPONSES):
            return Responses(self.model)
        if self.limit_name == "max_completion_tokens" and self.limit_name in error_text:
            return replace(self, limit_name="max_tokens")
        if self.enforces_schema and ("response_format" in error_text or "json_schema" in error_text):
            return replace(self, enforces_schema=False)
        return None


def _texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content if part["type"] == "text"]


def _assistant(content: Any, calls: list[Json]) -> Json:
    message = {"role": "assistant", "content": content or None}
    if calls:
        message["tool_calls"] = calls
    return message


def _call(call: ToolRequest) -> Json:
    function = {"name": legal_name(call.name), "arguments": as_object_text(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _reasoning(source: Json) -> Json:
    return {name: source[name] for name in _REASONING_FIELDS if source.get(name)}
