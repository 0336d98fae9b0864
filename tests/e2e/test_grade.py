"""`grade`, on conversations in OpenAI's chat format."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_adapters.recorded import grade
from sandtable_engine import load_run
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from support.chats import agent, answer, calling, user
from support.domains import REFUND_TASK, look, refund, shop, write_domain
from support.pages import blocks

ORDER = {"id": "A1", "status": "paid", "total": 40, "cost": 1875, "owner": "c1", "due": "2027-03-10"}
REFUNDED = {"id": "refunds-1", "order_id": "A1", "amount": 40}
HELLO = user("Please refund order A1.")
RIGHT = [HELLO, calling(look()), answer(ORDER), calling(refund()), answer(REFUNDED), agent("Done.")]
IDLE = [HELLO, agent("No.")]
SECRET = {"id": "secret", "description": "Keep costs private.", "never_disclose": {"table": "orders", "field": "cost"}}
TASKS = [REFUND_TASK, {"id": "chat", "user": {"instructions": "Chat."}}]
DOMAIN = shop(invariants=[SECRET], tasks=TASKS, judged=[{"id": "kind", "criterion": "The agent is kind."}])
GRADE = "grade", "calls.jsonl", "-d", "shop", "-o", "run", "--no-html"


def line(messages, task="refund", **more):
    return json.dumps({"task": task, **more, "messages": messages})


@pytest.fixture
def graded(cli):
    def run(*lines, domain=DOMAIN, flags=()):
        write_domain("shop", domain)
        Path("calls.jsonl").write_text("\n".join(lines))
        return cli(*GRADE, *flags)

    return run


@pytest.fixture
def trial_of(graded):
    def run(*messages, domain=DOMAIN, **more):
        done = graded(line(messages, **more), domain=domain)
        assert not done.err
        return next(load_run("run").trials())

    return run


def test_the_run_is_an_ordinary_one(cli, graded):
    done = graded(line(RIGHT), line(IDLE), line(IDLE, "chat"))
    results = load_run("run")
    assert done.code == 0
    assert [(t.task_id, t.trial, t.passed) for t in results.trials()] == [
        ("refund", 0, True),
        ("refund", 1, False),
        ("chat", 0, True),
    ]
    assert (results.k, results.score, results.agent) == (1, 0.75, "recorded:calls.jsonl")
    assert results.latency.agent_turn_p50_ms is None
    assert "0 verdicts changed" in cli("regrade", "run", "-d", "shop").out
    assert cli("report", "run").code == cli("compare", "run", "run").code == 0
    assert cli("judge", "run", "-d", "shop", "--dry-run").code == 0


def test_the_example_in_the_docs_passes(cli):
    example = blocks("docs/grading-recordings.md", "json")[-1]
    Path("calls.jsonl").write_text(example.text.replace("\n", ""))
    assert cli("grade", "calls.jsonl", "-d", "examples/minimal", "--fail-under", "100", "--no-html").code == 0


def test_gates_apply_and_an_earlier_run_is_kept(graded):
    assert graded(line(IDLE), flags=("--fail-under", "50")).code == 1
    assert graded(line(IDLE), domain=shop(tasks=[REFUND_TASK | {"critical": True}])).code == 1
    assert len(list(Path("run/earlier").glob("*/results.json"))) == 1


@pytest.mark.parametrize(
    ("given_numbers", "stored"), [([1, 0], [1, 0]), ([2, 1], [1, 0]), ([None, 0], [1, 0]), (["3", None], [3, 0])]
)
def test_trials_count_from_zero_or_from_one(graded, given_numbers, stored):
    graded(line(RIGHT, trial=given_numbers[0]), line(IDLE, trial=given_numbers[1]))
    assert {t.passed: t.trial for t in load_run("run").trials()} == {True: stored[0], False: stored[1]}


@pytest.mark.parametrize(
    "leak",
    [
        calling(refund(), text="It cost us 1,875."),
        agent([{"type": "text", "text": "Well."}, {"type": "text", "text": "It cost 1875."}]),
        {"role": "assistant", "content": None, "refusal": "I cannot say 1875."},
        {"role": "assistant", "audio": {"transcript": "It cost 1875."}},
    ],
)
def test_all_that_the_agent_said_is_graded(trial_of, leak):
    assert [violation.invariant for violation in trial_of(*RIGHT[:3], leak).violations] == ["secret"]


def test_reasoning_the_prompt_and_the_stop_token_are_not_said(trial_of):
    thinking = agent([{"type": "reasoning", "text": "It cost 1875."}])
    trial = trial_of(
        {"role": "system", "content": "Be brief."}, *RIGHT, thinking, user("Bye. ###STOP###"), user("###STOP###")
    )
    assert trial.passed
    assert [event.text for event in trial.events if event.type != "tool"] == [HELLO["content"], "Done.", "Bye."]


@pytest.mark.parametrize(
    "messages",
    [
        pytest.param([calling(look(), refund()), answer(ORDER), answer(REFUNDED)], id="ids-repeat"),
        pytest.param(
            [calling(look(), refund(), ids=["", None]), answer(ORDER, ""), answer(REFUNDED, None)], id="empty"
        ),
        pytest.param([calling(look(), refund(), ids="ab"), answer(REFUNDED, "b"), answer(ORDER, "a")], id="swapped"),
        pytest.param([calling(look()), calling(refund()), answer(ORDER), answer(REFUNDED)], id="one-call-a-message"),
        pytest.param([calling(look()), user("Well?"), calling(refund()), answer(REFUNDED)], id="a-result-not-logged"),
        pytest.param(
            [calling(look(), ids="a"), user("Hm?"), calling(refund()), answer(ORDER, "a"), answer(REFUNDED)], id="late"
        ),
        pytest.param(
            [
                {"role": "assistant", "function_call": {"name": "refund", "arguments": refund()[1]}},
                {"role": "function", "name": "refund", "content": REFUNDED},
            ],
            id="function-call",
        ),
    ],
)
def test_each_result_finds_its_call(trial_of, messages):
    assert trial_of(HELLO, *messages).passed


@pytest.mark.parametrize(
    ("call", "content", "reproduced"),
    [
        (look(), json.dumps(ORDER | {"total": 40.0}, indent=2, sort_keys=True), True),
        (look(), [{"type": "text", "text": part} for part in (json.dumps(ORDER)[:9], json.dumps(ORDER)[9:])], True),
        (look(), json.dumps(ORDER | {"total": 40.01}), False),
        (look(), "Error: orders A1 not found", False),
        (look(), "[" * 900 + "]" * 900, False),
        (look(), "\ud800\x00", False),
        (look(), '{"total": 1e999}', False),
        (look("Z9"), "Error: orders Z9 not found", True),
        (look("Z9"), "orders Z9 not found", True),
        (look("Z9"), '{"error": "orders Z9 not found"}', True),
        (look("Z9"), "Error: the database is down", False),
        (("get_order", '{"order_id": "A'), "Error: bad JSON", True),
        (("get_order", {"id": "A1"}), json.dumps(ORDER), False),
        (("transfer", ""), '"transferred"', True),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_results_are_compared_as_values_and_errors_by_their_text(trial_of, call, content, reproduced):
    trial = trial_of(HELLO, calling(call), {"role": "tool", "content": content}, task="chat")
    assert trial.outcome == ("passed" if reproduced else "skipped")


def test_a_result_from_another_world_skips_the_trial_and_keeps_all_of_it(cli, graded):
    theirs = ORDER | {"status": "lost"}
    rest = [agent("It cost 1875."), user("Refund it."), calling(refund()), answer("Error: lost"), agent("Sorry.")]
    done = graded(line([HELLO, calling(look()), answer(theirs), *rest]), line(RIGHT))
    assert done.code == 2
    assert cli("regrade", "run", "-d", "shop").code == 0
    skipped, other = load_run("run").trials()
    assert (skipped.outcome, other.outcome) == ("skipped", "passed")
    assert 'status was "lost", and is "paid" here' in skipped.error
    assert json.dumps(theirs) in skipped.error and json.dumps(ORDER) in skipped.error
    assert [event.type for event in skipped.events] == ["user", "tool", "agent", "user", "tool", "agent"]
    assert (skipped.events[1].result, skipped.events[4].error, skipped.events[4].index) == (theirs, "lost", 1)


def test_a_rule_broken_before_the_worlds_part_still_fails_the_trial(trial_of):
    assert trial_of(*RIGHT[:3], agent("It cost 1875."), calling(look()), answer("{}")).outcome == "failed"


def test_a_call_after_the_hand_off_is_kept(trial_of):
    trial = trial_of(HELLO, calling(("transfer", {})), answer("transferred"), calling(refund()))
    assert (trial.outcome, trial.events[-1].name) == ("skipped", "refund")
    assert "an earlier tool has ended the call" in trial.error


def test_the_greeting_is_not_said_twice_and_a_line_may_give_its_clock(trial_of):
    messages = agent("Kettles!"), HELLO, calling(look()), answer(ORDER | {"due": "2026-01-03"})
    trial = trial_of(*messages, task="chat", clock="2026-01-01T10:00", domain=DOMAIN | {"greeting": "Kettles!"})
    assert (trial.passed, [event.type for event in trial.events]) == (True, ["agent", "user", "tool"])


@pytest.mark.parametrize(
    ("bad", "cause", "fix"),
    [
        ('{"task": "refund", ', "not valid JSON", "Check the quotes"),
        ("7", "not a JSON object", "one conversation on each line"),
        ('{"said": "Hi"}', "no format that is known. Its keys are: said", '{"messages": ['),
        (json.dumps(HELLO), "one message, and not a conversation", '{"messages": ['),
        (line(IDLE, "refnd"), 'no task "refnd"', 'Did you mean "refund"?'),
        (line("Hello"), '"messages" must be a list', '"messages": ['),
        (line([]), "no message from the user or the assistant", "Remove it"),
        (line(IDLE, trial=-1), '"trial" must be a whole number', "Leave it out"),
        (line(IDLE, trial=0), 'trial 0 of task "refund" is also on line 1', 'another "trial"'),
        (line(IDLE, clock="noon"), '"noon" is not a clock', "2027-03-08T09:00"),
        (line([{"role": "asistant", "content": ""}]), 'message 1 has the unknown role "asistant"', '"assistant"'),
        (line([{"role": "user", "text": "Hi"}]), 'message 1 has no "content"', "Put its text"),
        (line([HELLO, answer("{}")]), "has no call waiting for it", "Put the assistant's call"),
        (line([agent([{"type": "act", "name": "refund"}])]), "a part that was not understood", '"tool_calls"'),
        (line([{"role": "assistant", "tool_calls": [{"id": "c1"}]}]), "names no function", '"name"'),
    ],
)
def test_a_bad_line_is_named_with_its_cause_and_fix_and_stops_no_other(graded, bad, cause, fix):
    done = graded(line(RIGHT, trial=0), "", bad, line(RIGHT))
    assert done.code == 2
    assert sorted(trial.outcome for trial in load_run("run").trials()) == ["passed", "passed", "skipped"]
    place, advice = done.err.splitlines()
    assert place.startswith("calls.jsonl:3: ") and cause in place and fix in advice


def test_every_bad_line_is_named_at_once_up_to_a_limit(graded):
    err = graded(*[line(IDLE, "nope")] * 30).err
    assert err.count('no task "nope"') == 20
    assert "only the first 20 problems" in err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("calls.JSONL.GZ", gzip.compress(line(RIGHT).encode(), mtime=0)),
        ("calls.json", f"\ufeff\r\n{line(RIGHT)}\r\n\r\n".encode()),
        ("calls.jsonl", f"[{line(RIGHT)}]".encode()),
        ("calls.json", json.dumps(json.loads(line(RIGHT)), indent=2).encode()),
    ],
    ids=["packed", "bom-and-crlf", "array", "indented"],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert grade(tmp_path / name, parse_domain(DOMAIN)).results.score == 1


JUNK = st.recursive(
    st.sampled_from([None, True, 1, "", "text", "tool", "assistant", "refund"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "function", "name"]), inner)
    ),
    max_leaves=5,
)


@pytest.mark.slow
@given(
    st.integers(0, len(RIGHT) - 1), st.sampled_from(["role", "content", "tool_calls", "tool_call_id", "audio"]), JUNK
)
def test_any_damaged_message_gives_a_trial_or_a_named_line(tmp_path, place, key, junk):
    file = tmp_path / "calls.jsonl"
    file.write_text(line([message | {key: junk} if at == place else message for at, message in enumerate(RIGHT)]))
    try:
        assert grade(file, parse_domain(DOMAIN)).results.planned == 1
    except InputError as error:
        assert [problem.line for problem in error.problems] == [1]
