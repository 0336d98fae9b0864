"""Bedrock's Converse API. Shapes are checked against botocore's own model of the service."""

import json
from functools import cache

from support.fakes.anthropic_wire import UPDATES_BETA, thinking_texts, wants_updates
from support.fakes.exchange import Call, Said, require, signature, strict_schema, tool_name

STOPS = {"cut_off": "max_tokens", "refused": "guardrail_intervened", "malformed": "malformed_tool_use"}
FAILURES = {
    "rate_limit": (429, "ThrottlingException", "Too many tokens, please wait before trying again."),
    "unavailable": (503, "ServiceUnavailableException", "Bedrock is unable to process your request."),
    "broken": (500, "InternalServerException", "Internal error."),
    "bad_key": (403, "UnrecognizedClientException", "The security token included in the request is invalid."),
    "no_model": (400, "ValidationException", "The provided model identifier is invalid."),
    "quota": (400, "ServiceQuotaExceededException", "The request exceeds the account's quota."),
    "overflow": (400, "ValidationException", "Input is too long for requested model."),
    "invalid": (400, "ValidationException", "Invalid request."),
}


def error(kind, message):
    return {"message": message}


@cache
def _shape():
    import botocore.session

    return botocore.session.Session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape


def _bound(body, messages, thought):
    return signature(body.get("system"), body.get("toolConfig"), messages, thought)


def read(asked):
    from botocore.validate import ParamValidator

    body = asked.body
    report = ParamValidator().validate({**body, "modelId": asked.model}, _shape())
    require(not report.has_errors(), report.generate_report())
    require("temperature" not in body.get("inferenceConfig", {}), "temperature is not supported")
    claudes = body.get("additionalModelRequestFields", {})
    require(not claudes or "claude" in asked.model, "Malformed input request: extraneous key")
    require(not wants_updates(claudes) or UPDATES_BETA in claudes["anthropic_beta"], "thinking.display needs a beta")
    for block in body.get("system", ()):
        require("text" in block or "claude" in asked.model or "nova" in asked.model, "no prompt caching here")
        asked.system += block.get("text", "")
    asked.tools = [tool_name(tool["toolSpec"]["name"]) for tool in body.get("toolConfig", {}).get("tools", ())]
    if text_format := body.get("outputConfig", {}).get("textFormat"):
        asked.schema = strict_schema(json.loads(text_format["structure"]["jsonSchema"]["schema"]))
    require(len(body["messages"]) % 2, "A conversation must end with a user message")
    waiting = []
    used = set()
    for at, message in enumerate(body["messages"]):
        require(message["role"] == ("user", "assistant")[at % 2], "Roles must alternate, starting with the user")
        said = _read_message(asked, at, waiting)
        waiting = [call.id for call in said.calls]
        require(all(waiting) and len(used | set(waiting)) == len(used) + len(waiting), "toolUse ids must be unique")
        used.update(waiting)


def _read_message(asked, at, waiting):
    messages = asked.body["messages"]
    blocks = messages[at]["content"]
    said = Said(messages[at]["role"])
    require(blocks, "The content field is empty")
    results = [block["toolResult"] for block in blocks if "toolResult" in block]
    require(sorted(result["toolUseId"] for result in results) == sorted(waiting), "Expected toolResult blocks")
    require(len(results) in (0, len(blocks)), "Conversation blocks and tool result blocks cannot share a turn")
    for result in results:
        require(result["content"][0]["text"].strip(), "The text field in a toolResult is blank")
        asked.messages.append(Said("tool", result["content"][0]["text"]))
    for block in blocks:
        if "text" in block:
            require(block["text"].strip(), "The text field in the ContentBlock object is blank")
            said.text += block["text"]
        elif thought := block.get("reasoningContent", {}).get("reasoningText"):
            require(thought["signature"] == _bound(asked.body, messages[:at], thought["text"]), "Invalid signature")
        elif use := block.get("toolUse"):
            require(asked.tools, "The toolConfig field must be defined when using toolUse blocks")
            require(isinstance(use["input"], dict), "toolUse.input must be a JSON object")
            said.calls.append(Call(tool_name(use["name"]), use["input"], use["toolUseId"]))
    if not results:
        asked.messages.append(said)
    return said


def write(asked, answer):
    content = []
    for text in thinking_texts(asked.body.get("additionalModelRequestFields", {}), answer):
        signed = _bound(asked.body, asked.body["messages"], text)
        content.append({"reasoningContent": {"reasoningText": {"text": text, "signature": signed}}})
    if not answer.as_update:
        content.append({"text": answer.text})  # even when blank, as some models do
    content += [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in answer.calls]
    names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": STOPS.get(answer.stop, answer.stop) or ("tool_use" if answer.calls else "end_turn"),
        "usage": {**dict(zip(names, answer.tokens, strict=True)), "totalTokens": sum(answer.tokens)},
        "metrics": {"latencyMs": 1},
    }
