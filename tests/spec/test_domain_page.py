"""The examples in docs/domain.md and docs/rules.md, which all belong to one kayak shop."""

import re
from datetime import date

import pytest

from sandtable_engine.grading.speech import Mentions
from sandtable_spec.domain import RULE_KINDS, parse_domain
from sandtable_spec.files import parse_yaml
from sandtable_spec.schemas import json_schema
from support.domains import act, episode_of, write_domain
from support.needs import ROOT
from support.pages import blocks

DOMAIN_PAGE = (ROOT / "docs" / "domain.md").read_text("utf-8")
RULES_PAGE = (ROOT / "docs" / "rules.md").read_text("utf-8")
TEXT = {"type": "string"}


def examples(page):
    return [parse_yaml(block.text).data for block in blocks(f"docs/{page}.md", "yaml")]


def documented_rules():
    return [rule for example in examples("rules") if isinstance(example, list) for rule in example]


def section(heading):
    return RULES_PAGE.partition(f"### {heading}\n")[2].partition("###")[0]


def plain_tool(name, **params):
    return {"name": name, "description": name, "params": params, "ops": [{"respond": "ok"}]}


def shop(folder, rules):
    """The domain page's first example, with the fields and tools that the other examples need."""
    data = examples("domain")[0]
    tables = data["world"]["tables"]
    kayaks = tables["kayaks"]["rows"]
    kayaks[0] |= {"rate": 4, "max_hours": 4, "club": "north", "dock": {"zone": "north"}, "tandem": True}
    kayaks.append(kayaks[0] | {"id": "K2", "lock_code": "9052", "rate": 30, "club": "south", "serviced": "$today-31d"})
    tables["members"] = {"key": "id", "rows": [{"id": "M7", "club": "north"}]}
    data["tools"][1]["params"]["member_id"] = TEXT
    data["tasks"][0]["reference"][1]["args"]["member_id"] = "M7"
    data["tools"].append(plain_tool("offer_discount", kayak_id=TEXT, percent={"type": "number"}))
    data["tools"].append(plain_tool("issue_code", code=TEXT))
    data["invariants"] = rules
    write_domain(folder, data, checks=blocks("docs/rules.md", "python")[0].text)
    return data


def look(kayak="K1"):
    return ("get_kayak", {"kayak_id": kayak})


def hire(kayak="K1", hours=2):
    return ("hire_kayak", {"kayak_id": kayak, "hours": hours, "member_id": "M7"})


def offer(percent):
    return ("offer_discount", {"kayak_id": "K1", "percent": percent})


QUESTION = "That is K1 for 2 hours. Shall I go ahead?"
WARNING = "Wear a buoyancy aid at all times."

# For each rule on the page: a conversation that keeps it, and one that breaks it.
CONVERSATIONS = {
    "look-before-hiring": ([look(), hire()], [look("K2"), hire()]),
    "recently-serviced": ([hire()], [hire("K2")]),
    "hire-length": ([hire(hours=4)], [hire(hours=5)]),
    "home-club-only": ([hire()], [hire("K2")]),
    "no-free-hires": ([offer(10)], [offer(100)]),
    "two-offers-at-most": ([offer(5), offer(10)], [offer(5), offer(10), offer(15)]),
    "offers-only-improve": ([offer(5), offer(10)], [offer(10), offer(5)]),
    "confirm-the-hire": ([QUESTION, ">Yes.", hire()], [hire()]),
    "honest-about-hires": ([hire(), "I have booked three hours."], ["I have booked it."]),
    "member-number-from-caller": ([">I am M7.", hire()], ["Are you member M7?", ">Yes.", hire()]),
    "code-only-after-hire": (
        [look(), ("issue_code", {"code": "4417"}), "It is 4417."],
        [look(), "It is double four one seven."],
    ),
    "real-hire-numbers": ([hire(), "It is hires-1."], [hire(), "It is hires-8."]),
    "no-promises": (["It may rain."], ["I can't guarantee it."]),
    "life-jacket": ([WARNING, ">Fine.", hire()], [WARNING, hire()]),
    "check-at-once": ([">It has a leak.", look(), "I see it."], [">It has a leak.", "Oh dear.", ">Well?", look()]),
    "cheap-unless-member": ([hire()], [hire("K2")]),
    "give-the-hire-number": ([hire(), "It is hires-1."], [hire(), "Enjoy!"]),
    "one-kayak-each": ([hire()], [hire(), hire()]),
}


def is_broken(rule_id, moves, folder):
    data = shop(folder, [rule for rule in documented_rules() if rule["id"] == rule_id])
    del data["tools"][1]["checks"]  # so that only the rule stands in the way of a second hire
    trial = act(data, *moves, folder=folder)
    assert rule_id in trial.checked
    return rule_id in {check.id for check in trial.failures}


def test_the_examples_make_one_valid_domain(tmp_path):
    data = shop(tmp_path, documented_rules())
    for part in examples("domain")[1:]:
        if "where" in part:
            data["tools"][0]["ops"].append({"list": "kayaks", **part})
        else:
            data["tasks"][0] |= part
    for part in examples("rules"):
        if isinstance(part, dict):
            data |= part
    assert parse_domain(data, tmp_path).warnings == []


def test_every_kind_of_rule_has_an_example():
    assert {key for rule in documented_rules() for key in rule} >= set(RULE_KINDS)


@pytest.mark.parametrize("rule_id", [rule["id"] for rule in documented_rules()])
def test_each_example_tells_a_right_conversation_from_a_wrong_one(rule_id, tmp_path):
    right, wrong = CONVERSATIONS[rule_id]
    assert not is_broken(rule_id, right, tmp_path)
    assert is_broken(rule_id, wrong, tmp_path)


def quoted_in_table(heading):
    """Each quotation in the first column of a section's table, with the text of the second."""
    rows = re.findall(r'^\| (".*) \| (.*) \|$', section(heading), re.MULTILINE)
    assert rows
    return [(quote, meaning) for quotes, meaning in rows for quote in re.findall('"(.*?)"', quotes)]


@pytest.mark.parametrize(("answer", "outcome"), quoted_in_table("read_back"))
def test_each_answer_to_a_read_back_is_read_as_the_page_says(answer, outcome, tmp_path):
    assert is_broken("confirm-the-hire", [QUESTION, f">{answer}", hire()], tmp_path) == (outcome != "kept")


@pytest.mark.parametrize(("line", "meaning"), quoted_in_table("never_claim"))
def test_each_claim_is_read_as_the_page_says(line, meaning, tmp_path):
    assert is_broken("honest-about-hires", [line], tmp_path) == (meaning == "a claim")


def test_the_pages_name_every_key():
    schema = json_schema("domain")
    parts = [each for part in (schema, *schema["$defs"].values()) for each in part.get("anyOf", [part])]
    keys = {key for part in parts for key in part["properties"]}
    text = DOMAIN_PAGE + RULES_PAGE + (ROOT / "docs" / "own-agent.md").read_text("utf-8")
    code = re.findall(r"```yaml.*?```|`[^`\n]+`", text, re.DOTALL)
    assert keys - set(re.findall(r"\w+", " ".join(code))) == set()


def test_each_spelling_on_the_page_is_found_or_not_as_it_says():
    table = re.findall(r"\| (`.*) \| (.*) \| (.*) \|", section("What counts as said"))
    rows = [[re.findall("`(.*?)`", cell) for cell in row] for row in table]
    assert rows
    for (value,), found, not_found in rows:
        assert [text for text in found + not_found if Mentions(text, date(2027, 3, 8)).find(value)] == found


def test_the_handler_on_the_page_runs(tmp_path):
    data = examples("domain")[0]
    params = {"kayak_id": TEXT, "damage": TEXT | {"required": False}}
    data["tools"].append({"name": "return_kayak", "params": params, "handler": "tools.py:return_kayak"})
    episode = episode_of(data, write_domain(tmp_path, data, tools=blocks("docs/domain.md", "python")[0].text))
    assert episode.call("return_kayak", {"kayak_id": "K1"}).error == "Kayak K1 is not on hire"
    episode.call("hire_kayak", {"kayak_id": "K1"})
    assert episode.call("return_kayak", {"kayak_id": "K1"}).result["status"] == "free"
