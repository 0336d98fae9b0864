"""JSON Schemas of every dialect, flattened to what a param can say."""

from functools import cached_property
from typing import Any

from sandtable_adapters.tool_schemas.references import BadReference, SchemaFile, as_list, as_map
from sandtable_spec.limits import MAX_DEPTH

_TYPES = ("string", "number", "integer", "boolean", "object", "array")
_VALUE_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", dict: "object", list: "array"}
_COMBINING = ("$ref", "allOf", "oneOf", "anyOf")


class Schema:
    """A schema with `$ref`, `allOf`, `oneOf` and `anyOf` worked in. Its parts are read on use, so cycles are safe."""

    def __init__(self, reader: "SchemaReader", keywords: dict[str, Any], origin: int) -> None:
        self._reader = reader
        self.keywords = keywords
        self.origin = origin
        """The same for every use of one definition."""

    @cached_property
    def type(self) -> str | None:
        """None if the schema allows anything."""
        declared = self.keywords.get("type")
        for name in as_list(declared) or [declared]:
            if name in _TYPES:
                return str(name)
        if "properties" in self.keywords or isinstance(self.keywords.get("additionalProperties"), dict):
            return "object"
        if "items" in self.keywords:
            return "array"
        return next((_VALUE_TYPES[type(value)] for value in self.choices + self.examples), None)

    @cached_property
    def properties(self) -> dict[str, "Schema"]:
        if self.type != "object":
            return {}
        nodes = as_map(self.keywords.get("properties"))
        return {name: self._reader.read(node) for name, node in nodes.items() if name}

    @property
    def items(self) -> "Schema":
        return self._reader.read(self.keywords.get("items"))

    @property
    def required(self) -> list[Any]:
        return as_list(self.keywords.get("required"))

    @property
    def choices(self) -> list[Any]:
        given = as_list(self.keywords.get("enum"))
        if "const" in self.keywords:
            given = [self.keywords["const"]]
        return [value for value in given if value is not None]

    @property
    def examples(self) -> list[Any]:
        given = [self.keywords.get("example"), *as_list(self.keywords.get("examples"))]
        return [value for value in given if value is not None]

    @property
    def is_nullable(self) -> bool:
        flags = (self.keywords.get("nullable"), self.keywords.get("x-nullable"))
        return True in flags or "null" in as_list(self.keywords.get("type"))

    @property
    def is_file(self) -> bool:
        return self.keywords.get("type") == "file" or self.keywords.get("format") == "binary"

    def allows(self, value: Any) -> bool:
        """Whether a value is of this type. Defaults and enums in real documents often are not."""
        found = _VALUE_TYPES.get(type(value))
        return found == self.type or (found, self.type) in (("integer", "number"), ("integer", "string"))


class SchemaReader:
    """Reads the schemas of one document, each only once."""

    def __init__(self, file: SchemaFile) -> None:
        self._file = file
        self._read: dict[int, tuple[Any, Schema]] = {}  # the node is kept so that its id stays its own
        self._open: set[int] = set()
        self.anything = Schema(self, {}, 0)

    def read(self, node: Any) -> Schema:
        if not isinstance(node, dict) or id(node) in self._open:
            return self.anything
        if id(node) not in self._read:
            if len(self._open) > MAX_DEPTH:
                message = f"schemas build on one another deeper than the limit of {MAX_DEPTH} levels."
                raise self._file.refusal(message, "Flatten them.")
            self._open.add(id(node))
            if node.keys().isdisjoint(_COMBINING):
                schema = Schema(self, node, id(node))
            else:
                schema = self._combine(node)
            self._read[id(node)] = (node, schema)
            self._open.remove(id(node))
        return self._read[id(node)][1]

    def _combine(self, node: dict[str, Any]) -> Schema:
        parts = [self.read(part) for part in as_list(node.get("allOf"))]
        if isinstance(node.get("$ref"), str):
            try:
                self._file.follow(node)  # refuses a loop of bare references
                parts.append(self.read(self._file.target(node)))
            except BadReference as fault:
                self._file.bad_references.append(fault)
        for key in ("oneOf", "anyOf"):
            if alternatives := as_list(node.get(key)):
                parts.append(self._either(alternatives))
        own = {key: value for key, value in node.items() if key not in _COMBINING}
        if len(parts) == 1 and not own:
            return parts[0]
        layers = [*(part.keywords for part in parts), own]
        keywords = {key: value for layer in layers for key, value in layer.items()}
        if "properties" in keywords:
            keywords["properties"] = _joined_properties(layers, "allOf")
        keywords["required"] = _all_required(layers)
        only_annotates = len(parts) == 1 and "properties" not in own
        if only_annotates:
            return Schema(self, keywords, parts[0].origin)
        return Schema(self, keywords, id(node))

    def _either(self, nodes: list[Any]) -> Schema:
        """One shape that takes in the alternatives: all their fields, required only where all of them say so."""
        options = [self.read(node) for node in nodes]
        typed = [option for option in options if option.type]
        if not typed:
            return self.anything
        kind = _widest_type([option.type for option in typed])
        same = [option for option in typed if option.type == kind]
        layers = [option.keywords for option in same]
        keywords = {**layers[0], "type": kind}
        if any(option.keywords.get("type") == "null" for option in options):
            keywords["nullable"] = True
        if len(same) == 1:
            return Schema(self, keywords, same[0].origin)
        keywords.pop("const", None)
        keywords["enum"] = []
        if all(option.choices for option in same):
            keywords["enum"] = [value for option in same for value in option.choices]
        keywords["properties"] = _joined_properties(layers, "anyOf")
        keywords["required"] = [name for name in same[0].required if all(name in each.required for each in same)]
        return Schema(self, keywords, id(nodes))


def _widest_type(types: list[str | None]) -> str | None:
    if "string" in types:
        return "string"
    if set(types) == {"integer", "number"}:
        return "number"
    return types[0]


def _joined_properties(layers: list[dict[str, Any]], how: str) -> dict[str, Any]:
    """The properties of all the layers. One that several define is their definitions under the keyword `how`."""
    found: dict[str, dict[int, Any]] = {}
    for layer in layers:
        for name, node in as_map(layer.get("properties")).items():
            found.setdefault(name, {})[id(node)] = node
    joined = {}
    for name, by_identity in found.items():
        nodes = list(by_identity.values())
        if len(nodes) == 1:
            joined[name] = nodes[0]
        else:
            joined[name] = {how: nodes}
    return joined


def _all_required(layers: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(str(name) for layer in layers for name in as_list(layer.get("required"))))
