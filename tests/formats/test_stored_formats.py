"""Files that earlier versions wrote. Every later version must open them, so a failure here is never the fixture's."""

import json
import shutil
from pathlib import Path

import pytest

from sandtable_engine import load_run
from sandtable_spec.boards import Board
from sandtable_spec.results import read_results, write_results
from support.judging import stored, trials_in

FROZEN = sorted(Path(__file__).parent.glob("v[0-9]*"))
PLAY = ["run", "domain", "-a", "domain/agent.py", "-u", "scripted", "-k", 2]
VERDICTS = [True, True, True, False, True, True]
WHOLE_RUNS = ["run", "judged", "half-judged", "board/ours"]


@pytest.fixture(autouse=True, params=FROZEN, ids=lambda folder: folder.name)
def frozen(request, cli, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def verdicts(folder):
    return [trial["passed"] for trial in trials_in(stored(folder))]


def conversations(folder):
    return [trial["events"] for trial in trials_in(stored(folder))]


@pytest.mark.parametrize("folder", WHOLE_RUNS)
def test_reading_and_writing_changes_nothing(folder):
    write_results(read_results(folder), Path("results.json"))
    assert stored(".") == stored(folder)


@pytest.mark.parametrize("folder", [*WHOLE_RUNS, "unfinished"])
def test_it_is_shown_and_reported(cli, folder):
    shown = cli("show", folder)
    assert shown.code == 0 and "too-long" in shown.out and "expected at most 7" in shown.out
    for audience, page in (("engineer", "report.html"), ("customer", "customer-report.html")):
        assert cli("report", folder, "--audience", audience).code == 0
        assert "A loan lasts seven days at most." in Path(folder, page).read_text(encoding="utf-8")


def test_it_is_a_baseline_for_a_run_made_today(cli):
    assert cli(*PLAY, "-o", "today", "--baseline", "run", "--fail-on-regression").code == 0
    assert verdicts("today") == verdicts("run") == VERDICTS
    for then, now in zip(stored("run")["tasks"], stored("today")["tasks"], strict=True):
        assert (then["inputs"], then["grading"]) == (now["inputs"], now["grading"])
    worse = cli("compare", "run", "board/noop", "--fail-on-regression")
    assert worse.code == 1 and "borrow" in worse.out


@pytest.mark.parametrize("folder", WHOLE_RUNS)
def test_regrading_it_changes_no_verdict(cli, folder):
    assert cli("regrade", folder, "-d", "domain", "-o", "again").code == 0
    assert verdicts("again") == VERDICTS


def test_a_journal_is_resumed_and_none_of_it_is_played_again(cli):
    journal = [json.loads(line) for line in Path("unfinished/journal.jsonl").read_bytes().splitlines()]
    assert cli(*PLAY, "-o", "unfinished", "--resume").code == 0
    assert verdicts("unfinished") == VERDICTS
    assert 0 < len(journal) < len(VERDICTS)
    assert all(trial in trials_in(stored("unfinished")) for trial in journal)


def test_a_finished_run_is_resumed_with_a_higher_k(cli):
    before = conversations("run")
    assert cli(*PLAY[:-1], 3, "-o", "run", "--resume").code == 0
    assert [events for place, events in enumerate(conversations("run")) if place % 3 < 2] == before


def test_a_leaderboard_is_reused(cli):
    def ranking():
        board = Board.model_validate_json(Path("board/leaderboard.json").read_bytes())
        return [(row.rank, row.label, row.pass_hat_k) for row in board.rows]

    before = ranking(), stored("board/ours")["runId"], conversations("board/ours")
    assert cli("leaderboard", "domain", "-m", "domain/models.yaml", "-o", "board").code == 0
    assert (ranking(), stored("board/ours")["runId"], conversations("board/ours")) == before


@pytest.mark.parametrize(("folder", "judged"), [("judged", 6), ("half-judged", 2)])
def test_verdicts_that_were_paid_for_are_not_asked_for_again(cli, folder, judged):
    assert sum(bool(trial.judged) for trial in load_run(folder).trials()) == judged
    assert f"{judged} trials already judged" in cli("judge", folder, "-d", "domain", "--dry-run").out


def test_labels_are_held_against_the_judge(cli):
    calibrated = cli("calibrate", "judged", "--labels", "labels.yaml", "--json")
    assert calibrated.json["judges"][0]["overall"]["agreement"]["rate"] == 3 / 4
    assert cli("label", "judged", "-d", "domain").code == 0
