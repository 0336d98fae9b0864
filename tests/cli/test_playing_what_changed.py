"""A run pays only for the tasks that were added or edited, that failed, or that a glob names."""

from pathlib import Path

import pytest

from sandtable_engine import RunStopped, load_run, run
from support.locker_desk import play_lockers, write_lockers

PLAY = play_lockers(".")


def edit(old, new):
    file = Path("sandtable.yaml")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def tasks_of(finished):
    return [task["id"] for task in finished.json["tasks"]]


@pytest.mark.parametrize("agent", ["agent.py", "reference"])
def test_a_resume_plays_only_added_and_edited_tasks(cli, agent):
    command = [*PLAY, "-a", agent, "-o", "run", "--resume"]
    write_lockers(".", {"a": "P", "b": "F", "d": "P"})
    cli(*command)
    before = load_run("run")
    write_lockers(".", {"e": "P", "a": "P", "b": "P"})
    finished = cli(*command)
    assert "1 task added (e); 1 task edited (b); 1 task removed (d)" in finished.err
    assert "4 of 12 trials are already graded" in finished.err
    after = load_run("run")
    assert (finished.code, after.score, after.complete) == (0, 1, True)
    assert after.tasks[1].trials == before.tasks[0].trials
    assert load_run(f"run/earlier/{before.run_id}").tasks == before.tasks
    assert "12 of 12 trials are already graded" in cli(*command).err


@pytest.mark.parametrize("key", ["clock: 2027-03-08T09:00", "max_turns: 3", "given: { context: { tier: gold } }"])
def test_a_tasks_own_setting_is_an_edit_to_that_task(cli, key):
    write_lockers(".", {"a": "P", "b": "P"})
    cli(*PLAY, "-o", "run")
    edit("  - id: a\n", f"  - id: a\n    {key}\n")
    assert "1 task edited (a)." in cli(*PLAY, "-o", "run", "--resume").err
    edit(f"    {key}\n", "")
    assert "1 task edited (a)." in cli(*PLAY, "-o", "run", "--resume").err


def test_a_resume_that_would_leave_a_task_out_is_refused(cli):
    write_lockers(".", {"a": "P", "b": "P"})
    cli(*PLAY, "-o", "run")
    refused = cli(*PLAY, "-o", "run", "--resume", "-t", "a")
    assert refused.code == 2 and "b would be left out" in refused.err


def test_an_edited_tasks_unfinished_conversation_goes_to_earlier(cli):
    write_lockers(".", {"a": "P", "b": "PX"})
    with pytest.raises(RunStopped):
        run(".", "agent.py", k=2, concurrency=1, out="run")
    write_lockers(".", {"a": "P", "b": "P"})
    results = run(".", "agent.py", k=2, out="run", resume=True)
    assert (results.score, results.restarts, results.part_played) == (1, 0, [])
    assert load_run(f"run/earlier/{results.run_id}").skipped == 1


def test_failed_plays_the_tasks_that_did_not_pass(cli):
    write_lockers(".", {"a": "P", "b": "PF", "d": "E"})
    cli(*PLAY, "-o", "run")
    assert tasks_of(cli(*PLAY, "--failed", "run", "--json")) == ["b", "d"]
    assert tasks_of(cli(*PLAY, "--failed", "run/results.json", "-t", "a,b", "--json")) == ["b"]
    assert "are gone or were not chosen" in cli(*PLAY, "--failed", "run", "-t", "a").err
    edit("name: lockers", "name: other")
    assert 'are of "lockers", not of "other"' in cli(*PLAY, "--failed", "run").err


def test_failed_resumes_in_the_folder_that_it_read(cli):
    write_lockers(".", {"a": "P", "b": "FPPPPPPPP", "d": "PPPEPEPPP"})
    command = [*PLAY, "-o", "run", "--failed", "run"]
    cli(*PLAY, "-o", "run")
    assert cli(*command).code == 2
    assert cli(*command, "--resume").code == 0
    assert [task.id for task in load_run("run").tasks] == ["b", "d"]


def test_failed_leaves_a_run_that_passed_alone(cli):
    write_lockers(".", {"a": "P"})
    cli(*PLAY, "-o", "run")
    finished = cli(*PLAY, "--failed", "run", "-o", "run")
    assert finished.code == 0 and "nothing to play" in finished.err
    assert not Path("run/earlier").exists()


def test_a_glob_chooses_tasks_and_must_match_one(cli):
    write_lockers(".", {"a1": "P", "a2": "P", "b1": "P", "b2": "P"})
    assert tasks_of(cli(*PLAY, "-t", "?2,a*", "--json")) == ["a1", "a2", "b2"]
    refused = cli(*PLAY, "-t", "a*,z*")
    assert refused.code == 2 and 'No task of lockers matches "z*"' in refused.err
