"""The results and prices files of `sandtable-ai`."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_spec import InputError
from sandtable_spec.prices import Price, load_prices
from sandtable_spec.results import read_results, write_results
from support.domains import LOOK_FIRST, REFUND_TASK, shop, write_domain
from support.judging import stored
from support.sandtable_ai import first_shape, latest_shape, write

SHAPES = pytest.mark.parametrize("shape", [first_shape, latest_shape])
CHAT = {"id": "chat", "user": {"instructions": "Chat."}, "reference": [], "expect": {"not_called": ["refund"]}}


@pytest.fixture(autouse=True)
def domain(cli):
    write_domain("shop", shop(invariants=[LOOK_FIRST], tasks=[REFUND_TASK, CHAT]))


@SHAPES
def test_its_verdicts_stay_and_are_scored_as_ours_are(shape):
    results = read_results(write(shape()))
    assert [(task.id, task.passes, task.graded, task.verdict) for task in results.tasks] == [
        ("refund", 1, 2, "flaky"),
        ("chat", 2, 2, "passed"),
    ]
    assert results.pass_hat == {"1": 0.75, "2": 0.5}
    assert results.usage.agent["claude-opus-5-5"].cut_off == 4
    assert {(trial.turns, trial.usage.agent["claude-opus-5-5"].cut_off) for trial in results.trials()} == {(2, 1)}


@SHAPES
def test_once_converted_it_is_written_and_read_as_ours(shape):
    write_results(read_results(write(shape())), Path("results.json"))
    assert read_results("results.json").model_dump() == read_results("old.json").model_dump()


@SHAPES
def test_it_is_shown_and_reported(cli, shape):
    write(shape())
    shown = cli("show", "old.json")
    assert shown.code == 0
    assert "refund trial 2 failed" in shown.out
    assert "✗ broken: look-first" in shown.out
    assert cli("report", "old.json").code == 0
    assert cli("report", "old.json", "--audience", "customer").code == 0
    assert "✗ Broken" in Path("customer-report.html").read_text()
    assert "pass^2 50.0%" in cli("report", "old.json", "--markdown", "-").out


@SHAPES
def test_it_is_a_baseline(cli, shape):
    write(shape())
    play = ["run", "shop", "-u", "scripted", "-k", 2, "--no-html", "--baseline", "old.json"]
    assert cli(*play, "-a", "reference", "-o", "new", "--fail-on-regression").code == 0
    assert [(task["id"], task["status"]) for task in stored("new")["baseline"]["tasks"]] == [
        ("refund", "fixed"),
        ("chat", "same"),
    ]
    backwards = cli("compare", "new", "old.json")
    assert "✗ broken" in backwards.out
    assert "tasks that were edited cannot be marked" in " ".join(backwards.out.split())


def test_a_release_that_stored_no_hashes_marks_no_task_as_edited(cli):
    compared = cli("compare", write(first_shape(), "a.json"), write(latest_shape(), "b.json"), "--json").json
    assert compared["scoredTasks"] == 2


def test_with_no_coverage_no_rule_is_shown_as_kept_or_as_not_triggered(cli):
    write(first_shape())
    shown = cli("show", "old.json", "chat").out
    assert "could not tell: look-first, cap, secret" in shown
    assert "kept" not in shown and "not triggered" not in shown
    cli("report", "old.json", "--audience", "customer")
    page = Path("customer-report.html").read_text()
    assert "✓ Kept" not in page and "could not be checked" in page


def test_its_coverage_settles_a_rule_only_where_the_counts_leave_no_doubt(cli):
    write(latest_shape())
    refund = cli("show", "old.json", "refund", "--trial", 1).out
    assert "kept: look-first, cap" in refund and "not triggered: secret" in refund
    chat = cli("show", "old.json", "chat").out
    assert "could not tell: secret" in chat and "not triggered: look-first, cap" in chat
    coverage = read_results("old.json").coverage
    assert [(rule.checked, rule.broken, list(rule.tasks)) for rule in coverage.rules] == [
        (2, 1, ["refund"]),
        (2, 0, ["refund"]),
        (1, 0, ["chat"]),
    ]
    assert (coverage.tools, coverage.tools_never_called) == (["refund", "transfer"], ["transfer"])


def test_trials_that_name_their_checked_rules_are_believed(cli):
    results = latest_shape()
    results["tasks"][1]["trials"][0]["checked"] = ["secret"]
    first, second = read_results(write(results)).tasks[1].trials
    assert (first.checked, first.could_not_tell, second.checked, second.could_not_tell) == (["secret"], [], [], [])


def test_its_floors_baseline_and_judged_scores_are_converted():
    results = read_results(write(latest_shape()))
    assert [(floor.tag, floor.floor, floor.pass_hat_k, floor.passed) for floor in results.floors] == [
        ("money", 0.75, 0, False)
    ]
    baseline = results.baseline
    assert [(task.id, task.status, task.changed) for task in baseline.tasks] == [
        ("refund", "broken", []),
        ("gone", "removed", []),
        ("chat", "same", ["the grading"]),
    ]
    assert [(each.criterion, each.before, each.after) for each in baseline.judged] == [
        (None, 1, 0.75),
        ("polite", 1, 0.75),
    ]
    (criterion,) = results.judged.criteria
    assert (criterion.criterion, criterion.passed, criterion.failed) == ("The agent is polite.", 3, 1)
    assert results.judged.cost_usd == 0.002


def test_a_skipped_trial_leaves_the_run_incomplete():
    results = first_shape()
    results["tasks"][1]["trials"][1] |= {"passed": False, "skipped": True, "error": "down", "endReason": "error"}
    bounds = read_results(write(results)).bounds
    assert (bounds.low, bounds.high) == (0, 0.5)


def test_its_judge_is_calibrated(cli):
    labels = [{"task": "refund", "trial": number, "criterion": "polite", "label": "pass"} for number in (1, 2)]
    Path("labels.json").write_text(json.dumps({"labels": labels}))
    calibrated = cli("calibrate", write(latest_shape()), "--labels", "labels.json", "--json")
    assert calibrated.json["judges"][0]["overall"]["agreement"]["rate"] == 0.5


def test_it_is_neither_regraded_nor_resumed_nor_reused_on_a_board(cli):
    Path("board/mine").mkdir(parents=True)
    file = write(latest_shape() | {"agent": "reference"}, "board/mine/results.json")
    Path("models.yaml").write_text("{user: scripted, k: 2, models: [{label: mine, agent: reference}]}")
    before = Path(file).read_bytes()
    assert cli("regrade", file, "-d", "shop").code == 2
    assert cli("run", "shop", "-a", "reference", "-u", "scripted", "-k", 2, "-o", "board/mine", "--resume").code == 2
    assert cli("leaderboard", "shop", "-m", "models.yaml", "-o", "board").code == 2
    assert Path(file).read_bytes() == before


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


@settings(max_examples=150)
@given(
    path=st.sampled_from(list(places(latest_shape()))[1:]),
    value=st.sampled_from([None, -1, 0, 10**30, "x", "\ud800", [], {}, [{}]]),
)
def test_a_damaged_file_is_read_or_refused_by_name(path, value):
    results = part = latest_shape()
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    try:
        write_results(read_results(write(results)), Path("again.json"))
    except InputError as error:
        assert "old.json" in str(error)


def test_notes_in_a_prices_file_are_passed_over():
    entry = {"input": 1, "output": 2, "usageTypes": {"input": "EU-tokens"}, "source": "a list", "row": "Opus"}
    notes = {"region": "eu-west-1", "source": "a list", "generatedAt": "2027-01-01", "unresolved": []}
    assert load_prices(write({"prices": {"m": entry}, **notes})) == {"m": Price(input=1, output=2)}
    with pytest.raises(InputError, match="cachedInput"):
        load_prices(write({"m": entry | {"cachedInput": 0.1}}))


def test_the_layout_of_the_file_does_not_matter():
    text = json.dumps(latest_shape(), separators=(",", ":"))
    trials = [json.dumps(trial, separators=(",", ":")) for task in latest_shape()["tasks"] for trial in task["trials"]]
    for trial in trials:
        text = text.replace(trial, f"\r\n{trial}\r\n")
    Path("lines.json").write_text(text, "utf-8-sig")
    assert read_results("lines.json") == read_results(write(latest_shape()))
