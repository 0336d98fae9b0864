"""Importing a user's Python file: a domain's handlers, or an agent."""

import contextlib
import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from sandtable_engine.own_code import own_sources
from sandtable_spec import SandtableError
from sandtable_spec.start_folder import fixed

_PREFIX = "_sandtable_"
_loaded: dict[str, tuple[Path, bytes]] = {}
"""The user's modules that were first imported for such a file, by name: where each is, and its source then."""


def import_function(name: str, folder: Path, params: str) -> Callable[..., Any]:
    """The function that a domain names as `tools.py:refund`. `params` are those to show if it is no plain function."""
    file, _, attribute = name.rpartition(":")
    function: Callable[..., Any] | None = getattr(import_file(folder / file), attribute, None)
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise SandtableError(f"{name} must be a plain function: def {attribute}({params}).")
    return function


def import_file(path: Path) -> ModuleType:
    """Import a Python file, or return its module if it and its imports are unchanged since.

    It can import the modules beside it.
    """
    path = fixed(path).resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise SandtableError(f"Cannot read {path}: {error.strerror}.") from None
    sources = own_sources(path)
    _prepare(path, sources)
    version = hashlib.sha256(b"\0".join([bytes(path), *sorted(sources.values())]))
    name = f"{_PREFIX}{version.hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise SandtableError(f"{path} is not a Python file.")
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        # Not through the loader: its bytecode cache misses an edit made within the same second.
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit, GeneratorExit) as error:
        del sys.modules[name]
        raise SandtableError(f"{path} failed while loading:\n{users_traceback(error)}") from None
    return module


def prepare_imports(path: Path) -> None:
    """See to it that a file's imports find the modules beside it, as they are now.

    Python imports a name once. After an edit, or with two agents that each have a `prompts.py`, the code that ran would
    not be the code that is hashed.
    """
    path = fixed(path).resolve()
    _prepare(path, own_sources(path))


def _prepare(path: Path, sources: dict[Path, bytes]) -> None:
    if str(path.parent) in sys.path:
        sys.path.remove(str(path.parent))
    sys.path.insert(0, str(path.parent))
    wanted = {}
    for file, source in sources.items():
        if file.suffix == ".py" and file != path and file.is_relative_to(path.parent):
            name = ".".join(file.relative_to(path.parent).with_suffix("").parts).removesuffix(".__init__")
            wanted[name] = (file, source)
    if any(_loaded.get(name, now) != now for name, now in wanted.items() if name in sys.modules):
        for name in [name for name in sys.modules if name.startswith(_PREFIX)]:
            del sys.modules[name]
        for name, (file, _) in _loaded.items():
            sys.modules.pop(name, None)
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
        importlib.invalidate_caches()
    _loaded.update((name, now) for name, now in wanted.items() if name not in sys.modules)


def users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("sandtable_engine", "asyncio")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
