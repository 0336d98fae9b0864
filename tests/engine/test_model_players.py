"""The loops of the model agent and the model caller, over a model that answers from a list."""

import pytest

from sandtable_engine import load_domain, run
from sandtable_engine.models import AssistantText, Reply, ToolOutputs, UserText
from sandtable_engine.players import Options, resolve_agent, resolve_caller
from sandtable_engine.trial import OUT_OF_ROUNDS, ToolRequest
from support.served import SPEECH_RULES, write_shop


class Listed:
    """Gives its replies in order, and then repeats the last."""

    name, spec, endpoint, identity, secrets = "listed", "test:listed", "here", {}, ()

    def __init__(self, *replies):
        self.replies = [Reply(reply) if isinstance(reply, str) else reply for reply in replies]
        self.asked = []

    async def complete(self, request):
        self.asked.append((request.system, list(request.messages)))
        return self.replies[min(len(self.asked), len(self.replies)) - 1]

    async def check(self):
        pass

    async def aclose(self):
        pass


def calling(*calls, text=""):
    return Reply(text, [ToolRequest("", name, arguments) for name, arguments in calls])


LOOK = ("get_order", '{"id": "A1"}')


@pytest.fixture
def play(tmp_path):
    def one_trial(agent, caller="scripted", *edits, task="refund", **options):
        domain = load_domain(write_shop(tmp_path, *edits))
        (trial,) = run(domain, resolve_agent(agent, Options(**options)), resolve_caller(caller), tasks=[task]).trials()
        return trial

    return one_trial


def said(trial):
    return [event.text for event in trial.events if event.type != "tool"]


def test_a_yes_with_the_hang_up_still_gets_the_agent_its_turn(play):
    agent = Listed(calling(LOOK), calling(("refund", {"id": "A1", "amount": 45})), "Done.")
    trial = play(agent, Listed("Yes, go ahead. ###STOP###"))
    assert (trial.outcome, said(trial)) == ("passed", ["Yes, go ahead.", "Done."])
    assert (trial.usage.agent["listed"].calls, trial.usage.user["listed"].calls) == (3, 1)


@pytest.mark.parametrize("opening", ["", ", opening: Hello there"], ids=["its-own", "fixed"])
def test_the_callers_second_request_holds_its_opening_and_starts_with_a_user_message(play, opening):
    caller = Listed(*["Hello there"] * (not opening), "###STOP###")
    play(Listed("Yes."), caller, ("script: [Refund A1]", f"script: [x]{opening}"))
    prompt, messages = caller.asked[-1]
    assert isinstance(messages[0], UserText)
    assert [message.text for message in messages[1:]] == ["Hello there", "Yes."]
    assert all(words in prompt for words in ("HIDDEN-GOAL", "wait until", "Invent no facts", "as a person would"))


def test_reasoning_and_nudges_stay_out_of_the_transcript(play):
    agent, caller = (
        Listed("Yes?"),
        Listed("<think>my goal</think>", " ", "<think>hm ###STOP###</think>Hi", "###STOP###"),
    )
    assert said(play(agent, caller)) == ["Hi", "Yes?"]
    assert agent.asked[0][1] == [UserText("Hi")]
    assert len(caller.asked[2][1]) == 3


@pytest.mark.parametrize(("reply", "asked"), [("", 3), (Reply("", stop="refused"), 1), (calling(LOOK), 3)])
def test_a_caller_that_cannot_speak_skips_the_trial(play, reply, asked):
    caller = Listed(reply)
    trial = play(Listed("Yes?"), caller)
    assert (trial.outcome, "The caller" in trial.error, len(caller.asked)) == ("skipped", True, asked)


@pytest.mark.parametrize(
    ("reply", "named", "asked"),
    [
        (Reply("", stop="context_overflow", detail="too long"), "overflowed its context: too long", 1),
        (Reply("No", stop="refused"), "refused", 1),
        (Reply("", stop="malformed"), "could not read", 3),
        ("", "answered nothing", 3),
    ],
)
def test_the_agents_own_failure_fails_the_trial_by_name(play, reply, named, asked):
    trial = play(Listed(reply))
    assert (trial.outcome, named in trial.error, trial.usage.agent["listed"].calls) == ("failed", True, asked)


def test_words_beside_a_call_are_heard_and_can_leak(play):
    agent, caller = Listed(calling(LOOK), calling(LOOK, text="Pin 7391."), ""), Listed("Hi", "###STOP###")
    trial = play(agent, caller, SPEECH_RULES)
    assert ([violation.invariant for violation in trial.violations], trial.error) == (["pin"], None)
    assert caller.asked[-1][1][-1].text == "Pin 7391."


def test_bad_arguments_run_nothing_and_all_results_go_back_together(play):
    agent = Listed(calling(("add_note", '{"text": "A'), ("add_note", "[1]"), ("list_notes", "")), "Hm.")
    trial = play(agent)
    assert [event.args for event in trial.events if event.type == "tool"] == ['{"text": "A', "[1]", {}]
    outputs = agent.asked[-1][1][-1].outputs
    assert ([output.is_error for output in outputs], outputs[-1].content) == ([True, True, False], "[]")


def test_a_turn_ends_after_16_rounds_and_the_history_stays_well_formed(play):
    agent = Listed(*[calling(LOOK)] * 16, "Sorry.")
    assert said(play(agent, Listed("Hi", "Well? ###STOP###"))) == ["Hi", OUT_OF_ROUNDS, "Well?", "Sorry."]
    assert [type(message) for message in agent.asked[-1][1][-3:]] == [ToolOutputs, AssistantText, UserText]


def test_the_agent_is_sent_nothing_hidden_and_odd_text_loses_no_trial(play):
    agent = Listed("a\ud800\x00 ###STOP###")
    trial = play(agent, task="noted")
    assert "HIDDEN" not in repr(agent.asked)
    assert "noted" not in repr(agent.asked)
    assert (trial.outcome, trial.error) == ("failed", None)


def test_the_prompt_follows_the_flags(play):
    bare, own = Listed("Hi"), Listed("Hi")
    play(bare, without_policy=True)
    play(own, system_prompt='Obey {"x": 1}: {{ policy }}')
    assert "Look an order up first" not in bare.asked[0][0]
    assert own.asked[0][0] == 'Obey {"x": 1}: Look an order up first.'
    assert resolve_agent(bare, Options(without_policy=True)).name == "test:listed (without policy)"
