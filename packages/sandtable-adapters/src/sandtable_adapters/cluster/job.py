"""All that a worker needs to make the same plan as ours, with no shared disk and its own credentials."""

import atexit
import secrets
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from sandtable_adapters.agents.python_source import source_file
from sandtable_adapters.cluster.backend_files import backend_files, on_worker
from sandtable_engine.players import Options, resolve_agent, resolve_caller
from sandtable_engine.runs import Plan, RunConfig
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError, __version__
from sandtable_spec.domain import Domain
from sandtable_spec.settings import current_flags

_PREFIX = "sandtable-job-"
_unpacking = threading.Lock()
_folders: dict[str, Path] = {}


class Side(NamedTuple):
    """An agent or a caller as it was named, for each worker to resolve."""

    spec: str
    options: Options


@dataclass(frozen=True)
class Job:
    """A run, in a form that can be pickled and sent to workers."""

    id: str
    version: str
    domain: Domain
    agent: Side
    caller: Side
    identities: tuple[dict[str, str], dict[str, str]]
    settings: RunConfig
    files: dict[str, bytes]
    """The Python files of the domain and the agent, under `domain/` and `agent/`."""
    flags: Mapping[str, str] | None
    """How a worker's messages are to spell settings."""

    @classmethod
    def of(cls, plan: Plan, agent: Side, caller: Side) -> Self:
        """The job for a plan, whose players were named as `agent` and `caller` say."""
        domain = plan.compiled.domain
        settings = plan.settings
        played = RunConfig(
            k=settings.k,
            tasks=settings.tasks,
            tags=settings.tags,
            start_from=settings.start_from,
            concurrency=settings.concurrency,
            max_turns=settings.max_turns,
            max_tool_rounds=settings.max_tool_rounds,
        )
        return cls(
            id=secrets.token_hex(8),
            version=__version__,
            domain=domain,
            agent=agent,
            caller=caller,
            identities=_identities(plan),
            settings=played,
            files=_files_to_send(plan.compiled, agent),
            flags=current_flags(),
        )

    def plan(self) -> Plan:
        """The plan as a worker makes it, with only the settings that playing needs."""
        if self.version != __version__:
            raise SandtableError(f"A worker has sandtable {__version__}, and this is {self.version}. Install the same.")
        with _unpacking:
            folder = self._unpacked()
            domain = on_worker(self.domain, folder / "domain")
            spec = self.agent.spec
            if file := source_file(spec):
                spec = str(folder / "agent" / file.name) + spec.rpartition(file.name)[2]
            agent = resolve_agent(spec, replace(self.agent.options, domain_folder=domain.folder))
            plan = Plan(domain, agent, resolve_caller(*self.caller), self.settings)
        for name, ours, theirs in zip(("agent", "caller"), self.identities, _identities(plan), strict=True):
            for key in ours.keys() | theirs.keys():
                here = ours.get(key)
                there = theirs.get(key)
                if here != there and key == "code":
                    raise SandtableError(
                        f"The modules that the {name} imports differ on a worker. Only the files and packages "
                        "beside it are sent: move the others there, or install the same ones on each worker."
                    )
                if here != there:
                    raise SandtableError(
                        f"The {name}'s {key} is {there} on a worker, and {here} here. Set it by its flag."
                    )
        return plan

    def _unpacked(self) -> Path:
        if self.id not in _folders:
            # A worker outlives its jobs, and an earlier one's helper modules must not stand in for this one's.
            for name, module in list(sys.modules.items()):
                if _PREFIX in str(getattr(module, "__dict__", {}).get("__file__")):
                    del sys.modules[name]
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
            _folders[self.id] = folder
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            for name, code in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(code)
        return _folders[self.id]


def _identities(plan: Plan) -> tuple[dict[str, str], dict[str, str]]:
    return dict(plan.agent.identity), dict(plan.caller.identity)


def _files_to_send(compiled: CompiledDomain, agent: Side) -> dict[str, bytes]:
    domain = compiled.domain
    functions = [*(tool.handler for tool in domain.tools if tool.handler), *domain.python_checks(domain.tasks)]
    files = {f"domain/{name}": content for name, content in backend_files(compiled).items()}
    for folder in {Path(), *(Path(function).parent for function in functions)}:
        for name, code in _python_files(domain.folder, folder):
            files[f"domain/{name}"] = code
    if agent_file := source_file(agent.spec):
        for name, code in _python_files(agent_file.parent, Path()):
            files[f"agent/{name}"] = code
    return files


def _python_files(root: Path, inner: Path) -> Iterator[tuple[str, bytes]]:
    """A folder's modules and packages. Nothing else leaves this machine: the folder may hold keys."""
    for path in (root / inner).iterdir():
        if path.suffix == ".py" and path.is_file():
            yield (inner / path.name).as_posix(), path.read_bytes()
        elif (path / "__init__.py").is_file():
            yield from _python_files(root, inner / path.name)
