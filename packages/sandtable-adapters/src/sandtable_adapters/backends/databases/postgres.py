"""A PostgreSQL database as the seed. Each trial has a database that is made from a template, and dropped after it.

Our databases are named `sandtable_<run>_<check>_<number>`, where the check is a hash of the run's token, so no name
that a person chose passes for ours. A run keeps a connection open under the name `sandtable_<run>_<check>`. When no
session has that name the run is dead, and its databases are dropped by the next.
"""

import hashlib
import itertools
import json
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.sql import SQL, Composable, Identifier, Literal

from sandtable_adapters.backends.databases.base import SCHEMA_CHANGED, SeedTable, content_hash, refuse_too_many
from sandtable_engine.errors import DomainBug
from sandtable_engine.world import RowState, Write, plain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Row

Connection = psycopg.Connection[tuple[Any, ...]]

_URL = re.compile(r"(?P<scheme>\w+)(?P<driver>\+\w+)?://(?P<server>[^/?]*)/(?P<name>[^/?]+)(?P<query>\?.*)?")
_PASSWORD = re.compile(r"://[^:/@]*:(.*)@|[?&]password=([^&]*)")
_OURS = re.compile(r"(?P<run>sandtable_(?P<token>[0-9a-f]{16})_[0-9a-f]{8})_\d+")
_ATTEMPTS_AT_A_BUSY_SEED = 3
_CONTENT_KEY = "_row"

_USER_TABLES = """
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p') and not c.relispartition
  and n.nspname !~ '^pg_' and n.nspname not in ('information_schema', '_sandtable')
"""
_DESCRIBE_TABLES = f"""
select n.nspname, c.relname, c.relkind = 'p',
  array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
        order by attnum),
  array(select a.attname::text from pg_constraint k, unnest(k.conkey) with ordinality as part(number, place),
        pg_attribute a where k.conrelid = c.oid and k.contype = 'p' and a.attrelid = c.oid and a.attnum = part.number
        order by part.place)
{_USER_TABLES} and not exists (select from pg_depend where objid = c.oid and deptype = 'e') order by 1, 2
"""
_COUNT_TABLES = f"select count(*) {_USER_TABLES}"
# The time zone is fixed, so that a row reads the same whoever wrote it.
_INSTALL_LOG = """
create schema _sandtable;
create unlogged table _sandtable.changes(id bigserial, source text, old_row jsonb, new_row jsonb);
create function _sandtable.log() returns trigger language plpgsql security definer set timezone = 'UTC' as $$
begin
  if tg_op = 'TRUNCATE' then
    execute format('insert into _sandtable.changes(source, old_row) select %L, to_jsonb(t.*) from %I.%I t',
                   tg_argv[0], tg_table_schema, tg_table_name);
  else
    insert into _sandtable.changes(source, old_row, new_row) values (tg_argv[0], to_jsonb(old), to_jsonb(new));
  end if;
  return null;
end $$
"""
# Triggers fire in the order of their names. Ours is first, so it logs a row before another trigger writes it again.
_ADD_TRIGGERS = SQL("""
create trigger "!sandtable" after insert or update or delete on {table}
  for each row execute function _sandtable.log({name});
create trigger "!sandtable truncate" before truncate on {table} execute function _sandtable.log({name})
""")
_TAKE_LOG = """
with taken as (delete from _sandtable.changes returning *) select source, old_row, new_row from taken order by id
"""
_WRITES_SO_FAR = "select datid, tup_inserted, tup_updated, tup_deleted from pg_stat_database where datname = %s"


def _run_name(token: str) -> str:
    return f"sandtable_{token}_{hashlib.sha256(f'sandtable {token}'.encode()).hexdigest()[:8]}"


def _cause(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).strip().splitlines()[0].rstrip(".")


class _Table(SeedTable):
    """A table with its name in SQL. The rows of one with no primary key go by a hash of what they hold."""

    def __init__(self, name: Identifier, is_partitioned: bool, columns: list[str], key_columns: list[str]) -> None:
        super().__init__(columns, key_columns or [_CONTENT_KEY])
        self.name = name
        self.own_rows = name if is_partitioned else SQL("only {}").format(name)
        self.has_primary_key = bool(key_columns)

    def read(self, data: Row, written: dict[str, Row | None], *, is_new: bool = True) -> tuple[str, Row]:
        """A row with its key. Equal rows with no key are numbered, after those in the seed and those `written`."""
        data = plain(data)
        row = {column: data.get(column) for column in self.columns}
        if self.has_primary_key:
            return self.keyed(row)
        content = hashlib.sha256(json.dumps(row, sort_keys=True).encode()).hexdigest()[:8]
        count = 0
        while written.get(f"{content}-{count + 1}", self.rows.get(f"{content}-{count + 1}")) is not None:
            count += 1
        key = f"{content}-{count + is_new}"
        return key, {_CONTENT_KEY: key} | row


def _read_tables(connection: Connection) -> dict[str, _Table]:
    tables = {}
    total = 0
    for schema, name, is_partitioned, columns, key_columns in connection.execute(_DESCRIBE_TABLES).fetchall():
        table = _Table(Identifier(schema, name), is_partitioned, columns, key_columns)
        tables[name if schema == "public" else f"{schema}.{name}"] = table
        total += connection.execute(SQL("select count(*) from {}").format(table.own_rows)).fetchall()[0][0]
    refuse_too_many(total)
    for table in tables.values():
        for (data,) in connection.execute(SQL("select to_jsonb(t.*) from {} t").format(table.own_rows)):
            key, row = table.read(data, {})
            table.rows[key] = row
    return tables


class PostgresSeed:
    """A database on a server, which is cloned once into a template of our own. Its login needs CREATEDB."""

    def __init__(self, url: str) -> None:
        passwords = [each for found in _PASSWORD.findall(url) for each in found if each]
        self.secrets = [*passwords, *map(unquote, passwords)]
        self.scratch: Path | None = None
        found = _URL.fullmatch(url)
        if found is None or found["server"].count("@") > 1:
            advice = "Write postgresql://user:password@host/name, with / ? @ in a password as %2F %3F %40."
            raise SandtableError(f"its seed's URL cannot be read, or names no database.\n{advice}")
        self._url = found
        self._seed = unquote(found["name"])
        self._run = _run_name(secrets.token_hex(8))
        self._numbers = itertools.count(1)
        self._template = f"{self._run}_0"
        self._lock = threading.Lock()
        with self._explaining("its server cannot be reached"):
            self._admin = self.connect("postgres")
        try:
            with self._explaining(f'its seed "{self._seed}" cannot be copied'):
                self._drop_those_of_dead_runs()
                self._writes = self._writes_so_far()
                self._make_template()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def _explaining(self, failure: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = _cause(error)
            for secret in self.secrets:  # libpq quotes a password that it cannot read
                cause = cause.replace(f'"{secret}"', '"[hidden]"')
            advice = ""
            if isinstance(error, psycopg.errors.ObjectInUse):
                advice = "\nPostgreSQL copies only a database that nobody is connected to. Close those sessions."
            elif isinstance(error, psycopg.errors.InsufficientPrivilege):
                advice = "\nThe login needs CREATEDB, and must own the seed and its tables."
            raise DomainBug(f"{failure}: {cause}.{advice}") from None

    def address_of(self, database: str, *, with_driver: bool = True) -> str:
        url = self._url
        driver = url["driver"] if with_driver else None
        return f"{url['scheme']}{driver or ''}://{url['server']}/{database}{url['query'] or ''}"

    def connect(self, database: str) -> Connection:
        address = self.address_of(database, with_driver=False)
        connection = psycopg.connect(address, autocommit=True, application_name=self._run, connect_timeout=10)
        connection.execute("set timezone = 'UTC'; set statement_timeout = 0; set idle_session_timeout = 0")
        return connection

    def _databases(self) -> list[re.Match[str]]:
        query = "select datname from pg_database where pg_get_userbyid(datdba) = current_user"
        found = (_OURS.fullmatch(name) for (name,) in self._admin.execute(query))
        return [each for each in found if each and each["run"] == _run_name(each["token"])]

    def _drop_those_of_dead_runs(self) -> None:
        # In this order: a run connects before it makes a database, so one that is listed and alive is seen to be.
        databases = self._databases()
        alive = {name for (name,) in self._admin.execute("select application_name from pg_stat_activity")}
        for database in databases:
            if database["run"] not in alive:
                self._drop(self._admin, database[0])

    def _drop(self, connection: Connection, database: str) -> None:
        with suppress(psycopg.Error):  # the end of the run, or the next run, tries again
            connection.execute(SQL("drop database if exists {} with (force)").format(Identifier(database)))

    def _clone(self, connection: Connection, source: str, name: str) -> None:
        statement = SQL("create database {} template {}").format(Identifier(name), Identifier(source))
        for _ in range(_ATTEMPTS_AT_A_BUSY_SEED - 1):
            with suppress(psycopg.errors.ObjectInUse):  # the server has waited five seconds for the others to leave
                connection.execute(statement)
                return
        connection.execute(statement)

    def _make_template(self) -> None:
        self._clone(self._admin, self._seed, self._template)
        with self.connect(self._template) as connection:
            self._tables = _read_tables(connection)
            self.tables: dict[str, SeedTable] = dict(self._tables)
            self.hash = content_hash(self.tables)
            self._table_count = connection.execute(_COUNT_TABLES).fetchone()
            connection.execute(_INSTALL_LOG)
            for name, table in self._tables.items():
                connection.execute(_ADD_TRIGGERS.format(table=table.name, name=Literal(name)))

    def _writes_so_far(self) -> Any:
        return self._admin.execute(_WRITES_SO_FAR, [self._seed]).fetchone()

    def has_changed(self) -> bool:
        with self._lock, self._explaining("its seed can no longer be read"):
            writes = self._writes_so_far()
            if writes == self._writes:
                return False
            if writes is None:
                return True
            # The server's own upkeep is counted too, so only the rows can tell.
            with self.connect(self._url["name"]) as connection:
                connection.execute("set default_transaction_read_only = on")
                if content_hash(dict(_read_tables(connection))) != self.hash:
                    return True
            self._writes = writes
            return False

    def copy(self) -> "_Copy":
        name = f"{self._run}_{next(self._numbers)}"
        with self._explaining("its database could not be made"):
            with self.connect("postgres") as connection:
                self._clone(connection, self._template, name)
            return _Copy(self, name, self._tables, self._table_count)

    def drop(self, name: str) -> None:
        with suppress(psycopg.Error), self.connect("postgres") as connection:
            self._drop(connection, name)

    def close(self) -> None:
        with suppress(psycopg.Error), self._admin:
            # The template goes first: that waits for a copy that is being made, and lets no more be.
            self._drop(self._admin, self._template)
            for database in self._databases():
                if database["run"] == self._run:
                    self._drop(self._admin, database[0])


class _Copy:
    """One trial's database."""

    def __init__(self, seed: PostgresSeed, name: str, tables: dict[str, _Table], table_count: Any) -> None:
        self.address = seed.address_of(name)
        self._seed = seed
        self._name = name
        self._tables = tables
        self._table_count = table_count
        self._written: dict[str, dict[str, Row | None]] = {table: {} for table in tables}
        self._renamed: list[RowState] = []
        self._connection = seed.connect(name)
        self._connection.execute("set lock_timeout = '10s'")

    def changed_rows(self) -> list[RowState]:
        try:
            if self._connection.execute(_COUNT_TABLES).fetchone() != self._table_count:
                raise DomainBug(SCHEMA_CHANGED)
            logged = self._connection.execute(_TAKE_LOG).fetchall()
        except psycopg.Error as error:
            raise DomainBug(f"its database could not be read: {_cause(error)}.") from None
        changed: dict[tuple[str, str], Row | None] = {(table, key): None for table, key, _ in self._renamed}
        self._renamed = []
        for name, old, new in logged:
            written = self._written[name]
            if old is not None:
                key, _ = self._tables[name].read(old, written, is_new=False)
                written[key] = None
                changed[name, key] = None
            if new is not None:
                key, row = self._tables[name].read(new, written)
                written[key] = row
                changed[name, key] = row
        return [RowState(name, key, row) for (name, key), row in changed.items()]

    def write(self, writes: Sequence[Write]) -> None:
        place = "the rows"
        try:
            with self._connection.transaction():
                self._connection.execute("set constraints all deferred")
                for write in writes:
                    place = f"the row {write.table}[{write.key}]"
                    self._write(self._tables[write.table], write)
        except psycopg.Error as error:
            raise DomainBug(f"its database refused {place}: {_cause(error)}.") from None

    def _write(self, table: _Table, write: Write) -> None:
        fields = table.to_write(write)
        columns = SQL(", ").join(map(Identifier, fields))
        values = SQL("select {} from {}").format(columns, _as_record(table, fields))
        if not table.has_primary_key:
            self._renamed.append(RowState(write.table, write.key, None))
        if write.before is None:
            insert = SQL("insert into {} ({}) overriding system value {}")
            self._connection.execute(insert.format(table.name, columns, values))
            self._keep_sequences_ahead(table, fields)
        elif write.after is None:
            self._connection.execute(SQL("delete from {} where {}").format(table.name, _is_row(table, write.before)))
        elif fields:
            update = SQL("update {} set ({}) = ({}) where {}")
            self._connection.execute(update.format(table.name, columns, values, _is_row(table, write.before)))

    def _keep_sequences_ahead(self, table: _Table, row: Row) -> None:
        """Or a tool's next insert would be given the id that a task's row has just taken."""
        query = """
        select setval(name, %(id)s) from pg_get_serial_sequence(%(table)s, %(column)s) as name
        where name is not null and %(id)s > coalesce(pg_sequence_last_value(name::regclass), 0)
        """
        for column in table.key_columns:
            if str(row.get(column)).isdigit() and len(str(row[column])) < 19:
                name = table.name.as_string(self._connection)
                self._connection.execute(query, {"id": int(row[column]), "table": name, "column": column})

    def drop(self) -> None:
        self._connection.close()
        self._seed.drop(self._name)


def _as_record(table: _Table, row: Row) -> Composable:
    """The row with each value in its column's type."""
    return SQL("jsonb_populate_record(null::{}, {})").format(table.name, Literal(json.dumps(row)))


def _is_row(table: _Table, row: Row) -> Composable:
    if table.has_primary_key:
        columns = SQL(", ").join(map(Identifier, table.key_columns))
        key = {column: row[column] for column in table.key_columns}
        return SQL("({}) = (select {} from {})").format(columns, columns, _as_record(table, key))
    content = json.dumps({column: row.get(column) for column in table.columns})
    return SQL("ctid = (select ctid from {} t where to_jsonb(t.*) = {} limit 1)").format(table.name, Literal(content))
