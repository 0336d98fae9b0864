"""Each trial has the back end to itself, and nothing that goes wrong in one reaches another."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from sandtable_adapters.backends import processes
from sandtable_engine import RunStopped, run
from sandtable_spec import SandtableError
from support.backends import answers, changes, play, shop
from support.process import start, wait_until

NOTES = "create table notes(id integer primary key, text)"
COUNTING = """
import os, sqlite3
{at_import}
calls = 0

def note():
    global calls
    calls += 1
    os.environ["SEEN"] = os.environ.get("SEEN", "") + "x"
    with {connection} as db:
        return [calls, os.environ["SEEN"], db.execute("insert into notes(text) values('a')").lastrowid]
"""
PER_CALL = COUNTING.format(at_import="", connection="sqlite3.connect(os.environ['SHOP_DB'])")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "forks"),
    [
        pytest.param(PER_CALL, True, id="connects-in-each-call"),
        pytest.param(PER_CALL, False, id="with-no-fork"),
        pytest.param(
            COUNTING.format(at_import="PATH = os.getenv('SHOP_DB')", connection="sqlite3.connect(PATH)"),
            True,
            id="reads-the-variable-at-import",
        ),
        pytest.param(
            COUNTING.format(at_import="DB = sqlite3.connect(dict(os.environ)['SHOP_DB'])", connection="DB"),
            True,
            id="connects-at-import",
        ),
    ],
)
def test_globals_the_environment_and_the_database_are_private(tmp_path, monkeypatch, code, forks):
    monkeypatch.setattr(processes, "CAN_FORK", forks)
    for trial in play(shop(tmp_path, code, sql=NOTES), "note", "note", k=4):
        assert answers(trial) == [[1, "x", 1], [2, "xx", 2]]
        assert list(changes(trial)) == ["notes[1]", "notes[2]"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "words"),
    [("os._exit(3)", "exited with code 3"), ("os.abort()", "Aborted"), ("while True: pass", "no answer within 2 s")],
)
def test_a_crash_or_a_hang_ends_only_its_own_trial(tmp_path, body, words):
    class Agent:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            await self.trial.acall("work", bad=self.trial.session_id.endswith("#0"))
            return "Done."

    shop(tmp_path, f"import os\ndef work(bad: bool):\n  if bad:\n    {body}", backend={"timeout": 2})
    first, *others = run(tmp_path, Agent, k=4, concurrency=2, save=False).tasks[0].trials
    assert first.skipped
    assert words in first.error
    assert [trial.passed for trial in others] == [True] * 3


@pytest.mark.slow
def test_an_mcp_server_that_hangs_is_ended_with_its_trial(tmp_path):
    code = f"""
        import os, pathlib
        from mcp.server import MCPServer

        server = MCPServer("shop")

        @server.tool()
        async def hang():
            pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(os.getpid()))
            while True: pass

        server.run()
    """
    (trial,) = play(shop(tmp_path, code, backend={"tools": None, "mcp": ["python", "shop.py"], "timeout": 1}), "hang")
    assert "no answer within 1 s" in trial.error
    wait_until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())), seconds=30)


def test_slow_tools_wait_side_by_side(tmp_path):
    code = f"""
        import os, pathlib, time

        def meet():
            room = pathlib.Path({str(tmp_path)!r})
            (room / f"{{os.getpid()}}.here").touch()
            while len(list(room.glob("*.here"))) < 16:
                time.sleep(0.02)
    """
    trials = play(shop(tmp_path, code), "meet", k=16, concurrency=16)
    assert [trial.passed for trial in trials] == [True] * 16


def test_calls_that_are_started_together_run_in_order_as_one_reply(tmp_path):
    class Agent:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            await asyncio.gather(*(self.trial.acall("echo", number=number) for number in range(3)))
            return "Done."

    (trial,) = run(shop(tmp_path, "def echo(number: int): return number"), Agent, save=False).tasks[0].trials
    assert [(event.result, event.same_reply) for event in trial.events[1:4]] == [(0, False), (1, True), (2, True)]


def test_a_seed_that_changes_stops_the_run(tmp_path):
    def change_the_seed(progress):
        with closing(sqlite3.connect(tmp_path / "seed.db")) as seed, seed:
            seed.execute("insert into notes(text) values('new')")

    with pytest.raises(RunStopped, match=r"its seed, \./seed\.db, has changed"):
        play(shop(tmp_path, PER_CALL, sql=NOTES), "note", k=9, on_progress=change_the_seed)


def test_a_seed_that_is_only_touched_does_not(tmp_path):
    shop(tmp_path, PER_CALL, sql=NOTES)
    assert len(play(tmp_path, "note", k=3, on_progress=lambda _: (tmp_path / "seed.db").touch())) == 3


def test_code_that_opens_the_seed_itself_is_stopped(tmp_path):
    connection = f"sqlite3.connect(os.environ['SHOP_DB'] and {str(tmp_path / 'seed.db')!r})"
    shop(tmp_path, COUNTING.format(at_import="", connection=connection), sql=NOTES)
    seed = (tmp_path / "seed.db").read_bytes()
    (trial,) = play(tmp_path, "note")
    assert "not the trial's own database" in trial.error
    assert (tmp_path / "seed.db").read_bytes() == seed


def test_code_that_overwrites_the_variable_is_refused(tmp_path):
    with pytest.raises(SandtableError, match=r"sets \$SHOP_DB"):
        play(shop(tmp_path, "import os\nos.environ['SHOP_DB'] = 'live.db'\ndef note(): ...", sql=NOTES))


def test_state_that_trials_would_share_stops_the_run(tmp_path):
    code = f"""
        import pathlib
        FILE = pathlib.Path({str(tmp_path / "stock.txt")!r})

        def sell(): FILE.write_text("0")
        def tables(): return {{"stock": {{"pens": {{"left": FILE.read_text()}}}}}}
    """
    (tmp_path / "stock.txt").write_text("1")
    with pytest.raises(RunStopped, match="same state"):
        play(shop(tmp_path, code, backend={"state": "shop:tables"}), "sell", k=3, concurrency=1)


@pytest.mark.slow
def test_a_killed_run_leaves_no_process_and_no_file(tmp_path):
    code = f"""
        import os, pathlib

        def hang():
            pathlib.Path({str(tmp_path / "called")!r}).write_text(f"{{os.getpid()}} {{os.environ['SHOP_DB']}}")
            while True: pass
    """
    shop(tmp_path, code, sql=NOTES, task={"reference": [{"tool": "hang"}]})
    with start("run", tmp_path, "--agent", "reference", "--user", "scripted", cwd=tmp_path) as program:
        wait_until(lambda: (tmp_path / "called").exists() and (tmp_path / "called").read_text())
        pid, database = (tmp_path / "called").read_text().split(maxsplit=1)
        tool = psutil.Process(int(pid))
        program.kill()
    wait_until(lambda: not Path(database).parent.exists())
    wait_until(lambda: not tool.is_running() or tool.status() == psutil.STATUS_ZOMBIE)
