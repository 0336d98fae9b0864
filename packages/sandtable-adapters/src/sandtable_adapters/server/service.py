"""`serve`, put together: a domain's world kept up for conversations that another system drives."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from sandtable_adapters.server.app import WorldApp
from sandtable_adapters.server.guard import LOOPBACK, Guard
from sandtable_adapters.server.listener import Listener
from sandtable_adapters.server.recording import Recording
from sandtable_adapters.server.session_manager import SessionManager
from sandtable_engine.no_task import with_no_task
from sandtable_engine.runs import RunFolder, default_folder, manifest
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain
from sandtable_spec.results import Results, Trial
from sandtable_spec.settings import setting


class Service:
    """A context manager that serves while it is open. Leaving it saves the run, and sets `results` if there is one."""

    def __init__(
        self,
        domain: Domain,
        out: Path | None = None,
        *,
        task: str | None = None,
        host: str = LOOPBACK,
        port: int = 4010,
        token: str | None = None,
        label: str = "external",
        idle_timeout: float = 30,
        on_trial: Callable[[Trial], None] = lambda trial: None,
        on_notice: Callable[[str], None] = lambda text: None,
    ) -> None:
        if not idle_timeout >= 0:
            raise SandtableError(
                f"{setting('idle_timeout')} must be some minutes, or 0 for no limit, not {idle_timeout:g}."
            )
        compiled = CompiledDomain(with_no_task(domain))
        empty = manifest(compiled, compiled.domain.tasks, agent=label, user="external", k=1)
        self.folder = RunFolder(out or default_folder(empty))
        self._recording = Recording(domain, empty, self.folder, on_notice)
        default_task = None if task is None else compiled.task(task).id
        self._manager = SessionManager(compiled, self._recording, default_task, idle_timeout, on_trial)
        self._compiled = compiled
        self._address = (host, port)
        guard = Guard(host, token)
        self._app = WorldApp(compiled, self._manager.sessions, guard, self._manager)
        self.token = guard.token
        self.url = ""
        self.results: Results | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.callback(self._compiled.close)
            self._listener = Listener(*self._address)
            stack.callback(self._listener.stop)
            stack.enter_context(self.folder)
            self._listener.start(self._app, self._manager.end_idle_sessions)
            self.url = self._listener.url
            self._held = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        with self._held:
            self._listener.stop()
            self._manager.end_all()
            self.results = self._recording.save()
