"""One trial's records: the shared seed, under the few rows that this trial was given or has changed.

A stored row is never edited, only replaced. So rows can be shared freely, and the old row is all that a
rollback or a diff needs.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from sandtable_engine.errors import ToolError
from sandtable_engine.world.rows import Row
from sandtable_engine.world.seed import Seed, SeedTable
from sandtable_spec.language import Matcher, as_text, equal
from sandtable_spec.results import Change


class NoSuchRow(ToolError):
    """A call named a row that is not there."""

    def __init__(self, table: str, key: object) -> None:
        super().__init__(f"{table} {as_text(key)} not found")


class Write(NamedTuple):
    """One row before and after a change. None stands for a row that is not there."""

    table: str
    key: str
    before: Row | None
    after: Row | None
    key_was_generated: bool = False

    @property
    def kind(self) -> Literal["insert", "update", "delete"]:
        if self.before is None:
            return "insert"
        if self.after is None:
            return "delete"
        return "update"

    def as_change(self) -> Change:
        return Change(table=self.table, key=self.key, kind=self.kind, before=self.before, after=self.after)


class _Layer:
    """What one table has on top of its seed. None stands for a deleted row."""

    def __init__(self, seed: SeedTable, given: Mapping[str, Row]) -> None:
        self.seed = seed
        self.given = given
        self.rows: dict[str, Row | None] = dict(given)
        self.next_number = len(seed.rows) + sum(key not in seed.rows for key in given) + 1

    def get(self, key: str) -> Row | None:
        if key in self.rows:
            return self.rows[key]
        return self.seed.rows.get(key)

    def unused_key(self, table: str) -> str:
        """A key for a row that came without one. That of a deleted seed row is not used again."""
        number = self.next_number
        while True:
            key = f"{table}-{number}"
            if self.get(key) is None and key not in self.seed.rows:
                return key
            number += 1

    def keys(self, among_seed: Iterable[str]) -> Iterator[str]:
        """These seed keys and all of the layer's own: in seed order, then in order of creation."""
        edited = [key for key in self.rows if key in self.seed.rows]
        if edited:
            position = self.seed.positions.__getitem__
            untouched = (key for key in among_seed if key not in self.rows)
            among_seed = heapq.merge(untouched, sorted(edited, key=position), key=position)
        yield from among_seed
        yield from (key for key in self.rows if key not in self.seed.rows)


class Store:
    """One trial's tables, and the list of all its writes. The rows that it hands out must not be edited."""

    is_partial = False
    """Whether a row may have fields that are not known here."""

    def __init__(self, seed: Seed, time: datetime | None, given: Mapping[str, Mapping[str, Row]]) -> None:
        self.time = time
        self.writes: list[Write] = []
        self._seed = seed
        self._given = given
        self._layers: dict[str, _Layer] = {}

    def _layer(self, table: str) -> _Layer:
        if table not in self._layers:
            if table not in self._seed:
                raise LookupError(f'the domain has no table "{table}"')
            self._layers[table] = _Layer(self._seed.table(table, self.time), self._given.get(table, {}))
        return self._layers[table]

    def seed_of(self, table: str) -> tuple[SeedTable, Mapping[str, Row]]:
        """Where the table started: the shared rows, and those that the task put over them."""
        layer = self._layer(table)
        return layer.seed, layer.given

    def get(self, table: str, key: object) -> Row | None:
        return self._layer(table).get(as_text(key))

    def known(self, table: str, key: object) -> Row | None:
        """The row if it is known to be there. Unlike `get`, this never fails in a world that is only partly known."""
        return self.get(table, key)

    def why_partly_known(self, table: str, field: str) -> str | None:
        """Why the agent may have seen values of this field that are in none of the rows here."""
        return None

    def require(self, table: str, key: object) -> Row:
        row = self.get(table, key)
        if row is None:
            raise NoSuchRow(table, key)
        return row

    def find(self, table: str, where: Matcher | None = None) -> Iterator[tuple[str, Row]]:
        layer = self._layer(table)
        candidates: Iterable[str] = layer.seed.rows
        if where and where.equalities:
            candidates = layer.seed.keys_where(where.equalities)
        for key in layer.keys(candidates):
            row = layer.get(key)
            if row is not None and (where is None or where.matches(row)):
                yield key, row

    def create(self, table: str, values: Row, key: object = None) -> Row:
        """Add a row under `key`, else under its key field, else under a key made up for it."""
        layer = self._layer(table)
        field = layer.seed.key_field
        if key is None:
            key = values.get(field)
        generated = key is None
        if generated:
            key = layer.unused_key(table)
            values = {field: key, **values}  # the key comes first in the row
            values[field] = key
        elif layer.get(as_text(key)) is not None:
            raise ToolError(f"{table} {as_text(key)} already exists")
        self._write(table, as_text(key), values, generated)
        return values

    def replace(self, table: str, key: object, row: Row) -> Row:
        field = self._layer(table).seed.key_field
        old = self.require(table, key)
        if field in row and not equal(row[field], old.get(field, as_text(key))):
            raise ToolError(f"the {field} of {table} {as_text(key)} cannot be changed")
        self._write(table, as_text(key), row)
        return row

    def update(self, table: str, key: object, changes: Row) -> Row:
        return self.replace(table, key, self.require(table, key) | changes)

    def delete(self, table: str, key: object) -> Row:
        row = self.require(table, key)
        self._write(table, as_text(key), None)
        return row

    def redo(self, write: Write) -> None:
        """Make a write that was made elsewhere on the same rows: in another store, or in a back end."""
        self._write(write.table, write.key, write.after, write.key_was_generated)

    def settle(self, table: str, key: str, row: Row | None) -> None:
        """Take a row as a back end holds it, with its defaults and its types. This is nobody's change."""
        self._layer(table).rows[key] = row

    def _write(self, table: str, key: str, row: Row | None, key_was_generated: bool = False) -> None:
        layer = self._layer(table)
        self.writes.append(Write(table, key, layer.get(key), row, key_was_generated))
        layer.rows[key] = row
        if key_was_generated:
            layer.next_number += 1

    def changes(self, since: int = 0) -> list[Change]:
        """How each row now differs from what it was after the first `since` writes."""
        return [write.as_change() for write in net_changes(self.writes[since:])]

    def roll_back(self, writes_to_keep: int) -> None:
        while len(self.writes) > writes_to_keep:
            write = self.writes.pop()
            layer = self._layers[write.table]
            if write.key_was_generated:
                layer.next_number -= 1
            if write.before is None and write.key not in layer.seed.rows:
                del layer.rows[write.key]
            else:
                layer.rows[write.key] = write.before


def net_changes(writes: Iterable[Write]) -> list[Write]:
    """One write for each row that ends up different from how it began."""
    net: dict[tuple[str, str], Write] = {}
    for write in writes:
        first = net.get((write.table, write.key))
        net[write.table, write.key] = first._replace(after=write.after) if first else write
    return [write for write in net.values() if not equal(write.before, write.after)]
