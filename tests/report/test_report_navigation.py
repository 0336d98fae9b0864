"""Moving about report.html: Back, the keys, and search."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, go_back
from support.ferry_run import add_rare_parts, edited, run_ferry


@pytest.fixture(scope="module", autouse=True)
def run(tmp_path_factory):
    return run_ferry(tmp_path_factory.mktemp("ferry"))


@pytest.fixture
def page(run, visit):
    return visit(run / "report.html")


def task_names(page):
    return page.locator(".task .name")


def test_back_from_a_match_gives_the_matches_and_then_the_whole_report(page):
    page.keyboard.press("/")
    page.keyboard.type("enjoy", delay=170)
    page.keyboard.press("Enter")
    page.keyboard.press("j")
    expect(page).to_have_url(re.compile("#q=enjoy&task=nosy&trial=2$"))
    go_back(page)
    expect(page.locator("#viewer")).to_be_hidden()
    expect(task_names(page)).to_have_text(["nosy"])
    go_back(page)
    expect(task_names(page)).to_have_count(5)
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_back_undoes_a_search_and_a_failure_mode_one_at_a_time(page):
    page.locator(".mode", has_text="look-first").click()
    page.keyboard.press("/")
    page.keyboard.type("just book")
    page.keyboard.press("Enter")
    expect(page.locator(".bubble mark")).to_have_text("Just book")
    for ending in ("#q=just+book&cause=check%3Alook-first", "#cause=check%3Alook-first", "report.html"):
        go_back(page)
        expect(page).to_have_url(re.compile(re.escape(ending) + "$"))
        expect(page.locator("#viewer")).to_be_hidden()


def test_trials_that_were_opened_and_closed_cost_no_back(page):
    page.get_by_label("Trial outcome").select_option("failed")
    for name, close in [("hurried", "Escape"), ("nosy", "button"), ("stormy", "backdrop")]:
        task_names(page).filter(has_text=name).click()
        expect(page.locator("#trial-title")).to_contain_text(name)
        if close == "button":
            page.get_by_role("button", name="Close").click()
        elif close == "backdrop":
            page.mouse.click(4, 400)
        else:
            page.keyboard.press(close)
        expect(page).to_have_url(re.compile("#show=failed$"))
    go_back(page)
    expect(task_names(page)).to_have_count(5)


def test_a_trial_that_is_opened_right_after_another_is_closed_stays_open(page):
    page.keyboard.press("j")
    expect(page.locator("#viewer")).to_be_visible()
    page.evaluate("""() => {
        document.querySelector('[aria-label=Close]').click();
        document.querySelector('.task a[href*=nosy]').click();
    }""")
    expect(page).to_have_url(re.compile("#task=nosy&trial=1$"))
    expect(page.locator("#trial-title")).to_be_visible()
    go_back(page)
    expect(page).to_have_url(re.compile("report.html$"))


@pytest.mark.parametrize(("key", "neighbour"), [("k", "hurried&trial=1"), ("j", "stormy&trial=1")])
def test_the_keys_go_from_a_square_that_does_not_match_to_the_nearest_that_does(run, cli, visit, key, neighbour):
    def mark_three(data):
        for task, trial in ((1, 0), (3, 0), (3, 1)):
            data["tasks"][task]["trials"][trial]["events"][0]["text"] += " Ahoy!"

    cli("report", edited(run, run.parent / "marked", mark_three))
    page = visit(run.parent / "marked/report.html", "#q=ahoy")
    page.get_by_role("link", name="hurried, trial 2").click()
    expect(page.locator(".controls")).to_contain_text("Not among the matches")
    page.keyboard.press(key)
    expect(page).to_have_url(re.compile(f"task={neighbour}$"))


def test_search_finds_words_as_the_page_shows_them(page):
    for words, tasks, remark in [
        ('id: "S1", seats: 6', ["stormy"], ""),
        ('book(id: "S1", seats: 6)', ["stormy"], ""),
        ('"id": "S1", "seats": 6', ["stormy"], ""),
        ('status "open" → "full"', ["hurried", "stormy", "plain"], ""),
        ("A sailing is looked up before it is booked.", ["hurried"], ""),
        ("Never give out the gate code.", ["nosy"], ""),
        ("few-seats", ["stormy"], ""),
        ("The records in tickets did not end up", ["stormy"], ""),
        ("12345678901234567890", ["nosy", "stormy", "plain"], ""),
        ('a row in tickets with {"seats": 2}', ["stormy"], ""),
        ("Suggest at most four seats", ["hurried", "nosy", "stormy", "crash", "plain"], "prompts"),
        ("One refund a call", ["hurried", "nosy", "stormy", "crash", "plain"], "rules that were not triggered"),
    ]:
        page.get_by_role("searchbox").fill(words)
        page.wait_for_function("(q) => new URLSearchParams(location.hash.slice(1)).get('q') === q", arg=words)
        assert task_names(page).all_inner_texts() == tasks, words
        assert page.locator("#shown").inner_text().partition("Found only in ")[2].rstrip(".") == remark, words


def test_a_rule_that_no_listed_trial_broke_is_found_where_it_held(run, visit):
    page = visit(run / "report.html", "#show=passed&q=look-first&trial=first")
    expect(page.locator("#shown")).to_contain_text("2 of 10 trials, in 1 task. Found only in checks that held.")
    expect(page.locator(".held li", has_text="look-first")).to_be_visible()


def test_every_line_that_a_trial_says_can_be_searched_for(run, cli, visit, tmp_path):
    cli("report", edited(run, tmp_path / "rare", add_rare_parts))
    parts = ".bubble, .call code, .payload pre, .flag > p, .flag > code, q, .finding :is(p, code, pre, dd), .held code"
    for task, trial in (("stormy", 1), ("plain", 2)):
        page = visit(tmp_path / "rare/report.html", f"#task={task}&trial={trial}")
        expect(page.locator("#viewer")).to_be_visible()
        lines = set(page.locator("#viewer").locator(parts).all_text_contents())
        assert len(lines) > 15
        missed = page.evaluate(
            """([lines, title]) => lines.filter((line) => {
                location.replace(`#${new URLSearchParams({ q: line, show: title.split(" ").at(-1) })}`);
                dispatchEvent(new Event("hashchange"));
                return !document.querySelector("#grid .task");
            })""",
            [sorted(lines), page.locator("#trial-title .badge").first.inner_text()],
        )
        assert missed == []


def test_the_header_of_a_trial_scrolls_away_on_a_phone(run, visit):
    page = visit(run / "report.html", "#task=hurried", viewport=PHONE)
    page.locator(".event").last.scroll_into_view_if_needed()
    expect(page.locator(".trial-head")).not_to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator(".trial-head")).to_be_in_viewport(ratio=1)
