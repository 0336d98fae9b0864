"""A route as a tool: its checks, its op and what a reviewer should know."""

import re
from typing import Any

from sandtable_adapters.importers.names import bare, snake
from sandtable_adapters.importers.openapi.filters import where_of
from sandtable_adapters.importers.openapi.params import Argument, Arguments
from sandtable_adapters.importers.openapi.records import is_wrapper_name
from sandtable_adapters.importers.openapi.routes import Route, noun_of
from sandtable_adapters.importers.openapi.tables import ONLY_KEY, Table, Tables
from sandtable_adapters.tool_schemas.references import plain_text
from sandtable_spec.files import Noted
from sandtable_spec.text import names

_SIDE_EFFECT = re.compile(
    r"\b(sends|notifies|triggers|charges|refunds|e-?mails (the|a)|cascades?|automatically|asynchronous(ly)?|also"
    r"|marks|releases|will (send|notify|trigger|charge)|(is|are|be) (sent|notified|charged|triggered))\b",
    re.IGNORECASE,
)


class ToolDraft:
    """The tool that stands for one route."""

    def __init__(self, name: str, route: Route, tables: Tables, log: str) -> None:
        """`log` names the table that keeps the requests which fit no other."""
        self.name = name
        self.route = route
        self._tables = tables
        self._log = log
        self.arguments = Arguments(route, tables)
        self.table = None if route.resource is None else tables.by_shape[route.resource]
        self.value_sources: dict[str, tuple[Table, str]] = {}
        """For each param whose value must be in the world: the table and field to find one in."""
        self.looks_in: set[Table] = set()
        self._notes = self.arguments.notes
        self._checks: list[dict[str, Any]] = []
        self.op = self._op()

    def entry(self) -> Noted:
        """The tool as it is written in the domain."""
        node = self.route.operation.node
        fields = {
            "name": self.name,
            "description": _description(node) or str(self.route.operation),
            "params": Noted({name: argument.param for name, argument in self.arguments.all.items()}),
            "checks": self._checks,
            "ops": [self.op],
            "http": self.arguments.http,
            "review": "pending",
        }
        return Noted({key: value for key, value in fields.items() if value}, self._notes + self._documented_notes())

    def _op(self) -> dict[str, Any]:
        kind = self.route.kind
        table = self.table
        if kind == "action":
            return self._action()
        assert table is not None
        if kind == "list":
            return self._list(table)
        if "body" in self.arguments.http and self.route.operation.body.schema.type == "array":
            return self._record_request("takes a list of records")
        if kind == "create":
            return self._create(table)
        key = self._key(table)
        if key is None:
            return self._record_request("does not say which record it means")
        if kind == "update":
            return self._update(table, key)
        self._check_scope(table, key)
        return {kind: table.name, "key": key}

    def _list(self, table: Table) -> dict[str, Any]:
        where = self._scope(table) | where_of(self.arguments.outside_path(), table, self._notes)
        self._check_parent()
        if self.route.noun != noun_of(table.shape) and not self.arguments.outside_path() and not where:
            self._notes.append(f"This gives all {table.name}. Add a `where` if the API gives fewer.")
        if not where:
            return {"list": table.name}
        return {"list": table.name, "where": where}

    def _create(self, table: Table) -> dict[str, Any]:
        values = self._values(table) | self._scope(table)
        self._check_parent()
        if unset := [name for name in table.fields if name not in values and name != table.key]:
            self._notes.append(f"A new row has no {names(unset, 6)}. Add to `values` what the API sets.")
        return {"create": table.name, "values": values}

    def _update(self, table: Table, key: str) -> dict[str, Any]:
        changes = {field: value for field, value in self._values(table).items() if field != table.key}
        is_posted = self.route.operation.method == "POST"
        is_readable = any(route.kind == "get" for route in table.routes)
        if is_posted and not changes and not is_readable and not self.route.is_single:
            # POST /contacts/{contact}/segments/{segment} attaches one to the other.
            self._check_parent()
            return {"create": table.name, "values": {table.key: key, **self._scope(table)}}
        self._check_scope(table, key)
        if not changes:
            return self._look_up(table, key)
        if self.route.operation.method == "PUT" and not any(route.kind == "create" for route in table.routes):
            self._notes.append("This needs the row to exist. If the API would create it, write a handler.")
        return {"update": table.name, "key": key, "set": changes}

    def _action(self) -> dict[str, Any]:
        if self.table and (key := self._key(self.table)):
            self._check_scope(self.table, key)
            return self._look_up(self.table, key)
        for argument in self.arguments.all.values():
            if argument.input.required and _is_scalar(argument) and (table := self._tables.keyed_by(argument.name)):
                return self._look_up(table, self._as_key(argument, table))
        if self.route.operation.method != "GET":
            return self._record_request("fits no table")
        self._notes.append("This reads no table, so it always gives the same answer. Write the real one in `respond`.")
        return {"respond": {"ok": True}}

    def _look_up(self, table: Table, key: str) -> dict[str, Any]:
        if self.route.operation.method == "GET":
            answer = self.route.operation.response.media or "something else"
            self._notes.append(f"The API answers with {answer}. This gives the {table.noun} itself.")
        else:
            self._values(table)  # for its checks
            self._notes.append(
                f"This is an action, and the document does not say what it changes: it only looks the {table.noun} up."
                f" Make it an `update`, such as {{ update: {table.name}, key: {key}, set: {{ status: ... }} }}."
            )
        return {"get": table.name, "key": key}

    def _record_request(self, reason: str) -> dict[str, Any]:
        self._notes.append(
            f"This {reason}, so each call is only recorded in `{self._log}`. Give it ops or a handler if it matters."
        )
        given = {name: argument.reference for name, argument in self.arguments.all.items()}
        return {"create": self._log, "values": {"tool": self.name, "arguments": given}}

    def _key(self, table: Table) -> str | None:
        """What picks the record: a path parameter, or else an input named after the key."""
        if table.has_one_row:
            return ONLY_KEY
        if self.route.key_param:
            return self._as_key(self.arguments.in_path(self.route.key_param), table)
        for argument in filter(_is_scalar, self.arguments.outside_path()):
            if bare(argument.name) == bare(table.key) or self._tables.keyed_by(argument.name) is table:
                argument.param.pop("required", None)
                argument.param.pop("default", None)
                argument.param.pop("nullable", None)
                return self._as_key(argument, table)
        return None

    def _as_key(self, argument: Argument, table: Table, *, is_stored: bool = False) -> str:
        self.value_sources.setdefault(argument.name, (table, table.key))
        self.looks_in.add(table)
        owner = table.scopes.get(table.key) or table
        # A stored key comes back in answers, so it keeps the API's type wherever new rows can have such a key too.
        needs_text = owner.makes_keys and not (is_stored and owner.takes_keys)
        if needs_text and argument.param["type"] in ("integer", "number") and "enum" not in argument.param:
            argument.param["type"] = "string"
        return argument.reference

    def _scope(self, table: Table) -> dict[str, str]:
        """The fields that a nested record shares with its path."""
        scope = {}
        for path_param in self.route.path_params:
            field = self._tables.scope_field(table, self.route, path_param)
            if path_param != self.route.key_param and field != table.key and not field.startswith("$"):
                argument = self.arguments.in_path(path_param)
                parent = self._tables.keyed_by_param(self.route, path_param)
                table.scopes.setdefault(field, parent)
                self.value_sources[argument.name] = (table, field)
                if parent:
                    scope[field] = self._as_key(argument, parent)
                else:
                    table.fields.setdefault(field, argument.input.schema)
                    scope[field] = argument.reference
        return scope

    def _check_scope(self, table: Table, key: str) -> None:
        if scope := self._scope(table):
            shown = key
            if key.startswith("$"):
                shown = "${" + key[1:] + "}"
            error = f"{table.name} {shown} not found"
            self._checks.insert(0, {"table": table.name, "key": key, "where": scope, "error": error})

    def _check_parent(self) -> None:
        path_params = [path_param for path_param in self.route.path_params if path_param != self.route.key_param]
        if path_params and (parent := self._tables.keyed_by_param(self.route, path_params[-1])):
            key = self._as_key(self.arguments.in_path(path_params[-1]), parent)
            self._checks.insert(0, {"table": parent.name, "key": key})

    def _values(self, table: Table) -> dict[str, str]:
        """What the inputs store, by field. Another table's key among them is checked first."""
        values: dict[str, str] = {}
        for argument in self.arguments.outside_path():
            inner = argument.param.get("properties", {})
            is_wrapper = is_wrapper_name(argument.name, table.noun) and not table.field_for(argument.name)
            if inner and is_wrapper and all(re.fullmatch(r"\w+", name) for name in (argument.name, *inner)):
                values |= {table.field_for(name) or name: f"{argument.reference}.{name}" for name in inner}
                continue
            field = table.field_for(argument.input.name) or _field_like(argument.name, table)
            if field == table.key and not _is_scalar(argument):
                field = f"{field}_given"
            values[field] = argument.reference
            other = self._tables.keyed_by(argument.name)
            if other and other is not table and _is_scalar(argument):
                self._checks.append({"table": other.name, "key": self._as_key(argument, other, is_stored=True)})
        return values

    def _documented_notes(self) -> list[str]:
        operation = self.route.operation
        notes = []
        if operation.errors:
            notes.append(f"Errors that may need `checks`: {'; '.join(operation.errors)}.")
        text = operation.node.get("description")
        if operation.method != "GET" and isinstance(text, str):
            sentences = re.split(r"(?<=[.!?])\s+|\n\n", text)
            effects = [plain_text(sentence, 200) for sentence in sentences if _SIDE_EFFECT.search(sentence)]
            notes += [f'A side effect that is not modelled: "{effect}"' for effect in effects[:3]]
        if operation.node.get("callbacks"):
            notes.append("The API calls back afterwards, which is not modelled.")
        if operation.node.get("deprecated") is True:
            notes.append("The API marks this as deprecated. Remove it unless the agent still uses it.")
        return notes


def _is_scalar(argument: Argument) -> bool:
    return argument.param["type"] in ("string", "integer", "number")


def _field_like(name: str, table: Table) -> str:
    """A new field's name, in snake case where that is how the table's fields are written."""
    is_snake = any("_" in field for field in table.fields) and all(field.islower() for field in table.fields)
    if is_snake:
        return snake(name)
    return name


def _description(node: dict[str, Any]) -> str:
    summary = plain_text(node.get("summary"), 200)
    detail = plain_text(node.get("description"), 400)
    only_in_summary = set(summary.lower().split()) - set(detail.lower().split())
    if not detail or len(only_in_summary) <= 1:
        return detail or summary
    return f"{summary.rstrip('.')}. {detail}"
