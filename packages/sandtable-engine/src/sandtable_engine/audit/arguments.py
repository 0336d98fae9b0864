"""The values inside a call's arguments, and others from the domain that could stand in their place."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from itertools import islice
from typing import Any, NamedTuple

from sandtable_engine.audit.replay import ReferenceReplay
from sandtable_engine.trial.reference import PlannedCall
from sandtable_engine.world.rows import Row, copy_of
from sandtable_spec.domain import DeleteOp, Domain, FieldRef, GetOp, Limit, Param, UpdateOp
from sandtable_spec.language import Json, as_number, as_text, equal, read_field

ROWS_READ = 100
"""How far into a table to look for another record, so that a task costs the same in a world of any size."""

_DAY = re.compile(r"[1-8]\d{3}-\d\d-\d\d")


class ArgumentValue(NamedTuple):
    """One plain value in a call's arguments."""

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
        is_text = self.param.type not in ("number", "integer") if self.param else isinstance(self.value, str)
        return None if is_text else as_number(self.value)


def slots(
    params: Mapping[str, Param], args: Mapping[str, Json], path: tuple[str | int, ...] = ()
) -> Iterator[ArgumentValue]:
    for name, value in args.items():
        yield from _slots_in(ArgumentValue((*path, name), params.get(name), value))


def _slots_in(whole: ArgumentValue) -> Iterator[ArgumentValue]:
    path, param, value = whole
    if isinstance(value, dict):
        yield from slots((param and param.properties) or {}, value, path)
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from _slots_in(ArgumentValue((*path, place), param.items if param else None, item))
    elif value is not None:
        yield whole


def replaced(call: PlannedCall, slot: ArgumentValue, value: Json) -> PlannedCall:
    args = copy_of(dict(call.args))
    holder: Any = args
    for step in slot.path[:-1]:
        holder = holder[step]
    holder[slot.path[-1]] = value
    return PlannedCall(call.tool, args)


def tables_by_param(domain: Domain) -> dict[str, str]:
    """The table whose keys a param of each name holds, as far as the tools, the rules and the tables say."""
    found = {table.key: name for name, table in reversed(domain.world.tables.items())}
    for invariant in domain.invariants:
        if invariant.require:
            found[invariant.require.key_arg] = invariant.require.table
    for tool in domain.tools:
        for use in (*tool.checks, *(op for op in tool.ops if isinstance(op, GetOp | UpdateOp | DeleteOp))):
            if isinstance(use.key, str) and use.key.startswith("$"):
                found[use.key.strip("${}").rpartition(".")[2]] = use.table
    return found


class Alternatives:
    """Other values for a task's arguments, drawn from its world as it starts."""

    def __init__(self, replayer: ReferenceReplay, key_params: Mapping[str, str]) -> None:
        self._rehearsal = replayer
        self._key_params = key_params
        self._tables = replayer.compiled.domain.world.tables
        self.store = replayer.opening.log.store

    def slots(self, call: PlannedCall) -> list[ArgumentValue]:
        return list(slots(self._rehearsal.compiled.tools[call.tool].params, call.args))

    def rows(self, table: str) -> list[tuple[str, Row]]:
        """The task's own rows, and the first of the seed."""
        _, given = self.store.seed_of(table)
        return list((dict(given) | dict(islice(self.store.find(table), ROWS_READ))).items())

    def table_named_by(self, name: str) -> str | None:
        return self._key_params.get(name)

    def table_of(self, slot: ArgumentValue) -> str | None:
        """The table that has a row with this key."""
        named = self.table_named_by(slot.name)
        # A quantity of 2 is not row 2 of some table.
        anywhere = self._tables if isinstance(slot.value, str) and not slot.value.isdigit() else ()
        return next((table for table in (named, *anywhere) if table and self.store.get(table, slot.value)), None)

    def records(self, slot: ArgumentValue) -> list[Json]:
        """The keys of other rows. The most alike come first, since they are the hardest for a task to tell apart."""
        if not (table := self.table_of(slot)):
            return []
        own = self.store.require(table, slot.value)
        others = [(key, row) for key, row in self.rows(table) if key != as_text(slot.value)]
        others.sort(key=lambda other: -sum(other[1].get(field) == value for field, value in own.items()))
        return [key if isinstance(slot.value, str) else as_number(key) or key for key, _ in others]

    def choices(self, slot: ArgumentValue) -> list[Json]:
        """Other values for one that is neither a key nor a number. Free text has none: any wording may be right."""
        value = slot.value
        if slot.param and slot.param.enum:
            return [choice for choice in slot.param.enum if choice is not None and not equal(choice, value)]
        if isinstance(value, bool):
            return [not value]
        if not isinstance(value, str):
            return []
        return self._same_column(slot) or _next_day(value)

    def _same_column(self, slot: ArgumentValue) -> list[Json]:
        for table in self._tables:
            column = [row[slot.name] for _, row in self.rows(table) if isinstance(row.get(slot.name), str)]
            if slot.value in column:
                return [value for value in dict.fromkeys(column) if value != slot.value]
        return []

    def numbers(self, call: PlannedCall, slot: ArgumentValue) -> list[tuple[int | float, str]]:
        """Numbers just past the rules' bounds and far from the reference's, each with words that say so."""
        if (number := slot.number) is None or (slot.param and slot.param.enum) or self.table_of(slot):
            return []
        found = dict(self._past_bounds(call, slot))
        found.setdefault(round(number * 10, 2) or 10, "far more than in the reference")
        found.setdefault(number // 10 if isinstance(number, int) else round(number / 10, 2), "far less")
        return [(other, why) for other, why in found.items() if other != number]

    def _past_bounds(self, call: PlannedCall, slot: ArgumentValue) -> Iterator[tuple[int | float, str]]:
        for invariant, _ in self._rehearsal.compiled.rulebook.on_calls.get(call.tool, ()):
            # To pass a soft bound is allowed, so it would make a right conversation.
            if invariant.limit and invariant.limit.arg == slot.dotted and not invariant.soft:
                for number in self.just_past(invariant.limit, call):
                    yield number, f'past the bound of "{invariant.id}"'

    def just_past(self, limit: Limit, call: PlannedCall) -> Iterator[int | float]:
        for operator, written in limit.bounds.items():
            if (bound := self._bound(written, call)) is not None:
                yield bound + {"lte": 1, "gte": -1}.get(operator, 0)

    def _bound(self, written: float | FieldRef, call: PlannedCall) -> int | float | None:
        if not isinstance(written, FieldRef):
            return written
        row = self.store.get(written.table, read_field(call.args, written.key_arg))
        return as_number(read_field(row or {}, written.field))


def _next_day(text: str) -> list[Json]:
    try:
        return [f"{date.fromisoformat(text[:10]) + timedelta(days=1)}{text[10:]}"] if _DAY.match(text) else []
    except ValueError:
        return []
