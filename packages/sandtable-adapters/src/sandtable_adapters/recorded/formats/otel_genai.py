"""Spans in OpenTelemetry's GenAI conventions, old and new, with OpenLLMetry's and Google ADK's additions."""

from typing import Any

from sandtable_adapters.recorded.conversation import Instructions
from sandtable_adapters.recorded.fields import Fields, decoded, first, model_use, object_in, objects_in, text_in
from sandtable_adapters.recorded.spans import Span, numbered

_MODEL_CALLS = ("chat", "generate_content", "text_completion", "completion", "call_llm")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.arguments",
    "gen_ai.tool.args",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
)
_RESULTS = ("gen_ai.tool.call.result", "gen_ai.tool.result", "tool_response", "gcp.vertex.agent.tool_response")
_MERGED = "(merged tools)"


def read_attributes(span: Span, attributes: Fields) -> bool:
    if not any(name.startswith(("gen_ai.", "traceloop.")) for name in attributes):
        return False
    operation = text_in(attributes, "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
    tool = text_in(attributes, "gen_ai.tool.name")
    if tool == _MERGED:  # the ADK's summary of calls that each have a span of their own
        return True
    if operation in ("execute_tool", "tool") or (tool and not operation):
        _read_tool(span, attributes)
        return True
    request, reply = _exchange(attributes)
    model = text_in(attributes, "gen_ai.response.model", "gen_ai.request.model")
    span.read_exchange(request, reply)
    if operation in _MODEL_CALLS or (not operation and (request or reply)):
        span.kind = "model"
        usage = {name.removeprefix("gen_ai.usage."): value for name, value in attributes.items() if ".usage." in name}
        span.usage = model_use(model, usage | {"cache_read_tokens": usage.get("cache_read.input_tokens")})
    if instructions := text_in(attributes, "gen_ai.system_instructions"):
        span.inputs.insert(0, Instructions(instructions))
    return True


def _read_tool(span: Span, attributes: Fields) -> None:
    span.kind = "tool"
    arguments = first(attributes, *_ARGUMENTS)
    if arguments is None:
        sent = object_in(attributes, "traceloop.entity.input")
        arguments = first(sent, "inputs", "kwargs") or sent or None
    result = first(attributes, *_RESULTS, "gen_ai.output", "traceloop.entity.output")
    for event in objects_in(attributes, "events"):
        if event.get("event.name") == "gen_ai.choice":
            result = first(event, "message", "content")
        elif arguments is None:
            arguments = event.get("content")
    name = text_in(attributes, "gen_ai.tool.name", "traceloop.entity.name") or span.name.removeprefix("execute_tool ")
    span.read_call(text_in(attributes, "gen_ai.tool.call.id"), name, arguments, result)


def _exchange(attributes: Fields) -> tuple[Any, Any]:
    request = first(attributes, "gen_ai.input.messages", "gcp.vertex.agent.llm_request", "pydantic_ai.all_messages")
    reply = first(attributes, "gen_ai.output.messages", "gen_ai.output", "gcp.vertex.agent.llm_response")
    if request or reply:
        return request, reply
    events = objects_in(attributes, "events")
    if events:
        choices = [_from_event(event) for event in events if event.get("event.name") == "gen_ai.choice"]
        return [_from_event(event) for event in events if event.get("event.name") != "gen_ai.choice"], choices[:1]
    request = attributes.get("gen_ai.prompt") or [
        _from_attributes(each) for each in numbered(attributes, "gen_ai.prompt")
    ]
    replies = [{"role": "assistant"} | _from_attributes(each) for each in numbered(attributes, "gen_ai.completion")]
    return request, attributes.get("gen_ai.completion") or replies


def _from_event(event: Fields) -> Fields:
    """An event such as `gen_ai.user.message` or `gen_ai.choice`, as a message."""
    role = text_in(event, "event.name").removeprefix("gen_ai.").removesuffix(".message").replace("choice", "assistant")
    message = {name.removeprefix("message."): value for name, value in event.items()}
    whole = object_in(event, "message") or object_in(event, "gen_ai.event.content")
    message = object_in(whole, "message") or whole or message
    content = _content(first(message, "content", "message"))
    if role == "tool" and isinstance(content, list) and any(first(part, "toolResult") for part in content):
        role = "user"  # as in Converse
    return {"role": role, "content": content, "tool_calls": message.get("tool_calls"), "id": message.get("id")}


def _from_attributes(written: Fields) -> Fields:
    """OpenLLMetry's `gen_ai.prompt.0.role` and so on, as a message."""
    calls = [
        {name.removeprefix("function."): value for name, value in call.items()}
        for call in numbered(written, "tool_calls")
    ]
    if "function_call.name" in written:
        calls.append({"name": written["function_call.name"], "arguments": written.get("function_call.arguments")})
    message = {name: value for name, value in written.items() if name in ("role", "tool_call_id")}
    return message | {"content": _content(written.get("content")), "tool_calls": calls}


def _content(content: Any) -> Any:
    """An attribute holds a list of parts as JSON."""
    parts = decoded(content)
    if (
        isinstance(parts, list)
        and parts
        and all(first(part, "type", "text", "toolUse", "toolResult") for part in parts)
    ):
        return parts
    return content
