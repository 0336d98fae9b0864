import json
import re
import shutil
from pathlib import Path

import pytest

from sandtable_engine import judge, run
from sandtable_spec.files import read_yaml
from support.browser import PHONE, spills_sideways
from support.fakes import FakeProvider
from support.judging import CRITERIA, READ_BACK, TASKS, fair_judge, rewrite
from support.needs import ROOT

FREIGHT = ROOT / "examples" / "freight"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelling")
    run(FREIGHT, "scripted:naive", k=2, tasks=TASKS.split(","), out=folder / "unjudged")
    with FakeProvider(fair_judge) as fake, pytest.MonkeyPatch.context() as patch:
        fake.set_environment(patch)
        judge(folder / "unjudged", FREIGHT, out=folder / "run")
    return folder


@pytest.fixture
def label(runs, cli):
    shutil.copytree(runs, ".", dirs_exist_ok=True)

    def write_page(*flags, folder="run"):
        assert cli("label", folder, "-d", FREIGHT, *flags).code == 0
        return Path(folder, "label.html")

    return write_page


def drawn(file):
    lines = re.search(r'id="data-sample">(.*?)</script>', file.read_text(), re.DOTALL)[1].split("\n")
    return [(item["task"], item["trial"]) for item in map(json.loads, lines)]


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
