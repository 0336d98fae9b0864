"""What holds of the scores and gates of any run, however its missing trials would have gone."""

from itertools import pairwise, product
from math import comb

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_engine import check_gates
from sandtable_engine.runs import compare, score
from sandtable_spec.results import Coverage, Floor, Results, Setup, Shard, TaskResult, Trials
from support.made_up_runs import made_up_trial

NOISE = 1e-9
TAGS = ("even", "odd")
MOST_MISSING = 5


def run_of(rows, k, floor=0.5, **fields):
    """A scored run. In a row, `·` is a trial that was not played. The first task is critical."""
    tasks = []
    for place, row in enumerate(rows):
        trials = [made_up_trial(f"t{place}", number, mark) for number, mark in enumerate(row) if mark != "·"]
        tasks.append(TaskResult(id=f"t{place}", tags=[TAGS[place % 2]], critical=place == 0, trials=Trials(trials)))
    floors = [Floor(tag="even", floor=floor, pass_hat_k=None, passed=False)]
    unplayed = "".join(rows).count("·")
    return score(
        Results(domain="desk", k=k, tasks=tasks, unplayed=unplayed, floors=floors, coverage=Coverage(), **fields)
    )


@st.composite
def outcomes(draw, most_missing=MOST_MISSING):
    """Rows and their k, with at least one trial missing. As in a recorded run, a row may have more than k."""
    k = draw(st.integers(1, 4))
    rows = draw(st.lists(st.lists(st.sampled_from("✓✓✗"), min_size=k, max_size=k + 1), min_size=1, max_size=5))
    places = [(row, number) for row in range(len(rows)) for number in range(len(rows[row]))]
    for row, number in draw(st.lists(st.sampled_from(places), min_size=1, max_size=most_missing, unique=True)):
        rows[row][number] = draw(st.sampled_from("○·" if len(rows[row]) == k else "○"))
    return ["".join(row) for row in rows], k


def completions(rows):
    template = "|".join(rows).replace("○", "{}").replace("·", "{}")
    for marks in product("✓✗", repeat=template.count("{}")):
        yield template.format(*marks).split("|")


def textbook_pass_hat(rows, j):
    return sum(comb(row.count("✓"), j) / comb(len(row), j) for row in rows) / len(rows)


def textbook_pass_at(rows, j):
    return sum(1 - comb(row.count("✗"), j) / comb(len(row), j) for row in rows) / len(rows)


def assert_tight(bounds, values, so_far):
    assert (bounds.low, bounds.high) == pytest.approx((min(values), max(values)))
    assert so_far is None or bounds.low - NOISE <= so_far <= bounds.high + NOISE


@pytest.mark.slow
@settings(max_examples=300)
@given(outcomes(most_missing=25))
def test_pass_hat_never_rises_with_k(case):
    results = run_of(*case)
    curves = [[rate for rate in results.pass_hat.values() if rate is not None]]
    curves.append([bounds.low for bounds in results.pass_hat_bounds.values()])
    curves.append([bounds.high for bounds in results.pass_hat_bounds.values()])
    curves += [[tag.pass_hat1, tag.pass_hat_k] for tag in results.by_tag if tag.pass_hat_k is not None]
    for curve in curves:
        assert all(later <= earlier + NOISE for earlier, later in pairwise(curve))


@pytest.mark.slow
@settings(max_examples=300)
@given(outcomes())
def test_the_bounds_are_the_lowest_and_highest_score_of_any_completion(case):
    rows, k = case
    results = run_of(rows, k)
    wholes = list(completions(rows))
    for j in range(1, k + 1):
        key = str(j)
        assert_tight(results.pass_hat_bounds[key], [textbook_pass_hat(w, j) for w in wholes], results.pass_hat[key])
        assert_tight(results.pass_at_bounds[key], [textbook_pass_at(w, j) for w in wholes], results.pass_at[key])
    for tag in results.by_tag:
        tagged = [whole[TAGS.index(tag.tag) :: 2] for whole in wholes]
        assert_tight(tag.pass_hat_k_bounds, [textbook_pass_hat(whole, k) for whole in tagged], tag.pass_hat_k)
    assert not results.floors[0].passed
    whole = run_of(wholes[-1], k)
    assert (whole.score, whole.bounds) == (pytest.approx(textbook_pass_hat(wholes[-1], k)), None)


@given(outcomes(), st.integers(1, 3))
def test_a_shards_bounds_hold_whatever_the_other_shards_find(case, others):
    rows, k = case
    shard = Shard(number=1, of=2, tasks=len(rows) + others)
    results = run_of(rows, k, setup=Setup(shard=shard))
    scores = [textbook_pass_hat([*whole, *[mark * k] * others], k) for whole in completions(rows) for mark in "✓✗"]
    assert_tight(results.bounds, scores, results.score)


@pytest.mark.slow
@given(outcomes(most_missing=4), st.sampled_from([0, 0.3, 0.5, 0.8, 1]), st.sampled_from([0, 0.5, 1]))
def test_gates_that_are_certain_end_the_same_way_in_every_completion(case, least, floor):
    rows, k = case
    baseline = run_of([("✓" if place == 1 else "✗") * k for place in range(len(rows))], k)

    def gates(rows):
        results = run_of(rows, k, floor)
        results = results.replace(baseline=compare(baseline, results))
        return check_gates(results, fail_under=least, fail_on_regression=True)

    so_far = gates(rows)
    codes = {gates(whole).exit_code for whole in completions(rows)}
    assert so_far.exit_code == 2
    assert so_far.is_certain == (len(codes) == 1)
    if any(gate.failed for gate in so_far.gates[1:]):
        assert codes == {1}


@given(outcomes(most_missing=4))
def test_a_comparisons_bounds_hold_every_completion(case):
    rows, k = case
    baseline = run_of(["✓" * k] * len(rows), k)
    for change in compare(baseline, run_of(rows, k)).scores:
        scores = [textbook_pass_hat(whole, change.k) for whole in completions(rows)]
        assert_tight(change.after_bounds, scores, change.after)


def test_a_difference_that_the_missing_trials_could_undo_has_no_verdict():
    baseline = run_of(["✗"] * 10 + ["✓"] * 10, 1)
    assert compare(baseline, run_of(["✓"] * 20, 1)).difference.verdict == "better"
    assert compare(baseline, run_of(["✓"] * 19 + ["○"], 1)).difference.verdict == "better"
    assert compare(baseline, run_of(["✓"] * 10 + ["○"] * 10, 1)).difference.verdict == "unclear"


@pytest.mark.parametrize(
    ("row", "verdict", "pass_hat", "pass_at"),
    [
        ("✓✓✓", "passed", 1, 1),
        ("✓✓○", "skipped", None, 1),
        ("✓··", "partly_played", None, 1),
        ("···", "not_played", None, None),
        ("✗··", "failed", 0, 0),
        ("✓✗○", "flaky", 0, 1),
    ],
)
def test_a_task_has_passed_only_when_all_its_trials_have(row, verdict, pass_hat, pass_at):
    results = run_of([row], 3)
    assert (results.tasks[0].verdict, results.score, results.pass_at["3"]) == (verdict, pass_hat, pass_at)
