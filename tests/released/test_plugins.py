"""The pytest plugin and a third party's adapter, written as a released manual shows them."""

import os
import subprocess
from pathlib import Path

import pytest

from sandtable_engine import load_run
from support.domains import REFUND_TASK, shop, write_domain
from support.process import PROGRAM

USERS_TESTS = """
import asyncio

import pytest

from sandtable_engine import load_domain


@pytest.mark.sandtable("shop", tasks=["refund"])
def test_by_id(rehearse):
    results = rehearse("reference", user="scripted", k=4, concurrency=1, max_turns=5, prices={})
    assert (rehearse.domain.name, rehearse.task.id, results.graded) == ("shop", "refund", 2)


@pytest.mark.sandtable(domain=load_domain("shop"), tags=["easy"])
def test_by_tag(rehearse):
    assert asyncio.run(rehearse.arun(agent="reference", save=False)).score == 1


@pytest.mark.sandtable("shop/sandtable.yaml", tasks=["other"], tags=None)
def test_not_critical(rehearse):
    rehearse("noop")
"""


@pytest.mark.slow
def test_the_pytest_plugin_has_its_marker_fixture_and_options(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write_domain(
        "shop", shop(tasks=[REFUND_TASK | {"tags": ["easy"], "critical": True}, REFUND_TASK | {"id": "other"}])
    )
    pytester.makepyfile(USERS_TESTS)
    options = [
        "-m",
        "sandtable and sandtable_critical",
        "-k",
        "refund",
        "--sandtable-k",
        "2",
        "--sandtable-out",
        "kept",
    ]
    result = pytester.runpytest_subprocess("-p", "sandtable", "--strict-markers", *options)
    result.assert_outcomes(passed=2, deselected=1)
    (saved,) = Path("kept").glob("*/results.json")
    assert load_run(saved).graded == 2


ADAPTERS = """
from dataclasses import replace

from sandtable_engine.models import Model, Reply
from sandtable_engine.players import CallerOnly, Player, python_agent


class AcmeAgent:
    def __init__(self, name, trial):
        self.name = name

    def reply(self, message):
        return f"{self.name} heard {message}"


def agent(name, options):
    assert options.role == "agent"
    player = python_agent(lambda trial: AcmeAgent(name, trial), f"acme:{name}", timeout=options.timeout)
    assert isinstance(player, Player)
    return replace(
        player,
        secrets=[header.partition(": ")[2] for header in options.headers],
        identity={"effort": options.effort},
        system_prompt=options.system_prompt,
        without_policy=options.without_policy,
    )


class AcmeCaller:
    async def speak(self, heard):
        return "hello ###STOP###"


def caller(name, options):
    return CallerOnly(f"acme-caller:{name}", lambda brief: AcmeCaller())


class AcmeModel:
    name = "large"
    spec = "acme-model:large"
    endpoint = "acme"
    identity = {}
    secrets = ()

    async def check(self):
        pass

    async def complete(self, request):
        return Reply(f"large heard {request.messages[-1].text}")

    async def aclose(self):
        pass


def model(name, options) -> Model:
    return AcmeModel()
"""
ENTRY_POINTS = """\
[sandtable.adapters]
acme = acme_sandtable:agent
acme-caller = acme_sandtable:caller
acme-model = acme_sandtable:model
"""
FLAGS_IT_TAKES = ["--header", "Key: value", "--effort", "low", "--without-policy", "--timeout", "30"]


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "flags"), [("acme:large", FLAGS_IT_TAKES), ("acme-model:large", [])])
def test_a_distribution_adds_a_prefix(cli, tmp_path, agent, flags):
    Path("acme_sandtable.py").write_text(ADAPTERS)
    installed = Path("acme-1.0.dist-info")
    installed.mkdir()
    (installed / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(ENTRY_POINTS)
    write_domain("shop", shop())

    command = [*PROGRAM, "run", "shop", "--agent", agent, "--user", "acme-caller:any", "-o", "out", *flags]
    finished = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    (trial,) = load_run("out").trials()
    assert [event.text for event in trial.events] == ["hello", "large heard hello"]
