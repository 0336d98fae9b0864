import json

import pytest
from junitparser import JUnitXml

from support.refund_desk import play_desk, write_desk


@pytest.fixture(autouse=True)
def desk(tmp_path):
    write_desk(tmp_path)


@pytest.mark.slow
def test_the_command_that_a_run_suggests_shows_the_offending_call(cli):
    run = play_desk(cli, "Careless", "run", "-k", 2)
    assert run.code == 0 and "no gate is set" in run.out
    shown = cli(*run.out.splitlines()[-1].split("sandtable ")[1].split())
    assert shown.out == cli("show", "run").out
    lines = shown.out.splitlines()
    assert lines[0].startswith("✗ refund-b trial 1 failed")
    call = lines.index('call   │ refund {"order_id": "C3", "amount": 40}')
    assert lines[call + 2].strip().startswith("✗ look-first:")
    assert '~ orders[C3] status: "paid" → "refunded"' in shown.out
    assert "policy    Always look an order up first." in shown.out


def test_show_picks_a_trial_and_explains_a_wrong_choice(cli):
    run = play_desk(cli, "Crashing", "run", "-k", 2)
    assert run.code == 2 and "The agent could not go on: ConnectionError: the line dropped" in run.out
    assert "Why it was skipped" in cli("show", "run").out and "the line dropped" in cli("show", "run").out
    assert cli("show", "run/results.json", "refund-a", "--trial", 2, "--json").json["trial"] == 1
    for arguments, message in (
        (["refnd-a"], 'Did you mean "refund-a"?'),
        (["refund-a", "--trial", 3], "has no trial 3. It has 1 to 2."),
    ):
        refused = cli("show", "run", *arguments)
        assert refused.code == 2 and message in refused.err


def test_only_a_broken_task_fails_a_comparison_and_only_when_asked(cli):
    play_desk(cli, "Careful", "good")
    play_desk(cli, "Careless", "bad")
    compared = cli("compare", "good", "bad")
    assert compared.code == 0
    for phrase in ("✗ broken  refund-b  1/1 → 0/1", "100.0% → 50.0%", "can't tell from this many tasks", "Careless"):
        assert phrase in compared.out
    gated = cli("compare", "good", "bad", "--fail-on-regression", "--json")
    assert (gated.code, gated.json["broken"]) == (1, ["refund-b"])
    assert cli("compare", "bad", "good", "--fail-on-regression").code == 0


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("Get C3 refunded.", "Demand it.", ["the caller prompt"]),
        ('"C3", "status": "paid"', '"C3", "status": "late"', ["the seed rows"]),
        ('"C3", "fields": {"status": "refunded"}', '"C3", "fields": {"id": "C3"}', ["the grading"]),
        ('"policy": "Always', '"policy": "Please always', []),
        ('"name": "refund"', '"name": "refund", "description": "Give money back."', []),
    ],
)
def test_an_edited_task_leaves_the_scores_but_still_gates(cli, tmp_path, old, new, changed):
    play_desk(cli, "Careful", "good", "-t", "refund-b")
    write_desk(tmp_path, (old, new))
    play_desk(cli, "Careless", "bad", "-t", "refund-b")
    compared = cli("compare", "good", "bad", "--fail-on-regression", "--json")
    assert compared.code == 1
    assert compared.json["tasks"][0].get("changed", []) == changed
    assert compared.json["scoredTasks"] == (not changed)


def test_a_new_version_of_the_same_agent_is_named(cli):
    for version in ("1", "2"):
        play_desk(cli, "Careful", version, "--agent-version", version)
    assert "the agent's version changed" in cli("compare", "1", "2").out


def test_a_comparison_of_nothing_is_no_pass(cli):
    play_desk(cli, "Careful", "a", "-t", "refund-a")
    play_desk(cli, "Careful", "b", "-t", "refund-b")
    play_desk(cli, "Crashing", "crashed", "-t", "refund-b")
    apart = cli("compare", "a", "b")
    assert apart.code == 2 and "no task in common" in apart.err
    assert cli("compare", "b", "crashed", "--fail-on-regression").code == 2


def test_writing_a_comparison_over_its_baseline_loses_no_run(cli, tmp_path):
    play_desk(cli, "Careful", "good")
    play_desk(cli, "Careless", "bad")
    assert cli("compare", "good", "bad", "-o", "good").code == 0
    assert json.loads((tmp_path / "good/results.json").read_text())["baseline"]["tasks"][0]["status"] == "broken"
    assert (tmp_path / "good/report.html").exists()
    assert len(list(tmp_path.glob("good/earlier/*/results.json"))) == 1


def test_one_run_gives_ci_its_exit_code_and_every_file(cli, tmp_path):
    play_desk(cli, "Careful", "good")
    flags = ["--baseline", "good", "--fail-on-regression", "--junit", "ci/junit.xml", "--markdown", "ci/summary.md"]
    run = play_desk(cli, "Careless", "bad", *flags, "--json")
    assert run.code == 1
    assert [gate["kind"] for gate in run.json["gates"] if not gate["passed"]] == ["regression"]
    (suite,) = JUnitXml.fromfile(str(tmp_path / "ci/junit.xml"))
    (failure,) = (result for case in suite for result in case.result)
    assert failure.message.startswith("look-first:") and "caller │ Refund C3" in failure.text
    assert "| ✗ broken | refund-b | 1/1 → 0/1 |" in (tmp_path / "ci/summary.md").read_text(encoding="utf-8")
