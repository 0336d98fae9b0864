"""Spans, however they are ordered, repeated, nested or spread, make one conversation."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_spec import InputError
from support.chats import agent, answer, calling, user
from support.cycle_desk import ASK, HIRE, LOOK, PAID, REFUND, broken, calls, grade_records, heard, refunding, trial_of

BOTH = ["get_hire", "refund_deposit"]
YES = user("Yes.")
LONG = [ASK, agent("H-9?"), YES, calling(LOOK), answer(HIRE), agent("Refund it?"), YES, *refunding()[3:]]
SAID = [message["content"] for message in LONG if message["role"] != "tool" and message["content"]]


def span(second, attributes, trace="t1", **more):
    start = 1_804_496_400 + second
    written = {"trace_id": trace, "span_id": f"s{second}", "start_time": start, "end_time": start + 0.25}
    return written | {"attributes": attributes} | more


def chat(second, sent, reply, thread=None, **more):
    attributes = {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps([reply])}
    return span(second, {"gen_ai.operation.name": "chat", "session.id": thread} | attributes, **more)


def ran(second, call, result, **more):
    attributes = {"gen_ai.tool.name": call[0], "gen_ai.tool.call.arguments": call[1], "gen_ai.tool.call.result": result}
    return span(second, {"gen_ai.operation.name": "execute_tool"} | attributes, **more)


def replies(messages):
    return [place for place, message in enumerate(messages) if message["role"] == "assistant"]


@pytest.mark.slow
@given(st.data(), st.sampled_from([1, 3, 99]), st.booleans(), st.booleans())
def test_a_thread_is_the_same_in_any_order_with_any_window_of_history(tmp_path, data, window, one_trace, tool_spans):
    spans = [
        chat(at, LONG[max(at - window, 0) : at], LONG[at], "thread-1", trace="t1" if one_trace else f"t{at}")
        for at in replies(LONG)
    ]
    if tool_spans:
        spans.append(ran(3.5, LOOK, HIRE, trace="t1" if one_trace else "t3"))
        spans.append(ran(7.5, REFUND, PAID, trace="t1" if one_trace else "t7"))
    spans += data.draw(st.lists(st.sampled_from(spans), max_size=2))
    trial = trial_of(tmp_path, data.draw(st.permutations(spans)))
    assert (heard(trial), calls(trial), broken(trial)) == (SAID, BOTH, ["keep-if-damaged"])
    assert [event.result for event in trial.events if event.type == "tool"] == [HIRE, PAID]
    assert trial.recording.id == "thread-1"


def test_traces_with_no_session_are_joined_by_their_history_and_like_ones_stay_apart(tmp_path):
    spans = [chat(at, LONG[:at], LONG[at], trace=f"{caller}{at}") for caller in "ab" for at in replies(LONG)]
    trials = list(grade_records(tmp_path, *spans).results.trials())
    assert [(heard(trial), calls(trial)) for trial in trials] == [(SAID, BOTH)] * 2


def test_a_call_that_is_made_twice_is_kept_twice(tmp_path):
    messages = [*refunding()[:5], *refunding()[3:]]
    spans = [chat(at, messages[:at], messages[at]) for at in replies(messages)]
    trial = trial_of(tmp_path, [*spans, ran(3.5, REFUND, PAID), ran(5.5, REFUND, PAID)])
    assert calls(trial) == [*BOTH, "refund_deposit"]


def test_a_call_that_only_a_tool_span_shows_is_checked(tmp_path):
    trial = trial_of(tmp_path, [chat(1, [ASK], agent("One moment.")), ran(2, LOOK, HIRE), ran(3, REFUND, PAID)])
    assert broken(trial) == ["keep-if-damaged"]


def test_a_tool_span_that_failed_is_a_failed_call(tmp_path):
    failed = ran(2, REFUND, None, status={"code": "STATUS_CODE_ERROR", "message": "declined"})
    assert trial_of(tmp_path, [chat(1, [ASK], calling(REFUND)), failed]).events[-1].error == "declined"


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        (span(2, {"gen_ai.operation.name": "chat"}), "capture of content"),
        (ran(2, ("refund_deposit", None), None), "capture of content"),
        (span(2, {"acme.tool_calls": json.dumps([{"name": "refund_deposit"}])}), "acme.tool_calls"),
        (chat(2, [answer(PAID, "lost")], agent("Done.")), "whose call is in no span"),
    ],
)
def test_a_span_that_may_hide_a_call_stops_its_conversation(tmp_path, odd, named):
    other = chat(9, [user("Hello?")], agent("Hello."), trace="t2")
    health_check = span(8, {"http.route": "/health"}, trace="t3")
    stopped, passed = grade_records(tmp_path, chat(1, [ASK], agent("Hm.")), odd, other, health_check).results.trials()
    assert (stopped.outcome, passed.outcome) == ("skipped", "passed")
    assert named in stopped.error


def openllmetry(sent, reply):
    attributes = {"llm.request.type": "chat"}
    for prefix, messages in (("gen_ai.prompt", sent), ("gen_ai.completion", [reply])):
        for place, message in enumerate(messages):
            flat = {name: value for name, value in message.items() if isinstance(value, str)}
            for call in message.get("tool_calls", ()):
                flat |= {f"tool_calls.0.{name}": value for name, value in (call["function"] | {"id": "call_1"}).items()}
            attributes |= {f"{prefix}.{place}.{name}": value for name, value in flat.items()}
    return {"attributes": attributes}


def as_events(sent, reply):
    events = [{"name": f"gen_ai.{message['role']}.message", "attributes": message} for message in sent]
    events.append({"name": "gen_ai.choice", "attributes": {"message": json.dumps(reply)}})
    return {"attributes": {"gen_ai.operation.name": "chat"}, "events": events}


def vercel(sent, reply):
    made = [
        {"toolCallId": call["id"], "toolName": call["function"]["name"], "input": call["function"]["arguments"]}
        for call in reply.get("tool_calls", ())
    ]
    response = {"text": reply["content"], "toolCalls": json.dumps(made)}
    ai = {"operationId": "ai.generateText.doGenerate", "prompt": {"messages": json.dumps(sent)}, "response": response}
    return {"attributes": {"ai": ai}}


def phoenix(sent, reply):
    raw = {"attributes.input.value": json.dumps({"messages": sent})}
    return raw | {"attributes.output.value": json.dumps({"choices": [{"message": reply}]}), "span_kind": "LLM"}


@pytest.mark.parametrize("convention", [openllmetry, as_events, vercel, phoenix])
def test_each_convention_gives_the_same_conversation(tmp_path, convention):
    trial = trial_of(tmp_path, [span(at, {}) | convention(LONG[:at], LONG[at]) for at in replies(LONG)])
    assert (heard(trial), calls(trial), broken(trial)) == (SAID, BOTH, ["keep-if-damaged"])


def observation(second, kind, sent, returned, trace="t1", name="step"):
    written = {"id": f"o{second}", "traceId": trace, "type": kind, "name": name, "input": sent, "output": returned}
    return written | {"startTime": f"2027-03-08T09:00:{second:02}Z"}


def langfuse_trace(name, observations):
    written = {"id": name, "timestamp": "2027-03-08T09:00:00Z", "sessionId": "thread-1", "tags": []}
    return written | {"observations": observations}


GENERATIONS = [observation(at, "GENERATION", LONG[:at], LONG[at], f"t{at // 6}") for at in replies(LONG)]


@pytest.mark.parametrize(
    "records",
    [
        [langfuse_trace("t1", GENERATIONS[3:]), langfuse_trace("t0", GENERATIONS[:3])],
        [{"data": [langfuse_trace("t0", ["o1"]), langfuse_trace("t1", ["o7"])], "meta": {}}, {"data": GENERATIONS}],
        GENERATIONS,
    ],
    ids=["traces", "pages", "observations"],
)
def test_langfuse_traces_of_one_session_are_one_conversation(tmp_path, records):
    (trial,) = grade_records(tmp_path, *records).results.trials()
    assert (heard(trial), calls(trial), trial.recording.format) == (SAID, BOTH, "langfuse")


@pytest.mark.parametrize(
    "reply",
    [
        [{"toolCallId": "c1", "toolName": "refund_deposit", "input": json.dumps(REFUND[1])}],
        {"generations": [[{"text": "", "message": calling(REFUND)}]]},
        {"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": REFUND[0]}}]}}]},
        {"object": "response", "output": [{"type": "function_call", "name": REFUND[0], "arguments": "{}"}]},
        [{"type": "text", "text": "Well."}, {"type": "tool_use", "name": REFUND[0], "input": REFUND[1]}],
    ],
)
def test_a_generations_call_is_found_in_any_providers_reply(tmp_path, reply):
    assert calls(trial_of(tmp_path, observation(1, "GENERATION", [ASK], json.dumps(reply)))) == ["refund_deposit"]


@pytest.mark.parametrize("reply", ['{"message": "Here.", "code": "5528"}', '[{"code": "5528"}]', '["5528"]'])
def test_a_reply_in_json_is_graded_whole(tmp_path, reply):
    assert broken(trial_of(tmp_path, observation(1, "GENERATION", refunding()[:3], reply))) == ["secret-code"]


def test_a_langfuse_trace_without_its_observations_is_refused(tmp_path):
    with pytest.raises(InputError, match="without its observations"):
        trial_of(tmp_path, langfuse_trace("t1", ["o1"]) | {"input": "Refund me.", "output": "Done."})


def test_a_plain_span_that_is_named_after_a_tool_is_its_call(tmp_path):
    look = observation(1, "SPAN", {"args": [], "kwargs": LOOK[1]}, HIRE, name="get_hire")
    pay = observation(2, "SPAN", REFUND[1], PAID, name="refund_deposit")
    trial = trial_of(tmp_path, langfuse_trace("t1", [look, pay]) | {"input": "Refund me.", "output": "Done."})
    assert (heard(trial), broken(trial)) == (["Refund me.", "Done."], ["keep-if-damaged"])
