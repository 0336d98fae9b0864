"""JSON to and from providers. A lone surrogate, which no provider takes, becomes U+FFFD."""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from sandtable_spec.surrogates import replace_surrogates


def encode(value: Any) -> bytes:
    """The value as compact JSON."""
    try:
        return to_json(value, inf_nan_mode="null")
    except (PydanticSerializationError, UnicodeError):
        return _without_surrogates(value)


def decode(data: bytes | str) -> Any:
    """The value that some JSON holds. Raises ValueError, also for nesting past 200 levels."""
    try:
        return from_json(data)
    except (ValueError, TypeError):
        try:
            return from_json(_without_surrogates(json.loads(data)))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def _without_surrogates(value: Any) -> bytes:
    return replace_surrogates(json.dumps(value, ensure_ascii=False)).encode()
