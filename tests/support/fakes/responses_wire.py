"""OpenAI's Responses API."""

from support.fakes.chat_wire import FAILURES, error, openai_usage, read_call
from support.fakes.exchange import Said, require, signature, strict_schema, tool_name
from support.fakes.sdk_types import require_sdk_shape

__all__ = ["FAILURES", "error", "read", "write"]


def _as_the_sdk_has_it(item):
    """LiteLLM writes an assistant's earlier words as output with no id. The SDK has no type for that."""
    if item.get("role") == "assistant" and "id" not in item and isinstance(item["content"], list):
        require(all(part["type"] == "output_text" for part in item["content"]), "An assistant's text is output_text")
        return item | {"content": "".join(part["text"] for part in item["content"])}
    return item


def read(asked):
    body = asked.body
    require_sdk_shape(body | {"input": list(map(_as_the_sdk_has_it, body["input"]))}, "responses")
    asked.system = body.get("instructions", "")
    for tool in body.get("tools", ()):
        asked.tools.append(tool_name(tool["name"]))
        if tool.get("strict", True):
            strict_schema(tool["parameters"])
    if "text" in body:
        asked.schema = strict_schema(body["text"]["format"]["schema"])
    waiting = []
    used = set()
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        kind = item.get("type", "message")
        if kind == "reasoning":
            if body.get("store", True):  # the provider has it by its id
                continue
            require(item.get("encrypted_content") == signature(item["summary"]), "Reasoning could not be verified")
            require("id" in following, "Reasoning was provided without its required following item")
        elif kind == "function_call":
            require(item["call_id"] not in used, "Duplicate call_id")
            used.add(item["call_id"])
            waiting.append(item["call_id"])
            if asked.last.role != "assistant":
                asked.messages.append(Said("assistant"))
            asked.last.calls.append(read_call(item["call_id"], item))
        elif kind == "function_call_output":
            require(item["call_id"] in waiting, "No tool call found for function call output")
            waiting.remove(item["call_id"])
            asked.messages.append(Said("tool", item["output"]))
        else:
            content = item["content"]
            text = content if isinstance(content, str) else "".join(part["text"] for part in content)
            asked.messages.append(Said(item["role"], text))
    require(not waiting, "No tool output found for function call")


def write(asked, answer):
    output = []
    if answer.reasoning is not None:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        wanted = "reasoning.encrypted_content" in asked.body.get("include", ())
        sealed = signature(summary) if wanted else None
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": sealed})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        output.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
        )
    output += [
        {"type": "function_call", "id": f"fc_{at}", "call_id": c.id, "name": c.name, "arguments": c.arguments_text}
        for at, c in enumerate(answer.calls)
    ]
    reason = {"cut_off": "max_output_tokens", "refused": "content_filter"}.get(answer.stop, answer.stop)
    total, details, written = openai_usage(answer.tokens)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": asked.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "usage": {
            "input_tokens": total,
            "input_tokens_details": details,
            "output_tokens": written,
            "total_tokens": total + written,
        },
    }
