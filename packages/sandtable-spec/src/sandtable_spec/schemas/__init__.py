"""JSON Schemas of sandtable's files, generated from the models. Copies ship in this folder, for editors."""

from sandtable_spec.schemas.generate import SCHEMA_NAMES, json_schema, shipped_schema

__all__ = ["SCHEMA_NAMES", "json_schema", "shipped_schema"]
