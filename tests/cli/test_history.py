"""`history`: what it lists, and what it says of each task's changes."""

import shutil
from pathlib import Path

import pytest

from sandtable_engine.runs import load_run, score
from sandtable_spec.results import LeftOut, ReplayedFrom, Setup, Shard, write_results
from support.domains import shop, write_domain
from support.made_up_runs import made_up_run
from support.needs import ROOT


def store(day, marks, *, edited=(), version=None, **fields):
    setup = Setup(players={"agent": {"version": version} if version else {}})
    named = {"run_id": f"r{day}", "started_at": f"2027-03-{day:02}T09:00:00.000Z", "setup": setup}
    run = made_up_run(marks, **named | fields)
    tasks = [task.replace(grading="new" if task.id in edited else "old") for task in run.tasks]
    # The names sort against time, so that only the stored times can give the order.
    file = Path(f"runs/{99 - day}/results.json")
    write_results(score(run.replace(tasks=tasks)), file)
    return file


def history(cli, folder="runs"):
    finished = cli("history", folder, "--json", "--no-html")
    assert finished.code == 0, finished.err
    return finished.json


def changes(cli):
    (domain,) = history(cli)["domains"]
    return [(each["kind"], each["run"], each["since"], *each["differences"]) for each in domain["changes"]]


def test_runs_in_the_default_folder_are_listed_with_score_cost_and_version(cli):
    domain = write_domain("shop", shop())
    cli("run", domain, "-a", "reference", "-u", "scripted")
    cli("run", domain, "-a", "noop", "-u", "scripted", "--agent-version", "v2.1")
    shown = cli("history")
    rows = [" ".join(line.split()) for line in shown.out.splitlines()]
    assert shown.code == 0
    assert "reference - scripted pass^1 100.0% $0.00" in rows[2]
    assert "noop v2.1 scripted pass^1 0.0% $0.00" in rows[3]
    assert "broke in run 2" in shown.out
    assert "report.html" in Path(".sandtable/runs/history.html").read_text()


def test_a_break_and_its_fix_are_dated_and_name_the_version(cli):
    for day, marks in enumerate(["✓✓", "✓✓", "✓✗", "✗✗", "✗✗", "✓✓"], 1):
        store(day, {"a": marks, "b": "✓✓"}, version="v1" if day < 4 else "v2")
    assert changes(cli) == [("became flaky", 3, 2), ("broke", 4, 3, "the agent's version was v1"), ("fixed", 6, 5)]


@pytest.mark.parametrize(
    ("marks", "fields", "difference"),
    [
        ("✗✗", {"edited": ["a"]}, "the task or its grading was edited"),
        ("✓✓✓✗", {}, "k was 2"),
        ("✗✗", {"user": "claude", "edited": ["a"]}, "the caller was scripted"),
    ],
)
def test_a_failure_under_another_test_is_not_called_a_break(cli, marks, fields, difference):
    store(1, {"a": "✓✓"})
    store(2, {"a": marks}, **fields)
    assert changes(cli) == [("now fails", 2, 1, difference)]


@pytest.mark.parametrize(
    ("marks", "fields", "note"),
    [
        ({"a": "✗✗"}, {"logs": True}, "graded logs"),
        ({"a": "✗✗"}, {"user": "recorded"}, "graded logs"),
        ({"a": "✗✗"}, {"setup": Setup(shard=Shard(number=1, of=2))}, "shard 1 of 2"),
        (
            {"a": "✗✗"},
            {"setup": Setup(replayed_from=ReplayedFrom(run_id="r1", task_id="a", trial=0, turn=2))},
            "started from turn 2 of a trial 1 in run r1",
        ),
        ({"a": "○○", "b": "✓✓"}, {}, "incomplete: 2 trials skipped"),
        ({"b": "✓✓"}, {"left_out": LeftOut(count=1, tasks=[])}, "only 1 of 2 tasks"),
    ],
)
def test_a_run_that_gives_a_task_no_whole_verdict_is_marked_and_changes_nothing(cli, marks, fields, note):
    store(1, {"a": "✓✓", "b": "✓✓"})
    store(2, marks, **fields)
    store(3, {"a": "✗✗", "b": "✓✓"})
    assert [run["notes"] for run in history(cli)["domains"][0]["runs"]] == [[], [note], []]
    assert changes(cli) == [("broke", 3, 1)]


def test_an_incomplete_run_is_shown_with_what_it_could_still_be(cli):
    store(1, {"a": "✓○", "b": "✓✓"})
    assert changes(cli) == []
    assert "could still be 50.0% to 100.0%" in cli("history", "runs").out


def test_agents_that_take_turns_do_not_break_and_fix_each_others_tasks(cli):
    for day in (1, 3, 5):
        store(day, {"a": "✓"}, agent="careful")
        store(day + 1, {"a": "✗"}, agent="careless")
    assert changes(cli) == [("broke", 2, 1, "the agent was careful")]


def test_a_fix_by_one_agent_does_not_hide_that_the_latest_run_fails(cli):
    store(1, {"a": "✗"}, agent="careless")
    store(2, {"a": "✓"}, agent="careful")
    assert "still" not in cli("history", "runs").out
    store(3, {"a": "✗"}, agent="careless")
    assert "In run 3, a still fails with careless" in cli("history", "runs").out
    assert "In run 3, it <b>still fails with careless" in Path("runs/history.html").read_text()


def test_domains_are_kept_apart(cli):
    store(1, {"a": "✓"}, domain="ferry")
    store(2, {"a": "✗"}, domain="desk")
    assert [(each["domain"], each["changes"]) for each in history(cli)["domains"]] == [("ferry", []), ("desk", [])]


def test_edited_added_and_removed_tasks_are_noted_once(cli):
    store(1, {"a": "✓", "b": "✓"})
    store(2, {"a": "✓", "c": "✓"}, edited=["a"])
    store(3, {"a": "✓", "c": "✓"}, edited=["a"])
    notes = [run["notes"] for run in history(cli)["domains"][0]["runs"]]
    assert notes == [[], ["1 task edited", "1 task more than before", "1 task from before left out"], []]


def test_a_copy_is_counted_once_and_a_renamed_run_is_found(cli):
    shutil.copy(store(1, {"a": "✓"}), "runs/baseline.json")
    store(2, {"a": "✓"}).rename("runs/tuesday.json")
    Path("runs/other.json").write_text('{"version": 3}')
    found = history(cli)
    assert [run["path"] for run in found["domains"][0]["runs"]] == ["runs/98", "runs/tuesday.json"]
    assert [copy["path"] for copy in found["copies"]] == ["runs/baseline.json"]
    assert found["unreadable"] == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[: len(text) // 2],
        lambda text: text[:-30],
        lambda text: b"\xff\x00" * 50,
        lambda text: text.replace(b'"version": 1', b'"version": 99'),
        lambda text: text.replace(b'"k": 1', b'"k": "many"'),
    ],
)
def test_a_damaged_file_is_named_and_does_not_stop_the_rest(cli, damage):
    store(1, {"a": "✓"})
    file = store(2, {"a": "✓"})
    file.write_bytes(damage(file.read_bytes()))
    shown = cli("history", "runs")
    assert shown.code == 0
    assert "desk: 1 run" in shown.out
    assert str(file) in shown.err
    assert str(file) in Path("runs/history.html").read_text()


@pytest.mark.parametrize("stored", ["release-0.1.0", "release-0.1.0-incomplete", "v1"])
def test_stored_formats_have_the_scores_that_they_load_with(cli, stored):
    found = history(cli, ROOT / "tests/formats" / stored)
    assert found["unreadable"] == []
    for run in found["domains"][0]["runs"]:
        whole = load_run(run["path"])
        assert run["score"] == whole.score
        assert ("bounds" in run) == (not whole.complete)


def test_page_plots_the_trend_and_dates_the_break(cli, visit):
    for day, marks in enumerate(["✓✓", "✗✗", "✗✗"], 1):
        store(day, {"a": marks, "b": "✓✓"}, version=f"<i>v{day}</i>")
    assert cli("history", "runs").code == 0
    page = visit("runs/history.html")
    text = page.inner_text("body")
    assert "Broke in run 2, 2 Mar 2027, 09:00 UTC, <i>v2</i>" in text
    assert "Has never failed" in text
    assert "by run, oldest first" in text


def test_a_folder_with_no_run_is_an_error(cli):
    assert "There is no folder .sandtable/runs" in cli("history").err
    shown = cli("history", ".")
    assert shown.code == 2
    assert "holds no run" in shown.err
