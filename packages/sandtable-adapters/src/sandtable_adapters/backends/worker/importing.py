"""Importing the user's code, and telling it from the libraries that it uses."""

import importlib
import os
import sys
import sysconfig
import threading
import zlib
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from sandtable_adapters.backends.worker.errors import Misconfigured

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_OURS = str(Path(__file__).parents[2])
_OPEN_FILES = Path("/proc/self/fd")
_path_stats = SourceFileLoader.path_stats


def is_own(file: str | None) -> bool:
    """Whether a module's file is the user's, and not a library's."""
    if not file or file.startswith((_STANDARD_LIBRARY, _OURS, "<")):
        return False
    return "site-packages" not in file and "dist-packages" not in file


def _stats_by_content(loader: SourceFileLoader, path: str) -> Any:
    if not is_own(path):
        return _path_stats(loader, path)
    source = loader.get_data(path)
    return {"mtime": zlib.crc32(source), "size": len(source)}


def search_in(path: list[str]) -> None:
    """Look for modules in these folders, and never take stale bytecode for one of the user's."""
    sys.path[:] = path
    # The cache goes by the second and the size, so it misses a quick edit such as 2 to 0.
    SourceFileLoader.path_stats = _stats_by_content  # type: ignore[method-assign, assignment]


def module_name(reference: str) -> str:
    """The module in `package.module:name`, which may also be written `package/module.py:name`."""
    return reference.partition(":")[0].removeprefix("./").removesuffix(".py").replace("/", ".")


def import_module(reference: str, key: str) -> ModuleType:
    """The module that a reference under the domain's `backend.<key>` names."""
    name = module_name(reference)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # it is there, and lacks something that it imports
        advice = "Modules are looked for in the domain's folder and the current one."
        raise Misconfigured(f'there is no module "{error.name}".\n{advice}', key) from None


class Imported(NamedTuple):
    """What loading a back end imported."""

    own_files: list[str]
    libraries: list[str]


class Snapshot:
    """This process's modules, threads and open files, before the back end is loaded."""

    def __init__(self) -> None:
        self._modules = set(sys.modules)
        self._held = _held()

    def holds_more(self) -> bool:
        """Whether a thread or a file, such as a connection, has been opened since. Forks could not each have it."""
        return _held() != self._held

    def imported_since(self, references: Iterable[str], also_own: Iterable[str]) -> Imported:
        """The new modules. The packages that `references` and `also_own` name are the user's, even if installed."""
        own_packages = {name.partition(".")[0] for name in (*map(module_name, references), *also_own)}
        imported = Imported([], [])
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if name in self._modules or not isinstance(file, str):
                continue
            if is_own(file) or name.partition(".")[0] in own_packages:
                imported.own_files.append(os.path.abspath(file))  # noqa: PTH100
            else:
                imported.libraries.append(name)
        return imported


def _held() -> tuple[int, int]:
    files = len(list(_OPEN_FILES.iterdir())) if _OPEN_FILES.is_dir() else 0
    return threading.active_count(), files
