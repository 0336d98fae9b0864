"""Checks of tools against their own params and the world."""

import re
from collections.abc import Callable

from sandtable_spec.domain.catalog import Catalog, ToolFacts, shapes_of
from sandtable_spec.domain.checks.notation import check_clause, check_template, check_values
from sandtable_spec.domain.nodes import Node, where
from sandtable_spec.files.shape_errors import show
from sandtable_spec.language import Json, as_number, equal, is_number, mentions_clock

_PATH_PARAM = re.compile(r"\{([^{}/]*)\}|(?<=/):([\w-]+)")
_IS_OF_TYPE: dict[str | None, Callable[[Json], bool]] = {
    "string": lambda value: isinstance(value, str) or is_number(value),
    "number": lambda value: as_number(value) is not None,
    "integer": lambda value: isinstance(as_number(value), int),
    "boolean": lambda value: isinstance(value, bool),
    "object": lambda value: isinstance(value, dict),
    "array": lambda value: isinstance(value, list),
}


def check_tools(tools: list[Node], catalog: Catalog) -> None:
    # First, because a field is in doubt only if no handler mentions it.
    for tool in tools:
        catalog.handlers.check(tool["handler"], tool["params"])
    routes: dict[str, Node] = {}
    for tool in tools:
        facts = ToolFacts(tool["name"].text or "", shapes_of(tool["params"]))
        for param in tool["params"].entries().values():
            _check_param(param)
        for step in (*tool["checks"].each(), *tool["ops"].each()):
            _check_step(step, facts, catalog)
        _check_returns(tool)
        _check_route(tool["http"], facts, routes)


def _check_param(param: Node) -> None:
    kind, default, choices = param["type"].text, param["default"], param["enum"]
    check_values(default)
    if kind in _IS_OF_TYPE:
        for key, owner in (("items", "array"), ("properties", "object")):
            if param[key] and kind != owner:
                param[key].error(f"is only for an {owner}, but the type is {kind}.", "Change the type, or remove it.")
        for value in (default, *choices.each()):
            if value and not _IS_OF_TYPE[kind](value.value):
                value.warn(f"is {show(value.value)}, which is not of the type {kind}.", "Change the value or the type.")
    is_fixed = default and not mentions_clock(default.value)
    if is_fixed and choices and not any(equal(default.value, choice.value) for choice in choices.each()):
        default.warn(f"is {show(default.value)}, which is not in the enum.", "Add it there, or pick another default.")
    for inner in filter(None, (param["items"], *param["properties"].entries().values())):
        _check_param(inner)


def _check_step(step: Node, tool: ToolFacts, catalog: Catalog) -> None:
    """A check or an op: both name a table, and hold templates and perhaps a clause."""
    names = [step[key] for key in ("table", "get", "list", "create", "update", "delete") if step[key]]
    tables = [catalog.table(name) for name in names]
    if tool.params is None:
        return
    for key in ("key", "error", "limit", "values", "set", "respond"):
        check_template(step[key], tool.params)
    if tables:
        check_clause(step["where"], catalog.field_check(tables[0]), tool.params)
    limit = step["limit"].text or ""
    if limit.startswith("$") and not re.match(r"\$\{?[A-Za-z_]", limit):
        step["limit"].error(f'cannot be "{limit}".', "Give a whole number, or an argument such as $limit.")


def _check_returns(tool: Node) -> None:
    index, count = as_number(tool["returns"].value), len(tool["ops"].each())
    if index and count and index >= count:
        tool["returns"].error(f"is {index}, but there is no such op.", f"Ops count from 0, so the last is {count - 1}.")
    elif index and tool["handler"]:
        tool["returns"].error("picks an op, but the tool has a handler.", 'Remove "returns".')


def _check_route(http: Node, tool: ToolFacts, routes: dict[str, Node]) -> None:
    if (path := http["path"].text) is None:
        return
    for braced, after_colon in _PATH_PARAM.findall(path):
        tool.check_arg(http["path"], braced or after_colon)
    for name in (http["body"], *http["names"].entries().values()):
        tool.check_arg(name)
    route = f"{str(http['method'].value).upper()} {_PATH_PARAM.sub('{}', path)}"
    if (earlier := routes.setdefault(route, http)) is not http:
        http.warn(f"has a route that is {where(earlier)}, so only one is served.", "Change its method or path.")
