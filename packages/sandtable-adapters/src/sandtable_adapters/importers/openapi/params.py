"""An operation's inputs as a tool's params."""

import re
from dataclasses import dataclass
from typing import Any

from sandtable_adapters.importers.names import bare, snake, unique
from sandtable_adapters.importers.openapi.operations import PLACEHOLDER, Input
from sandtable_adapters.importers.openapi.routes import Route
from sandtable_adapters.importers.openapi.tables import Tables
from sandtable_adapters.tool_schemas.params import ApiParamBuilder, has_usable_default

# What model providers accept as a property's name, and `$name` can refer to.
_LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}")
_COMPARISONS = {"<=": "_until", ">=": "_since", "<": "_before", ">": "_after", "!": "_not"}
_PAGING = re.compile(
    r"(next|prev|previous)?(page|cursor)(s|size|token|number|num|limit|offset|after|before|cursor|index)?|limit|offset"
    r"|skip|top|perpage|itemsperpage|maxresults|maxitems|startingafter|endingbefore|after|before|marker|nexttoken"
    r"|continuationtoken|pagination|scrollparam|startindex"
)


@dataclass
class Argument:
    """One param of a tool, with the input of the API that it stands for."""

    name: str
    input: Input
    param: dict[str, Any]

    @property
    def reference(self) -> str:
        return f"${self.name}"


class Arguments:
    """The params of one tool, and how its route maps the API's names onto them."""

    def __init__(self, route: Route, tables: Tables) -> None:
        self._route = route
        self._tables = tables
        self._builder = ApiParamBuilder(keeps_null=route.kind != "list")
        self.all: dict[str, Argument] = {}
        self.notes: list[str] = []
        self.dropped: list[tuple[str, str]] = []
        """What was left out, and its name."""
        self.http: dict[str, Any] = {"method": route.operation.method}
        inputs = [each for each in route.operation.inputs if self._keeps(each)]
        others = {each.name: each for each in inputs if each.place != "path"}
        for each in inputs:
            if each.place == "path":
                self._add(each, unique(self._path_name(each.name, others), {*self.all, *others}))
        for name, each in others.items():
            legal = name
            if not _LEGAL.fullmatch(name):
                legal = unique(_legal(name), {*self.all, *others})
                self.http.setdefault("names", {})[name] = legal
            self._add(each, legal)
        self._add_whole_body()
        for path, note in self._builder.cuts.items():
            self.notes.append(note)
            self.dropped.append(("the inside of schemas, cut at a cycle or for size", path))
        self.http = {"method": route.operation.method, "path": self._path(), **self.http}
        if route.operation.status != 200:
            self.http["status"] = route.operation.status

    def in_path(self, path_param: str) -> Argument:
        return next(each for each in self.all.values() if each.input.place == "path" and each.input.name == path_param)

    def outside_path(self) -> list[Argument]:
        return [each for each in self.all.values() if each.input.place != "path"]

    def _keeps(self, each: Input) -> bool:
        if each.place not in ("path", "query", "body"):
            self.dropped.append(("headers and cookies", each.name))
            return False
        is_paging = self._route.kind == "list" and each.place != "path" and _PAGING.fullmatch(bare(each.name))
        if is_paging:
            self.dropped.append(("paging parameters", each.name))
        elif each.schema.is_file:
            self.dropped.append(("file uploads", each.name))
        else:
            return True
        self.http.setdefault("names", {})[each.name] = None
        return False

    def _path_name(self, path_param: str, others: dict[str, Input]) -> str:
        """A path's placeholders can be renamed freely, so they give way to a body field of the same name."""
        if path_param not in others:
            return path_param if _LEGAL.fullmatch(path_param) else _legal(path_param)
        table = self._tables.keyed_by_param(self._route, path_param)
        if table is None or bare(table.noun) in bare(path_param) or "_" in snake(path_param):
            return _legal(f"path_{path_param}")
        return _legal(f"{table.noun}_{path_param}")

    def _path(self) -> str:
        path = "/" + re.split(r"[?#]", self._route.operation.path)[0].lstrip("/")
        return PLACEHOLDER.sub(lambda found: "{" + self.in_path(found[1] or found[2] or "").name + "}", path)

    def _add_whole_body(self) -> None:
        body = self._route.operation.body
        if body.media:
            self.notes.append(f"The API takes {body.media} as the body, which this tool leaves out.")
        elif body.schema.type and not body.schema.properties:
            is_array = body.schema.type == "array"
            name = unique("items" if is_array else "body", self.all)
            self._add(Input(name, "body", body.schema, is_array, body.schema.keywords.get("description")), name)
            self.http["body"] = name

    def _add(self, each: Input, name: str) -> None:
        body = self._route.operation.body.schema
        ancestors: tuple[int, ...] = ()
        if each.name in body.properties:
            ancestors = (body.origin,)
        param = self._builder.param(each.schema, each.required, each.description, name, ancestors)
        if each.place == "path" and param["type"] in ("array", "object"):
            param = {"type": "string"}  # it has to pick a row
        # On an update, a default would overwrite what the agent meant to leave alone.
        if not each.required and self._route.kind != "update" and has_usable_default(each.schema, param):
            param["default"] = each.schema.keywords["default"]
        self.all[name] = Argument(name, each, param)


def _legal(name: str) -> str:
    """`DateSent<` as `date_sent_before`, `filter[status]` as `filter_status`."""
    for sign, word in _COMPARISONS.items():
        name = name.replace(sign, word)
    legal = snake(name) or "value"
    if not legal[0].isalpha():
        return f"_{legal}"
    return legal
