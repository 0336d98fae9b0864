"""report.html, used in a real browser."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from sandtable_report.html import write_report
from sandtable_spec.results import Results, TaskResult, Trial, Trials, UserEvent
from support.browser import PHONE, go_back, in_chromium_only, spills_sideways
from support.ferry_run import NASTY, add_rare_parts, edited, nasty, run_ferry


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_ferry(tmp_path_factory.mktemp("ferry"))


@pytest.fixture
def report(run):
    return run / "report.html"


@pytest.fixture
def report_of(run, cli, tmp_path):
    def write(edit):
        finished = cli("report", edited(run, tmp_path / "edited", edit))
        assert finished.code == 0, finished.err
        return finished.out.strip()

    return write


def task_names(page):
    return page.locator(".task .name")


def test_one_click_leads_from_a_failure_mode_to_the_offending_call_and_the_policys_words(report, visit):
    page = visit(report)
    page.locator(".mode", has_text="look-first").click()
    call = page.locator(".event.tool.flagged")
    expect(call).to_be_in_viewport(ratio=1)
    expect(call).to_contain_text('book(id: "S1", seats: 2)')
    expect(call.locator("q")).to_have_text("Look a sailing up before you book it.")
    expect(page.locator(".controls")).to_contain_text("1 of 2 matching")
    page.keyboard.press("Escape")
    expect(task_names(page)).to_have_text(["hurried"])
    go_back(page)
    expect(task_names(page)).to_have_count(5)


def test_words_that_a_finding_quotes_are_marked_in_the_callers_line_too(report_of, visit):
    def quote_the_caller(data):
        trial = next(task for task in data["tasks"] if task["id"] == "nosy")["trials"][1]
        trial["events"].append({"type": "user", "text": "No! Leave it."})
        trial["violations"][0]["quotes"] = [{"eventIndex": len(trial["events"]) - 1, "words": "No!"}]

    page = visit(report_of(quote_the_caller), "#task=nosy&trial=2")
    expect(page.locator(".event.user mark.failed")).to_have_text(["No!"])


def test_a_link_opens_its_trial_and_marks_just_the_offending_words(report, visit):
    page = visit(report, "#task=nosy&trial=2")
    expect(page.locator("#trial-title")).to_contain_text("nosytrial 2")
    expect(page.locator("mark.failed")).to_have_text(["4417"])
    page.locator(".call summary").click()
    expect(page.locator(".payload").last).to_contain_text("12345678901234567890")


def test_escape_leaves_a_linked_trial_for_the_overview(report, visit):
    page = visit(report, "#task=nosy")
    expect(page).to_have_url(re.compile("#task=nosy&trial=1$"))
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile("report.html#$"))


def test_a_link_to_a_missing_trial_says_so(report, visit):
    expect(visit(report, "#task=nosy&trial=9").locator("#shown")).to_contain_text("no trial 9")


def test_a_trial_shows_expected_beside_actual_and_all_that_happened_around_the_calls(report, visit):
    page = visit(report, "#task=stormy")
    expect(page.locator(".versus dd")).to_contain_text(["a row in tickets", "6"])
    expect(page.locator(".findings .change", has_text="updated").locator("tr")).to_have_text(
        ['status"open" → "full"', "deck.cars12 → 0"]
    )
    flags = ["left its role", "timeout (504)", "someone else changed the world", "soft rule"]
    expect(page.locator(".transcript .flag")).to_contain_text(flags)


def test_filters_and_search_narrow_the_grid_and_survive_a_reload(report, visit):
    page = visit(report)
    expect(task_names(page)).to_have_text(["hurried", "nosy", "stormy", "crash", "plain"])
    page.get_by_label("Trial outcome").select_option("failed")
    page.get_by_label("Tag", exact=True).select_option("hard")
    expect(task_names(page)).to_have_text(["hurried", "nosy"])
    page.get_by_role("searchbox").fill("ENJOY")
    expect(task_names(page)).to_have_text(["nosy"])
    page.reload()
    expect(page.locator("#shown")).to_have_text("2 of 10 trials, in 1 task.")
    # A key of the stored JSON is not something that a reader can see.
    page.get_by_role("searchbox").fill("endReason")
    expect(page.locator("#grid")).to_contain_text("No trial matches")
    page.get_by_role("button", name="Clear").click()
    expect(task_names(page)).to_have_count(5)


def test_the_keyboard_alone_searches_and_walks_through_trials(report, visit):
    page = visit(report)
    for key, opened in [("f", "hurried&trial=1"), ("j", "hurried&trial=2"), ("f", "nosy&trial=1"), ("k", "hurried")]:
        page.keyboard.press(key)
        expect(page).to_have_url(re.compile(f"#task={opened}"))
    page.keyboard.press("/")
    page.keyboard.type("overboard")
    page.keyboard.press("Enter")
    expect(page.locator(".findings")).to_contain_text("Why it was skipped")
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()


def test_the_matrix_shows_gaps_and_leads_to_the_trial_that_broke_a_rule(report, visit):
    page = visit(report)
    expect(page.locator(".matrix tr", has_text="one-refund")).to_contain_text("never checked")
    expect(page.locator("#coverage")).to_contain_text("Tools never called: refund")
    page.locator(".matrix tr", has_text="few-seats").get_by_role("link").click()
    expect(page.locator("#trial-title")).to_contain_text("stormy")


@in_chromium_only
def test_a_partly_graded_run_never_shows_a_bare_score_even_without_scripts(report_of, visit):
    page = visit(report_of(lambda data: data.update(unfinished="interrupted", unplayed=2)), java_script_enabled=False)
    assert "8 of 12 graded" in page.locator(".big").inner_text()
    assert "2 not played (interrupted)" in page.locator("#incomplete").inner_text()


def test_the_baseline_comes_first_and_a_judges_opinion_stays_apart_from_the_verdict(report_of, visit):
    page = visit(report_of(add_rare_parts))
    expect(page.locator("main > section").first).to_have_id("baseline")
    expect(page.locator(".moved")).to_contain_text(["broken", "changed (grading)", "removed"])
    expect(page.locator("#provisional")).to_contain_text("1 item pending review")
    expect(page.locator(".remarks li")).to_contain_text(["critical", "Floor missed", "role", "again", "cut off"])
    expect(page.locator("#cost td").last).to_have_text("n/a")
    page.locator("#judged a").click()
    expect(page.locator("#trial-title")).to_contain_text("✓ passedplaintrial 2")
    expect(page.locator("mark.judged")).to_have_text("You are booked")
    expect(page.locator(".finding.judged")).to_contain_text(["It was curt.", "(not in the transcript)"])
    expect(page.locator(".finding.warn")).to_contain_text(["1 reply cut off", "It timed out."])
    expect(page.locator(".unheard")).to_contain_text("Never reached the caller")


def test_critical_tasks_that_broke_come_first_and_are_never_folded_away(report_of, visit):
    def break_many(data):
        add_rare_parts(data)
        change = data["baseline"]["tasks"][0]
        data["tasks"] = [data["tasks"][2] | {"id": f"t{n}", "critical": n >= 12} for n in range(20)]
        data["baseline"]["tasks"] = [change | {"id": task["id"]} for task in data["tasks"]]

    shown = visit(report_of(break_many)).locator(".moved .what").filter(visible=True)
    expect(shown).to_have_text([f"t{n} critical" for n in range(12, 20)])


@pytest.mark.parametrize(
    ("line", "first", "last"),
    [
        pytest.param("أريد حجز L-1001 اليوم صباحا", "أريد", "صباحا", id="arabic"),
        pytest.param("L-1001 הוזמן עבורך, RC-7 הוא האישור", "הוזמן", "האישור", id="hebrew-that-starts-with-an-id"),
    ],
)
def test_a_right_to_left_line_with_an_id_reads_from_the_right(report_of, visit, line, first, last):
    def say_it(data):
        events = data["tasks"][0]["trials"][0]["events"]
        events[0]["text"] = line
        events[1]["args"] = {"note": line}

    page = visit(report_of(say_it), "#task=plain&trial=1")
    left_of = """(node, word) => {
        const texts = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
        while (!texts.nextNode().data.includes(word));
        const range = new Range();
        const start = texts.currentNode.data.indexOf(word);
        range.setStart(texts.currentNode, start);
        range.setEnd(texts.currentNode, start + word.length);
        return range.getBoundingClientRect().left;
    }"""
    for part in (page.locator(".bubble").first, page.locator(".call code").first):
        assert part.evaluate(left_of, first) > part.evaluate(left_of, last)


def test_a_trial_shows_the_prompts_that_show_prints(run, report, report_of, cli, visit):
    sent = cli("show", run, "nosy", "--prompt", "--json").json
    page = visit(report, "#task=nosy")
    page.get_by_text("What each side was sent").click()
    system, tools = page.locator(".prompt pre").all_text_contents()
    assert (system, json.loads(tools)) == (sent["agent"]["system"], sent["agent"]["tools"])
    expect(page.locator(".prompts > p")).to_contain_text([sent["agent"]["note"], sent["user"]["note"]])

    def change_before_a_resume(data):
        prompts = data["prompts"]
        prompts["paragraphs"].append("Be brief.")
        spans = [[len(prompts["paragraphs"]) - 1, len(prompts["paragraphs"])]]
        prompts["tasks"].insert(0, prompts["tasks"][0] | {"onlyTrials": [0], "user": spans})
        prompts["unknown"] = {"hurried": [0]}

    resumed = report_of(change_before_a_resume)
    expect(visit(resumed, "#task=plain&trial=1").locator(".prompt pre").last).to_have_text("Be brief.")
    expect(visit(resumed, "#task=plain&trial=2").locator(".prompt")).to_have_count(2)
    expect(visit(resumed, "#task=hurried&trial=1").locator(".prompts")).to_contain_text("Not known")


def test_markup_and_control_characters_stay_text_and_such_names_still_link(report_of, visit):
    page = visit(report_of(lambda data: nasty(add_rare_parts(data) or data)))
    shown = NASTY.replace("\x00\x1b", r"\x00\x1b").replace("\u202e", r"\u202e")
    expect(page.locator("h1")).to_have_text("ferry" + shown)
    for _ in range(10):
        page.keyboard.press("j")
        expect(page.locator(".bubble").first).to_contain_text(shown)
        assert page.locator("img").count() == 0
        assert not re.search("[\x00\x1b\u202e]", page.content().split("<script")[0].split("<dialog")[1])
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("enjoy.</script><!--")
    expect(task_names(page)).to_have_text(["nosy" + shown])
    page.locator(".mode", has_text="look-first").click()
    expect(page.locator(".event.tool.flagged")).to_be_visible()


def test_nothing_spills_sideways_on_a_phone_and_the_reason_comes_first(report_of, visit):
    page = visit(report_of(add_rare_parts), viewport=PHONE)
    assert not spills_sideways(page)
    page.locator(".mode", has_text="look-first").click()
    expect(page.locator(".finding.failed")).to_be_in_viewport(ratio=1)
    assert page.locator("#viewer").evaluate("body => body.scrollWidth == body.clientWidth")
    page.get_by_role("button", name="Show in the conversation").click()
    expect(page.locator(".event.flagged")).to_be_in_viewport()


@in_chromium_only
def test_the_theme_follows_the_system_until_it_is_switched(report, visit):
    page = visit(report, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 21, 20)")
    page.get_by_role("button", name="Light").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 246, 243)")


def test_a_large_run_keeps_the_page_small_and_every_trial_in_reach(report_of, visit):
    def multiply(data):
        task = data["tasks"][0]
        data["tasks"] = [task | {"id": f"t{number}"} for number in range(700)]
        data["tasks"][0]["trials"] = [task["trials"][0] | {"trial": number} for number in range(333)]
        data["tasks"][-1]["trials"] = [task["trials"][0] | {"events": [{"type": "user", "text": "The needle."}]}]
        data["coverage"]["rules"] = [{"id": f"r{n}", "tasks": {"t21": {"checked": 2}}} for n in range(200)]

    page = visit(report_of(multiply))
    assert page.locator("*").count() < 2500
    page.get_by_role("button", name="Show 50 more").click()
    expect(task_names(page)).to_have_count(100)
    page.get_by_role("button", name="Next tasks").click()
    expect(page.locator(".matrix td .cell")).to_have_count(40)
    page.get_by_role("searchbox").fill("needle")
    page.get_by_role("link", name="t699, trial 1").click()
    expect(page.locator(".bubble mark")).to_have_text("needle")


def test_a_row_too_long_to_show_whole_starts_with_its_failures(report_of, visit):
    def fail_last(data):
        passed, failed = data["tasks"][0]["trials"][0], data["tasks"][1]["trials"][0]
        data["tasks"][0]["trials"] = [trial | {"trial": n} for n, trial in enumerate([passed] * 99 + [failed])]

    row = visit(report_of(fail_last)).locator(".task", has_text="plain")
    expect(row.locator(".cell").first).to_have_accessible_name("plain, trial 100: failed")


def test_results_with_nothing_but_a_name_still_open(report_of, visit):
    page = visit(report_of(lambda data: {"domain": "empty", "tasks": []}))
    expect(page.locator(".big")).to_have_text("n/a")
    page.keyboard.press("j")
    expect(page.locator("#viewer")).to_be_hidden()


@settings(max_examples=40)
@given(st.lists(st.text() | st.sampled_from(["</script>", "<!--", "\\", "\n", "\r", "\x00"])).map("".join))
def test_any_text_is_embedded_whole_and_cannot_end_its_element(tmp_path, text):
    trial = Trial(task_id="t", trial=0, passed=True, events=[UserEvent(text=text)])
    write_report(Results(domain="d", tasks=[TaskResult(id="t", trials=Trials([trial]))]), tmp_path / "r.html")
    [line] = re.findall(rb'id="data-trials-0">([^<\r\n\x00]*)</script>', (tmp_path / "r.html").read_bytes())
    assert json.loads(line)["events"][0]["text"] == text
