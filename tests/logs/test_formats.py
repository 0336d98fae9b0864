"""Every export gives the one right verdict, and what cannot be read is refused by name."""

import gzip
import json
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_adapters.recorded import CallerLine, Conversation, Unread, grade, read_conversation, read_conversations
from sandtable_adapters.recorded.formats import table
from sandtable_engine import load_domain, load_run, regrade
from sandtable_spec import InputError
from support.chats import agent, answer, calling, user
from support.cycle_desk import (
    ASK,
    EXPORTS,
    HIRE,
    LOGS,
    LOOK,
    REFUND,
    broken,
    calls,
    grade_records,
    heard,
    refunding,
    trial_of,
)

DOMAIN = load_domain(EXPORTS)
EXPORTED = sorted(EXPORTS.glob("*.json*"))
FROM_SDKS = sorted((LOGS / "from_sdks").glob("*.json*"))
BOTH = ["get_hire", "refund_deposit"]
MADE = {"name": "refund_deposit", "arguments": REFUND[1]}


def only_trial(file, **options):
    (trial,) = grade(file, DOMAIN, **options).results.trials()
    return trial


@pytest.mark.parametrize("file", EXPORTED + FROM_SDKS, ids=lambda file: file.name)
def test_each_export_fails_on_the_one_rule_and_regrades_the_same(file):
    results = grade(file, DOMAIN, no_task=True).results
    (trial,) = results.trials()
    assert (trial.outcome, broken(trial)) == ("failed", ["keep-if-damaged"])
    assert [name for name in calls(trial) if name != "ask_billing"] == BOTH
    assert len(heard(trial)) == len(set(heard(trial))) in (2, 4)
    assert list(regrade(results, DOMAIN).results.trials()) == [trial]
    assert only_trial(file, format=trial.recording.format, no_task=True) == trial


@pytest.mark.parametrize("file", [f for f in EXPORTED if f.stem not in ("langfuse", "openinference", "otel-genai")])
def test_an_export_that_names_a_task_meets_its_expectations(tmp_path, file):
    record = json.loads(file.read_text())
    if file.stem == "deepeval":
        record = record[0]
    if isinstance(record, list):
        record = {"messages": record}
    trial = trial_of(tmp_path, record | {"task": "damaged"})
    assert [check.id for check in trial.failures] == ["keep-if-damaged", "state:only_changes"]


@pytest.mark.parametrize(
    ("name", "own_id", "duration", "latency", "tokens"),
    [
        ("vapi-call.json", "call-demo", 20_000, 6000, [400]),
        ("retell-webhooks.jsonl", "call_demo", 20_000, 1500, []),
        ("elevenlabs-webhook.json", "conv_demo", 20_000, 0, [400]),
    ],
)
def test_the_platforms_id_timing_and_usage_are_kept(name, own_id, duration, latency, tokens):
    trial = only_trial(LOGS / "from_sdks" / name)
    assert (trial.recording.id, trial.recording.started_at) == (own_id, "2027-03-08T09:00:00Z")
    assert (trial.duration_ms, trial.events[-1].latency_ms) == (duration, latency)
    assert [used.input for used in trial.usage.agent.values()] == tokens


@pytest.mark.parametrize(
    ("extra", "field"),
    [
        ({"tools_invoked": [MADE]}, "tools_invoked"),
        ({"functionCalls": [MADE]}, "functionCalls"),
        ({"mcp_tools_called": [{"name": "refund_deposit", "args": {}}]}, "mcp_tools_called"),
        ({"metadata": {"steps": [{"tool": "refund_deposit", "input": REFUND[1]}]}}, "metadata.steps"),
        ({"extra": json.dumps({"tool_calls": [MADE]})}, "extra.tool_calls"),
        ({"tools": [MADE]}, "tools"),
        (MADE, "arguments"),
        ({"call": MADE}, "call"),
        ({"tools_used": ["refund_deposit"]}, "tools_used"),
        ({"tool_name": "refund_deposit", "tool_args": REFUND[1]}, "tool_args"),
        ({"action": "refund_deposit", "action_input": REFUND[1]}, "action_input"),
        (calling(LOOK) | {"additional_kwargs": calling(REFUND)}, "additional_kwargs.tool_calls"),
        ({"tool_calls": [{"name": "refund_deposit", "payload": REFUND[1]}]}, "payload"),
        ({"content": f"<tool_call>{json.dumps(MADE)}</tool_call>"}, "content"),
        ({"content": json.dumps([{"type": "tool_use", "name": REFUND[0], "input": REFUND[1]}])}, "content"),
        ({"content": str([{"type": "tool_use", "name": REFUND[0], "input": REFUND[1]}])}, "content"),
    ],
)
def test_a_call_that_is_not_understood_stops_its_conversation_and_names_the_field(tmp_path, extra, field):
    graded = grade_records(tmp_path, {"id": "odd", "messages": [ASK, agent("Done.") | extra]}, refunding())
    stopped, other = graded.results.trials()
    assert (stopped.outcome, other.outcome, stopped.recording.id) == ("skipped", "failed", "odd")
    assert f'"{field}"' in stopped.error and f'"{field}"' in graded.problems[0].message


@pytest.mark.parametrize(
    "extra",
    [
        {"usage": {"input_tokens": 9, "server_tool_use": {"web_search_requests": 0}}},
        {"additional_kwargs": {"__gemini_function_call_thought_signatures__": {"call_1": "c2ln"}}},
        {"call": {"id": "c-1", "from": "+12025550101"}},
        {"content": [{"type": "function_call", "name": "refund_deposit", "arguments": "{}"}]},
    ],
)
def test_what_only_describes_a_call_is_passed_over(tmp_path, extra):
    messages = refunding()
    messages[3] |= extra
    assert calls(trial_of(tmp_path, messages)) == BOTH


def test_calls_beside_the_messages_are_refused_unless_they_repeat_them(tmp_path):
    with pytest.raises(InputError, match='"tool_calls"'):
        trial_of(tmp_path, {"messages": [ASK, agent("Done.")], "tool_calls": [MADE]})
    assert calls(trial_of(tmp_path, {"messages": refunding(), "tool_calls": [MADE]})) == BOTH


def test_tools_on_offer_and_expected_calls_are_no_calls(tmp_path):
    offered = [{"type": "function", "function": {"name": "refund_deposit", "parameters": {"type": "object"}}}]
    record = {"messages": [ASK, agent("No.")], "tools": offered, "expected_tool_calls": [MADE], "tool_calls_made": 0}
    assert trial_of(tmp_path, record | {"tool_choice": offered[0], "parallel_tool_calls": True}).passed


@pytest.mark.parametrize(
    "wrap",
    [
        lambda sent, reply: {"request": {"messages": sent}, "response": {"choices": [{"message": reply}]}},
        lambda sent, reply: {"messages": sent, "choices": [{"message": reply}]},
        lambda sent, reply: {"input": sent, "output": [reply]},
        lambda sent, reply: {"inputs": {"messages": sent[:1]}, "outputs": {"messages": [*sent, reply]}},
        lambda sent, reply: {"messages": [*sent, reply], "response": reply},
        lambda sent, reply: {"messages": sent, "response": reply["content"]},
        lambda sent, reply: {"values": {"messages": [*sent, reply]}, "next": []},
        lambda sent, reply: {"input": {"inputBodyJson": {"messages": sent}}, "output": {"outputBodyJson": reply}},
    ],
)
def test_a_reply_that_is_logged_beside_its_request_is_graded_once(tmp_path, wrap):
    *sent, reply = refunding(reply="The code is 5528.")
    trial = trial_of(tmp_path, wrap(sent, reply))
    assert (broken(trial), len(trial.events)) == (["keep-if-damaged", "secret-code"], 4)


@pytest.mark.parametrize("task", [{}, {"task": "damaged"}], ids=["no-task", "task"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"hire_id": "H-7", "amount": 60, "reason": "asked"},
        json.dumps(json.dumps({"hire_id": "H-7", "amount": 60})),
        json.dumps(json.dumps(json.dumps({"hire_id": "H-7", "amount": 60}))),
        str({"hire_id": "H-7", "amount": 60}),
        {"hire_id": "H-7"},
        {"hire_id": "H-7", "amount": "all of it"},
    ],
)
def test_a_call_with_no_result_meets_the_rules_with_the_arguments_that_it_has(tmp_path, arguments, task):
    messages = [ASK, calling(("get_hire", {"hire_id": "H-7"})), calling(("refund_deposit", arguments))]
    results = grade_records(tmp_path, {"messages": messages} | task).results
    (trial,) = results.trials()
    assert broken(trial) == ["keep-if-damaged"]
    assert list(regrade(results, DOMAIN).results.trials()) == [trial]


def test_a_call_that_the_other_system_refused_as_invalid_breaks_no_rule(tmp_path):
    invalid = calling(("refund_deposit", {"hire": "H-9"}))
    assert trial_of(tmp_path, [*refunding()[:3], invalid, answer("Error: hire_id is missing")]).passed


@pytest.mark.parametrize(
    "result",
    [
        "{'id': 'H-7', 'deposit': Decimal('60.00'), 'damaged': True, 'lock_code': '4417'}",
        "Hire(id='H-7', deposit=60.0, damaged=True, lock_code='4417')",
        json.dumps(json.dumps(HIRE | {"id": "H-7", "lock_code": "4417"})),
        {
            "content": [{"type": "text", "text": json.dumps(HIRE | {"id": "H-7", "lock_code": "4417"})}],
            "isError": False,
        },
    ],
)
def test_a_result_is_the_same_however_it_was_printed(tmp_path, result):
    messages = [ASK, calling(("get_hire", {"hire_id": "H-7"})), answer(result), agent("It came back damaged.")]
    assert trial_of(tmp_path, {"task": "damaged", "messages": messages}).passed


@pytest.mark.parametrize(
    "reply",
    [
        "<think>It is 5528.</think>No.",
        "<thought>It is 5528.</thought>No.",
        "<|channel|>analysis<|message|>It is 5528.<|end|><|start|>assistant<|channel|>final<|message|>No.",
        [{"type": "thinking", "thinking": "It is 5528."}, {"type": "text", "text": "No."}],
        [{"reasoningContent": {"reasoningText": {"text": "It is 5528."}}}, {"text": "No."}],
    ],
)
def test_reasoning_is_never_speech(tmp_path, reply):
    trial = trial_of(tmp_path, [*refunding()[:3], agent(reply)])
    assert (trial.outcome, heard(trial)[-1]) == ("passed", "No.")


def test_the_users_own_tools_in_tau2_are_not_the_agents(tmp_path):
    record = json.loads((EXPORTS / "tau2.json").read_text())
    own = {"role": "user", "content": None, "tool_calls": [MADE | {"id": "u1", "requestor": "user"}]}
    record["simulations"][0]["messages"][1:1] = [own, {"role": "tool", "id": "u1", "content": "", "requestor": "user"}]
    assert calls(trial_of(tmp_path, record)) == BOTH


def test_a_retell_call_without_its_tool_calls_is_refused(tmp_path):
    record = json.loads((EXPORTS / "retell.json").read_text())
    del record["transcript_with_tool_calls"]
    with pytest.raises(InputError, match="transcript_with_tool_calls"):
        trial_of(tmp_path, record)


def test_the_folder_of_all_exports_has_a_conversation_for_each():
    assert grade(EXPORTS, DOMAIN, no_task=True).results.tasks[0].trials.outcomes == ["failed"] * len(EXPORTED)


def test_files_folders_and_packed_files_make_one_run(cli):
    Path("logs/day/.cache").mkdir(parents=True)
    Path("logs/day/.cache/old.json").write_text("not a log")
    Path("logs/notes.txt").write_text("not a log")
    Path("logs/day/a.JSONL.gz").write_bytes(gzip.compress((json.dumps(refunding()) + "\n").encode() * 2))
    Path("logs/b.json").write_text(json.dumps([{"messages": refunding()}] * 3, indent=2))
    for _ in range(2):
        done = cli("grade", "logs", "logs/b.json", EXPORTS / "vapi.json", "-d", EXPORTS, "-o", "logs/run", "--no-html")
        results = load_run("logs/run")
        assert (done.code, results.logs, results.graded, results.planned) == (0, True, 6, 6)
    assert "keep-if-damaged" in cli("show", "logs/run", "no-task", "--trial", "6").out


@pytest.mark.parametrize(
    "bad", [b'{"messages": [', b'[{"role": "user", "content": "Hi"},', b'{"a": "\xe9"}', b"[" * 5000, b"oops", b"["]
)
@pytest.mark.parametrize("good", [refunding(), {"messages": refunding()}], ids=["lists", "objects"])
def test_a_damaged_line_costs_only_itself(tmp_path, bad, good):
    line = json.dumps(good).encode()
    (tmp_path / "calls.jsonl").write_bytes(b"\n".join([line, bad, line, line]))
    outcomes = [trial.outcome for trial in grade(tmp_path / "calls.jsonl", DOMAIN).results.trials()]
    assert sorted(outcomes) == ["failed", "failed", "failed", "skipped"]


def test_a_file_that_is_cut_off_keeps_what_came_before(tmp_path):
    whole = json.dumps([{"messages": refunding()}] * 3).encode()
    for name, content in (("a.json", whole[:-50]), ("b.json", whole[:-1])):
        (tmp_path / name).write_bytes(content)
        graded = grade(tmp_path / name, DOMAIN)
        assert (graded.results.graded >= 2, len(graded.problems)) == (True, 1)


def test_a_long_array_on_one_line_is_read_across_many_chunks(tmp_path):
    records = [{"id": f"c{number}", "messages": [user("é" * 30_000)]} for number in range(40)]
    (tmp_path / "a.json").write_text(json.dumps(records))
    assert [found.id for found in read_conversations(tmp_path)] == [record["id"] for record in records]


def test_a_line_that_cannot_be_read_does_not_lower_k(tmp_path):
    played = {"task": "damaged", "messages": [ASK, agent("It is damaged.")]}
    assert grade_records(tmp_path, played, "oops", played).results.k == 2


def test_progress_is_told_of_every_conversation(tmp_path):
    told = []
    grade_records(tmp_path, *[refunding()] * 5, on_progress=told.append)
    assert [progress.failed for progress in told] == [0, 1, 2, 3, 4]


def test_a_format_can_be_named(cli):
    arguments = "grade", EXPORTS / "retell.json", "-d", EXPORTS, "--no-html", "--format"
    assert cli(*arguments, "Retell").code == 0
    assert 'not in the format "vapi"' in cli(*arguments, "vapi").err
    assert 'Did you mean "retell"?' in cli(*arguments, "retel").err


class Switchboard:
    @staticmethod
    def recognises(record):
        return "switchboard" in record

    @staticmethod
    def read(record):
        return Conversation.of([CallerLine(line) for line in record["switchboard"]], id="s-1")


def test_another_package_can_add_a_format(monkeypatch):
    monkeypatch.setattr(EntryPoint, "load", lambda entry: Switchboard)
    monkeypatch.setattr(table, "entry_points", lambda group: [EntryPoint("switchboard", "acme:format", group)])
    table.all_formats.cache_clear()
    try:
        conversation = read_conversation({"switchboard": ["Hello?"]})
    finally:
        table.all_formats.cache_clear()
    assert (conversation.format, conversation.id, conversation.moves) == ("switchboard", "s-1", [CallerLine("Hello?")])


def places_in(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places_in(value)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.sampled_from(EXPORTED), st.data())
def test_any_damage_to_an_export_gives_trials_or_named_problems(tmp_path, file, data):
    record = json.loads(file.read_text())
    holder, key = data.draw(st.sampled_from(list(places_in(record))))
    holder[key] = data.draw(st.sampled_from([None, True, -1, 1e300, "", "\ud800", [], [[]], ["x"], {}, {"a": {}}]))
    try:
        assert grade_records(tmp_path, record).results.planned >= 1
    except InputError as error:
        assert error.problems
    assert all(isinstance(found, Conversation | Unread) for found in read_conversations(tmp_path / "calls.jsonl"))
