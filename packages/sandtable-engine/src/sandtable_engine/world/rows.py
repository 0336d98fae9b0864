"""Plain JSON data: checking what comes in from outside, and copying what goes out."""

import marshal
import math
from collections.abc import Iterator
from typing import Any, TypeVar

from sandtable_spec.surrogates import clean

Row = dict[str, Any]
Data = TypeVar("Data")

DEEPEST = 64


def copy_of(data: Data) -> Data:
    """A deep copy of JSON data."""
    # Ten times as quick as deepcopy. Version 2 also unties values that a YAML alias shares.
    copied: Data = marshal.loads(marshal.dumps(data, 2))  # type: ignore[arg-type]
    return copied


def plain(value: Any, depth: int = 0) -> Any:
    """A copy of outside data that is safe to store, with 40.0 as 40. Raises ValueError if it is not JSON."""
    kind = type(value)
    if value is None or kind is int or kind is bool or (kind is str and value.isascii()):
        return value
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a number that JSON can hold")
        return int(value) if value.is_integer() else float(value)
    if depth >= DEEPEST:
        raise ValueError(f"it is nested more than {DEEPEST} levels deep")
    if isinstance(value, dict):
        fields = {}
        for name, item in value.items():
            if type(name) is not str or not name.isascii():
                name = clean(str(name))
            fields[name] = plain(item, depth + 1)
        return fields
    if isinstance(value, (list, tuple)):
        return [plain(item, depth + 1) for item in value]
    raise ValueError(f"a {type(value).__name__} is not JSON data")


def leaves(data: Any, name: str = "") -> Iterator[tuple[str, str | int | float]]:
    """Each text and number in the data, with the name of the field that holds it."""
    if isinstance(data, dict):
        for field, value in data.items():
            yield from leaves(value, field)
    elif isinstance(data, list):
        for value in data:
            yield from leaves(value, name)
    elif isinstance(data, (str, int, float)) and not isinstance(data, bool):
        yield name, data
