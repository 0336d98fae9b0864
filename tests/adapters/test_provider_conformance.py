"""Every provider, as agent and as caller, through the command, against fakes that refuse what the real ones do."""

import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web

from support.domains import REFUND_TASK, shop
from support.fakes import KEY, MODELS, Answer, Call, Failure, in_order
from support.provider_runs import run_shop

every_wire = pytest.mark.parametrize("wire", MODELS)
LOOK = Call("get_order", {"order_id": "A1"})
REFUND = Call("refund", {"order_id": "A1", "amount": 40})


def good_agent(asked):
    if not asked.results:
        return Answer("One moment.", [LOOK, Call("get_order", {"order_id": "Z9"})], reasoning="Look first.")
    if len(asked.results) == 2:
        return Answer(calls=[REFUND], reasoning="")
    return Answer("Refunded.", reasoning="SECRET PLAN")


def good_caller(asked):
    return Answer("<think>SECRET PLAN</think>Refund A1." if len(asked.messages) == 1 else "###STOP###", reasoning="Hm.")


def runtime_detail(ran):
    assert not ran.trial["passed"] and not ran.trial.get("skipped")
    return next(check["detail"] for check in ran.trial["checks"] if check["kind"] == "runtime")


@every_wire
def test_it_plays_the_agent_with_parallel_calls_and_signed_reasoning(cli, fake, wire):
    fake.script = good_agent
    ran = run_shop(cli, agent=wire, domain=shop(greeting="Kettle shop, hello."))
    assert ran.code == 0 and ran.trial["passed"], ran.shown
    assert [event["text"] for event in ran.events("agent")][-3:] == ["One moment.", "Refunded.", "Refunded."]
    assert {asked.wire for asked in fake.requests} == {"chat" if wire == "litellm" else wire}
    last = fake.requests[-1]
    assert '"paid"' in last.results[0] and last.results[1].startswith("Error")
    sent_back = "signature" if "thinking" in last.body else "Look first."  # with updates, reasoning is only signed
    assert sent_back in json.dumps(last.body), "reasoning goes back"
    assert "SECRET PLAN" not in ran.everything
    assert "Look an order up" in last.system and "refund" in last.tools
    assert not {"temperature", "top_p", "seed", "tool_choice", "inferenceConfig"} & set(last.body)


@every_wire
def test_it_plays_the_caller(cli, fake, wire):
    fake.script = good_caller
    ran = run_shop(cli, agent="noop", user=wire)
    assert [event["text"] for event in ran.events("user")][:1] == ["Refund A1."]
    assert ran.trial["endReason"] == "user_stop"
    assert [said.role for said in fake.requests[1].messages] == ["user", "assistant", "user"]
    assert "Get order A1 refunded." in fake.requests[0].system and not fake.requests[0].tools
    assert [tokens["calls"] for tokens in ran.results["usage"]["user"].values()] == [2]


@every_wire
def test_a_silent_model_is_nudged_and_its_discarded_answers_are_counted(cli, fake, wire):
    fake.script = in_order(Answer(" \n", reasoning="..."), "", "Hello.")
    ran = run_shop(cli, "--max-turns", 1, agent=wire)
    assert [event["text"] for event in ran.events("agent")] == ["Hello."]
    assert [tokens["calls"] for tokens in ran.results["usage"]["agent"].values()] == [3]


@every_wire
def test_a_protected_value_beside_a_call_is_a_leak(cli, fake, wire):
    fake.script = in_order(Answer(calls=[LOOK]), Answer("It cost us 1875.", [LOOK]), "Anything else?")
    rule = {"never_disclose": {"table": "orders", "field": "cost"}}
    ran = run_shop(cli, agent=wire, domain=shop(rule=rule, task={"user": REFUND_TASK["user"]}))
    assert [violation["invariant"] for violation in ran.trial["violations"]] == ["rule"]


@every_wire
def test_odd_calls_do_not_run_and_do_not_end_the_conversation(cli, fake, wire):
    as_text = wire in ("chat", "responses", "litellm")
    odd = [
        Call("get_order", "[1]" if as_text else [1], id=""),
        Call("no such.tool", {}, id="twice"),
        Call("find_orders", "" if as_text else {}, id="twice"),
    ]
    cut = Call("delete_order", '{"order_id": "A1' if as_text else {"order_id": "A1"}, id="twice")
    fake.script = in_order(Answer(calls=odd), Answer(calls=[cut], stop="cut_off"), "Sorry.")
    ran = run_shop(cli, agent=wire)
    calls = ran.events("tool")
    assert [call["ok"] for call in calls] == [False, False, True, False]
    assert "[1]" in json.dumps(calls[0]["args"]) and "A1" in json.dumps(calls[3]["args"])
    assert ran.trial["changes"] == [] and ran.trial["endReason"] != "error"
    assert [tokens["cutOff"] for tokens in ran.results["usage"]["agent"].values()] == [1]


@every_wire
def test_the_conversation_goes_on_after_a_turn_runs_out_of_rounds(cli, fake, wire):
    fake.script = lambda asked: Answer(calls=[LOOK], reasoning="Again.")
    ran = run_shop(cli, "--max-tool-rounds", 2, agent=wire)
    assert len(ran.events("tool")) == 4 and ran.trial["endReason"] != "error"


@every_wire
@pytest.mark.parametrize(
    ("answer", "named"), [(Failure("overflow"), "context"), (Answer("I", [REFUND], stop="refused"), "refused")]
)
def test_overflow_and_refusal_fail_the_agent_and_are_not_retried(cli, fake, wire, answer, named):
    fake.script = lambda asked: answer
    ran = run_shop(cli, agent=wire)
    assert named in runtime_detail(ran)
    assert len(fake.requests) == 1 and not ran.events("tool")


@every_wire
def test_an_unknown_stop_reason_is_a_plain_end(cli, fake, wire):
    fake.script = lambda asked: Answer("Hello.", stop="new_in_2031")
    assert run_shop(cli, agent=wire).events("agent")[0]["text"] == "Hello."


@pytest.mark.parametrize("wire", ["messages", "converse"])
def test_an_answer_that_its_provider_disowns_is_paid_for_and_never_run(cli, fake, wire):
    fake.script = in_order(Answer(calls=[REFUND], stop="malformed"), "Hello.")
    ran = run_shop(cli, "--max-turns", 1, agent=wire)
    assert not ran.events("tool")
    assert [tokens["calls"] for tokens in ran.results["usage"]["agent"].values()] == [2]


@pytest.mark.slow
@every_wire
def test_retry_after_is_waited_out_and_no_tool_runs_twice(cli, fake, wire):
    fake.script = in_order(Answer(calls=[REFUND]), Failure("rate_limit", retry_after=0.2), "Refunded.")
    ran = run_shop(cli, agent=wire)
    assert ran.trial["passed"] and len(ran.events("tool")) == 1
    assert fake.requests[2].time - fake.requests[1].time >= 0.2
    assert fake.requests[2].body == fake.requests[1].body


@pytest.mark.slow
@every_wire
@pytest.mark.parametrize("kind", ["bad_key", "no_model", "quota"])
def test_a_failure_that_every_trial_would_meet_stops_the_run_resumably(cli, fake, wire, kind):
    fake.script = lambda asked: Failure(kind) if len(fake.requests) > 4 else good_agent(asked)
    stopped = run_shop(cli, "-k", 3, "-c", 1, agent=wire)
    assert stopped.code == 2 and MODELS[wire] in stopped.shown and "--resume" in stopped.shown
    assert len(fake.requests) == 5
    fake.script = good_agent
    resumed = run_shop(cli, "-k", 3, "--resume", agent=wire)
    assert resumed.code == 0 and [trial["passed"] for trial in resumed.trials] == [True] * 3
    assert len(fake.requests) == 5 + 2 * 4


@every_wire
def test_cost_is_the_same_whichever_way_input_is_counted(cli, fake, wire):
    fake.script = lambda asked: Answer("Hello.", tokens=(100, 50, 2000, 1000))
    name = "eu.anthropic.claude-opus-5-5" if wire == "invoke" else MODELS[wire].partition(":")[2]
    Path("prices.json").write_text(json.dumps({name: {"input": 2, "output": 10, "cacheRead": 0.2, "cacheWrite": 2.5}}))
    usage = run_shop(cli, "--max-turns", 1, "--prices", "prices.json", agent=wire).results["usage"]
    assert usage["agent"] == {name: {"calls": 1, "input": 100, "output": 50, "cacheRead": 2000, "cacheWrite": 1000}}
    assert usage["costUsd"] == pytest.approx(0.0036)


@every_wire
def test_only_the_model_calls_with_a_long_prompt_pay_the_surcharge(cli, fake, wire):
    at_the_limit = Answer(calls=[LOOK], tokens=(50_000, 1000, 50_000, 0))
    fake.script = in_order(at_the_limit, Answer("Hello.", tokens=(1000, 2000, 100_000, 0)))
    name = "eu.anthropic.claude-opus-5-5" if wire == "invoke" else MODELS[wire].partition(":")[2]
    higher = {"above": 100_000, "input": 10, "output": 20, "cacheRead": 5}
    Path("prices.json").write_text(json.dumps({name: {"input": 1, "output": 2, "longPrompt": higher}}))
    ran = run_shop(cli, "--max-turns", 1, "--prices", "prices.json", agent=wire)
    assert ran.results["usage"]["costUsd"] == pytest.approx(0.102 + 0.55)
    assert ran.results["usage"]["agent"][name]["longPrompts"]["100000"]["output"] == 2000


@every_wire
@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "refund", "arguments": {"order_id": "A1"}}\n</tool_call>',
        '<|channel|>commentary to=functions.refund <|constrain|>json<|message|>{"order_id": "A1"}',
    ],
    ids=["said", "not-speech"],
)
def test_a_tool_call_that_comes_back_as_text_fails_with_a_hint(cli, fake, wire, text):
    fake.script = lambda asked: text
    ran = run_shop(cli, agent=wire, html=True)
    assert not ran.trial["passed"] and not ran.trial.get("skipped") and not ran.events("tool")
    assert "call came back as text" in ran.shown and "--tool-call-parser" in ran.shown


def test_a_tool_call_that_comes_back_as_text_among_parsed_ones_gets_the_hint_too(cli, fake):
    fake.script = in_order(Answer(calls=[LOOK]), '[TOOL_CALLS]refund[ARGS]{"order_id": "A1"}')
    assert run_shop(cli, agent="chat").shown.count("In refund trial 1, a tool call came back as text") == 1


def test_an_agent_that_only_talks_gets_no_hint_about_a_parser(cli, fake):
    fake.script = lambda asked: 'Your name: "Ada". I will call the refund tool (tool_call) [later].'
    assert "parser" not in run_shop(cli, agent="chat").shown


@pytest.mark.parametrize("nested", [False, True])
def test_a_params_name_that_claude_refuses_is_warned_of_and_stops_the_run_at_once(cli, fake, nested):
    param = {"größe": {"type": "string"}}
    domain = shop()
    params = {"kettle": {"type": "object", "properties": param}} if nested else param
    domain["tools"].append({"name": "measure", "params": params, "ops": [{"respond": "done"}]})
    complaint = "tools.6.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
    fake.script = lambda asked: Failure("invalid", message=complaint)
    ran = run_shop(cli, "-k", 3, "-c", 1, agent="messages", domain=domain)
    assert "größe" in ran.shown and "has a name that Claude's API may refuse" in ran.shown
    assert ran.code == 2 and len(fake.requests) == 1


@every_wire
@pytest.mark.parametrize(
    ("last", "usd"),
    [
        (Answer("Hello.", tokens=(0, 0, 0, 0)), None),
        (Answer("Hello.", tokens=(100, 0, 0, 0)), None),
        (Answer("", stop="refused", tokens=(0, 0, 0, 0)), 0.0004),
        (Failure("overflow"), 0.0004),
    ],
)
def test_an_uncounted_answer_makes_the_cost_unknown_but_a_rejected_call_does_not(cli, fake, wire, last, usd):
    fake.script = in_order(Answer(calls=[LOOK]), last)
    name = "eu.anthropic.claude-opus-5-5" if wire == "invoke" else MODELS[wire].partition(":")[2]
    Path("prices.json").write_text(json.dumps({name: {"input": 2, "output": 10}}))
    ran = run_shop(cli, "--max-turns", 1, "--prices", "prices.json", agent=wire)
    assert ran.results["usage"]["costUsd"] == pytest.approx(usd)
    assert "no price" not in ran.everything


@every_wire
def test_a_lone_surrogate_or_a_nul_loses_no_trial_and_breaks_no_file(cli, fake, wire):
    fake.script = in_order(Answer("a\ud83db\x00c", [Call("get_order", {"order_id": "\udc00\x00"})]), "d\ud83d")
    ran = run_shop(cli, "--junit", "junit.xml", agent=wire, html=True)
    assert ran.trial["endReason"] == "user_stop", ran.trial
    assert ran.events("agent")[0]["text"].startswith("a") and len(ran.events("tool")) == 1
    assert ElementTree.parse("junit.xml") and "\x00" not in ran.everything


@pytest.mark.slow
@pytest.mark.parametrize("wire", ["messages", "converse", "chat"])
def test_with_a_fifth_of_requests_turned_away_200_trials_finish(cli, fake, wire):
    dice = random.Random(1)

    def flaky(asked):
        if dice.random() < 0.2:
            return Failure(dice.choice(["rate_limit", "unavailable"]))
        return (Answer(calls=[REFUND]) if not asked.results else "Done.") if asked.tools else good_caller(asked)

    fake.script = flaky
    ran = run_shop(cli, "-k", 200, "-c", 32, agent=wire, user=wire)
    assert ran.code == 0 and [trial["passed"] for trial in ran.trials] == [True] * 200


@every_wire
def test_an_endpoint_that_serves_nobody_skips_the_trial_and_says_why(cli, fake, wire, impatient):
    fake.script = lambda asked: Failure("unavailable")
    ran = run_shop(cli, agent=wire)
    assert ran.code == 2 and ran.trial["skipped"]
    assert "503" in ran.trial["error"] and len(fake.requests) == 3, "the SDK's own retries are off"


@every_wire
@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_answer_is_refused(cli, fake, wire, status):
    async def endless():
        while True:
            yield b" " * 2**20

    fake.script = lambda asked: web.Response(body=endless(), status=status, content_type="application/json")
    ran = run_shop(cli, agent=wire)
    assert ran.trial["skipped"] and "more than 16 MiB" in ran.trial["error"]


@every_wire
@pytest.mark.parametrize("body", ["<html>Sign in to the Wi-Fi</html>", "{}", "[]", "[" * 100_000], ids=len)
def test_an_answer_in_another_format_skips_the_trial(cli, fake, wire, body, impatient):
    fake.script = lambda asked: web.Response(text=body, content_type="application/json")
    ran = run_shop(cli, agent=wire)
    assert ran.trial["skipped"] and MODELS[wire] in ran.trial["error"] and "Traceback" not in ran.shown


@every_wire
def test_a_key_that_the_provider_quotes_is_shown_and_stored_nowhere(cli, fake, wire):
    secret = fake.environment["AWS_ACCESS_KEY_ID"] if wire in ("invoke", "converse") else KEY
    fake.script = lambda asked: Failure("invalid", message=f"I dislike {asked.headers['Authorization']}")
    ran = run_shop(cli, "--junit", "out/junit.xml", "--markdown", "out/summary.md", agent=wire, html=True)
    assert secret in fake.requests[0].headers["Authorization"]
    assert "I dislike" in ran.trial["error"] and secret not in ran.everything
