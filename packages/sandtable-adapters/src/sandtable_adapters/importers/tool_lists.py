"""Drafting a domain from a list of tools, as OpenAI's, Anthropic's or MCP's API gives it."""

from pathlib import Path
from typing import Any

from sandtable_adapters.importers.names import is_tool_name, slug, snake, unique
from sandtable_adapters.importers.new_domain import NewDomain, draft_header, draft_text, drafted_domain
from sandtable_adapters.tool_schemas import params_from_schema
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import Document, Noted, read_document

CALLS_TABLE = "requests"
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_WRAPPER_KEYS = ("result", "tools", "functions")
_NOTE = "This only records the call. Give it ops or a handler that do what the real tool does."


def domain_from_tool_list(source: Path, file: Path) -> NewDomain:
    """A domain for `file` with each listed tool's name, description and params."""
    document = read_document(source)
    tools: dict[str, Noted] = {}
    left_out = []
    for place, entry in _entries(document):
        definition = entry.get("function", entry) if isinstance(entry, dict) else None
        if _is_the_providers_own(entry):
            left_out.append(f"{entry['type']}: the provider runs this tool itself")
        elif isinstance(definition, dict) and isinstance(definition.get("name"), str):
            tool = _tool(definition, tools, source)
            tools[tool["name"]] = tool
        else:
            raise InputError([document.problem(place, "this is not a tool.", 'A tool is a map with a "name".')])
    if not tools:
        raise InputError([document.problem((), "this list has no tool of your own.", "Export it again with them.")])
    data = {
        **draft_header(slug(source.stem), source.stem),
        "world": Noted({"tables": Noted({CALLS_TABLE: Noted({"key": "request_id"})})}),
        "tools": list(tools.values()),
    }
    try:
        domain = parse_domain(data, file.parent)
    except InputError as error:
        fix = "Correct that tool's schema."
        raise InputError(document.problem((), problem.message, fix) for problem in error.problems) from None
    return drafted_domain(source, domain, draft_text(data, source.name, left_out), file, left_out)


def _entries(document: Document) -> list[tuple[tuple[str | int, ...], Any]]:
    """The list's entries with their places. It may stand inside a request, or inside an MCP server's answer."""
    place: tuple[str, ...] = ()
    found = document.data
    for key in _WRAPPER_KEYS:
        if isinstance(found, dict) and key in found:
            place = (*place, key)
            found = found[key]
    if not isinstance(found, list):
        fix = 'Give a list of tools, or an object that has one under "tools".'
        raise InputError([document.problem(place, "this is not a list of tools.", fix)])
    return [((*place, index), entry) for index, entry in enumerate(found)]


def _is_the_providers_own(entry: Any) -> bool:
    """Such as a web search, which has a `type` of its own."""
    return isinstance(entry, dict) and entry.get("type") not in (None, "function", "custom")


def _tool(definition: dict[str, Any], taken: dict[str, Noted], source: Path) -> Noted:
    notes = [_NOTE]
    name = definition["name"]
    if not is_tool_name(name) or name in taken:
        name = unique(snake(name) or "tool", taken)
        notes.append(f"Its name was {definition['name']}, which a tool here cannot have.")
    schema: dict[str, Any] = next(
        (definition[key] for key in _SCHEMA_KEYS if isinstance(definition.get(key), dict)), {}
    )
    params = params_from_schema(schema, str(source))
    fields = {
        "name": name,
        "description": definition.get("description") or name.replace("_", " "),
        "params": Noted(params),
        "ops": [{"create": CALLS_TABLE, "values": {"tool": name, "args": {each: f"${each}" for each in params}}}],
        "review": "pending",
    }
    return Noted({key: value for key, value in fields.items() if value}, notes)
