"""`where`, `fields`, `when` and `args`: maps of field to condition, all of which must hold.

Operators are read from the domain's text alone, when it is compiled. Arguments arrive later, as operands, so an
agent that sends `{"$ne": 1}` has sent an odd value and nothing more.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeAlias

from sandtable_spec.language.errors import NotationError
from sandtable_spec.language.operators import OPERATORS, ORDERINGS, Test, can_test, check_operand
from sandtable_spec.language.references import Args, Params, Template, compile_template
from sandtable_spec.language.values import MISSING, Json, read_field
from sandtable_spec.suggestions import did_you_mean

CONNECTIVES = ("$or", "$and", "$not")
BARE_COMPARISONS = frozenset({"eq", "ne", "gt", "gte", "lt", "lte", "in", "nin"})
"""Keys that are most likely an operator with its `$` left out."""

Row: TypeAlias = Mapping[str, Json]


@dataclass(frozen=True)
class Undecided:
    """A condition that a value neither meets nor fails, as "lots" is neither over nor under 40."""

    field: str
    condition: Json
    value: Json
    is_ordering: bool

    @property
    def is_absent(self) -> bool:
        """Whether the value is missing or null."""
        return self.value is MISSING or self.value is None


Decision: TypeAlias = bool | Undecided


def _join(decisions: Iterable[Decision], settled_by: bool) -> Decision:
    """Or, which one True settles, or and, which one False does. Short of that, one undecided part leaves it so."""
    whole: Decision = not settled_by
    for decision in decisions:
        if decision is settled_by:
            return settled_by
        # A value that cannot be read leaves more in doubt than one that is not there.
        if isinstance(decision, Undecided) and (isinstance(whole, bool) or whole.is_absent):
            whole = decision
    return whole


class _Condition(NamedTuple):
    field: str | None
    """None for a connective, which tests the whole row."""
    operator: str
    operand: Json
    test: Test
    decide_parts: Callable[[Json], Decision] | None = None
    """For a connective or a `$contains` with a clause inside: as `test`, but it may be undecided."""

    def decide(self, row: Row) -> Decision:
        value = row
        if self.field is not None:
            value = read_field(row, self.field)
            if not can_test(self.operator, self.operand, value):
                return Undecided(self.field, self.written, value, self.operator in ORDERINGS)
        return (self.decide_parts or self.test)(value)

    @property
    def written(self) -> Json:
        """The condition as a domain would write it."""
        is_plain = self.operator == "$eq" and not isinstance(self.operand, dict)
        if is_plain or self.field is None:
            return self.operand
        return {self.operator: self.operand}


_Binder: TypeAlias = Callable[[Args, datetime | None], _Condition | None]
"""Gives None for a condition that is dropped, because its argument was left out."""


class Matcher:
    """A clause with its arguments and clock filled in."""

    def __init__(self, conditions: Sequence[_Condition]) -> None:
        self._conditions = conditions
        self._tests = [(condition.field, condition.test) for condition in conditions]

    def matches(self, row: Row) -> bool:
        """Whether the row meets every condition."""
        for field, test in self._tests:  # noqa: SIM110 - runs once a row, where a generator doubles the cost
            if not test(row if field is None else read_field(row, field)):
                return False
        return True

    def decide(self, row: Row) -> Decision:
        """Whether the row meets every condition, unless that turns on a value that one of them cannot test."""
        return _join((condition.decide(row) for condition in self._conditions), settled_by=False)

    @property
    def fields(self) -> list[str]:
        """Every field that it reads."""
        return fields_of(self.written)

    def failures(self, row: Row) -> list[tuple[str, Json, Json]]:
        """(field, condition, actual value) for each condition that fails.

        A connective stands as its own field, and its actual value is a map of the fields that it reads.
        """
        failed = []
        for condition in self._conditions:
            if condition.field is not None:
                actual = read_field(row, condition.field)
                if not condition.test(actual):
                    failed.append((condition.field, condition.written, actual))
            elif not condition.test(row):
                read = {field: read_field(row, field) for field in fields_of({condition.operator: condition.operand})}
                present = {field: value for field, value in read.items() if value is not MISSING}
                failed.append((condition.operator, condition.operand, present))
        return failed

    @property
    def equalities(self) -> list[tuple[str, Json]]:
        """(field, value) pairs that every matching row has, for an index. Null is not one: a missing field meets it."""
        return [
            (field, operand)
            for field, operator, operand, *_ in self._conditions
            if field is not None and operator == "$eq" and operand is not None
        ]

    @property
    def written(self) -> dict[str, Json]:
        """The clause as it now stands, to show to a person."""
        grouped: dict[str, list[_Condition]] = {}
        for condition in self._conditions:
            name = condition.operator if condition.field is None else condition.field
            grouped.setdefault(name, []).append(condition)
        clause = {}
        for name, group in grouped.items():
            if len(group) == 1:
                clause[name] = group[0].written
            else:
                clause[name] = {condition.operator: condition.operand for condition in group}
        return clause


class Clause:
    """A compiled map of conditions, which still needs a call's arguments and the clock."""

    def __init__(self, binders: Sequence[_Binder]) -> None:
        self._binders = binders

    def bind(self, args: Args | None = None, clock: datetime | None = None) -> Matcher:
        """Fill in the arguments and the clock."""
        return Matcher([condition for bind in self._binders if (condition := bind(args or {}, clock))])

    def _bind_unless_dropped(self, args: Args, clock: datetime | None) -> Matcher | None:
        matcher = self.bind(args, clock)
        if self._binders and not matcher._conditions:
            return None
        return matcher


def compile_clause(clause: Mapping[str, Json] | None, params: Params | None = None, *, drops: bool = True) -> Clause:
    """Compile a clause. With `params` it may refer to a tool's arguments. No clause at all matches every row.

    A condition on an argument that was left out is dropped, as suits a search. Without `drops`, no row meets it.
    """
    binders: list[_Binder] = []
    for field, condition in (clause or {}).items():
        if field in CONNECTIVES:
            binder = _compile_connective(field, condition, params, drops)
            binders.append(binder if drops else _unmet_if_dropped(binder, None, field, condition))
        elif field in OPERATORS:
            raise NotationError(f"{field} needs a field to test.", f"Write field: {{ {field}: ... }}.")
        elif field.startswith("$"):
            raise NotationError(f'"{field}" is not an operator that joins clauses.', did_you_mean(field, CONNECTIVES))
        else:
            for operator, operand in _operators_in(condition).items():
                binder = _compile_operator(field, operator, operand, params, drops)
                binders.append(binder if drops else _unmet_if_dropped(binder, field, operator, operand))
    return Clause(binders)


def compile_precondition(clause: Mapping[str, Json] | None, params: Params) -> Clause:
    """Compile the `where` of a tool's check, which leaving an argument out must not get around.

    Only a plain `pin: $pin` can then be met, and only by a row that has no pin.
    """
    binders: list[_Binder] = []
    for field, condition in (clause or {}).items():
        if isinstance(condition, str) and not field.startswith("$"):
            binders.append(_equal_or_both_absent(field, compile_template(condition, params, left_out="empty")))
        else:
            binders += compile_clause({field: condition}, params, drops=False)._binders
    return Clause(binders)


def _equal_or_both_absent(field: str, fill: Template) -> _Binder:
    def bind(args: Args, clock: datetime | None) -> _Condition:
        value = fill(args, clock)
        if value is MISSING:
            value = None
        return _Condition(field, "$eq", value, OPERATORS["$eq"](value))

    return bind


def _unmet_if_dropped(binder: _Binder, field: str | None, operator: str, operand: Json) -> _Binder:
    unmet = _Condition(field, operator, operand, lambda value: False)
    return lambda args, clock: binder(args, clock) or unmet


def fields_of(clause: Mapping[str, Json]) -> list[str]:
    """Every field that a well-formed clause reads."""
    fields = []
    for field, condition in clause.items():
        if field == "$not":
            fields += fields_of(condition)
        elif field in CONNECTIVES:
            for part in condition:
                fields += fields_of(part)
        else:
            fields.append(field)
    return fields


def _operators_in(condition: Json) -> Mapping[str, Json]:
    if not isinstance(condition, dict):
        return {"$eq": condition}
    if not any(key.startswith("$") for key in condition):
        _refuse_nested_operator(condition)
        return {"$eq": condition}
    for key in condition:
        if key in CONNECTIVES:
            raise NotationError(f"{key} cannot stand under a field.", "Move it to the top of the clause.")
        if key not in OPERATORS:
            raise NotationError(f'"{key}" is not an operator.', did_you_mean(key, OPERATORS))
    return condition


def _refuse_nested_operator(value: dict[str, Json]) -> None:
    for key, item in value.items():
        if key in OPERATORS:
            raise NotationError(
                f"{key} is inside a plain value, where it would be compared as data.",
                f"Use a dotted field, as in address.city: {{ {key}: ... }}.",
            )
        if isinstance(item, dict):
            _refuse_nested_operator(item)


def _compile_operator(field: str, operator: str, operand: Json, params: Params | None, drops: bool) -> _Binder:
    if operator == "$contains" and isinstance(operand, dict):
        return _compile_contains_clause(field, operand, params, drops)
    fill = compile_template(operand, params, left_out="missing")
    check_operand(operator, operand, from_argument=params is not None and fill({}, None) is MISSING)
    if drops:
        # "${dock}:${berth}" without a berth is still a condition. Dropped, it would match every row.
        fill = compile_template(operand, params, left_out="empty")
    make_test = OPERATORS[operator]

    def bind(args: Args, clock: datetime | None) -> _Condition | None:
        value = fill(args, clock)
        # A list or an object that has lost all of its parts was made of nothing but left-out arguments.
        if value is MISSING or (isinstance(operand, list | dict) and operand and not value):
            return None
        return _Condition(field, operator, value, make_test(value))

    return bind


def _compile_contains_clause(field: str, operand: dict[str, Json], params: Params | None, drops: bool) -> _Binder:
    # Operators alone, as in {$contains: {$gt: 5}}, test the element itself.
    is_bare = bool(operand) and all(key in OPERATORS for key in operand)
    clause = compile_clause({"element": operand} if is_bare else operand, params, drops=drops)

    def as_rows(value: Json) -> Iterable[Row]:
        elements = value if isinstance(value, list | tuple) else ()
        if is_bare:
            return ({"element": element} for element in elements)
        return (element for element in elements if isinstance(element, Mapping))

    def bind(args: Args, clock: datetime | None) -> _Condition | None:
        matcher = clause._bind_unless_dropped(args, clock)
        if matcher is None:
            return None
        return _Condition(
            field,
            "$contains",
            matcher.written["element"] if is_bare else matcher.written,
            test=lambda value: any(map(matcher.matches, as_rows(value))),
            decide_parts=lambda value: _join(map(matcher.decide, as_rows(value)), settled_by=True),
        )

    return bind


def _compile_connective(name: str, operand: Json, params: Params | None, drops: bool) -> _Binder:
    parts = [operand] if name == "$not" else operand
    if not (isinstance(parts, list) and parts and all(isinstance(part, dict) for part in parts)):
        if name == "$not":
            raise NotationError("$not takes one clause.", "Write $not: { status: closed }.")
        raise NotationError(
            f"{name} takes a list of clauses.", f"Write {name}: [{{ status: open }}, {{ rush: true }}]."
        )
    # Under $not, it is a condition that no row meets which would let every row through.
    clauses = [compile_clause(part, params, drops=drops or name == "$not") for part in parts]
    join = all if name == "$and" else any

    def bind(args: Args, clock: datetime | None) -> _Condition | None:
        # A branch with nothing left is dropped, not true: a search by e-mail or phone must not find everyone.
        matchers = [matcher for clause in clauses if (matcher := clause._bind_unless_dropped(args, clock))]
        if not matchers:
            return None
        if name == "$not":
            return _negation(matchers[0])
        return _Condition(
            None,
            name,
            [matcher.written for matcher in matchers],
            test=lambda row: join(matcher.matches(row) for matcher in matchers),
            decide_parts=lambda row: _join((matcher.decide(row) for matcher in matchers), settled_by=name == "$or"),
        )

    return bind


def _negation(matcher: Matcher) -> _Condition:
    def decide(row: Row) -> Decision:
        inner = matcher.decide(row)
        return inner if isinstance(inner, Undecided) else not inner

    return _Condition(None, "$not", matcher.written, lambda row: not matcher.matches(row), decide)
