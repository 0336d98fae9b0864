"""Fail-fast plays fewer trials, and ends as the full run would."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_engine import check_gates, load_run
from support.locker_desk import play_lockers, write_lockers
from support.set_outcomes import play_outcomes

NAMES = ["a", "b", "d", "e", "f", "g", "h", "c1", "c2"]
SHARES = st.sampled_from([0, 0.25, 0.5, 0.8, 1])


def outcomes(letters):
    row = st.one_of(st.just(letters[0]), st.text(letters, min_size=1, max_size=6))
    return st.dictionaries(st.sampled_from(NAMES), row, min_size=1)


@pytest.mark.slow
@settings(max_examples=100)
@given(
    now=st.one_of(outcomes("PF"), outcomes("PPPFE"), outcomes("pppPF")),
    before=st.none() | outcomes("PF"),
    fail_under=st.none() | SHARES,
    floor=st.none() | SHARES,
    k=st.integers(1, 4),
    concurrency=st.sampled_from([1, 3, 20]),
)
def test_the_exit_code_is_that_of_the_full_run(now, before, fail_under, floor, k, concurrency):
    gates = {"fail_under": fail_under, "fail_on_regression": before is not None}
    setup = {"k": k, "concurrency": concurrency}
    if before is not None:
        setup["baseline"], _ = play_outcomes(dict.fromkeys(now, "P") | before, k=k)
    if floor is not None:
        setup["floors"] = {"vault" if min(now).startswith("c") else "lobby": floor}
    full, _ = play_outcomes(now, **setup, **gates)
    fast, played = play_outcomes(now, fail_fast=True, **setup, **gates)
    assert len(played) == len(set(played))
    expected = {check_gates(full, **gates).exit_code}
    if not any(trial.skipped for trial in (*fast.trials(), *fast.rechecks)):
        # A crash in a trial that is never played cannot be seen, so that trial may as well have passed.
        mended, _ = play_outcomes({name: row.replace("E", "P") for name, row in now.items()}, **setup, **gates)
        expected.add(check_gates(mended, **gates).exit_code)
    assert check_gates(fast, **gates).exit_code in expected
    if fast.bounds and not full.lacks_trials:
        assert fast.bounds.low <= full.score <= fast.bounds.high
        assert fast.score in (None, full.score)


def test_tasks_take_turns_and_a_failed_one_is_dropped():
    results, played = play_outcomes({"a": "PF", "b": "F", "c1": "P"}, k=3, fail_fast=True)
    assert played == ["c10", "a0", "b0", "c11", "a1", "c12"]
    assert results.score == pytest.approx(1 / 3)
    assert results.pass_hat["1"] is None and results.flip_rate is None
    assert results.by_tag[0].pass_hat1 is None


def test_a_high_concurrency_plays_no_more():
    _, played = play_outcomes({"a": "PF", "b": "F", "d": "P"}, fail_fast=True, concurrency=50)
    assert sorted(played) == ["a0", "a1", "b0", "d0", "d1", "d2", "d3"]


@pytest.mark.parametrize("folder", [{"out": "run"}, {"save": True}])
def test_tasks_that_failed_last_time_come_first(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    table = {"a": "P", "b": "P", "d": "F"}
    play_outcomes(table, **folder)
    _, played = play_outcomes(table, fail_fast=True, fail_under=0.9, **folder)
    assert played == ["d0"]


def test_a_gate_that_the_run_was_not_played_for_is_not_passed():
    results, played = play_outcomes({"a": "P", "b": "P"}, fail_fast=True, fail_under=0.5)
    assert len(played) == 7
    assert check_gates(results, fail_under=0.5).exit_code == 0
    assert check_gates(results, fail_under=0.9).exit_code == 2


def test_the_command_stops_at_a_lost_gate_and_a_resume_completes_the_run(cli):
    write_lockers(".", {"a": "F", "b": "P", "d": "P"})
    command = [*play_lockers("."), "-o", "run", "--fail-under", 80]
    fast = cli(*command, "--fail-fast", "--junit", "junit.xml")
    assert fast.code == 1
    assert "✗ pass^4 is 0.0% to 66.7%, which cannot reach --fail-under 80%" in fast.out
    assert "<error" not in Path("junit.xml").read_text()
    assert load_run("run").graded == 1
    assert cli(*command, "--resume").code == 1
    whole = load_run("run")
    assert whole.complete and not whole.fail_fast and whole.pass_hat["1"] == pytest.approx(2 / 3)


def test_a_shard_cannot_fail_fast(cli):
    write_lockers(".", {"a": "P"})
    refused = cli(*play_lockers("."), "--fail-fast", "--shard", "1/2")
    assert refused.code == 2 and "--fail-fast does not work with --shard" in refused.err


def test_a_leaderboard_gets_exact_scores_and_is_completed_later(cli):
    write_lockers(".", {"a": "P", "c1": "F"})
    Path("models.yaml").write_text("{user: scripted, models: [{label: mine, agent: agent.py}]}")

    def row(*flags):
        finished = cli("leaderboard", ".", "-m", "models.yaml", "-o", "board", *flags)
        assert finished.code == 0, finished.err
        rows = json.loads(Path("board/leaderboard.json").read_text())["rows"]
        mine = next(row for row in rows if row["label"] == "mine")
        return mine["passHatK"], mine["passHat1"], mine["trials"], finished.err

    assert row("--fail-fast")[:3] == (0.5, None, 5)
    assert "mine: reused 5 stored trials" in row("--fail-fast")[3]
    *figures, said = row()
    assert figures == [0.5, 0.5, 8] and "5 of 8 trials are already graded" in said


def test_pytest_stops_a_task_at_its_first_failure(pytester):
    write_lockers(pytester.path, {"a": "F", "b": "P"})
    pytester.makepyfile(
        "import pytest\n@pytest.mark.sandtable('.')\ndef test_desk(rehearse):\n    rehearse('agent.py', k=4)\n"
    )
    finished = pytester.runpytest("--sandtable-fail-fast")
    finished.assert_outcomes(passed=1, failed=1)
    assert "1 of 1 trials failed" in finished.stdout.str()
