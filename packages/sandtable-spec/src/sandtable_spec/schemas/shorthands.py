"""What a domain file may say that its models never see, because the loader has expanded it by then."""

from typing import Any

from sandtable_spec.domain.invariants import COMMON_KEYS, KIND_LABELS, RULE_KINDS

_FILE = {"type": "string", "pattern": r"\.(yaml|yml)$", "description": "A file that holds this part."}
_TOOL_NAME = {"type": "string", "description": "A name alone, in a domain that only grades logs."}
_FOR_TASKS = ["policy", "world"]


def allow_shorthands(schema: dict[str, Any]) -> None:
    """Widen the domain's schema, in place, to allow included files and flat invariants."""
    sections = schema["properties"]
    definitions = schema["$defs"]
    sections["tools"]["items"] = {"anyOf": [sections["tools"]["items"], _TOOL_NAME]}
    for key, section in sections.items():
        if section.get("type") == "array" or "$ref" in section:
            sections[key] = _or_a_file(section, is_required=key in schema["required"])
    # A back end brings the tools and the world, and a domain that only grades logs needs no world and no policy.
    schema["required"] = [key for key in schema["required"] if key not in (*_FOR_TASKS, "tools")]
    schema["if"] = {"required": ["backend"]}
    schema["then"] = {"required": ["policy"]}
    schema["else"] = {"required": ["tools"], "dependentRequired": {"tasks": _FOR_TASKS}}
    nested = definitions["Invariant"]
    flat = [_flat_invariant(kind, nested, definitions) for kind in RULE_KINDS]
    nested["oneOf"] = [{"required": [kind]} for kind in RULE_KINDS]
    definitions["Invariant"] = {"anyOf": [nested, *flat]}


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
