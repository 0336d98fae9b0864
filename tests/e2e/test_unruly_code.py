"""An agent or a handler that exits, blocks or changes folder harms only its own trial."""

import asyncio
import json
import os
import signal
from pathlib import Path
from textwrap import indent

import pytest

from sandtable_engine import arun, load_run, run
from support.domains import shop, write_domain
from support.fakes import Answer, Call
from support.process import start, wait_until

pytestmark = pytest.mark.slow

AGENT = """
import asyncio, concurrent.futures, ctypes, os, sys, time

async def fail(error):
    raise error

def throw(error):
    raise error

class Agent:
    def __init__(self, trial):
        self.trial = trial

    {kind} reply(self, message):
        if self.trial.session_id.endswith("#1"):
            open("reached", "w").close()
{body}
        return "Hello."
"""
HANDLERS = """
import os, time

def stall(world):
    time.sleep(600)

def wander(world):
    os.makedirs("elsewhere", exist_ok=True)
    os.chdir("elsewhere")
"""
TOOLS = [{"name": name, "description": name, "handler": f"handlers.py:{name}"} for name in ("stall", "wander")]
RUN = ["run", "shop", "-a", "shop/agent.py", "-u", "scripted", "-o", "run", "-k", 3, "--junit", "junit.xml"]


def write_agent(body, kind="async def"):
    """An agent that does this in its second trial."""
    task = {"id": "hello", "user": {"instructions": "Say hello."}, "expect": {"not_called": ["refund"]}}
    domain = shop(tasks=[task])
    domain["tools"] = [*domain["tools"], *TOOLS]
    write_domain("shop", domain, agent=AGENT.format(kind=kind, body=indent(body, " " * 12)), handlers=HANDLERS)


def outcomes(folder="run"):
    return [trial.outcome for trial in load_run(folder).trials()]


EXITS = [
    "await asyncio.create_task(fail(SystemExit(0)))",
    "await asyncio.gather(fail(SystemExit(0)), return_exceptions=True)",
    "asyncio.create_task(fail(SystemExit(1))); await asyncio.Event().wait()",
    "async with asyncio.TaskGroup() as group: group.create_task(fail(SystemExit()))",
    "await asyncio.to_thread(sys.exit)",
    "raise GeneratorExit",
    "await asyncio.create_task(fail(GeneratorExit()))",
    "await asyncio.to_thread(throw, GeneratorExit())",
    "raise BaseExceptionGroup('several', [SystemExit()])",
]


@pytest.mark.parametrize("body", EXITS)
def test_agent_that_exits_has_its_trial_skipped(cli, body):
    write_agent(body)
    assert cli(*RUN, "-c", 1).code == 2
    assert outcomes() == ["passed", "skipped", "passed"] and Path("junit.xml").exists()


def test_exit_in_a_task_does_not_stop_the_callers_own_loop(cli):
    write_agent(EXITS[0])
    results = asyncio.run(arun("shop", "shop/agent.py", k=3, save=False))
    assert (results.graded, results.skipped) == (2, 1) and "SystemExit" in results.tasks[0].trials[1].error


def test_exit_in_a_bare_callback_stops_the_run_with_its_trials_saved(cli):
    write_agent("asyncio.get_running_loop().call_soon(sys.exit); await asyncio.sleep(600)")
    finished = cli(*RUN, "-c", 1)
    assert finished.code == 2 and "tried to exit" in finished.err and outcomes() == ["passed"]


BLOCKS = [
    pytest.param("time.sleep(600)", "async def", id="sleeps"),
    pytest.param("while True:\n    try: sum(range(99))\n    except Exception: pass", "async def", id="spins"),
    pytest.param("self.trial.call('stall')", "async def", id="handler"),
    pytest.param("self.trial.call('stall')", "def", id="handler-on-a-thread"),
    pytest.param("await asyncio.to_thread(time.sleep, 600)", "async def", id="default-pool"),
    pytest.param("concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 600).result()", "def", id="own-pool"),
]


def ended(process):
    try:
        process.communicate(timeout=45)
    finally:
        process.kill()
    return process.returncode


@pytest.mark.parametrize(("body", "kind"), BLOCKS)
def test_timeout_ends_code_that_blocks_and_spares_the_other_trials(cli, body, kind):
    write_agent(body, kind)
    assert ended(start(*RUN, "--timeout", 1)) == 2
    assert outcomes() == ["passed", "skipped", "passed"]


def test_timeout_ends_a_handler_that_a_model_called(cli, fake):
    write_agent("pass")
    fake.script = lambda asked: Answer(calls=[Call("stall")])
    assert cli("run", "shop", "-a", "openai:gpt-4o", "-u", "scripted", "-o", "run", "--timeout", 1).code == 2
    assert "stall was still running" in next(load_run("run").trials()).error


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        *BLOCKS[:1],
        *BLOCKS[2:4],
        pytest.param(
            "while True:\n    try: await asyncio.sleep(600)\n    except asyncio.CancelledError: pass",
            "async def",
            id="will-not-be-cancelled",
        ),
        pytest.param(
            "while True:\n    try: time.sleep(600)\n    except BaseException: pass",
            "async def",
            id="will-not-be-interrupted",
        ),
    ],
)
def test_sigterm_ends_code_that_blocks_with_the_finished_trials_saved(cli, body, kind):
    write_agent(body, kind)
    process = start(*RUN, "-c", 1)
    wait_until(Path("reached").exists)
    process.send_signal(signal.SIGTERM)
    assert ended(process) == 130 and outcomes() == ["passed"]


def other_files(root):
    return [file for file in (root / "elsewhere").rglob("*") if file.is_file() and file.name != "reached"]


@pytest.mark.parametrize("when", ["import", "reply", "handler"])
def test_changing_folder_moves_no_output(cli, tmp_path, when):
    write_agent({"import": "pass", "reply": "os.chdir('elsewhere')", "handler": "self.trial.call('wander')"}[when])
    if when == "import":
        Path("shop/agent.py").write_text(Path("shop/agent.py").read_text() + "os.chdir('elsewhere')")
    Path("elsewhere/run").mkdir(parents=True)
    Path("elsewhere/run/results.json").write_text("another run")
    assert cli(*RUN, "--markdown", "summary.md").code in (0, 2)
    assert [file.read_text() for file in other_files(tmp_path)] == ["another run"]
    assert outcomes(tmp_path / "run") == ["passed"] * 3
    assert all((tmp_path / name).exists() for name in ("run/report.html", "junit.xml", "summary.md"))


def test_changing_folder_moves_nothing_of_a_board_a_regrade_or_a_library_run(cli, tmp_path):
    write_agent("self.trial.call('wander')")
    models = [{"label": label, "agent": "shop/agent.py"} for label in ("One", "Two")]
    Path("models.json").write_text(json.dumps({"user": "scripted", "k": 2, "models": models}))
    assert cli("leaderboard", "shop", "-m", "models.json", "-o", "board").code == 0
    os.chdir(tmp_path)
    assert cli("regrade", "board/two", "-d", "shop", "-o", "again").code == 0
    os.chdir(tmp_path)
    run("shop", "shop/agent.py", k=2, out="run")
    assert not other_files(tmp_path) and (tmp_path / "board/leaderboard.html").exists()
    assert all(outcomes(tmp_path / name) == ["passed"] * 2 for name in ("board/one", "board/two", "again", "run"))
