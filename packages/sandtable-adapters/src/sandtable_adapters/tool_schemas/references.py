"""A file of JSON Schemas, and the way through its `$ref`s."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from sandtable_spec import InputError, Problem
from sandtable_spec.files import Document, read_document

_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_MARKUP = re.compile(r"</?(?:p|br|b|i|a|ul|ol|li|em|strong|code|div|span)\b[^<>]*>|\*\*|`")


# Real documents break their own specification in every way, so a part of the wrong kind reads as an empty one.
def as_map(value: Any) -> dict[str, Any]:
    """The value if it is a map, and else an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """The value if it is a list, and else an empty one."""
    return value if isinstance(value, list) else []


def plain_text(value: Any, longest: int) -> str:
    """The first paragraph as plain words, cut at the end of a sentence where it is too long."""
    if not isinstance(value, str):
        return ""
    paragraph = value.strip().partition("\n\n")[0][: 8 * longest]
    text = " ".join(_MARKUP.sub("", _LINK.sub(r"\1", paragraph)).split())
    if len(text) <= longest:
        return text
    end = text.rfind(". ", 0, longest)
    if end > 0:
        return text[: end + 1]
    return text[:longest].rpartition(" ")[0] + "…"


@dataclass
class BadReference(Exception):
    """A `$ref` that cannot be followed."""

    reference: str
    cause: str
    fix: str


class SchemaFile:
    """A document that holds JSON Schemas, such as an API description, with the local files that it refers to."""

    def __init__(self, document: Document, repeated_keys: Iterable[Problem] = ()) -> None:
        self.document = document
        self.data = as_map(document.data)
        self.repeated_keys = list(repeated_keys)
        self.bad_references: list[BadReference] = []
        """Those that only cost a part of a schema. Published documents have them, so they do not stop a draft."""
        self._documents = [document]
        self._uri = Path(document.file).resolve().as_uri()
        self._files = {self._uri: Resource.opaque(self.data)}
        self._resolver = Registry(retrieve=self._retrieve).resolver(self._uri)  # type: ignore[call-arg]
        self._targets: dict[str, Any] = {}

    def refusal(self, message: str, fix: str) -> InputError:
        """An error about the document as a whole."""
        return InputError([Problem(self.document.file, None, message, fix)])

    def follow(self, node: Any) -> dict[str, Any]:
        """A part of the document, through any chain of references."""
        seen = set()
        while isinstance(node, dict) and isinstance(node.get("$ref"), str):
            if node["$ref"] in seen:
                raise BadReference(node["$ref"], "leads only back to itself.", "Point it at a definition.")
            seen.add(node["$ref"])
            node = self.target(node)
        return as_map(node)

    def target(self, node: dict[str, Any]) -> Any:
        """What one reference points at."""
        reference = node["$ref"]
        if reference not in self._targets:
            self._targets[reference] = self._look_up(node)
        return self._targets[reference]

    def _look_up(self, node: dict[str, Any]) -> Any:
        try:
            if not urljoin(self._uri, node["$ref"]).startswith("file:///"):
                fix = "Save that document beside this one, and refer to it by its path."
                raise BadReference(node["$ref"], "is not a local file, and nothing is ever fetched.", fix)
            return self._resolver.lookup(node["$ref"]).contents
        except (Unresolvable, ValueError, TypeError) as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, InputError):
                cause = cause.__cause__
            fix = str(cause) if cause else "Correct it, or define what it names."
            raise BadReference(node["$ref"], "leads nowhere.", fix) from None

    def _retrieve(self, uri: str) -> Resource[Any]:
        if uri not in self._files:
            path = Path(re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(uri).path)))
            if not path.is_file():
                raise InputError([Problem(str(path), None, "there is no such file.")])
            document = read_document(path, self.repeated_keys)
            # Made absolute, a reference means the same wherever its schema ends up being used.
            for _, node in _maps(document.data):
                if isinstance(node.get("$ref"), str):
                    node["$ref"] = urljoin(uri, node["$ref"])
            self._documents.append(document)
            self._files[uri] = Resource.opaque(document.data)
        return self._files[uri]

    def problems_for(self, faults: Iterable[BadReference]) -> list[Problem]:
        """Each fault at the first line that has its reference."""
        wanted = {fault.reference: fault for fault in faults}
        if not wanted:
            return []
        problems = []
        for document in self._documents:
            for path, node in _maps(document.data):
                if isinstance(node.get("$ref"), str) and node["$ref"] in wanted:
                    fault = wanted.pop(node["$ref"])
                    message = f'the reference "{fault.reference}" {fault.cause}'
                    problems.append(document.problem((*path, "$ref"), message, fault.fix))
        return problems


def _maps(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], dict[str, Any]]]:
    """Every map in a value, at any depth, with the path to it."""
    if isinstance(value, dict):
        yield path, value
        for key, item in value.items():
            yield from _maps(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _maps(item, (*path, index))
