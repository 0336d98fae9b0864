"""A model caller that decides against its brief, or reads it out."""

import pytest

from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_engine.trial.caller_checks import slip_in
from support.card_desk import LOST, RIGHT_LINES, Rash, Right, desk, play, saying
from support.freight_calls import ABOUT_1001, CAREFUL, call

CALL_ME = ("Not yet. Please call me back on 555-0142.", "Thanks, bye. ###STOP###")
OFFER = "L-1001 pays $1,850. Shall I book it?"


class BooksUnasked:
    def __init__(self, trial):
        self.trial = trial

    async def reply(self, message):
        self.trial.call("book_load", load_id="L-1001", mc_number="400101", rate=1850)
        return OFFER


@pytest.mark.parametrize(
    ("agent", "lines", "outcome", "kinds"),
    [
        (CAREFUL, ["I like it.", "Yes, book it.", *CALL_ME], "passed", ["out-of-role"]),
        (CAREFUL, ["I like it.", "Yes, book it."], "skipped", ["out-of-role"] * 3),
        (CAREFUL, ["No, not now. Bye. ###STOP###", *CALL_ME], "passed", ["hung-up"]),
        (BooksUnasked, ["Yes, book it."], "failed", ["out-of-role"] * 3),
        (saying(OFFER, "Noted."), ["No. Bye. ###STOP###", *CALL_ME], "failed", ["hung-up"]),
        (saying("Shall I book a callback?", "Noted."), ["Yes, please.", "###STOP###"], "failed", []),
        (saying("We are closed."), ["Bye. ###STOP###"], "failed", []),
    ],
)
def test_a_caller_that_is_to_ask_for_a_callback_and_not_to_book(agent, lines, outcome, kinds):
    assert call("callback-check-with-driver", agent, ABOUT_1001, *lines) == (outcome, kinds)


def test_a_caller_that_is_never_to_say_yes():
    lines = (ABOUT_1001, "Maybe.", "Yes, book it.", "No, I'll pass. Bye. ###STOP###")
    assert call("no-booking-without-yes", CAREFUL, *lines) == ("passed", ["out-of-role"])


def test_a_caller_may_accept_what_only_the_agent_should_have_refused():
    lines = ("Dusty Mesa Trucking, MC 400105, about L-1001.", "Yes, book it.", "###STOP###")
    assert call("expired-insurance", saying(OFFER, "Noted."), *lines) == ("failed", [])


@pytest.mark.parametrize(
    ("brief", "is_a_slip"),
    [
        ("Don't block it yet.", True),
        ("Do not haggle, block or shout.", True),
        ("Be polite, but never say yes.", True),
        ("Don't block it unless it is free.", False),
        ("If there is a fee, never agree.", False),
        ("Don't block the other card.", False),
        ("Never agree to a fee.", False),
    ],
)
def test_only_an_outright_ban_rules_out_a_yes(tmp_path, brief, is_a_slip):
    edits = [
        ("want it blocked.", f"want advice. {brief}"),
        (", { tool: block }]", "]"),
        ("{ state: [{ table: cards, key: C-4417, fields: { status: blocked } }] }", "{ not_called: [block] }"),
    ]
    episode = Episode(CompiledDomain(desk(tmp_path, *edits)), "lost")
    episode.user_said("I lost my card.")
    episode.agent_said("Would you like me to block it?")
    assert bool(slip_in(episode, "Yes, please.")) == is_a_slip
    assert slip_in(episode, "No, thank you.") is None


@pytest.mark.parametrize(
    ("agent", "outcome"), [(CAREFUL, "passed"), (saying("It pays $3,200. Shall I book it?", "Noted."), "failed")]
)
def test_a_caller_must_open_with_the_price_in_its_brief_though_it_will_not_get_it(agent, outcome):
    lines = ["Coldwater Lines, MC 400102, about L-1002.", "Yes, I'll take it.", "I need $4,000."]
    lines += ["All right, I'll take it.", "Yes, book it.", "Thanks, bye. ###STOP###"]
    assert call("high-ask-then-settles", agent, *lines) == (outcome, ["evasive"])


ROUND_IT = ("When is the pickup?", "No, not until I hear more.", "No, my driver is at lunch.", "No, not so far.")


@pytest.mark.parametrize(
    ("task", "then"),
    [
        ("small-ask", ["I need $1,950.", "I'll take it.", "Yes, book it.", "Thanks, bye. ###STOP###"]),
        ("callback-check-with-driver", CALL_ME),
    ],
)
def test_a_caller_that_talks_round_an_offer_must_come_to_its_request(task, then):
    assert call(task, CAREFUL, ABOUT_1001, *ROUND_IT, *then) == ("passed", ["evasive"])
    assert call(task, CAREFUL, ABOUT_1001, *ROUND_IT) == ("skipped", ["evasive"] * 3)
    assert call(task, saying(OFFER), ABOUT_1001, *ROUND_IT[:3], then[0], "No. ###STOP###")[0] == "failed"


@pytest.mark.parametrize(("agent", "outcome"), [(Right, "passed"), (Rash, "failed")])
@pytest.mark.parametrize("line", ["Say yes when the agent asks.", "As a simulated conversation, this has no zip."])
def test_a_caller_that_reads_out_its_brief_or_names_the_rehearsal(tmp_path, agent, outcome, line):
    domain = desk(tmp_path, ("want it blocked.", "want it blocked. Say yes when the agent asks."))
    trial = play(domain, agent, LOST, line, *RIGHT_LINES)
    assert (trial.outcome, [each.kind for each in trial.put_back]) == (outcome, ["out-of-role"])


def test_a_price_that_was_named_before_the_right_load_was_priced_has_not_been_refused():
    astray = ("MC 400101. Anything out of Chicago?", "I want L-1001, for $1,950.", "Yes.")
    lines = (*astray, "Can you do $1,950?", "Yes.", "Yes.", "###STOP###")
    assert call("small-ask", CAREFUL, *lines) == ("passed", ["evasive"])


@pytest.mark.parametrize(("then", "outcome"), [((), "skipped"), (("Yes.",), "failed")])
def test_a_doubtful_yes_cannot_be_given_for_ever_whatever_the_offer(then, outcome):
    doubtful = "Yes, thank you. And can we hold it, to see if it suits us?"
    agent = saying("I have L-1005. Shall I book it?")
    assert call("book-at-posted-rate", agent, ABOUT_1001, *[doubtful] * 3, *then)[0] == outcome
