"""What it means for two values to be the same, and how a value reads as text or as a number."""

import enum
import json
import math
import re
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Final, TypeAlias, TypeGuard

Json: TypeAlias = Any
"""None, a boolean, a number, text, or a list or text-keyed dict of these."""


class _Missing(enum.Enum):
    # An enum member is still itself after copying or pickling.
    MISSING = "missing"

    def __repr__(self) -> str:
        return "MISSING"

    def __bool__(self) -> bool:
        return False


MISSING: Final = _Missing.MISSING
"""A field that a row lacks, or an argument that was left out. It is not null."""

_NUMERIC = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WHOLE = re.compile(r"[+-]?[0-9]{1,300}")


def is_number(value: object) -> TypeGuard[int | float]:
    """Whether a value is a number. True and False are not."""
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def normalise(value: Json) -> Json:
    """A deep copy in which 40.0 is 40."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, dict):
        return {key: normalise(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [normalise(item) for item in value]
    return value


def as_text(value: Json) -> str:
    """A value as text: text as it is, a number in plain digits, anything else as JSON."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if value is MISSING:
        return ""
    value = normalise(value)
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    if is_number(value):
        return str(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def as_number(value: Json) -> int | float | None:
    """The finite number that a value is, or that its text spells."""
    if isinstance(value, str):
        text = value.strip()
        if _WHOLE.fullmatch(text):
            return int(text)
        if not _NUMERIC.fullmatch(text):
            return None
        value = float(text)
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() else value
    if is_number(value):
        return value
    return None


def equality_key(value: Json) -> Hashable:
    """A hashable stand-in: two values are `equal` exactly when their keys are."""
    if isinstance(value, str):
        return value
    if is_number(value):
        return as_text(value)
    if isinstance(value, Mapping):
        return frozenset((key, equality_key(item)) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return tuple(map(equality_key, value))
    # True, False, None and MISSING. No key is a number, so True cannot meet 1.
    if isinstance(value, Hashable):
        return value
    return id(value)


def equal(left: Json, right: Json) -> bool:
    """Whether two values are the same.

    40 is 40.0 and "40", true is not 1, and the order of an object's keys does not count.
    """
    kind = type(left)
    if kind is type(right):
        if kind in (str, int, bool):
            return bool(left == right)
        # Part by part, a difference ends the work, and what two versions of a row share is not read at all.
        if kind is dict:
            return left is right or (left.keys() == right.keys() and all(equal(left[k], right[k]) for k in left))
        if kind is list:
            return left is right or (len(left) == len(right) and all(map(equal, left, right)))
    elif left is None or right is None or left is MISSING or right is MISSING:
        return False
    return equality_key(left) == equality_key(right)


def read_path(value: Json, path: Sequence[str]) -> Json:
    """The nested value that the keys and positions lead to, or MISSING."""
    for step in path:
        if isinstance(value, Mapping):
            value = value.get(step, MISSING)
        elif isinstance(value, (list, tuple)) and is_index(step) and int(step) < len(value):
            value = value[int(step)]
        else:
            return MISSING
    return value


def is_index(step: str) -> bool:
    """Whether a step of a dotted path can be a position in a list."""
    return step.isascii() and step.isdigit() and len(step) < 10


def read_field(row: Mapping[str, Json], field: str) -> Json:
    """The field of that very name, else the nested value that its dots lead to, else MISSING."""
    value = row.get(field, MISSING)
    if value is MISSING and "." in field:
        return read_path(row, field.split("."))
    return value
