"""Other people's JSON Schemas, from an API description, a tool list or a back end, read as a tool's params."""

from sandtable_adapters.tool_schemas.params import params_from_schema

__all__ = ["params_from_schema"]
