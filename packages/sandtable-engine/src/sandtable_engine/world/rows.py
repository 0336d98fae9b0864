"""Plain JSON data: letting it in, and copying it on the way out."""

import marshal
from collections.abc import Iterator
from typing import Any, TypeVar

Row = dict[str, Any]
Data = TypeVar("Data")

DEEPEST = 64


def copy_of(data: Data) -> Data:
    # Ten times as quick as deepcopy. Version 2 also unties values that a YAML alias shares.
    copied: Data = marshal.loads(marshal.dumps(data, 2))  # type: ignore[arg-type]
    return copied


def clean(text: str) -> str:
    """Replace lone surrogates, which no UTF-8 file can hold."""
    return text.encode(errors="replace").decode()


def plain(value: Any, depth: int = 0) -> Any:
    """A copy of an outsider's data that is safe to store, with 40.0 as 40. Raises ValueError if it is not JSON."""
    kind = type(value)
    if value is None or kind is int or kind is bool or (kind is str and value.isascii()):
        return value
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        if value - value != 0:
            raise ValueError(f"{value} is not a number that JSON can hold")
        return int(value) if value.is_integer() else float(value)
    if depth >= DEEPEST:
        raise ValueError(f"it is nested more than {DEEPEST} levels deep")
    if isinstance(value, dict):
        return {
            name if type(name) is str and name.isascii() else clean(str(name)): plain(item, depth + 1)
            for name, item in value.items()
        }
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
