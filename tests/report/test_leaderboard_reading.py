"""What a reader concludes from a leaderboard: which model is best, why one failed, and what each costs."""

import json
import re
from contextlib import chdir
from itertools import combinations

import pytest
from playwright.sync_api import expect

from sandtable_cli.main import execute
from sandtable_engine.leaderboard.ranking import ranked
from sandtable_report.leaderboard import print_board, write_board
from sandtable_spec.boards import Board, BoardRow, BoardTask, Build
from sandtable_spec.results import Interval
from support.boards import BOARD, board_command
from support.browser import DESKTOP, go_back_a_page, spills_sideways, text
from support.domains import LOOK_FIRST, shop, write_domain

PHONE = {"width": 390, "height": 800}
TASKS = [BoardTask(id=f"t{number}", critical=number == 0) for number in range(10)]
DARK = "rgb(21, 21, 20)"

# Its first trial is right. Its second breaks the rule and refunds too little, and its third refunds nothing.
FLAKY_AGENT = """
class Agent:
    def __init__(self, trial):
        self.trial = trial
        self.number = int(trial.session_id.rpartition("#")[2])

    def reply(self, message):
        if "refund" in message and self.number == 0:
            self.trial.call("get_order", {"order_id": "A1"})
        if "refund" in message and self.number < 2:
            self.trial.call("refund", {"order_id": "A1", "amount": 40 - self.number})
        return "Done."
"""


@pytest.fixture(scope="module", autouse=True)
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flaky")
    with chdir(folder):
        write_domain("shop", shop(invariants=[LOOK_FIRST]), agent=FLAKY_AGENT)
        assert execute(board_command({"label": "Wobbly", "agent": "shop/agent.py"}, k=3)) == 0
    return folder / BOARD


def model(label, passed, cost, safe=True, **more):
    """A row that passed this many of the ten tasks, the critical one among them if it is safe."""
    first = 0 if safe else 1
    return BoardRow(
        label=label,
        agent=f"openai:{label}",
        folder=label,
        report=f"{label}/report.html",
        pass_hat_k=passed / 10,
        pass_hat_k_interval=Interval(low=max(passed / 10 - 0.2, 0), high=min(passed / 10 + 0.2, 1)),
        violations=0,
        critical_failed=[] if safe else ["t0"],
        agent_cost_per_trial_usd=cost,
        passes={task.id: int(first <= place < first + passed) for place, task in enumerate(TASKS)},
        **more,
    )


def board_of(*models):
    rows = ranked([*models, model("noop", 2, 0, baseline=True)], 1)
    made = "2027-03-08T09:00:00Z"
    return Board(sandtable=Build(), generated_at=made, domain="shop", user="scripted", k=1, rows=rows, tasks=TASKS)


@pytest.fixture
def show(visit, tmp_path):
    def write_and_visit(*models, **options):
        write_board(board_of(*models), tmp_path)
        return visit(tmp_path / "leaderboard.html", **options)

    return write_and_visit


def dots(page, kind):
    return sorted(page.locator(f".dot.{kind} .name").all_text_contents())


def test_only_a_safe_model_is_highlighted_and_only_a_safe_one_beats_it(show):
    reckless = model("reckless", 9, 0.001, safe=False)
    page = show(reckless, model("safe", 7, 0.05), model("dear", 6, 0.2), model("under-noop", 1, 0.0001))
    assert [dots(page, kind) for kind in ("best", "beaten", "unsafe", "baseline")] == [
        *(["safe"], ["dear", "under-noop"], ["reckless"], ["noop"])
    ]
    page = show(reckless)
    assert dots(page, "best") == []
    assert text(page, ".notice") == "Every model that was scored failed a critical task."


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_dots_that_coincide_can_each_be_reached_and_are_each_named(show, viewport):
    crowd = [model(f"a model of the crowd {number}", 8, 0.01 + number // 2 * 0.0001) for number in range(6)]
    page = show(*crowd, model("dear", 10, 3), viewport=viewport)
    boxes = [circle.bounding_box() for circle in page.locator(".dot circle").all()]
    assert all(max(abs(a["x"] - b["x"]), abs(a["y"] - b["y"])) >= 20 for a, b in combinations(boxes, 2))
    for circle in page.locator(".dot circle").all():
        circle.hover(timeout=5000)  # which fails if something covers it
    page.mouse.move(0, 0)
    if viewport == DESKTOP:  # where there is room for a row of them, the dearer is still on the right
        lefts = [page.locator(".dot", has_text=row.label).locator("circle").bounding_box()["x"] for row in crowd]
        assert lefts == sorted(lefts)
    named = " ".join(page.locator(".dot .name:visible, #plotted bdi:visible").all_text_contents())
    assert all(row.label in named for row in crowd)
    assert not spills_sideways(page)


def test_on_a_phone_a_cost_is_seen_with_its_models_name(show):
    page = show(model("safe", 7, 0.05), model("dear", 6, 0.2), viewport=PHONE)
    cost = page.get_by_role("cell", name="$0.0500")
    cost.scroll_into_view_if_needed()
    expect(cost).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".model a", has_text="safe")).to_be_in_viewport(ratio=0.99)
    assert sorted(page.locator(".dot .name:visible").all_text_contents()) == ["dear", "noop", "safe"]


def test_a_flaky_cell_opens_a_failed_trial_and_the_top_failure_is_the_broken_rule(visit, played):
    page = visit(played / "leaderboard.html")
    assert text(page, ".cause >> nth=0") == "look-first 1 trial"
    assert "look-first ×1" in (played / "LEADERBOARD.md").read_text()
    rows = json.loads((played / "leaderboard.json").read_text())["rows"]
    assert rows[0]["topFailure"] == {"id": "look-first", "count": 1}
    page.click(".grid a.flaky")
    page.wait_for_function("location.hash.includes('trial=2')")


def test_cheap_models_have_distinct_costs_wherever_they_are_shown(show, tmp_path, capsys):
    models = model("a", 7, 0.000101), model("b", 7, 0.000104), model("c", 7, 0.00002), model("d", 7, 12.5)
    page = show(*models)
    print_board(board_of(*models), tmp_path)
    for shown in (text(page, ".ranking"), (tmp_path / "LEADERBOARD.md").read_text(), capsys.readouterr().out):
        assert all(cost in shown for cost in ("$0.000101", "$0.000104", "$0.0000200", "$12.50"))


def test_chinese_names_in_narrow_columns_read_downwards(show):
    page = show(*(model(f"通义千问{number}", 5, 0.01) for number in range(9)))
    tops = page.locator(".grid thead a").first.evaluate(
        """(link) => [0, 1].map((at) => {
            const letter = new Range();
            letter.setStart(link.firstChild, at);
            letter.setEnd(link.firstChild, at + 1);
            return letter.getBoundingClientRect().top;
        })"""
    )
    assert tops[0] < tops[1]


def test_when_every_model_is_an_error_nothing_has_a_rank(show, tmp_path):
    page = show(BoardRow(label="Gone", agent="gone.py", folder="gone", error="No such file."))
    assert page.locator(".rank").all_inner_texts() == ["–", "–"]
    assert page.locator(".plot").count() == 0
    assert [row["rank"] for row in json.loads((tmp_path / "leaderboard.json").read_text())["rows"]] == [None, None]
    assert "| 1 " not in (tmp_path / "LEADERBOARD.md").read_text()


def test_a_board_that_noop_tops_says_so(show):
    assert text(show(model("poor", 1, 0.01)), ".notice") == "No model ranks above noop, which does nothing."


def test_the_sort_and_the_theme_last_through_a_report_and_back(visit, played):
    page = visit(played / "leaderboard.html")
    page.get_by_role("button", name="Model").click()
    page.get_by_role("button", name="Dark").click()
    for come_back in (lambda: go_back_a_page(page), page.get_by_role("link", name="Leaderboard").click):
        page.locator(".model a", has_text="Wobbly").click()
        page.wait_for_url("**/report.html*")
        expect(page.locator("body")).to_have_css("background-color", DARK)
        come_back()
        expect(page).to_have_url(re.compile(r"/leaderboard\.html"))
        expect(page.locator(".model a")).to_have_text(["noop", "Wobbly"])
        expect(page.locator("body")).to_have_css("background-color", DARK)
    page.goto((played / "wobbly/report.html").as_uri())
    expect(page.locator("body")).to_have_css("background-color", DARK)
    page.get_by_role("button", name="Light").click()
    page.reload()
    expect(page.get_by_role("button", name="Dark")).to_be_visible()
