"""What every kind of database offers."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from sandtable_engine.world import RowState, Write
from sandtable_spec import SandtableError
from sandtable_spec.domain import Row
from sandtable_spec.language import as_text
from sandtable_spec.limits import MAX_BACKEND_ROWS

KEY_JOINT = "+"
SCHEMA_CHANGED = (
    "it made or dropped a table, whose rows sandtable cannot follow.\nPut every table in the seed, even an empty one."
)


@dataclass
class SeedTable:
    """A table of the seed, by key. A key of several columns is one more field, such as `order_id+line: A1+2`."""

    columns: list[str]
    key_columns: list[str]
    rows: dict[str, Row] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return KEY_JOINT.join(self.key_columns)

    def key_of(self, values: Sequence[Any]) -> str:
        return KEY_JOINT.join(map(as_text, values))

    def keyed(self, row: Row) -> tuple[str, Row]:
        """A row's key, and the row with the field that holds it."""
        key = self.key_of([row[column] for column in self.key_columns])
        if len(self.key_columns) > 1:
            row[self.key] = key
        return key, row

    def to_write(self, write: Write) -> Row:
        """The columns that a write sets."""
        before = write.before or {}
        after = dict.fromkeys(before) | (write.after or {})
        changed = {name: value for name, value in after.items() if name not in before or before[name] != value}
        return {name: value for name, value in changed.items() if name != self.key or name in self.columns}


class DatabaseCopy(Protocol):
    """One trial's database. Its methods raise DomainBug."""

    address: str
    """What the user's code is given to open it."""

    def changed_rows(self) -> list[RowState]:
        """The rows that have been written since this was last asked."""

    def write(self, writes: Sequence[Write]) -> None:
        """Set rows, all or none."""

    def drop(self) -> None: ...


class SeedDatabase(Protocol):
    """The database that trials start from. It is read once, and never written to."""

    tables: dict[str, SeedTable]
    hash: str
    scratch: Path | None
    """The folder of the copies, if they are files."""
    secrets: list[str]

    def copy(self) -> DatabaseCopy: ...

    def has_changed(self) -> bool:
        """Whether somebody has changed the seed since it was read. It is quick while nobody has."""

    def close(self) -> None:
        """Drop whatever is left of the copies."""


def content_hash(tables: dict[str, SeedTable], schema: Any = None) -> str:
    """A hash of a seed that does not depend on how its rows are laid out on disk."""
    digest = hashlib.sha256(json.dumps(schema).encode())
    for name, table in sorted(tables.items()):
        digest.update(json.dumps([name, table.columns, table.key, table.rows], sort_keys=True).encode())
    return digest.hexdigest()[:16]


def refuse_too_many(rows: int) -> None:
    """Raise SandtableError if a seed with this many rows is past the limit."""
    if rows > MAX_BACKEND_ROWS:
        raise SandtableError(f"its seed has more than the limit of {MAX_BACKEND_ROWS:,} rows.\nUse a part of the data.")
