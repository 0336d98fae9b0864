"""How report.html tells the caller's tool calls from the agent's."""

import pytest
from playwright.sync_api import expect

from sandtable_engine import run
from sandtable_report.html import write_report
from support.fault_line import RIGHT, fault_line


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acting")
    write_report(run(fault_line(folder), RIGHT, k=1, save=False), folder / "report.html")
    return folder / "report.html"


def test_each_tool_call_says_whose_it_is(report, visit):
    page = visit(report)
    page.goto(f"{report.as_uri()}#task=stuck&trial=1")
    expect(page.locator(".event.tool .who")).to_have_text(["Caller", "Tool"])
    expect(page.locator(".event.by-caller")).to_contain_text("The agent saw neither")
