"""State that is held outside a database, read as tables after each call."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from sandtable_adapters.backends.worker.errors import Misconfigured
from sandtable_adapters.backends.worker.tools import finished

_SINGLE_ROW = "value"


def _unknown_as_json(value: Any) -> Any:
    if hasattr(value, "keys"):  # a database driver's row
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's
        return value.tolist()
    return _fields_of(value) or str(value)


def _fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    return {name: field for name, field in getattr(value, "__dict__", {}).items() if not name.startswith("_")}


def _encoded(value: Any) -> bytes:
    return to_json(value, fallback=_unknown_as_json, inf_nan_mode="strings", bytes_mode="base64")


def as_json(value: Any) -> Any:
    """Any value as JSON data: a model as its fields, and a date or a decimal as text."""
    return json.loads(_encoded(value))


def _row(encoded: bytes | None) -> dict[str, Any] | None:
    if encoded is None:
        return None
    row = json.loads(encoded)
    if isinstance(row, dict):
        return row
    return {_SINGLE_ROW: row}


def _keyed(table: Any) -> Iterator[tuple[str, Any]]:
    """A table's rows by key. Those of a list go by their `id` if each has its own, and else count from 1."""
    if isinstance(table, Mapping):
        for key, row in table.items():
            yield str(key), row
    elif isinstance(table, list | tuple):
        ids = [_fields_of(row).get("id") for row in table]
        if None in ids or len(set(map(str, ids))) < len(ids):
            ids = list(range(1, len(table) + 1))
        yield from zip(map(str, ids), table, strict=True)
    elif isinstance(table, set | frozenset):
        yield from sorted((str(item), item) for item in table)
    else:
        yield _SINGLE_ROW, table


class State:
    """The user's tables, as they were when they were last read."""

    def __init__(self, read: Callable[[], Any], put_row: Callable[..., Any] | None) -> None:
        self._read = read
        self._put_row = put_row
        self._rows = self._encoded_rows()
        digest = hashlib.sha256()
        for name, rows in self._rows.items():
            digest.update(_encoded([name, list(rows)]))
            digest.update(b"".join(rows.values()))
        self.hash = digest.hexdigest()[:16]
        """Of the state that it began with."""

    def _tables(self) -> dict[str, Any]:
        state = self._read()
        if not isinstance(state, Mapping) and not _fields_of(state):
            advice = "It must give {table: {key: row}}, or an object whose fields are such tables."
            raise Misconfigured(f"its state is a {type(state).__name__}.\n{advice}", "state")
        return _fields_of(state)

    def _encoded_rows(self) -> dict[str, dict[str, bytes]]:
        tables = self._tables().items()
        return {name: {key: _encoded(row) for key, row in _keyed(table)} for name, table in tables}

    def tables(self) -> dict[str, dict[str, Any]]:
        return {name: {key: _row(row) for key, row in rows.items()} for name, rows in self._rows.items()}

    def changes(self) -> list[tuple[str, str, dict[str, Any] | None]]:
        """The table, key and new content of each row that has changed since it was last read."""
        before = self._rows
        self._rows = self._encoded_rows()
        changed = []
        for name in before | self._rows:
            old = before.get(name, {})
            new = self._rows.get(name, {})
            if old != new:
                changed += [(name, key, _row(new.get(key))) for key in old | new if old.get(key) != new.get(key)]
        return changed

    def put(self, rows: list[Any]) -> list[tuple[str, str, dict[str, Any] | None]]:
        """Write rows that a task or an op has set, and give what has changed by it."""
        for table, key, row in rows:
            if self._put_row:
                finished(self._put_row(table, key, row))
            else:
                self._put_in_place(table, key, row)
        return self.changes()

    def _put_in_place(self, name: str, key: str, row: dict[str, Any] | None) -> None:
        table = self._tables()[name]
        if table is not self._tables()[name] or not isinstance(table, MutableMapping | list):
            advice = 'Have "state" give the tables themselves, or name a function(table, key, row) under "put_row".'
            raise Misconfigured(f'a row of "{name}" cannot be set, since "state" gives only a copy.\n{advice}', "state")
        places = list(table) if isinstance(table, Mapping) else list(range(len(table)))
        place: Any = dict(zip((each for each, _ in _keyed(table)), places, strict=True)).get(key)
        if row is None:
            del table[place]
        elif place is not None:
            table[place] = _like(table[place], row)
        elif isinstance(table, list):
            table.append(self._new_row(name, table, row))
        else:
            key_type = int if places and isinstance(places[0], int) else str
            table[key_type(key)] = self._new_row(name, list(table.values()), row)

    def _new_row(self, name: str, others: list[Any], row: dict[str, Any]) -> Any:
        if others:
            return _like(others[0], row)
        declared = getattr(type(self._read()), "model_fields", {}).get(name)
        if declared and (arguments := getattr(declared.annotation, "__args__", None)):
            return TypeAdapter(arguments[-1]).validate_python(row)
        return row


def _like(other: Any, row: dict[str, Any]) -> Any:
    """The row in the type of another. In a plain dict, a value that is the same in JSON keeps its type too."""
    if isinstance(other, Mapping):
        return {name: other[name] if _is_same(other.get(name), value) else value for name, value in row.items()}
    if not _fields_of(other):
        return row[_SINGLE_ROW]
    return TypeAdapter(type(other)).validate_python(row)


def _is_same(held: Any, value: Any) -> bool:
    # A list or a map is never shared: `other` may be another row.
    return held is not None and not isinstance(value, list | dict) and as_json(held) == value
