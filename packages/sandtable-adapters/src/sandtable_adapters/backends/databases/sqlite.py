"""A SQLite file as the seed, copied for each trial."""

import itertools
import json
import math
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sandtable_adapters.backends.databases.base import SCHEMA_CHANGED, SeedTable, content_hash, refuse_too_many
from sandtable_engine.errors import DomainBug
from sandtable_engine.world import RowState, Write
from sandtable_spec import SandtableError
from sandtable_spec.domain import Row

_LOG = "_sandtable_changes"
_ROWID = "rowid"
_SIDE_FILES = ("-wal", "-shm", "-journal")
_SCHEMA = "select type, name from sqlite_master where type in ('table', 'trigger') and name not like 'sqlite_%'"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _connect(address: str | Path, *, uri: bool = False) -> sqlite3.Connection:
    connection = sqlite3.connect(address, uri=uri, isolation_level=None, check_same_thread=False)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, float):
        if value.is_integer():
            return int(value)
        if not math.isfinite(value):
            return str(value)
    return value


def _boolean(value: Any) -> Any:
    return {0: False, 1: True}.get(value, _as_json(value))


def _parsed(value: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(value, parse_constant=str)
    return _as_json(value)


_READERS: dict[str, Callable[[Any], Any]] = {"BOOL": _boolean, "BOOLEAN": _boolean, "JSON": _parsed}


class _Table(SeedTable):
    """A table with the SQL that reads it and that logs its writes. One with no primary key goes by its rowid."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        query = "select name, upper(type), pk from pragma_table_xinfo(?)"
        columns = connection.execute(query, [name]).fetchall()
        key_columns = [column for column, _, place in sorted(columns, key=lambda each: each[2]) if place]
        if not key_columns:
            columns.insert(0, (_ROWID, "", 1))
        super().__init__([column for column, _, _ in columns], key_columns or [_ROWID])
        self.name = _quoted(name)
        self._readers = [_READERS.get(declared, _as_json) for _, declared, _ in columns]
        self.select = f"select {', '.join(map(_quoted, self.columns))} from {self.name}"
        self.has_key = " and ".join(f"{_quoted(column)} is ?" for column in self.key_columns)
        self._unique = list(_unique_columns(connection, name))

    def read(self, values: Sequence[Any]) -> tuple[str, Row]:
        fields = zip(self.columns, self._readers, values, strict=True)
        return self.keyed({column: read(value) for column, read, value in fields})

    def triggers(self, number: int) -> Iterator[str]:
        """The statements that make each write to the table log the row's key."""
        insert = f"insert into {_LOG}(source, {', '.join(f'key{place}' for place in range(len(self.key_columns)))})"

        def log(row: str) -> str:
            return f"{insert} select {number}, {', '.join(f'{row}.{_quoted(each)}' for each in self.key_columns)}"

        bodies = {
            "after insert": [log("new")],
            "after update": [log("old"), log("new")],
            "after delete": [log("old")],
        }
        # OR REPLACE deletes the rows that are in the way, and sets off no trigger for them.
        in_the_way = [f"{log('other')} from {self.name} as other where {condition}" for condition in self._unique]
        if in_the_way:
            bodies |= {"before insert": in_the_way, "before update": in_the_way}
        for moment, statements in bodies.items():
            trigger = _quoted(f"_sandtable {number} {moment}")
            yield f"create trigger {trigger} {moment} on {self.name} begin {'; '.join(statements)}; end"


def _unique_columns(connection: sqlite3.Connection, table: str) -> Iterator[str]:
    """For each unique index besides the primary key, the condition that a row `other` clashes with a new one."""
    query = """select name from pragma_index_list(?) where "unique" and origin != 'pk'"""
    for (index,) in connection.execute(query, [table]).fetchall():
        columns = connection.execute("select name, coll from pragma_index_xinfo(?) where key", [index]).fetchall()
        terms = [f"other.{_quoted(name)} = new.{_quoted(name)} collate {order}" for name, order in columns if name]
        yield " and ".join(terms) or "1"


def _read_tables(connection: sqlite3.Connection) -> dict[str, _Table]:
    # Not views or virtual tables, which can have no triggers, nor the tables in which a virtual one keeps its data.
    query = "select name from pragma_table_list where schema = 'main' and type = 'table' and name not like 'sqlite_%'"
    tables = {name: _Table(connection, name) for (name,) in sorted(connection.execute(query))}
    counts = (connection.execute(f"select count(*) from {table.name}").fetchone()[0] for table in tables.values())
    refuse_too_many(sum(counts))
    for table in tables.values():
        table.rows.update(map(table.read, connection.execute(table.select)))
    return tables


def _hash_of(connection: sqlite3.Connection, tables: dict[str, _Table]) -> str:
    return content_hash(dict(tables), connection.execute("select sql from sqlite_master order by name").fetchall())


class SqliteSeed:
    """A SQLite file. With a `scheme` such as `sqlite`, the user's code is given each copy as a URL."""

    def __init__(self, file: Path, scheme: str | None) -> None:
        if not file.is_file():
            raise SandtableError(f"its seed {file} does not exist.\nGive the path from the domain's folder.")
        self.secrets: list[str] = []
        self._file = file
        self._prefix = f"{scheme}:///" if scheme else ""
        self._numbers = itertools.count(1)
        self._stamp = self._current_stamp()
        self._folder = Path(tempfile.mkdtemp(prefix="sandtable-"))
        self.scratch: Path | None = self._folder
        self._template = self._folder / "template.db"
        try:
            with closing(self._snapshot(self._template)) as connection:
                self._tables = _read_tables(connection)
                self.hash = _hash_of(connection, self._tables)
                self._add_triggers(connection)
                self._schema = set(connection.execute(_SCHEMA))
                (self._schema_version,) = connection.execute("pragma schema_version").fetchone()
        except BaseException as error:
            self.close()
            if isinstance(error, sqlite3.Error):
                raise SandtableError(f"its seed {file} cannot be read as a SQLite database: {error}.") from None
            raise
        self.tables: dict[str, SeedTable] = dict(self._tables)

    def _snapshot(self, target: Path | str) -> sqlite3.Connection:
        """A connection to a copy of the seed, with what is still in its write-ahead log."""
        # Even to read, SQLite leaves files beside a database in WAL mode, unless it is told that nothing changes.
        has_log = any(Path(f"{self._file}{suffix}").exists() for suffix in _SIDE_FILES)
        mode = "mode=ro" if has_log else "immutable=1"
        copy = _connect(target)
        with closing(_connect(f"{self._file.as_uri()}?{mode}", uri=True)) as seed:
            seed.backup(copy)
        return copy

    def _add_triggers(self, connection: sqlite3.Connection) -> None:
        widest = max((len(table.key_columns) for table in self._tables.values()), default=1)
        connection.execute("begin")
        connection.execute(f"create table {_LOG}(source, {', '.join(f'key{place}' for place in range(widest))})")
        for number, table in enumerate(self._tables.values()):
            for statement in table.triggers(number):
                connection.execute(statement)
        connection.execute("commit")

    def _current_stamp(self) -> list[tuple[int, int, int]]:
        stamps = []
        for suffix in ("", "-wal"):
            with suppress(OSError):
                status = Path(f"{self._file}{suffix}").stat()
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
        return stamps

    def has_changed(self) -> bool:
        stamp = self._current_stamp()
        if stamp == self._stamp:
            return False
        try:
            with closing(self._snapshot("")) as connection:
                if _hash_of(connection, _read_tables(connection)) != self.hash:
                    return True
        except (sqlite3.Error, SandtableError):
            return True
        self._stamp = stamp
        return False

    def copy(self) -> "_Copy":
        file = self._folder / f"trial-{next(self._numbers)}.db"
        shutil.copyfile(self._template, file)
        return _Copy(file, self._prefix, self._tables, self._schema, self._schema_version)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


class _Copy:
    """One trial's file."""

    def __init__(self, file: Path, prefix: str, tables: dict[str, _Table], schema: set[Any], version: int) -> None:
        self.address = f"{prefix}{file}"
        self._file = file
        self._tables = tables
        self._schema = schema
        self._schema_version = version
        self._connection = _connect(file)
        self._logged = 0

    def changed_rows(self) -> list[RowState]:
        try:
            self._check_schema()
            logged = self._connection.execute(f"select * from {_LOG} where rowid > ?", [self._logged]).fetchall()
            self._logged += len(logged)
            names = list(self._tables)
            return [row for number, *key in dict.fromkeys(logged) for row in self._now(names[number], key)]
        except sqlite3.Error as error:
            raise DomainBug(f"its database could not be read: {error}.") from None

    def _now(self, name: str, key: Sequence[Any]) -> list[RowState]:
        table = self._tables[name]
        key = key[: len(table.key_columns)]
        values = self._connection.execute(f"{table.select} where {table.has_key}", key).fetchone()
        logged_key = table.key_of([_as_json(value) for value in key])
        gone = RowState(name, logged_key, None)
        if values is None:
            return [gone]
        found_key, row = table.read(values)
        found = RowState(name, found_key, row)
        if found_key != logged_key:  # under COLLATE NOCASE, the key "a" also finds the row that is now "A"
            return [gone, found]
        return [found]

    def _check_schema(self) -> None:
        (version,) = self._connection.execute("pragma schema_version").fetchone()
        if version != self._schema_version and set(self._connection.execute(_SCHEMA)) != self._schema:
            raise DomainBug(SCHEMA_CHANGED)

    def write(self, writes: Sequence[Write]) -> None:
        self._connection.execute("pragma synchronous = off")
        self._connection.execute("begin")
        for write in writes:
            try:
                self._write(self._tables[write.table], write)
            except (sqlite3.Error, OverflowError) as error:
                raise DomainBug(f"its database refused the row {write.table}[{write.key}]: {error}.") from None
        self._connection.execute("commit")

    def _write(self, table: _Table, write: Write) -> None:
        fields = table.to_write(write)
        names = [_quoted(name) for name in fields]
        values = [json.dumps(value) if isinstance(value, list | dict) else value for value in fields.values()]
        if write.before is None:
            marks = ", ".join("?" * len(names))
            self._connection.execute(f"insert into {table.name}({', '.join(names)}) values({marks})", values)
            return
        key = [write.before[column] for column in table.key_columns]
        if write.after is None:
            self._connection.execute(f"delete from {table.name} where {table.has_key}", key)
        elif fields:
            settings = ", ".join(f"{name} = ?" for name in names)
            self._connection.execute(f"update {table.name} set {settings} where {table.has_key}", values + key)

    def drop(self) -> None:
        self._connection.close()
        for suffix in ("", *_SIDE_FILES):
            with suppress(OSError):
                Path(f"{self._file}{suffix}").unlink()
