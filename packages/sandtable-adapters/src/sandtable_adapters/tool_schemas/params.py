"""A JSON Schema as a domain's `params`."""

from typing import Any

from sandtable_adapters.tool_schemas.flattening import Schema, SchemaReader
from sandtable_adapters.tool_schemas.references import SchemaFile, plain_text
from sandtable_spec.files import Document
from sandtable_spec.language import CONSTRAINT_TYPES, mentions_clock

MOST_NESTED_FIELDS = 200
"""Of one tool, in all its object params together."""


class ParamBuilder:
    """Makes one tool's params, as plain data. This one keeps all that a param can say."""

    deepest = 8
    """Objects inside one another. Schemas that refer to each other would otherwise grow without bound."""

    def __init__(self) -> None:
        self._nested_fields = 0
        self.cuts: dict[str, str] = {}
        """For each schema whose inside was left out: its path, and a note that says why."""

    def param(
        self,
        schema: Schema,
        required: bool,
        description: Any,
        path: str,
        ancestors: tuple[int, ...] = (),
        depth: int = 0,
    ) -> dict[str, Any]:
        """The param for a schema. `ancestors` are the origins of the schemas around it."""
        param: dict[str, Any] = {"type": schema.type or "string"}
        if not required:
            param["required"] = False
        if schema.is_nullable:
            param["nullable"] = True
        if schema.type not in ("object", "array") and schema.choices and all(map(schema.allows, schema.choices)):
            choices = schema.choices
            if schema.type == "string":
                choices = [str(choice) for choice in choices]
            param["enum"] = list(dict.fromkeys(choices))
        self._finish(param, schema, description)
        has_parts = schema.properties or (schema.type == "array" and schema.items.type)
        if has_parts and not self._is_cut(schema, path, ancestors, depth):
            param |= self._parts(schema, path, (*ancestors, schema.origin), depth)
        return param

    def _finish(self, param: dict[str, Any], schema: Schema, description: Any) -> None:
        """Add what is left to say of the param itself."""
        if isinstance(description, str) and description:
            param["description"] = description
        for keyword, types in CONSTRAINT_TYPES.items():
            if schema.type in types and schema.keywords.get(keyword) is not None:
                param[keyword] = schema.keywords[keyword]
        if "required" in param and has_usable_default(schema, param):
            param["default"] = schema.keywords["default"]

    def _is_cut(self, schema: Schema, path: str, ancestors: tuple[int, ...], depth: int) -> bool:
        if schema.origin in ancestors:
            self.cuts[path] = f"The schema of {path} contains itself, so it is cut there and takes any {schema.type}."
        elif depth >= self.deepest or len(ancestors) > 3 * self.deepest or self._nested_fields > MOST_NESTED_FIELDS:
            self.cuts[path] = f"The schema of {path} is cut for its size, and takes any {schema.type}."
        else:
            return False
        return True

    def _parts(self, schema: Schema, path: str, ancestors: tuple[int, ...], depth: int) -> dict[str, Any]:
        if schema.type == "array":
            return {"items": self.param(schema.items, True, None, f"{path}[]", ancestors, depth)}
        fields = {name: each for name, each in schema.properties.items() if each.keywords.get("readOnly") is not True}
        self._nested_fields += len(fields)
        if not fields:
            return {}
        properties = {}
        for name, field in fields.items():
            is_required = name in schema.required
            description = field.keywords.get("description")
            properties[name] = self.param(field, is_required, description, f"{path}.{name}", ancestors, depth + 1)
        return {"properties": properties}


class ApiParamBuilder(ParamBuilder):
    """Makes shorter params, for a draft from an API description, whose schemas are written for people and run long.

    It leaves constraints out, because the draft's made-up rows would not meet them.
    """

    deepest = 3

    def __init__(self, *, keeps_null: bool) -> None:
        super().__init__()
        self._keeps_null = keeps_null

    def _finish(self, param: dict[str, Any], schema: Schema, description: Any) -> None:
        if not self._keeps_null:
            param.pop("nullable", None)
        if text := plain_text(description, 200):
            param["description"] = text


def has_usable_default(schema: Schema, param: dict[str, Any]) -> bool:
    """Whether the schema's default is a plain value that the param allows. In real documents it often is not."""
    default = schema.keywords.get("default")
    is_plain = schema.type not in ("object", "array") and default not in (None, "") and not mentions_clock(default)
    return is_plain and schema.allows(default) and default in param.get("enum", [default])


def params_from_schema(schema: dict[str, Any], file: str = "") -> dict[str, Any]:
    """A tool's `params`, as plain data, from the JSON Schema of its arguments. `file` is where the schema came from.

    An argument that may be of any type, or of several, becomes the widest of them, which is usually a string.
    """
    arguments = SchemaReader(SchemaFile(Document(file, schema))).read(schema)
    builder = ParamBuilder()
    params = {}
    for name, field in arguments.properties.items():
        is_required = name in arguments.required
        params[name] = builder.param(field, is_required, field.keywords.get("description"), name, (arguments.origin,))
    return params
