"""The regression gate tells a break from noise."""

import pytest

from sandtable_engine import check_gates, load_run
from sandtable_engine.runs import compare, regression_gate
from support.locker_desk import play_lockers, write_lockers
from support.made_up_runs import made_up_run
from support.set_outcomes import play_outcomes


def against_a_clean_baseline(outcomes, **settings):
    baseline, _ = play_outcomes(dict.fromkeys(outcomes, "P"))
    results, played = play_outcomes(outcomes, baseline=baseline, fail_on_regression=True, **settings)
    return results, played, check_gates(results, fail_on_regression=True).exit_code


@pytest.mark.parametrize(
    ("conduct", "code", "status", "rechecks"),
    [
        pytest.param("P", 0, "same", 0, id="no-failure"),
        pytest.param("PFPPP", 0, "worse", 1, id="one-slip"),
        pytest.param("FFFFPPPPPP", 0, "worse", 6, id="an-unlucky-start"),
        pytest.param("F", 1, "broken", 1, id="always-fails"),
        pytest.param("PFFFFFFF", 1, "broken", 4, id="nearly-always-fails"),
        pytest.param("PFFFE", 2, "broken", 1, id="a-recheck-crashes"),
    ],
)
def test_a_task_that_looks_broken_is_played_until_that_is_settled(conduct, code, status, rechecks):
    results, _, exit_code = against_a_clean_baseline({"a": conduct, "b": "P"})
    assert (exit_code, results.baseline.tasks[0].status, len(results.rechecks)) == (code, status, rechecks)
    assert results.graded == 8 and results.complete


def test_many_small_falls_gate_together():
    results, _, exit_code = against_a_clean_baseline({f"t{number}": "PFPPP" for number in range(12)})
    assert exit_code == 1 and not results.baseline.broken


def test_a_resume_finishes_the_rechecks_and_plays_none_twice(tmp_path):
    against_a_clean_baseline({"a": "PFFFFE"}, out=tmp_path)
    _, played, exit_code = against_a_clean_baseline({"a": "F"}, out=tmp_path, resume=True)
    assert (played, exit_code) == (["a5", "a6", "a7"], 1)
    results, played = play_outcomes({"a": "F"}, out=tmp_path, resume=True)
    assert (played, results.graded, len(results.rechecks)) == ([], 4, 4)


def test_fail_fast_stops_at_the_first_break():
    _, played, exit_code = against_a_clean_baseline({"a": "F", "b": "P"}, fail_fast=True)
    assert (played, exit_code) == (["a0", "a1", "a2", "a3", "a4"], 1)


@pytest.mark.parametrize(
    ("before", "now", "fails"), [("✓✓✓✓", "✗✗✗✗", True), ("✓✓✓✓", "✓✗✗✗", False), ("✓✗✗✗", "✗✗✗✗", False)]
)
def test_without_rechecks_a_task_gates_only_if_it_fails_every_trial(before, now, fails):
    assert regression_gate(compare(made_up_run({"a": before}), made_up_run({"a": now}))).failed == fails


def test_rechecks_are_stored_shown_regraded_and_used_by_compare(cli):
    write_lockers(".", {"a": "FFFFPPPPPP"})
    cli("run", ".", "-a", "reference", "-u", "scripted", "-k", 4, "-o", "main")
    finished = cli(*play_lockers("."), "-o", "now", "--baseline", "main", "--fail-on-regression")
    assert finished.code == 0 and "rechecked 6/6: noise" in finished.out
    assert "trial 5 passed" in cli("show", "now", "a", "--trial", 5).out
    cli("regrade", "now", "-d", ".")
    assert (load_run("now").score, len(load_run("now").rechecks)) == (0, 6)
    assert cli("compare", "main", "now", "--fail-on-regression").code == 0
