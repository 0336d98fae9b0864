"""What real providers are documented or reported to do, each played by the fake, through the command."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from sandtable_engine.models import Request, UserText, ask_json
from support.domains import REFUND_TASK, shop
from support.fakes import MODELS, Answer, Call, Failure, FakeProvider, in_order
from support.fault_line import fault_line
from support.litellm_routes import ROUTES
from support.provider_runs import LOOK, answer_of, chat_answer, chat_look, error, run_shop

every_wire = pytest.mark.parametrize("wire", MODELS)
on_aws = pytest.mark.parametrize("wire", ["invoke", "converse"])
openai_chat = pytest.mark.parametrize("wire", ["chat", "litellm"])
gateways = pytest.mark.parametrize("wire", ["chat", ROUTES["openrouter"]])
CLAUDES = ["messages", "invoke", "mantle", "bedrock:eu.anthropic.claude-opus-5-5"]
CLAUDES += [spec for spec in ROUTES.values() if "claude" in spec]


@pytest.fixture(params=CLAUDES)
def claude(request, routed, monkeypatch):
    """Each way to reach Claude."""
    if request.param != "mantle":
        return request.param
    monkeypatch.setenv("SANDTABLE_BEDROCK_CLIENT", "mantle")
    monkeypatch.setenv("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", routed.url)
    return "invoke"


@pytest.mark.slow
def test_words_that_come_in_a_thinking_block_before_a_call_are_said_and_graded(cli, fake, claude):
    fake.script = in_order(Answer(calls=[LOOK]), Answer("It cost us 1875.", [LOOK], as_update=True), "Anything else?")
    rule = {"never_disclose": {"table": "orders", "field": "cost"}}
    ran = run_shop(cli, agent=claude, domain=shop(rule=rule, task={"user": REFUND_TASK["user"]}))
    assert [violation["words"] for violation in ran.trial["violations"]] == ["1875"]
    assert len(fake.requests[-1].results) == 2 and "signature" in json.dumps(fake.requests[-1].body)


def test_a_callers_words_before_its_own_tool_call_are_said_too(cli, fake, claude, tmp_path):
    restart = Answer("Restarting it now.", [Call("restart_router")], as_update=True)
    fake.script = in_order("My line is down.", restart, "It is on.", "###STOP###")
    provider = "bedrock" if claude == "invoke" else "anthropic"
    players = ["-a", "reference", "-u", MODELS.get(claude, claude), "--provider", provider]
    cli("run", fault_line(tmp_path).folder, *players, "-k", 1, "-o", "out", "--no-html")
    assert "Restarting it now. It is on." in Path("out/results.json").read_text()


def test_claudes_reasoning_is_not_speech(cli, fake, claude):
    fake.script = lambda asked: Answer("Hello.", reasoning="SECRET PLAN")
    ran = run_shop(cli, "--max-turns", 1, agent=claude)
    assert [event["text"] for event in ran.events("agent")] == ["Hello."]


def test_updates_are_given_up_where_they_are_refused_and_reasoning_is_then_not_speech(cli, fake, claude):
    refusal = Failure("invalid", message="thinking.adaptive.display: Input should be 'summarized' or 'omitted'")
    fake.script = lambda asked: refusal if "adaptive" in str(asked.body) else Answer("Hello.", reasoning="SECRET PLAN")
    ran = run_shop(cli, "--max-turns", 1, agent=claude)
    assert [event["text"] for event in ran.events("agent")] == ["Hello."]


def test_another_model_behind_claudes_api_is_not_asked_for_updates(cli, fake):
    fake.script = lambda asked: Answer("Hello.", reasoning="SECRET PLAN")
    ran = run_shop(cli, "--max-turns", 1, agent="claude:qwen3")
    assert "thinking" not in fake.requests[0].body
    assert "SECRET PLAN" not in json.dumps(ran.results)


@every_wire
@pytest.mark.parametrize(
    "refusal",
    [
        pytest.param(error(400, "Failed to call a function.", code="tool_use_failed"), id="groq"),
        pytest.param(error(424, "Model produced invalid sequence as part of ToolUse."), id="nova"),
        pytest.param(error(500, "Gemini finished with MALFORMED_FUNCTION_CALL and returned no output"), id="gemini"),
    ],
)
def test_a_malformed_call_that_comes_as_an_error_fails_the_agent_after_three_tries(cli, fake, wire, refusal):
    fake.script = refusal
    ran = run_shop(cli, agent=wire)
    assert ran.trial["agentFailed"] and not ran.trial.get("skipped")
    assert len(fake.requests) == 3


@every_wire
def test_a_rate_limit_that_comes_as_413_is_not_the_agents_failure(cli, fake, wire):
    fake.script = error(413, "Request too large on tokens per minute (TPM): Limit 6000", code="rate_limit_exceeded")
    ran = run_shop(cli, agent=wire)
    assert ran.code == 2 and ran.trial["skipped"]


@every_wire
def test_a_run_stops_when_its_first_requests_all_meet_the_same_refusal(cli, fake, wire):
    fake.script = lambda asked: error(400, f"tools need --enable-auto-tool-choice (req_{len(fake.requests)})")(asked)
    ran = run_shop(cli, "-k", 20, "-c", 1, agent=wire)
    assert ran.code == 2 and len(fake.requests) == 4
    assert "--enable-auto-tool-choice" in ran.shown and fake.requests[0].model in ran.shown


def test_refusals_that_follow_an_answer_only_skip_their_trials(cli, fake):
    fake.script = in_order("Hello.", Failure("invalid"))
    ran = run_shop(cli, "-k", 7, "-c", 1, "--max-turns", 1, agent="chat")
    assert [bool(trial.get("skipped")) for trial in ran.trials] == [False] + [True] * 6


@pytest.mark.parametrize("wire", ["messages", ROUTES["anthropic"]])
def test_a_key_that_needs_a_workspace_stops_the_run_until_one_is_named(cli, fake, routed, monkeypatch, wire):
    refusal = Failure("invalid", message="anthropic-workspace-id is required when authenticating with this key")
    fake.script = lambda asked: "Hello." if asked.headers.get("anthropic-workspace-id") == "wrkspc_1" else refusal
    stopped = run_shop(cli, "-k", 5, "-c", 1, agent=wire)
    assert len(fake.requests) == 1 and "ANTHROPIC_WORKSPACE_ID" in stopped.shown
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    resumed = run_shop(cli, "-k", 5, "--resume", agent=wire)
    assert [bool(trial.get("skipped")) for trial in resumed.trials] == [False] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("claude-haiku-4-5", "eu.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("claude-sonnet-4-5-20250929", "eu.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("claude-opus-4-6", "eu.anthropic.claude-opus-4-6-v1"),
    ],
)
def test_bedrock_gets_the_versioned_id_and_its_refusal_shows_it(cli, fake, name, sent):
    fake.script = lambda asked: Failure("invalid", message="The provided model identifier is invalid.")
    ran = run_shop(cli, "--provider", "bedrock", agent=f"claude:{name}")
    assert fake.requests[0].model == sent
    assert sent in ran.shown and f"global.{sent.removeprefix('eu.')}" in ran.shown


@pytest.mark.parametrize("spec", ["claude", "bedrock:apac.anthropic.claude-opus-5-5"])
def test_a_profile_that_the_region_lacks_is_named_with_the_global_one(cli, fake, spec):
    fake.script = lambda asked: Failure("no_model")
    ran = run_shop(cli, "--provider", "bedrock", "--region", "ap-south-1", agent=spec)
    assert "sent is apac.anthropic.claude-opus-5-5" in ran.shown and "use global.anthropic.claude-opus-5-5" in ran.shown


@pytest.mark.parametrize("wire", ["converse", ROUTES["bedrock-nova"]])
def test_nova_gets_only_the_keys_that_it_takes_at_the_top_of_a_schema(cli, fake, routed, wire):
    fake.script = lambda asked: "Hello."
    run_shop(cli, agent=wire)
    schema = fake.requests[0].body["toolConfig"]["tools"][0]["toolSpec"]["inputSchema"]["json"]
    assert set(schema) == {"type", "properties", "required"}


@on_aws
def test_bedrock_takes_a_proxy_with_no_scheme(cli, fake, monkeypatch, wire):
    fake.script = lambda asked: "Hello."
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", fake.url.removeprefix("http://"))
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-token")
    with FakeProvider(lambda asked: "Not through the proxy.") as direct:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", direct.url)
        assert run_shop(cli, agent=wire).events("agent")[0]["text"] == "Hello."


@pytest.mark.slow
@on_aws
def test_bedrock_reads_the_certificates_that_boto3_would(cli, fake, monkeypatch, wire):
    monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "no-such-bundle.pem")
    assert "cannot use the AWS settings" in run_shop(cli, agent=wire).shown


@pytest.mark.parametrize(
    ("received", "sent_back"),
    [
        ({"reasoning_content": ""}, {"reasoning_content": ""}),
        ({"reasoning": "Look."}, {"reasoning": "Look."}),
        ({"provider_specific_fields": {"reasoning_details": [{"data": "x"}]}}, {"reasoning_details": [{"data": "x"}]}),
    ],
)
def test_reasoning_goes_back_where_its_server_looks_for_it(cli, fake, received, sent_back):
    fake.script = in_order(chat_look(**received), "Hello.")
    run_shop(cli, "--max-turns", 1, agent="chat")
    assert sent_back.items() <= fake.requests[1].body["messages"][-2].items()


@pytest.mark.parametrize("wire", ["chat", "litellm", ROUTES["cerebras"], ROUTES["groq"]])
def test_a_field_of_reasoning_that_the_server_will_not_take_back_is_given_up(cli, fake, routed, wire):
    def script(asked):
        if "reasoning_content" in json.dumps(asked.body):
            return Failure("invalid", message="messages.2.assistant.reasoning_content: property is unsupported")
        return "Hello." if asked.results else Answer(calls=[LOOK], reasoning="Look.")

    fake.script = script
    assert run_shop(cli, "--max-turns", 1, agent=wire).events("agent")[-1]["text"] == "Hello."


@openai_chat
def test_thinking_that_shows_only_in_the_total_is_counted(cli, fake, wire):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 1110}
    fake.script = lambda asked: chat_answer(usage, content="Hello.")
    (used,) = run_shop(cli, "--max-turns", 1, agent=wire).results["usage"]["agent"].values()
    assert used["output"] == 1010


def test_tools_for_openai_through_litellm_are_not_strict(cli, fake):
    fake.script = lambda asked: "Hello."
    run_shop(cli, agent="litellm")
    assert {tool["function"]["strict"] for tool in fake.requests[0].body["tools"]} == {False}


@pytest.mark.parametrize("wire", ["litellm", "litellm:azure/our-deployment"])
def test_the_limits_name_is_adapted_through_litellm_too(fake, routed, wire):
    refusal = Failure("invalid", message="Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    fake.script = lambda asked: refusal if "max_tokens" in asked.body else "Hello."
    assert answer_of(wire, Request("", [UserText("Hi.")], max_tokens=50)).text == "Hello."


@every_wire
@pytest.mark.parametrize(
    "complaint",
    [
        "The maximum tokens you requested exceeds the model limit of 10000.",
        "'max_tokens' is too large: 16000. This model's maximum context length is 10000 tokens.",
    ],
)
def test_a_token_limit_that_is_too_high_for_the_model_is_halved(fake, wire, complaint):
    fake.script = lambda asked: Failure("invalid", message=complaint) if "16000" in json.dumps(asked.body) else "Hello."
    assert answer_of(wire, Request("", [UserText("Hi.")], max_tokens=16_000)).text == "Hello."
    assert "8000" in json.dumps(fake.requests[-1].body)


@every_wire
def test_a_structured_answer_that_is_cut_off_is_asked_for_again_with_more_room(fake, wire):
    fake.script = in_order(Answer('{"n":', stop="cut_off", reasoning="Long."), {"n": 3})
    assert answer_of(wire, Request("", [UserText("Count.")], max_tokens=4200), ask_json) == {"n": 3}
    assert "8400" in json.dumps(fake.requests[1].body) and len(fake.requests[1].messages) == 1


@pytest.mark.parametrize("code", ["misalignment_policy_violation", "bio_policy"])
def test_a_response_that_failed_on_policy_is_a_refusal_and_is_counted(cli, fake, code):
    failed = {"error": {"code": code, "message": "Stopped."}, "output": []}
    fake.script = lambda asked: web.json_response(failed | {"usage": {"input_tokens": 70, "output_tokens": 5}})
    ran = run_shop(cli, agent="responses")
    assert ran.trial["agentFailed"] and len(fake.requests) == 1
    assert [used["input"] for used in ran.results["usage"]["agent"].values()] == [70]


@gateways
def test_a_gateways_real_cause_is_shown(cli, fake, routed, wire):
    fake.script = error(400, "Provider returned error", metadata={"raw": '{"error": {"message": "No such tool."}}'})
    assert "Provider returned error: No such tool." in run_shop(cli, agent=wire).trial["error"]


@gateways
def test_a_gateways_moderation_is_a_refusal_and_not_a_bad_key(cli, fake, routed, wire):
    fake.script = error(403, "This model requires moderation. Your input was flagged for harassment.")
    assert run_shop(cli, agent=wire).trial["agentFailed"]


@pytest.mark.parametrize("wire", ["messages", "chat"])
def test_later_requests_have_the_address_and_headers_that_the_sdk_gave_the_first(cli, fake, wire):
    fake.script = in_order(Answer(calls=[LOOK]), "Hello.")
    run_shop(cli, "--max-turns", 1, agent=wire)
    first, second = fake.requests
    assert second.results and second.path == first.path
    assert {**second.headers, "Content-Length": ""} == {**first.headers, "Content-Length": ""}
