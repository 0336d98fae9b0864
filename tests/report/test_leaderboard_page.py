"""leaderboard.html, in a browser."""

import json
from contextlib import chdir

import pytest

from sandtable_cli.main import execute
from support.boards import BOARD, MINE, board_command
from support.browser import PHONE, in_chromium_only, spills_sideways
from support.fakes import FakeProvider

HOSTILE = '<img src=x onerror=alert(1)> "é" </script>'


@pytest.fixture(scope="module", autouse=True)
def page_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    (folder / "p.json").write_text(
        json.dumps({"cheap": {"input": 9, "output": 0}, "dear": {"input": 800, "output": 0}})
    )
    with chdir(folder), FakeProvider() as fake:
        paid = [{"label": name, "agent": f"openai:{name}", "base_url": fake.openai_url} for name in ("dear", "cheap")]
        entries = {"label": HOSTILE, "agent": "reference"}, MINE, *paid, {"label": "Gone", "agent": "gone.py"}
        assert execute([*board_command(*entries), "--prices", "p.json"]) == 0
    return folder / BOARD / "leaderboard.html"


def order(page):
    return page.locator(".model > :first-child").all_inner_texts()


def test_the_table_sorts_by_any_column_with_unknowns_and_errors_last(visit, page_file):
    page = visit(page_file)
    by_rank = [HOSTILE, "My Agent", "dear", "cheap", "noop", "Gone"]
    assert order(page) == by_rank
    cost = page.get_by_role("button", name="Cost per trial")
    cost.click()
    assert order(page) == [HOSTILE, "noop", "cheap", "dear", "My Agent", "Gone"]
    cost.press("Enter")
    assert order(page) == ["dear", "cheap", HOSTILE, "noop", "My Agent", "Gone"]
    assert page.locator("[aria-sort=descending]").all_inner_texts() == ["Cost per trial"]
    page.get_by_role("button", name="Model").click()
    assert order(page) == [HOSTILE, "cheap", "dear", "My Agent", "noop", "Gone"]
    page.get_by_role("button", name="Rank").click()
    assert order(page) == by_rank


@in_chromium_only
def test_rows_show_intervals_open_ranks_and_errors(visit, page_file):
    page = visit(page_file, java_script_enabled=False)
    assert page.locator(".score").first.inner_text().split() == ["100.0%", "34–100%"]
    assert page.locator(".rank").first.inner_text().split() == ["1", "≈1–5"]
    assert "✗ failed" in page.locator(".errors").inner_text()


def test_the_plot_puts_dearer_to_the_right_and_better_higher(visit, page_file):
    page = visit(page_file)
    free, cheap, dear = (
        page.locator(f".dot[href*={name}]").locator("circle").bounding_box() for name in ("onerror", "cheap", "dear")
    )
    assert free["x"] < cheap["x"] < dear["x"]
    assert free["y"] < cheap["y"] == dear["y"]
    assert (page.locator(".dot").count(), page.locator(".dot.best").count()) == (4, 1)
    assert "cost is unknown: My Agent." in page.locator("#cost").inner_text()


def test_the_grid_leads_to_each_models_conversations(visit, page_file):
    page = visit(page_file)
    assert page.locator(".grid tbody th").all_inner_texts() == ["refund", "ask"]
    assert page.locator(".grid tbody tr").first.locator("td").all_inner_texts() == ["2", "2", "0", "0", "0"]
    reports = [link.get_attribute("href") for link in page.locator(".model a").all()]
    assert [(page_file.parent / report.replace("%C3%A9", "é")).is_file() for report in reports] == [True] * 5
    report, _, fragment = page.locator(".grid td a.failed").first.get_attribute("href").partition("#")
    assert "refund" in visit(page_file.parent / report, f"#{fragment}").locator("#trial-title").inner_text()


def test_on_a_phone_only_the_tables_scroll_sideways(visit, page_file):
    page = visit(page_file, viewport=PHONE)
    assert not spills_sideways(page)
