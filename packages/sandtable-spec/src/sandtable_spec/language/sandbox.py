"""Jinja's sandbox, narrowed to reading data and bounded in time and memory.

An expression has no loops of its own, so all that can grow passes through an operator, a filter, a test or a call.
Each of those is charged to the evaluation's budget, beforehand where the result could dwarf the input.
"""

import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from jinja2 import StrictUndefined, Undefined, UndefinedError
from jinja2.filters import do_round
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from sandtable_spec import limits
from sandtable_spec.language.errors import EvaluationError
from sandtable_spec.language.values import Json, as_text, equal, is_number

METHODS: Mapping[type, list[str]] = {
    str: "count endswith find isalnum isalpha isdigit lower lstrip replace rstrip split startswith strip upper".split(),  # noqa: SIM905
    Mapping: ["get", "items", "keys", "values"],
    list: ["count", "index"],
}
_JINJA_FILTERS = (  # noqa: SIM905
    "abs capitalize count d default dictsort first float groupby int items last length list lower map max min "
    "reject rejectattr reverse select selectattr sort sum title trim unique upper wordcount"
).split()


@dataclass
class _Budget:
    deadline: float
    output: int = limits.MAX_EXPRESSION_OUTPUT


_budget: ContextVar[_Budget] = ContextVar("budget")


@contextmanager
def fresh_budget() -> Iterator[None]:
    """A context with the time and output that one evaluation may use."""
    # CPU time, so that a busy machine changes no verdict.
    token = _budget.set(_Budget(time.thread_time() + limits.EXPRESSION_SECONDS))
    try:
        yield
    finally:
        _budget.reset(token)


def _charge(size: int) -> None:
    budget = _budget.get()
    budget.output -= size
    if budget.output < 0:
        raise EvaluationError(f"the expression produced over {limits.MAX_EXPRESSION_OUTPUT:,} characters and items")
    if time.thread_time() > budget.deadline:
        raise EvaluationError(f"the expression ran out of time ({limits.EXPRESSION_SECONDS:g} s)")


def _charge_for(result: Json) -> Json:
    # A lazy result such as `calls | selectattr(...)` would count as true even when it is empty.
    if isinstance(result, Iterator):
        result = list(result)
    if isinstance(result, Sized) and not isinstance(result, Undefined):
        _charge(len(result))
    else:
        _charge(1)
    return result


def _charged(function: Callable[..., Json]) -> Callable[..., Json]:
    @functools.wraps(function)  # keeps the mark by which Jinja knows what to pass first
    def call(*args: Json, **kwargs: Json) -> Json:
        return _charge_for(function(*args, **kwargs))

    return call


def defined(value: Json) -> Json:
    """The value itself. Raises Jinja's error if it is undefined."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return value


def _equal(left: Json, right: Json) -> bool:
    return equal(defined(left), defined(right))


def _is_in(value: Json, within: Json) -> bool:
    if isinstance(defined(within), str | Mapping):
        return as_text(defined(value)) in within
    return any(_equal(value, item) for item in within)


def _string(value: Json) -> str:
    return as_text(defined(value))


def _replace(text: Json, old: Json, new: Json, count: int = -1) -> str:
    whole = _string(text)
    old = _string(old)
    new = _string(new)
    _charge(whole.count(old) * len(new))
    return whole.replace(old, new, count)


def _join(items: Json, separator: str = "", attribute: str | None = None) -> str:
    if attribute is not None:
        items = (SANDBOX.getitem(item, attribute) for item in items)
    texts = [_charge_for(_string(item)) for item in items]
    _charge(len(texts) * len(separator))
    return separator.join(texts)


def _round(value: float, precision: int = 0, method: Any = "common") -> float:
    if abs(precision) > 100:
        raise EvaluationError("round takes at most 100 places")
    return do_round(value, precision, method)


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    if len(numbers[: limits.MAX_EXPRESSION_RANGE + 1]) > limits.MAX_EXPRESSION_RANGE:
        raise EvaluationError(f"range gives at most {limits.MAX_EXPRESSION_RANGE:,} numbers")
    return list(numbers)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, optimized=False)
        filters: dict[str, Any] = {name: self.filters[name] for name in _JINJA_FILTERS}
        filters.update(join=_join, replace=_replace, round=_round, string=_string)
        tests: dict[str, Any] = {**self.tests, **dict.fromkeys(("==", "eq", "equalto"), _equal), "in": _is_in}
        tests.update(dict.fromkeys(("!=", "ne"), lambda left, right: not _equal(left, right)))
        self.filters = {name: _charged(function) for name, function in filters.items()}
        self.tests = {name: _charged(function) for name, function in tests.items()}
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
            return self.undefined(f'{as_text([obj])[1:-1][:40]} has no field "{argument}"', obj, argument)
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
        return _charge_for(result)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        defined(left)
        defined(right)
        if operator != "+" and not (isinstance(left, int | float) and isinstance(right, int | float)):
            raise EvaluationError(f"{operator} takes two numbers")
        if operator != "%" and is_number(left) and isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() + right.bit_length()
            if operator == "**":
                bits = (left.bit_length() - 1) * right
            if bits > limits.MAX_EXPRESSION_BITS:
                raise EvaluationError(f"{operator} would give a number of over {limits.MAX_EXPRESSION_BITS:,} bits")
        return _charge_for(super().call_binop(context, operator, left, right))


def _method(missing: Undefined) -> Callable[..., Json]:
    """A field that is not there turns out to be called: it may be one of the few methods that data has."""
    owner = missing._undefined_obj
    name = missing._undefined_name or ""
    if not any(isinstance(owner, kind) and name in names for kind, names in METHODS.items()):
        raise UndefinedError(missing._undefined_message)
    if name == "replace":
        return functools.partial(_replace, owner)
    method: Callable[..., Json] = getattr(owner, name)
    return method


SANDBOX = _Sandbox()
