"""OpenTelemetry spans: OTLP JSON, the SDK's console exporter, and the plain lists that back ends export."""

from collections.abc import Callable
from typing import Any

from sandtable_adapters.recorded.conversation import BadRecord
from sandtable_adapters.recorded.fields import Fields, first, moment, object_in, objects_in, text_in
from sandtable_adapters.recorded.formats import langfuse, openinference, otel_genai, vercel_spans
from sandtable_adapters.recorded.spans import Span, flattened
from sandtable_adapters.recorded.stray_calls import CALL_FIELD
from sandtable_spec.language import as_number

# Each fills in a span from its attributes, and says whether they are of its convention.
CONVENTIONS: dict[str, Callable[[Span, Fields], bool]] = {
    "openinference": openinference.read_attributes,
    "vercel-otel": vercel_spans.read_attributes,
    "langfuse-otel": langfuse.read_attributes,
    "otel-genai": otel_genai.read_attributes,
}
_BATCHES = ("resourceSpans", "resource_spans", "batches")
_SPAN_IDS = ("spanId", "span_id", "context.span_id")
_THREADS = (
    "session.id",
    "langfuse.session.id",
    "gen_ai.conversation.id",
    "traceloop.association.properties.thread_id",
    "traceloop.association.properties.session_id",
    "ai.telemetry.metadata.sessionId",
    "metadata.thread_id",
    "thread_id",
)


def recognises(record: Any) -> bool:
    if first(record, *_BATCHES) is not None or _is_span(record):
        return True
    spans = first(record, "spans", "data")
    return isinstance(spans, list) and any(map(_is_span, spans[:1]))


def _is_span(record: Any) -> bool:
    has_id = first(record, *_SPAN_IDS) or first(first(record, "context"), "span_id")
    return bool(has_id) and "messages" not in record


def split(record: Any) -> list[Any]:
    if _is_span(record):
        return [record, *(span for child in objects_in(record, "child_spans", "children") for span in split(child))]
    spans = [span for each in objects_in(record, "spans", "data") for span in split(each) or [each]]
    for resource in objects_in(record, *_BATCHES):
        for scope in objects_in(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans"):
            spans += objects_in(scope, "spans")
    return spans


def read(written: Any) -> Span:
    context = object_in(written, "context")
    attributes = _attributes_of(written)
    span = Span(
        trace=text_in(written, "traceId", "trace_id", "context.trace_id") or text_in(context, "trace_id"),
        id=text_in(written, *_SPAN_IDS) or text_in(context, "span_id"),
        parent=text_in(written, "parentSpanId", "parent_span_id", "parent_id", "parentId"),
        name=text_in(written, "name", "span_name"),
        thread=text_in(attributes, *_THREADS) or text_in(object_in(attributes, "metadata"), "thread_id"),
        start=moment(
            first(written, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")
        ),
        end=moment(first(written, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")),
        error=_error_of(written),
    )
    try:
        if not span.trace:
            raise BadRecord('has no "trace_id".')
        attributes |= _from_events(written)
        _read_by_convention(span, attributes)
    except BadRecord as bad:
        span.kind = "model"  # so that the conversation cannot do without it
        span.problem = (bad.message, bad.fix)
    return span


def _read_by_convention(span: Span, attributes: Fields) -> None:
    for name, read_attributes in CONVENTIONS.items():
        if read_attributes(span, attributes):
            span.format = name
            return
    for name, value in attributes.items():
        if value and isinstance(value, str | list | dict) and _names_a_call(name):
            raise BadRecord(f'has the attribute "{name}", which looks like a tool call and was not read.')


def _names_a_call(attribute: str) -> bool:
    name = attribute.replace(".", "_")
    return "tool" in name.lower() and (name.endswith("tool_name") or CALL_FIELD.search(name) is not None)


def _error_of(written: Fields) -> str:
    status = object_in(written, "status")
    code = text_in(status, "code", "status_code") or text_in(written, "status_code")
    if code != "2" and not code.upper().endswith("ERROR"):
        return ""
    return text_in(status, "message", "description") or text_in(written, "status_message") or "error"


def _attributes_of(written: Fields) -> Fields:
    attributes = written.get("attributes")
    if isinstance(attributes, list):
        return {text_in(pair, "key"): _plain(pair.get("value")) for pair in objects_in(written, "attributes")}
    # A table of spans, such as Phoenix's, has a column for each attribute.
    columns = {name.partition(".")[2]: value for name, value in written.items() if name.startswith("attributes.")}
    if written.get("span_kind") in openinference.KINDS:
        columns["openinference.span.kind"] = written["span_kind"]
    return flattened(columns | object_in(written, "attributes", "span_attributes"))


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if array := object_in(value, "arrayValue", "array_value"):
        return [_plain(item) for item in objects_in(array, "values")]
    if pairs := object_in(value, "kvlistValue", "kvlist_value"):
        return {text_in(pair, "key"): _plain(pair.get("value")) for pair in objects_in(pairs, "values")}
    whole = first(value, "intValue", "int_value")
    if whole is not None:
        return as_number(whole)
    return next(iter(value.values()), None) if isinstance(value, dict) else value


def _from_events(written: Fields) -> Fields:
    """Content may be in a span's events: as attributes or, in the older convention, as a message each."""
    attributes: Fields = {}
    messages = []
    for event in objects_in(written, "events", "span_events"):
        name = text_in(event, "name")
        if name.startswith("gen_ai.") and name.endswith((".message", ".choice")):
            messages.append({"event.name": name} | _attributes_of(event) | object_in(event, "body"))
        elif name.startswith("gen_ai."):
            attributes |= _attributes_of(event)
    if messages:
        attributes["events"] = messages
    return attributes
