"""The `report` command, and the page that it writes for a customer."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, spills_sideways, text
from support.ferry_run import add_rare_parts, edited, nasty, run_ferry


@pytest.fixture(scope="module", autouse=True)
def run(tmp_path_factory):
    return run_ferry(tmp_path_factory.mktemp("ferry"))


@pytest.fixture(scope="module", autouse=True)
def clean_run(tmp_path_factory):
    return run_ferry(tmp_path_factory.mktemp("ferry"), "-t", "plain")


@pytest.fixture
def customer_page(cli, visit):
    def write(results, *flags, **options):
        assert cli("report", results, "--audience", "customer", "-o", "out", *flags).code == 0
        return visit("out/customer-report.html", **options)

    return write


@pytest.mark.parametrize(
    ("flags", "written"),
    [
        pytest.param([], "run/report.html", id="beside-the-results"),
        pytest.param(["-o", "new/v1.2"], "new/v1.2/report.html", id="a-folder"),
        pytest.param(["-o", "new/Mine.HTML"], "new/Mine.HTML", id="a-file"),
    ],
)
def test_report_writes_the_same_page_as_the_run_did_and_prints_its_path(run, cli, tmp_path, flags, written):
    (tmp_path / "run").mkdir()
    shutil.copy(run / "results.json", tmp_path / "run")
    finished = cli("report", "run/results.json", *flags)
    assert (finished.code, finished.out) == (0, written + "\n")
    assert (tmp_path / written).read_bytes() == (run / "report.html").read_bytes()


def test_mistakes_are_named_and_nothing_is_written(run, cli, tmp_path):
    other = edited(run, tmp_path / "other", lambda data: data.update(domain="tram"))
    before = (other / "results.json").read_bytes()
    for arguments, message in [
        (["missing"], "missing"),
        ([other, "--probe", run], "--audience customer"),
        ([other, "--audience", "customer", "--probe", run], '"ferry", but these results are of "tram"'),
        ([other, "-o", other / "results.json"], "ends in .html"),
    ]:
        finished = cli("report", *arguments)
        assert finished.code == 2
        assert message in finished.err
    assert [file.read_bytes() for file in other.iterdir()] == [before]


def test_the_customer_sees_open_items_evidence_gaps_and_where_to_sign(run, customer_page, tmp_path):
    page = customer_page(edited(run, tmp_path / "rare", add_rare_parts))
    assert page.locator("#open-items ol > li > b").all_inner_texts() == [
        "The agent failed 1 critical scenario.",
        "The agent broke 2 rules.",
        "The agent failed 2 other scenarios at least once.",
        "1 scenario got worse since the last test.",
        "The agent scored under the minimum in 1 area.",
        "The test is incomplete.",
        "These results are provisional, with 1 draft still to review.",
    ]
    assert "Only 8 of 10 planned conversations could be graded" in text(page, "#summary")
    rule = text(page, "#rules tr", has_text="look-first")
    assert "Look a sailing up before you book it." in rule
    assert "Broken in 2 of 6 conversations" in rule
    assert "The records in tickets did not end up as they should." in text(page, "#scenarios tr", has_text="stormy")
    assert all(gap in text(page, "#not-covered") for gap in ("One refund a call.", "actions: refund", "result: crash"))
    assert "Signature" in text(page, "#sign-off")
    assert page.locator("script").count() == 0
    assert "pass^" not in text(page, "body")


def test_a_probe_shows_which_kept_rules_the_tests_would_catch(run, clean_run, customer_page):
    page = customer_page(clean_run, "--probe", run)
    assert "Kept in 2 of 2 conversations The careless agent was caught in 2" in text(page, "tr", has_text="look-first")
    assert "The careless agent was not tested on it." in text(page, "tr", has_text="one-refund")
    assert "caught breaking 2 of the 3 rules" in text(page, "#rules")


def test_a_rule_that_the_probe_never_broke_is_named_in_words(run, clean_run, customer_page, tmp_path):
    page = customer_page(run, "--probe", clean_run)
    assert "The careless agent never broke it." in text(page, "tr", has_text="look-first")
    again = edited(clean_run, tmp_path / "again", lambda data: data.update(runId="another"))
    page = customer_page(clean_run, "--probe", again)
    assert "would be caught: A sailing is looked up before it is booked." in text(page, "#not-covered")


def test_a_probe_that_shows_nothing_is_refused_before_anything_is_moved(run, clean_run, cli, tmp_path):
    def unplay(data):
        for task in data["tasks"]:
            task.update(trials=[], passes=0, graded=0)

    out = edited(run, tmp_path / "out", lambda data: data.update(runId="another"))
    for probe, message in [
        (clean_run, "the very run"),
        (edited(clean_run, tmp_path / "copy", dict), "the very run"),
        (edited(run, tmp_path / "ungraded", unplay), "no graded trial"),
        (
            edited(run, tmp_path / "idle", lambda data: data.update(noToolCalled=True)),
            "called none of the domain's tools",
        ),
    ]:
        finished = cli("report", clean_run, "--audience", "customer", "--probe", probe, "-o", out)
        assert finished.code == 2
        assert message in finished.err
    assert [file.name for file in out.iterdir()] == ["results.json"]


def test_a_scenario_names_the_rule_that_only_a_later_trial_broke(run, cli, customer_page, visit, tmp_path):
    def do_nothing_first(data):
        hurried, stormy = data["tasks"][1], data["tasks"][3]
        hurried["trials"][0] = stormy["trials"][0] | {"taskId": "hurried"}

    results = edited(run, tmp_path / "mixed", do_nothing_first)
    went_wrong = customer_page(results).locator("#scenarios tr", has_text="hurried").locator("td + td small")
    assert went_wrong.all_inner_texts() == [
        "Rule broken: A sailing is looked up before it is booked.",
        "The records in tickets did not end up as they should.",
    ]
    cli("report", results)
    expect(visit(results / "report.html").locator(".task .why").first).to_contain_text("look-first")


def test_the_first_page_has_plain_words_and_one_count_of_rules(run, clean_run, customer_page, tmp_path):
    page = customer_page(edited(run, tmp_path / "rare", add_rare_parts), "--probe", clean_run)
    first_page = text(page, "#summary") + " " + text(page, "#open-items") + " " + text(page, "#not-covered")
    assert not re.search("look-first|secret-code|one-refund|hurried|stormy", first_page)
    assert not re.search(r"[a-z]\.[A-Z]", first_page)
    assert "Rules tested and kept 0 of 3" in first_page
    assert "0 of the 3 rules" in text(page, "#rules")
    assert page.locator("#rules tbody tr").count() == 3
    assert "Not followed" in text(page, "#guidelines")
    assert "Scenario 2: The caller is in a hurry." in first_page
    assert "See scenario 2." in text(page, "#rules tr", has_text="look-first")
    assert text(page, "#scenario-2").startswith("2. The caller is in a hurry.")


def test_a_run_that_was_stored_without_its_left_out_tasks_says_so(clean_run, customer_page, tmp_path):
    def as_released(data):
        del data["leftOut"], data["prompts"]
        data["sandtable"] = {"version": "0.1.0"}

    page = customer_page(edited(clean_run, tmp_path / "old", as_released))
    assert "does not record whether any scenario was left out" in text(page, "#summary .notice")


def test_markup_stays_text_for_the_customer_and_fits_a_phone(run, customer_page, tmp_path):
    results = edited(run, tmp_path / "nasty", lambda data: nasty(add_rare_parts(data) or data))
    probe = edited(results, tmp_path / "probe", lambda data: data.update(runId="another"))
    page = customer_page(results, "--probe", probe, viewport=PHONE)
    assert text(page, "h1").startswith("ferry</script><!--")
    assert page.locator("script, img").count() == 0
    assert b"\x00" not in (tmp_path / "out/customer-report.html").read_bytes()
    assert not spills_sideways(page)
