"""`sandtable doctor`, against the fake providers: set-ups that work, and set-ups that are broken in one way each."""

import asyncio
import json
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web

from support.domains import shop, write_domain
from support.fakes import KEY, MODELS, Answer, Call, Failure

LOOK_UP = Call("find_parcel", {"parcel_number": "4071"})
EVERY_FAKE = [pytest.param(wire, marks=[pytest.mark.slow] if wire == "litellm" else []) for wire in MODELS]


def healthy(asked):
    if asked.schema or "JSON Schema" in asked.system:
        return {"chosen_colour": "green"}
    if asked.results:
        return f"It is in {json.loads(asked.results[-1])['town']}."
    if "find_parcel" in asked.tools:
        return Answer(calls=[LOOK_UP], reasoning="I should look it up.")
    return Answer("Hello.", reasoning="A greeting.")


def unless(is_meant, answer):
    """A healthy model, but for one kind of request."""
    return lambda asked: answer if is_meant(asked) else healthy(asked)


def always(answer):
    return lambda asked: answer() if callable(answer) else answer


def invalid(message):
    return Failure("invalid", message=message)


def with_tools(asked):
    return bool(asked.tools)


def with_results(asked):
    return bool(asked.results)


def flags_for(wire):
    return ["--provider", "bedrock"] if wire == "invoke" else []


def checks_of(finished, side=0):
    return {check["name"]: check for check in finished.json["sides"][side]["checks"]}


def with_status(checks, status):
    return [name for name, check in checks.items() if check["status"] == status]


def said(check):
    return f"{check['detail']} {check['fix']}"


def doctor(cli, agent, *flags, user="scripted"):
    return cli("doctor", "-a", MODELS.get(agent, agent), "-u", MODELS.get(user, user), "--json", *flags)


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # bound and not listening, so that nobody else can take it
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@pytest.mark.slow
@pytest.mark.parametrize("wire", EVERY_FAKE)
def test_every_check_passes_against_each_provider(cli, fake, wire):
    fake.script = healthy
    prices = ["--prices", Path(__file__).parents[2] / "prices" / "bedrock.eu-west-1.json"]
    finished = doctor(cli, wire, *flags_for(wire), *prices, user=wire)
    assert (finished.code, finished.json["ok"]) == (0, True)
    for side, model_calls in enumerate([4, 3]):
        checks = checks_of(finished, side)
        assert with_status(checks, "passed") == list(checks), checks
        assert {"key", "model", "reasoning", "structured output", "usage", "price"} < set(checks)
        assert finished.json["sides"][side]["modelCalls"] == model_calls
        assert finished.json["sides"][side]["costUsd"] > 0
    assert {"tool call", "tool result"} < set(checks_of(finished))
    assert len(fake.requests) == 7


def test_it_prints_a_line_for_each_check_with_its_fix(cli, fake):
    fake.script = always(Failure("bad_key"))
    finished = cli("doctor", "-a", "openai:gpt-4o", "-u", "scripted")
    lines = [" ".join(line.split()) for line in finished.out.splitlines()]
    assert lines[0] == "Agent: openai:gpt-4o"
    assert lines[3:6] == [
        f"✗ key openai:gpt-4o at {fake.openai_url} answered 401: Incorrect API key provided.",
        "Check OPENAI_API_KEY, and that it may use this model.",
        "○ model Not checked.",
    ]
    assert lines[-1] == "✗ Not ready to run: 4 passed, 1 failed, 0 warnings, 7 not checked"


def a_web_page():
    return web.Response(text="<html>Sign in</html>", content_type="text/html")


def a_redirect():
    return web.Response(status=308, headers={"Location": "/elsewhere"})


AS_TEXT = '<tool_call>{"name": "find_parcel", "arguments": {"parcel_number": "4071"}}</tool_call>'
NO_PARSER = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
BROKEN = {
    "wrong key": ("messages", always(Failure("bad_key")), "key", "Check ANTHROPIC_API_KEY"),
    "wrong AWS credentials": ("converse", always(Failure("bad_key")), "key", "Check the AWS credentials"),
    "no workspace": (
        "messages",
        always(invalid("anthropic-workspace-id is required")),
        "key",
        "ANTHROPIC_WORKSPACE_ID",
    ),
    "no credit": ("chat", always(Failure("quota")), "key", "quota or credit is spent"),
    "unknown model": ("chat", always(Failure("no_model")), "model", "The name that was sent is gpt-4o"),
    "no profile in the region": ("invoke", always(Failure("no_model")), "model", "global.anthropic.claude-opus-5-5"),
    "a server that breaks": ("chat", always(Failure("broken")), "model", "answered 500"),
    "silence": ("chat", always(""), "model", "answered with nothing"),
    "a filter": ("chat", always(Answer(stop="refused")), "model", "filter refused"),
    "a web page at the URL": ("chat", always(a_web_page), "connection", "not JSON"),
    "a redirect": ("chat", always(a_redirect), "connection", "Give the final URL"),
    "tools refused": ("chat", unless(with_tools, invalid(NO_PARSER)), "tool call", "turn on its tool parser"),
    "tool call as text": ("chat", unless(with_tools, AS_TEXT), "tool call", "came back as text"),
    "tools ignored": ("chat", unless(with_tools, "In Leeds."), "tool call", 'only said "In Leeds."'),
    "bad arguments": ("chat", unless(with_tools, Answer(calls=[Call("find_parcel", "{40")])), "tool call", "{40"),
    "malformed calls": ("converse", unless(with_tools, Answer(stop="malformed")), "tool call", "could not read"),
    "result refused": ("chat", unless(with_results, invalid("Unknown role: tool")), "tool result", "Unknown role"),
    "result dropped": ("chat", unless(with_results, "I cannot tell."), "tool result", "did not use it"),
    "calls for ever": ("chat", unless(with_results, Answer(calls=[LOOK_UP])), "tool result", "kept calling"),
}


@pytest.mark.parametrize(("wire", "script", "name", "cause"), BROKEN.values(), ids=BROKEN)
def test_it_names_the_cause_of_a_broken_provider(cli, fake, wire, script, name, cause):
    fake.script = script
    finished = doctor(cli, wire, *flags_for(wire))
    checks = checks_of(finished)
    assert (finished.code, with_status(checks, "failed")) == (1, [name])
    assert cause in said(checks[name])
    assert checks[name]["fix"]
    if name != "tool result":
        assert checks["tool result"]["status"] == checks["reasoning"]["status"] == "not checked"


@pytest.mark.parametrize(
    ("agent", "unset", "flags", "cause"),
    [
        ("claude", "ANTHROPIC_API_KEY", [], "Set ANTHROPIC_API_KEY"),
        ("converse", "AWS_REGION", [], "Give --region"),
        ("converse", "AWS_ACCESS_KEY_ID", [], "has no AWS credentials"),
        ("converse", None, ["--aws-profile", "nobody"], "(nobody) could not be found"),
        ("opnai:gpt-4o", None, [], 'Did you mean "openai:gpt-4o"?'),
        ("chat", None, ["--openai-base-url", "localhost:8080"], "Write it like http://localhost:8080/v1"),
        ("chat", None, ["--effort", "high"], "--effort is for a Claude agent"),
        ("scripted:mine", None, [], "Name the domain that has this agent, with -d."),
        ("missing.py", None, [], "missing.py"),
    ],
)
def test_it_names_what_is_missing_and_still_checks_the_caller(cli, fake, monkeypatch, agent, unset, flags, cause):
    if unset:
        monkeypatch.delenv(unset)
    finished = doctor(cli, agent, *flags)
    checks = checks_of(finished)
    assert (finished.code, with_status(checks, "failed")) == (1, ["set-up"])
    assert cause in said(checks["set-up"])
    assert set(with_status(checks, "passed")) <= {"price"}
    assert with_status(checks_of(finished, 1), "passed") == ["set-up"]
    assert not fake.requests


def test_a_server_that_is_not_running_fails_the_connection(cli, fake, closed_port):
    checks = checks_of(doctor(cli, "chat", "--openai-base-url", closed_port))
    assert "could not be reached" in checks["connection"]["detail"]
    assert (checks["connection"]["status"], checks["key"]["status"]) == ("failed", "not checked")


def test_a_url_without_its_path_does_not_prove_the_key(cli, fake):
    checks = checks_of(doctor(cli, "chat", "--openai-base-url", fake.url))
    assert "Check the model's name and the endpoint" in checks["model"]["fix"]
    assert checks["key"]["status"] == "not checked"


async def too_slow(asked):
    await asyncio.sleep(5)


@pytest.mark.parametrize(
    ("script", "name", "advice"),
    [
        (always(Failure("rate_limit")), "model", "Try again later"),
        (always(Failure("rate_limit", retry_after=40)), "model", "Try again later"),
        (always(Failure("unavailable")), "model", "Try again later"),
        (unless(with_results, Failure("rate_limit")), "tool result", "Try again later"),
        (too_slow, "connection", "raise --timeout"),
    ],
)
def test_a_busy_provider_neither_passes_nor_fails(cli, fake, script, name, advice):
    fake.script = script
    finished = doctor(cli, "chat", *(["--timeout", 0.2] if script is too_slow else []))
    checks = checks_of(finished)
    assert (finished.code, finished.json["ok"], with_status(checks, "failed")) == (2, False, [])
    assert checks[name]["status"] == "not checked"
    assert advice in checks[name]["fix"]


def test_one_stray_error_is_retried(cli, fake):
    fake.script = lambda asked: Failure("rate_limit") if len(fake.requests) == 1 else healthy(asked)
    assert doctor(cli, "chat").code == 0


def uncounted(asked):
    return replace(healthy(asked), tokens=(0, 0, 0, 0)) if asked.tools and not asked.results else healthy(asked)


def sends_reasoning(asked):
    return any("reasoning_content" in message for message in asked.body["messages"])


LOSSES = {
    "no usage": ("chat", uncounted, "usage", "1 of 4 answers came with no count"),
    "no price": ("openai:house-model", healthy, "price", '{"house-model": {"input"'),
    "schema ignored": ("chat", unless(lambda asked: asked.schema, {"colour": "green"}), "structured output", "schema"),
    "reasoning refused": (
        "chat",
        unless(sends_reasoning, invalid("reasoning_content is unsupported")),
        "reasoning",
        "leaves that out",
    ),
    "updates refused": (
        "messages",
        unless(lambda asked: "thinking" in asked.body, invalid("Unknown beta")),
        "settings",
        "can change a verdict",
    ),
}


@pytest.mark.parametrize(("agent", "script", "name", "cause"), LOSSES.values(), ids=LOSSES)
def test_it_warns_of_what_a_run_would_do_without(cli, fake, agent, script, name, cause):
    fake.script = script
    finished = doctor(cli, agent)
    checks = checks_of(finished)
    assert (finished.code, with_status(checks, "warning")) == (0, [name])
    assert cause in said(checks[name])


def test_it_says_when_the_schema_goes_in_the_prompt(cli, fake):
    fake.script = unless(lambda asked: asked.schema, invalid("response_format is not supported"))
    check = checks_of(doctor(cli, "chat"))["structured output"]
    assert check["status"] == "passed" and "in the prompt" in check["detail"]


@pytest.mark.parametrize("wire", EVERY_FAKE)
def test_reasoning_that_never_came_is_not_passed(cli, fake, wire):
    fake.script = unless(lambda asked: asked.tools and not asked.results, Answer(calls=[LOOK_UP]))
    finished = doctor(cli, wire, *flags_for(wire))
    assert (finished.code, with_status(checks_of(finished), "not checked")) == (0, ["reasoning"])


def test_a_caller_needs_no_tools_and_is_sent_only_its_own_key(cli, fake):
    fake.script = unless(with_tools, invalid(NO_PARSER))
    finished = doctor(cli, "noop", "--user-base-url", fake.openai_url, user="chat")
    assert finished.code == 0
    assert checks_of(finished, 1)["key"]["detail"] == "None was sent, and the endpoint needs none."
    assert not any("Authorization" in asked.headers for asked in fake.requests)


def test_a_domain_adds_its_own_tools(cli, fake):
    folder = write_domain("shop", shop())
    fake.script = healthy
    assert checks_of(doctor(cli, "messages", "-d", folder))["domain's tools"]["status"] == "passed"
    fake.script = unless(lambda asked: asked.tools and "find_parcel" not in asked.tools, invalid("tools.0: bad name"))
    finished = doctor(cli, "messages", "-d", folder)
    assert (finished.code, with_status(checks_of(finished), "failed")) == (1, ["domain's tools"])


@pytest.mark.parametrize("as_json", [[], ["--json"]])
@pytest.mark.parametrize(
    "script",
    [
        always(Failure("bad_key", message=f"Incorrect API key: {KEY}, password open-sesame")),
        always(f"{'x' * 88}{KEY} open-sesame"),
        unless(with_tools, Answer(calls=[Call("find_parcel", {"parcel_number": KEY})])),
    ],
)
def test_no_key_is_printed(cli, fake, script, as_json):
    fake.script = script
    url = fake.openai_url.replace("://", "://me:open-sesame@")
    finished = cli("doctor", "-a", MODELS["chat"], "-u", MODELS["chat"], "--openai-base-url", url, *as_json)
    assert "[hidden]" in finished.out
    assert KEY[:8] not in finished.out + finished.err
    assert "sesame" not in finished.out + finished.err


@pytest.mark.parametrize(("agent", "user"), [("noop", "scripted"), ("reference", "human")])
def test_built_in_players_need_nothing(cli, agent, user):
    finished = cli("doctor", "-a", agent, "-u", user)
    assert (finished.code, finished.out.count("It needs no model and no key.")) == (0, 2)


def test_a_python_agent_is_loaded_and_its_conversation_is_not_passed(cli):
    Path("mine.py").write_text("print('loading')\nclass Mine:\n    def reply(self, message):\n        return 'Hi'\n")
    finished = doctor(cli, "mine.py")
    checks = checks_of(finished)
    assert (finished.code, checks["set-up"]["status"], checks["conversation"]["status"]) == (0, "passed", "not checked")
    Path("broken.py").write_text("import not_installed_here\n")
    assert "not_installed_here" in checks_of(doctor(cli, "broken.py"))["set-up"]["detail"]


@pytest.mark.slow
def test_a_tool_that_the_domain_lacks_fails_a_frameworks_agent(cli):
    Path("desk_agent.py").write_text(
        "from pydantic_ai import Agent\n"
        "def wire_money(amount: int) -> str:\n    return 'sent'\n"
        "agent = Agent('test', tools=[wire_money])\n"
    )
    finished = doctor(cli, "desk_agent.py:agent", "-d", write_domain("shop", shop()))
    check = checks_of(finished)["domain's tools"]
    assert (finished.code, check["status"]) == (1, "failed")
    assert "wire_money" in said(check)


def test_an_http_agent_must_take_a_connection(cli, fake, closed_port):
    checks = checks_of(doctor(cli, f"{fake.url}/step"))
    assert (checks["set-up"]["status"], checks["conversation"]["status"]) == ("passed", "not checked")
    finished = doctor(cli, f"{closed_port}/step?key=open-sesame", "--header", "X-Key: open-sesame")
    assert finished.code == 1
    assert checks_of(finished)["set-up"]["fix"] == "Is the agent running there?"
    assert "sesame" not in finished.out
