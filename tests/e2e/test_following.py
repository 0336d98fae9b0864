"""`show --follow` beside a run, and the conversations that a stopped run leaves unfinished."""

import asyncio
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from sandtable_engine import run
from sandtable_engine.runs import Follower, find_live_run
from support.domains import shop, write_domain
from support.fakes import MODELS, Answer, Call
from support.process import start, wait_until, whole_lines

TASKS = [{"id": name, "user": {"instructions": "Talk.", "script": [f"I am {name}.", "Bye."]}} for name in ("a", "b")]


@pytest.fixture
def held(fake, cli):
    """An agent that looks an order up and answers, and then holds its second turn until this event is set."""
    write_domain("shop", shop(tasks=TASKS))
    release = threading.Event()

    async def script(asked):
        if asked.last.text.startswith("I am"):
            return Answer(calls=[Call("get_order", {"order_id": "A1"})])
        if asked.last.role == "tool":
            return "I have found it."
        await asyncio.to_thread(release.wait, 60)
        return "Take care."

    fake.script = script
    yield release
    release.set()


@contextmanager
def running(release):
    settings = {"agent": MODELS["chat"], "user": "scripted", "out": "out"}
    thread = threading.Thread(target=run, args=["shop"], kwargs=settings)
    thread.start()
    try:
        wait_until(Path("out/turns.jsonl").exists)
        yield
    finally:
        release.set()
        thread.join()


def words(updates):
    return [getattr(event, "text", None) or event.name for update in updates for event in update.events]


@pytest.mark.slow
def test_lines_come_while_the_model_is_still_answering_and_conversations_never_mix(held):
    with running(held):
        updates = Follower(Path("out")).updates()
        seen = []
        while "Bye." not in words(seen):
            seen.append(next(updates))
        held.set()
        seen += updates
    order = [update.task_id for update in seen if update.ended]
    assert sorted(order) == ["a", "b"]
    assert words(seen) == [
        line for name in order for line in (f"I am {name}.", "get_order", "I have found it.", "Bye.", "Take care.")
    ]


def test_one_trial_can_be_followed_alone(held):
    with running(held):
        updates = Follower(Path("out"), "b", 0).updates()
        seen = [next(updates)]
        held.set()
        seen += updates
    assert {update.task_id for update in seen} == {"b"}
    assert seen[-1].ended.passed


def test_the_live_run_is_found_under_a_folder_of_runs(held):
    with running(held):
        assert find_live_run(Path(), pytest.fail) == Path("out")
        assert find_live_run(Path("out/results.json"), pytest.fail) == Path("out")
    assert find_live_run(Path("out"), pytest.fail) is None


def test_a_run_that_starts_after_its_follower_is_waited_for(held):
    with ExitStack() as stack:
        assert find_live_run(Path("out"), lambda: stack.enter_context(running(held))) == Path("out")


@pytest.mark.slow
def test_a_killed_run_ends_the_following_and_its_conversations_are_shown_as_not_finished(held, cli):
    played = start("run", "shop", "-a", MODELS["chat"], "-u", "scripted", "-o", "out")
    follower = None
    try:
        wait_until(lambda: sum(b"Bye." in line for line in whole_lines(Path("out/turns.jsonl"))) == 2)
        follower = start("show", "out", "--follow")
        while "Bye." not in (line := follower.stdout.readline()):
            assert line
        played.kill()
        rest = follower.stdout.read()
        assert follower.wait(60) == 0
        assert "The run stopped before its end." in follower.stderr.read()
    finally:
        for process in filter(None, [played, follower]):
            process.kill()
            process.communicate()
    assert rest.count("trial 1 not finished (2 turns so far)") == 2
    assert rest.count("I have found it.") == 1

    shown = cli("show", "out", "--follow")
    assert "No run is going on" in shown.err
    assert "… a trial 1 not finished" in shown.out
    assert "skipped" not in shown.out
    assert "Not finished: b --trial 1" in shown.err
    assert "I am b." in cli("show", "out", "b", "--trial", "1").out
    assert "was sent this with each model call" in cli("show", "out", "b", "--prompt").out


def test_following_a_folder_where_no_run_starts_is_an_error(cli, monkeypatch):
    monkeypatch.setattr("sandtable_engine.runs.following.SECONDS_FOR_A_START", 0)
    shown = cli("show", "nowhere", "--follow")
    assert shown.code == 2
    assert "Cannot read nowhere" in shown.err
