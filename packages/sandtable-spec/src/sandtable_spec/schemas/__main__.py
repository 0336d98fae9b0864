"""`python -m sandtable_spec.schemas` rewrites the shipped copies after a model has changed."""

import json

from sandtable_spec.files import write_text
from sandtable_spec.schemas.generate import SCHEMA_NAMES, json_schema, shipped_schema

if __name__ == "__main__":
    for name in SCHEMA_NAMES:
        write_text(shipped_schema(name), json.dumps(json_schema(name), indent=2) + "\n")
