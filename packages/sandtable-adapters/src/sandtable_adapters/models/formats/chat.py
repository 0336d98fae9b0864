"""OpenAI's Chat Completions, as OpenAI, compatible servers and LiteLLM speak it."""

import re
from dataclasses import dataclass, replace
from typing import Any

from sandtable_adapters.models.formats.base import Format, Json, raw_turn
from sandtable_adapters.models.formats.calls import CallIds, as_object_text, legal_name, output_text
from sandtable_adapters.models.formats.replies import openai_usage, reply_of
from sandtable_adapters.models.formats.responses import Responses, function_of, named_schema
from sandtable_engine.models import Reply, Request, ToolOutputs, TransientError
from sandtable_engine.trial import ToolRequest

# Where various servers put reasoning, or its signature, that they want back. Other fields may be refused.
REASONING_FIELDS = (
    "extra_content",
    "provider_specific_fields",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
)
_LIMIT_NAMES = ("max_completion_tokens", "max_tokens")
_UNKNOWN_FIELD = re.compile(r"unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected|extra")
_SIGNS_OF_NEEDING_RESPONSES = ("/responses", "responses api", "reasoning_effort")


@dataclass(frozen=True)
class Chat(Format):
    """The Chat Completions format."""

    limit_name: str = "max_completion_tokens"
    """What this server calls the limit on output tokens."""
    has_renamed_limit: bool = False
    may_use_responses: bool = True
    says_not_strict: bool = False
    """LiteLLM may pass the request on to Responses, where a tool is strict unless it says otherwise."""
    refused_fields: frozenset[str] = frozenset()
    """The fields of reasoning that this server sends, but does not take back."""

    @property
    def path(self) -> str:
        return "/chat/completions"

    def settings(self, request: Request) -> Json:
        body: Json = {"model": self.model}
        if system := self.system(request):
            body["messages"] = [self.text("system", system)]
        if request.tools:
            strictness = {"strict": False} if self.says_not_strict else {}
            body["tools"] = [{"type": "function", "function": function_of(tool) | strictness} for tool in request.tools]
        if request.schema is not None and self.enforces_schema:
            body["response_format"] = {"type": "json_schema", "json_schema": named_schema(request.schema)}
        if request.max_tokens:
            body[self.limit_name] = request.max_tokens
        return body

    def outputs(self, message: ToolOutputs) -> list[Json]:
        return [{"role": "tool", "tool_call_id": out.id, "content": output_text(out)} for out in message.outputs]

    def rebuild(self, reply: Reply) -> list[Json]:
        return [_assistant(reply.text, [_call(call) for call in reply.calls])]

    def restore(self, items: list[Json]) -> list[Json]:
        return [self._without_refused(item) for item in items]

    def _without_refused(self, item: Json) -> Json:
        kept = {name: value for name, value in item.items() if name not in self.refused_fields}
        if "tool_calls" in kept:
            kept["tool_calls"] = self.restore(kept["tool_calls"])
        return kept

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
        used = openai_usage(usage.get("prompt_tokens"), usage.get("prompt_tokens_details"), _output_tokens(usage))
        return reply_of(_texts(content), calls, turn, reason, used, refusal)

    def fallback(self, error_text: str) -> Format | None:
        if self.may_use_responses and any(sign in error_text for sign in _SIGNS_OF_NEEDING_RESPONSES):
            return Responses(self.model)
        if self.limit_name in error_text and not self.has_renamed_limit:
            other = next(name for name in _LIMIT_NAMES if name != self.limit_name)
            return replace(self, limit_name=other, has_renamed_limit=True)
        if self.enforces_schema and ("response_format" in error_text or "json_schema" in error_text):
            return replace(self, enforces_schema=False)
        # LiteLLM passes reasoning on to Responses with its id, but drops the id of the item that it belongs to.
        if "required following item" in error_text and "reasoning_items" not in self.refused_fields:
            return replace(self, refused_fields=self.refused_fields | {"reasoning_items"})
        named = set(re.findall(r"\w+", error_text)).intersection(REASONING_FIELDS) - self.refused_fields
        if named and _UNKNOWN_FIELD.search(error_text):
            return replace(self, refused_fields=self.refused_fields | named)
        return None


def _output_tokens(usage: Json) -> int:
    """Gemini's endpoint counts its thinking only in the total."""
    output: int = usage.get("completion_tokens") or 0
    if usage.get("total_tokens") and usage.get("prompt_tokens"):
        output = max(output, usage["total_tokens"] - usage["prompt_tokens"])
    return output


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
    """The fields to send back. Empty text is kept, since some servers need the field on every turn."""
    fields = {name: source[name] for name in REASONING_FIELDS if source.get(name) or source.get(name) == ""}
    # LiteLLM moves this one aside, and OpenRouter looks for it at the top.
    if details := fields.get("provider_specific_fields", {}).get("reasoning_details"):
        fields.setdefault("reasoning_details", details)
    return fields
