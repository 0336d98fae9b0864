import json

import pytest
from jsonschema import Draft202012Validator

from sandtable_spec.files import parse_yaml
from sandtable_spec.schemas import SCHEMA_NAMES, json_schema, shipped_schema
from support.bike_domain import BIKES


@pytest.mark.parametrize("name", SCHEMA_NAMES)
def test_shipped_schemas_are_current(name):
    schema = json_schema(name)
    Draft202012Validator.check_schema(schema)
    assert json.loads(shipped_schema(name).read_text()) == schema, "Run: python -m sandtable_spec.schemas"


def test_the_schemas_accept_what_the_loader_does():
    data = parse_yaml(BIKES).data
    validator = Draft202012Validator(json_schema("domain"))
    validator.validate(data)
    validator.validate(data | {"tasks": "./tasks.yaml", "policy": "./policy.md", "judged": None})
    Draft202012Validator(json_schema("tasks")).validate(data["tasks"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("returns:", "retrns:"), ("lte: 8", "max: 8"), ("get: bikes", "got: bikes"), ("call: 1", "call: 0")],
        *[("    never_invent:", "    #"), ("type: string", "type: text"), ("error: timeout", "retry_after: -1")],
    ],
)
def test_the_domain_schema_refuses_a_wrong_shape(old, new):
    assert not Draft202012Validator(json_schema("domain")).is_valid(parse_yaml(BIKES.replace(old, new)).data)
