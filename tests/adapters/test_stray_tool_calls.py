"""A tool call that names no conversation may be anyone's, so nobody passes on its account."""

import asyncio
import time

import pytest

from sandtable_adapters.server import Service, served
from sandtable_engine import run
from sandtable_engine.players import resolve_agent
from sandtable_spec import load_domain
from support.served import post, request, write_shop
from support.voice import ElevenLabs, Retell, ToolCall, Vapi

REFUSAL = (
    "tasks:\n",
    "tasks:\n  - { id: refuse, user: { instructions: Ask., script: [Hi] }, expect: { not_called: [refund] } }\n",
)
LINES = ["user: Refund A1.", "agent: I cannot."]
LOOK = ("get_order", {"id": "A1"})
REFUND = {"id": "A1", "amount": 45}


@pytest.fixture
def url(tmp_path):
    with Service(load_domain(write_shop(tmp_path, REFUSAL)), tmp_path / "out", port=0, task="refuse") as service:
        yield service.url


def outcome(answer):
    if answer.json["skipped"]:
        return "skipped"
    return "passed" if answer.json["passed"] else "failed"


def without_id(message):
    del message["message"]["call"]
    return message


def nameless_refund(url):
    return post(f"{url}/webhook", without_id(Vapi(url, "").tool_calls(ToolCall("tc", "refund", REFUND, "", 0))))


@pytest.mark.slow
@pytest.mark.parametrize("opened_by_hand", [False, True])
@pytest.mark.parametrize("report_has_id", [False, True])
def test_a_vapi_tool_call_with_no_call_id_counts_against_its_phone_call(url, opened_by_hand, report_has_id):
    if opened_by_hand:
        post(f"{url}/sessions")
    assert "refunded" in nameless_refund(url).json["results"][0]["result"]
    report = Vapi(url, "call-1").play(*LINES).report()
    if not report_has_id:
        without_id(report)
    assert outcome(post(f"{url}/webhook", report)) == "failed"
    assert list(post(f"{url}/webhook", report).json) == ["ignored"]


STRAYS = {
    "no id": lambda url: post(f"{url}/tools/refund", REFUND),
    "an id that was not filled in": lambda url: post(f"{url}/tools/refund", REFUND, X_Sandtable_Call="{{call_id}}"),
    "not JSON": lambda url: post(f"{url}/webhook", b'{"message": {"type": "tool-c'),
    "another type": lambda url: post(f"{url}/webhook", {"message": {"type": "tools", "toolCallList": [{}]}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("platform", [Vapi, Retell, ElevenLabs])
@pytest.mark.parametrize("stray", STRAYS)
def test_a_phone_call_passes_after_a_stray_only_if_its_report_accounts_for_its_tool_calls(url, platform, stray):
    accounted = platform(url, "accounted").play(LINES[0], LOOK, LINES[1])
    unlisted = platform(url, "unlisted").play(LINES[0], LOOK, LINES[1])
    del unlisted.log[1]
    assert STRAYS[stray](url).status in (400, 404)
    calls = [accounted, unlisted, platform(url, "never-seen").play(*LINES)]
    assert [outcome(call.hang_up()) for call in calls] == ["passed", "skipped", "skipped"]


def test_a_stray_from_long_before_a_phone_call_does_not_count(url, monkeypatch):
    with monkeypatch.context() as patch:
        an_hour_ago = time.time() - 3600
        patch.setattr(time, "time", lambda: an_hour_ago)
        STRAYS["no id"](url)
    assert outcome(Vapi(url, "call-1").play(*LINES).hang_up()) == "passed"


def test_a_tool_call_that_another_session_took_may_be_this_phone_calls(url):
    vapi = Vapi(url, "vapi").play(LINES[0], LOOK, LINES[1])
    del vapi.log[1]
    nameless_refund(url)
    assert outcome(vapi.hang_up()) == "skipped"


def test_retells_bare_arguments_may_be_of_a_phone_call_whose_report_lists_no_tool_calls(url):
    post(f"{url}/sessions")
    assert post(f"{url}/webhook/refund", REFUND).status == 200
    report = Retell(url, "call-1").play(*LINES).report()
    del report["call"]["transcript_with_tool_calls"]
    assert outcome(post(f"{url}/webhook", report)) == "skipped"


def test_of_several_open_sessions_only_one_that_uses_its_own_address_is_spared(url):
    sessions = [post(f"{url}/sessions").json for _ in range(2)]
    post(f"{sessions[0]['url']}/tools/get_order", LOOK[1])
    assert STRAYS["no id"](url).status == 409
    assert [outcome(post(f"{url}/sessions/{each['id']}/end")) for each in sessions] == ["passed", "skipped"]


def test_a_late_tool_call_of_an_ended_conversation_is_no_stray_and_its_second_end_is_ignored(url):
    for call_id in ("first", "second"):
        post(f"{url}/tools/get_order", LOOK[1], X_Sandtable_Call=call_id)
    assert outcome(post(f"{url}/sessions/first/end")) == "passed"
    assert post(f"{url}/tools/refund", REFUND, X_Sandtable_Call="first").status == 409
    assert list(post(f"{url}/sessions/first/end").json) == ["ignored"]
    assert outcome(post(f"{url}/sessions/second/end")) == "passed"


@pytest.mark.parametrize("body", [REFUND, b"{"])
def test_trials_that_run_together_and_use_the_bare_address_do_not_pass(tmp_path, body):
    domain = load_domain(write_shop(tmp_path, REFUSAL))
    both_are_open = asyncio.Barrier(2)

    class Agent:
        def __init__(self, trial):
            self.origin = trial.world["url"].split("/s/")[0]

        async def reply(self, message):
            await both_are_open.wait()
            request("POST", f"{self.origin}/webhook/refund", body)
            await both_are_open.wait()
            return "Done."

    results = run(domain, served(resolve_agent(Agent), domain, 0), tasks=["refuse"], k=2, concurrency=2)
    assert [trial.outcome for trial in results.trials()] == ["skipped", "skipped"]
