"""Opening a domain's back end, and giving each trial its own copy. The engine finds this by an entry point."""

import hashlib
import json
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sandtable_adapters.backends import processes
from sandtable_adapters.backends.channel import Message
from sandtable_adapters.backends.databases import DatabaseCopy, SeedDatabase, open_seed
from sandtable_adapters.backends.processes import SECONDS_TO_LOAD, Process, ProcessFailed, Spawner, WarmParent
from sandtable_adapters.backends.schemas import tool_record
from sandtable_adapters.extras import how_to_install
from sandtable_engine.errors import DomainBug
from sandtable_engine.own_code import code_hash
from sandtable_engine.redaction import redact
from sandtable_engine.world import RowState, ToolResult, Write, is_look_up, plain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Backend, Domain, Row
from sandtable_spec.language import as_text
from sandtable_spec.results import BackendRecord, BackendTableRecord

_STATE_DIFFERS = (
    'what its "state" gives is no longer what it gave when the run began. Each trial must start from the same state, '
    "so it cannot be kept in a file or a service that trials share, and cannot hold the time or a random value"
)


class OwnBackend:
    """The user's back end, loaded and ready to be copied. Raises InputError, at the domain's line, if it cannot be."""

    def __init__(self, domain: Domain, *, seed_only: bool = False) -> None:
        assert domain.backend is not None
        self.settings = domain.backend
        self.seed: SeedDatabase | None = None
        self.files: list[Path] = []
        self.state_hash: str | None = None
        self.state_differs = False
        self._resources = ExitStack()
        self.close = weakref.finalize(self, self._resources.close)
        try:
            self._open(domain, seed_only)
        except BaseException:
            self.close()
            raise

    def _open(self, domain: Domain, seed_only: bool) -> None:
        settings = self.settings
        if settings.database:
            with self._blaming(domain, "database"):
                self.seed = open_seed(settings.database, domain.folder)
            self._resources.callback(self.seed.close)
        if seed_only and not settings.state:
            self._take_in({"tools": [], "tables": None})
            return
        setup = self._setup(domain.folder)
        with self._blaming(domain, "mcp" if settings.mcp else "tools"), ExitStack() as scratch:
            if settings.mcp and not find_spec("mcp"):
                raise SandtableError(f"an MCP server needs the MCP client.\n{how_to_install('mcp')}")
            self.processes = WarmParent(setup) if processes.CAN_FORK else Spawner(setup)
            self._resources.callback(self.processes.close)
            address = None
            if self.seed:  # the user's code may connect as it is imported
                database = self.seed.copy()
                scratch.callback(database.drop)
                address = database.address
            described = self.processes.describe(address)
            self.state_hash = described["state_hash"]
            self.files = [Path(file) for file in described["files"]] + _files_in(setup["mcp"] or [], setup["folders"])
            self._take_in(described)

    def _setup(self, folder: Path) -> Message:
        """What each process needs to know."""
        settings = self.settings
        folders = list(dict.fromkeys([str(folder), str(Path.cwd())]))
        seed_file = settings.database and settings.database.file_in(folder)
        return {
            "tools": settings.tools,
            "mcp": settings.mcp and _command(settings.mcp, folder),
            "state": settings.state,
            "put_row": settings.put_row,
            "refusals": settings.refusals,
            "folders": folders,
            "path": [*folders, *filter(None, sys.path)],
            "variable": settings.database and settings.database.env,
            "seed_file": seed_file and str(seed_file),
            "scratch": self.seed and self.seed.scratch and str(self.seed.scratch),
        }

    def _take_in(self, described: Message) -> None:
        self.rows: dict[str, dict[str, Row]] = {}
        tables = {}
        in_database = self.seed.tables if self.seed else {}
        for name, table in in_database.items():
            self.rows[name] = table.rows
            tables[name] = BackendTableRecord(key=table.key, columns=table.columns)
        for name, rows in (described["tables"] or {}).items():
            if name in tables:
                raise ProcessFailed(f'its database and its state both have a table "{name}".\nRename one.', "state")
            self.rows[name] = plain(rows)
            tables[name] = BackendTableRecord(key=_key_field(self.rows[name]))
        self.record = BackendRecord(
            code=_hash(code_hash(*self.files), _behaviour(self.settings)),
            seed=_hash(self.seed and self.seed.hash, self.state_hash),
            tools=[tool_record(tool) for tool in described["tools"]],
            tables=tables,
        )

    @contextmanager
    def _blaming(self, domain: Domain, key: str) -> Iterator[None]:
        """Place an error at its line under `backend`."""
        try:
            yield
        except SandtableError as error:
            cause = self.without_secrets(str(error))
            raise domain.backend_error(getattr(error, "key", None) or key, cause) from None

    def without_secrets(self, text: str) -> str:
        return redact(text, self.seed.secrets if self.seed else ())

    def copy(self) -> "_TrialCopy":
        return _TrialCopy(self)

    def why_seed_is_stale(self) -> str | None:
        if self.state_differs:
            return _STATE_DIFFERS
        if self.settings.database and self.seed and self.seed.has_changed():
            return f"its seed, {self.settings.database.public_seed}, has changed since the run began"
        return None


class _TrialCopy:
    """One trial's process and database. They are made on first use."""

    def __init__(self, backend: OwnBackend) -> None:
        self._backend = backend
        self._timeout = backend.settings.timeout
        self._process: Process | None = None
        self._database: DatabaseCopy | None = None
        self._is_closed = False
        self._in_use = threading.Lock()

    def put(self, writes: Sequence[Write]) -> list[RowState]:
        tables = self._backend.seed.tables if self._backend.seed else {}
        in_database = [write for write in writes if write.table in tables]
        in_state = [(write.table, write.key, write.after) for write in writes if write.table not in tables]
        with self._using("The back end could not be set up"):
            process = self._process or self._begin()
            if self._database and in_database:
                self._database.write(in_database)
            reply = process.ask(self._timeout, do="put", rows=in_state) if in_state else {}
            return self._changed_rows(reply)

    def call(self, tool: str, args: Mapping[str, Any]) -> tuple[ToolResult, list[RowState]]:
        assert self._process is not None
        with self._using(f"The back end's tool {tool} is broken"):
            reply = self._process.ask(self._timeout, do="call", tool=tool, args=dict(args), is_look_up=is_look_up(tool))
            rows = self._changed_rows(reply)
            if "error" in reply:
                error = self._backend.without_secrets(plain(reply["error"]))
                return ToolResult(ok=False, error=error, status=reply["status"]), rows
            return ToolResult(True, self._without_password(plain(reply["result"]))), rows

    @contextmanager
    def _using(self, failure: str) -> Iterator[None]:
        with self._in_use:
            try:
                if self._is_closed:
                    raise DomainBug("the trial has ended.")
                yield
            except (DomainBug, OSError, ValueError) as error:
                cause = self._backend.without_secrets(str(error))
                joint = "\n" if cause.startswith("Traceback") else " "
                raise DomainBug(f"{failure}:{joint}{cause}") from None

    def _begin(self) -> Process:
        backend = self._backend
        self._process = backend.processes.start()  # first, so that it forks while the database is copied
        if backend.seed:
            self._database = backend.seed.copy()
        address = self._database and self._database.address
        reply = self._process.ask(SECONDS_TO_LOAD, do="begin", database=address, state_hash=backend.state_hash)
        if reply["state_differs"]:
            backend.state_differs = True
            raise DomainBug(f"{_STATE_DIFFERS}.")
        return self._process

    def _changed_rows(self, reply: Message) -> list[RowState]:
        rows = [RowState(*plain(row)) for row in reply.get("rows", ())]
        if new := {row.table for row in rows} - self._backend.rows.keys():
            raise DomainBug(f'its state has a new table, "{min(new)}".\nHave it there from the start, even empty.')
        if self._database:
            rows += self._database.changed_rows()
        return rows

    def _without_password(self, result: Any) -> Any:
        """A tool may well report the URL that it is connected to."""
        if not self._backend.seed or not self._backend.seed.secrets:
            return result
        text = json.dumps(result)
        for secret in self._backend.seed.secrets:
            escaped = json.dumps(secret)[1:-1]
            text = text.replace(f":{escaped}@", "@").replace(f"password={escaped}", "password=")
        return json.loads(text)

    def close(self) -> None:
        self._is_closed = True
        if self._process:
            self._process.end()  # which frees a call that is waiting for it
        with self._in_use:
            if self._process:
                self._process.close()
            if self._database:
                self._database.drop()
                self._database = None


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _behaviour(settings: Backend) -> Any:
    """The settings that could change what a call does. The seed's address is not one, and may hold a password."""
    return settings.model_dump(exclude={"database", "timeout"}, exclude_defaults=True)


def _key_field(rows: dict[str, Row]) -> str:
    """The field in which every row holds its own key, or else `id`."""
    first = next(iter(rows.values()), {})
    for name in first:
        if all(as_text(row.get(name)) == key for key, row in rows.items()):
            return name
    return "id"


def _command(words: list[str], folder: Path) -> list[str]:
    """An MCP server's command, in which `python` is this Python and a file may be in the domain's folder."""
    command = [str(folder / word) if "." in word and (folder / word).is_file() else word for word in words]
    if command[0] in ("python", "python3"):
        command[0] = sys.executable
    return command


def _files_in(command: list[str], folders: list[str]) -> list[Path]:
    """The scripts that a command names, and the user's module that it runs with `-m`."""
    scripts = [Path(word) for word in command[1:] if word.endswith((".py", ".js", ".mjs", ".ts"))]
    files = [script.resolve() for script in scripts if script.is_file()]
    if "-m" in command[:-1]:
        places = folders
        for name in [*command[command.index("-m") + 1].split("."), "__main__"]:
            spec = PathFinder.find_spec(name, places)
            if spec is None:
                break
            if spec.origin:
                files.append(Path(spec.origin))
            places = list(spec.submodule_search_locations or ())
    return files
