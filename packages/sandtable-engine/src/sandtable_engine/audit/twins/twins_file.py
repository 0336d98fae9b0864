"""The tasks file that twins are written to. It is only ever added to, so a person's edits stay as they are."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sandtable_engine.audit.twins.parent import TaskData, Twin
from sandtable_spec import SandtableError
from sandtable_spec.errors import InputError, Problem
from sandtable_spec.files import Folded, Noted, atomic_write, list_lines, parse_yaml, read_text
from sandtable_spec.start_folder import fixed

_HEADING = """\
# Twins of the domain's tasks. Each is pending until someone has read it.
# Edit them freely: expanding again only adds what is missing. To keep one from coming back, comment it out.
"""
_COMMENTED_OUT = re.compile(r"""^[ \t]*#[ \t#]*- id: ["']?([^\s"']+)""", re.MULTILINE)
_FIRST_ITEM = re.compile(r"^( *)-(?: |$)", re.MULTILINE)
_EMPTY_LIST = re.compile(rb"^(\xef\xbb\xbf)?\[ *\] *", re.MULTILINE)


class TwinsFile:
    """A tasks file, which need not exist yet."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() not in (".yaml", ".yml"):
            raise SandtableError(f"{path} is not a YAML file.\n  Give a name that ends in .yaml, such as twins.yaml.")
        self._text = read_text(path) if fixed(path).exists() else ""
        self.tasks = self._tasks_in(self._text)
        self.commented_out = set(_COMMENTED_OUT.findall(self._text))

    def _tasks_in(self, text: str) -> list[TaskData]:
        tasks = parse_yaml(text, str(self.path)).data or []
        if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
            fix = "Name a tasks file, or a new file."
            raise InputError(
                [Problem(str(self.path), 1, "this file is not a list of tasks, so twins cannot be added to it.", fix)]
            )
        return tasks

    def add(self, twins: Sequence[Twin]) -> None:
        first_item = _FIRST_ITEM.search(self._text)
        lines = list_lines(map(_laid_out, twins), first_item[1] if first_item else "")
        added = "\n" + "\n".join(lines) + "\n"
        old = fixed(self.path).read_bytes() if self._text else _HEADING.encode()
        if self.tasks:
            self._check_it_can_follow(lines[0], first_item is not None)
        else:
            old = _EMPTY_LIST.sub(b"", old)
        if not old.endswith(b"\n"):
            added = "\n" + added
        if b"\r\n" in old:
            added = added.replace("\n", "\r\n")
        with atomic_write(self.path) as file:
            file.write(old + added.encode())

    def _check_it_can_follow(self, first_line: str, has_dashes: bool) -> None:
        """Refuse a file, such as one in brackets, that would not read as a longer list with an item after it."""
        indent = first_line[: len(first_line) - len(first_line.lstrip())]
        try:
            can_follow = has_dashes and len(self._tasks_in(f"{self._text}\n{indent}- id: new\n")) > len(self.tasks)
        except InputError:
            can_follow = False
        if not can_follow:
            fix = 'Write each task behind a "- " with nothing after the last, or name a new file.'
            raise InputError([Problem(str(self.path), 1, "twins cannot be added to the end of this file.", fix)])


def _laid_out(twin: Twin) -> Noted:
    """A twin with a line for each key of its caller and of its expectations, as people write tasks."""
    data: dict[str, Any] = dict(twin.data)
    data["description"] = Folded(data["description"])
    data["user"] = Noted(data["user"] | {"instructions": Folded(data["user"]["instructions"])})
    data["expect"] = Noted(data["expect"])
    return Noted(data, twin.notes)
