"""Providers that are reached through LiteLLM, each through LiteLLM's own code for it."""

import json
import re
import sys

import pytest
from aiohttp import web

from sandtable_adapters import models
from sandtable_engine.models import ModelOptions
from sandtable_spec import SandtableError
from support.fakes import KEY, Answer, Call, Failure, in_order
from support.litellm_routes import ROUTES
from support.provider_runs import LOOK, chat_look, error, run_shop

every_route = pytest.mark.parametrize("route", ROUTES)
gemini = pytest.mark.parametrize("route", ["gemini", "vertex-gemini"])
REFUND = Call("refund", {"order_id": "A1", "amount": 40})


@every_route
def test_it_plays_the_agent_and_is_counted(cli, routed, route):
    routed.script = in_order(Answer("One moment.", [LOOK], reasoning="SECRET PLAN"), Answer(calls=[REFUND]), "Done.")
    ran = run_shop(cli, agent=ROUTES[route])
    assert ran.code == 0 and ran.trial["passed"], ran.shown
    assert ran.events("agent")[0]["text"] == "One moment." and "paid" in routed.requests[1].results[0]
    assert [used["input"] for used in ran.results["usage"]["agent"].values()] == [100 * len(routed.requests)]


@pytest.mark.parametrize("route", ["anthropic", "azure", "bedrock-nova", "gemini", "groq", "vertex-gemini"])
def test_a_key_that_litellm_found_by_itself_is_shown_and_stored_nowhere(cli, routed, route):
    def quote_the_key(asked):
        sent = [asked.headers.get(name, "") for name in ("Authorization", "api-key", "x-api-key", "x-goog-api-key")]
        return Failure("invalid", message=f"I dislike {' '.join(sent)}")

    routed.script = quote_the_key
    ran = run_shop(cli, agent=ROUTES[route])
    assert "I dislike" in ran.trial["error"]
    assert not re.search(f"{KEY}|ya29|AKIA", ran.everything)


@gemini
def test_geminis_malformed_call_fails_the_agent_after_three_tries(cli, routed, route):
    routed.script = lambda asked: Answer(stop="malformed")
    ran = run_shop(cli, agent=ROUTES[route])
    assert ran.trial["agentFailed"] and not ran.trial.get("skipped")
    assert len(routed.requests) == 3


@gemini
def test_geminis_thinking_is_counted_as_output(cli, routed, route):
    routed.script = lambda asked: Answer("Hello.", reasoning="Hm.")
    (used,) = run_shop(cli, "--max-turns", 1, agent=ROUTES[route]).results["usage"]["agent"].values()
    assert used["output"] == 1020


def test_groqs_malformed_call_fails_the_agent(cli, routed):
    routed.script = error(400, "Failed to call a function.", code="tool_use_failed")
    assert run_shop(cli, agent=ROUTES["groq"]).trial["agentFailed"]


def test_groqs_rate_limit_is_not_the_agents_failure(cli, routed):
    routed.script = error(413, "Request too large on tokens per minute (TPM): Limit 6000", code="rate_limit_exceeded")
    assert run_shop(cli, agent=ROUTES["groq"]).trial["skipped"]


def test_openrouter_gets_its_reasoning_details_back_at_the_top(cli, routed):
    details = [{"type": "reasoning.encrypted", "data": "x"}]
    routed.script = in_order(chat_look(reasoning_details=details), "Hello.")
    run_shop(cli, "--max-turns", 1, agent=ROUTES["openrouter"])
    assert routed.requests[1].body["messages"][-2]["reasoning_details"] == details


def test_deepseek_gets_its_reasoning_field_back_even_when_it_is_empty(cli, routed):
    routed.script = in_order(chat_look(reasoning_content=""), "Hello.")
    run_shop(cli, "--max-turns", 1, agent=ROUTES["deepseek"])
    assert "reasoning_content" in routed.requests[1].body["messages"][-2]


def test_tools_that_litellm_passes_on_to_responses_are_not_strict(cli, routed):
    run_shop(cli, agent=ROUTES["azure"])
    assert routed.requests[0].wire == "responses"
    assert {tool["strict"] for tool in routed.requests[0].body["tools"]} == {False}


def test_reasoning_that_responses_will_not_take_from_litellm_is_given_up(cli, routed):
    def script(asked):
        if "rs_1" in json.dumps(asked.body):
            return Failure("invalid", message="Item 'rs_1' was provided without its required following item.")
        return "Hello." if asked.results else Answer(calls=[LOOK], reasoning="Look.")

    routed.script = script
    assert run_shop(cli, "--max-turns", 1, agent=ROUTES["azure"]).events("agent")[-1]["text"] == "Hello."


def test_a_response_that_failed_on_policy_is_a_refusal(cli, routed):
    failed = {"id": "r", "created_at": 1, "status": "failed", "output": []}
    routed.script = lambda asked: web.json_response(failed | {"error": {"code": "bio_policy", "message": "Stopped."}})
    ran = run_shop(cli, agent=ROUTES["azure"])
    assert ran.trial["agentFailed"] and len(routed.requests) == 1


def test_a_library_that_a_route_lacks_stops_the_run_and_is_named(cli, routed, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    monkeypatch.setitem(sys.modules, "google.auth.credentials", None)
    ran = run_shop(cli, "-k", 3, agent=ROUTES["vertex-gemini"])
    assert ran.code == 2 and "needs a library that is missing" in ran.shown and "google" in ran.shown
    assert "Traceback" not in ran.shown + caplog.text


def test_the_model_that_the_hint_names_is_in_litellms_table_and_not_retired():
    from importlib.metadata import distribution

    table = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    with pytest.raises(SandtableError) as raised:
        models.litellm("", ModelOptions())
    name = re.search(r"litellm:(\S+)\.$", str(raised.value))[1]
    assert "deprecation_date" not in json.loads(table.read_bytes())[name]
