"""The user's own Python code: a file, every module of theirs that it imports, and the prompts that those read.

Imports are read from the source, and nothing is run. So one inside a function counts before that function is called,
and the answer does not depend on what this process has imported already.
"""

import ast
import hashlib
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

_OUR_PACKAGES = re.compile(r"sandtable_(spec|engine|adapters|report|cli|pytest)")
_IMPORTS_BY_NAME = ("import_module", "__import__", "run_module")
_IMPORTS_BY_PATH = ("spec_from_file_location", "SourceFileLoader", "run_path")
_READS = ("read_text", "read_bytes", "open")
_WRITES = ("write_text", "write_bytes", "touch", "unlink")
_WORTH_READING_CALLS = re.compile("|".join([*_IMPORTS_BY_NAME, *_IMPORTS_BY_PATH, *_READS, r"sys\.path"]).encode())
_PROMPTS_AND_SETTINGS = (
    ".md",
    ".txt",
    ".prompt",
    ".j2",
    ".jinja",
    ".jinja2",
    ".json",
    ".yaml",
    ".yml",
    ".toml",
    ".csv",
)
# A script that defines an agent may read these too, and they change for reasons that are no change to the agent.
_OUR_FILES = ("results.json", "leaderboard.json", "sandtable.yaml", "summary.md")
_ANY_MODULE = "?"


def code_hash(*files: Path) -> str:
    """A hash of these Python files and of the user's own modules that they import, however indirectly.

    It covers a prompt or a settings file that they read by a written-out name. Installed libraries are left out.
    It is the same wherever the files lie, and whatever their line ends.
    """
    given = {file.resolve() for file in files}
    hashes = []
    for path, source in own_sources(*files).items():
        name = b"" if path in given else os.fsencode(path.name)
        hashes.append(hashlib.sha256(name + b"\0" + source).digest())
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()[:16]


def own_sources(*files: Path) -> dict[Path, bytes]:
    """The source of each file that `code_hash` covers, by its full path."""
    pending = [file.resolve() for file in files]
    finder = _Finder(pending)
    for file in list(pending):
        pending.extend(_enclosing_packages(file))
    sources: dict[Path, bytes] = {}
    while pending:
        path = pending.pop()
        if path in sources:
            continue
        try:
            source = path.read_bytes()
        except OSError:  # whoever imports it reports that
            continue
        sources[path] = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        if path.suffix not in _PROMPTS_AND_SETTINGS:
            pending.extend(finder.imported_by(path, _imports_in(source)))
    return sources


@dataclass
class _Imports:
    """What one file's source says that it imports."""

    modules: set[str] = field(default_factory=set)
    """Dotted names. A relative one starts with dots, and one that is worked out in play ends in `_ANY_MODULE`."""
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """Those that it adds to `sys.path`."""
    paths_read: set[str] = field(default_factory=set)
    paths_written: set[str] = field(default_factory=set)

    def add_call(self, call: ast.Call, variables: dict[str, ast.expr]) -> None:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        if name in _IMPORTS_BY_NAME and call.args:
            self.modules.add(_module_named_by(call.args[0]))
        elif name in _IMPORTS_BY_PATH and call.args:
            self.files.add(_path_in(call.args[-1], variables))
        elif name in ("insert", "append") and ast.unparse(call.func).startswith("sys.path."):
            self.folders.add(_path_in(call, variables))
        elif name in _READS or name in _WRITES:
            self._add_file_use(name, call, variables)

    def _add_file_use(self, name: str, call: ast.Call, variables: dict[str, ast.expr]) -> None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
        if isinstance(call.func, ast.Attribute):
            arguments.insert(0, call.func.value)
        if not arguments:
            return
        modes = [str(mode.value) for mode in arguments[1:2] if name == "open" and isinstance(mode, ast.Constant)]
        if name in _WRITES or set("".join(modes)) & set("wax+"):
            self.paths_written.add(_path_in(arguments[0], variables))
        else:
            self.paths_read.add(_path_in(arguments[0], variables))


@lru_cache(maxsize=4096)
def _imports_in(source: bytes) -> _Imports:
    imports = _Imports()
    try:
        with warnings.catch_warnings(action="ignore"):
            pending: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return imports
    calls = []
    variables = {}
    reads_calls = bool(_WORTH_READING_CALLS.search(source))  # expressions are most of a tree
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            imports.modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level
            if node.module:
                package += f"{node.module}."
            imports.modules.update(package + alias.name.replace("*", _ANY_MODULE) for alias in node.names)
        elif isinstance(node, ast.Call):
            calls.append(node)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            variables[node.targets[0].id] = node.value
        pending.extend(child for child in ast.iter_child_nodes(node) if reads_calls or not isinstance(child, ast.expr))
    for call in calls:
        imports.add_call(call, variables)
    return imports


def _module_named_by(argument: ast.expr) -> str:
    """`"tools.refund"` names that module, and `f"tools.{name}"` any module of that package."""
    if isinstance(argument, ast.Constant):
        return str(argument.value)
    if isinstance(argument, ast.JoinedStr) and argument.values:
        argument = argument.values[0]
    elif isinstance(argument, ast.BinOp):
        argument = argument.left
    if isinstance(argument, ast.Constant):
        package, dot, _ = str(argument.value).rpartition(".")
        return package + dot + _ANY_MODULE
    return _ANY_MODULE


def _path_in(expression: ast.AST, variables: dict[str, ast.expr], depth: int = 8) -> str:
    """The written-out part of a path: `HERE / "lib" / "rules.py"` gives `lib/rules.py`."""
    if isinstance(expression, ast.Constant) and isinstance(expression.value, str):
        return expression.value
    if depth == 0:
        return ""
    if isinstance(expression, ast.Name) and expression.id in variables:
        return _path_in(variables[expression.id], variables, depth - 1)
    parts = [_path_in(child, variables, depth - 1) for child in ast.iter_child_nodes(expression)]
    return "/".join(filter(None, parts))


class _Finder:
    """Finds the files behind imports as Python would, but with no package's `__init__.py` run."""

    def __init__(self, roots: list[Path]) -> None:
        self._folders = [root.parent for root in roots] + [_top_folder(root) for root in roots]
        # An agent that is itself installed still owns the rest of its package.
        self._own_packages = {package.parent for root in roots for package in _enclosing_packages(root)}
        self._modules_seen: set[str] = set()
        self._files_seen: set[Path] = set()
        self._top_level: dict[tuple[str, tuple[Path, ...]], list[Path]] = {}

    def imported_by(self, file: Path, imports: _Imports) -> list[Path]:
        """The files that this one brings in, less those that were found before."""
        new = set(self._candidates(file, imports)) - self._files_seen
        self._files_seen |= new
        return [path.resolve() for path in new]

    def _candidates(self, file: Path, imports: _Imports) -> Iterator[Path]:
        for name in imports.files:
            yield from (path for path in _near(file, name) if path.suffix == ".py")
        for name in imports.paths_read - imports.paths_written:
            if name.endswith(_PROMPTS_AND_SETTINGS) and not name.endswith(_OUR_FILES) and not Path(name).is_absolute():
                yield from _near(file, name)[:1]
        added = [folder for name in sorted(imports.folders) for folder in _near(file, name)]
        for module in imports.modules:
            name = module.lstrip(".")
            parts = name.split(".")
            if level := len(module) - len(name):
                packages = file.parents[level - 1 : level]
                yield from _files_along(packages, ["__init__"])
                yield from _files_along(packages, parts)
            elif parts[0] == _ANY_MODULE:
                yield from _files_along([file.parent], parts)
            elif added or module not in self._modules_seen:
                self._modules_seen.add(module)
                key = (parts[0], tuple(added))
                if key not in self._top_level:
                    self._top_level[key] = self._holding(parts[0], [*added, *self._folders])
                yield from _files_along(self._top_level[key], parts)

    def _holding(self, name: str, folders: list[Path]) -> list[Path]:
        """The folders that hold a top-level module or package, or none if it is not the user's."""
        if _OUR_PACKAGES.fullmatch(name):
            return []
        own = [folder for folder in folders if folder / name in self._own_packages or not _is_installed(folder)]
        if holding := [folder for folder in dict.fromkeys(own) if any(_files_along([folder], [name]))]:
            return holding
        elsewhere = [folder for folder in _on_the_path(name) if not _is_installed(folder)]
        # A folder with no `__init__.py` is a package too.
        return list(dict.fromkeys(own + elsewhere))


def _files_along(folders: Iterable[Path], parts: list[str]) -> Iterator[Path]:
    """The files that importing a dotted name runs: each package's `__init__.py`, and the module."""
    for folder in folders:
        for part in parts:
            if part == _ANY_MODULE:
                yield from folder.glob("*.py")
                yield from folder.glob("*/__init__.py")
                break
            yield from filter(os.path.isfile, (folder / f"{part}.py", folder / part / "__init__.py"))
            folder /= part


def _on_the_path(name: str) -> list[Path]:
    """The folders in which this process would find a top-level module or package."""
    if name in sys.stdlib_module_names or name == "__main__":
        return []
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(place).resolve().parent for place in places if place]


def _is_installed(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def _enclosing_packages(file: Path) -> Iterator[Path]:
    """The `__init__.py` of each package that a file is in, innermost first."""
    for folder in file.parents:
        if _OUR_PACKAGES.fullmatch(folder.name) or not (folder / "__init__.py").is_file():
            return
        yield folder / "__init__.py"


def _top_folder(file: Path) -> Path:
    packages = list(_enclosing_packages(file))
    if packages:
        return packages[-1].parent.parent
    return file.parent


def _near(file: Path, written: str) -> list[Path]:
    """What a path that is written in a file may mean: it starts from that file's folder, or from one just above."""
    return [folder / written for folder in file.parents[:3] if written and os.path.exists(folder / written)]  # noqa: PTH110
