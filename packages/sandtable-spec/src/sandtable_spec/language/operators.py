"""Each operator, as a function from its operand to a test of a field's value."""

import operator
from collections.abc import Callable, Mapping
from typing import TypeAlias

from sandtable_spec.language.comparing import amount_to_equal, comparable, same_value
from sandtable_spec.language.errors import NotationError
from sandtable_spec.language.patterns import compile_pattern
from sandtable_spec.language.values import MISSING, Json, as_text, equal, equality_key, is_number, read_field

Test: TypeAlias = Callable[[Json], bool]

ORDERINGS = ("$gt", "$gte", "$lt", "$lte")


def _is_absent(value: Json) -> bool:
    return value is None or value is MISSING


def _has_text(value: Json) -> bool:
    return isinstance(value, str) or is_number(value)


def _one_of(choices: Json) -> Test:
    """A test for the `same_value` as one of the choices, in the same time for any number of them."""
    keys = {equality_key(choice) for choice in choices}
    if None in keys:
        keys.add(MISSING)
    numbers = {choice for choice in choices if is_number(choice)}
    spelled = {amount_to_equal(choice) for choice in choices if isinstance(choice, str)}

    def test(value: Json) -> bool:
        if type(value) is str:
            return value in keys or (bool(numbers) and amount_to_equal(value) in numbers)
        return equality_key(value) in keys or (is_number(value) and value in spelled)

    return test


def _equal_to(operand: Json) -> Test:
    if type(operand) is str:
        # The commonest condition by far, and one that is bound at every call.
        return lambda value: value == operand if type(value) is str else same_value(value, operand)
    return _one_of([operand])


def _none_of(choices: Json) -> Test:
    is_one = _one_of(choices)
    return lambda value: not is_one(value)


def _ordered(holds: Callable[[Json, Json], bool]) -> Callable[[Json], Test]:
    def make(bound: Json) -> Test:
        def test(value: Json) -> bool:
            pair = comparable(value, bound)
            return pair is not None and holds(*pair)

        return test

    return make


def _exists(wanted: Json) -> Test:
    return lambda value: _is_absent(value) != bool(wanted)


def _any_element(test: Test) -> Test:
    """A test that a list passes if any of its elements passes the given test."""
    return lambda value: isinstance(value, list | tuple) and any(map(test, value))


def _contains(part: Json) -> Test:
    if isinstance(part, Mapping):
        # An object that came as an argument: its fields are plain values, whatever they look like.
        return _any_element(
            lambda element: (
                isinstance(element, Mapping)
                and all(equal(read_field(element, key), item) for key, item in part.items())
            )
        )
    in_list = _any_element(_one_of([part]))
    if not _has_text(part):
        return in_list
    folded = as_text(part).casefold()

    def test(value: Json) -> bool:
        if _has_text(value):
            return folded in as_text(value).casefold()
        return in_list(value)

    return test


def _regex(source: Json) -> Test:
    try:
        pattern = compile_pattern(as_text(source))
    except NotationError:
        # The domain's own patterns were checked when it was compiled, so this one is an agent's.
        return lambda value: False
    return lambda value: _has_text(value) and pattern.search(as_text(value))


OPERATORS: Mapping[str, Callable[[Json], Test]] = {
    "$eq": _equal_to,
    "$ne": lambda operand: _none_of([operand]),
    "$in": _one_of,
    "$nin": _none_of,
    "$gt": _ordered(operator.gt),
    "$gte": _ordered(operator.ge),
    "$lt": _ordered(operator.lt),
    "$lte": _ordered(operator.le),
    "$exists": _exists,
    "$contains": _contains,
    "$regex": _regex,
}


def can_test(name: str, operand: Json, value: Json) -> bool:
    """Whether an operator's answer on a value means anything. A value that is not there equals and contains nothing."""
    if name in ORDERINGS:
        return comparable(value, operand) is not None
    if name == "$exists" or _is_absent(value):
        return True
    if name == "$regex":
        return _has_text(value)
    if name == "$contains":
        return isinstance(value, list | tuple) or (_has_text(value) and _has_text(operand))
    choices = operand if name in ("$in", "$nin") else [operand]
    shapes = {_shape(choice) for choice in choices if choice is not None}
    return not shapes or _shape(value) in shapes


def _shape(value: Json) -> type:
    """Text and numbers have one shape, since either may stand for the other."""
    if _has_text(value):
        return str
    if isinstance(value, list | tuple):
        return list
    return dict if isinstance(value, Mapping) else bool


def check_operand(name: str, operand: Json, *, from_argument: bool) -> None:
    """Refuse an operand, as the domain wrote it, that the operator could never use."""
    shown = as_text([operand])[1:-1]
    if name in ("$in", "$nin") and not isinstance(operand, list):
        raise NotationError(f"{name} takes a list, not {shown}.", f"Write {name}: [a, b].")
    if from_argument:
        return
    if name == "$exists" and not isinstance(operand, bool):
        raise NotationError(f"$exists takes true or false, not {shown}.", "Write $exists: true or $exists: false.")
    if name in (*ORDERINGS, "$regex") and not _has_text(operand):
        fix = "Give a single value." if isinstance(operand, list | Mapping) else "If that is meant as text, quote it."
        if name == "$regex" and isinstance(operand, list):
            fix = "Give a single pattern. If it starts with [, quote it."
        raise NotationError(f"{name} takes text or a number, not {shown}.", fix)
    if name == "$regex":
        compile_pattern(as_text(operand))
