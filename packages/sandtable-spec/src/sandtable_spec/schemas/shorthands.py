"""What a domain file may say that its models never see, because the loader has expanded it by then."""

from typing import Any

from sandtable_spec.domain.invariants import COMMON_KEYS, KIND_LABELS, RULE_KINDS
from sandtable_spec.domain.suite.defaults import DEFAULT_KEYS

_FILE = {"type": "string", "pattern": r"\.(yaml|yml)$", "description": "A file that holds this part."}
_TOOL_NAME = {"type": "string", "description": "A name alone, in a domain that only grades logs."}
_FOR_TASKS = ["policy", "world"]
_TASK_FILES = {"type": "string", "pattern": r"\.(yaml|yml)$|[*?\[]", "description": "A tasks file, or a glob."}
_ROWS = {
    "type": "object",
    "properties": {"table": {"type": "string"}, "where": {"type": "object"}},
    "required": ["table"],
    "additionalProperties": False,
}
_FOR_EACH = {
    "type": "object",
    "description": "Makes a task for each value, row or persona. The task uses them as $name or ${name}.",
    "minProperties": 1,
    "properties": {"persona": {"anyOf": [{"type": "array", "minItems": 1}, {"const": "all"}]}},
    "additionalProperties": {"anyOf": [{"type": "array", "minItems": 1}, _ROWS]},
}


def allow_shorthands(schema: dict[str, Any]) -> None:
    """Widen the domain's schema, in place, to allow included files and flat invariants."""
    sections = schema["properties"]
    definitions = schema["$defs"]
    sections["tools"]["items"] = {"anyOf": [sections["tools"]["items"], _TOOL_NAME]}
    sections["tasks"]["items"] = {"anyOf": [*_task_or_template(definitions), _TASK_FILES]}
    definitions["Defaults"] = {
        "type": "object",
        "properties": {key: definitions["Task"]["properties"][key] for key in DEFAULT_KEYS},
        "additionalProperties": False,
    }
    sections["defaults"] = {"$ref": "#/$defs/Defaults", "description": "What every task gets unless it says otherwise."}
    for key, section in sections.items():
        if section.get("type") == "array" or "$ref" in section:
            sections[key] = _or_a_file(section, is_required=key in schema["required"])
    sections["tasks"]["anyOf"].append(_TASK_FILES)
    # A back end brings the tools and the world, and a domain that only grades logs needs no world and no policy.
    schema["required"] = [key for key in schema["required"] if key not in (*_FOR_TASKS, "tools")]
    schema["if"] = {"required": ["backend"]}
    schema["then"] = {"required": ["policy"]}
    schema["else"] = {"required": ["tools"], "dependentRequired": {"tasks": _FOR_TASKS}}
    nested = definitions["Invariant"]
    flat = [_flat_invariant(kind, nested, definitions) for kind in RULE_KINDS]
    nested["oneOf"] = [{"required": [kind]} for kind in RULE_KINDS]
    definitions["Invariant"] = {"anyOf": [nested, *flat]}


def allow_tasks_file(schema: dict[str, Any]) -> None:
    """Widen a tasks file's schema, in place, to allow templates, and one task in place of a list."""
    either = _task_or_template(schema["$defs"])
    del schema["items"]
    schema["anyOf"] = [{"type": schema.pop("type"), "items": {"anyOf": either}}, *either]


def _task_or_template(definitions: dict[str, Any]) -> list[dict[str, Any]]:
    task = definitions["Task"]
    # The defaults may give these.
    task["required"].remove("user")
    definitions["Caller"]["required"].remove("instructions")
    # Any value in a template may be a placeholder, so only its keys are known.
    definitions["Template"] = {
        "type": "object",
        "properties": {key: {} for key in task["properties"]} | {"for_each": _FOR_EACH},
        "required": ["id", "for_each"],
        "additionalProperties": False,
    }
    return [{"$ref": "#/$defs/Task"}, {"$ref": "#/$defs/Template"}]


def _or_a_file(section: dict[str, Any], *, is_required: bool) -> dict[str, Any]:
    either = {}
    if "description" in section:
        either["description"] = section.pop("description")
    either["anyOf"] = [section, _FILE]
    if not is_required:
        either["anyOf"].append({"type": "null"})
    return either


def _flat_invariant(kind: str, nested: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    reference = nested["properties"][kind]["anyOf"][0]["$ref"]
    rule = definitions[reference.rpartition("/")[2]]
    common = {key: nested["properties"][key] for key in COMMON_KEYS}
    return {
        **rule,
        "properties": common | {label: {"const": kind} for label in KIND_LABELS} | rule["properties"],
        "required": nested["required"] + rule.get("required", []),
        "oneOf": [{"required": [label]} for label in KIND_LABELS],
    }
