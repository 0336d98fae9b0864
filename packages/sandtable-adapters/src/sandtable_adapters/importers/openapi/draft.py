"""Putting the tables, tools and rows together as a domain file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sandtable_adapters.importers.names import slug, snake, unique
from sandtable_adapters.importers.new_domain import (
    NewDomain,
    draft_header,
    draft_text,
    drafted_domain,
)
from sandtable_adapters.importers.openapi.operations import read_operations
from sandtable_adapters.importers.openapi.routes import Route, classify, name_from_path
from sandtable_adapters.importers.openapi.rows import Seed, made_up
from sandtable_adapters.importers.openapi.tables import Table, Tables
from sandtable_adapters.importers.openapi.tools import ToolDraft
from sandtable_adapters.tool_schemas.references import BadReference, SchemaFile, as_map, plain_text
from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import Noted, read_document
from sandtable_spec.settings import setting


@dataclass
class ApiDraft:
    """A domain drafted from an API description, as data and as the text of its file."""

    data: dict[str, Any]
    text: str
    left_out: list[str]
    """Each with its reason."""
    not_included: int
    """How many more operations `include` left out."""


def domain_from_openapi(document: Path, file: Path, include: Sequence[str] = ()) -> NewDomain:
    """A domain for `file`, drafted from an API description. With `include`, only from paths that match those globs."""
    draft = draft_from_openapi(document, include)
    try:
        domain = parse_domain(draft.data, file.parent)
    except InputError as error:
        faults = "".join(f"\n  {problem.message}" for problem in error.problems)
        fix = f"Leave those paths out with {setting('include')}."
        raise SandtableError(f"{document} gives no valid draft:{faults}\n{fix}") from None
    new_domain = drafted_domain(document, domain, draft.text, file, draft.left_out)
    return replace(new_domain, not_included=draft.not_included)


def draft_from_openapi(path: Path, include: Sequence[str] = ()) -> ApiDraft:
    """The draft of an API description, not yet checked as a domain."""
    api = _open(path)
    try:
        return _draft(api, path, include)
    except BadReference as fault:
        raise InputError(api.problems_for([fault])) from None


def _open(path: Path) -> SchemaFile:
    repeated_keys: list[Problem] = []
    document = read_document(path, repeated_keys)
    api = SchemaFile(document, repeated_keys)
    version = api.data.get("openapi", api.data.get("swagger"))
    if version is None:
        message = 'this is not an API description: it has no "openapi" or "swagger" key.'
        raise api.refusal(message, "Give an OpenAPI 3 or Swagger 2.0 file, in YAML or JSON.")
    if str(version).partition(".")[0] not in ("2", "3"):
        raise api.refusal(f"this is version {version} of OpenAPI.", "Convert it to OpenAPI 3 or Swagger 2.0.")
    return api


def _draft(api: SchemaFile, path: Path, include: Sequence[str]) -> ApiDraft:
    operations, skipped, not_included = read_operations(api, include)
    if not operations and include and (skipped or not_included):
        paths = ", ".join(list(as_map(api.data.get("paths")))[:5])
        message = f"no operation's path matches {setting('include')}."
        raise api.refusal(message, f"Its paths include {paths}. End a glob with *.")
    if not operations:
        raise api.refusal("this API description has no operation that could be a tool.", 'Add some under "paths".')
    routes = classify(operations)
    tables = Tables(routes)
    log = unique("requests", tables.by_name)
    tools = [ToolDraft(name, route, tables, log) for name, route in _named(routes).items()]
    seed = Seed(tables, _filtered_fields(tools))
    world = _world(seed, tools)
    if any(tool.op.get("create") == log for tool in tools):
        world[log] = Noted({"key": "id"})
    info = as_map(api.data.get("info"))
    title = plain_text(info.get("title"), 100) or path.stem
    data = {
        **draft_header(slug(title)[:60].removesuffix("-api"), title),
        "world": Noted({"tables": Noted(world)}),
        "tools": [tool.entry() for tool in tools],
        "tasks": [_smoke_task(tools, seed, path.name)],
    }
    left_out = [f"{what}: {why}" for what, why in skipped.items()]
    left_out += _dropped_inputs(tools)
    left_out += [_faulty_part("a schema", problem) for problem in api.problems_for(api.bad_references)]
    left_out += [_faulty_part("the earlier value", problem) for problem in api.repeated_keys]
    unmatched = [f"{what}: no {setting('include')} matches it" for what in not_included]
    fewer_tools = f"Keep those that your agent has, or use {setting('include')}."
    return ApiDraft(data, draft_text(data, path.name, left_out + unmatched, fewer_tools), left_out, len(not_included))


def _faulty_part(what: str, problem: Problem) -> str:
    return f"{what} at {Path(problem.file).name}:{problem.line}: {problem.message}"


def _named(routes: list[Route]) -> dict[str, Route]:
    named: dict[str, Route] = {}
    for route in routes:
        given = snake(str(route.operation.node.get("operationId") or ""))
        named[unique(given or snake(name_from_path(route)) or "call", named)] = route
    return named


def _filtered_fields(tools: list[ToolDraft]) -> dict[Table, set[str]]:
    fields: dict[Table, set[str]] = {}
    for tool in tools:
        if tool.table:
            fields.setdefault(tool.table, set()).update(tool.op.get("where", ()))
    return fields


def _world(seed: Seed, tools: list[ToolDraft]) -> dict[str, Noted]:
    """A table that tools only add to gets no made-up rows, so that every row in it is the agent's doing."""
    read = {tool.table for tool in tools if "create" not in tool.op}
    read |= {table for tool in tools for table in tool.looks_in}
    world = {}
    for table, rows in seed.rows.items():
        if table in read or table.examples:
            world[table.name] = Noted({"key": table.key, "rows": rows}, table.notes)
        else:
            world[table.name] = Noted({"key": table.key})
    return world


def _smoke_rank(tool: ToolDraft) -> tuple[int, int]:
    """Lower is better for the smoke task: reading before writing, and one required argument before none or many."""
    by_kind = {"get": 0, "list": 1, "create": 2}.get(tool.route.kind, 3)
    required = sum(argument.param.get("required", True) for argument in tool.arguments.all.values())
    return by_kind, required or 2


def _smoke_task(tools: list[ToolDraft], seed: Seed, file: str) -> Noted:
    """One call that works, so that the draft can be run before anyone has written a scenario."""
    tool = min(tools, key=_smoke_rank)
    args = {}
    for name, argument in tool.arguments.all.items():
        if not argument.param.get("required", True):
            continue
        if name in tool.value_sources:
            table, field = tool.value_sources[name]
            args[name] = seed.rows[table][0][field]
        else:
            args[name] = made_up(name, argument.input.schema, 0)
    request = tool.name.replace("_", " ") + "".join(f", {name} {value}" for name, value in args.items())
    request = request.replace("${", "{")
    task = {
        "id": "smoke",
        "description": f"The caller asks for one call to {tool.name}.",
        "user": Noted(
            {
                "instructions": f"Ask for this: {request}. Once you have the answer, say thanks and end the call.",
                "opening": f"Hello. Please {request}.",
            }
        ),
        "reference": [{"tool": tool.name, "args": args}],
        "expect": {"called": [tool.name]},
        "source": {"file": file},
        "review": "pending",
    }
    return Noted(task, ["This only shows that the draft runs. Replace it with real scenarios."])


def _dropped_inputs(tools: list[ToolDraft]) -> list[str]:
    names: dict[str, dict[str, None]] = {}
    for tool in tools:
        for what, name in tool.arguments.dropped:
            names.setdefault(what, {})[name] = None
    return [f"{what}: {', '.join(found)}" for what, found in names.items()]
