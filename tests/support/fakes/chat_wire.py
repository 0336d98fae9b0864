"""OpenAI's Chat Completions, as strict as OpenAI and the compatible servers together."""

import json

from support.fakes.exchange import Call, Said, require, strict_schema, tool_name
from support.fakes.sdk_types import require_sdk_shape

NEEDS_RESPONSES = (
    "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
    "Please use /v1/responses instead."
)
REASONING_FIELDS = {"reasoning", "reasoning_content", "reasoning_details", "provider_specific_fields"}
"""What compatible servers add to an assistant's message. OpenAI's types know none of them."""
STOPS = {"cut_off": "length", "refused": "content_filter"}
FAILURES = {
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached. Add a payment method under billing."),
    "unavailable": (503, "server_error", "The engine is currently overloaded."),
    "broken": (500, "server_error", "The server had an error."),
    "bad_key": (401, "invalid_api_key", "Incorrect API key provided."),
    "no_model": (404, "model_not_found", "The model does not exist or you do not have access to it."),
    "quota": (429, "insufficient_quota", "You exceeded your current quota."),
    "overflow": (400, "context_length_exceeded", "Your input is more than this model can take."),
    "invalid": (400, "invalid_value", "Invalid request."),
}


def error(kind, message):
    return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": kind}}


def read_call(id, function):
    arguments = json.loads(function["arguments"])
    require(id and isinstance(arguments, dict), "A call needs an id, and arguments that are an object")
    return Call(tool_name(function["name"]), arguments, id)


def openai_usage(tokens):
    """Input with the cached tokens in it, its details, and output."""
    fresh, output, read, written = tokens
    return fresh + read + written, {"cached_tokens": read, "cache_write_tokens": written}, output


def _without_reasoning(message):
    if message["role"] != "assistant":
        return message
    return {name: value for name, value in message.items() if name not in REASONING_FIELDS}


def read(asked):
    body = asked.body
    checked = body | {"messages": list(map(_without_reasoning, body["messages"]))}
    if "X-Title" in asked.headers:  # LiteLLM takes this server for OpenRouter, which has a key of its own
        del checked["usage"]
    require_sdk_shape(checked, "chat")
    require(body.get("tools") != [], "tools: [] is too short")
    asked.tools = [tool_name(tool["function"]["name"]) for tool in body.get("tools", ())]
    if "response_format" in body:
        asked.schema = strict_schema(body["response_format"]["json_schema"]["schema"])
    waiting = []
    used = set()
    before = None
    for message in body["messages"]:
        role = message["role"]
        if role == "system":
            asked.system += message["content"]
            continue
        require(role == "tool" or (role == "user") == (before in (None, "assistant")), "Roles must alternate")
        if role == "tool":
            require(message["tool_call_id"] in waiting, "A tool message must answer a call")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, "Each call must be followed by a tool message")
        require(message.get("tool_calls") != [], "tool_calls: [] is too short")
        calls = [read_call(call["id"], call["function"]) for call in message.get("tool_calls") or ()]
        require(message.get("content") or calls, "A message needs content or tool_calls")
        for call in calls:
            require(call.id not in used, "Duplicate value for tool_call_id")
            used.add(call.id)
            waiting.append(call.id)
        asked.messages.append(Said(role, message.get("content") or "", calls))
        before = role
    require(not waiting and before in ("user", "tool"), "The last message must be the user's or a tool's")


def write(asked, answer):
    message = {"role": "assistant", "content": answer.text or None, "refusal": None, "annotations": []}
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_text}}
            for call in answer.calls
        ]
    reason = STOPS.get(answer.stop, answer.stop) or ("tool_calls" if answer.calls else "stop")
    prompt, details, output = openai_usage(answer.tokens)
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": asked.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": details,
        },
    }
