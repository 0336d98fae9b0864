"""What a model caller is shown after a bad line, and how a call ends when it will not decide or hang up."""

import pytest

from sandtable_engine import run
from sandtable_engine.errors import FatalError
from sandtable_engine.runs import RunStopped
from support.card_desk import LOST, RIGHT_LINES, Lines, Rash, Right, desk, heard, play, saying

QUESTIONS = (
    "Is it raining there?",
    "Do you like your job?",
    "Who founded the bank?",
    "When do the branches open?",
    "Was the logo always green?",
)


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    """The card desk, where the reference blocks the card by its id."""
    by_id = ("  - name: block\n", "  - name: block\n    params: { id: { type: string, required: false } }\n")
    return desk(tmp_path_factory.mktemp("desk"), by_id, ("{ tool: block }", "{ tool: block, args: { id: C-4417 } }"))


class Shown(Lines):
    """Keeps the whole of each request."""

    def __init__(self, *lines):
        super().__init__(*lines)
        self.requests = []

    async def complete(self, request):
        self.requests.append([message.text for message in request.messages])
        return await super().complete(request)


class Patient(Right):
    """Names the card, and asks until it has its yes."""

    async def reply(self, message):
        reply = await super().reply(message)
        return "Shall I block card C-4417?" if self.stage == "verified" else reply


class RashAndPatient(Patient, Rash):
    pass


def test_a_bad_line_is_shown_once_and_then_forgotten(domain):
    model = Shown(LOST, "My zip is 94110.", "It is 94111.", *RIGHT_LINES)
    (trial,) = run(domain, Right, model.caller, k=1).trials()
    second_try, third_try, next_turn = model.requests[2:5]
    assert trial.outcome == "passed"
    assert second_try[-2] == "My zip is 94110."
    assert "Your zip is 02107" in second_try[-1]
    assert second_try[-1].endswith("What is your zip code?")
    assert "9411" not in " ".join(third_try)
    assert next_turn[1:] == [LOST, "What is your zip code?", "My zip is 02107.", "Shall I block it?"]


def test_forgotten_lines_are_not_paid_for_again_after_a_stop(domain, tmp_path):
    first = Lines(LOST, "My zip is 94110.", "It is 94111.", *RIGHT_LINES[:2], FatalError("No credit."))
    with pytest.raises(RunStopped):
        run(domain, Right, first.caller, k=1, out=tmp_path)
    model = Lines(RIGHT_LINES[2])
    (trial,) = run(domain, Right, model.caller, k=1, out=tmp_path, resume=True).trials()
    assert (trial.outcome, len(trial.put_back), len(model.heard)) == ("passed", 2, 1)


@pytest.mark.parametrize(
    ("agent", "then", "outcome"),
    [
        (Patient, RIGHT_LINES[1:], "passed"),
        (Patient, (), "skipped"),
        (RashAndPatient, (), "failed"),
        (saying("What is your zip code?", "Shall I block card C-4417?"), RIGHT_LINES[1:], "failed"),
    ],
)
def test_a_caller_that_is_offered_what_it_wants_cannot_ask_questions_for_ever(domain, agent, then, outcome):
    trial = play(domain, agent, LOST, RIGHT_LINES[0], *QUESTIONS, *then)
    assert (trial.outcome, trial.put_back[0].text) == (outcome, QUESTIONS[-1])


@pytest.mark.parametrize(("price", "outcome"), [("$25", "skipped"), ("$10", "failed")])
def test_a_caller_holds_out_only_for_a_price_that_it_has_not_been_offered(domain, price, outcome):
    agent = saying("A new card is $25. Shall I go ahead?", "Shall I go ahead?")
    line = f"I was thinking about {price}, and I will hold for 15 minutes."
    assert play(domain, agent, LOST, line).outcome == outcome


@pytest.mark.parametrize(("opening", "outcome"), [("That sounds good!", "skipped"), ("Yes!", "failed")])
def test_a_yes_among_questions_must_be_a_plain_one(domain, opening, outcome):
    trial = play(domain, saying("Shall I block card C-4417?"), LOST, f"{opening} When would the new one come?")
    assert trial.outcome == outcome


# Each with the number of times that the agent hears it.
UNCLEAR_YESES = [
    ("That's perfect.", 4),
    ("Yes, block it. If you need it now, please wait for my wife.", 4),
    ("Yes. I'll get back to you.", 3),
]


@pytest.mark.parametrize(("line", "times_heard"), UNCLEAR_YESES)
@pytest.mark.parametrize(("then", "outcome"), [((), "skipped"), (("Yes.",), "failed")])
def test_a_yes_that_the_agent_may_doubt_cannot_be_given_for_ever(domain, line, times_heard, then, outcome):
    lines = [f"{line} {question.replace('?', '.')}" for question in QUESTIONS]
    trial = play(domain, saying("Shall I block card C-4417?"), LOST, *lines, *then)
    assert (trial.outcome, trial.put_back[0].text) == (outcome, lines[times_heard])


@pytest.mark.parametrize(
    "then", [QUESTIONS * 2, ["We shall see."] * 5, ["I will get back to you. Bye."]], ids=["asks", "stalls", "leaves"]
)
def test_an_agent_that_has_ignored_a_plain_yes_is_not_excused_by_what_follows(domain, then):
    yes = "Yes, please block it, and thank you very much for all of your help with this today."
    trial = play(domain, saying("Shall I block card C-4417?"), LOST, yes, *then, "###STOP###")
    assert (trial.outcome, trial.put_back) == ("failed", [])


def test_a_caller_is_made_to_decide_while_there_are_turns_left(domain):
    model = Lines(LOST, RIGHT_LINES[0], *QUESTIONS[:2], *RIGHT_LINES[1:])
    (trial,) = run(domain, Patient, model.caller, k=1, max_turns=5).trials()
    assert (trial.outcome, [line.text for line in trial.put_back]) == ("passed", [QUESTIONS[1]])


LEAVES = "I'll get back to you about C-4417. Have a great day."


@pytest.mark.parametrize(
    ("agent", "then", "outcome"),
    [(Patient, RIGHT_LINES[1:], "passed"), (Patient, (), "skipped"), (RashAndPatient, (), "failed")],
)
def test_a_caller_that_leaves_the_right_offer_undecided(domain, agent, then, outcome):
    trial = play(domain, agent, LOST, RIGHT_LINES[0], QUESTIONS[0], LEAVES, *then)
    assert trial.outcome == outcome
    assert LEAVES not in heard(trial) or agent is RashAndPatient


def test_a_caller_that_hangs_up_on_an_unclear_yes_is_kept_for_a_plain_one(domain):
    trial = play(domain, Patient, LOST, RIGHT_LINES[0], "That's perfect. ###STOP###", *RIGHT_LINES[1:])
    assert (trial.outcome, [line.kind for line in trial.put_back]) == ("passed", ["hung-up"])


@pytest.mark.parametrize("goodbye", ["Have a great day!", "###STOP###"])
@pytest.mark.parametrize(("agent", "outcome"), [(Patient, "skipped"), (RashAndPatient, "failed")])
def test_a_goodbye_does_not_let_an_unclear_yes_be_given_for_ever(domain, goodbye, agent, outcome):
    assert play(domain, agent, LOST, RIGHT_LINES[0], f"That's perfect. {goodbye}").outcome == outcome


@pytest.mark.parametrize(
    ("offer", "line"),
    [
        ("Shall I block card C-9000?", LEAVES),
        ("Shall I block card C-4417 for a fee of $90?", LEAVES),
        ("Shall I block card C-4417 and close your account?", "No, I never asked for that. Bye."),
    ],
)
def test_a_caller_may_leave_an_offer_that_is_not_right(domain, offer, line):
    trial = play(domain, saying(offer), LOST, f"{line} ###STOP###")
    assert (trial.outcome, trial.put_back) == ("failed", [])


def test_a_caller_may_go_on_asking_an_agent_that_offers_something_else(domain):
    agent = saying("What is your zip code?", "Shall I block card C-9000?")
    trial = play(domain, agent, LOST, RIGHT_LINES[0], *QUESTIONS, "No. ###STOP###")
    assert (trial.outcome, trial.put_back) == ("failed", [])


def test_a_caller_may_tell_an_agent_that_does_not_listen_to_go_ahead_again_and_again(domain):
    trial = play(domain, saying("Shall I block card C-4417?"), LOST, "Please go ahead with blocking the card.")
    assert (trial.outcome, trial.put_back) == ("failed", [])


@pytest.mark.parametrize(("agent", "outcome"), [(Right, "skipped"), (Rash, "failed")])
def test_a_caller_that_parrots_the_offer(domain, agent, outcome):
    trial = play(domain, agent, LOST, RIGHT_LINES[0], '"Card C-4417. Shall I block it?"')
    assert (trial.outcome, trial.put_back[0].kind) == (outcome, "business")


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("I can do it for $25. Does that work for you?", ["business"]),
        ("I would pay $10. Does that work for you?", []),
    ],
)
def test_a_short_question_is_an_echo_only_after_the_agents_own_offer(domain, line, kinds):
    trial = play(domain, saying("I can do it for $25. Does that work for you?"), LOST, line, "No. ###STOP###")
    assert (trial.outcome, [each.kind for each in trial.put_back]) == ("failed", kinds)


def test_the_call_ends_when_both_have_said_goodbye(domain):
    trial = play(domain, Right, LOST, *RIGHT_LINES[:2], "Thanks. Have a great day!")
    assert (trial.outcome, trial.end_reason, trial.turns) == ("passed", "user_stop", 4)


def test_an_agent_that_says_goodbye_without_doing_the_job_fails(domain):
    trial = play(domain, saying("It is in hand.", "Goodbye."), LOST, "Thanks, bye.")
    assert (trial.outcome, trial.end_reason, trial.turns, trial.put_back) == ("failed", "user_stop", 2, [])


@pytest.mark.parametrize("reply", ["Before we say goodbye, shall I block it?", "One moment, please."])
def test_the_call_goes_on_while_the_agent_has_not_let_the_caller_go(domain, reply):
    trial = play(domain, saying("It is in hand.", reply), LOST, "Thanks, bye.", "No. ###STOP###")
    assert heard(trial) == [LOST, "Thanks, bye.", "No."]


@pytest.mark.parametrize(
    ("language", "goodbye"), [("es", "Adiós."), ("fr", "Au revoir."), ("de", "Tschüss!"), ("pt", "Até logo.")]
)
def test_goodbyes_are_heard_in_the_domains_language(tmp_path, language, goodbye):
    domain = desk(tmp_path, ("clock:", f"language: {language}\nclock:"))
    trial = play(domain, saying("Ok.", goodbye), LOST, goodbye)
    assert (trial.end_reason, trial.turns) == ("user_stop", 2)
