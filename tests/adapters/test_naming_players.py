"""Specs, the registry, Python agents and the human caller."""

import asyncio
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from sandtable_engine import load_domain, run
from sandtable_engine.players import Options, resolve_agent, resolve_caller, resolve_model
from sandtable_engine.runs import load_run
from sandtable_spec import SandtableError
from support.served import write_shop

AGENT = (
    "class Desk:\n    def __init__(self, trial):\n        pass\n    def reply(self, message):\n        return 'Hi'\n"
)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return write_shop(tmp_path)


def play(shop, agent, k=1, **options):
    player = resolve_agent(agent, Options(domain_folder=shop, **options))
    return list(run(load_domain(shop), player, tasks=["refund"], k=k).trials())


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-a", "opnai:gpt-4o"], 'Did you mean "openai:gpt-4o"?'),
        (["-a", "claude-opus-5-5"], 'Did you mean "claude:claude-opus-5-5"?'),
        (["-a", "localhost:8787"], "a URL"),
        (["-a", "http://"], "needs a host"),
        (["-a", "human"], "can only be the caller"),
        (["-a", "scripted"], "scripted:<name>"),
        (["-a", "scripted:mine"], "no scripted agents"),
        (["-a", "noop:x"], "takes nothing after it"),
        (["-a", "missing.py"], "missing.py"),
        (["-a", "no_such.module:Agent"], 'no module "no_such.module"'),
        (["-u", "reference"], "can only be the agent"),
        (["--effort", "high"], "--effort is for a Claude agent"),
        (["-a", "openai:gpt-4o", "--effort", "high"], "Claude"),
        (["--without-policy"], "--without-policy is for a model agent"),
        (["--system-prompt", "shop/sandtable.yaml"], "--system-prompt is for a model agent"),
        (["--header", "X-Key: abc"], "--header is for an HTTP agent"),
        (["--user-base-url", "http://127.0.0.1:9/v1"], "--user-base-url"),
    ],
)
def test_a_wrong_name_or_flag_is_explained_and_writes_nothing(cli, shop, flags, said):
    finished = cli("run", shop, "-a", "noop", "-u", "scripted", "-o", "out", *flags)
    assert (finished.code, said in finished.err, "Traceback" in finished.err) == (2, True, False), finished.err
    assert not Path("out").exists()


def test_a_model_is_named_in_full_for_its_role():
    options = pickle.loads(pickle.dumps(Options(effort="high")))
    agent, caller = resolve_agent("claude", options), resolve_caller("claude", options)
    assert (agent.name, agent.identity["effort"]) == ("claude:claude-opus-5-5", "high")
    assert (caller.name, caller.identity["effort"]) == ("claude:claude-sonnet-5-5", "low")
    assert resolve_model("claude-opus-5-5").spec == "claude:claude-opus-5-5"
    assert resolve_model("openai:gpt-4o").spec == "openai:gpt-4o"
    with pytest.raises(SandtableError, match="noop is not a model"):
        resolve_model("noop")


def test_another_distribution_adds_a_prefix(shop, tmp_path):
    (tmp_path / "parrots.py").write_text(
        "from sandtable_engine.players import python_agent\n"
        f"{AGENT}def adapter(name, options):\n    return python_agent(Desk, 'parrot:' + name)\n"
    )
    info = tmp_path / "parrots-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: parrots\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[sandtable.adapters]\nparrot = parrots:adapter\n")
    sys.path.append(str(tmp_path))
    assert play(shop, "parrot:polly")[0].events[-1].text == "Hi"
    with pytest.raises(SandtableError, match="Also installed: parrot"):
        resolve_agent("zebra")


@pytest.mark.parametrize("spec", ["bots/one.py", "./bots/one.py:Desk", "bots.one:Desk", "scripted:plain"])
def test_a_python_agent_is_found_and_its_file_is_its_identity(shop, spec):
    Path("bots").mkdir()
    Path("bots/one.py").write_text(f"\ufeff{AGENT}", encoding="utf-8", newline="\r\n")
    (shop / "beside_the_agents.py").write_text(AGENT)
    (shop / "agents.py").write_text("from beside_the_agents import Desk\nAGENTS = {'plain': Desk}\n")
    assert play(shop, spec)[0].events[-1].text == "Hi"
    before = resolve_agent(spec, Options(domain_folder=shop)).identity
    for file in (Path("bots/one.py"), shop / "agents.py"):
        file.write_bytes(file.read_bytes() + b"# edited\n")
    assert resolve_agent(spec, Options(domain_folder=shop)).identity != before


@pytest.mark.parametrize(
    ("source", "name", "said"),
    [
        (AGENT + AGENT.replace("Desk", "Other"), "", "several agents: Desk, Other"),
        (AGENT, ":Dsk", 'Did you mean "Desk"'),
        ("x = 1", "", "no class with a `reply"),
        ("x = 1", ":x", "not an agent"),
        (AGENT.replace("trial", "trial, key"), "", "built with the trial alone"),
        ("\n1 / 0", "", "line 2"),
    ],
)
def test_a_file_with_no_usable_agent_says_why(shop, source, name, said):
    Path("bot.py").write_text(source)
    with pytest.raises(SandtableError, match=said):
        resolve_agent(f"bot.py{name}")


def test_sync_agents_run_side_by_side_each_on_one_thread(shop):
    together, closed = threading.Barrier(4, timeout=30), []

    class Agent:
        def __init__(self, trial):
            self.database = sqlite3.connect(":memory:")

        def reply(self, message):
            together.wait()
            return self.database.execute("select 'Hi'").fetchone()[0]

        def close(self):
            closed.append(self.database.close())

    for factory in (Agent, lambda trial: Agent(trial)):
        assert [trial.error for trial in play(shop, factory, k=4)] == [None] * 4
    assert len(closed) == 8


def test_async_agents_are_built_and_closed_on_the_runs_loop(shop):
    closed = []

    class Agent:
        def __init__(self, trial):
            self.loop = asyncio.get_running_loop()

        async def reply(self, message):
            return "Hi"

        async def aclose(self):
            closed.append(self.loop is asyncio.get_running_loop())

    async def factory(trial):
        return Agent(trial)

    assert [play(shop, agent)[0].events[-1].text for agent in (Agent, factory)] == ["Hi", "Hi"]
    assert closed == [True, True]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (lambda: None, "must return text, but it returned None"),
        (lambda: next(iter(())), "StopIteration"),
        (lambda: sys.exit(3), "SystemExit"),
        (lambda: threading.Event().wait(5), "did not reply within 0.5 s"),
    ],
)
def test_an_agents_own_slip_skips_the_trial(shop, reply, said):
    (trial,) = play(shop, type("Agent", (), {"reply": lambda self, message: reply()}), timeout=0.5)
    assert (trial.outcome, said in trial.error) == ("skipped", True), trial.error


def start(shop, *flags):
    command = [sys.executable, "-m", "sandtable_cli", "run", shop, "-t", "refund", "-o", "out", "--no-html", *flags]
    return subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, encoding="utf-8")


@pytest.mark.slow
def test_a_person_is_shown_the_instructions_and_plays_the_caller(shop):
    with start(shop, "-a", "noop", "-u", "human") as process:
        _, shown = process.communicate("Hello\r\n\nBye /stop\n")
    assert (process.returncode, "HIDDEN-GOAL" in shown, "Agent: I'm sorry" in shown) == (0, True, True)
    assert [event.text for event in next(load_run("out").trials()).events if event.type == "user"] == ["Hello", "Bye"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "waiting"),
    [(["-a", "noop", "-u", "human"], "Type a line"), (["-a", "hung.py", "-u", "scripted"], "hung")],
)
def test_ctrl_c_does_not_wait_for_a_person_or_a_hung_agent(shop, flags, waiting):
    hang = "import sys, time; print('hung', file=sys.stderr, flush=True); time.sleep(600)"
    Path("hung.py").write_text(AGENT.replace("return 'Hi'", hang))
    with start(shop, *flags) as process:
        try:
            assert any(waiting in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()


def test_an_instance_given_for_a_class_is_explained():
    class Polite:
        def reply(self, message):
            return "Hello."

    with pytest.raises(SandtableError, match="Give the class Polite, not an instance"):
        resolve_agent(Polite())
