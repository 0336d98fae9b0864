"""Which model each schema comes from."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from sandtable_spec.errors import SandtableError
from sandtable_spec.schemas.shorthands import allow_shorthands, allow_tasks_file
from sandtable_spec.suggestions import did_you_mean

# Named and not imported, so that one schema does not cost the import of every model.
_MODELS = {
    "domain": "sandtable_spec.domain:Domain",
    "tasks": "sandtable_spec.domain.tasks:TaskList",
    "results": "sandtable_spec.results:Results",
    "models": "sandtable_spec.boards:ModelsFile",
    "labels": "sandtable_spec.judging:LabelsFile",
    "prices": "sandtable_spec.prices:PricesFile",
}
SCHEMA_NAMES = tuple(_MODELS)


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # it would only repeat the key


def json_schema(name: str) -> dict[str, Any]:
    """The JSON Schema of one kind of file, generated from its model."""
    if name not in _MODELS:
        raise SandtableError(f'There is no schema named "{name}". {did_you_mean(name, _MODELS)}')
    schema = TypeAdapter(resolve_name(_MODELS[name])).json_schema(schema_generator=_Generator)
    if name == "domain":
        allow_shorthands(schema)
    if name == "tasks":
        allow_tasks_file(schema)
    return {"$schema": _Generator.schema_dialect, **schema, "title": f"sandtable {name}"}


def shipped_schema(name: str) -> Path:
    """The path of the copy of a schema that comes with this package."""
    return Path(__file__).with_name(f"{name}.schema.json")
