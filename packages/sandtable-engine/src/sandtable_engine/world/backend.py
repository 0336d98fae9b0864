"""The user's own back end as a source of results. An adapter runs it, and this keeps the world in step with it."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from sandtable_engine.errors import DomainBug, FatalError
from sandtable_engine.plugins import installed_plugins
from sandtable_engine.world.rows import Row, leaves
from sandtable_engine.world.source import ToolResult
from sandtable_engine.world.store import Store, Write
from sandtable_spec import SandtableError
from sandtable_spec.domain import BackendTable, BackendTool, Domain, with_backend
from sandtable_spec.installation import install_advice
from sandtable_spec.language import as_text, equal
from sandtable_spec.results import BackendCall, BackendRecord, Change, ToolEvent

GROUP = "sandtable.backends"
_NOT_RUN_THEN = "The back end did not run this call when the trial was played."


class RowState(NamedTuple):
    """A row as the back end now has it. None stands for a row that is not there."""

    table: str
    key: str
    row: Row | None


class BackendCopy(Protocol):
    """One trial's own copy of the back end. `put` comes first. Both it and `call` raise DomainBug."""

    def put(self, writes: Sequence[Write]) -> list[RowState]:
        """Set rows, and give them as the back end holds them, with any others that changed by it."""

    def call(self, tool: str, args: Mapping[str, Any]) -> tuple[ToolResult, list[RowState]]:
        """Run a tool, and give its result and the rows that it wrote."""

    def close(self) -> None:
        """End the copy, even while another thread is in a call."""


class OpenBackend(Protocol):
    """A back end that is loaded. The entry point `own` in the group `sandtable.backends` makes one from a domain."""

    record: BackendRecord
    rows: dict[str, dict[str, Row]]
    files: list[Path]
    """The user's modules."""

    def copy(self) -> BackendCopy: ...

    def why_seed_is_stale(self) -> str | None:
        """What has changed in the state that trials start from, if anything has."""

    def close(self) -> object: ...


def open_backend(domain: Domain, *, seed_only: bool = False) -> OpenBackend:
    """Load a domain's back end, in other processes. With `seed_only`, no code is run unless it holds state."""
    for entry in installed_plugins(GROUP).select(name="own"):
        opened: OpenBackend = entry.load()(domain, seed_only=seed_only)
        return opened
    advice = install_advice("./packages/sandtable-adapters", where=", from a clone of its repository")
    raise SandtableError(f'A domain with a "backend" needs sandtable-adapters, which is not installed.\n  {advice}')


class DomainBackend:
    """A domain's back end, which is open only while it is needed. `domain` has its tools and tables.

    If the domain that is given has them already, from a stored run or another machine, nothing is loaded until a
    trial calls a tool.
    """

    def __init__(self, domain: Domain) -> None:
        self._opened: OpenBackend | None = None
        self._lock = threading.Lock()
        if domain.backend_record is None:
            self._opened = open_backend(domain)
            try:
                domain = with_backend(domain, self._opened.record, self._opened.rows)
            except BaseException:
                self.close()
                raise
        assert domain.backend_record is not None
        self.domain = domain
        self.record = domain.backend_record
        self.tools = {tool.name for tool in domain.tools if isinstance(tool, BackendTool) and tool.runs_in_backend}
        self.tables = {name: table for name, table in domain.world.tables.items() if isinstance(table, BackendTable)}

    def opened(self) -> OpenBackend:
        """The back end, loaded. Raises SandtableError if it is no longer the one that the domain was joined to."""
        with self._lock:
            if self._opened is None:
                opened = open_backend(self.domain)
                for part in ("code", "seed"):
                    if getattr(opened.record, part) != getattr(self.record, part):
                        opened.close()
                        raise SandtableError(f"The back end's {part} is not what it was when the run began.")
                self._opened = opened
            return self._opened

    def check_seed(self) -> None:
        """Raise FatalError if the state that trials start from has changed."""
        opened = self._opened
        if opened and (why := opened.why_seed_is_stale()):
            raise FatalError(f"The back end cannot go on: {why}.\n  Undo that change and resume, or start a new run.")

    def close(self) -> None:
        """End its processes and drop its databases. It is loaded again if it is needed again."""
        with self._lock:
            if self._opened:
                self._opened.close()
                self._opened = None


class BackendTools:
    """The tool source of one trial on a back end.

    The trial's store stays the world that is graded: each call's rows are written to it, and rows that came from
    elsewhere (a task's, an event's, an op's) are set in the back end before the next call. While `stored` holds a
    logged call, that is the answer, and the back end is left alone.
    """

    def __init__(self, backend: DomainBackend, store: Store, given: Mapping[str, Mapping[str, Row]]) -> None:
        self.stored: ToolEvent | None = None
        self._backend = backend
        self._store = store
        self._copy: BackendCopy | None = None
        self._is_closed = False
        self._settled: list[Change] = []
        self._answer: BackendCall | None = None
        self._writes_sent = 0
        self._unsent = [
            Write(table, key, store.seed_of(table)[0].rows.get(key), row)
            for table, rows in given.items()
            for key, row in rows.items()
        ]

    def runs(self, tool: str) -> bool:
        return tool in self._backend.tools

    def catch_up(self, tool: str) -> None:
        """Before a call is checked: bring the back end up to date, and take over its defaults and its types."""
        if self.stored:
            self._settled = list(self.stored.backend.settled) if self.stored.backend else []
            for change in self._settled:
                self._store.settle(change.table, change.key, change.after)
            return
        if not self.runs(tool):
            return
        unsent = [*self._unsent, *self._store.writes[self._writes_sent :]]
        writes = [write for write in unsent if write.table in self._backend.tables]
        self._unsent = []
        self._writes_sent = len(self._store.writes)
        if self._copy and not writes:
            return
        for table, key, row in self._started().put(writes):
            before = self._store.get(table, key)
            if not equal(before, row):
                self._store.settle(table, key, row)
                self._settled.append(Write(table, key, before, row).as_change())

    def _started(self) -> BackendCopy:
        if self._is_closed:
            raise DomainBug("The back end was called after its trial had ended.")
        if self._copy is None:
            try:
                self._copy = self._backend.opened().copy()
            except SandtableError as error:
                raise DomainBug(str(error)) from None
        return self._copy

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        if self.stored:
            result, rows = _as_stored(self.stored)
        else:
            result, rows = self._started().call(tool, args)
        writes_before = len(store.writes)
        for table, key, row in rows:
            before = store.get(table, key)
            if not equal(before, row):
                is_generated = before is None and row is not None and self._is_generated(table, key, args)
                store.redo(Write(table, key, before, row, is_generated))
        if not self.stored:  # or the back end has yet to be given these rows
            self._writes_sent = len(store.writes)
        self._answer = BackendCall(status=result.status, changes=store.changes(since=writes_before))
        return result

    def _is_generated(self, table: str, key: str, args: Mapping[str, Any]) -> bool:
        """Whether the back end made a new row's key up, so that the row is known only by what it holds."""
        field = self._backend.tables[table].key
        sent = [name for name, value in leaves(dict(args)) if as_text(value) == key]
        if key.isdigit():
            # A small number is as likely an amount, or another table's id.
            is_named = any(name == field or table.startswith(name.removesuffix("_id")) for name in sent)
            return not is_named and (field in ("id", "rowid") or table.startswith(field.removesuffix("_id")))
        others = (other for other in self._backend.tables if other != table)
        is_anothers = any(key in self._store.seed_of(other)[0].rows for other in others)
        return not sent and not is_anothers

    def take_record(self, bug: str | None) -> BackendCall | None:
        """What is to be stored with the call that has just been made, and has perhaps met a `bug`."""
        record = BackendCall(bug=bug) if bug else self._answer
        if self._settled:
            record = (record or BackendCall()).replace(settled=self._settled)
        self._answer = None
        self._settled = []
        return record

    def close(self) -> None:
        self._is_closed = True
        if self._copy:
            self._copy.close()


def _as_stored(event: ToolEvent) -> tuple[ToolResult, list[RowState]]:
    """The back end's answer to a logged call. If a fault hid its result then, the fault hides it again."""
    answer = event.backend
    if answer and answer.bug:
        raise DomainBug(answer.bug)
    if answer is None or answer.status is None:
        return ToolResult(ok=False, error=_NOT_RUN_THEN, status=500), []
    rows = [RowState(change.table, change.key, change.after) for change in answer.changes]
    if answer.status == 200:
        return ToolResult(True, event.result), rows
    return ToolResult(ok=False, error=event.error, status=answer.status), rows
