"""The files that a domain's `tasks` list names, one by one or by glob."""

import os
import re
from pathlib import Path
from typing import Any

from sandtable_spec.domain.includes import fix_for_missing, named_files
from sandtable_spec.language import NotationError

_YAML = (".yaml", ".yml")


def _is_glob(name: str, folder: Path) -> bool:
    """Whether a name is a pattern. A file that really has a bracket in its name is not one."""
    return bool(re.search(r"[*?\[]", name)) and not os.path.isfile(folder / name)  # noqa: PTH113


def list_lone_glob(data: dict[str, Any], folder: Path) -> None:
    """Turn `tasks: tasks/*.yaml` into a list of one entry, in place."""
    tasks = data.get("tasks")
    if isinstance(tasks, str) and _is_glob(tasks, folder):
        data["tasks"] = [tasks]


class TaskFiles:
    """Finds a domain's tasks files, each once however many entries name it."""

    def __init__(self, domain_file: Path, written: dict[str, Any]) -> None:
        """`written` is the domain's data before any file is read into it."""
        self._folder = domain_file.parent
        # A glob such as `*.yaml` passes over the domain's other files.
        others = [domain_file, *named_files(written, self._folder)]
        self._others = {os.path.realpath(path) for path in others}
        self._found: set[Path] = set()

    def named_by(self, entry: str) -> list[Path]:
        """The files that an entry adds, in the order of their names. Raises NotationError if it names none."""
        name = entry.strip().replace("\\", "/")
        if Path(name).is_absolute():
            raise NotationError(f'"{name}" is an absolute path.', "Give the path from the domain's folder.")
        paths = self._matches(name) if _is_glob(name, self._folder) else [self._file(name)]
        new = []
        for path in paths:
            if path.resolve() not in self._found:
                self._found.add(path.resolve())
                new.append(path)
        return new

    def _file(self, name: str) -> Path:
        path = self._folder / name
        if name and os.path.isdir(path):  # noqa: PTH112 - unlike Path's, this is False for a name that is too long
            raise NotationError(f'"{name}" is a folder.', f"Write {name.rstrip('/')}/*.yaml for the files in it.")
        if not name.lower().endswith(_YAML):
            fix = 'Name a .yaml file, or write a task as a map with an "id".'
            raise NotationError(f'"{name}" is neither a task nor a YAML file.', fix)
        if not os.path.isfile(path):  # noqa: PTH113
            raise NotationError(f'the file "{name}" does not exist.', fix_for_missing(path))
        return path

    def _matches(self, pattern: str) -> list[Path]:
        try:
            found = sorted(self._folder.glob(pattern), key=Path.as_posix)
        except (ValueError, OSError):
            raise NotationError(f'"{pattern}" is not a glob.', "Write tasks/*.yaml or tasks/**/*.yaml.") from None
        paths = [path for path in found if self._holds_tasks(path)]
        if not paths:
            raise NotationError(f'"{pattern}" matches no tasks file.', "Correct it, or remove it until there is one.")
        return paths

    def _holds_tasks(self, path: Path) -> bool:
        # Editors and macOS leave hidden copies beside a file.
        if path.name.startswith(".") or path.suffix.lower() not in _YAML:
            return False
        return path.is_file() and os.path.realpath(path) not in self._others
