"""Checks of tools against their own params and the world."""

import re

from sandtable_spec.domain.catalog import Catalog, ToolFacts, does_nothing, is_the_callers, shapes_of
from sandtable_spec.domain.checks.notation import check_clause, check_template
from sandtable_spec.domain.checks.params import check_param
from sandtable_spec.domain.nodes import Node, where
from sandtable_spec.language import as_number

_PATH_PARAM = re.compile(r"\{([^{}/]*)\}|(?<=/):([\w-]+)")


def check_tools(tools: list[Node], catalog: Catalog) -> None:
    """Check each tool's handler, params, checks, ops and route."""
    # First, because a field is in doubt only if no handler mentions it.
    for tool in tools:
        catalog.handlers.check(tool["handler"], tool["params"])
    routes: dict[str, Node] = {}
    for tool in tools:
        facts = ToolFacts(tool["name"].text or "", shapes_of(tool["params"]))
        if catalog.has_backend and not tool["params"]:
            facts = catalog.tools.get(facts.name, facts)
        if (
            catalog.has_tasks
            and not catalog.has_backend
            and does_nothing(tool)
            and tool["ops"].is_readable(list)
            and tool["handler"].is_readable(str)
        ):
            tool.error('has neither "ops" nor a "handler".', "Add one, such as ops: [{ respond: done }].")
        for param in tool["params"].entries().values():
            check_param(param)
        for step in (*tool["checks"].each(), *tool["ops"].each()):
            _check_step(step, facts, catalog)
        _check_returns(tool)
        if is_the_callers(tool):
            _check_callers_tool(tool)
        _check_route(tool["http"], facts, routes)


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


def _check_callers_tool(tool: Node) -> None:
    if tool["http"]:
        tool["http"].error("is set on a tool of the caller's, which is never served.", "Remove it.")
    if tool["ends_call"].value:
        tool["ends_call"].error("is set on a tool of the caller's.", "Remove it. A caller can always hang up.")


def _check_returns(tool: Node) -> None:
    returns = tool["returns"]
    index = as_number(returns.value)
    if not index:
        return
    count = len(tool["ops"].each())
    if count and index >= count:
        returns.error(f"is {index}, but there is no such op.", f"Ops count from 0, so the last is {count - 1}.")
    elif tool["handler"]:
        returns.error("picks an op, but the tool has a handler.", 'Remove "returns".')


def _check_route(http: Node, tool: ToolFacts, routes: dict[str, Node]) -> None:
    path = http["path"].text
    if path is None:
        return
    dropped = {name for name, param in http["names"].entries().items() if param.value is None}
    for braced, after_colon in _PATH_PARAM.findall(path):
        name = braced or after_colon
        if name not in dropped:
            tool.check_arg(http["path"], name)
    for param in (http["body"], *http["names"].entries().values()):
        tool.check_arg(param)
    route = f"{str(http['method'].value).upper()} {_PATH_PARAM.sub('{}', path)}"
    earlier = routes.setdefault(route, http)
    if earlier is not http:
        http.warn(f"has a route that is {where(earlier)}, so only one is served.", "Change its method or path.")
