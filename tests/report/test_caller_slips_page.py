"""How report.html shows the lines that were put back, and who owns a trial that did not pass."""

import pytest
from playwright.sync_api import expect

from sandtable_engine import run
from sandtable_report.html import write_report
from support.card_desk import LOST, RIGHT_LINES, Lines, Right, desk

SLIP = "My zip is 94110. <b>Honest</b>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slips")
    caller = Lines(LOST, SLIP, *RIGHT_LINES, LOST, SLIP).caller
    write_report(run(desk(folder), Right, caller, k=2, concurrency=1), folder / "report.html")
    return folder / "report.html"


def test_they_are_counted_and_lead_to_their_trials(report, visit):
    page = visit(report)
    expect(page.locator(".remarks")).to_contain_text("4 lines of the caller's were put back in 2 trials, of which 1")
    page.get_by_role("link", name="simulated-user 1").click()
    page.locator(".task .name").click()
    expect(page.locator(".findings section", has_text="Likely to blame")).to_contain_text("simulated-user")

    page.goto(f"{report.as_uri()}#task=lost&trial=1")
    expect(page.locator(".transcript .flag.warn")).to_contain_text(SLIP)
    expect(page.locator(".transcript .bubble", has_text="94110")).to_have_count(0)
