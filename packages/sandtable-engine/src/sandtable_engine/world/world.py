"""The world as the user's Python sees it: a tool's handler, or a check."""

from collections.abc import Mapping
from typing import Any

from sandtable_engine.world.rows import Row, copy_of, plain
from sandtable_engine.world.store import Store
from sandtable_spec.language import compile_clause, format_clock


class WorldView:
    """A trial's tables, to read only. Every row that it hands out is a copy."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def now(self) -> str | None:
        """The trial's clock, as `2027-03-08T09:00`."""
        return format_clock(self._store.time) if self._store.time else None

    def get(self, table: str, key: object) -> Row | None:
        """The row with this key, or None."""
        return copy_of(self._store.get(table, key))

    def keys(self, table: str) -> list[str]:
        """The keys of all the table's rows, in order."""
        return [key for key, _ in self._store.find(table)]

    def list(self, table: str, where: Mapping[str, Any] | None = None) -> list[Row]:
        """The rows that match a clause, as in a `list` op. Equalities are looked up in an index."""
        return copy_of([row for _, row in self._store.find(table, compile_clause(where).bind())])

    def __getitem__(self, table: str) -> dict[str, Row]:
        """All the table's rows, by key."""
        return copy_of(dict(self._store.find(table)))


class World(WorldView):
    """The trial's tables. Every row that it hands out is a copy: to change one, pass it to `update` or `replace`.

    A write to a missing row, or a `create` of an existing one, raises `ToolError`.
    """

    def create(self, table: str, values: Row, key: object = None) -> Row:
        """Add a row. Give `key` in a table whose rows do not hold their own."""
        return copy_of(self._store.create(table, plain(values), key))

    def update(self, table: str, key: object, changes: Row) -> Row:
        """Merge fields into a row."""
        return copy_of(self._store.update(table, key, plain(changes)))

    def replace(self, table: str, key: object, row: Row) -> Row:
        """Put a whole row in place of the one with this key."""
        return copy_of(self._store.replace(table, key, plain(row)))

    def delete(self, table: str, key: object) -> Row:
        """Remove a row, and return it."""
        return copy_of(self._store.delete(table, key))
