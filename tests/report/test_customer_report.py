"""The `report` command, and the page that it writes for a customer."""

import shutil

import pytest

from support.browser import PHONE, spills_sideways, text
from support.ferry_run import add_rare_parts, edited, nasty, run_ferry


@pytest.fixture(scope="module")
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
    page = customer_page(clean_run, "--probe", clean_run)
    assert "would be caught: look-first" in text(page, "#not-covered")


def test_markup_stays_text_for_the_customer_and_fits_a_phone(run, customer_page, tmp_path):
    results = edited(run, tmp_path / "nasty", lambda data: nasty(add_rare_parts(data) or data))
    page = customer_page(results, "--probe", results, viewport=PHONE)
    assert text(page, "h1").startswith("ferry</script><!--")
    assert page.locator("script, img").count() == 0
    assert b"\x00" not in (tmp_path / "out/customer-report.html").read_bytes()
    assert not spills_sideways(page)
