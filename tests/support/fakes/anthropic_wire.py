"""Anthropic's Messages API, directly and through Bedrock's InvokeModel."""

from support.fakes.exchange import Call, Said, require, signature, strict_schema, tool_name
from support.fakes.sdk_types import require_sdk_shape

VERSION = "2026-10-21"
_CLOUD_VERSIONS = {"invoke": (VERSION, "bedrock-2023-05-31"), "vertex": ("vertex-2023-10-16",)}
UPDATES_BETA = "thinking-display-updates-2026-08-18"
_SENT_AS_HEADERS = {"betas", "user_profile_id", "workspace_id"}  # the SDK lists them among the body's keys
STOPS = {"cut_off": "max_tokens", "refused": "refusal", "malformed": "schema_enforcement_failed"}
FAILURES = {
    "rate_limit": (429, "rate_limit_error", "This request would exceed your rate limit."),
    "unavailable": (503, "api_error", "Service unavailable."),
    "broken": (500, "api_error", "Internal server error."),
    "bad_key": (401, "authentication_error", "invalid x-api-key"),
    "no_model": (404, "not_found_error", "model: no such model"),
    "quota": (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    "overflow": (400, "invalid_request_error", "prompt is too long: 1000400 tokens > 1000000 maximum"),
    "invalid": (400, "invalid_request_error", "Invalid request."),
}


def error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _bound(body, messages, thought):
    return signature(body.get("system"), body.get("tools"), messages, thought)


def wants_updates(body):
    return body.get("thinking", {}).get("display") == "updates"


def _check_shape(asked):
    body = dict(asked.body)
    if asked.wire in ("invoke", "vertex"):  # the model moves to the path, and two headers move to the body
        require("model" not in body, "model: Extra inputs are not permitted")
        require(body.pop("anthropic_version") in _CLOUD_VERSIONS[asked.wire], "Invalid API version")
        body["model"] = asked.model
        betas = body.pop("anthropic_beta", [])
    else:
        require("anthropic-version" in asked.headers, "anthropic-version: header is required")
        betas = asked.headers.get("anthropic-beta", "").replace(",", " ").split()
    require(not _SENT_AS_HEADERS & body.keys(), "A header was sent in the body")
    require_sdk_shape(body, "beta messages" if betas else "messages")
    require(not wants_updates(body) or UPDATES_BETA in betas, "thinking.display: Input should be 'summarized'")


def read(asked):
    body = asked.body
    _check_shape(asked)
    require(body["max_tokens"] >= 1, "max_tokens: must be at least 1")
    output = body.get("output_config", {})
    asked.schema = strict_schema(output["format"]["schema"]) if "format" in output else None
    require(all(block["text"].strip() for block in _blocks(body.get("system", []))), "system: blank text")
    asked.system = "".join(block["text"] for block in _blocks(body.get("system", [])))
    for tool in body.get("tools", ()):
        require(tool["input_schema"]["type"] == "object", "input_schema.type must be object")
        asked.tools.append(tool_name(tool["name"]))
    _read_messages(asked, body["messages"])


def _read_messages(asked, messages):
    require(messages[0]["role"] == "user", "the first message must use the user role")
    require(messages[-1]["role"] == "user", "This model does not support assistant message prefill")
    waiting = []
    used = set()
    for at, message in enumerate(messages):
        blocks = _blocks(message["content"])
        said = Said(message["role"])
        require(blocks, "all messages must have non-empty content")
        require(blocks[-1]["type"] != "thinking", "The final block in an assistant message cannot be thinking")
        results = [block for block in blocks if block["type"] == "tool_result"]
        require(
            sorted(r["tool_use_id"] for r in results) == sorted(waiting), "each tool_use needs its tool_result next"
        )
        asked.messages += [Said("tool", "".join(b["text"] for b in _blocks(r["content"]))) for r in results]
        for block in blocks:
            if block["type"] == "text":
                require(block["text"].strip(), "text content blocks must contain non-whitespace text")
                said.text += block["text"]
            elif block["type"] == "thinking":
                good = block["signature"] == _bound(asked.body, messages[:at], block["thinking"])
                require(good, "Invalid signature in thinking block")
            elif block["type"] == "tool_use":
                require(block["id"] and block["id"] not in used, "tool_use ids must be unique")
                require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
                used.add(block["id"])
                said.calls.append(Call(tool_name(block["name"]), block["input"], block["id"]))
        waiting = [call.id for call in said.calls]
        if said.text or said.calls:
            asked.messages.append(said)


def _thinking(asked, text):
    return {"type": "thinking", "thinking": text, "signature": _bound(asked.body, asked.body["messages"], text)}


def thinking_texts(settings, answer):
    """A request for updates gets those and no reasoning. Any other gets no updates."""
    updates = wants_updates(settings)
    if answer.reasoning is not None:
        yield "" if updates else answer.reasoning
    if answer.as_update:
        yield answer.text if updates else ""


def write(asked, answer):
    content = [_thinking(asked, text) for text in thinking_texts(asked.body, answer)]
    if answer.text and not answer.as_update:
        content.append({"type": "text", "text": answer.text})
    content += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in answer.calls]
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": asked.model,
        "content": content,
        "stop_reason": STOPS.get(answer.stop, answer.stop) or ("tool_use" if answer.calls else "end_turn"),
        "stop_sequence": None,
        "usage": dict(zip(names, answer.tokens, strict=True)),
    }
