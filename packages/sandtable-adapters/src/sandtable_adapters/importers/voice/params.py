"""A function tool from the JSON Schema of its arguments."""

from collections.abc import Callable
from typing import Any

from sandtable_adapters.importers.voice.agent import VoiceTool
from sandtable_adapters.importers.voice.export import map_at
from sandtable_adapters.importers.voice.secrets import SECRET_NAME
from sandtable_adapters.tool_schemas import params_from_schema
from sandtable_adapters.tool_schemas.references import as_map
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from sandtable_spec.language import CONSTRAINT_TYPES

_COMBINING = ("anyOf", "oneOf", "allOf", "$ref")
_ADD_IT = "Add it, and take it out of http.names."


def function_tool(
    name: str, description: str, schema: Any, is_filled_in: Callable[[dict[str, Any]], bool] = lambda field: False
) -> VoiceTool:
    """`is_filled_in` tells the properties whose value comes from the platform, and not from the model."""
    tool = VoiceTool(name, description=description)
    schema = as_map(schema)
    if any(key in schema for key in _COMBINING):
        tool.notes.append("Its schema combines several others, which are left out. Add their params.")
    pruned = _pruned(schema, "", tool, is_filled_in)
    tool.params = params_from_schema(pruned | {"type": "object"})
    if problem := _problem_with(tool.params):
        tool.notes.append(f"Its params' constraints and defaults are left out, because {problem}")
        tool.params = {each: _unconstrained(param) for each, param in tool.params.items()}
    return tool


def _pruned(
    schema: dict[str, Any], path: str, tool: VoiceTool, is_filled_in: Callable[[dict[str, Any]], bool]
) -> dict[str, Any]:
    """The schema without the properties that are no params. The tool gets a note for each."""
    pruned = {key: value for key, value in schema.items() if key not in _COMBINING}
    if SECRET_NAME.search(path.rstrip(".")):
        pruned.pop("default", None)
    if isinstance(schema.get("items"), dict):
        pruned["items"] = _pruned(schema["items"], path, tool, is_filled_in)
    properties = {}
    for name, field in map_at(schema, "properties").items():
        field = as_map(field)
        combining = [key for key in _COMBINING if field.get(key)]
        if is_filled_in(field):
            tool.ignored.append(path + name)
            tool.notes.append(f"The platform fills in {path}{name}, so it is no param.")
        elif combining:
            tool.ignored.append(path + name)
            tool.notes.append(f"The param {path}{name} is left out, because it uses {combining[0]}. {_ADD_IT}")
        else:
            properties[name] = _pruned(field, f"{path}{name}.", tool, is_filled_in)
    if properties or not path:
        pruned["properties"] = properties
    else:
        pruned.pop("properties", None)
    return pruned


def _problem_with(params: dict[str, Any]) -> str | None:
    """Why a domain could not have these params. Platforms accept, say, patterns that are not JavaScript's."""
    tool = {"name": "tool", "params": params, "ops": [{"respond": "ok"}]}
    try:
        parse_domain({"name": "trial", "policy": "", "world": {"tables": {}}, "tools": [tool]})
    except InputError as error:
        return error.problems[0].message.removeprefix('tool "tool": ')
    return None


def _unconstrained(param: dict[str, Any]) -> dict[str, Any]:
    plain = {key: value for key, value in param.items() if key not in (*CONSTRAINT_TYPES, "default")}
    if "items" in plain:
        plain["items"] = _unconstrained(plain["items"])
    if "properties" in plain:
        plain["properties"] = {name: _unconstrained(each) for name, each in plain["properties"].items()}
    return plain
