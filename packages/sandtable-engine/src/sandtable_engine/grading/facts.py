"""The facts in the world that decide a rule. Rules use these to tell `expand` what to change."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sandtable_engine.grading.log import Log
from sandtable_engine.world.rows import Row, leaves
from sandtable_engine.world.store import Store
from sandtable_spec.language import EvaluationError, Json, Matcher, as_text

_MOST_ROWS_OF_A_SEARCH = 12


class Fact(NamedTuple):
    """One field of one row, on which a rule's outcome may turn."""

    table: str
    key: str
    field: str
    compared_with: Sequence[Json] = ()
    """Values that the rule may set it against. The search starts from these."""
    condition: str = ""
    """The part of the rule that reads it. Of the facts that share one, only the first that works gets twins."""
    is_ordered: bool = True
    """False for an id, where the next number is no nearer than any other."""
    in_results: bool = False
    """The rule may read it from an earlier call's result, so the calls must be made again for each value."""


class _WatchedStore(Store):
    """Another store's rows, which notes those that are read."""

    def __init__(self, store: Store) -> None:
        vars(self).update(vars(store))
        self.read: dict[tuple[str, str], Row] = {}

    def get(self, table: str, key: object) -> Row | None:
        row = super().get(table, key)
        if row is not None:
            self.read[table, as_text(key)] = row
        return row

    def find(self, table: str, where: Matcher | None = None) -> Iterator[tuple[str, Row]]:
        for number, (key, row) in enumerate(super().find(table, where)):
            if number < _MOST_ROWS_OF_A_SEARCH:
                self.read[table, key] = row
            yield key, row


def rows_read_by(check: Callable[[Log], object], log: Log) -> dict[tuple[str, str], Row]:
    """The rows that a check reads, by table and key."""
    store = _WatchedStore(log.store)
    with suppress(EvaluationError):
        check(replace(log, store=store))
    return store.read


def rows_shown(log: Log, tables: Collection[str]) -> dict[tuple[str, str], Row]:
    """The first rows whose keys are in the arguments or the results of the calls so far, by table and key."""
    texts = dict.fromkeys(as_text(value) for call in log.calls if not call.writes for _, value in leaves(call.result))
    texts = dict.fromkeys(as_text(value) for call in log.calls for _, value in leaves(call.args)) | texts
    rows = (((table, text), row) for text in texts for table in tables if (row := log.store.get(table, text)))
    return dict(islice(rows, _MOST_ROWS_OF_A_SEARCH))


def fields_in(row: Row, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Each field of a row with its value. Those of an object in it have dotted names."""
    for name, value in row.items():
        if isinstance(value, dict):
            yield from fields_in(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
