"""The rows that every trial starts from: shared, never changed, and indexed on demand."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from sandtable_engine.world.rows import Row
from sandtable_spec.domain import Domain
from sandtable_spec.language import index_key, mentions_clock, read_field, resolve_values

Index = TypeVar("Index")


class SeedTable:
    """One table's starting rows, by key."""

    def __init__(self, key_field: str, rows: dict[str, Row]) -> None:
        self.key_field = key_field
        self.rows = rows
        self._indexes: dict[Hashable, Any] = {}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.rows)}

    def index(self, name: Hashable, build: Callable[[dict[str, Row]], Index]) -> Index:
        """Whatever `build` derives from the rows, built once for all trials."""
        if name not in self._indexes:
            self._indexes[name] = build(self.rows)
        index: Index = self._indexes[name]
        return index

    def keys_where(self, equalities: Sequence[tuple[str, Any]]) -> Sequence[str]:
        """In order, the keys of the rows that may have all these values."""
        fields = tuple(field for field, _ in equalities)

        def by_values(rows: dict[str, Row]) -> dict[Hashable, list[str]]:
            keys: dict[Hashable, list[str]] = {}
            for key, row in rows.items():
                values = tuple([index_key(read_field(row, field)) for field in fields])
                keys.setdefault(values, []).append(key)
            return keys

        wanted = tuple(index_key(value) for _, value in equalities)
        return self.index(fields, by_values).get(wanted, ())


class Seed:
    """A domain's tables, at any clock."""

    def __init__(self, domain: Domain) -> None:
        self._written = {name: SeedTable(table.key, table.keyed_rows()) for name, table in domain.world.tables.items()}
        self._dated_keys = lru_cache(maxsize=None)(self._find_dated_keys)
        self.table = lru_cache(maxsize=256)(self._at)

    def _find_dated_keys(self, name: str) -> list[str]:
        return [key for key, row in self._written[name].rows.items() if mentions_clock(row)]

    def _at(self, name: str, time: datetime | None) -> SeedTable:
        """The table with its dates filled in. One that has none is the same object at every clock."""
        table = self._written[name]
        if time is None or not self._dated_keys(name):
            return table
        rows = table.rows | {key: resolve_values(table.rows[key], time) for key in self._dated_keys(name)}
        # A table of days may be keyed by `$today+1d`.
        return SeedTable(table.key_field, {resolve_values(key, time): row for key, row in rows.items()})

    def __contains__(self, name: str) -> bool:
        return name in self._written
