"""Langfuse's traces and observations: its API's answers, its exports, and its SDK's spans."""

from typing import Any

from sandtable_adapters.recorded.fields import Fields, first, model_use, moment, object_in, objects_in, text_in
from sandtable_adapters.recorded.spans import Span

_TRACE_ID = ("traceId", "trace_id")
_START = ("startTime", "start_time")
_NOT_CONVERSATION = ("RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL")
_NO_OBSERVATIONS = (
    "is a Langfuse trace without its observations, which hold the tool calls.",
    "Fetch each trace by its id, or add the export of the observations.",
)


def recognises(record: Any) -> bool:
    page = first(record, "data", "traces")
    if isinstance(page, list) and page:
        record = page[0]
    return _is_observation(record) or _is_trace(record)


def _is_observation(record: Any) -> bool:
    return bool(first(record, *_TRACE_ID)) and record.keys() >= {"id", "type"} and bool(first(record, *_START))


def _is_trace(record: Any) -> bool:
    if not isinstance(record, dict) or "messages" in record:
        return False
    is_bare = record.keys() >= {"id", "timestamp", "tags"} and not record.keys().isdisjoint(("sessionId", "session_id"))
    return is_bare or "observations" in record


def split(record: Any) -> list[Any]:
    if _is_observation(record):
        return [record]
    if not _is_trace(record):
        return [piece for each in objects_in(record, "data", "traces") for piece in split(each)]
    trace = object_in(record, "trace") or record
    listed = record.get("observations")
    if listed is None or (isinstance(listed, list) and any(isinstance(each, str) for each in listed)):
        return [trace | {"observations": None}]
    observations = [{"traceId": trace.get("id")} | each for each in objects_in(record, "observations")]
    return [trace | {"observations": []}, *observations]


def read(written: Any) -> Span:
    thread = text_in(written, "sessionId", "session_id") or text_in(object_in(written, "metadata"), "thread_id")
    span = Span(text_in(written, *_TRACE_ID, "id"), text_in(written, "id"), thread=thread, format="langfuse")
    span.name = text_in(written, "name")
    if "observations" in written:
        span.id = f"trace {span.trace}"
        span.start = moment(written.get("timestamp"))
        span.read_exchange(written.get("input"), written.get("output"))
        if written["observations"] is None:
            span.problem = _NO_OBSERVATIONS
        return span
    span.parent = text_in(written, "parentObservationId", "parent_observation_id")
    span.start = moment(first(written, *_START))
    span.end = moment(first(written, "endTime", "end_time"))
    _read_observation(span, written)
    return span


def read_attributes(span: Span, attributes: Fields) -> bool:
    """An observation on its way to Langfuse, as an OpenTelemetry span."""
    prefix = "langfuse.observation."
    written = {name.removeprefix(prefix): value for name, value in attributes.items() if name.startswith(prefix)}
    if "type" not in written:
        return False
    _read_observation(span, written | {"model": written.get("model.name")})
    return True


def _read_observation(span: Span, written: Fields) -> None:
    kind = text_in(written, "type").upper()
    if written.get("level") == "ERROR":
        span.error = text_in(written, "statusMessage", "status_message") or "error"
    if kind == "GENERATION":
        span.kind = "model"
        span.read_exchange(written.get("input"), written.get("output"))
        usage = object_in(written, "usageDetails", "usage_details") or object_in(written, "usage")
        span.usage = model_use(text_in(written, "model", "providedModelName", "provided_model_name"), usage)
    elif kind not in _NOT_CONVERSATION:
        span.read_call("", span.name, _arguments_in(written), written.get("output"))
        if kind == "TOOL":
            span.kind = "tool"
        else:
            span.read_exchange(written.get("input"), written.get("output"))


def _arguments_in(written: Fields) -> Any:
    """`@observe` logs a function's input as its `args` and `kwargs`."""
    sent = object_in(written, "input")
    if sent.keys() == {"args", "kwargs"}:
        return None if sent["args"] else sent["kwargs"]
    return written.get("input")
