"""`$name` and `${name}`: how a tool's ops and checks use its arguments."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Literal, Protocol, TypeAlias

from sandtable_spec.language.clock import PLACEHOLDER, compile_moment
from sandtable_spec.language.errors import NotationError
from sandtable_spec.language.values import MISSING, Json, as_text, is_index, read_path
from sandtable_spec.suggestions import did_you_mean


class ParamLike(Protocol):
    """As much of a param as a reference needs to know."""

    @property
    def type(self) -> str: ...
    @property
    def items(self) -> "ParamLike | None": ...
    @property
    def properties(self) -> "Mapping[str, ParamLike] | None": ...


Params: TypeAlias = Mapping[str, ParamLike]
Args: TypeAlias = Mapping[str, Json]
Template: TypeAlias = Callable[[Args, datetime | None], Json]
"""From the arguments and the clock to a value, or to MISSING if the value is an argument that was left out."""

LeftOut: TypeAlias = Literal["empty", "empty among text", "missing"]
"""What `${name}` gives for an argument that was left out: empty text; the same, unless it is the whole string, which
is then MISSING; or a string that is MISSING whatever else it holds."""

_REFERENCE = re.compile(r"[A-Za-z_]\w*(?:\.[\w-]+)*")


def compile_template(value: Json, params: Params | None = None, *, left_out: LeftOut = "empty among text") -> Template:
    """Compile a value with references in it. Outside a tool there are no `params`, and only the clock is filled in.

    A field or list item whose argument was left out is dropped. `left_out` says what `${name}` then gives.
    """
    if isinstance(value, dict):
        fields = [(key, compile_template(item, params, left_out=left_out)) for key, item in value.items()]
        return lambda args, clock: {key: item for key, fill in fields if (item := fill(args, clock)) is not MISSING}
    if isinstance(value, list):
        items = [compile_template(item, params, left_out=left_out) for item in value]
        return lambda args, clock: [item for fill in items if (item := fill(args, clock)) is not MISSING]
    if isinstance(value, str) and "$" in value:
        whole = _compile_name(value[1:], value, params) if value.startswith("$") else None
        return whole or _compile_text(value, params, left_out)
    return _constant(value)


def _constant(value: Json) -> Template:
    return lambda args, clock: value


def _compile_text(text: str, params: Params | None, left_out: LeftOut) -> Template:
    parts: list[Template] = []
    for position, piece in enumerate(PLACEHOLDER.split(text)):
        if position % 2 and piece != "$":  # split gives text and placeholders by turns, and `${$}` is a plain `$`
            written = "${" + piece + "}"
            parts.append(_compile_name(piece, written, params) or _constant(written))
        elif piece:
            parts.append(_constant(piece))
    needs_every_part = left_out == "missing" or (left_out == "empty among text" and len(parts) == 1)

    def fill(args: Args, clock: datetime | None) -> Json:
        values = [part(args, clock) for part in parts]
        if needs_every_part and any(value is MISSING for value in values):
            return MISSING
        return "".join(as_text(value) for value in values if value is not None)

    return fill


def _compile_name(name: str, written: str, params: Params | None) -> Template | None:
    """What a name after `$` stands for, or None if it is plain text."""
    head, *path = name.split(".")
    if params is not None and (head[:1].isalpha() or head[:1] == "_"):
        if name in params:
            return lambda args, clock: args.get(name, MISSING)
        if head in params:
            if not _REFERENCE.fullmatch("_" + name[len(head) :]) or not _reaches(params[head], path, written):
                return None
            return lambda args, clock: read_path(args.get(head, MISSING), path)
    if moment := compile_moment(name):
        return lambda args, clock: written if clock is None else moment(clock)
    if params is not None and _REFERENCE.fullmatch(name):
        raise NotationError(f'"{written}" refers to "{head}", but the tool has no such param.', _fix(head, params))
    return None


def _fix(name: str, params: Params) -> str:
    return did_you_mean(name, params) or f'Add "{name}" to its params.'


def _reaches(param: ParamLike, path: list[str], written: str) -> bool:
    """Whether the dots lead into an object or an array. On a scalar they are only punctuation, as in `$rate.00`."""
    inner: ParamLike | None = param
    for step in path:
        if inner is None:
            return True
        if inner.type == "array":
            if not is_index(step):
                raise NotationError(f'"{written}" reads "{step}" from an array.', "Give a position, counted from 0.")
            inner = inner.items
        elif inner.type != "object":
            return False
        elif inner.properties is None:
            return True
        elif step in inner.properties:
            inner = inner.properties[step]
        else:
            raise NotationError(
                f'"{written}" reads "{step}", but that object has no such property.',
                did_you_mean(step, inner.properties) or f'Add "{step}" to its properties.',
            )
    return True
