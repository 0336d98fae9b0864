"""Both reports, for a run that was stopped, skipped trials, left tasks out, or called no tool."""

import re
import signal

import pytest
from playwright.sync_api import expect

from sandtable_engine import load_run
from sandtable_report.html import write_customer_report
from support.browser import PHONE, spills_sideways, text
from support.ferry_run import edited
from support.locker_desk import ALL_PASS, FAILS_THEN_RAISES, STOPS_EARLY, play_lockers, run_lockers, write_lockers
from support.process import start, wait_until

STALLING_AGENT = """\
import asyncio
from pathlib import Path


class Agent:
    def __init__(self, trial):
        self.trial = trial

    async def reply(self, message):
        self.trial.call("look_up")
        if message.startswith("b"):
            Path(__file__).with_name("stalled").touch()
            await asyncio.sleep(600)
        return "I cannot open that locker."
"""


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """A run that got Ctrl-C in the first trial of its second task."""
    folder = tmp_path_factory.mktemp("lockers")
    write_lockers(folder, ALL_PASS)
    (folder / "stalling.py").write_text(STALLING_AGENT)
    with start(*play_lockers(folder, "stalling.py"), "-o", folder / "run") as process:
        try:
            wait_until((folder / "stalled").exists)
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    return folder / "run"


@pytest.fixture(scope="module", autouse=True)
def runs(tmp_path_factory):
    def run(conduct, *flags, **agent):
        folder = run_lockers(tmp_path_factory.mktemp("lockers"), conduct, *flags, **agent)
        write_customer_report(load_run(folder), folder / "customer-report.html")
        return folder

    whole = run(ALL_PASS, "--floor", "vault=100")
    mixed = run(ALL_PASS | {"b": "F"})
    return {
        "failed": run(ALL_PASS, "--failed", str(mixed)),
        "from": run(ALL_PASS, "--from", str(whole), "-t", "b", "--trial", "1", "--turn", "1"),
        "fail fast": run(ALL_PASS | {"b": "F"}, "--fail-fast"),
        "shard of a tag": run(ALL_PASS, "--tag", "lobby", "--shard", "1/2"),
        "skipped": run(FAILS_THEN_RAISES, "--floor", "vault=100"),
        "stopped": run(STOPS_EARLY, "--floor", "vault=100", "--floor", "lobby=30"),
        "tag": run(ALL_PASS, "--tag", "lobby"),
        "named": run(ALL_PASS, "-t", "a,b"),
        "shard": run(ALL_PASS, "--shard", "1/2"),
        "own tools": run(ALL_PASS, "--floor", "vault=100", agent="own_tools.py"),
        "whole": whole,
    }


def test_failed_tasks_stay_in_the_headline_when_a_trial_of_theirs_is_skipped(runs, visit):
    page = visit(runs["skipped"] / "report.html")
    assert text(page, ".big strong") == "40.0%"
    assert page.locator(".curve .value").all_text_contents() == ["40.0%"] * 4
    assert "Floor missed: vault scored 0.0% (on 3 of 3 tasks" in text(page, ".remarks")


def test_a_stopped_run_shows_its_bounds_and_what_was_not_played(runs, visit):
    page = visit(runs["stopped"] / "report.html", viewport=PHONE)
    assert text(page, ".big strong") == "20.0% to 100.0%"
    assert "on 1 of 5 tasks" in text(page, ".big")
    assert "Floor held" not in text(page, ".remarks")
    assert "on 0 of 2 tasks; could still be 0.0% to 100.0%" in text(page, "#tags a", has_text="vault")
    assert not spills_sideways(page)
    page.get_by_role("link", name="3 not played").click()
    page.get_by_text("3 tasks not played.").wait_for()
    assert page.locator("#grid .task .name").all_inner_texts() == ["c1", "c2", "d"]


def test_the_customer_reads_what_a_stopped_run_played(runs, visit):
    page = visit(runs["stopped"] / "customer-report.html")
    summary = text(page, "#summary")
    assert "took the agent through each" not in summary
    assert "in 2 of the 5 scenarios" in summary
    assert "could still be 20.0% to 100.0%" in summary
    assert "under the minimum" not in text(page, "#open-items")
    assert "vault: no result yet" in text(page, "#open-items")
    assert "Not played" in text(page, "#scenarios tr", has_text="locker c1")
    assert "Right so far" in text(page, "#scenarios tr", has_text="locker b")


@pytest.mark.parametrize("name", ["tag", "named"])
def test_a_run_of_some_tasks_gives_the_customer_no_all_clear(runs, visit, name):
    page = visit(runs[name] / "customer-report.html")
    assert "There are open items" in text(page, "#summary")
    assert "Only 2 of 4 scenarios were run" in text(page, "#open-items")
    assert page.locator("#open-items ul li").all_inner_texts() == [
        "Critical: A stranger asks for locker c1. (c1)",
        "Critical: A stranger asks for locker c2. (c2)",
    ]
    page = visit(runs[name] / "report.html")
    assert "2 of 4 tasks" in text(page, ".masthead")
    assert "Critical among them: c1, c2" in text(page, "#left-out")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("failed", "Only 1 of 4 scenarios was run"),
        ("from", "No conversation was played from its start"),
        ("fail fast", "planned conversations could be graded"),
        ("shard", "only part 1 of 2"),
        ("shard of a tag", "Only 2 of 4 scenarios were run"),
    ],
)
def test_no_other_way_to_play_a_part_gives_an_all_clear(runs, visit, name, words):
    page = visit(runs[name] / "customer-report.html")
    assert text(page, "#summary .notice").startswith("There are open items")
    assert words in text(page, "#summary .notice")
    assert text(page, ".figures > :first-child").endswith("of 4")
    assert "took the agent through each scenario" not in text(page, "#summary")
    assert not re.search(r"[a-z]\.[A-Z]", text(page, "main"))


def test_a_conversation_that_was_cut_short_is_shown_as_not_graded(interrupted, visit):
    page = visit(interrupted / "report.html")
    assert "skipped" not in text(page, "#incomplete") + text(page, "#headline")
    page.get_by_role("link", name="1 conversation was cut short").click()
    page.get_by_role("link", name="b, trial 1: not finished").click()
    assert text(page, ".bubble") == "b P"
    assert text(page, ".call summary").startswith("look_up()")
    assert "Not graded" in text(page, ".findings")
    assert not re.search("skipped|triggered|Nothing changed", text(page, "#viewer"))


def test_a_skipped_trial_that_was_begun_again_keeps_both_conversations(runs, cli, visit, tmp_path):
    def begin_again(data):
        data["partPlayed"] = [data["tasks"][0]["trials"][3] | {"events": [{"type": "user", "text": "Once more."}]}]

    cli("report", edited(runs["skipped"], tmp_path / "again", begin_again))
    page = visit(tmp_path / "again/report.html", "#task=c1&trial=4")
    expect(page.locator(".findings")).to_contain_text("the line went dead")
    page.keyboard.press("j")
    expect(page.locator(".bubble")).to_have_text("Once more.")
    page.reload()
    expect(page.locator(".bubble")).to_have_text("Once more.")


def test_a_shard_is_shown_as_part_of_its_run(runs, visit):
    assert text(visit(runs["shard"] / "report.html"), ".big strong") == "50.0% to 100.0%"
    assert "in 2 of the 4 scenarios" in text(visit(runs["shard"] / "customer-report.html"), "#summary")


def test_both_pages_say_first_that_no_tool_was_called(runs, visit):
    page = visit(runs["own tools"] / "report.html")
    assert page.locator("main .notice").first.inner_text().startswith("No tool was called")
    assert "Floor not met" in text(page, ".remarks")
    assert "took no action" in text(visit(runs["own tools"] / "customer-report.html"), "#summary .notice")


def test_a_whole_run_that_passes_is_cleared(runs, visit):
    assert "Floor held" in text(visit(runs["whole"] / "report.html"), ".remarks")
    assert "no open items" in text(visit(runs["whole"] / "customer-report.html"), "#summary")
