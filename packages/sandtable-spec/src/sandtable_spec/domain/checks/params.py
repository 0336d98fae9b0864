"""Checks that the parts of a param agree: its type, constraints, default and enum."""

import re
from collections.abc import Callable, Iterator

from sandtable_spec.domain.checks.notation import ANY_CLOCK, check_values
from sandtable_spec.domain.nodes import Node
from sandtable_spec.files.shape_errors import show
from sandtable_spec.language import (
    CONSTRAINT_TYPES,
    FORMATS,
    Constraints,
    EvaluationError,
    Json,
    NotationError,
    as_number,
    compile_pattern,
    equal,
    is_number,
    mentions_clock,
    resolve_values,
    unmet_constraint,
)
from sandtable_spec.suggestions import did_you_mean

_IS_OF_TYPE: dict[str | None, Callable[[Json], bool]] = {
    "string": lambda value: isinstance(value, str) or is_number(value),
    "number": lambda value: as_number(value) is not None,
    "integer": lambda value: isinstance(as_number(value), int),
    "boolean": lambda value: isinstance(value, bool),
    "object": lambda value: isinstance(value, dict),
    "array": lambda value: isinstance(value, list),
}
_RANGES = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))
_NAME_THAT_CLAUDE_TAKES = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def check_param(param: Node) -> None:
    """Check a param, and the params inside it."""
    if not _NAME_THAT_CLAUDE_TAKES.fullmatch(str(param.path[-1])):
        fix = "For a Claude agent, rename it with at most 64 of a-z, A-Z, 0-9, _, . and -."
        param.warn("has a name that Claude's API may refuse.", fix)
    check_values(param["default"], strict=False)
    if param["type"].text in _IS_OF_TYPE:
        _check_type(param)
        _check_constraints(param)
    _check_default_is_in_enum(param)
    for value, problem in _unmet_constraints(param, param["default"]):
        value.error(problem, "Change the default, or the constraint.")
    for choice in param["enum"].each():
        for value, problem in _unmet_constraints(param, choice):
            value.warn(problem, "No call can use it. Remove it, or change the constraint.")
    for inner in (param["items"], *param["properties"].entries().values()):
        if inner:
            check_param(inner)


def _check_type(param: Node) -> None:
    kind = param["type"].text
    for key, owner in (("items", "array"), ("properties", "object")):
        if param[key] and kind != owner:
            param[key].error(f"is only for an {owner}, but the type is {kind}.", "Change the type, or remove it.")
    for value in (param["default"], *param["enum"].each()):
        if value and not _IS_OF_TYPE[kind](value.value):
            value.warn(f"is {show(value.value)}, which is not of the type {kind}.", "Change the value or the type.")
        if kind == "string":
            value.warn_of_respelled_numbers()


def _check_default_is_in_enum(param: Node) -> None:
    default = param["default"]
    if not default or not param["enum"] or mentions_clock(default.value):
        return
    if not any(equal(default.value, choice.value) for choice in param["enum"].each()):
        default.warn(f"is {show(default.value)}, which is not in the enum.", "Add it there, or pick another default.")


def _check_constraints(param: Node) -> None:
    kind = param["type"].text
    for keyword, types in CONSTRAINT_TYPES.items():
        constraint = param[keyword]
        if not constraint:
            continue
        if keyword == "format" and constraint.text and constraint.text not in FORMATS:
            # JSON Schema lets a format be only a hint, such as `password` or an integer's `int64`.
            message = f'is "{constraint.text}", which the agent is shown but which is not checked.'
            constraint.warn(message, did_you_mean(constraint.text, FORMATS))
        elif kind not in types:
            message = f"is only for the type {' or '.join(types)}, but the type is {kind}."
            constraint.error(message, _fix_for_wrong_type(keyword, kind))
        elif keyword == "pattern" and constraint.text is not None:
            with constraint.reporting_notation():
                compile_pattern(constraint.text)
    for lower, upper in _RANGES:
        least = as_number(param[lower].value)
        most = as_number(param[upper].value)
        if least is not None and most is not None and least > most:
            param[lower].error(f"is {least}, but {upper} is {most}, so no value is allowed.", "Change one of them.")


def _fix_for_wrong_type(keyword: str, kind: str | None) -> str:
    for other, types in CONSTRAINT_TYPES.items():
        if kind in types and other[:3] == keyword[:3]:
            return f'Did you mean "{other}"?'
    if kind == "array":
        return 'Move it under "items", or remove it.'
    return "Change the type, or remove it."


def _unmet_constraints(param: Node, value: Node) -> Iterator[tuple[Node, str]]:
    """Each part of a default or an enum value that breaks a constraint, with what is wrong."""
    kind = param["type"].text
    if kind not in _IS_OF_TYPE or not _IS_OF_TYPE[kind](value.value):
        return
    try:
        wanted = _unmet_constraint(param, value)
    except NotationError:
        return  # a bad pattern or clock value is reported where it stands
    except EvaluationError as error:
        yield value, f"cannot be checked: {error}."
        return
    if wanted:
        yield value, f"must be {wanted}, but it is {show(value.value)}."
    if kind == "array":
        for item in value.each():
            yield from _unmet_constraints(param["items"], item)
    for name, field in value.entries().items():
        yield from _unmet_constraints(param["properties"][name], field)


def _unmet_constraint(param: Node, value: Node) -> str | None:
    constraints = _readable_constraints(param)
    if not constraints:
        return None
    if param["type"].text == "array":
        return unmet_constraint(constraints, value.value)
    if param["type"].text != "string":
        return unmet_constraint(constraints, as_number(value.value))
    if mentions_clock(value.value):
        # Whether a date matches a pattern can depend on the day. Its length and format cannot.
        constraints = tuple(constraint for constraint in constraints if constraint[0] != "pattern")
    return unmet_constraint(constraints, resolve_values(value.text, ANY_CLOCK))


def _readable_constraints(param: Node) -> Constraints:
    """The constraints that suit the param's type and have a value of the right shape."""
    constraints = []
    for keyword, types in CONSTRAINT_TYPES.items():
        if keyword in ("pattern", "format"):
            wanted: Json = param[keyword].text
        else:
            wanted = as_number(param[keyword].value)
        if wanted is not None and param["type"].text in types:
            constraints.append((keyword, wanted))
    return tuple(constraints)
