"""What a domain defines, gathered once, for checking the names that refer to it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sandtable_spec.domain.handlers import HandlerFiles
from sandtable_spec.domain.nodes import Node
from sandtable_spec.language import MISSING, Json, as_text, equal, read_field
from sandtable_spec.language.values import is_index
from sandtable_spec.suggestions import did_you_mean, misspelling_of

if TYPE_CHECKING:
    from sandtable_spec.results import BackendRecord


class BackendFacts(NamedTuple):
    """An opened back end: what it has, and each table's rows by key."""

    record: "BackendRecord"
    rows: Mapping[str, dict[str, dict[str, Json]]]


class ParamShape:
    """As much of a param as references and conditions need."""

    def __init__(self, node: Node) -> None:
        # A param whose type is unreadable stands as a free-form object, which nothing can contradict.
        self.type: str = "object"
        self.properties: dict[str, ParamShape] | None = None
        if node["type"].text in ("string", "number", "integer", "boolean", "object", "array"):
            self.type = node["type"].value
            if node["properties"]:
                self.properties = shapes_of(node["properties"])
        self.items = ParamShape(node["items"]) if node["items"] else None
        self.choices = [choice.value for choice in node["enum"].each()]

    def sample(self) -> Json:
        """A value with all the fields that the param declares."""
        if self.items:
            return [self.items.sample()]
        return {name: inner.sample() for name, inner in (self.properties or {}).items()}


def shapes_of(params: Node) -> dict[str, ParamShape] | None:
    """The shape of each param by name, or None if the params cannot be read."""
    if not params.is_readable(dict):
        return None
    return {name: ParamShape(param) for name, param in params.entries().items()}


@dataclass
class ToolFacts:
    """What the checks know of one tool."""

    name: str
    params: dict[str, ParamShape] | None
    """None when they cannot be read."""

    def check_arg(self, node: Node, name: str | None = None, *, strict: bool = True) -> None:
        """The name (the node's text, unless given) must be a param, or a dotted path into one.

        Without `strict`, one that is neither is only a warning.
        """
        if name is None:
            name = node.text
        if not name or self.params is None:
            return
        if name in self.params:
            if self.params[name].type == "string":
                node.warn_of_respelled_numbers()
            return
        inside: dict[str, ParamShape] | ParamShape | None = self.params
        for step in name.split("."):
            if isinstance(inside, ParamShape) and inside.type == "array" and is_index(step):
                inside = inside.items
                continue
            if isinstance(inside, ParamShape):
                inside = inside.properties if inside.type == "object" else {}
            if inside is None:  # free-form from here on
                return
            if step not in inside:
                fix = did_you_mean(step, inside) or f'Nothing there is called "{step}". Add it to the tool\'s params.'
                report = node.error if strict else node.warn
                report(f'names the param "{name}", but the tool "{self.name}" has no such param.', fix)
                return
            inside = inside[step]

    def check_condition(self, condition: Node, name: str, *, strict: bool = True) -> None:
        """Check that a condition is on a param, and that its values are in that param's enum.

        A misspelt value would leave a `never` or a `not_called` that nothing can break.
        """
        self.check_arg(condition, name, strict=strict)
        param = (self.params or {}).get(name)
        if param is None or not param.choices:
            return
        for value in (condition, condition["$eq"], condition["$ne"], *condition["$in"].each()):
            if not value.text or value.text.startswith("$"):
                continue
            if not any(equal(value.value, choice) for choice in param.choices):
                fix = did_you_mean(value.text, [as_text(choice) for choice in param.choices])
                value.warn(f'is "{value.text}", which is not in the enum of "{name}".', fix)


@dataclass
class TableFacts:
    """What the checks know of one table: its rows, keys and fields."""

    name: str
    key: str | None
    is_seeded: bool = False
    rows: list[dict[str, Json]] = field(default_factory=list)
    """The seed's, then those that tasks give."""
    seed_keys: frozenset[str] = frozenset()
    keys: set[str] = field(default_factory=set)
    fields: set[str] = field(default_factory=set)
    """Of those rows."""
    written: set[str] = field(default_factory=set)
    """Fields that ops and events store."""
    stored: list[Json] = field(default_factory=list)
    """What they store, as far as its shape is known."""
    is_added_to: bool = False
    columns: list[str] | None = None
    """Of a back end's database table, which can have no other field."""
    _holds_text: dict[str, bool] = field(default_factory=dict)
    _unknown_steps: dict[str, tuple[str, set[str]] | None] = field(default_factory=dict)

    def values(self, name: str) -> Iterator[Json]:
        return (value for row in self.rows if (value := read_field(row, name)) is not MISSING)

    def check_column(self, node: Node, name: str) -> None:
        """In a database's table, a field must be a column or a path into one."""
        known = [self.key or "", *(self.columns or ())]
        column = name.partition(".")[0]
        if self.columns is not None and name not in known and column not in known:
            fix = did_you_mean(column, dict.fromkeys(known))
            node.error(f'names the field "{name}", but the table "{self.name}" has no such column.', fix)

    def may_be_written(self, name: str) -> bool:
        return name in self.written or name.partition(".")[0] in self.written

    def holds_text(self, name: str) -> bool:
        """Whether a field is the key, or has text in it that a number could be mistaken for."""
        if name not in self._holds_text:
            values = [value for value in self.values(name) if value is not None]
            texts = [value for value in values if isinstance(value, str)]
            is_text = any(map(str.isdigit, "".join(texts))) or (bool(texts) and 2 * len(texts) >= len(values))
            self._holds_text[name] = name == self.key or is_text
        return self._holds_text[name]

    def unknown_step(self, name: str) -> tuple[str, set[str]] | None:
        """The first part of a dotted name that no row has and nothing is seen to store, with the names beside it."""
        if name == self.key or name in self.fields or name in self.written:
            return None
        if name not in self._unknown_steps:
            self._unknown_steps[name] = self._walk(name.split("."))
        return self._unknown_steps[name]

    def _walk(self, steps: list[str]) -> tuple[str, set[str]] | None:
        values: list[Json] = [*self.rows, *self.stored, {self.key or "": None}]
        for step in steps:
            inside = [value[step] for value in values if isinstance(value, dict) and step in value]
            if is_index(step):
                inside += [item for value in values if isinstance(value, list) for item in value]
            if not inside:
                return step, {name for value in values if isinstance(value, dict) for name in value}
            values = inside
        return None


def _as_stored(value: Json, params: Mapping[str, ParamShape]) -> Json:
    """What an op stores, with each whole argument replaced by a sample of its shape."""
    if isinstance(value, dict):
        return {name: _as_stored(item, params) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_stored(item, params) for item in value]
    if isinstance(value, str) and value.startswith("$") and value[1:] in params:
        return params[value[1:]].sample()
    return value


def does_nothing(tool: Node) -> bool:
    """Whether a tool has no behaviour of its own, and so only stands for one in logs."""
    return isinstance(tool.value, dict) and not tool["ops"].value and not tool["handler"].value


def is_the_callers(node: Node) -> bool:
    """Whether a tool or a step of a reference has `by: caller`."""
    return (node["by"].text or "").strip().lower() == "caller"


def _takes_anything(tool: Node) -> bool:
    return does_nothing(tool) and not tool["params"].value


class Catalog:
    """The tools, tables and handlers that a domain defines."""

    def __init__(self, root: Node, folder: Path, backend: BackendFacts | None = None) -> None:
        tools = root["tools"]
        tables = root["world"]["tables"]
        self.tools: dict[str, ToolFacts] = {}
        for tool in tools.each():
            name = tool["name"].text
            if name and name not in self.tools:
                self.tools[name] = ToolFacts(name, None if _takes_anything(tool) else shapes_of(tool["params"]))
        self.caller_tools = {tool["name"].text or "" for tool in tools.each() if is_the_callers(tool)}
        self.tables = {name: TableFacts(name, table["key"].text) for name, table in tables.entries().items()}
        all_named = isinstance(tools.value, list) and all(tool["name"].text for tool in tools.each())
        # These are None when their part of the file is unreadable, and then no name is held against it.
        self._tool_names = self.tools if all_named and self.tools else None
        self._table_names = self.tables if isinstance(tables.value, dict) else None
        self.handlers = HandlerFiles(folder)
        self.has_handlers = any(tool["handler"] or does_nothing(tool) for tool in tools.each())
        """Whether some tool does what the file does not show."""
        self._has_unseen_tools = any(map(does_nothing, tools.each()))
        self.has_backend = bool(root["backend"])
        if self.has_backend:
            self._add_backend(root, backend)
        self._param_names = {name for tool in self.tools.values() for name in tool.params or ()}
        self.has_tasks = bool(root["tasks"].each())
        self._sees_every_write = self._tool_names is not None and root["tasks"].is_readable(list)
        for tool in tools.each():
            self._note_writes(tool["ops"], shapes_of(tool["params"]) or {})
        for task in root["tasks"].each():
            self._note_writes(task["events"], {})

    def _add_backend(self, root: Node, backend: BackendFacts | None) -> None:
        self.has_handlers = True
        self._has_unseen_tools = True
        described = {tool["name"].text for tool in root["tools"].each() if tool["params"].value}
        if backend is None:
            self._tool_names = None
            self._table_names = None
            for name in self.tools.keys() - described:
                self.tools[name].params = None
            return
        self._tool_names = self.tools
        for tool in backend.record.tools:
            if tool.name not in described:
                self.tools[tool.name] = ToolFacts(tool.name, shapes_of(root.child("backend", tool.params)))
        for name, table in backend.record.tables.items():
            rows = backend.rows[name]
            facts = self.tables.setdefault(name, TableFacts(name, table.key))
            facts.columns = table.columns
            facts.rows = list(rows.values())
            facts.is_seeded = bool(rows)
            facts.keys = set(rows)
            facts.seed_keys = frozenset(rows)
            facts.fields = set(table.columns or (field for row in facts.rows for field in row))

    def _note_writes(self, changes: Node, params: Mapping[str, ParamShape]) -> None:
        for change in changes.each():
            for verb, stored in (("create", "values"), ("update", "set")):
                if table := self.tables.get(change[verb].text or ""):
                    table.written.update(change[stored].entries())
                    table.stored.append(_as_stored(change[stored].value, params))
                    if verb == "create":
                        table.is_added_to = True

    def tool(self, name: Node) -> ToolFacts:
        """The tool that a node names. If there is none, that is reported, and nothing more is held against it."""
        name.must_name("tool", self._tool_names)
        return self.tools.get(name.text or "") or ToolFacts("", None)

    def agent_tool(self, name: Node) -> ToolFacts:
        """As `tool`, for a place where a rule judges the agent by the calls to it."""
        if name.text in self.caller_tools:
            fix = "Put it under a task's expect.called or expect.not_called, or under `first` in a `before` rule."
            name.error(f"names \"{name.text}\", which is the caller's tool. A rule judges only the agent's calls.", fix)
        return self.tool(name)

    def table(self, node: Node, name: str | None = None) -> TableFacts:
        """The table that a node (or `name`) names. If there is none, that is reported."""
        node.must_name("table", self._table_names, name)
        return self.tables.get(name or node.text or "") or TableFacts("", None)

    def field_check(self, table: TableFacts) -> Callable[[Node, str], None]:
        """`check_field` for one table, in the form that `check_clause` takes."""
        return lambda node, name: self.check_field(table, node, name)

    def check_field(self, table: TableFacts, node: Node, name: str | None = None, *, strict: bool = True) -> None:
        """A field should be one that some row has or that something stores.

        A near miss of such a field is an error, if `strict`. Any other may just be one that no row has yet.
        """
        if name is None:
            name = node.text
        if not name or not table.name or not self._sees_every_write:
            return
        if table.columns is not None and name not in table.columns:
            table.check_column(node, name)
            return
        unknown = table.unknown_step(name)
        if unknown is None:
            if next(node.respelled_numbers(), None) and table.holds_text(name):
                node.warn_of_respelled_numbers()
            return
        step, known = unknown
        if self._code_may_store(table, step):
            return
        message = f'names the field "{name}", but no row of "{table.name}" has it and nothing stores it.'
        if meant := misspelling_of(step, sorted(known)):
            report = node.error if strict else node.warn
            report(message, f'Did you mean "{meant}"?')
        elif not table.may_be_written(name):  # an argument that is stored whole may hold anything
            node.warn(message, did_you_mean(step, sorted(known)) or "Check the path.")

    def _code_may_store(self, table: TableFacts, name: str) -> bool:
        if self.handlers.mention(name):
            return True
        if table.is_seeded:
            return False
        # A handler may store its arguments as they came.
        return self._has_unseen_tools or (self.has_handlers and name in self._param_names)
