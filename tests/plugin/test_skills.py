"""The skills for coding agents: every command that they show is run, the paid ones against a fake provider."""

import json
import re
from pathlib import Path

import pytest

from sandtable_engine.grading.rules import rule_classes
from sandtable_spec import __version__
from sandtable_spec.files import parse_yaml
from support.needs import ROOT
from support.pages import blocks, follow

PLUGIN = ROOT / "plugin"
SKILLS = ["drafting-a-domain", "running-and-reading-results", "writing-good-tasks"]
PAGES = sorted(str(page.relative_to(ROOT)) for page in (PLUGIN / "skills").rglob("*.md"))
RULE = {
    "id": "verify-once",
    "description": "A carrier is verified at most twice.",
    "quote": "verify the carrier",
    "form": "invariant",
    "soft": False,
    "criterion": "",
    "reason": "",
    "invariant_json": json.dumps({"max_count": {"tool": "verify_carrier", "max": 2}}),
}
CALLER = ["MC 400101, about L-1001.", "Can you do $1,950?", "I'll take it.", "Yes, book it.", "Bye. ###STOP###"]


def front_matter(file):
    return parse_yaml(file.read_text("utf-8").split("---\n")[1]).data


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_every_command_that_a_skill_shows_does_what_it_says(cli, fake, page):
    lines = iter(CALLER)
    fake.script = lambda asked: {"rules": [RULE]} if asked.schema else next(lines)
    assert blocks(page, "sh")
    assert not any("skip" in block.marks for block in blocks(page))
    follow(page, cli)


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_has_its_name_a_description_and_the_references_that_it_links_to(name):
    folder = PLUGIN / "skills" / name
    about = front_matter(folder / "SKILL.md")
    assert about["name"] == name
    assert 0 < len(about["description"]) <= 1024
    linked = {folder / target for target in re.findall(r"\]\(([^)]+)\)", (folder / "SKILL.md").read_text("utf-8"))}
    assert linked == set(folder.glob("references/*"))


def test_the_reference_has_a_row_for_every_kind_of_rule():
    page = (PLUGIN / "skills/drafting-a-domain/references/format.md").read_text("utf-8")
    kinds = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| [^|]+ \| (.+?) \|", page, re.MULTILINE)))
    assert len(set(kinds)) == len(list(rule_classes()))


def test_the_marketplace_offers_the_plugin_at_the_commands_version():
    marketplace = json.loads((ROOT / ".claude-plugin/marketplace.json").read_bytes())
    (offered,) = marketplace["plugins"]
    manifest = json.loads((ROOT / offered["source"] / ".claude-plugin/plugin.json").read_bytes())
    assert marketplace["name"] == offered["name"] == manifest["name"] == "sandtable"
    assert manifest["version"] == __version__


def test_the_triager_can_only_read():
    assert front_matter(PLUGIN / "agents/failure-triager.md")["tools"] == "Read, Grep, Glob"


def test_init_copies_the_skills_and_leaves_an_edited_one_alone(cli):
    assert cli("init", "--skills", "mine", "--dry-run").code == 0
    assert not Path("mine").exists()
    for _ in range(2):
        assert "3 skills in mine" in cli("init", "--skills", "mine").out
    assert sorted(path.name for path in Path().iterdir()) == ["mine"]
    assert sorted(f"plugin/skills/{path.relative_to('mine')}" for path in Path("mine").rglob("*.md")) == PAGES

    edited = Path("mine", SKILLS[0], "SKILL.md")
    edited.write_text("Our own words.")
    refused = cli("init", "--skills", "mine", "--example", "minimal")
    assert (refused.code, "--force" in refused.err) == (2, True)
    assert (edited.read_text(), Path("sandtable").exists()) == ("Our own words.", False)
    assert cli("init", "--skills", "mine", "--example", "minimal", "--force").code == 0
    assert (front_matter(edited)["name"], Path("sandtable").exists()) == (SKILLS[0], True)


def test_init_refuses_a_file_for_the_skills(cli):
    Path("AGENTS.md").write_text("Ours.")
    refused = cli("init", "--skills", "AGENTS.md")
    assert (refused.code, "takes a folder" in refused.err) == (2, True)
