"""The filters and tests of expressions: Jinja's own, where they treat values as a clause does, and otherwise ours."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import Environment, Undefined, pass_environment
from jinja2.filters import FILTERS, do_round, make_attrgetter
from jinja2.tests import TESTS

from sandtable_spec.language.budget import charge, charge_for
from sandtable_spec.language.comparing import as_amount, comparable, same_value
from sandtable_spec.language.errors import EvaluationError
from sandtable_spec.language.growing import GrowingList
from sandtable_spec.language.values import MISSING, Json, as_text
from sandtable_spec.text import shorten

_Function = Callable[..., Json]

_UNCHANGED = (
    "capitalize count d default dictsort first groupby items last length lower reverse title trim unique upper "
    "wordcount"
)
_EQUALS = ("==", "eq", "equalto")
_ORDERINGS = {
    operator.lt: ("<", "lt", "lessthan"),
    operator.le: ("<=", "le"),
    operator.gt: (">", "gt", "greaterthan"),
    operator.ge: (">=", "ge"),
}


def defined(value: Json) -> Json:
    """The value itself. Raises Jinja's error if it is undefined."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return value


def shown(value: Json) -> str:
    """A value as it reads in an error."""
    return shorten(as_text([value])[1:-1], 40)


def number(value: Json) -> int | float:
    """The number that a value is or spells. Raises EvaluationError if there is none."""
    # True counts as 1, so that conditions can be added up.
    if isinstance(value, int | float):
        return value
    amount = as_amount(defined(value))
    if amount is None:
        raise EvaluationError(f"{shown(value)} is not a number")
    return amount


def _float(value: Json, default: Json = MISSING) -> Json:
    """Unlike Jinja's, it gives no 0 for what is not a number, unless that is asked for."""
    if default is not MISSING and as_amount(value) is None:
        return default
    return float(number(value))


def _int(value: Json, default: Json = MISSING, base: int = 10) -> Json:
    if base != 10:
        return int(defined(value), base)
    if default is not MISSING and as_amount(value) is None:
        return default
    return int(number(value))


def _round(value: Json, precision: int = 0, method: Any = "common") -> float:
    if abs(precision) > 100:
        raise EvaluationError("round takes at most 100 places")
    return do_round(number(value), precision, method)


def _string(value: Json) -> str:
    return as_text(defined(value))


def replace(text: Json, old: Json, new: Json, count: int = -1) -> str:
    """`str.replace`, charged before the result is built."""
    whole = _string(text)
    old = _string(old)
    new = _string(new)
    charge(whole.count(old) * len(new))
    return whole.replace(old, new, count)


@pass_environment
def _join(environment: Environment, items: Json, separator: str = "", attribute: str | None = None) -> str:
    read = make_attrgetter(environment, attribute)
    texts = [charge_for(_string(read(item))) for item in items]
    charge(len(texts) * len(separator))
    return separator.join(texts)


def _list(items: Json) -> Json:
    return items if isinstance(items, GrowingList) else list(items)


@pass_environment
def _sum(environment: Environment, items: Json, attribute: str | None = None, start: Json = 0) -> Json:
    read = make_attrgetter(environment, attribute)

    def add(total: Json, more: Json) -> Json:
        values = map(read, more)
        # With a list to start from, it joins lists.
        return sum(values if isinstance(total, list) else map(number, values), total)

    if isinstance(items, GrowingList) and start == 0:
        return items.fold(("sum", attribute), start, add)
    return add(start, items)


def _in_order(left: Json, right: Json) -> tuple[Any, Any]:
    """Two values in a form that Python orders rightly."""
    if isinstance(defined(left), list | tuple) and isinstance(defined(right), list | tuple):
        return [_SortKey(item) for item in left], [_SortKey(item) for item in right]
    if isinstance(left, bool) and isinstance(right, bool):
        return left, right
    pair = comparable(left, defined(right))
    if pair is None:
        raise EvaluationError(f"{shown(left)} cannot be compared with {shown(right)}")
    return pair


def _compare(left: Json, right: Json) -> int:
    charge(0)
    left, right = _in_order(left, right)
    return int(left > right) - int(left < right)


_SortKey = functools.cmp_to_key(_compare)


def _sort_key(environment: Environment, case_sensitive: bool, attribute: Json) -> _Function:
    """`attribute` may name several, with commas between them."""
    names = attribute.split(",") if isinstance(attribute, str) else [attribute]
    readers = [make_attrgetter(environment, name) for name in names]

    def key(item: Json) -> Json:
        values = [read(item) for read in readers]
        if not case_sensitive:
            # A date keeps its "T" and "Z".
            values = [each.lower() if isinstance(each, str) and each[:1].isalpha() else each for each in values]
        return _SortKey(values)

    return key


@pass_environment
def _sort(
    environment: Environment, items: Json, reverse: bool = False, case_sensitive: bool = False, attribute: Json = None
) -> Json:
    return sorted(items, key=_sort_key(environment, case_sensitive, attribute), reverse=reverse)


def _extreme(pick: _Function) -> _Function:
    @pass_environment
    def extreme(environment: Environment, items: Json, case_sensitive: bool = False, attribute: Json = None) -> Json:
        key = _sort_key(environment, case_sensitive, attribute)
        if isinstance(items, GrowingList):
            name = (pick, case_sensitive, attribute)
            items = items.fold(name, list[Json](), lambda best, more: [pick(best + more, key=key)])
        return pick(items, key=key, default=environment.undefined(f"an empty list has no {pick.__name__}"))

    return extreme


def _item_by_item(name: str) -> _Function:
    """Jinja's filter of this name, which reads only what is new in a list that grows."""
    jinja_filter: _Function = FILTERS[name]

    @functools.wraps(jinja_filter)  # keeps the mark by which Jinja knows to pass the context first
    def apply(context: Any, items: Json, *args: Json, **kwargs: Json) -> Json:
        if not isinstance(items, GrowingList):
            return jinja_filter(context, items, *args, **kwargs)
        if name == "selectattr" and len(args) == 3 and args[1] in _EQUALS:
            read = make_attrgetter(context.environment, args[0])
            items = items.candidates(("by", args[0]), lambda item: defined(read(item)), args[2])
        return items.derive(
            (name, repr(args), repr(kwargs)), lambda more: charge_for(jinja_filter(context, more, *args, **kwargs))
        )

    return apply


def _equal(left: Json, right: Json) -> bool:
    return same_value(defined(left), defined(right))


def _is_in(value: Json, within: Json) -> bool:
    if isinstance(defined(within), str | Mapping):
        return _string(value) in within
    if isinstance(within, GrowingList):
        within = within.candidates("in", defined, defined(value))
    return any(_equal(value, item) for item in within)


def _ordering(holds: Callable[[Any, Any], bool]) -> _Function:
    return lambda left, right: holds(*_in_order(left, right))


def _charged(function: _Function) -> _Function:
    @functools.wraps(function)  # keeps the mark by which Jinja knows what to pass first
    def call(*args: Json, **kwargs: Json) -> Json:
        return charge_for(function(*args, **kwargs))

    return call


def all_filters() -> dict[str, _Function]:
    """Each filter by its name, charged to the evaluation's budget."""
    filters: dict[str, Any] = {name: FILTERS[name] for name in _UNCHANGED.split()}
    filters |= {name: _item_by_item(name) for name in ("map", "reject", "rejectattr", "select", "selectattr")}
    filters.update(join=_join, list=_list, replace=replace, string=_string)
    filters.update(abs=lambda value: abs(number(value)), float=_float, int=_int, round=_round, sum=_sum)
    filters.update(max=_extreme(max), min=_extreme(min), sort=_sort)
    return {name: _charged(function) for name, function in filters.items()}


def all_tests() -> dict[str, Any]:
    """Each test by its name, charged to the evaluation's budget."""
    tests: dict[str, Any] = {**TESTS, "in": _is_in}
    tests |= dict.fromkeys(_EQUALS, _equal)
    tests |= dict.fromkeys(("!=", "ne"), lambda left, right: not _equal(left, right))
    for holds, names in _ORDERINGS.items():
        tests |= dict.fromkeys(names, _ordering(holds))
    return {name: _charged(function) for name, function in tests.items()}
