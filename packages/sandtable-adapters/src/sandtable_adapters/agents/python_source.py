"""Finding a Python agent: in a file, in a module, or among a domain's scripted agents."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from sandtable_adapters.agents.frameworks import adapt
from sandtable_engine.loading import import_file, prepare_imports, users_traceback
from sandtable_engine.players import AgentPlayer, Options, is_agent_class, python_agent
from sandtable_engine.redaction import redact
from sandtable_spec import SandtableError
from sandtable_spec.files import did_you_mean
from sandtable_spec.start_folder import fixed


def python(name: str, options: Options) -> AgentPlayer:
    """The Python agent named as `path/agent.py`, `path/agent.py:Name` or `package.module:Name`."""
    source, attribute = _split(name)
    if not source:
        raise SandtableError(f'"{name}" names no Python agent. Write path/agent.py[:Name] or package.module:Name.')
    # As `python -m` would: the project that the user stands in need not be installed.
    here = str(fixed(".").resolve())
    if here not in sys.path and not source_file(name):
        sys.path.insert(0, here)
    # Last, so that a domain's agents.py does not hide the package of that name.
    folders = [here, str(fixed(options.domain_folder or ".").resolve())]
    sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    if path := source_file(name):
        module = import_file(path)
        name = redact(Path(source).as_posix()) + name.removeprefix(source)
    else:
        module = _import_module(source)
    if attribute:
        factory = _named(module, attribute, source)
    else:
        factory = _only_agent(module, source)
    file = getattr(module, "__file__", None)
    player = python_agent(factory, name, file=Path(file) if file else None, timeout=options.timeout)
    if not (path and file):
        return player

    async def check() -> None:
        prepare_imports(Path(file))  # another agent of a leaderboard may have been loaded or played since

    return replace(player, check=check)


def _split(name: str) -> tuple[str, str]:
    """The file or module, and the name in it, which may be empty."""
    if name.lower().endswith(".py"):
        return name, ""
    source, _, attribute = name.rpartition(":")
    return source, attribute


def source_file(name: str) -> Path | None:
    """The file of an agent that is named by its path."""
    source, _ = _split(name)
    if source.lower().endswith(".py") and "://" not in source:
        return Path(source).expanduser()
    return None


def scripted(name: str, options: Options) -> AgentPlayer:
    """One of the `AGENTS` in the domain's agents.py or, if it has no such file, in one of `scripted_folders`."""
    file = (options.domain_folder or Path()) / "agents.py"
    if not file.is_file():
        others = (folder / "agents.py" for folder in options.scripted_folders)
        file = next((other for other in others if other.is_file() and name in import_file(other).AGENTS), file)
    how = 'List them there, as in AGENTS = {"careful": Careful}.'
    if not file.is_file():
        raise SandtableError(f"This domain has no scripted agents, since there is no {file}. {how}")
    agents = getattr(import_file(file), "AGENTS", None)
    if not isinstance(agents, dict) or not agents:
        raise SandtableError(f"{file} names no scripted agents. {how}")
    if name not in agents:
        known = ", ".join(f"scripted:{known}" for known in agents)
        raise SandtableError(f'{file} has no scripted agent "{name}". It has {known}.')
    return python_agent(agents[name], f"scripted:{name}", file=file, timeout=options.timeout)


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit, GeneratorExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise SandtableError(
                f'There is no module "{name}" in this folder, in the domain\'s, or among those installed.'
            ) from None
        raise SandtableError(f"{name} failed while loading:\n{users_traceback(error)}") from None


def _named(module: ModuleType, attribute: str, source: str) -> Any:
    if not hasattr(module, attribute):
        hint = did_you_mean(attribute, _defined_in(module)) or ""
        raise SandtableError(f'{source} has nothing named "{attribute}". {hint}'.rstrip())
    return getattr(module, attribute)


def _only_agent(module: ModuleType, source: str) -> Any:
    """The file's own `Agent`, else its one agent class. An `Agent` that it imports may be only a base class."""
    own = _defined_in(module)
    classes = [name for name, value in own.items() if is_agent_class(value)]
    if "Agent" in own or (not classes and is_agent_class(getattr(module, "Agent", None))):
        return module.Agent
    if len(classes) == 1:
        return own[classes[0]]
    if built := [name for name, value in vars(module).items() if adapt(value)]:
        raise SandtableError(f"Name the agent in {source}: {' or '.join(f'{source}:{name}' for name in built)}")
    if classes:
        raise SandtableError(f"{source} has several agents: {', '.join(classes)}. Name one: {source}:{classes[0]}")
    raise SandtableError(
        f"{source} defines no class with a `reply(self, message)` method. Add one, or name a function that "
        f"takes the trial and returns an agent: {source}:make_agent"
    )


def _defined_in(module: ModuleType) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    }
