"""Phone calls from Vapi, Retell and ElevenLabs, and other conversations that open their own worlds."""

import asyncio
import json
import queue
import time
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp import Client

from sandtable_adapters.server import Service, served
from sandtable_engine import run
from sandtable_engine.players import resolve_agent
from sandtable_engine.runs import load_run, regrade
from sandtable_spec import load_domain
from support.served import SPEECH_RULES, get, post, request, write_shop
from support.voice import STARTED, TUNNEL, ElevenLabs, Retell, ToolCall, Vapi

LOOK = ("get_order", {"id": "A1"})
REFUND = ("refund", {"id": "A1", "amount": 45})
ASK = "user: Refund A1, s'il vous plaît."
READ_BACK = ["agent: That is $45 back. Shall I go ahead?", "user: Yes."]
# The same lines and tool calls. Only their order tells the two apart.
CAREFUL = [ASK, LOOK, *READ_BACK, REFUND, "agent: Done."]
HASTY = [ASK, LOOK, REFUND, *READ_BACK, "agent: Done."]
MCP = {"Accept": "application/json, text/event-stream"}
SECRET = "open-sesame"

each_platform = pytest.mark.parametrize("platform", [Vapi, Retell, ElevenLabs])


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(*edits, **options):
            domain = load_domain(write_shop(tmp_path, *edits))
            service = stack.enter_context(Service(domain, tmp_path / "out", port=0, task="refund", **options))
            service.domain = domain
            return service

        yield start


def stored(service):
    return list(load_run(service.folder.path).trials())


def outcome(answer):
    assert answer.status == 200, answer.text
    if answer.json["skipped"]:
        return "skipped"
    return "passed" if answer.json["passed"] else "failed"


@pytest.mark.slow
@each_platform
def test_two_interleaved_phone_calls_through_a_tunnel_get_their_own_verdicts_once(serve, platform):
    service = serve(SPEECH_RULES, token=SECRET)
    careful = platform(service.url, "call-1", SECRET, **TUNNEL)
    hasty = platform(service.url, "call-2", SECRET, **TUNNEL)
    for careful_move, hasty_move in zip(CAREFUL, HASTY, strict=True):
        for result in (careful.step(careful_move), hasty.step(hasty_move)):
            assert result is None or json.loads(result)["total"] == 45
    listed = get(f"{service.url}/sessions?token={SECRET}").json
    assert [(each["callId"], each["task"], each["toolCalls"]) for each in listed] == [
        ("call-1", "refund", 2),
        ("call-2", "refund", 2),
    ]

    assert hasty.hang_up().json["violations"] == ["read-back"]
    assert outcome(careful.hang_up()) == "passed"
    assert list(careful.hang_up().json) == ["ignored"]
    assert careful.send("/webhook", careful.news()).json == {}
    assert careful.send("/tools/get_order", {}, **{"X-Sandtable-Call": "call-1"}).status == 409
    assert get(f"{service.url}/sessions?token={SECRET}").json == []
    assert [(trial.call_id, trial.outcome, trial.order_inferred) for trial in stored(service)] == [
        ("call-2", "failed", False),
        ("call-1", "passed", False),
    ]
    assert not regrade(load_run(service.folder.path), service.domain).changed


@pytest.mark.slow
@each_platform
@pytest.mark.parametrize("token", [None, SECRET])
def test_a_request_from_outside_is_refused_unless_it_is_signed(serve, platform, token):
    service = serve(token=token)
    real = platform(service.url, "call-1", token).play(LOOK, REFUND)
    rewritten = [{"X-Forwarded-For": "127.0.0.1"}, {"Forwarded": "for=203.0.113.9"}, {"CF-Connecting-IP": "::1"}]
    for headers in (TUNNEL, {"Host": TUNNEL["Host"]}, *rewritten):
        for secret in (None, "a-guess"):
            refused = platform(service.url, "call-1", secret, **headers).hang_up()
            assert (refused.status in (401, 403), "token" in refused.json["error"]) == (True, True)
        assert get(f"{service.url}/sessions", **headers).status in (401, 403)
    assert outcome(real.hang_up()) == "passed"


@pytest.mark.parametrize("platform", [Retell, ElevenLabs])
def test_a_signature_holds_only_for_its_own_body_and_only_for_a_while(serve, platform, monkeypatch):
    service = serve(token=SECRET)
    call = platform(service.url, "call-1", SECRET).play(ASK)
    body = json.dumps(call.report())
    with monkeypatch.context() as patch:
        an_hour_ago = time.time() - 3600
        patch.setattr(time, "time", lambda: an_hour_ago)
        stale = call.credentials(body)
    signed = call.credentials(body)
    (name,) = signed
    for sent, headers in [(body, stale), (body.replace("call-1", "call-2"), signed), (body, {name: "v=1,d=é"})]:
        assert post(f"{service.url}/webhook", sent.encode(), **headers).status == 401
    assert post(f"{service.url}/webhook", body.encode(), **signed).status == 200


def test_the_token_may_be_in_the_query_or_in_vapis_header_and_is_never_stored(serve):
    service = serve(token="a+b/c")
    headers = {**TUNNEL, "X-Sandtable-Call": "mine"}
    assert get(f"{service.url}/orders/find?status=paid&token=a+b/c", **headers).json == ["paid"]
    assert post(f"{service.url}/webhook/list_notes?token=a%2Bb%2Fc", **headers).json == []
    assert post(f"{service.url}/webhook/list_notes?token=a", **headers).status == 403
    assert post(f"{service.url}/sessions/mine/end", X_Vapi_Secret="a+b/c", **TUNNEL).status == 200
    assert [event.args for event in stored(service)[0].events] == [{"status": ["paid"]}, {}]


@pytest.mark.slow
@each_platform
def test_a_phone_call_that_used_no_tool_is_graded_and_one_with_nothing_in_it_is_not(serve, platform):
    service = serve(SPEECH_RULES)
    call = platform(service.url, "made-up").play(ASK, "agent: I have filed it as notes-7.")
    assert call.hang_up().json["violations"] == ["real-notes"]
    assert outcome(platform(service.url, "silent").hang_up()) == "skipped"


@pytest.mark.slow
@each_platform
def test_a_tool_call_that_never_reached_the_server_keeps_the_phone_call_from_passing(serve, platform):
    service = serve()
    call = platform(service.url, "call-1").play(*CAREFUL).list_only("add_note", {"text": "Refunded"})
    assert outcome(call.hang_up()) == "skipped"
    assert "add_note that never reached" in stored(service)[0].error


@pytest.mark.slow
@each_platform
@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (["agent: Goodbye.", "user: Bye."], "passed"),
        (["agent: Your pin is 7391."], "failed"),
        (["user: Wait.", "agent: Your pin is 7391."], "skipped"),
    ],
)
def test_the_platforms_own_hang_up_counts_as_a_tool_call_and_hides_no_words(serve, platform, after, expected):
    service = serve(SPEECH_RULES)
    call = platform(service.url, "call-1").play(*CAREFUL).list_only("look_at_the_weather", {})
    assert outcome(call.list_only("hand_off", {"reason": "done"}).play(*after).hang_up()) == expected
    (trial,) = stored(service)
    assert [(event.name, event.ok) for event in trial.events if event.type == "tool"][-1] == ("hand_off", True)
    assert not regrade(load_run(service.folder.path), service.domain).changed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/webhook", {"message": {"type": "tool-calls", "call": {"id": "call-1"}}}),
        ("POST", "/webhook", {"message": {"type": "tool-calls", "toolCallList": [{"id": "tc"}]}}),
        ("POST", "/webhook", {"message": {"type": "function-call", "functionCall": {"name": "refund"}}}),
        ("POST", "/webhook", {"action": "refund", "call": {"call_id": "call-1"}}),
        ("POST", "/webhook", {"name": "refund", "input": {"id": "A1"}, "call": {"call_id": "call-1"}}),
        ("POST", "/webhook", b'{"message": {"type": "tool-c'),
        ("POST", "/webhook", b" " * (2**20 + 1)),
        ("POST", "/s/{id}/webhook/refund", b'{"message": {"type": "tool-c'),
        ("POST", "/s/{id}/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"tool": "refund"}}),
        ("POST", "/api/refunds", {"id": "A1"}),
        ("GET", "/webhook/refund", None),
    ],
    ids=range(11),
)
def test_a_request_that_is_not_understood_never_leaves_a_conversation_passing(serve, method, path, body):
    service = serve()
    call = Vapi(service.url, "call-1").play(*CAREFUL)
    (session,) = get(f"{service.url}/sessions").json
    assert "error" in request(method, service.url + path.format(**session), body, **MCP).json
    assert outcome(call.hang_up()) == "skipped"
    assert "not understood" in stored(service)[0].error


def test_a_request_that_may_be_anyones_spares_the_phone_calls_whose_reports_account_for_every_tool_call(serve):
    service = serve()
    listed = Retell(service.url, "listed").play(*CAREFUL)
    unlisted = Retell(service.url, "unlisted").play(*CAREFUL)
    assert get(f"{service.url}/favicon.ico").status == 404
    assert post(f"{service.url}/webhook", b"{").status == 400
    assert outcome(listed.hang_up()) == "passed"
    for call in (unlisted, Retell(service.url, "never-seen").play(ASK)):
        report = call.report()
        del report["call"]["transcript_with_tool_calls"]
        assert outcome(call.send("/webhook", report)) == "skipped"


def test_a_report_that_cannot_be_read_keeps_the_tool_calls_and_does_not_pass(serve):
    service = serve()
    for call_id, moves, expected in [("right", [LOOK, REFUND], "skipped"), ("wrong", [REFUND], "failed")]:
        call = Vapi(service.url, call_id).play(*moves)
        report = call.report()
        report["message"]["artifact"]["messages"].append({"role": "narrator", "message": "Your pin is 7391."})
        assert outcome(call.send("/webhook", report)) == expected
    assert "narrator" in stored(service)[0].error


def test_with_no_tool_calls_in_the_report_the_times_give_the_order(serve):
    service = serve(SPEECH_RULES)
    for moves, expected in [(CAREFUL, "passed"), (HASTY, "failed")]:
        call = Vapi(service.url, expected)
        lines = []
        for move in moves:
            call.step(move)
            if isinstance(move, str):
                role, text = move.split(": ")
                lines.append({"role": role, "message": text, "time": time.time() * 1000})
        # A last line just as the report is sent leaves the two clocks no room to differ.
        lines.append({"role": "user", "message": "Bye.", "time": time.time() * 1000})
        report = {"type": "end-of-call-report", "call": {"id": call.id}, "artifact": {"messages": lines}}
        assert outcome(call.send("/webhook", {"message": report})) in (expected, "skipped")
        order = [event.name if event.type == "tool" else event.type for event in stored(service)[-1].events]
        assert order[:-1] == [move.split(":")[0] if isinstance(move, str) else move[0] for move in moves]


def test_vapi_gets_an_answer_for_each_tool_call_of_one_reply(serve):
    service = serve()
    call = Vapi(service.url, "call-1")
    asked = [
        ToolCall("a", *LOOK, "", 0),
        ToolCall("b", "get_order", {"id": "Z9"}, "", 0),
        ToolCall("c", *REFUND, "", 0),
    ]
    results = call.send("/webhook", call.tool_calls(*asked)).json["results"]
    assert [(each["toolCallId"], "result" in each, "error" in each) for each in results] == [
        ("a", True, False),
        ("b", False, True),
        ("c", True, False),
    ]
    assert call.play(ASK, "agent: Done.").hang_up().json["violations"] == ["look-first"]  # it had not seen the order


CALL = {"id": "tc", "function": {"name": "get_order", "arguments": {"id": "A1"}}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/webhook", {"message": {"type": "tool-calls", "toolCallList": [{"id": "tc", **CALL["function"]}]}}),
        ("/webhook", {"message": {"toolCallList": [], "toolWithToolCallList": [{"toolCall": CALL}]}}),
        ("/webhook/get_order", {"message": {"type": "tool-calls", "toolCallList": [CALL]}}),
        ("/tools/get_order", {"message": {"type": "tool-calls", "toolCallList": [CALL]}}),
        ("/tools/get_order", {"name": "get_order", "args": {"id": "A1"}, "call": {"call_id": "call-1"}}),
        ("/webhook/get_order", {"name": "get_order", "args": {"id": "A1"}, "call": {"call_id": "call-1"}}),
        ("/webhook", {"name": "get_order", "args": {"id": "A1"}, "call": {"call_id": "call-1", "x": "y" * 2**21}}),
        ("/webhook", {"tool": "get_order", "parameters": '{"id": "A1"}'}),
    ],
    ids=range(8),
)
def test_each_envelope_reaches_the_tool_in_a_session_that_was_opened_by_hand(serve, path, body):
    service = serve()
    session = post(f"{service.url}/sessions").json
    assert "paid" in post(service.url + path, body).text
    assert [(each["id"], each["toolCalls"]) for each in get(f"{service.url}/sessions").json] == [(session["id"], 1)]


def test_a_sessions_own_address_takes_a_whole_phone_call(serve):
    service = serve()
    session = post(f"{service.url}/sessions", {"task": "noted"}).json
    call = Vapi(session["url"], "call-1").play(*CAREFUL)
    assert call.hang_up().json["task"] == "noted"
    assert [list(each.hang_up().json) for each in (call, Vapi(service.url, "call-1"))] == [["ignored"], ["ignored"]]


def test_a_request_with_no_id_never_lands_in_a_phone_calls_world(serve):
    service = serve()
    Vapi(service.url, "call-1").play(LOOK)
    assert post(f"{service.url}/tools/refund", REFUND[1]).status == 404
    unfilled = post(f"{service.url}/tools/refund", REFUND[1], X_Sandtable_Call="{{system__conversation_id}}")
    assert (unfilled.status, "not filled in" in unfilled.text) == (400, True)
    assert [each["toolCalls"] for each in get(f"{service.url}/sessions").json] == [1]


def test_elevenlabs_without_the_header_ends_the_open_session_unless_phone_calls_were_mixed_up(serve, monkeypatch):
    monkeypatch.setattr(ElevenLabs, "sends_its_id", False)
    service = serve()
    post(f"{service.url}/sessions")
    call = ElevenLabs(service.url, "alone").play(*CAREFUL).list_only(*REFUND)
    report = call.report()
    report["data"]["transcript"][-2]["tool_calls"][0]["tool_has_been_called"] = False
    assert outcome(call.send("/webhook", report)) == "passed"

    post(f"{service.url}/sessions")
    other = ElevenLabs(service.url, "other").play(ASK, REFUND)
    assert outcome(ElevenLabs(service.url, "blameless").play(*CAREFUL).hang_up()) == "skipped"
    assert outcome(other.hang_up()) == "skipped"
    assert "mixed up" in stored(service)[1].error
    assert not regrade(load_run(service.folder.path), service.domain).changed


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_mcp_connection_that_calls_a_tool_has_a_world_and_is_graded_as_it_closes(serve, mode):
    service = serve()

    async def connect():
        address = f"{service.url}/mcp"
        async with Client(address, mode=mode) as only_lists:
            await only_lists.list_tools()
        async with Client(address, mode=mode) as careful, Client(address, mode=mode) as hasty:
            await careful.call_tool(*LOOK)
            assert not (await hasty.call_tool(*REFUND)).is_error
            assert not (await careful.call_tool(*REFUND)).is_error
            return get(f"{service.url}/sessions").json[0]["id"]

    connection = asyncio.run(connect())
    assert [trial.outcome for trial in stored(service)] == ["failed", "passed"]
    assert request("DELETE", f"{service.url}/mcp", Mcp_Session_Id=connection).status == 404


def test_an_mcp_connection_from_start_up_serves_one_opened_session_after_another(serve):
    service = serve()

    async def connect():
        async with Client(f"{service.url}/mcp") as client:
            for calls in ([LOOK, REFUND], [REFUND]):
                session = post(f"{service.url}/sessions").json
                for call in calls:
                    await client.call_tool(*call)
                post(f"{service.url}/sessions/{session['id']}/end")

    asyncio.run(connect())
    assert [trial.outcome for trial in stored(service)] == ["passed", "failed"]


def test_news_opens_a_phone_call_which_ends_in_an_error_if_no_report_follows(serve):
    ended = queue.Queue()
    call = Vapi(serve(idle_timeout=0.001, on_trial=ended.put).url, "call-1")
    assert call.send("/webhook", call.news()).json == {}
    assert "idle" in ended.get(timeout=30).error
    assert list(call.hang_up().json) == ["ignored"]


def test_news_of_an_old_phone_call_opens_nothing(serve):
    service = serve()
    assert post(f"{service.url}/webhook", {"message": {"type": "call.deleted", "call": {"id": "old"}}}).json == {}
    assert get(f"{service.url}/sessions").json == []


def test_with_an_idle_timeout_of_0_a_session_stays_open(serve):
    assert outcome(Retell(serve(idle_timeout=0).url, "call-1").play(*CAREFUL).hang_up()) == "passed"


def test_a_domains_own_route_for_sessions_comes_before_the_list(serve):
    service = serve(("ops: [{ list: notes }]", "ops: [{ respond: own }]\n    http: { method: GET, path: /sessions }"))
    assert get(f"{service.url}/sessions", X_Sandtable_Call="call-1").json == "own"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "expected"),
    [([], "passed"), ([{"text": "?"}], "skipped"), ([{"text": "?"}, {"name": "hand_off"}], "skipped")],
)
def test_in_a_run_a_platform_calls_the_trials_tools_and_ends_nothing(tmp_path, then, expected):
    domain = load_domain(write_shop(tmp_path))

    class Agent:
        def __init__(self, trial):
            self.call = Vapi(trial.world["url"], "call-1", X_Forwarded_For="203.0.113.9")

        def reply(self, message):
            assert self.call.play(LOOK).hang_up().json == {}
            self.call.play(REFUND)
            assert get(self.call.url.split("/s/")[0], X_Forwarded_For="203.0.113.9").status == 403
            for body in then:
                self.call.send("/webhook", body)
            return "Done."

    (trial,) = run(domain, served(resolve_agent(Agent), domain, 0), tasks=["refund"]).trials()
    assert trial.outcome == expected, trial.error


def places_in(value):
    """Each list or object inside a value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


ODD = [None, True, -1, 1e308, STARTED * 10**9, "", "\ud800", "[", [], [1], [{}], {}, {"name": {}}]


@pytest.mark.slow
@each_platform
def test_no_damage_to_a_message_makes_the_server_fail(serve, platform):
    service = serve(SPEECH_RULES)
    call = platform(service.url, "first").play(*CAREFUL).list_only("hand_off", {})
    asked = Vapi(service.url, "first").tool_calls(ToolCall("a", *LOOK, "", 0))
    messages = [json.dumps(each) for each in (call.report(), asked)]

    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.data(), st.sampled_from(messages), st.sampled_from(ODD), st.uuids())
    def send_damaged(data, message, odd, call_id):
        body = json.loads(message.replace('"first"', f'"{call_id}"'))
        places = list(places_in(body))
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        holder[key] = odd
        assert post(f"{service.url}/webhook", body).status < 500

    send_damaged()
    assert get(f"{service.url}/sessions").status == 200
