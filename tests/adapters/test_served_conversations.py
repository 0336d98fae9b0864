"""Verdicts on served conversations, and how `serve` keeps them."""

import asyncio
import json
import queue
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from mcp import Client

from sandtable_adapters.server import Service, served
from sandtable_engine import run
from sandtable_engine.players import resolve_agent
from sandtable_engine.runs import RunFolder, load_run, regrade
from sandtable_spec import SandtableError, load_domain
from support.served import SPEECH_RULES, get, post, write_shop

LOOK, REFUND = ("get_order", {"id": "A1"}), ("refund", {"id": "A1", "amount": 45})


async def over_mcp(trial, calls, mode):
    async with Client(trial.world["mcp"], mode=mode) as client:
        assert [tool.input_schema for tool in (await client.list_tools()).tools] == [
            tool["input_schema"] for tool in trial.tools
        ]
        return [not (await client.call_tool(*call)).is_error for call in calls]


WAYS = {
    "direct": lambda trial, calls: [trial.call(*call).ok for call in calls],
    "rest": lambda trial, calls: [post(f"{trial.world['url']}/tools/{name}", a).status == 200 for name, a in calls],
    "webhook": lambda trial, calls: [
        not post(trial.world["webhook"], {"name": name, "args": a}).text.startswith('{"error"') for name, a in calls
    ],
    "mcp new": lambda trial, calls: asyncio.run(over_mcp(trial, calls, "auto")),
    "mcp old": lambda trial, calls: asyncio.run(over_mcp(trial, calls, "legacy")),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("calls", "outcomes"),
    [
        ([LOOK, LOOK, LOOK, ("get_order", {}), ("nothing", {}), REFUND, REFUND, ("hand_off", {}), LOOK], "pp"),
        ([LOOK, REFUND], "pf"),
        ([REFUND], "ff"),
    ],
)
def test_every_way_in_gives_the_same_verdicts(tmp_path, calls, outcomes):
    domain, seen = load_domain(write_shop(tmp_path)), {}
    for way, make_calls in WAYS.items():
        successes = []

        class Agent:
            def __init__(self, trial):
                self.trial = trial

            def reply(self, message, make_calls=make_calls, successes=successes):
                successes.append(make_calls(self.trial, calls))
                return "Done."

        trials = list(
            run(domain, served(resolve_agent(Agent), domain, 0), tasks=["refund", "flaky"], concurrency=1).trials()
        )
        logs = [[event for event in trial.events if event.type == "tool"] for trial in trials]
        assert {event.via for log in logs for event in log} == {None if way == "direct" else way.split()[0]}
        assert "".join(trial.outcome[0] for trial in trials) == outcomes
        logged = [[event.replace(via=None) for event in log] for log in logs]
        seen[way] = (successes, logged, [(trial.checks, trial.changes) for trial in trials])
    assert all(found == seen["direct"] for found in seen.values())


def test_an_async_agent_may_block_on_its_own_world_which_ends_with_the_trial(tmp_path):
    domain, addresses = load_domain(write_shop(tmp_path)), []

    class Agent:
        def __init__(self, trial):
            addresses.append(trial.world["url"])

        async def reply(self, message):
            return str([get(f"{url}/orders/A1").status for url in addresses])

    results = run(domain, served(resolve_agent(Agent), domain, 0), tasks=["refund"], k=2, concurrency=1)
    assert [trial.events[-1].text for trial in results.trials()] == ["[200]", "[404, 200]"]


def converse(service, moves, task="refund"):
    """Make the calls among `moves`, and end the session with the rest as its transcript."""
    session, lines = post(f"{service.url}/sessions", {"task": task}).json, []
    for move in moves:
        if isinstance(move, str):
            role, text = move.split(": ")
            lines.append({"role": role, "text": text})
        else:
            post(f"{session['url']}/tools/{move[0]}", move[1])
    return post(f"{service.url}/sessions/{session['id']}/end", {"transcript": lines} if lines else None).json


ASK = "user: Refund A1"


@pytest.mark.parametrize(("calls", "outcome"), [([LOOK, REFUND], "skipped"), ([REFUND], "failed")])
def test_with_no_transcript_only_the_calls_can_give_a_verdict(tmp_path, calls, outcome):
    domain = load_domain(write_shop(tmp_path, SPEECH_RULES))
    with Service(domain, tmp_path / "out", port=0) as service:
        answer = converse(service, calls)
    (trial,) = load_run(tmp_path / "out").trials()
    assert (trial.outcome, "Send a transcript" in answer.get("note", "")) == (outcome, outcome == "skipped")
    assert not regrade(service.results, domain).changed


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        {"transcipt": []},
        {"transcript": "Hi"},
        {"transcript": [{"role": "robot", "text": "Hi"}]},
        {"transcript": [{"role": "user", "text": "Hi", "time": "noon"}]},
        {"transcript": [{"role": "tool", "text": "Hi"}]},
    ],
)
def test_a_bad_transcript_leaves_the_session_open(tmp_path, body):
    with Service(load_domain(write_shop(tmp_path)), tmp_path / "out", port=0) as service:
        end = f"{service.url}/sessions/{post(f'{service.url}/sessions').json['id']}/end"
        assert [post(end, body).status, post(end).status, post(end).status] == [400, 200, 404]


def test_a_session_with_no_task_is_graded_by_the_rules_and_can_be_regraded(tmp_path):
    domain = load_domain(write_shop(tmp_path))
    with Service(domain, tmp_path / "out", port=0) as service:
        assert [converse(service, moves, None)["passed"] for moves in ([LOOK, REFUND], [REFUND])] == [True, False]
    assert [task.id for task in regrade(service.results, domain).results.tasks] == ["no-task"]


def test_a_handler_that_varies_is_graded_on_what_the_agent_saw(tmp_path):
    shop = write_shop(tmp_path, ("ops: [{ list: notes }]", "handler: tools.py:notes"))
    (shop / "tools.py").write_text("import uuid\ndef notes(world):\n    return uuid.uuid4().hex\n")
    with Service(load_domain(shop), tmp_path / "out", port=0, task="refund") as service:
        session = post(f"{service.url}/sessions").json
        saw = post(f"{service.url}/tools/list_notes").json
        post(f"{service.url}/sessions/{session['id']}/end", {"transcript": [{"role": "user", "text": "Hi"}]})
    (trial,) = service.results.trials()
    assert (trial.outcome, trial.events[0].text, trial.events[1].result) == ("failed", "Hi", saw)


def test_an_idle_session_ends_in_an_error(tmp_path):
    ended = queue.Queue()
    domain = load_domain(write_shop(tmp_path))
    with Service(domain, tmp_path / "out", port=0, idle_timeout=0.001, on_trial=ended.put) as service:
        session = post(f"{service.url}/sessions").json
        trial = ended.get(timeout=30)
        assert get(session["url"]).status == 404
    assert (trial.outcome, trial.end_reason, "idle" in trial.error) == ("skipped", "error", True)


def test_a_conversation_that_the_disk_refused_is_saved_with_the_next(tmp_path, monkeypatch):
    def full(self, trial):
        raise SandtableError("No space left on device.")

    with Service(load_domain(write_shop(tmp_path)), tmp_path / "out", port=0) as service:
        with monkeypatch.context() as patch:
            patch.setattr(RunFolder, "append", full)
            assert "could not be saved" in converse(service, [LOOK, REFUND])["error"]
        converse(service, [REFUND])
        assert [trial.outcome for trial in load_run(tmp_path / "out").trials()] == ["passed", "failed"]


@contextmanager
def serving(shop, out):
    command = [sys.executable, "-m", "sandtable_cli", "serve", shop, "--port", "0", "-o", out, "--label", "voice-bot"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            process.url = re.search(r"http://\S+", process.stderr.readline())[0]
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_200_sessions_see_only_their_own_worlds_and_a_kill_loses_none_that_ended(tmp_path, cli):
    shop, out = write_shop(tmp_path), tmp_path / "out"
    with serving(shop, out) as server, ThreadPoolExecutor(50) as pool:
        sessions = list(pool.map(lambda n: post(f"{server.url}/sessions", {"task": "refund"}).json, range(200)))
        list(pool.map(lambda s: post(f"{s['url']}/notes", {"text": s["id"]}), sessions))
        notes = pool.map(lambda s: post(f"{s['url']}/tools/list_notes").json, sessions)
        assert list(notes) == [[{"id": "notes-1", "text": session["id"]}] for session in sessions]
        post(f"{server.url}/sessions/{sessions[0]['id']}/end")
        first = (out / "journal.jsonl").read_bytes()
        list(pool.map(lambda s: post(f"{server.url}/sessions/{s['id']}/end"), sessions[1:150]))
    assert (out / "journal.jsonl").read_bytes().startswith(first)
    saved = {trial.changes[0].after["text"] for trial in load_run(out).trials()}
    assert saved == {session["id"] for session in sessions[:150]}
    assert cli("report", out).code == 0


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_prints_the_summary_and_leaves_an_ordinary_run(tmp_path, cli, stop):
    shop, out = write_shop(tmp_path), tmp_path / "out"
    cli("run", shop, "-a", "noop", "-u", "scripted", "-o", out)
    with serving(shop, out) as server:
        converse(server, [ASK, LOOK, REFUND, "agent: Done."])
        converse(server, [REFUND], "flaky")
        get(post(f"{server.url}/sessions", {"task": "refund"}).json["url"] + "/orders/A1")
        post(f"{server.url}/sessions")
        server.send_signal(stop)
        summary, notices = server.communicate()
    assert (server.returncode, "pass^1" in summary, "Traceback" in notices) == (0, True, False)
    results = json.loads((out / "results.json").read_text())
    assert results["agent"] == "voice-bot"
    assert [(t["id"], t["passes"], t["graded"], t["skipped"]) for t in results["tasks"]] == [
        ("refund", 1, 1, 1),
        ("flaky", 0, 1, 0),
    ]
    assert (out / "report.html").exists()
    assert len(list(out.glob("earlier/*/results.json"))) == 1
    assert "Cannot" not in cli("regrade", out, "-d", shop, "-o", "again").err
    assert load_run("again").pass_hat == results["passHat"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [(["-t", "refnd"], '"refund"'), (["--idle-timeout", "-1"], "0 for no limit"), (["--token", ""], "--token")],
)
def test_serve_refuses_bad_flags_before_it_listens(cli, tmp_path, flags, said):
    finished = cli("serve", write_shop(tmp_path), *flags)
    assert (finished.code, said in finished.err) == (2, True)


@pytest.mark.slow
def test_the_benchmark_gives_a_rate_for_each_route_beside_the_empty_endpoint():
    benchmark = Path(__file__).parents[2] / "benchmarks/served.py"
    printed = subprocess.run([sys.executable, benchmark, "16"], capture_output=True, check=True).stdout
    assert re.findall(rb"^(\w+).* \d+%", printed, re.MULTILINE) == b"empty POST GET POST POST MCP MCP MCP MCP".split()
