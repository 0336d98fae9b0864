"""`run --from`: a stored conversation is replayed up to a turn, and today's agent goes on."""

import json
from pathlib import Path

import pytest

from sandtable_engine import StartFrom, load_domain, load_run, regrade, run
from sandtable_spec import SandtableError
from support.domains import LOOK_FIRST, shop, write_edited
from support.fakes import MODELS, Answer, Call, in_order
from support.provider_runs import fake  # noqa: F401

SCRIPT = ["Refund A1.", "And C3.", "Thanks."]
AGENTS = """\
class Careless:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        order = message[-3:-1]
        if order == "A1":
            with self.trial.one_reply():
                self.trial.say("One moment.")
                self.trial.call("get_order", order_id=order)
                self.trial.call("get_order", order_id="Z9")
        if order in ("A1", "C3"):
            self.look(order)
            self.trial.call("refund", order_id=order, amount=40)
        return "That is done."

    def look(self, order):
        pass


class Mended(Careless):
    def load_history(self, history):
        self.history = history

    def look(self, order):
        self.trial.say(f"I remember {len(self.history)} messages.")
        self.trial.call("get_order", order_id=order)


def careless(trial):
    return Careless(trial)
"""


def write_desk(*edits):
    refunded = [{"table": "orders", "key": key, "fields": {"status": "refunded"}} for key in ("A1", "C3")]
    task = {"id": "both", "user": {"instructions": "Get A1 and C3 refunded.", "script": SCRIPT}}
    other = {"id": "other", "user": {"instructions": "Say hello.", "script": ["Hello."]}}
    rule = LOOK_FIRST | {"before": LOOK_FIRST["before"] | {"same": ["order_id"]}}
    tasks = [task | {"expect": {"state": refunded}}, other]
    desk = shop(name="desk", policy="Be kind.", clock="now", greeting="Desk here.", invariants=[rule], tasks=tasks)
    write_edited(Path("desk"), json.dumps(desk), *edits)


@pytest.fixture
def again(cli):
    """Play the careless agent into `whole`, and give a function that goes on from there."""
    write_desk()
    Path("desk_agents.py").write_text(AGENTS)
    played = cli("run", "desk", "-a", "desk_agents.py:Careless", "-u", "scripted", "-o", "whole", "--no-html")
    assert load_run("whole").not_passed == ["both"], played

    def play(*flags, agent="desk_agents.py:Mended", user="scripted", out="part"):
        return cli("run", "desk", "-a", agent, "-u", user, "--from", "whole", "-o", out, *flags)

    return play


def lines(trial, side):
    return [event.text for event in trial.events if event.type == side]


def test_each_trial_goes_on_from_the_world_and_the_clock_as_they_were(again):
    done = again("-t", "both", "--trial", "1", "--turn", "2", "-k", "3", "--fail-under", "100")
    assert done.code == 0, done
    stored = next(load_run("whole").trials())
    results = load_run("part")
    assert [trial.passed for trial in results.trials()] == [True] * 3
    for trial in results.trials():
        assert lines(trial, "user") == SCRIPT
        assert "I remember 7 messages." in lines(trial, "agent")
        assert trial.clock == stored.clock
    assert regrade(results, load_domain("desk")).changed == []


def test_with_nothing_chosen_it_starts_at_the_first_fault(again):
    done = again()
    origin = load_run("part").setup.replayed_from
    assert (origin.task_id, origin.trial, origin.turn) == ("both", 0, 2)
    assert 'where the caller says: "And C3."' in done.err


@pytest.mark.parametrize("wire", [wire for wire in MODELS if wire != "litellm"])
def test_a_model_is_sent_the_stored_turns_and_paid_only_for_the_rest(again, fake, wire):  # noqa: F811
    refund = Call("refund", {"order_id": "C3", "amount": 40})
    look = Call("get_order", {"order_id": "C3"})
    fake.script = in_order(Answer(calls=[look]), Answer(calls=[refund]), "Done.")
    provider = ["--provider", "bedrock"] if wire == "invoke" else []
    done = again("--turn", "2", "--no-html", *provider, agent=MODELS[wire])
    (trial,) = load_run("part").trials()
    assert trial.passed, done
    sent = fake.requests[0]
    assert [call.name for said in sent.messages for call in said.calls] == ["get_order", "get_order", "refund"]
    assert "A1" in sent.results[0]
    assert "Z9" in sent.results[1]
    assert [said.text for said in sent.messages[-2:]] == ["That is done.", "And C3."]
    assert sum(tokens.calls for tokens in trial.usage.agent.values()) == len(fake.requests) == 4


def test_a_model_caller_goes_on_from_its_own_stored_lines(again, fake):  # noqa: F811
    fake.script = in_order("###STOP###")
    again("--turn", "2", user="claude")
    texts = [said.text for said in fake.requests[0].messages]
    assert texts[:4] == ["Desk here.", "Refund A1.", "One moment.\n\nThat is done.", "And C3."]
    assert texts[4].startswith("I remember")


def test_a_rule_that_the_stored_turns_broke_still_fails_the_trial_and_is_warned_of(again):
    assert "already fail look-first" in again("--turn", "3", "--dry-run").err
    done = again("--turn", "3")
    assert "start at --turn 2" in done.err
    assert [trial.passed for trial in load_run("part").trials()] == [False]


def test_any_agent_can_start_at_the_first_turn(again):
    again("--turn", "1", agent="desk_agents.py:Careless")
    assert lines(next(load_run("part").trials()), "user") == SCRIPT


@pytest.mark.parametrize("agent", ["desk_agents.py:Careless", "reference"])
def test_an_agent_that_takes_no_history_is_refused_before_anything_is_written(again, agent):
    done = again("--turn", "2", agent=agent)
    assert done.code == 2
    assert "cannot be given a conversation's history" in done.err
    assert not Path("part").exists()


def test_a_factory_whose_agent_takes_no_history_stops_the_run(again):
    done = again("--turn", "2", agent="desk_agents.py:careless")
    assert done.code == 2
    assert "no `load_history` method" in done.err


def test_the_policy_may_be_edited(again):
    write_desk(("Be kind.", "Look first."))
    assert again("--fail-under", "100").code == 0


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (('"id": "A1"', '"id": "A1", "note": "late"'), "in turn 1, get_order with"),
        (("Get A1 and C3", "Get B2"), "the caller prompt (instructions or persona) changed"),
        (("And C3.", "And B2."), 'does not have the caller say "And C3." in turn 2'),
        (('"id": "both"', '"id": "renamed"'), "its task is gone"),
        (('"name": "desk"', '"name": "till"'), 'are of "desk", not of "till"'),
    ],
)
def test_an_edit_that_the_stored_turns_no_longer_fit_is_refused(again, edit, why):
    write_desk(edit)
    done = again()
    assert done.code == 2
    assert why in done.err


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--turn", "4"], "turn 3: Thanks."),
        (["--trial", "2"], "has no trial 2"),
        (["-t", "other"], "choose a turn with --turn"),
        (["-t", "both,other"], "Choose its task with --tasks"),
        (["--max-turns", "1"], "the turn limit is now 1"),
        (["--failed", "whole"], "leave out --failed"),
        (["--baseline", "whole"], "one has whole trials, and the other starts from turn 2"),
        (["-o", "whole"], "-o is the folder that --from reads"),
    ],
)
def test_a_point_that_cannot_be_started_from_is_explained(again, flags, why):
    done = again(*flags)
    assert done.code == 2
    assert why in done.err


def test_its_results_say_where_they_start(again, cli):
    done = again("--markdown", "summary.md")
    for shown in (done.out, Path("summary.md").read_text(), Path("part/report.html").read_text()):
        assert "These are not whole trials. Each starts from turn 2 of both trial 1" in " ".join(shown.split())
    assert "replayed up to here" in cli("show", "part").out


def test_its_trials_are_never_mixed_with_whole_ones(again, cli):
    again()
    whole = ["run", "desk", "-a", "desk_agents.py:Mended", "-u", "scripted"]
    refused = [
        cli(*whole, "-t", "both", "-k", "2", "-o", "part", "--resume"),
        again("--turn", "1", "--resume"),
        cli(*whole, "--failed", "part"),
        cli(*whole, "--baseline", "part"),
        cli("compare", "whole", "part"),
    ]
    for done in refused:
        assert done.code == 2
        assert "starts from turn 2 of both trial 1" in done.err


def test_runs_from_one_point_can_be_resumed_merged_and_compared(again, cli):
    again()
    assert again("-k", "2", "--resume").code == 0
    assert load_run("part").graded == 2
    for number in (1, 2):
        again("-k", "2", "--shard", f"{number}/2", out=f"shard{number}")
    assert cli("merge", "shard1", "shard2", "-o", "merged").code == 0
    assert cli("compare", "part", "merged").code == 0


def test_from_python_a_caller_is_given_what_it_heard_and_said(again):
    class Caller:
        def load_history(self, history):
            self.turns = len(history)

        def speak(self, heard):
            return f"That was {self.turns} turns. ###STOP###"

    start = StartFrom(load_run("whole"), trial=1, turn=2)
    (trial,) = run("desk", "noop", Caller, start_from=start, save=False).trials()
    assert lines(trial, "user") == [*SCRIPT[:2], "That was 2 turns."]
    del Caller.load_history
    with pytest.raises(SandtableError, match="the caller Caller cannot be given"):
        run("desk", "noop", Caller, start_from=start, save=False)
