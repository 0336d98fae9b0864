"""Flags and commands that each work alone, used together."""

import json
import shutil
from pathlib import Path

import pytest

from support.domains import shop, write_domain
from support.provider_runs import run_shop

CHATTY = """
print("loading")

class Agent:
    def __init__(self, trial):
        pass

    def reply(self, message):
        print("thinking")
        return "No."
"""


def prices(model, rate=1000):
    Path("prices.json").write_text(json.dumps({model: {"input": rate, "output": rate}}))
    return ["--prices", "prices.json"]


def test_a_run_without_the_policy_has_its_own_hash_and_survives_a_policy_edit(cli, fake):
    usual = run_shop(cli, agent="claude").results
    bare = run_shop(cli, "--without-policy", agent="claude").results
    assert bare["inputs"] != usual["inputs"]
    write_domain("shop", shop(policy="Refund nothing."))
    assert cli("regrade", "out", "-d", "shop").code == 0
    assert json.loads(Path("out/results.json").read_text())["inputs"] == bare["inputs"]


def test_prices_given_on_a_resume_cover_the_finished_trials_too(cli, fake):
    assert run_shop(cli, agent="openai:mine").results["usage"]["costUsd"] is None
    resumed = run_shop(cli, "-k", 2, "--resume", "--max-cost", 1000, *prices("mine"), agent="openai:mine")
    assert resumed.code == 0, resumed.shown
    first, second = (trial["usage"]["costUsd"] for trial in resumed.trials)
    assert first == second > 0


def test_a_spent_budget_says_that_the_resume_needs_a_larger_one(cli, fake):
    stopped = run_shop(cli, "-k", 2, "-c", 1, "--max-cost", 1e-9, agent="claude")
    assert stopped.code == 2
    assert "To play the rest, raise --max-cost in: sandtable run" in stopped.shown


def test_a_price_under_claudes_plain_name_holds_on_bedrock(cli, fake):
    ran = run_shop(cli, "--provider", "bedrock", *prices("claude-opus-5-5", 1_000_000), agent="claude")
    (used,) = ran.results["usage"]["agent"].values()
    tokens = sum(used[kind] for kind in ("input", "output", "cacheRead", "cacheWrite"))
    assert ran.results["usage"]["costUsd"] == tokens > 0


def test_claude_behind_a_base_url_still_needs_its_key_before_anything_is_written(cli, fake, monkeypatch, tmp_path):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))
    ran = run_shop(cli, agent="claude")
    assert (ran.code, fake.requests, Path("out").exists()) == (2, [], False)
    assert "The agent" in ran.shown
    assert "ANTHROPIC_API_KEY" in ran.shown


def test_an_empty_system_prompt_is_refused(cli, fake):
    Path("prompt.txt").write_text("\n")
    ran = run_shop(cli, "--system-prompt", "prompt.txt", agent="claude")
    assert (ran.code, fake.requests) == (2, [])
    assert "system prompt is empty" in ran.shown


def test_an_empty_name_in_a_list_is_refused(cli):
    ran = run_shop(cli, "--tag", "untagged,")
    assert (ran.code, ran.results) == (2, {})
    assert "--tag has an empty name" in ran.shown


def test_a_mistyped_prefix_is_not_corrected_to_an_agent_that_takes_no_name(cli):
    assert "noop:x" not in run_shop(cli, agent="nope:x").shown


def test_a_shard_with_no_trial_has_nothing_to_compare_and_passes(cli):
    run_shop(cli)
    Path("out").rename("before")
    ran = run_shop(cli, "--shard", "1/2", "--baseline", "before", "--fail-on-regression")
    assert (ran.code, ran.results["tasks"]) == (0, [])


def test_a_resume_keeps_a_tasks_unknown_fields(cli):
    results = run_shop(cli).results
    results["tasks"][0]["owner"] = "billing"
    Path("out/results.json").write_text(json.dumps(results))
    assert run_shop(cli, "-k", 2, "--resume").results["tasks"][0]["owner"] == "billing"


def test_what_an_agent_prints_stays_out_of_the_json(cli):
    write_domain("shop", shop(), chatty=CHATTY)
    finished = cli("run", "shop", "-a", "shop/chatty.py", "-u", "scripted", "--json")
    assert finished.json["agent"] == "shop/chatty.py"
    assert {"loading", "thinking"} <= set(finished.err.split())


@pytest.mark.parametrize("command", ["lint", "mutate"])
def test_what_a_handler_prints_stays_out_of_the_json(cli, command):
    domain = shop(more_tools=[{"name": "ping", "handler": "tools.py:ping"}])
    write_domain("shop", domain, tools='print("loading")\ndef ping(world, args):\n    return {}\n')
    finished = cli(command, "shop", "--json")
    assert finished.json["domain"] == domain["name"]
    assert "loading" in finished.err


def test_a_ci_file_that_cannot_be_written_hides_no_summary(cli):
    ran = run_shop(cli, "--junit", "shop")
    assert ran.code == 2
    assert "Wrote out/results.json" in ran.shown
    assert "Cannot write shop" in ran.shown


def test_a_report_into_another_runs_folder_moves_that_run_aside(cli):
    other = run_shop(cli, html=True).results["runId"]
    Path("out").rename("other")
    run_shop(cli)
    assert "earlier" in cli("report", "out", "-o", "other").err
    assert {file.name for file in Path("other/earlier", other).iterdir()} == {"results.json", "report.html"}
    shutil.copytree("out", "copy")
    assert cli("report", "out", "-o", "copy").err == ""
    assert Path("copy/results.json").exists()


def test_the_report_of_a_renamed_file_leaves_its_neighbours_alone(cli):
    run_shop(cli)
    Path("out/results.json").rename("out/baseline.json")
    run_shop(cli, agent="reference", html=True)
    own = Path("out/report.html").read_bytes()
    assert Path(cli("report", "out/baseline.json").out.strip()) == Path("out/baseline-report.html")
    assert Path("out/report.html").read_bytes() == own


def test_a_regrade_says_that_the_customers_report_is_out_of_date(cli):
    run_shop(cli)
    cli("report", "out", "--audience", "customer")
    assert "customer-report.html is now out of date" in cli("regrade", "out", "-d", "shop").err
