"""Holding a call's arguments to the schema that the agent was shown, after coercing what is plainly meant."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from sandtable_engine.world.rows import clean, plain
from sandtable_spec.domain import Param
from sandtable_spec.language import MISSING, as_number, as_text, equal, is_number, resolve_values
from sandtable_spec.text import shorten

_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*")


def received(arguments: Any) -> dict[str, Any] | str:
    """The arguments as a plain object or, if they are not one, as text: the form in which they are stored."""
    if arguments is None:
        return {}
    try:
        value = plain(json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict):
        return value
    if isinstance(arguments, str):
        return clean(arguments)
    try:
        # A Python agent's date or Decimal arrives as the text that it would be on any wire.
        return received(json.dumps(arguments, default=str))
    except (ValueError, TypeError, RecursionError) as error:
        return f"<not JSON: {error}>"


def check_arguments(
    params: Mapping[str, Param], arguments: dict[str, Any] | str, time: datetime | None
) -> tuple[dict[str, Any], list[str]]:
    """The arguments that could be coerced, with defaults filled in, and what is wrong with the rest."""
    checker = _Checker(time)
    if isinstance(arguments, dict):
        return checker.fields(params, arguments, ""), checker.problems
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError):
        parsed = None
    if isinstance(parsed, dict):
        # It holds a NaN or is too deep. Checking it names the argument.
        checker.fields(params, parsed, "")
    return {}, checker.problems or [f"the arguments must be a JSON object, not {shorten(arguments, 80)}"]


class _Checker:
    def __init__(self, time: datetime | None) -> None:
        self._time = time
        self.problems: list[str] = []

    def fields(self, params: Mapping[str, Param], given: Mapping[str, Any], path: str) -> dict[str, Any]:
        checked = {}
        for name, value in given.items():
            if name not in params:
                self.problems.append(f'unknown argument "{path}{name}" (known: {", ".join(params) or "none"})')
            elif params[name].nullable or value not in (None, ""):
                checked[name] = self.value(params[name], value, path + name)
        for name, param in params.items():
            if name not in checked and param.has_default:
                default = resolve_values(param.default, self._time)
                checked[name] = default if (typed := _COERCIONS[param.type](default)) is MISSING else typed
            elif name not in checked and param.required:
                self.problems.append(f'missing required argument "{path}{name}"')
        return {name: value for name, value in checked.items() if value is not MISSING}

    def value(self, param: Param, given: Any, path: str) -> Any:
        if param.nullable and (given is None or (given == "" and param.type != "string")):
            return None
        value = _COERCIONS[param.type](given)
        if value is MISSING:
            return self._refuse(path, f"{'an' if param.type[0] in 'aio' else 'a'} {param.type}", given)
        if param.type == "object" and param.properties is not None:
            value = self.fields(param.properties, value, f"{path}.")
        elif param.type == "array" and param.items is not None:
            value = [self.value(param.items, item, f"{path}.{place}") for place, item in enumerate(value)]
            if any(item is MISSING for item in value):
                return MISSING
        if param.enum is not None and not any(equal(value, allowed) for allowed in param.enum):
            return self._refuse(path, f"one of {', '.join(map(as_text, param.enum))}", given)
        return value

    def _refuse(self, path: str, wanted: str, given: Any) -> Any:
        self.problems.append(f'argument "{path}" must be {wanted}, not {shorten(json.dumps(given), 80)}')
        return MISSING


def _to_string(value: Any) -> Any:
    return value if isinstance(value, str) else as_text(value) if as_number(value) is not None else MISSING


def to_number(value: Any) -> Any:
    number = as_number(value.replace(",", "") if isinstance(value, str) and _THOUSANDS.fullmatch(value) else value)
    return MISSING if number is None else number


def _to_integer(value: Any) -> Any:
    number = to_number(value)
    return number if is_number(number) and isinstance(number, int) else MISSING


def _to_boolean(value: Any) -> Any:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower(), MISSING)
    return value if isinstance(value, bool) else MISSING


def _to_container(kind: type) -> Callable[[Any], Any]:
    def coerce(value: Any) -> Any:
        try:
            value = plain(json.loads(value), depth=1) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            return MISSING
        return value if isinstance(value, kind) else MISSING

    return coerce


_COERCIONS: dict[str, Callable[[Any], Any]] = {
    "string": _to_string,
    "number": to_number,
    "integer": _to_integer,
    "boolean": _to_boolean,
    "object": _to_container(dict),
    "array": _to_container(list),
}
