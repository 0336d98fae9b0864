"""The spans of Vercel's AI SDK."""

from sandtable_adapters.recorded.fields import Fields, first, model_use, text_in
from sandtable_adapters.recorded.spans import Span


def read_attributes(span: Span, attributes: Fields) -> bool:
    operation = text_in(attributes, "ai.operationId")
    if operation == "ai.toolCall":
        span.kind = "tool"
        arguments = first(attributes, "ai.toolCall.args", "ai.toolCall.input")
        result = first(attributes, "ai.toolCall.result", "ai.toolCall.output")
        span.read_call(
            text_in(attributes, "ai.toolCall.id"), text_in(attributes, "ai.toolCall.name"), arguments, result
        )
    elif operation.endswith((".doGenerate", ".doStream")):
        span.kind = "model"
        text = first(attributes, "ai.response.text", "ai.response.object")
        reply = {"role": "assistant", "content": text, "tool_calls": attributes.get("ai.response.toolCalls")}
        span.read_exchange(attributes.get("ai.prompt.messages"), reply)
        usage = {name.removeprefix("ai.usage."): value for name, value in attributes.items()}
        span.usage = model_use(text_in(attributes, "ai.response.model", "ai.model.id"), usage)
    return bool(operation)
