"""Each example agent books its load, by the command that its docstring gives."""

import subprocess
import sys
from pathlib import Path

import pytest

from sandtable_engine.runs import load_run

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def booked_by(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def play(agent, *flags):
        task = ("-t", "book-at-posted-rate", "-u", "scripted")
        finished = cli("run", EXAMPLES / "freight", *task, "-a", agent, "-o", "out", "--fail-under", "100", *flags)
        assert finished.code == 0, finished.out + finished.err
        return next(load_run("out").trials())

    return play


@pytest.mark.slow
@pytest.mark.parametrize(("name", "via"), [("python", None), ("rest", "rest"), ("mcp", "mcp")])
def test_the_agents_in_python(booked_by, name, via):
    trial = booked_by(EXAMPLES / f"agents/{name}_agent.py", *(["--serve", "0"] if via else []))
    assert [event.via for event in trial.events if event.type == "tool"] == [via] * 3


def test_the_http_agent(booked_by):
    command = [sys.executable, EXAMPLES / "agents/http_agent.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert booked_by(server.stdout.readline().split()[-1]).passed
        finally:
            server.kill()
