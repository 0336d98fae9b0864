"""The files of a domain, edited together: nothing is written until all of it is known to be right."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from sandtable_adapters.importers.source_text import SourceText, value_of
from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.domain import Domain, TaskFiles, list_lone_glob, parse_domain
from sandtable_spec.files import atomic_write, flow, parse_yaml

LISTS = ("tools", "invariants", "judged", "personas", "tasks")


class DomainFiles:
    """A domain's main file and the files that hold its lists, with the edits that are not saved yet."""

    def __init__(self, file: Path, text: str | None = None) -> None:
        """The domain must be valid. `text` stands in for a file that is not written yet."""
        self.folder = file.parent
        self.main = SourceText(file, text)
        written = self._read(self.main)
        list_lone_glob(written, self.folder)
        self._included = {
            key: SourceText(self.folder / written[key].replace("\\", "/"))
            for key in (*LISTS, "defaults")
            if isinstance(written.get(key), str)
        }
        self._task_files = {source: self._read(source) for source in self._listed_task_files(written)}
        self._new_files: dict[str, str] = {}
        self.data: dict[str, Any] = written | {key: self._read(source) for key, source in self._included.items()}
        """With the edits so far, and with the lists that have files of their own filled in."""
        self._policy: str | None = None
        self.with_backend: Callable[[Domain], Domain] = lambda domain: domain
        """Joins a domain to its back end's tools and tables, if whoever edits has opened that."""

    @property
    def sources(self) -> list[SourceText]:
        return [*self._included.values(), *self._task_files, self.main]

    def _listed_task_files(self, written: dict[str, Any]) -> list[SourceText]:
        entries = written.get("tasks")
        if not isinstance(entries, list):
            return []
        files = TaskFiles(self.main.path, written)
        return [SourceText(path) for entry in entries if isinstance(entry, str) for path in files.named_by(entry)]

    def items(self, key: str) -> Iterator[tuple[dict[str, Any], SourceText, yaml.Node]]:
        """Each item of one of the lists, with the file and the node where it is written."""
        source = self._included.get(key, self.main)
        node = source.root
        if source is self.main:
            node = value_of(node, key)
        yield from _written_items(self.data.get(key), source, node)
        if key == "tasks":
            for source, data in self._task_files.items():
                yield from _written_items(data, source, source.root)

    def domain(self, **more: Sequence[Any]) -> Domain:
        """The domain as edited, with more items in its lists. Raises InputError if that is invalid."""
        data = dict(self.data)
        for key, items in more.items():
            data[key] = [*(data.get(key) or []), *items]
        if self._policy:
            data["policy"] = self._policy
        return self.with_backend(parse_domain(data, self.folder))

    def append(self, key: str, items: Sequence[Any], notes: Sequence[str] = ()) -> None:
        """Add items to one of the lists, and then notes as comments."""
        if not items and not notes:
            return
        source = self._included.get(key, self.main)
        is_lone_glob = (
            source is self.main and self.data.get(key) and isinstance(value_of(source.root, key), yaml.ScalarNode)
        )
        if is_lone_glob:
            assert source.root
            source.set_value(source.root, key, flow(self.data[key]))
        self.data[key] = [*(self.data.get(key) or []), *items] or None
        try:
            source.append(key if source is self.main else None, items, notes)
        except yaml.YAMLError:
            raise self._not_editable(source) from None

    def set_policy(self, text: str) -> Path:
        """Give the policy a file of its own, under a name that no other text has."""
        name = "policy.md"
        number = 1
        while not _is_free_for(self.folder / name, text.encode()):
            number += 1
            name = f"policy-{number}.md"
        self._new_files[name] = text
        self._policy = text
        self.data["policy"] = f"./{name}"
        assert self.main.root
        self.main.set_value(self.main.root, "policy", flow(self.data["policy"]))
        return self.folder / name

    def check(self) -> None:
        """Raise InputError unless the edited text means exactly the edited data. Aliases can make them differ."""
        for source in self.sources:
            if source.text == source.saved:
                continue
            own = [key for key, included in self._included.items() if included is source]
            try:
                found = self._read(source)
            except InputError:
                raise self._not_editable(source) from None
            if source in self._task_files:
                is_same = found == self._task_files[source]
            elif own:
                is_same = (found or None) == (self.data[own[0]] or None)
            else:
                list_lone_glob(found, self.folder)
                is_same = all(found.get(key) == self.data[key] for key in self.data.keys() - self._included.keys())
            if not is_same:
                raise self._not_editable(source)

    def save(self) -> None:
        """Write every file that changed, or else none."""
        self.check()
        changed = {source.path: source.text for source in self.sources if source.text != source.saved}
        contents = {self.folder / name: text.encode() for name, text in self._new_files.items()}
        write_together(contents | {path: _in_style_of(path, text) for path, text in changed.items()})

    @staticmethod
    def _read(source: SourceText) -> Any:
        return parse_yaml(source.text, str(source.path)).data

    @staticmethod
    def _not_editable(source: SourceText) -> InputError:
        message = "this file cannot be edited without changing something else in it."
        fix = "Write its top level with one key on a line and no braces, and use no alias for the part to be changed."
        return InputError([Problem(str(source.path), None, message, fix)])


def _written_items(
    data: Any, source: SourceText, node: yaml.Node | None
) -> Iterator[tuple[dict[str, Any], SourceText, yaml.Node]]:
    if isinstance(node, yaml.MappingNode) and data:
        yield data, source, node
    elif isinstance(node, yaml.SequenceNode):
        for item, item_node in zip(data or [], node.value, strict=False):
            if isinstance(item, dict):
                yield item, source, item_node


def _is_free_for(path: Path, content: bytes) -> bool:
    return not path.exists() or (path.is_file() and path.read_bytes() == content)


def _in_style_of(path: Path, text: str) -> bytes:
    """The text as bytes, with the line endings and the byte order mark that the file has now."""
    if not path.exists():
        return text.encode()
    old = path.read_bytes()
    if b"\r\n" in old:
        text = text.replace("\n", "\r\n")
    if old.startswith(codecs.BOM_UTF8):
        return codecs.BOM_UTF8 + text.encode()
    return text.encode()


def write_together(contents: dict[Path, bytes]) -> None:
    """Write every file, or leave them all as they were."""
    before: dict[Path, bytes | None] = {}
    try:
        for path, content in contents.items():
            old = path.read_bytes() if path.is_file() else None
            with atomic_write(path) as file:
                file.write(content)
            before[path] = old
    except (SandtableError, OSError, KeyboardInterrupt):
        for path, old in before.items():
            if old is None:
                path.unlink()
            else:
                with atomic_write(path) as file:
                    file.write(old)
        raise
