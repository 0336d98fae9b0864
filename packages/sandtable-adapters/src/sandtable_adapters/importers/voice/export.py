"""The files of an export, and reading fields from them that may be missing, null or of another type."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandtable_adapters.importers.voice.secrets import without_secrets
from sandtable_adapters.tool_schemas.references import as_list, as_map
from sandtable_spec import InputError, Problem
from sandtable_spec.files import read_json
from sandtable_spec.settings import setting


def value_at(data: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        data = as_map(data).get(key)
    return data


def text_at(data: Any, *paths: str) -> str:
    """The first text at one of the paths that is not blank, or empty text."""
    for path in paths:
        value = value_at(data, path)
        if isinstance(value, str) and value.strip():
            return value
    return ""


def map_at(data: Any, path: str) -> dict[str, Any]:
    """The object at a path, or an empty one."""
    return as_map(value_at(data, path))


def maps_at(data: Any, path: str) -> list[dict[str, Any]]:
    """The objects in the list at a path."""
    return [item for item in as_list(value_at(data, path)) if isinstance(item, dict)]


def texts_at(data: Any, path: str) -> list[str]:
    """The texts in the list at a path, but for blank ones."""
    return [item for item in as_list(value_at(data, path)) if isinstance(item, str) and item.strip()]


@dataclass
class Entry:
    """One object of an export."""

    file: str
    """From the export's folder."""
    data: dict[str, Any]
    id: str = ""
    name: str = ""

    @property
    def label(self) -> str:
        if self.name and self.id:
            return f"{self.name} ({self.id})"
        return self.name or self.id or self.file


class Export:
    """The JSON of an export with its secrets taken out, and a record of what the import passes over."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.left_out: list[str] = []
        self.warnings: list[str] = []
        self.files = without_secrets(_read_files(source))
        """Each file's data, by its path from the export's folder."""

    def sort(self, kind_of: Callable[[dict[str, Any]], str | None], id_keys: dict[str, str]) -> dict[str, list[Entry]]:
        """The objects of each kind. `id_keys` has each kind, with the keys that may hold the id of such an object."""
        found: dict[str, dict[str | int, Entry]] = {kind: {} for kind in id_keys}
        for file, data in self.files.items():
            for kind, each in self._objects(file, data, kind_of):
                entry = Entry(file, each, text_at(each, *id_keys[kind].split()), text_at(each, "name", "agent_name"))
                # A list may hold every version of an object, and a folder may hold both the list and the object.
                key = entry.id or id(each)
                if key not in found[kind] or _version(entry) > _version(found[kind][key]):
                    found[kind][key] = entry
        return {kind: list(entries.values()) for kind, entries in found.items()}

    def _objects(
        self, file: str, data: Any, kind_of: Callable[[dict[str, Any]], str | None]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each known object, also inside a list or inside one page of an API's list."""
        lists = [value for value in as_map(data).values() if isinstance(value, list)]
        if isinstance(data, list):
            for item in data:
                yield from self._objects(file, item, kind_of)
        elif isinstance(data, dict) and (kind := kind_of(data)):
            yield kind, data
        elif len(lists) == 1:
            yield from self._objects(file, lists[0], kind_of)
        else:
            self.left_out.append(f"{file}: it holds something that is no agent, tool or test of this platform")

    def choose(self, agents: Sequence[Entry], wanted: str | None, how_to_export: str) -> Entry:
        """The only agent, or the one whose name or id is `wanted`."""
        if not agents:
            raise self.refusal("this export has no agent.", how_to_export)
        matches = list(agents)
        if wanted is not None:
            matches = [agent for agent in agents if wanted in (agent.id, agent.name)]
            matches = matches or [agent for agent in agents if agent.name.casefold() == wanted.strip().casefold()]
        if len(matches) == 1:
            return matches[0]
        listed = "".join(f"\n    {' '.join(agent.label.split())}" for agent in matches or agents)
        fix = f"Give one name or id with {setting('agent')}:{listed}"
        if matches:
            raise self.refusal(f"this export has {len(matches)} agents to choose from.", fix)
        raise self.refusal(f'this export has no agent called "{wanted}".', fix)

    def pick_tools(self, tools: Sequence[Entry], ids: Sequence[str]) -> list[Entry]:
        """The tools with these ids. The others, and the ids that no file has, are recorded as left out."""
        by_id = {tool.id: tool for tool in tools}
        wanted = dict.fromkeys(ids)
        for tool in tools:
            if tool.id not in wanted:
                self.left_out.append(f"the tool {tool.label} in {tool.file}: the agent does not use it")
        self.left_out += [f"the tool {each}: no file of the export has that id" for each in wanted if each not in by_id]
        return [by_id[each] for each in wanted if each in by_id]

    def skip_tool(self, name: str, kind: str) -> None:
        """Record a tool of a type that has no counterpart here."""
        self.left_out.append(f'the tool {name or kind}: the type "{kind}" cannot be imported')

    def refusal(self, message: str, fix: str) -> InputError:
        return InputError([Problem(str(self.source), None, message, fix)])


def _version(entry: Entry) -> float:
    version = entry.data.get("version")
    return version if isinstance(version, int | float) else 0


def _read_files(source: Path) -> dict[str, Any]:
    """Raises InputError with every file that is not JSON."""
    if not source.is_dir():
        return {source.name: read_json(source)}
    files = {}
    problems: list[Problem] = []
    for path in _json_files(source):
        try:
            files[path.relative_to(source).as_posix()] = read_json(path)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return files


def _json_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _json_files(path)
        elif path.suffix.lower() == ".json" and path.is_file():
            yield path
