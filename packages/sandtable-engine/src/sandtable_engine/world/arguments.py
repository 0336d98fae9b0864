"""Holding a call's arguments to the schema that the agent was shown, after coercing what is plainly meant."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from sandtable_engine.errors import DomainBug
from sandtable_engine.world.rows import plain
from sandtable_spec.domain import Param, UncheckedParam
from sandtable_spec.language import (
    MISSING,
    Constraints,
    EvaluationError,
    as_amount,
    as_number,
    as_text,
    equal,
    resolve_values,
    unmet_constraint,
)
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten


def received(arguments: Any) -> dict[str, Any] | str:
    """The arguments as a plain object or, if they are not one, as text: the form in which they are stored."""
    if arguments is None:
        return {}
    try:
        value = arguments
        if isinstance(arguments, str):
            value = json.loads(arguments.strip() or "{}")
        value = plain(value)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict):
        return value
    if isinstance(arguments, str):
        return clean(arguments)
    try:
        # A Python agent's date or Decimal arrives as the text that it would be in JSON.
        return received(json.dumps(arguments, default=str))
    except (ValueError, TypeError, RecursionError) as error:
        return f"<not JSON: {error}>"


def check_arguments(
    params: Mapping[str, Param], arguments: dict[str, Any] | str, time: datetime | None
) -> tuple[dict[str, Any], list[str]]:
    """The arguments that could be coerced, with defaults filled in, and what is wrong with the call.

    Raises DomainBug if a param's pattern runs out of time.
    """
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
    """One call's arguments being coerced, and the problems found in them so far."""

    def __init__(self, time: datetime | None) -> None:
        self._time = time
        self.problems: list[str] = []

    def fields(self, params: Mapping[str, Param], given: Mapping[str, Any], path: str) -> dict[str, Any]:
        checked = {}
        for name, value in given.items():
            if name not in params:
                known = ", ".join(params) or "none"
                self.problems.append(f'unknown argument "{path}{name}" (known: {known})')
            elif params[name].nullable or value not in (None, ""):
                checked[name] = self.value(params[name], value, path + name)
        for name, param in params.items():
            if name in checked:
                continue
            if param.has_default:
                checked[name] = self._default(param)
            elif param.required:
                self.problems.append(f'missing required argument "{path}{name}"')
        return {name: value for name, value in checked.items() if value is not MISSING}

    def value(self, param: Param, given: Any, path: str) -> Any:
        """The value in the param's type, or MISSING if it cannot be read as one."""
        if type(param) is UncheckedParam:
            return given
        if param.nullable and (given is None or (given == "" and param.type != "string")):
            return None
        expected, coerce = _TYPES[param.type]
        value = coerce(given)
        if value is MISSING:
            self._report(path, expected, given)
            return MISSING
        if param.type == "object" and param.properties is not None:
            value = self.fields(param.properties, value, f"{path}.")
        elif param.type == "array" and param.items is not None:
            value = [self.value(param.items, item, f"{path}.{place}") for place, item in enumerate(value)]
            if any(item is MISSING for item in value):
                return MISSING
        if param.enum is not None and not any(equal(value, allowed) for allowed in param.enum):
            self._report(path, f"one of {', '.join(map(as_text, param.enum))}", given)
            return MISSING
        # A value that breaks a constraint is kept, so that `not_called` still sees what the agent tried.
        if constraints := param.constraints:
            self._check_constraints(constraints, value, path)
        return value

    def _default(self, param: Param) -> Any:
        default = resolve_values(param.default, self._time)
        coerced = _TYPES[param.type].coerce(default)
        return default if coerced is MISSING else coerced

    def _check_constraints(self, constraints: Constraints, value: Any, path: str) -> None:
        try:
            expected = unmet_constraint(constraints, value)
        except EvaluationError as error:
            raise DomainBug(f'The argument "{path}" could not be checked: {error}. Simplify the pattern.') from None
        if expected:
            self._report(path, expected, value)

    def _report(self, path: str, expected: str, given: Any) -> None:
        self.problems.append(f'argument "{path}" must be {expected}, not {shorten(json.dumps(given), 80)}')


def _to_string(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if as_number(value) is None:
        return MISSING
    return as_text(value)


def _to_number(value: Any) -> Any:
    number = as_amount(value)
    return MISSING if number is None else number


def _to_integer(value: Any) -> Any:
    number = _to_number(value)
    if isinstance(number, int):
        return number
    return MISSING


def _to_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower(), MISSING)
    return MISSING


def _to_container(kind: type, value: Any) -> Any:
    if isinstance(value, str):
        try:
            value = plain(json.loads(value), depth=1)
        except (ValueError, RecursionError):
            return MISSING
    if isinstance(value, kind):
        return value
    return MISSING


class _Type(NamedTuple):
    description: str
    coerce: Callable[[Any], Any]


_TYPES = {
    "string": _Type("a string", _to_string),
    "number": _Type("a number", _to_number),
    "integer": _Type("an integer", _to_integer),
    "boolean": _Type("a boolean", _to_boolean),
    "object": _Type("an object", partial(_to_container, dict)),
    "array": _Type("an array", partial(_to_container, list)),
}
