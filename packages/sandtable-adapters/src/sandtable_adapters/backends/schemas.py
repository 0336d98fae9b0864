"""A back-end tool's JSON Schema, as the params that rules, tasks and calls are checked against."""

from typing import Any

from sandtable_adapters.backends.channel import Message
from sandtable_adapters.tool_schemas import params_from_schema
from sandtable_spec.results import BackendToolRecord

_SCALARS = ("string", "number", "integer", "boolean")


def tool_record(described: Message) -> BackendToolRecord:
    """A tool as its process described it. Its params never refuse what its own schema allows."""
    schema = {"type": "object", "properties": {}} | described["schema"]
    params = params_from_schema(schema)
    unchecked = []
    for name, param in params.items():
        param.pop("format", None)  # libraries differ on what each allows
        own = schema["properties"].get(name)
        # A strict schema calls every argument required, even one that the tool can do without.
        if param.get("nullable") or (isinstance(own, dict) and "default" in own):
            param["required"] = False
        is_free_text = param["type"] == "string" and "enum" not in param
        if not _is_simple(own, schema):
            unchecked.append(name)
        if is_free_text or name in unchecked:
            param["nullable"] = True  # or "" would be taken for an argument that was left out
    return BackendToolRecord(
        name=described["name"],
        description=described["description"],
        input_schema=schema,
        params=params,
        unchecked=unchecked,
    )


def _is_simple(node: Any, root: dict[str, Any], *, may_be_list: bool = True) -> bool:
    """Whether a schema is of one scalar type, perhaps or null, or is a list of such. A param can say all of that."""
    if not isinstance(node, dict):
        return False
    if "$ref" in node:
        definition = root.get("$defs", {}).get(str(node["$ref"]).removeprefix("#/$defs/"), {})
        return definition.get("type") in _SCALARS
    if "anyOf" in node:
        others = [option for option in node["anyOf"] if option != {"type": "null"}]
        return len(others) == 1 and _is_simple(others[0], root, may_be_list=may_be_list)
    if node.get("type") == "array":
        items = node.get("items")
        return may_be_list and _is_simple(items, root, may_be_list=False) and "format" not in (items or {})
    return node.get("type") in _SCALARS
