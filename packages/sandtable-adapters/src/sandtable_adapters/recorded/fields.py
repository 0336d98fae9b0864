"""Reading single fields of a log, which every exporter spells and types in its own way."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from sandtable_adapters.recorded.conversation import BadRecord, ModelUse, RecordedCall
from sandtable_adapters.recorded.python_repr import from_python
from sandtable_spec.language import as_number, as_text
from sandtable_spec.results import Tokens
from sandtable_spec.text import shorten

Fields = dict[str, Any]

_LATEST_SECOND = 10**11
_LONGEST_CALL_SECONDS = 10**7
_MOST_TOKENS = 10**12


def first(fields: Any, *names: str) -> Any:
    """The first of these fields that is there and not null."""
    if isinstance(fields, dict):
        for name in names:
            value = fields.get(name)
            if value is not None:
                return value
    return None


def text_in(fields: Any, *names: str) -> str:
    value = first(fields, *names)
    return "" if value is None else as_text(value)


def object_in(fields: Any, *names: str) -> Fields:
    value = decoded(first(fields, *names))
    return value if isinstance(value, dict) else {}


def objects_in(fields: Any, *names: str) -> list[Fields]:
    """The list of objects in a field, which may be left out. Anything else there is refused."""
    value = decoded(first(fields, *names)) or []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise BadRecord(f'has "{names[0]}" that is not a list of objects: {shown(value)}')
    return value


def decoded(value: Any) -> Any:
    """The list or object that some text spells in JSON, however often it was encoded, or else the value itself."""
    inner = value
    while isinstance(inner, str) and inner.lstrip().startswith(("{", "[", '"')):
        try:
            inner = json.loads(inner, parse_constant=str)
        except (ValueError, RecursionError):
            return value
    return inner if isinstance(inner, dict | list) else value


def shown(value: Any) -> str:
    return shorten(as_text(value), 80)


def named_call(call_id: str, name: Any, arguments: Any, *, same_reply: bool = True) -> RecordedCall:
    if not isinstance(name, str) or not name:
        raise BadRecord("has a tool call that names no function.", 'Give the call a "name".')
    arguments = decoded(arguments)
    if isinstance(arguments, str) and arguments.startswith("{'"):
        arguments = from_python(arguments)
    return RecordedCall(call_id, name, arguments, same_reply=same_reply)


def moment(value: Any) -> datetime | None:
    """A time in ISO 8601, or since 1970 in any unit from seconds to nanoseconds. With no zone it is taken as UTC."""
    number = as_number(value)
    try:
        if number is None:
            time = datetime.fromisoformat(value)
        else:
            while number > _LATEST_SECOND:
                number /= 1000
            time = datetime.fromtimestamp(number, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
    if not 1971 <= time.year <= 5000:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def seconds_after(start: datetime | None, seconds: Any) -> datetime | None:
    number = as_number(seconds)
    if start is None or number is None or not 0 <= number <= _LONGEST_CALL_SECONDS:
        return None
    return start + timedelta(seconds=number)


def count_in(fields: Any, *names: str) -> int:
    number = as_number(first(fields, *names)) or 0
    return int(number) if 0 <= number <= _MOST_TOKENS else 0


def model_use(model: str, usage: Any) -> list[ModelUse]:
    """One model call's tokens, under any provider's names for them. Empty if there are none."""
    if not usage:
        return []
    read = count_in(usage, "input_tokens", "prompt_tokens", "inputTokens", "promptTokens", "promptTokenCount", "input")
    written = count_in(
        usage,
        "output_tokens",
        "completion_tokens",
        "outputTokens",
        "completionTokens",
        "candidatesTokenCount",
        "output",
    )
    # Some providers count cached tokens among the input, and others beside it.
    details = first(usage, "prompt_tokens_details", "input_tokens_details", "input_token_details")
    among = count_in(details, "cached_tokens", "cache_read")
    among += count_in(usage, "cache_read_tokens", "cachedContentTokenCount")
    beside = count_in(
        usage, "cache_read_input_tokens", "cacheReadInputTokens", "input_cache_read", "input_cached_tokens"
    )
    stored = count_in(usage, "cache_creation_input_tokens", "cacheWriteInputTokens", "input_cache_write")
    if not read and not written:
        return []
    tokens = Tokens(calls=1, input=max(read - among, 0), output=written, cache_read=among + beside, cache_write=stored)
    return [ModelUse(model or "unknown", tokens)]
