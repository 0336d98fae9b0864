"""Where a model is reached, with which key, and how it is asked."""

import asyncio
import socket
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from sandtable_adapters import models
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import (
    AssistantText,
    ModelOptions,
    Reply,
    Request,
    ToolOutput,
    ToolOutputs,
    UserText,
    ask,
    ask_json,
)
from sandtable_engine.trial import ToolRequest
from sandtable_spec import SandtableError
from support.fakes import KEY, MODELS, Answer, Failure, FakeProvider, in_order
from support.provider_runs import run_shop

HANG_UP = "A refund, please. ###STOP###"
TOOLS = [{"name": "look", "description": "", "input_schema": {"type": "object", "properties": {}}}]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}
CALLERS = ["messages", "invoke", "converse", "chat", "litellm", "litellm:anthropic/claude-opus-5-5"]


def model_of(wire, **options):
    prefix, _, name = MODELS.get(wire, wire).partition(":")
    return getattr(models, prefix)(name, ModelOptions(provider="bedrock" if wire == "invoke" else None, **options))


def answer_of(model, request=None, asking=ask):
    async def once():
        try:
            return await asking(model, request or Request("Be brief.", [UserText("Hi.")]), lambda *_: None)
        finally:
            await model.aclose()

    return asyncio.run(once())


def url_of(fake, wire):
    return fake.openai_url if wire in ("chat", "litellm") else fake.url


@pytest.mark.parametrize("wire", CALLERS)
@pytest.mark.parametrize("named", [False, True])
def test_a_callers_own_endpoint_gets_only_the_key_named_for_it(cli, fake, monkeypatch, wire, named):
    monkeypatch.setenv("OWN_PASS", " own-0123456789\n")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway: {KEY}")
    with FakeProvider(lambda asked: HANG_UP) as own:
        flags = ["--user-api-key-env", "OWN_PASS"] if named else []
        ran = run_shop(cli, "--user-base-url", url_of(own, wire), *flags, user=wire)
    assert ran.code == 0 and not fake.requests, ran.shown
    sent = str(dict(own.requests[0].headers))
    assert KEY not in sent and "AKIA" not in sent
    assert ("own-0123456789" in sent) == named


@pytest.mark.parametrize("wire", [*CALLERS, "litellm:azure/chat"])
def test_a_redirect_is_not_followed(cli, fake, monkeypatch, wire):
    for name, value in {"ANTHROPIC_API_BASE": fake.url, "AZURE_API_BASE": fake.url, "AZURE_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    with FakeProvider() as elsewhere:
        fake.script = lambda asked: web.Response(status=307, headers={"Location": elsewhere.url + asked.path})
        ran = run_shop(cli, user=wire)
    assert ran.code == 2 and "redirect" in ran.shown and not elsewhere.requests


@pytest.mark.parametrize("wire", CALLERS)
def test_a_urls_password_and_query_are_sent_and_never_kept(cli, fake, wire):
    url = url_of(fake, wire).replace("://", "://me:hunter%402@") + "?sig=opensesame"
    login = b64encode(b"me:hunter@2").decode()
    fake.script = lambda asked: Failure("invalid", message=f"{asked.path} hunter@2 {asked.headers['Authorization']}")
    ran = run_shop(cli, "--user-base-url", url, user=wire, html=True)
    assert fake.requests[0].path.endswith("?sig=opensesame")
    assert fake.requests[0].headers["Authorization"] == f"Basic {login}"
    assert ran.trial["skipped"] and not any(secret in ran.everything for secret in ("hunter", "opensesame", login))


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://localhost", "http://me:hunter/2@localhost", "http://[::1"])
def test_an_unusable_url_is_refused_without_being_shown(cli, url):
    ran = run_shop(cli, "--openai-base-url", url, agent="openai:m")
    assert ran.code == 2 and "base URL" in ran.shown and "hunter" not in ran.shown


def test_a_compatible_server_needs_no_key(cli):
    with FakeProvider() as local:
        assert run_shop(cli, "--openai-base-url", local.openai_url, agent="openai:m").code == 0
    assert "Authorization" not in local.requests[0].headers


@pytest.mark.parametrize(
    ("wire", "options", "advice"),
    [
        ("messages", {}, "Set ANTHROPIC_API_KEY"),
        ("chat", {}, "Set OPENAI_API_KEY"),
        ("chat", {"api_key_env": "NOT_SET"}, "NOT_SET is not set"),
        ("chat", {"api_key_env": KEY}, "the variable that was named is not set"),
        ("converse", {}, "Give `region`"),
        ("invoke", {"region": "eu-west-1"}, "no AWS credentials"),
        ("converse", {"region": "eu-west-1", "aws_profile": "nobody"}, "nobody"),
        ("litellm", {}, "Set OPENAI_API_KEY"),
        ("litellm:bedrock/amazon.nova-pro-v1:0", {}, "Give `region`"),
        ("litellm:nonsense", {}, "<provider>/<model>"),
    ],
)
def test_the_check_says_what_is_missing(monkeypatch, tmp_path, wire, options, advice):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(FatalError, match=advice):
        asyncio.run(model_of(wire, **options).check())


@pytest.mark.parametrize(
    ("wire", "extra"), [("messages", "anthropic"), ("chat", "openai"), ("converse", "boto3"), ("litellm", "litellm")]
)
def test_a_missing_library_names_its_install_command(monkeypatch, wire, extra):
    monkeypatch.setitem(sys.modules, extra, None)
    monkeypatch.delitem(sys.modules, "sandtable_adapters.models.transports.aws", raising=False)
    with pytest.raises(FatalError, match=rf'pip install .*"{extra}\b'):
        asyncio.run(model_of(wire, region="eu-west-1").check())


@pytest.mark.slow
def test_making_a_model_imports_no_sdk():
    program = """
import sys
from sandtable_adapters import models
from sandtable_engine.models import ModelOptions
for name in models.__all__:
    getattr(models, name)("bedrock/m", ModelOptions(provider="bedrock")).identity
print([name for name in ("anthropic", "openai", "botocore", "litellm", "aiohttp") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_bare_claude_takes_its_model_and_effort_from_its_role(cli, fake):
    fake.script = lambda asked: "Hello." if asked.tools else HANG_UP
    ran = run_shop(cli, agent="claude", user="claude")
    asked = [(request.model, request.body["output_config"]["effort"]) for request in fake.requests]
    assert asked == [("claude-sonnet-5-5", "low"), ("claude-opus-5-5", "medium")]
    assert "cache_control" in fake.requests[1].body and "cache_control" in fake.requests[1].body["system"][0]
    assert ran.results["usage"]["costUsd"] == pytest.approx((100 * 2 + 20 * 10 + 100 * 4 + 20 * 20) / 1e6)


def test_the_region_is_the_flag_then_the_environment_then_the_profile(monkeypatch, tmp_path):
    Path(tmp_path, "config").write_text("[default]\nregion = us-west-2\n[profile work]\nregion = ap-northeast-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert model_of("invoke").identity == {"provider": "bedrock", "effort": "medium", "region": "us-west-2"}
    assert model_of("invoke", aws_profile="work").name == "jp.anthropic.claude-opus-5-5"
    for variable, region in [("AWS_DEFAULT_REGION", "eu-west-2"), ("AWS_REGION", "eu-west-3")]:
        monkeypatch.setenv(variable, region)
        assert model_of("converse", aws_profile="work").identity == {"region": region}
    assert model_of("converse", region="sa-east-1").identity == {"region": "sa-east-1"}
    with pytest.raises(SandtableError, match="not an AWS region"):
        model_of("converse", region="eu/west")


@pytest.mark.parametrize(("name", "path"), [("gpt-6.2-sol", "/responses"), ("gpt-4o", "/chat/completions")])
def test_on_openais_own_host_the_name_picks_the_api(name, path):
    assert model_of(f"openai:{name}").format.path == path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wire", "setting", "complaint"),
    [
        ("chat", "max_completion_tokens", "Unrecognized argument: max_completion_tokens"),
        ("messages", "output_config", "This model does not support the effort parameter."),
        ("invoke", "cache_control", "cache_control: Extra inputs are not permitted"),
    ],
)
def test_a_setting_of_our_own_that_the_endpoint_refuses_is_given_up(fake, wire, setting, complaint):
    fake.script = lambda asked: Failure("invalid", message=complaint) if setting in asked.body else "Fine."
    model = model_of(wire)
    for _ in range(2):
        assert answer_of(model, Request("", [UserText("Hi.")], max_tokens=50)).text == "Fine."
    assert len(fake.requests) == 3


def test_an_effort_that_the_user_chose_is_never_given_up(fake):
    fake.script = lambda asked: Failure("invalid", message="This model does not support effort max.")
    with pytest.raises(PlayError, match="effort max"):
        answer_of(model_of("messages", effort="max"))


@pytest.mark.parametrize("wire", MODELS)
def test_a_structured_answer_is_asked_for_by_schema(fake, wire):
    fake.script = lambda asked: {"n": 3}
    request = Request("Count.", [UserText("a b c")], TOOLS if wire == "responses" else (), schema=SCHEMA)
    assert answer_of(model_of(wire), request, ask_json) == {"n": 3}
    assert fake.requests[0].schema == SCHEMA


def test_a_server_that_takes_no_schema_gets_it_in_the_prompt(fake):
    fake.script = in_order(Failure("invalid", message="response_format is unavailable"), '```json\n{"n": 3}\n```')
    assert answer_of(model_of("chat"), Request("Count.", [UserText("a b c")], schema=SCHEMA), ask_json) == {"n": 3}
    assert '"required":["n"]' in fake.requests[1].system


@pytest.mark.slow
@pytest.mark.parametrize("wire", MODELS)
def test_an_answer_that_never_comes_times_out(fake, wire):
    fake.script = lambda asked: asyncio.sleep(60)
    with pytest.raises(PlayError, match=r"timed out after 0\.05 s"):
        answer_of(model_of(wire, timeout=0.05))


@pytest.mark.parametrize("wire", ["messages", "converse", "chat", "litellm"])
def test_a_closed_port_is_named(wire, impatient):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(PlayError, match=f"at {url} could not be reached"):
            answer_of(model_of(wire, base_url=url, region="eu-west-1"))


def test_a_key_that_litellm_cannot_find_stops_the_run(fake, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_API_BASE", fake.url)
    with pytest.raises(FatalError, match="has no key"):
        answer_of(model_of("litellm:anthropic/claude-opus-5-5"))


def test_an_error_sent_with_status_200_is_an_error(fake):
    fake.script = in_order(web.json_response({"error": {"code": 429, "message": "Slow down."}}), Answer("Fine."))
    assert answer_of(model_of("chat")).text == "Fine."


texts = st.text(st.sampled_from(" \na\x00\ud800"), max_size=3)
turns = st.lists(st.tuples(st.sampled_from(["user", "assistant", "reply", "calls"]), texts), max_size=6)


@pytest.mark.parametrize("wire", ["messages", "converse", "chat", "responses"])
def test_any_history_is_mended_into_one_that_the_provider_takes(fake, wire):
    model = model_of(wire)

    @hypothesis_settings(max_examples=40)
    @given(turns)
    def taken(history):
        messages = []
        for at, (kind, text) in enumerate([*history, ("user", "")]):
            if kind == "calls":
                messages += [Reply(text.strip(), [ToolRequest(f"c{at}", text, text)])]
                messages += [ToolOutputs([ToolOutput(f"c{at}", text)])]
            else:
                messages.append({"user": UserText, "assistant": AssistantText, "reply": Reply}[kind](text))
        assert runner.run(ask(model, Request(" ", messages, TOOLS), lambda *_: None)).text == "Hello."

    with asyncio.Runner() as runner:
        taken()
        runner.run(model.aclose())
