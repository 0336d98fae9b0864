"""The values inside a call's arguments, and others from the domain that could stand in their place."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import date, timedelta
from itertools import islice
from operator import eq
from typing import Any, NamedTuple

from sandtable_engine.audit.replay import AuditedTask
from sandtable_engine.grading.moves import PlannedCall
from sandtable_engine.grading.rules.base import ROWS_READ
from sandtable_engine.trial import CompiledDomain
from sandtable_engine.world.rows import Row, copy_of
from sandtable_spec.domain import DeleteOp, GetOp, Param, UpdateOp
from sandtable_spec.language import Json, as_number, as_text, equal

_DAY = re.compile(r"[1-8]\d{3}-\d\d-\d\d")


class ArgumentValue(NamedTuple):
    """One plain value in a call's arguments, at any depth, with the param that describes it."""

    path: tuple[str | int, ...]
    param: Param | None
    value: Json

    @property
    def name(self) -> str:
        return next(step for step in reversed(self.path) if isinstance(step, str))

    @property
    def dotted(self) -> str:
        return ".".join(map(str, self.path))

    @property
    def number(self) -> int | float | None:
        """The value, if it is meant as a number. A text of digits is not."""
        if self.param is None and isinstance(self.value, str):
            return None
        if self.param is not None and self.param.type not in ("number", "integer"):
            return None
        return as_number(self.value)


def _plain_values(path: tuple[str | int, ...], param: Param | None, value: Json) -> Iterator[ArgumentValue]:
    if isinstance(value, dict):
        properties = (param and param.properties) or {}
        for name, item in value.items():
            yield from _plain_values((*path, name), properties.get(name), item)
    elif isinstance(value, list):
        item_param = param.items if param else None
        for index, item in enumerate(value):
            yield from _plain_values((*path, index), item_param, item)
    elif value is not None:
        yield ArgumentValue(path, param, value)


def with_value(call: PlannedCall, argument: ArgumentValue, value: Json) -> PlannedCall:
    """A copy of a call, with one of its values replaced."""
    args = copy_of(dict(call.args))
    parent: Any = args
    for step in argument.path[:-1]:
        parent = parent[step]
    parent[argument.path[-1]] = value
    return PlannedCall(call.tool, args)


def tables_by_param(compiled: CompiledDomain) -> dict[str, str]:
    """The table whose keys a param of each name holds, as far as the tools, the rules and the tables say."""
    found = {table.key: name for name, table in reversed(compiled.domain.world.tables.items())}
    for rule in compiled.rulebook.rules:
        found.update(rule.tables_by_argument())
    for tool in compiled.domain.tools:
        keyed_ops = [op for op in tool.ops if isinstance(op, GetOp | UpdateOp | DeleteOp)]
        for use in (*tool.checks, *keyed_ops):
            if isinstance(use.key, str) and use.key.startswith("$"):
                found[use.key.strip("${}").rpartition(".")[2]] = use.table
    return found


class Alternatives:
    """Other values for a task's arguments, drawn from its world as it starts."""

    def __init__(self, audited: AuditedTask, table_by_param: Mapping[str, str]) -> None:
        self._compiled = audited.compiled
        self._store = audited.store
        self._table_by_param = table_by_param
        self._tables = audited.compiled.domain.world.tables

    def values_in(self, call: PlannedCall) -> list[ArgumentValue]:
        """Each plain value in a call's arguments."""
        params = self._compiled.tools[call.tool].params
        return [each for name, value in call.args.items() for each in _plain_values((name,), params.get(name), value)]

    def rows(self, table: str) -> list[tuple[str, Row]]:
        """The task's own rows, and the first of the seed."""
        _, given = self._store.seed_of(table)
        rows = dict(given)
        rows.update(islice(self._store.find(table), ROWS_READ))
        return list(rows.items())

    def table_of(self, argument: ArgumentValue) -> str | None:
        """The table that has a row with this key."""
        tables = [self._table_by_param.get(argument.name)]
        # Only text that is no number is looked for everywhere: a quantity of 2 is not row 2 of some table.
        if isinstance(argument.value, str) and not argument.value.isdigit():
            tables += self._tables
        return next((table for table in tables if table and self._store.get(table, argument.value)), None)

    def other_keys(self, argument: ArgumentValue) -> list[Json]:
        """The keys of other rows. The most alike come first, since they are the hardest for a task to tell apart."""
        table = self.table_of(argument)
        if not table:
            return []
        own = self._store.require(table, argument.value)
        values = list(own.values())
        likeness = {
            key: sum(map(eq, map(row.get, own), values))
            for key, row in self.rows(table)
            if key != as_text(argument.value)
        }
        keys = sorted(likeness, key=likeness.__getitem__, reverse=True)
        if isinstance(argument.value, str):
            return keys
        return [as_number(key) or key for key in keys]

    def other_choices(self, argument: ArgumentValue) -> list[Json]:
        """Other values for one that is neither a key nor a number. Free text has none: any wording may be right."""
        value = argument.value
        if argument.param and argument.param.enum:
            return [choice for choice in argument.param.enum if choice is not None and not equal(choice, value)]
        if isinstance(value, bool):
            return [not value]
        if not isinstance(value, str):
            return []
        return self._same_column(argument) or days_later(value)

    def _same_column(self, argument: ArgumentValue) -> list[Json]:
        for table in self._tables:
            column = [row[argument.name] for _, row in self.rows(table) if isinstance(row.get(argument.name), str)]
            if argument.value in column:
                return [value for value in dict.fromkeys(column) if value != argument.value]
        return []

    def other_numbers(self, call: PlannedCall, argument: ArgumentValue) -> list[tuple[int | float, str]]:
        """Numbers just past the rules' bounds and far from the reference's, each with words that say so."""
        number = argument.number
        if number is None or (argument.param and argument.param.enum) or self.table_of(argument):
            return []
        past = dict(self._past_bounds(call, argument))
        found = {other: f'past the bound of "{past[other]}"' for other in _nearest_and_farthest(past, number)}
        tenth = number // 10 if isinstance(number, int) else round(number / 10, 2)
        found.setdefault(round(number * 10, 2) or 10, "far more than in the reference")
        found.setdefault(tenth, "far less")
        return [(other, why) for other, why in found.items() if other != number]

    def _past_bounds(self, call: PlannedCall, argument: ArgumentValue) -> Iterator[tuple[int | float, str]]:
        name = argument.dotted
        for rule in self._compiled.rulebook.guarding(call.tool):
            # To pass a soft bound is allowed, so it would make a right conversation.
            if not rule.soft:
                for number in rule.numbers_past_bounds(call, name, self._store):
                    yield number, rule.id


def _nearest_and_farthest(numbers: Collection[int | float], start: int | float) -> list[int | float]:
    """On each side of `start`, the nearest is the hardest to catch and the farthest breaks every bound.

    Those between them test nothing new, and would only raise the share that is caught.
    """
    below = [number for number in numbers if number < start]
    above = [number for number in numbers if number > start]
    kept = {end(side) for side in (below, above) if side for end in (min, max)}
    return [number for number in numbers if number in kept]


def days_later(text: str, days: int = 1) -> list[Json]:
    """A date, or a date and time, some days later. Any other text gives nothing."""
    if not _DAY.match(text):
        return []
    try:
        day = date.fromisoformat(text[:10]) + timedelta(days=days)
    except (ValueError, OverflowError):
        return []
    return [f"{day}{text[10:]}"]
