"""The time and the output that one evaluation of an expression may use."""

import time
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from jinja2 import Undefined

from sandtable_spec import limits
from sandtable_spec.language.errors import EvaluationError
from sandtable_spec.language.growing import GrowingList
from sandtable_spec.language.values import Json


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


def charge(size: int) -> None:
    """Count some output. Raises EvaluationError if the output or the time has run out."""
    budget = _budget.get()
    budget.output -= size
    if budget.output < 0:
        raise EvaluationError(f"the expression produced over {limits.MAX_EXPRESSION_OUTPUT:,} characters and items")
    if time.thread_time() > budget.deadline:
        raise EvaluationError(f"the expression ran out of time ({limits.EXPRESSION_SECONDS:g} s)")


def charge_for(result: Json) -> Json:
    """Count a result as output, and give it back."""
    # A lazy result such as `calls | selectattr(...)` would count as true even when it is empty.
    if isinstance(result, Iterator):
        result = list(result)
    if isinstance(result, Sized) and not isinstance(result, Undefined | GrowingList):
        charge(len(result))
    else:
        charge(1)
    return result
