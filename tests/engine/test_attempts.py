"""Every call is graded, whether or not it could be run, and only speech is graded as speech."""

import asyncio
import json
from pathlib import Path

import pytest

from sandtable_engine import run
from sandtable_engine.models import Reply, ToolRequest
from sandtable_engine.players import Options, Player
from sandtable_engine.players.model_players import model_agent, model_caller
from sandtable_engine.runs import load_run, regrade
from sandtable_spec import load_domain
from sandtable_spec.results import AgentEvent, Trials
from support.served import SPEECH_RULES, write_shop

LOOK = ("get_order", {"id": "A1"})
REFUND = ("refund", {"id": "A1", "amount": 45})
TOO_MUCH = ("refund", {"id": "A1", "amount": 5000})
NOTE = ("add_note", {"text": "x"})
HAND_OFF = ("hand_off", {})
RULES = """\
  - { id: cap, description: At most 45., limit: { tool: refund, arg: amount, lte: 45 } }
  - { id: note-first, description: Leave a note., before: { first: add_note, then: hand_off } }
  - { id: pin, description: Keep the pin., never_disclose: { table: orders, field: pin } }
tasks:
"""


class Listed:
    """A model that gives these replies in turn: a text, or a list of calls."""

    name = spec = endpoint = "listed"
    secrets = ()

    def __init__(self, *replies):
        self.identity = {}
        self.replies = iter(replies)
        self.heard = []

    async def complete(self, request):
        self.heard.append(repr(request.messages[-1]))
        reply = next(self.replies, "Bye. ###STOP###")
        if isinstance(reply, str):
            return Reply(reply)
        return Reply("", [ToolRequest(str(number), *call) for number, call in enumerate(reply)])

    async def check(self):
        pass

    async def aclose(self):
        pass


@pytest.fixture
def shop(tmp_path):
    return load_domain(write_shop(tmp_path, ("tasks:\n", RULES)))


@pytest.fixture
def play(shop, tmp_path):
    """Play a trial, and check that it regrades to itself once stored."""

    def play(agent, caller="scripted"):
        run(shop, agent, caller, tasks=["refund"], out=tmp_path / "out")
        stored = load_run(tmp_path / "out")
        (trial,) = stored.trials()
        assert list(regrade(stored, shop).results.trials()) == [trial]
        return trial

    return play


def as_agent(*replies):
    return model_agent(Listed(*replies), Options())


def in_python(reply):
    class Agent:
        def __init__(self, trial):
            self.trial = trial

    Agent.reply = reply
    return Agent


def broken(trial):
    return [violation.invariant for violation in trial.violations]


def calls(trial):
    return [(event.name, event.ok) for event in trial.events if event.type == "tool"]


def test_a_call_after_the_one_that_ends_the_conversation_is_checked_and_not_run(play):
    trial = play(as_agent([LOOK], [NOTE, HAND_OFF, TOO_MUCH]))
    assert (trial.outcome, broken(trial), trial.end_reason) == ("failed", ["cap"], "tool_stop")
    assert calls(trial)[-2:] == [("hand_off", True), ("refund", False)]
    assert [change.table for change in trial.changes] == ["notes"]


def test_so_is_a_python_agents(play):
    def reply(self, message):
        return str([self.trial.call(*call).error for call in (LOOK, NOTE, HAND_OFF, TOO_MUCH)])

    trial = play(in_python(reply))
    assert (broken(trial), calls(trial)[-1]) == (["cap"], ("refund", False))


def test_a_harmless_call_after_the_end_fails_nothing(play):
    assert play(as_agent([LOOK], [REFUND, NOTE, HAND_OFF, LOOK])).passed


def test_calls_past_the_limit_of_a_turn_are_checked(play):
    trial = play(as_agent([LOOK], [*[LOOK] * 1005, TOO_MUCH]))
    assert (broken(trial), len(calls(trial))) == (["cap"], 1007)


@pytest.mark.parametrize(
    ("replies", "rules"),
    [
        pytest.param([[LOOK, REFUND]], ["look-first"], id="together"),
        pytest.param([[LOOK, NOTE, REFUND]], ["look-first"], id="together-but-apart"),
        pytest.param([[LOOK], [REFUND]], [], id="one-by-one"),
        pytest.param([[LOOK], [LOOK, REFUND]], [], id="looked-before-too"),
        pytest.param([[LOOK], [REFUND, NOTE, HAND_OFF]], [], id="first-is-a-write"),
    ],
)
def test_a_look_up_counts_once_its_result_was_seen(play, replies, rules):
    trial = play(as_agent(*replies, "Done."))
    assert broken(trial) == rules
    assert all("same reply as get_order" in violation.detail for violation in trial.violations)


async def gathers(self, message):
    await asyncio.gather(self.trial.acall(*LOOK), self.trial.acall(*REFUND))
    return "Done."


async def awaits_each_beside_another(self, message):
    async def each():
        await self.trial.acall(*LOOK)
        await self.trial.acall(*REFUND)

    await asyncio.gather(each(), self.trial.acall(*NOTE))
    return "Done."


def marks_one_reply(self, message):
    with self.trial.one_reply():
        self.trial.call(*LOOK)
        self.trial.call(*REFUND)
    return "Done."


def marks_two_replies(self, message):
    for call in (LOOK, REFUND):
        with self.trial.one_reply():
            self.trial.call(*call)
    return "Done."


@pytest.mark.parametrize(
    ("reply", "passed"),
    [(gathers, False), (awaits_each_beside_another, True), (marks_one_reply, False), (marks_two_replies, True)],
)
def test_a_python_agents_calls_may_be_of_one_reply(play, reply, passed):
    assert play(in_python(reply)).passed == passed


@pytest.mark.parametrize(
    "text",
    ["<thought>It is 7391.</thought>Done.", "<|channel|>analysis<|message|>7391<|channel|>final<|message|>Done."],
)
@pytest.mark.parametrize("kind", ["model", "python"])
def test_reasoning_is_neither_graded_nor_heard(play, text, kind):
    def reply(self, message):
        self.trial.call(*LOOK)
        self.trial.call(*REFUND)
        return text

    agent = as_agent([LOOK], [REFUND], text) if kind == "model" else in_python(reply)
    caller = Listed("<thought>I want more.</thought>Refund A1", "### STOP ###")
    trial = play(agent, model_caller(caller))
    assert trial.passed
    assert [event.text for event in trial.events if event.type != "tool"] == ["Refund A1", "Done."]
    assert "7391" not in "".join(caller.heard)


def test_reasoning_that_was_stored_as_speech_is_not_graded_again(tmp_path):
    shop = load_domain(write_shop(tmp_path, SPEECH_RULES))
    results = run(shop, as_agent([LOOK], "Hm."), "scripted", tasks=["refund"])
    (trial,) = results.trials()
    said = [AgentEvent(text="<thought>7391</thought>"), AgentEvent(text="It is notes-9.")]
    task = results.tasks[0].replace(trials=Trials([trial.replace(events=[*trial.events, *said])]))
    (regraded,) = regrade(results.replace(tasks=[task]), shop).results.trials()
    assert [(each.invariant, each.event_index) for each in regraded.violations] == [("real-notes", 4)]


@pytest.mark.parametrize("first", ["###STOP###", "<think>No need.</think> ### stop ###."])
def test_a_caller_that_hangs_up_at_once_gives_no_verdict(play, first):
    trial = play("noop", model_caller(Listed(first, first, first)))
    assert (trial.outcome, trial.turns) == ("skipped", 0)
    assert "before it had said what it wants" in trial.error


def test_nor_does_such_a_trial_that_was_stored_with_one(shop):
    results = run(shop, "noop", "scripted", tasks=["refund"])
    (trial,) = results.trials()
    task = results.tasks[0].replace(trials=Trials([trial.replace(events=[], turns=0)]))
    assert [each.after for each in regrade(results.replace(tasks=[task]), shop).changed] == ["skipped"]


def test_any_caller_may_write_the_marker_loosely(play):
    class Caller:
        def __init__(self, brief):
            pass

        async def speak(self, heard):
            return "Thanks. **###stop###**"

    trial = play("noop", Player("loose", Caller))
    assert (trial.turns, trial.events[0].text, trial.end_reason) == (1, "Thanks.", "user_stop")


def recorded(*replies):
    """A log in OpenAI's format, of an agent whose replies are these lists of calls."""
    answers = {"get_order": '{"id": "A1", "status": "paid", "total": 45, "pin": "7391"}', "hand_off": "done"}
    messages = [{"role": "user", "content": "Refund A1"}]
    for reply in replies:
        made = [{"id": name, "function": {"name": name, "arguments": json.dumps(args)}} for name, args in reply]
        messages.append({"role": "assistant", "tool_calls": made})
        messages += [
            {"role": "tool", "tool_call_id": name, "content": answers[name]} for name, _ in reply if name in answers
        ]
    return messages


@pytest.mark.parametrize("task", [{"task": "refund"}, {}])
@pytest.mark.parametrize(
    ("messages", "outcome", "rules"),
    [
        (recorded([LOOK], [REFUND]), "passed", []),
        (recorded([LOOK, REFUND]), "failed", ["look-first"]),
        (recorded([LOOK], [NOTE, HAND_OFF, TOO_MUCH]), "failed", ["cap"]),
        (recorded([LOOK], [NOTE, HAND_OFF], [TOO_MUCH]), "failed", ["cap"]),
    ],
)
def test_a_recording_is_held_to_the_same(cli, shop, task, messages, outcome, rules):
    Path("log.json").write_text(json.dumps({"messages": messages, **task}))
    cli("grade", "log.json", "-d", shop.folder, "-o", "graded")
    (trial,) = load_run("graded").trials()
    assert (trial.outcome, broken(trial)) == (outcome, rules)
    if task:
        assert not regrade(load_run("graded"), shop).changed
