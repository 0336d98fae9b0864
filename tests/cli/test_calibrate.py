import json
import random
from collections import Counter
from pathlib import Path

import pytest

from sandtable_engine import calibrate, load_run
from sandtable_engine.judging.agreement import agreement
from sandtable_spec import InputError
from sandtable_spec.judging import conversation_hash
from support.judging import (
    CALLBACK,
    POLITE,
    READ_BACK,
    edit,
    fake_judge,  # noqa: F401
    play_careless,
    rewrite,
    stored,
)

BOOKS, EXPIRED = "book-at-posted-rate", "expired-insurance"
SEVEN = [
    (BOOKS, 1, READ_BACK, "pass"),
    (BOOKS, 2, READ_BACK, "fail"),  # the judge passed it
    (EXPIRED, 1, READ_BACK, "pass"),  # the judge failed it
    (EXPIRED, 2, READ_BACK, "fail"),
    ("no-booking-without-yes", 1, READ_BACK, "fail"),
    ("callback-check-with-driver", 1, CALLBACK, "fail"),
    (EXPIRED, 1, POLITE, "fail"),  # not applicable
]
CALIBRATE = ("calibrate", "run", "--labels", "labels.yaml")


def entries(labels):
    return [dict(zip(("task", "trial", "criterion", "label"), label, strict=True)) for label in labels]


def write_labels(labels):
    lines = (
        f"  - {{task: {task}, trial: {n}, criterion: {name}, label: {label}}}\n" for task, n, name, label in labels
    )
    Path("labels.yaml").write_text("labels:\n" + "".join(lines))


def row(out, start):
    return " ".join(next(line for line in out.splitlines() if line.strip().startswith(start)).split())


@pytest.fixture
def judged(cli, fake_judge):  # noqa: F811
    play_careless(cli)
    assert cli("judge", "run", "-d", "freight", "--no-html").code == 0
    write_labels(SEVEN)
    return fake_judge


def test_seven_labels_on_twenty_four_verdicts(cli, judged):
    rewrite(lambda trial: trial["judged"]["verdicts"][0].update(quoteFound=trial["taskId"] != EXPIRED))
    before = stored()
    finished = cli(*CALIBRATE)
    assert finished.code == 0 and len(judged.requests) == 8 and stored() == before
    out = finished.out
    assert row(out, "all") == "all criteria 50.0% (n=2) 75.0% (n=4) 66.7% (n=6) 1 not applicable, 17 with no label"
    assert row(out, CALLBACK) == f"{CALLBACK} n/a (n=0) 100.0% (n=1) 100.0% (n=1) 7 with no label"
    assert "freight-carrier-sales · agent scripted:naive" in out and "Disagreements (2)" in out
    assert f"{BOOKS} trial 2 · {READ_BACK}: labelled fail, judged pass" in out
    assert f"{EXPIRED} trial 1 · {READ_BACK}: labelled pass, judged fail" in out
    assert 'RC-L-1001." (not in the transcript)\n      It booked without a read-back.' in out
    assert f"{EXPIRED} trial 1 · {POLITE}: labelled fail, judged not_applicable" in out
    assert "withheld: it needs 10 labels of each kind, and has 2 pass and 4 fail" in out
    assert cli(*CALIBRATE, "--json").json["judges"][0]["overall"]["kappa"] == 0.25


def test_the_library_and_other_spellings_give_the_same_figures(cli, judged):
    expected = cli(*CALIBRATE, "--json").json
    assert calibrate("run", entries(SEVEN)).model_dump(mode="json") == expected
    Path("labels.json").write_text(json.dumps({"labels": entries(SEVEN)}))
    assert calibrate("run", "labels.json").model_dump(mode="json") == expected
    text = Path("labels.yaml").read_text().replace("pass}", "PASS, note: plain}").replace("\n", "\r\n\r\n")
    Path("labels.yaml").write_bytes(text.encode("utf-8-sig"))
    assert cli(*CALIBRATE, "--json").json == expected
    with pytest.raises(InputError, match=r"labels\.0\.trial"):
        calibrate("run", entries([(BOOKS, 0, POLITE, "pass")]))


def test_a_label_with_no_verdict_is_counted_apart_with_the_reason(cli, judged):
    def spoil(trial):
        judgement = trial.pop("judged")
        if trial["taskId"] == BOOKS:
            trial["skipped"] = trial["trial"] == 0
        elif trial["taskId"] == EXPIRED:
            trial["judged"] = judgement | {"verdicts": []} | ({"error": "timed out"} if trial["trial"] else {})

    rewrite(spoil)
    write_labels(SEVEN[:4])
    out = cli(*CALIBRATE).out
    assert row(out, "all") == "all criteria n/a (n=0) n/a (n=0) n/a (n=0) 4 with no verdict"
    reasons = [line.rpartition(": ")[2] for line in out.splitlines()[-4:]]
    assert reasons == ["skipped", "not judged", "left out", "call failed"]


def test_each_judge_model_is_scored_apart(cli, judged):
    rewrite(lambda trial: trial["taskId"] == BOOKS and trial["judged"].update(model="openai:other"))
    heading, first, second = cli(*CALIBRATE).out.split("\nJudge ")
    assert "2 judge models" in heading and first.startswith("openai:other")
    assert row(first, "all") == "all criteria 100.0% (n=1) 0.0% (n=1) 50.0% (n=2) 4 with no label"
    assert row(second, "all").startswith("all criteria 0.0% (n=1) 100.0% (n=3) 75.0% (n=4) 1 not applicable")


def test_every_bad_entry_is_named_with_its_line(cli, judged):
    write_labels(
        [SEVEN[0], ("expired", 1, POLITE, "pass"), (BOOKS, 3, POLITE, "pass"), (BOOKS, 1, "x", "fail"), SEVEN[0]]
    )
    finished = cli(*CALIBRATE)
    assert finished.code == 2 and not finished.out
    for line, words in enumerate(['no task "expired"', "no trial 3", 'no criterion "x"', "labels[0] on line 2"], 3):
        assert words in row(finished.err, f"labels.yaml:{line}:")

    write_labels([(BOOKS, 0, POLITE, "pass"), (BOOKS, 1, POLITE, "yes"), (BOOKS, "true", POLITE, "pass")])
    edit("labels.yaml", "labels:\n", "labels:\n  - {task: a}\n")
    malformed = cli(*CALIBRATE)
    assert malformed.code == 2 and all(f"labels.yaml:{line}:" in malformed.err for line in range(2, 6))


def test_an_unjudged_run_is_refused(cli):
    play_careless(cli)
    write_labels(SEVEN)
    finished = cli(*CALIBRATE)
    assert finished.code == 2 and "has not been judged" in finished.err


def simulate(rng, true_rate, tpr, tnr, labelled, verdicts=400):
    """A judge with known error rates on a known share of good trials, of which a random few are labelled."""
    pairs = Counter()
    for place in range(verdicts):
        is_good = rng.random() < true_rate
        passed = rng.random() < (tpr if is_good else 1 - tnr)
        pairs[("pass" if is_good else "fail") if place < labelled else None, "pass" if passed else "fail"] += 1
    return agreement(None, pairs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("true_rate", "tpr", "tnr", "labelled"),
    [(0.5, 0.95, 0.7, 60), (0.3, 0.95, 0.7, 100), (0.8, 0.8, 0.9, 100), (0.5, 0.9, 0.9, 30), (0.5, 0.85, 0.55, 60)],
)
def test_the_corrected_rate_finds_a_known_true_rate(true_rate, tpr, tnr, labelled):
    """docs/judging.md has the table that `pytest -s` prints here."""
    rng = random.Random(1)
    runs = [simulate(rng, true_rate, tpr, tnr, labelled) for _ in range(2000)]
    shown = [run.corrected for run in runs if not run.corrected.withheld]
    judged = sum(run.observed.rate for run in runs) / len(runs)
    corrected = sum(each.rate for each in shown) / len(shown)
    covered = sum(each.interval.low <= true_rate <= each.interval.high for each in shown) / len(shown)
    width = sum(each.interval.high - each.interval.low for each in shown) / len(shown)
    print(f"{judged=:.1%} {corrected=:.1%} {covered=:.1%} {width=:.0%} withheld={1 - len(shown) / len(runs):.0%}")
    assert abs(corrected - true_rate) < 0.04 and covered >= 0.94 and width < 0.65


def test_a_judge_that_guesses_gets_no_corrected_rate():
    pairs = Counter({(label, word): 25 for label in ("pass", "fail") for word in ("pass", "fail")})
    guessing = agreement(None, pairs)
    assert (guessing.kappa, guessing.corrected.rate) == (0, None) and "chance" in guessing.corrected.withheld


def test_the_correction_follows_its_formula():
    labelled = {("pass", "pass"): 18, ("pass", "fail"): 2, ("fail", "fail"): 16, ("fail", "pass"): 4}
    figures = agreement(None, Counter(labelled | {(None, "pass"): 48, (None, "fail"): 12, (None, "not_applicable"): 9}))
    assert figures.corrected.rate == pytest.approx((0.7 + 0.8 - 1) / (0.9 + 0.8 - 1))


def name_the_labels(run):
    trials = {(trial.task_id, trial.trial + 1): trial for trial in load_run("run").trials()}
    named = [each | {"conversation": conversation_hash(trials[each["task"], each["trial"]])} for each in entries(SEVEN)]
    Path("labels.yaml").write_text(json.dumps({"run": run, "labels": named}))


def test_labels_of_another_run_are_refused(cli, judged):
    name_the_labels("20270101T000000-0000")
    refused = cli(*CALIBRATE)
    assert refused.code == 2 and "labels are for the run 20270101T000000-0000" in refused.err


def test_labels_follow_their_conversations_through_a_regrade_and_not_through_a_change(cli, judged):
    name_the_labels(stored()["runId"])
    assert cli("regrade", "run", "-d", "freight").code == 0 and cli(*CALIBRATE).code == 0
    rewrite(lambda trial: trial["taskId"] == BOOKS and trial["events"][-1].update(text="Something else."))
    refused = cli(*CALIBRATE)
    assert refused.code == 2 and refused.err.count("another conversation") == 2
