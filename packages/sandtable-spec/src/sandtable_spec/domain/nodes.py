"""A forgiving view of a domain's data, for the checks that look across it.

They read the data and not the models, so that a mistake in one place hides none in another. Whatever has the wrong
shape looks empty here; the models have reported it already.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sandtable_spec.errors import Problem
from sandtable_spec.files.document import DataPath, Document
from sandtable_spec.files.shape_errors import describe
from sandtable_spec.language import Json, NotationError, as_text, is_number
from sandtable_spec.suggestions import did_you_mean


@dataclass
class Findings:
    """The errors and warnings found in a domain so far."""

    document: Document
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    lost: set[DataPath] = field(default_factory=set)
    """Places whose content is unknown: their key is misspelt, or their file cannot be read."""
    clock_uses: list["Node"] = field(default_factory=list)


@dataclass(slots=True)
class Node:
    """A value in a domain's data, with its path, so that a problem can be reported at its line."""

    value: Json
    path: DataPath
    findings: Findings

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        if isinstance(self.value, dict):
            return self.child(key, self.value.get(key))
        return self.child(key, None)

    def child(self, step: str | int, value: Json) -> "Node":
        return Node(value, (*self.path, step), self.findings)

    def each(self) -> list["Node"]:
        """A list's items. A lone value is a list of one, as the format's shorthands have it."""
        if isinstance(self.value, list):
            return [self.child(position, item) for position, item in enumerate(self.value)]
        return [self] if self else []

    def entries(self) -> dict[str, "Node"]:
        """A map's values by key. Anything else has none."""
        if not isinstance(self.value, dict):
            return {}
        return {key: self.child(key, item) for key, item in self.value.items()}

    def texts(self) -> Iterator["Node"]:
        """Every string in it, at any depth, that has a `$`."""
        if isinstance(self.value, str):
            if "$" in self.value:
                yield self
        elif isinstance(self.value, dict):
            for inner in self.entries().values():
                yield from inner.texts()
        elif isinstance(self.value, list):
            for inner in self.each():
                yield from inner.texts()

    def respelled_numbers(self) -> Iterator[tuple["Node", str]]:
        """Every number in it, at any depth, that does not read back as it was written, with how that was."""
        document = self.findings.document
        if not document.spellings or (self.path in document.included and not document.included[self.path].spellings):
            return
        if is_number(self.value):
            if written := document.spelling(self.path):
                yield self, written
        elif isinstance(self.value, dict):
            for inner in self.entries().values():
                yield from inner.respelled_numbers()
        elif isinstance(self.value, list):
            for inner in self.each():
                yield from inner.respelled_numbers()

    def warn_of_respelled_numbers(self) -> None:
        """For a place that holds text, where 1.10 has become "1.1"."""
        for number, written in self.respelled_numbers():
            message = f"is written {written}, which YAML reads as the number {number.text}, but text belongs here."
            number.warn(message, f'Quote it: "{written}".')

    @property
    def text(self) -> str | None:
        """The value as text, if it is text or a number."""
        if isinstance(self.value, str) or is_number(self.value):
            return as_text(self.value)
        return None

    def is_readable(self, container: type) -> bool:
        """Whether it is of that type or plainly left out, so that what it lacks is really not there."""
        return isinstance(self.value, container) or (not self and self.path not in self.findings.lost)

    def error(self, message: str, fix: str | None) -> None:
        self.findings.errors.append(self._problem(message, fix))

    def warn(self, message: str, fix: str | None) -> None:
        self.findings.warnings.append(self._problem(message, fix))

    def _problem(self, message: str, fix: str | None) -> Problem:
        document = self.findings.document
        joint = "" if message.startswith(":") else " "
        return document.problem(self.path, f"{describe(document.data, self.path)}{joint}{message}", fix)

    @contextmanager
    def reporting_notation(self, *, strict: bool = True) -> Iterator[None]:
        """A context in which a NotationError is reported at this node: as a warning, unless `strict`."""
        try:
            yield
        except NotationError as error:
            if strict:
                self.error(f": {error.message}", error.fix)
            else:
                self.warn(f": {error.message} It stays as it is written.", error.fix)

    def must_name(self, kind: str, known: Collection[str] | None, name: str | None = None) -> None:
        """Report a name (this node's text, unless given) that refers to nothing. `known` is None when unreadable."""
        if name is None:
            name = self.text
        if name and known is not None and name not in known:
            fix = did_you_mean(name, known) or f"Define the {kind} first."
            self.error(f'names the {kind} "{name}", but no {kind} has that name.', fix)


def refuse_repeats(names: list[Node], what: str, *, strict: bool = True) -> None:
    """Report each name that an earlier one in the list has taken: as a warning, unless `strict`."""
    first: dict[str, Node] = {}
    for name in names:
        if name.text is None:
            continue
        earlier = first.setdefault(name.text, name)
        if earlier is name:
            continue
        message = f'is a duplicate: the {what} "{name.text}" is {where(earlier)}.'
        if strict:
            name.error(message, f"Give each its own {what}.")
        else:
            name.warn(f"{message} This later one is used.", f"Give each its own {what}.")


def where(earlier: Node) -> str:
    """The words that point a duplicate to the earlier use."""
    place = earlier.findings.document.problem(earlier.path, "")
    if place.line:
        return f"already used at {place.file}:{place.line}"
    return "already used"
