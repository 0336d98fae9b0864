"""The migration page's own commands, `jq` paths and lists. The other tests in this folder hold its other claims."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sandtable_spec.domain import load_domain
from sandtable_spec.language.clauses import CONNECTIVES
from sandtable_spec.results import read_results, write_results
from sandtable_spec.schemas import json_schema
from support.domains import LOOK_FIRST, REFUND_TASK, act, refund, shop, write_domain
from support.needs import ROOT, need
from support.pages import PAGES, follow
from support.provider_runs import run_shop
from support.sandtable_ai import latest_shape, write

PAGE = "docs/from-sandtable-ai.md"
TEXT = (ROOT / PAGE).read_text("utf-8")


def table_after(words):
    """The code spans in each cell of the first table that follows some words of the page."""
    lines = re.search(r"(^\|.*\n)+", TEXT.partition(words)[2], re.MULTILINE)[0].splitlines()[2:]
    rows = [line.strip("| ").split(" | ") for line in lines]
    return [[re.findall("`(.*?)`", cell.replace("\\|", "|")) for cell in row] for row in rows]


def jq(paths, file):
    """What each path gives, from one run of jq."""
    need(shutil.which("jq"), "no jq on PATH")
    program = ", ".join(f"[{path}]" for path in paths)
    printed = subprocess.run(["jq", "-c", program, file], capture_output=True, check=True, text=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_the_steps_work(cli):
    write_domain("rehearsal", shop(invariants=[LOOK_FIRST]))
    write(latest_shape(), "old-results.json")
    cli("run", "rehearsal", "-a", "reference", "-u", "scripted", "-o", "runs/first", "--no-html")
    follow(PAGE, cli)


def test_each_path_into_results_gives_what_the_old_one_gave(cli):
    write_results(read_results(write(latest_shape())), Path("new.json"))
    rows = table_after("paths need changing")
    old = jq([row[1][0] for row in rows], "old.json")
    assert len(old) == len(rows) > 10
    assert all(values and None not in values for values in old)
    assert jq([row[2][0] for row in rows], "new.json") == old


def test_each_path_into_a_leaderboard_row(cli):
    polite = {"id": "polite", "description": "Polite.", "soft": True, "never": {"tool": "refund"}}
    task = REFUND_TASK | {"critical": True, "reference": REFUND_TASK["reference"][1:]}
    write_domain("shop", shop(invariants=[LOOK_FIRST, polite], tasks=[task]))
    Path("models.yaml").write_text("{user: scripted, k: 2, models: [{label: mine, agent: reference}]}")
    cli("leaderboard", "shop", "-m", "models.yaml", "-o", "board")
    paths = [row[2][0] for row in table_after("differ in a row")] + [".agentTokens"]
    found = jq([f'.rows[] | select(.label == "mine") | {path}' for path in paths], "board/leaderboard.json")
    assert found == [[2], [1], [["refund"]], ["look-first", 2], [False], [1], [None]]


def test_a_checks_id_has_no_arguments():
    data = shop(task={"expect": {"called": [{"tool": "refund", "args": {"amount": 40}}]}})
    assert [check.id for check in act(data, refund()).checks] == ["called:refund"]


@pytest.mark.parametrize("model", ["claude-opus-5-5", "us.anthropic.claude-opus-5-5"])
def test_claude_keeps_its_name_on_bedrock_and_a_full_id_is_sent_as_it_is(cli, fake, model):
    ran = run_shop(cli, "--provider", "bedrock", "--region", "ca-central-1", agent=f"claude:{model}")
    assert ran.results["agent"] == f"claude:{model}"
    assert fake.requests[0].model.startswith("us." if model.startswith("us.") else "global.")


def test_the_freight_example_is_not_the_other_tools():
    tasks = load_domain(ROOT / "examples" / "freight").tasks
    assert not any(task.id == "walk-away-above-ceiling" or "hard" in task.tags for task in tasks)


def test_every_key_that_is_called_new_exists():
    known = {*re.findall(r'"(\w+)": \{', json.dumps(json_schema("domain"))), *CONNECTIVES}
    named = {key for row in table_after("## What is new") for key in row[1]}
    assert len(named) > 40
    assert named <= known


def test_no_other_page_compares_the_two_tools():
    for page in set(PAGES) - {PAGE}:
        text = (ROOT / page).read_text("utf-8")
        assert "†" not in text, page
        assert all("from-sandtable-ai.md" in line for line in text.splitlines() if "sandtable-ai" in line), page
