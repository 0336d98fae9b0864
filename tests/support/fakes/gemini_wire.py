"""Gemini's own API, on Google AI Studio and on Vertex AI. Only LiteLLM speaks it, so only the basics are checked."""

import json

from support.fakes.exchange import Call, Said, require, tool_name

STOPS = {"cut_off": "MAX_TOKENS", "refused": "SAFETY", "malformed": "MALFORMED_FUNCTION_CALL"}
FAILURES = {
    "bad_key": (401, "UNAUTHENTICATED", "Request had invalid authentication credentials."),
    "invalid": (400, "INVALID_ARGUMENT", "Invalid request."),
}
SIGNATURE = "c2lnbmVk"


def error(kind, message):
    return {"error": {"message": message, "status": kind}}


def read(asked):
    for tool in asked.body.get("tools", ()):
        asked.tools += [tool_name(function["name"]) for function in tool["function_declarations"]]
    for content in asked.body["contents"]:
        said = Said("assistant" if content.get("role") == "model" else "user")
        for part in content["parts"]:
            said.text += part.get("text", "")
            if call := part.get("function_call"):
                require(said.calls or part.get("thoughtSignature") == SIGNATURE, "A call lacks its thought_signature")
                said.calls.append(Call(call["name"], call["args"]))
            elif result := part.get("function_response"):
                asked.messages.append(Said("tool", json.dumps(result["response"])))
        if said.text or said.calls:
            asked.messages.append(said)


def write(asked, answer):
    parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in answer.calls]
    if parts:
        parts[0]["thoughtSignature"] = SIGNATURE
    if answer.text:
        parts.insert(0, {"text": answer.text})
    candidate = {"finishReason": STOPS.get(answer.stop, "STOP")}
    if answer.stop != "malformed":
        candidate["content"] = {"role": "model", "parts": parts}
    prompt, output, *_ = answer.tokens
    thoughts = 1000 if answer.reasoning else 0
    usage = {
        "promptTokenCount": prompt,
        "candidatesTokenCount": output,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": prompt + output + thoughts,
    }
    return {"candidates": [candidate], "usageMetadata": usage}
