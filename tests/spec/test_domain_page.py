import re
from datetime import date
from pathlib import Path

from sandtable_engine.grading.speech import Mentions
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import parse_yaml
from sandtable_spec.schemas import json_schema
from support.domains import act, episode_of, write_domain
from support.pages import blocks

PAGE = (Path(__file__).parents[2] / "docs" / "domain.md").read_text(encoding="utf-8")


def whole_domain(folder):
    """The page's first example, with each later one put where it belongs."""
    data, *parts = (parse_yaml(each.text).data for each in blocks("docs/domain.md", "yaml"))
    data["world"]["tables"]["kayaks"]["rows"][0] |= {"rate": 4, "dock": {"zone": "north"}, "tandem": True}
    for part in parts:
        if isinstance(part, list):
            data["invariants"] += part
        elif "where" in part:
            data["tools"][0]["ops"].append({"list": "kayaks", **part})
        elif "assert" in part:
            data["invariants"].append({"id": "cheap", "description": "Cheap.", **part})
        elif part.keys() & {"user", "events", "expect"}:
            data["tasks"][0] |= part
        else:
            data |= part
    write_domain(folder, data, checks=blocks("docs/domain.md", "python")[1].text)
    return data


def test_the_examples_on_the_page_make_one_valid_domain(tmp_path):
    assert parse_domain(whole_domain(tmp_path), tmp_path).warnings == []


def test_the_checks_on_the_page_tell_a_right_conversation_from_a_wrong_one(tmp_path):
    data = whole_domain(tmp_path)
    del data["tasks"][0]["events"]
    hire = ("hire_kayak", {"kayak_id": "K1", "hours": 2})
    ids = {"life-jacket", "give-the-hire-number", "one-kayak-each", "no-promises"}
    warning = "Wear a life jacket at all times."
    right = act(data, warning, ">Yes.", hire, "It is hires-1, for two hours.", folder=tmp_path)
    assert ids <= set(right.checked)
    assert not ids & {check.id for check in right.failures}
    wrong = act(data, hire, "Sunshine is guaranteed.", folder=tmp_path)
    assert ids - {"one-kayak-each"} <= {check.id for check in wrong.failures}


def test_the_page_names_every_key():
    schema = json_schema("domain")
    parts = [each for part in (schema, *schema["$defs"].values()) for each in part.get("anyOf", [part])]
    keys = {key for part in parts for key in part["properties"]}
    assert keys <= set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGE))))


def test_each_spelling_on_the_page_is_found_or_not_as_it_says():
    section = PAGE.partition("### What counts as said")[2].partition("###")[0]
    rows = [
        [re.findall("`(.*?)`", cell) for cell in row] for row in re.findall(r"\| (`.*) \| (.*) \| (.*) \|", section)
    ]
    assert rows
    for (value,), found, not_found in rows:
        assert [text for text in found + not_found if Mentions(text, date(2027, 3, 8)).find(value)] == found


def test_the_handler_on_the_page_runs(tmp_path):
    data = parse_yaml(blocks("docs/domain.md", "yaml")[0].text).data
    params = {"kayak_id": {"type": "string"}, "damage": {"type": "string", "required": False}}
    data["tools"].append({"name": "return_kayak", "params": params, "handler": "tools.py:return_kayak"})
    episode = episode_of(data, write_domain(tmp_path, data, tools=blocks("docs/domain.md", "python")[0].text))
    assert episode.call("return_kayak", {"kayak_id": "K1"}).error == "Kayak K1 is not on hire"
    episode.call("hire_kayak", {"kayak_id": "K1"})
    assert episode.call("return_kayak", {"kayak_id": "K1"}).result["status"] == "free"
