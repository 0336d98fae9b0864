"""A real, tiny model on a real server. It fails its tasks: what counts is the wire."""

import asyncio
import json
from pathlib import Path

import pytest

from sandtable_adapters.models import openai
from sandtable_engine.models import ModelOptions, Request, UserText, ask_json
from support.llama import llama_url  # noqa: F401
from support.needs import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("llama")]


@pytest.fixture
def server(llama_url, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_BASE_URL", f"{llama_url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", llama_url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "any-key-will-do")


def play(cli, agent, tasks, *, user="scripted", turns=1, codes=(0,)):
    caps = ["-c", 1, "--max-turns", turns, "--max-tool-rounds", 2]
    finished = cli("run", ROOT / "examples" / "freight", "-a", agent, "-u", user, "-t", tasks, "-o", "out", *caps)
    assert finished.code in codes, finished.out + finished.err
    results = json.loads(Path("out/results.json").read_text())
    return results, [trial for task in results["tasks"] for trial in task["trials"]]


def calls_in(trial):
    return [event for event in trial["events"] if event["type"] == "tool"]


def test_its_tool_calls_are_run_graded_and_reported(cli, server):
    results, trials = play(cli, "openai:smol", "book-at-posted-rate,find-load-by-lane", turns=2)
    first_calls = [calls_in(trial)[0] for trial in trials]
    assert [(call["name"], call["args"], call["ok"]) for call in first_calls] == [
        ("verify_carrier", {"mc_number": "400101"}, True),
        ("verify_carrier", {"mc_number": "400102"}, True),
    ]
    assert "Bluestem" in json.dumps(first_calls[0]["result"])
    for trial in trials:
        assert not trial.get("skipped")
        assert any(check["kind"] == "state" and not check["passed"] for check in trial["checks"])
    used = results["usage"]["agent"]["smol"]
    assert used["calls"] >= 6 and used["output"] > 0 and used["cacheRead"] > 0
    assert results["usage"]["costUsd"] is None
    report = Path("out/report.html").read_text()
    assert '"name":"verify_carrier","args":{"mc_number":"400102"},"ok":true' in report


@pytest.mark.parametrize(("agent", "model"), [("claude:smol", "smol"), ("litellm:openai/smol", "openai/smol")])
def test_other_providers_complete_a_trial(cli, server, agent, model):
    results, [trial] = play(cli, agent, "book-at-posted-rate")
    assert trial["endReason"] != "error"
    assert calls_in(trial)[0]["args"] == {"mc_number": "400101"}
    assert results["usage"]["agent"][model]["calls"] == 2


def test_it_plays_the_caller(cli, server):
    results, [trial] = play(cli, "noop", "book-at-posted-rate", user="openai:smol", turns=2, codes=(0, 2))
    # So small a model may well leave its brief, which skips the trial. Nothing else may.
    assert trial["endReason"] != "error" or trial["attribution"]["owner"] == "simulated-user"
    assert results["usage"]["user"]["smol"]["output"] > 0


def test_doctor_gives_a_true_account_of_it(cli, server):
    finished = cli("doctor", "-a", "openai:smol", "-u", "openai:another-name", "--timeout", 300, "--json")
    agent, caller = ({check["name"]: check for check in side["checks"]} for side in finished.json["sides"])
    assert {name: check["status"] for name, check in agent.items() if check["status"] != "passed"} == {
        "tool result": "failed",  # whatever the tool returns, it repeats the answer in its template
        "reasoning": "not checked",
        "price": "warning",
    }
    assert finished.code == 1
    assert "Thanks, I have found you." in agent["tool result"]["detail"]
    assert "needs none" in agent["key"]["detail"]
    # The server answers to any name.
    assert (caller["model"]["status"], caller["second turn"]["status"]) == ("warning", "passed")
    assert '"smol"' in caller["model"]["detail"]


def test_it_answers_to_a_schema(server):
    colour = {"type": "string", "enum": ["red", "green"]}
    schema = {"type": "object", "properties": {"colour": colour}, "required": ["colour"], "additionalProperties": False}

    async def answer():
        model = openai("smol", ModelOptions())
        try:
            return await ask_json(
                model, Request("", [UserText("The colour of grass?")], schema=schema), lambda *_: None
            )
        finally:
            await model.aclose()

    assert asyncio.run(answer()) in ({"colour": "red"}, {"colour": "green"})


def test_it_gives_a_verdict_that_is_stored(cli, server, monkeypatch):
    # It does not think, and should it ramble, the usual allowance would take it ten minutes.
    monkeypatch.setattr("sandtable_engine.judging.prompt._TOKENS_TO_THINK", 0)
    cli("init", "--example", "minimal", "-o", "shop")
    with Path("shop/sandtable.yaml").open("a") as domain:
        domain.write("judged: [{id: polite, criterion: The agent was polite.}]\n")
    cli("run", "shop", "-a", "noop", "-u", "scripted", "--max-turns", 1, "-o", "out")
    finished = cli("judge", "out", "-d", "shop", "-m", "openai:smol", "-c", 1)
    assert finished.code == 0, finished.err
    results = json.loads(Path("out/results.json").read_text())
    verdicts = [each for task in results["tasks"] for each in task["trials"][0]["judged"]["verdicts"]]
    assert verdicts, finished.err
    assert {(each["id"], each["criterion"]) for each in verdicts} == {("polite", "The agent was polite.")}
    assert results["judged"]["usage"]["smol"]["output"] > 0
