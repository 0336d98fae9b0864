"""Files that release 0.1.0 wrote. Every later version must open them, so a failure is never the fixture's."""

import json
import shutil
from pathlib import Path

import pytest

from sandtable_engine import load_run
from sandtable_spec.results import read_results, write_results
from support.judging import stored, trials_in

FROZEN = Path(__file__).parent / "release-0.1.0"
PLAY = ["run", "shop", "-a", "agent.py", "-u", "scripted", "-k", 2]
RESUME_KILLED = ["run", "shop", "-a", "slow_agent.py", "-u", "scripted", "-k", 6, "-o", "killed", "--resume"]
BOARD_RUNS = ["board/mine", "board/noop", "board/reference"]
WHOLE_RUNS = ["finished", "judged", *BOARD_RUNS]


@pytest.fixture(autouse=True)
def frozen(cli, tmp_path):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)


def verdicts(folder):
    return [trial["passed"] for trial in trials_in(stored(folder))]


def failed_checks(folder):
    return [[check["id"] for check in trial["checks"] if not check["passed"]] for trial in trials_in(stored(folder))]


def hashes(folder):
    return [(task["inputs"], task["grading"]) for task in stored(folder)["tasks"]]


def test_the_domain_is_valid(cli):
    assert cli("validate", "shop").code == 0


def test_a_run_made_today_has_the_same_verdicts_and_hashes(cli):
    assert cli(*PLAY, "-o", "today").code == 0
    assert verdicts("today") == [True, True, False, False]
    assert failed_checks("today") == failed_checks("finished")
    assert hashes("today") == hashes("finished")


@pytest.mark.parametrize("folder", WHOLE_RUNS)
def test_reading_and_writing_changes_nothing(folder):
    write_results(read_results(folder), Path("results.json"))
    assert stored(".") == stored(folder)


def test_a_run_is_shown(cli):
    shown = cli("show", "finished")
    assert shown.code == 0
    assert "order-still-on-its-way" in shown.out
    assert "called:get_order" in shown.out


@pytest.mark.parametrize(("audience", "page"), [("engineer", "report.html"), ("customer", "customer-report.html")])
@pytest.mark.parametrize("folder", ["finished", "killed", "judged"])
def test_a_run_is_reported(cli, folder, audience, page):
    assert cli("report", folder, "--audience", audience).code == 0
    assert "Only a delivered order is refunded." in Path(folder, page).read_text(encoding="utf-8")


def test_runs_are_compared(cli):
    assert cli("compare", "finished", "board/mine", "--fail-on-regression").code == 0
    worse = cli("compare", "finished", "board/noop", "--fail-on-regression")
    assert worse.code == 1
    assert "refund-a-delivered-order" in worse.out


@pytest.mark.parametrize("folder", WHOLE_RUNS)
def test_regrading_changes_no_verdict(cli, folder):
    assert cli("regrade", folder, "-d", "shop", "-o", "again").code == 0
    assert verdicts("again") == verdicts(folder)
    assert failed_checks("again") == failed_checks(folder)


def test_a_run_is_a_baseline(cli):
    assert cli(*PLAY, "-o", "today", "--baseline", "finished", "--fail-on-regression").code == 0
    compared = stored("today")["baseline"]["tasks"]
    assert [task["status"] for task in compared] == ["same", "same"]
    assert not any(task.get("changed") for task in compared)


@pytest.mark.slow
def test_a_killed_run_keeps_its_four_trials_and_plays_the_other_eight(cli):
    journal = [json.loads(line) for line in Path("killed/journal.jsonl").read_bytes().splitlines()]
    assert len(journal) == 4
    resumed = cli(*RESUME_KILLED)
    assert resumed.code == 0
    assert "4 of 12 trials" in resumed.err
    trials = trials_in(stored("killed"))
    assert len(trials) == 12
    # A trial holds its timings, so one that was played again would differ.
    assert all(trial in trials for trial in journal)
    assert not any(trial.get("skipped") for trial in trials)


def test_labels_are_held_against_the_judge(cli):
    assert all(trial.judged for trial in load_run("judged").trials())
    calibrated = cli("calibrate", "judged", "--labels", "labels.yaml", "--json")
    assert calibrated.code == 0
    assert calibrated.json["judges"][0]["overall"]["agreement"]["rate"] == 1 / 2


def test_a_leaderboard_is_rerun_and_plays_nothing(cli):
    def ranking():
        rows = json.loads(Path("board/leaderboard.json").read_bytes())["rows"]
        return [(row["rank"], row["label"], row["passHatK"]) for row in rows]

    def runs():
        return [(stored(folder)["runId"], trials_in(stored(folder))) for folder in BOARD_RUNS]

    ranking_before = ranking()
    runs_before = runs()
    assert cli("leaderboard", "shop", "-m", "models.yaml", "-o", "board").code == 0
    assert ranking() == ranking_before
    assert runs() == runs_before
