"""Jinja's sandbox, narrowed to reading data and bounded in time and memory.

An expression has no loops of its own, so all that can grow passes through an operator, a filter, a test or a call.
Each of those is charged to the evaluation's budget, beforehand where the result could dwarf the input.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import StrictUndefined, Undefined, UndefinedError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from sandtable_spec import limits
from sandtable_spec.language.budget import charge_for
from sandtable_spec.language.comparing import as_amount
from sandtable_spec.language.errors import EvaluationError
from sandtable_spec.language.filters import all_filters, all_tests, defined, number, replace, shown
from sandtable_spec.language.values import Json, as_text, is_number

METHODS: Mapping[type, list[str]] = {
    str: "count endswith find isalnum isalpha isdigit lower lstrip replace rstrip split startswith strip upper".split(),  # noqa: SIM905
    Mapping: ["get", "items", "keys", "values"],
    list: ["count", "index"],
}


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    if len(numbers[: limits.MAX_EXPRESSION_RANGE + 1]) > limits.MAX_EXPRESSION_RANGE:
        raise EvaluationError(f"range gives at most {limits.MAX_EXPRESSION_RANGE:,} numbers")
    return list(numbers)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, optimized=False)
        self.filters = all_filters()
        self.tests = all_tests()
        self.globals = {"range": _range, "null": None}

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Data has fields and no attributes, so `args.items` is an argument or is undefined, and never a method."""
        defined(obj)
        defined(argument)
        if isinstance(obj, (dict, Mapping)):  # dict first, since the test for Mapping is slow
            key = as_text(argument)
            if key in obj:
                return obj[key]
            return self.undefined(f'there is no field "{key}"', obj, key)
        if isinstance(argument, str) and (obj is None or isinstance(obj, str | list | int | float)):
            return self.undefined(f'{shown(obj)} has no field "{argument}"', obj, argument)
        return super().getitem(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(function, Undefined):
            function = _method(function)
        args = tuple(map(defined, args))
        result = super().call(context, function, *args, **kwargs)
        if type(result).__name__.startswith("dict_"):  # what keys(), values() and items() give
            result = list(result)
        return charge_for(result)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator != "+" or not _are_joined(defined(left), defined(right)):
            left = _operand(operator, left)
            right = _operand(operator, right)
        if operator in ("+", "*", "**") and is_number(left) and isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() + right.bit_length()
            if operator == "**":
                bits = (left.bit_length() - 1) * right
            if bits > limits.MAX_EXPRESSION_BITS:
                raise EvaluationError(f"{operator} would give a number of over {limits.MAX_EXPRESSION_BITS:,} bits")
        return charge_for(super().call_binop(context, operator, left, right))


def _are_joined(left: Json, right: Json) -> bool:
    """Whether `+` joins these two, as it does lists and words, rather than adding them up."""
    if isinstance(left, str) and isinstance(right, str):
        if as_amount(left) is not None and as_amount(right) is not None:
            fix = "add them up with | float, or join them with ~"
            raise EvaluationError(f"{shown(left)} + {shown(right)} could be a sum or one text: {fix}")
        return True
    return isinstance(left, list | tuple)


def _operand(operator: str, value: Json) -> int | float:
    try:
        return number(value)
    except EvaluationError as error:
        raise EvaluationError(f"{operator} takes two numbers, and {error}") from None


def _method(missing: Undefined) -> Callable[..., Json]:
    """A field that is not there turns out to be called: it may be one of the few methods that data has."""
    owner = missing._undefined_obj
    name = missing._undefined_name or ""
    if not any(isinstance(owner, kind) and name in names for kind, names in METHODS.items()):
        raise UndefinedError(missing._undefined_message)
    if name == "replace":
        return functools.partial(replace, owner)
    method: Callable[..., Json] = getattr(owner, name)
    return method


SANDBOX = _Sandbox()
