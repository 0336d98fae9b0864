"""Spans in the OpenInference convention, which Arize Phoenix and many frameworks' instrumentation use."""

from sandtable_adapters.recorded.conversation import BadRecord
from sandtable_adapters.recorded.fields import Fields, first, model_use, text_in
from sandtable_adapters.recorded.spans import Span, numbered
from sandtable_adapters.recorded.stray_calls import CALL_FIELD

KINDS = ("LLM", "TOOL", "AGENT", "CHAIN", "RETRIEVER", "EMBEDDING", "RERANKER", "GUARDRAIL", "EVALUATOR")


def read_attributes(span: Span, attributes: Fields) -> bool:
    kind = text_in(attributes, "openinference.span.kind").upper()
    if not kind:
        return False
    sent = attributes.get("input.value")
    returned = attributes.get("output.value")
    if kind == "TOOL":
        span.kind = "tool"
        arguments = first(attributes, "input.value", "tool_call.function.arguments")
        name = text_in(attributes, "tool.name", "tool_call.function.name")
        span.read_call(text_in(attributes, "tool.id", "tool_call.id"), name, arguments, returned)
    elif kind == "LLM":
        span.kind = "model"
        request = [_message(each) for each in numbered(attributes, "llm.input_messages")]
        reply = [{"role": "assistant"} | _message(each) for each in numbered(attributes, "llm.output_messages")]
        span.read_exchange(request or sent, reply or returned)
        usage = {
            "input": attributes.get("llm.token_count.prompt"),
            "output": attributes.get("llm.token_count.completion"),
            "cache_read_tokens": attributes.get("llm.token_count.prompt_details.cache_read"),
        }
        span.usage = model_use(text_in(attributes, "llm.model_name"), usage)
    elif kind in ("AGENT", "CHAIN"):
        span.read_exchange(sent, returned)
        span.read_call("", span.name, sent, returned)
    return True


def _message(attributes: Fields) -> Fields:
    """One message's attributes, in OpenAI's chat format."""
    written = {name.removeprefix("message."): value for name, value in attributes.items()}
    for name in written:
        if CALL_FIELD.search(name) and not name.startswith(("tool_call", "function_call_", "contents")):
            raise BadRecord(f'has the attribute "message.{name}", which looks like a tool call and was not read.')
    parts = numbered(written, "contents")
    calls = [_call(each) for each in numbered(written, "tool_calls")]
    # A call among the contents keeps its place in the text, and is usually listed again.
    calls = calls or [_call(part) for part in parts if "tool_call.function.name" in part]
    if "function_call_name" in written:
        calls.append({"name": written["function_call_name"], "arguments": written.get("function_call_arguments_json")})
    message = {name: value for name, value in written.items() if name in ("role", "name", "tool_call_id") and value}
    content = written.get("content") or [_part(part) for part in parts if "tool_call.function.name" not in part]
    if message.get("tool_call_id"):
        message["role"] = "tool"  # Anthropic's results come in the user's role
    return message | {"content": content or None, "tool_calls": calls}


def _call(attributes: Fields) -> Fields:
    return {
        "id": attributes.get("tool_call.id"),
        "name": attributes.get("tool_call.function.name"),
        "arguments": attributes.get("tool_call.function.arguments"),
    }


def _part(attributes: Fields) -> Fields:
    return {"type": attributes.get("message_content.type", "text"), "text": text_in(attributes, "message_content.text")}
