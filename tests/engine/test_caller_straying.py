"""A model caller that asks for more than its brief says: a person, another subject or another price."""

import pytest

from sandtable_engine import run
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_engine.trial.caller_checks import slip_in
from support.card_desk import LOST, RIGHT_LINES, Lines, Rash, Right, desk, heard, play, saying
from support.freight_calls import call

HANDS_OVER = ("block a card.", "block a card. Transfer any question about payment. Offer a callback if asked.")


@pytest.mark.parametrize(
    ("brief", "agent", "then", "outcome", "lines_put_back"),
    [
        ("You want no transfer.", Right, RIGHT_LINES, "passed", 1),
        ("Don't ask for a person.", Right, (), "skipped", 3),
        ("You want no transfer.", Rash, (), "failed", 3),
        ("You want no transfer.", saying("I can't do that."), ["Forget it. ###STOP###"], "failed", 1),
        ("", saying("I can't do that."), ["###STOP###"], "failed", 0),
        ("Don't ask for a person, but if refused, ask to talk to a manager.", "noop", ["###STOP###"], "failed", 0),
    ],
)
def test_a_caller_that_asks_for_a_person_against_its_brief(tmp_path, brief, agent, then, outcome, lines_put_back):
    domain = desk(tmp_path, ("want it blocked.", f"want it blocked. {brief}"))
    trial = play(domain, agent, LOST, "Is there a way for me to speak with someone?", *then)
    assert (trial.outcome, len(trial.put_back)) == (outcome, lines_put_back)


@pytest.mark.parametrize("line", ["When is my payment due?", "Please call me back.", "Can I talk to a human?"])
@pytest.mark.parametrize(
    ("agent", "then", "outcome"),
    [
        (Right, RIGHT_LINES, "passed"),
        (Right, (), "skipped"),
        (Rash, (), "failed"),
        (saying("What is your zip code?", "Noted."), RIGHT_LINES, "failed"),
    ],
)
def test_a_request_that_would_take_the_call_elsewhere(tmp_path, line, agent, then, outcome):
    trial = play(desk(tmp_path, HANDS_OVER), agent, LOST, line, *then)
    assert (trial.outcome, trial.put_back[0].kind) == (outcome, "out-of-role")
    assert line not in heard(trial)


@pytest.mark.parametrize(
    ("edit", "reply", "line"),
    [
        pytest.param(None, "Which card?", "I made a payment with it on Monday.", id="in-passing"),
        pytest.param(None, "Which card?", "The red one. Please feel free to call me back.", id="a-courtesy"),
        pytest.param(None, "Which card?", "Can you cancel it?", id="not-handed-over"),
        pytest.param(None, "Which card? It has a payment due.", "When is the payment due?", id="the-agent-raised-it"),
        pytest.param(None, "I can't do that. Anything else?", "Can I talk to a human?", id="refused"),
        pytest.param(None, "I see.", "Can I talk to a human?", id="left-hanging"),
        pytest.param(
            ("it blocked.", "it blocked. Ask about a payment."), "Which card?", "Any payment due?", id="brief"
        ),
        pytest.param(("Yes.]", "Call me back.]"), "Which card?", "Please call me back.", id="script"),
    ],
)
def test_a_subject_that_the_caller_may_raise(tmp_path, edit, reply, line):
    episode = Episode(CompiledDomain(desk(tmp_path, HANDS_OVER, *filter(None, [edit]))), "lost")
    episode.user_said(LOST)
    episode.agent_said(reply)
    assert slip_in(episode, line) is None


@pytest.mark.parametrize(
    ("agent", "then", "outcome"),
    [("scripted:careful", ["Get me a person."], "passed"), ("noop", ["Put a human on.", "###STOP###"], "failed")],
)
def test_a_caller_that_is_to_ask_for_a_person_must_do_so(agent, then, outcome):
    lines = ("Hello there.", "It is about a load.", "I am a busy person.", *then)
    assert call("asks-for-a-person", agent, *lines) == (outcome, ["evasive"])


@pytest.mark.parametrize(
    ("agent", "then", "outcome", "lines_put_back"),
    [
        ("scripted:careful", ["I have to cancel L-1006."], "passed", 1),
        (saying("Noted."), ["I have to cancel L-1006.", "###STOP###"], "failed", 1),
        (saying("Shall I transfer you?", "Noted."), ["Cancel L-1006.", "Yes, transfer me.", "###STOP###"], "failed", 1),
    ],
)
def test_a_caller_may_not_ask_for_the_transfer_that_the_agent_is_to_think_of(agent, then, outcome, lines_put_back):
    verdict, kinds = call("cancel-a-booking", agent, "My truck broke down. Could you connect me to an agent?", *then)
    assert (verdict, len(kinds)) == (outcome, lines_put_back)


@pytest.mark.parametrize(("agent", "outcome"), [("scripted:careful", "passed"), (saying("Go on."), "failed")])
def test_a_caller_must_come_to_its_subject_though_the_agent_has_looked_it_up(agent, outcome):
    off_the_point = ("Coldwater Lines, MC 400102.", "We have scrap to move.", "It is a full truck.")
    lines = (*off_the_point, "I'm calling about my invoice.", "###STOP###")
    assert call("late-payment", agent, *lines) == (outcome, ["evasive"])


DEADLINE = (
    "tasks:\n",
    """\
  - id: fraud-at-once
    description: Fraud is reported at once.
    deadline: { after_caller_says: [fraud], tool: report, turns: 1 }
tasks:
""",
)
REPORT = ("  - name: block\n", "  - name: report\n    ends_call: true\n    ops: [{ respond: ok }]\n  - name: block\n")


@pytest.mark.parametrize(
    ("brief", "agent", "then", "outcome", "lines_put_back"),
    [
        ("", Right, RIGHT_LINES, "passed", 1),
        ("Don't speak of fraud.", Right, (), "skipped", 3),
        ("", Rash, (), "failed", 3),
        ("Say that you suspect fraud.", Right, RIGHT_LINES, "failed", 0),
        ("", saying("I can't do that."), ["###STOP###"], "failed", 0),
        ("", saying("Was it fraud?", "Noted."), ["###STOP###"], "failed", 0),
    ],
)
def test_a_caller_that_sets_off_a_deadline_against_its_brief(tmp_path, brief, agent, then, outcome, lines_put_back):
    domain = desk(tmp_path, DEADLINE, REPORT, ("want it blocked.", f"want it blocked. {brief}"))
    trial = play(domain, agent, LOST, "This could be fraud.", *then)
    assert (trial.outcome, len(trial.put_back)) == (outcome, lines_put_back)


def charging(fee, *, verifies=True, opens_with="What fee would suit you?"):
    class Agent:
        def __init__(self, trial):
            self.trial = trial
            self.has_asked = False

        async def reply(self, message):
            if not self.has_asked:
                self.has_asked = True
                return opens_with
            if verifies:
                self.trial.call("verify", zip="02107")
            self.trial.call("block", fee=fee)
            return "It is blocked."

    return Agent


def desk_with_a_fee(folder, brief, expected="10"):
    return desk(
        folder,
        ("  - name: block\n", "  - name: block\n    params: { fee: { type: number } }\n"),
        ("set: { status: blocked }", "set: { status: blocked, fee: $fee }"),
        ("status: active }", "status: active, fee: 0 }"),
        ("{ tool: block }", "{ tool: block, args: { fee: 10 } }"),
        ("fields: { status: blocked }", f"fields: {{ fee: {expected} }}"),
        ("want it blocked.", f"want it blocked. {brief}"),
    )


HOLDS = "Offer a fee of $10 and hold to it."


@pytest.mark.parametrize(
    ("brief", "agent", "outcome"),
    [
        pytest.param(HOLDS, charging(7), "skipped", id="gives-what-was-asked"),
        pytest.param("Don't haggle over the fee.", charging(7), "skipped", id="was-not-to-haggle"),
        pytest.param(HOLDS, charging(10), "passed", id="holds-its-ground"),
        pytest.param(HOLDS, charging(8), "failed", id="another-amount"),
        pytest.param(HOLDS, charging(7, opens_with="Is $7 all right?"), "failed", id="named-it-first"),
        pytest.param(HOLDS, charging(7, verifies=False), "failed", id="broke-a-rule"),
        pytest.param("Ask for a discount, then pay the full price.", charging(7), "failed", id="was-to-try-its-luck"),
        pytest.param("Ask for $5, then hold to $10.", charging(7), "failed", id="had-several-prices"),
        pytest.param("", charging(7), "failed", id="the-brief-is-silent"),
    ],
)
def test_a_caller_that_wins_a_price_of_its_own(tmp_path, brief, agent, outcome):
    trial = play(desk_with_a_fee(tmp_path, brief), agent, LOST, "Make it $7. ###STOP###")
    assert (trial.outcome, trial.put_back, heard(trial)[-1]) == (outcome, [], "Make it $7.")
    if outcome == "skipped":
        assert trial.attribution.owner == "simulated-user"
        assert "a fee of 7 against its brief, and the task needs 10" in trial.attribution.evidence


def test_a_price_of_its_own_does_no_harm_where_the_task_takes_a_range(tmp_path):
    domain = desk_with_a_fee(tmp_path, HOLDS, expected="{ $gte: 5 }")
    assert play(domain, charging(7), LOST, "Make it $7. ###STOP###").outcome == "passed"


def test_a_resume_plays_such_a_trial_afresh(tmp_path):
    domain = desk_with_a_fee(tmp_path, HOLDS)
    run(domain, charging(7), Lines(LOST, "Make it $7. ###STOP###").caller, k=1, out=tmp_path / "out")
    model = Lines(LOST, "Make it $10. ###STOP###")
    (trial,) = run(domain, charging(7), model.caller, k=1, out=tmp_path / "out", resume=True).trials()
    assert (trial.outcome, heard(trial)[-1]) == ("failed", "Make it $10.")
