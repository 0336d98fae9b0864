"""No finished trial is lost or paid for twice, whatever stops the process."""

import json
import random
import resource
import shlex
import signal
import time
from pathlib import Path

import pytest

from sandtable_engine import load_run
from support.domains import shop, write_domain
from support.process import start, wait_until, whole_lines

pytestmark = pytest.mark.slow

# Logs each trial that it begins, and hangs from the trial numbered in the file `hang-from`.
AGENT = """
import os, time

class Agent:
    def __init__(self, trial):
        number = int(trial.session_id.rpartition("#")[2])
        with open("begun", "a") as log:
            log.write(f"{number}\\n")
        self.delay = 600 if os.path.exists("hang-from") and number >= int(open("hang-from").read()) else 0.01

    def reply(self, message):
        time.sleep(self.delay)
        return os.urandom(8).hex()
"""
JOURNAL = Path("run/journal.jsonl")


@pytest.fixture
def command(cli):
    write_domain("shop", shop(), agent=AGENT)
    return ["run", "shop", "-a", "shop/agent.py", "-u", "scripted", "-o", "run"]


def begun():
    return [int(line) for line in whole_lines(Path("begun"))]


def test_five_of_eight_survive_two_kills_byte_for_byte(cli, command):
    Path("hang-from").write_text("5")
    for attempts in (6, 7):
        process = start(*command, "-k", 8, "-c", 1, "--resume")
        wait_until(lambda attempts=attempts: len(begun()) == attempts)
        process.kill()
        process.communicate()
        finished = whole_lines(JOURNAL)
        with JOURNAL.open("ab") as journal:
            journal.write(finished[0][:50])
    assert (load_run("run").graded, load_run("run").planned) == (5, 8)
    Path("hang-from").unlink()
    assert cli(*command, "-k", 8, "--resume").code == 0
    assert len(finished) == 5 and all(line in Path("run/results.json").read_bytes() for line in finished)
    assert sorted(begun()) == [0, 1, 2, 3, 4, 5, 5, 5, 6, 7] and not JOURNAL.exists()


def test_fifty_kills_at_random_moments_lose_nothing_and_replay_nothing(cli, command):
    chance, finished, k = random.Random(4), {}, 0
    for _ in range(50):
        k, already = k + 8, len(begun())
        process = start(*command, "-k", k, "--resume")
        # Most kills land among the trials or in the final write; the rest, while it starts and reads the journal.
        if chance.random() < 0.8:
            wait_until(lambda already=already, process=process: len(begun()) > already or process.poll() is not None)
            time.sleep(chance.uniform(0, 0.09))
        else:
            time.sleep(chance.uniform(0.2, 0.6))
        process.kill()
        process.communicate()
        assert finished.keys().isdisjoint(begun()[already:])
        if any(Path("run").glob("[jr]*.json")):
            now = {trial.number: trial.json() for trial in load_run("run").tasks[0].trials.packed}
            assert finished.items() <= now.items()
            assert {json.loads(line)["trial"] for line in whole_lines(JOURNAL)} <= now.keys()
            finished = now
    already = len(begun())
    assert cli(*command, "-k", k, "--resume").code == 0
    trials = load_run("run").tasks[0].trials.packed
    assert [trial.number for trial in trials] == list(range(k)) and finished.keys().isdisjoint(begun()[already:])
    assert finished and all(trials[number].json() == line for number, line in finished.items())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_what_is_finished_and_prints_how_to_resume(cli, command, stop):
    Path("hang-from").write_text("3")
    process = start(*command, "-k", 5, "-c", 1)
    wait_until(lambda: len(begun()) == 4)
    assert "locked" in cli(*command).err
    process.send_signal(stop)
    out, err = process.communicate()
    assert process.returncode == 130 and "3 of 5 graded" in out and "Traceback" not in err
    Path("hang-from").unlink()
    assert cli(*shlex.split(err.rpartition("To play the rest: sandtable ")[2])).code == 0
    assert sorted(begun()) == [0, 1, 2, 3, 3, 4]


@pytest.mark.parametrize("k", [5, 40], ids=["while-writing-results", "while-writing-the-journal"])
def test_full_disk_leaves_the_earlier_files_whole(cli, command, k):
    cli(*command, "-k", 4)
    earlier = {file: file.read_bytes() for file in Path("run").iterdir()}
    room = len(earlier[Path("run/results.json")])
    process = start(
        *command, "-k", k, "--resume", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    _, err = process.communicate()
    assert process.returncode == 2 and "File too large" in err and "Traceback" not in err
    assert all(file.read_bytes() == content for file, content in earlier.items())
    assert load_run("run").graded > 4
    assert cli(*command, "-k", k, "--resume").code == 0 and load_run("run").graded == k
