"""A caller's own tools under `serve`, `grade` and `add-task`, in reports,, and for a person at the terminal."""

import asyncio
import json
import subprocess
import sys

import pytest
from mcp import Client

from sandtable_adapters.server import Service
from sandtable_engine import load_run, regrade
from support.fakes import MODELS, Answer, Call, in_order
from support.fault_line import ASK, BYE, DOWN, fault_line
from support.served import get, post


@pytest.mark.parametrize("wire", ["messages", "chat", "responses", "converse"])
def test_a_providers_model_acts_as_the_caller(cli, fake, tmp_path, wire):
    restart = Answer("One moment.", [Call("restart_router", {})])
    fake.script = in_order(restart, DOWN, "I've restarted it.", restart, "It is on.", BYE)
    flags = ["-a", "reference", "-u", MODELS[wire], "-k", "1", "-o", "out", "--no-html"]
    assert cli("run", fault_line(tmp_path).folder, *flags).code == 0
    (trial,) = load_run(tmp_path / "out").trials()
    assert (trial.outcome, [line.kind for line in trial.put_back]) == ("passed", ["unasked", "pretended"])
    assert [event.text for event in trial.events if event.type == "user"][:2] == [DOWN, "One moment. It is on."]
    assert "factory_reset" in cli("show", "out", "--prompt").out


async def tools_over_mcp(url):
    async with Client(url) as client:
        return [tool.name for tool in (await client.list_tools()).tools]


def test_a_served_agent_can_neither_list_nor_call_them(tmp_path):
    with Service(fault_line(tmp_path), tmp_path / "out", port=0) as service:
        session = post(f"{service.url}/sessions", {"task": "stuck"}).json
        assert asyncio.run(tools_over_mcp(session["mcp"])) == ["close_ticket"]
        for path in ("", "openapi.json"):
            listed = get(f"{session['url']}/{path}").text
            assert ("close_ticket" in listed, "restart_router" in listed) == (True, False)
        assert post(f"{session['url']}/tools/restart_router", {}).status == 404
        assert "Unknown tool" in post(session["webhook"], {"name": "read_label", "args": {}}).text


@pytest.mark.parametrize("transcript", [None, [{"role": "user", "text": DOWN}, {"role": "agent", "text": ASK}]])
def test_a_served_agent_is_not_failed_for_what_its_caller_could_not_do(tmp_path, transcript):
    domain = fault_line(tmp_path)
    with Service(domain, tmp_path / "out", port=0) as service:
        session = post(f"{service.url}/sessions", {"task": "stuck"}).json
        post(f"{session['url']}/tools/close_ticket", {})
        post(f"{service.url}/sessions/{session['id']}/end", transcript and {"transcript": transcript})
    (trial,) = load_run(tmp_path / "out").trials()
    assert (trial.outcome, trial.violations) == ("skipped", [])
    assert trial.error.count("had no way to use them") == 1
    assert not regrade(service.results, domain).changed


def test_a_log_that_cannot_show_them_breaks_no_rule(tmp_path, cli):
    call = {"id": "c1", "type": "function", "function": {"name": "close_ticket", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": DOWN},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": '{"id": "T1", "open": false}'},
        {"role": "assistant", "content": "It is closed."},
    ]
    (tmp_path / "log.json").write_text(json.dumps(messages))
    cli("grade", "log.json", "-d", fault_line(tmp_path).folder, "-o", "out")
    (trial,) = load_run(tmp_path / "out").trials()
    assert (trial.outcome, [doubt.id for doubt in trial.could_not_tell]) == ("skipped", ["restart-first"])


def test_junit_says_whose_call_it_was(cli, tmp_path):
    flags = ["-u", "scripted", "-a", "scripted:support-careless", "-k", "1", "--junit", "junit.xml"]
    assert "The caller did factory_reset" in cli("run", "examples/tech-support", *flags).out
    text = (tmp_path / "junit.xml").read_text(encoding="utf-8")
    assert "[does] factory_reset" in text
    assert "no factory_reset by the caller" in text


def test_add_task_refuses_a_conversation_in_which_the_caller_acted(tmp_path, cli):
    folder = fault_line(tmp_path).folder
    assert cli("run", folder, "-a", "reference", "-u", "scripted", "-k", "1", "-o", "out").code == 0
    refused = cli("add-task", "out", "stuck", "-d", folder)
    assert (refused.code, "uses its own tools" in refused.err) == (2, True)


@pytest.mark.slow
def test_a_person_can_use_them(tmp_path):
    flags = ["-a", "reference", "-u", "human", "-k", "1", "-o", tmp_path / "out"]
    command = [sys.executable, "-m", "sandtable_cli", "run", fault_line(tmp_path).folder, *flags]
    typed = f"{DOWN}\n/do restart_router\nIt is on.\n/stop\n"
    done = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", check=True)
    assert "/do read_label" in done.stderr
    assert [trial.outcome for trial in load_run(tmp_path / "out").trials()] == ["passed"]
