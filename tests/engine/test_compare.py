import math
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_engine.runs import compare, paired_difference
from support.made_up_runs import made_up_run

simulate = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/compare_level.py"))["simulate"]


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("✓✓✓", "✓✓✗", "broken"),
        ("✓", "✓✓✗", "broken"),
        ("✓✓✓", "○○✗", "broken"),
        ("✓✓✗", "✓✗✗", "worse"),
        ("✗✗✓", "✓✓✓", "fixed"),
        ("✗✗✗", "✓✗✗", "better"),
        ("✓✓✓", "○○○", "not_graded"),
        ("○○○", "✗✗✗", "not_graded"),
        ("✓✗", "✗✓✓✗", "same"),
    ],
)
def test_a_tasks_status_follows_its_graded_trials(before, after, status):
    assert compare(made_up_run({"a": before}), made_up_run({"a": after})).tasks[0].status == status


def test_broken_tasks_come_first_and_scores_cover_only_the_common_ones():
    before = made_up_run({"gone": "✗✗", "fixed": "✓✗", "broken": "✓✓", "half": "✓○"})
    after = made_up_run({"new": "✗✗✗", "fixed": "✓✓✓", "broken": "✗✗✗", "half": "✓✓✓"}, agent="b")
    found = compare(before, after)
    assert [task.id for task in found.tasks] == ["broken", "fixed", "new", "gone", "half"]
    assert [(s.k, s.before, s.after) for s in found.scores] == [
        (1, pytest.approx(5 / 6), pytest.approx(2 / 3)),
        (2, 0.5, 0.5),
    ]
    assert found.differences == ["a different agent: a → b", "a different k: k=2 → k=3"]


def test_hashes_mark_a_change_only_where_they_can_be_compared():
    def run(user="scripted", **hashes):
        results = made_up_run({"a": "✓"}, user=user)
        return results.replace(tasks=[results.tasks[0].replace(**hashes)])

    assert compare(run(inputs="1"), run(inputs="2")).tasks[0].changed
    assert not compare(run(inputs="1"), run(inputs="2", input_parts={"seed": "3"})).tasks[0].changed
    assert compare(run(input_parts={"script": "1"}), run(input_parts={"script": "2"})).tasks[0].changed
    assert not compare(run(input_parts={"script": "1"}), run("claude", input_parts={"script": "2"})).tasks[0].changed


@pytest.mark.parametrize(("tasks", "rate", "k"), [(10, 0.5, 1), (10, 0.98, 4), (30, 0.8, 4), (100, 0.5, 1)])
@pytest.mark.parametrize("difficulty", ["equal", "uneven"])
def test_equal_agents_are_seldom_called_different(tasks, rate, k, difficulty):
    assert simulate(tasks, (k, k), difficulty, rate, rate, 1000)[0] <= 0.05


def test_a_real_gap_is_found():
    assert simulate(30, (4, 4), "uneven", 0.9, 0.7, 300)[0] > 0.75


def test_with_one_trial_each_the_verdict_is_close_to_mcnemars_exact_test():
    for won in range(60):
        for lost in range(won):
            exact = 2 * sum(math.comb(won + lost, n) for n in range(lost + 1)) / 2 ** (won + lost)
            verdict = paired_difference([1] * won + [-1] * lost + [0] * 5, 1).verdict
            assert exact < 0.055 if verdict == "better" else exact > 0.05


def test_ties_leave_room_for_what_the_tasks_cannot_show():
    few, many = (paired_difference([0] * n, 4) for n in (10, 100))
    assert few.high > 0.25 and 0.02 < many.high < 0.03


@given(st.lists(st.integers(-4, 4).map(lambda n: n / 4), min_size=1, max_size=40))
def test_swapping_the_runs_mirrors_the_interval(gains):
    one, other = paired_difference(gains, 4), paired_difference([-gain for gain in gains], 4)
    assert -1 <= one.low <= one.mean <= one.high <= 1
    assert (one.low, one.high) == (-other.high, -other.low)
