"""The rows that every trial starts from: shared, never changed, and indexed on demand."""

import heapq
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from sandtable_engine.world.rows import Row
from sandtable_spec.domain import BackendTable, Domain
from sandtable_spec.language import index_key, mentions_clock, read_field, resolve_values

Index = TypeVar("Index")


class SeedTable:
    """One table's starting rows, by key."""

    def __init__(self, key_field: str, rows: Mapping[str, Row]) -> None:
        self.key_field = key_field
        self.rows = rows
        self._indexes: dict[Hashable, Any] = {}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.rows)}

    def indexes(self, name: str, fields: Sequence[str], build: Callable[[Mapping[str, Row]], Index]) -> list[Index]:
        """Whatever `build` derives from some fields of the rows, built once for all trials.

        It may come in parts, each from some of the rows, so that those with no dates are indexed once for all clocks.
        """
        return [self._kept((name, *fields), lambda: build(self.rows))]

    def _kept(self, name: Hashable, build: Callable[[], Index]) -> Index:
        if name not in self._indexes:
            self._indexes[name] = build()
        index: Index = self._indexes[name]
        return index

    def keys_where(self, equalities: Sequence[tuple[str, Any]]) -> Sequence[str]:
        """In order, the keys of the rows that may have all these values."""
        fields = tuple(field for field, _ in equalities)

        def by_values(rows: Mapping[str, Row]) -> dict[Hashable, list[str]]:
            keys: dict[Hashable, list[str]] = {}
            for key, row in rows.items():
                values = tuple([index_key(read_field(row, field)) for field in fields])
                keys.setdefault(values, []).append(key)
            return keys

        wanted = tuple(index_key(value) for _, value in equalities)
        parts = [index[wanted] for index in self.indexes("values", fields, by_values) if wanted in index]
        if len(parts) <= 1:
            return parts[0] if parts else ()
        return list(heapq.merge(*parts, key=lambda key: self.positions[key]))


class _RowsAtClock(Mapping[str, Row]):
    """A table's rows with their dates filled in. A row is copied only if it has a date, and only once it is read."""

    def __init__(self, written: Mapping[str, Row], dated: Mapping[str, Row], time: datetime) -> None:
        self._written = written
        self._dated = dated
        self._time = time
        self._filled: dict[str, Row] = {}

    def __getitem__(self, key: str) -> Row:
        if key not in self._dated:
            return self._written[key]
        if key not in self._filled:
            self._filled[key] = resolve_values(self._written[key], self._time)
        return self._filled[key]

    def __contains__(self, key: object) -> bool:
        return key in self._written

    def __iter__(self) -> Iterator[str]:
        return iter(self._written)

    def __len__(self) -> int:
        return len(self._written)


class _TableAtClock(SeedTable):
    """A table at one clock, which shares all that the clock does not change with the table as it is written."""

    def __init__(self, written: SeedTable, dated: Mapping[str, Row], time: datetime) -> None:
        super().__init__(written.key_field, _RowsAtClock(written.rows, dated, time))
        self._written = written
        self._dated = dated

    @cached_property
    def positions(self) -> dict[str, int]:
        return self._written.positions

    def indexes(self, name: str, fields: Sequence[str], build: Callable[[Mapping[str, Row]], Index]) -> list[Index]:
        written = self._written
        dated = written._kept(("dated in", *fields), lambda: self._keys_dated_in(fields))
        if not dated:
            return written.indexes(name, fields, build)
        undated = written._kept(
            ("undated", name, *fields),
            lambda: build({key: row for key, row in written.rows.items() if key not in dated}),
        )
        return [undated, self._kept((name, *fields), lambda: build({key: self.rows[key] for key in dated}))]

    def _keys_dated_in(self, fields: Sequence[str]) -> dict[str, None]:
        rows = self._dated.items()
        return dict.fromkeys(key for key, row in rows if mentions_clock([read_field(row, field) for field in fields]))


class Seed:
    """A domain's tables, at any clock."""

    def __init__(self, domain: Domain) -> None:
        self._written = {name: SeedTable(table.key, table.keyed_rows()) for name, table in domain.world.tables.items()}
        self._undated = {name for name, table in domain.world.tables.items() if isinstance(table, BackendTable)}
        self._dated_rows = lru_cache(maxsize=None)(self._find_dated_rows)
        self._has_dated_keys = lru_cache(maxsize=None)(lambda name: mentions_clock(list(self._dated_rows(name))))
        self.table = lru_cache(maxsize=256)(self._at)

    def _find_dated_rows(self, name: str) -> dict[str, Row]:
        return {key: row for key, row in self._written[name].rows.items() if mentions_clock(row)}

    def _at(self, name: str, time: datetime | None) -> SeedTable:
        """The table with its dates filled in. One that has none is the same object at every clock."""
        table = self._written[name]
        if time is None or name in self._undated or not self._dated_rows(name):
            return table
        at_clock = _TableAtClock(table, self._dated_rows(name), time)
        if not self._has_dated_keys(name):
            return at_clock
        # A table of days may be keyed by `$today+1d`.
        return SeedTable(table.key_field, {resolve_values(key, time): row for key, row in at_clock.rows.items()})

    def __contains__(self, name: str) -> bool:
        return name in self._written
