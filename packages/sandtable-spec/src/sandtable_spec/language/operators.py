"""Each operator, as a function from its operand to a test of a field's value."""

import operator
from collections.abc import Callable, Mapping
from typing import TypeAlias

from sandtable_spec.language.errors import NotationError
from sandtable_spec.language.patterns import compile_pattern
from sandtable_spec.language.values import MISSING, Json, as_number, as_text, equal, equality_key, is_number, read_field

Test: TypeAlias = Callable[[Json], bool]


def _is_absent(value: Json) -> bool:
    return value is None or value is MISSING


def _has_text(value: Json) -> bool:
    return isinstance(value, str) or is_number(value)


def _one_of(choices: Json) -> Test:
    keys = {equality_key(choice) for choice in choices}
    if None in keys:
        keys.add(MISSING)
    return lambda value: (value if type(value) is str else equality_key(value)) in keys


def _none_of(choices: Json) -> Test:
    is_one = _one_of(choices)
    return lambda value: not is_one(value)


def _ordered(holds: Callable[[Json, Json], bool]) -> Callable[[Json], Test]:
    def make(bound: Json) -> Test:
        if not _has_text(bound):
            return lambda value: False
        text = as_text(bound)
        number = as_number(bound)
        is_numeric = is_number(bound)

        def test(value: Json) -> bool:
            if not _has_text(value):
                return False
            # Two texts compare as text, even if both spell numbers.
            if number is not None and (is_numeric or is_number(value)):
                own = as_number(value)
                if own is not None:
                    return holds(own, number)
            return holds(as_text(value), text)

        return test

    return make


def _exists(wanted: Json) -> Test:
    return lambda value: _is_absent(value) != bool(wanted)


def any_element(test: Test) -> Test:
    """A test that a list passes if any of its elements passes the given test."""
    return lambda value: isinstance(value, list | tuple) and any(map(test, value))


def _contains(part: Json) -> Test:
    if isinstance(part, Mapping):
        # An object that came as an argument: its fields are plain values, whatever they look like.
        return any_element(
            lambda element: (
                isinstance(element, Mapping)
                and all(equal(read_field(element, key), item) for key, item in part.items())
            )
        )
    in_list = any_element(_one_of([part]))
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
    "$eq": lambda operand: _one_of([operand]),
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


def check_operand(name: str, operand: Json, *, from_argument: bool) -> None:
    """Refuse an operand, as the domain wrote it, that the operator could never use."""
    shown = as_text([operand])[1:-1]
    if name in ("$in", "$nin") and not isinstance(operand, list):
        raise NotationError(f"{name} takes a list, not {shown}.", f"Write {name}: [a, b].")
    if from_argument:
        return
    if name == "$exists" and not isinstance(operand, bool):
        raise NotationError(f"$exists takes true or false, not {shown}.", "Write $exists: true or $exists: false.")
    if name in ("$gt", "$gte", "$lt", "$lte", "$regex") and not _has_text(operand):
        raise NotationError(f"{name} takes text or a number, not {shown}.", "If that is meant as text, quote it.")
    if name == "$regex":
        compile_pattern(as_text(operand))
