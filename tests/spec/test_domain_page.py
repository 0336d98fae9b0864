import re
from pathlib import Path

from sandtable_spec.domain import parse_domain
from sandtable_spec.files import parse_yaml
from sandtable_spec.schemas import json_schema
from support.pages import blocks

PAGE = (Path(__file__).parents[2] / "docs" / "domain.md").read_text(encoding="utf-8")


def test_the_examples_on_the_page_make_one_valid_domain():
    data, clause, rules, assertion, events = (parse_yaml(each.text).data for each in blocks("docs/domain.md", "yaml"))
    data["world"]["tables"]["bikes"]["rows"][0] |= {"rate": 4, "dock": {"zone": "north"}, "electric": True}
    data["tools"][0]["ops"].append({"list": "bikes", **clause})
    data["invariants"] += [*rules, {"id": "cheap", "description": "Cheap.", **assertion}]
    data["tasks"][0] |= events
    assert parse_domain(data).warnings == []


def test_the_page_names_every_key():
    schema = json_schema("domain")
    parts = [each for part in (schema, *schema["$defs"].values()) for each in part.get("anyOf", [part])]
    keys = {key for part in parts for key in part["properties"]}
    assert keys <= set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGE))))
