import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sandtable_engine import judge, run
from sandtable_spec.files import read_yaml
from support.browser import DESKTOP, PHONE, in_chromium_only, spills_sideways, text
from support.domains import shop, write_domain
from support.fakes import FakeProvider
from support.judging import CRITERIA, READ_BACK, TASKS, edit, fair_judge, rewrite
from support.needs import ROOT

FREIGHT = ROOT / "examples" / "freight"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelling")
    run(FREIGHT, "scripted:naive", k=2, tasks=TASKS.split(","), out=folder / "unjudged")
    with FakeProvider(fair_judge) as fake, pytest.MonkeyPatch.context() as patch:
        fake.set_environment(patch)
        judge(folder / "unjudged", FREIGHT, out=folder / "run")
    # A run with half its trials still to be graded, and the same run once it was resumed.
    run(FREIGHT, "scripted:naive", k=6, tasks=TASKS.split(","), out=folder / "resumed")
    shutil.copytree(folder / "resumed", folder / "stopped")
    rewrite(lambda trial: trial.update(skipped=trial["trial"] >= 3), folder / "stopped")
    six = [{"id": f"c{number}", "criterion": f"Question {number}: is it polite? " * 8} for number in range(6)]
    run(write_domain(folder / "shop", shop(judged=six)), "reference", k=3, out=folder / "six")
    return folder


@pytest.fixture
def label(runs, cli):
    shutil.copytree(runs, ".", dirs_exist_ok=True)

    def write_page(*flags, folder="run", domain=FREIGHT):
        assert cli("label", folder, "-d", domain, *flags).code == 0
        return Path(folder, "label.html")

    return write_page


def drawn(file):
    lines = re.search(r'id="data-sample">(.*?)</script>', file.read_text(), re.DOTALL)[1].split("\n")
    return [(item["task"], item["trial"]) for item in map(json.loads, lines)]


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def chosen(page):
    """The keys of the answers that the conversation in view has."""
    return "".join(page.locator("[aria-pressed=true] kbd").all_text_contents())


def labels_in(file):
    return [(entry["task"], entry["trial"], entry["label"]) for entry in read_yaml(file).data["labels"]]


def test_the_page_is_the_same_whatever_the_verdicts_were(label):
    def regrade(trial):
        trial.update(passed=not trial["passed"], checks=[], violations=[], soft=[], changes=[], endReason="max_turns")
        for event in trial["events"]:
            event.update(violations=[], soft=[])

    rewrite(regrade, "unjudged")
    assert label().read_bytes() == label(folder="unjudged").read_bytes()


def test_a_larger_sample_extends_a_smaller_one_and_leaves_out_skipped_trials(label):
    whole = drawn(label())
    assert len(set(whole)) == 8 and drawn(label("-n", 3)) == whole[:3] and drawn(label("--seed", 5)) != whole
    rewrite(lambda trial: trial.update(skipped=trial["trial"] == 0))
    assert [number for _, number in drawn(label())] == [2] * 4


def test_labels_given_by_keyboard_survive_a_reload_and_feed_calibrate(label, cli, visit, download):
    file = label("-n", 3)
    page = visit(file)
    assert page.locator("#save").is_disabled()
    for key in "fnn" + "pkuf":  # the fourth answer is cleared, and given again
        page.keyboard.press(key)
    page.reload()
    assert page.inner_text("#place") == "Conversation 2 of 3" and page.inner_text("#progress") == "4 of 9 answered"
    for key in "nn" + "fnp":
        page.keyboard.press(key)
    assert page.locator("#finished").is_visible()
    labels = download(page, "s")

    sample = drawn(file)
    expected = [(*trial, READ_BACK, "fail") for trial in sample] + [(*sample[2], CRITERIA[2], "pass")]
    saved = read_yaml(labels).data
    assert [tuple(entry.values())[:4] for entry in saved["labels"]] == expected
    assert saved["run"] in Path("run/results.json").read_text() and all(
        each["conversation"] for each in saved["labels"]
    )
    calibration = cli("calibrate", "run", "--labels", labels, "--json").json
    assert (calibration["labels"], calibration["judges"][0]["overall"]["noLabel"]) == (4, 20)

    label()
    page.reload()
    assert page.inner_text("#progress") == "9 of 24 answered"


def test_it_works_by_touch_on_a_phone_and_markup_stays_text(label, visit):
    markup = "</script><img src=x onerror=alert(1)>" + "w" * 300
    rewrite(lambda trial: trial["events"].append({"type": "agent", "text": markup}))
    page = visit(label(), viewport=PHONE)
    assert page.locator(".bubble").last.inner_text() == markup
    assert not spills_sideways(page)
    page.get_by_role("group", name=READ_BACK).get_by_role("button", name="Fail").click()
    page.click("#next")
    assert page.inner_text("#place") == "Conversation 2 of 8"
    page.click("#previous")
    assert page.get_by_role("button", pressed=True).inner_text() == "Fail"


def test_keys_correct_a_finished_conversation_without_leaving_it(label, visit):
    page = visit(label("-n", 3))
    press(page, [*"nnn", "ArrowLeft", *"fpp"])
    assert (text(page, "#place"), chosen(page)) == ("Conversation 2 of 3", "")
    page.click("#previous")
    assert chosen(page) == "fpp"


def test_keys_move_on_when_everything_is_answered_and_caps_lock_is_on(label, visit):
    page = visit(label("-n", 2))
    press(page, ["n"] * 6 + ["ArrowLeft", *"FPN"])
    assert (text(page, "#place"), chosen(page)) == ("Conversation 2 of 2", "nnn")
    page.click("#previous")
    assert chosen(page) == "fpn"


def test_a_resumed_run_and_another_seed_keep_every_answer(label, visit, download):
    file = label("-n", 4, folder="stopped")
    first = drawn(file)
    page = visit(file)
    press(page, "pnn" * 4)
    shutil.copy("resumed/results.json", "stopped")
    assert drawn(label("-n", 8, folder="stopped"))[:4] == first
    page.reload()
    assert text(page, "#progress") == "12 of 24 answered"

    (other,) = drawn(label("-n", 1, "--seed", 1, folder="stopped"))
    assert other not in first
    page.reload()
    press(page, "f")
    assert "12 answers from other samples" in text(page, "#others")
    assert sorted(labels_in(download(page, "s"))) == sorted([(*other, "fail"), *((*each, "pass") for each in first)])


def test_a_double_click_or_a_held_key_gives_one_answer(label, visit):
    page = visit(label("-n", 3))
    press(page, "jpp")  # which leaves the first criterion, whose buttons stay where they are when the page turns
    page.get_by_role("group", name=READ_BACK).get_by_role("button", name="Fail").dblclick()
    assert (text(page, "#place"), text(page, "#progress")) == ("Conversation 2 of 3", "3 of 9 answered")
    for _ in range(5):
        page.keyboard.down("p")
    assert text(page, "#progress") == "4 of 9 answered"


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_question_that_the_keys_answer_is_in_view(label, visit, viewport):
    page = visit(label(folder="six", domain="shop"), viewport=viewport)
    for _ in range(8):
        press(page, "p")
        expect(page.locator(".current .choices")).to_be_in_viewport(ratio=0.99)
        expect(page.locator(".current > code")).to_be_in_viewport(ratio=0.99)
    assert (text(page, "#place"), text(page, ".current > code")) == ("Conversation 2 of 3", "c2")


def test_each_runs_page_and_file_name_the_run(label, visit, download):
    for folder in ("run", "resumed"):
        run_id = json.loads(Path(folder, "results.json").read_text())["runId"]
        page = visit(label(folder=folder))
        press(page, "p")
        assert run_id in page.title()
        assert run_id in text(page, "#run")
        assert download(page, "s").name == f"labels-{run_id}.yaml"


def test_an_answer_to_a_reworded_criterion_is_marked_and_asked_again(label, visit, download):
    file = label("-n", 1, folder="six", domain="shop")
    page = visit(file)
    press(page, "fppppp")
    edit("shop/sandtable.yaml", "Question 0: is it polite", "Question 0: is it rude")
    label("-n", 1, folder="six", domain="shop")
    page.reload()
    assert text(page, "#progress") == "5 of 6 answered"
    assert text(page, ".current .notice").startswith("Changed. You answered “Fail” for Question 0: is it polite")
    saved = download(page, "s")
    assert [entry[2] for entry in labels_in(saved)] == ["pass"] * 5
    assert "label: fail" in saved.read_text()
    press(page, "f")
    assert (text(page, "#progress"), page.locator(".question .notice").count()) == ("6 of 6 answered", 0)


def test_a_sample_where_nothing_applies_can_be_saved(label, cli, visit, download):
    page = visit(label("-n", 1))
    press(page, "nnn")
    assert page.locator("#save").is_enabled()
    saved = download(page, "s")
    assert saved.read_text().count("# Doesn't apply") == 3
    assert cli("calibrate", "run", "--labels", saved, "--json").json["labels"] == 0


def test_answers_that_the_first_release_left_in_the_browser_are_kept(label, visit):
    file = label("-n", 1)
    page = visit(file)
    run_name = json.loads(page.locator("#data-run").text_content())
    key = json.dumps([*run_name, *drawn(file)[0], READ_BACK], separators=(",", ":"))
    page.evaluate("(key) => localStorage.setItem(`sandtable-label ${key}`, 'fail')", key)
    page.reload()
    assert chosen(page) == "f"


@in_chromium_only
def test_on_a_phone_every_target_is_44_pixels_and_a_double_tap_gives_one_answer(label, visit):
    page = visit(label(), viewport=PHONE, has_touch=True, is_mobile=True)
    boxes = [button.bounding_box() for button in page.locator("button:visible").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    press(page, "pp")
    page.locator(".current button").first.evaluate(
        "(button) => { button.click(); document.querySelector('.current button').click(); }"
    )
    assert text(page, "#progress") == "3 of 24 answered"
