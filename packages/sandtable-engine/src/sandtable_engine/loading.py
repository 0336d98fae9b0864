"""Importing a user's Python file: a domain's handlers, or an agent."""

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from sandtable_spec import SandtableError


def import_file(path: Path) -> ModuleType:
    """Import a Python file, or return its module if it is unchanged since. It can import the modules beside it."""
    path = path.resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise SandtableError(f"Cannot read {path}: {error.strerror}.") from None
    name = f"_sandtable_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise SandtableError(f"{path} is not a Python file.")
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:
        # Not through the loader: its bytecode cache misses an edit made within the same second.
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise SandtableError(f"{path} failed while loading:\n{users_traceback(error)}") from None
    return module


def users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("sandtable_engine", "asyncio")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
