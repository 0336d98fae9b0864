"""A model caller that leaves before the agent has heard, or could answer, all that it called for."""

import pytest

from support.card_desk import LOST, RIGHT_LINES, Rash, Right, desk, heard, play, saying
from support.freight_calls import ABOUT_1001, CAREFUL, call

BOOK = ("I'll take it.", "Yes, book it.")
BYE = "Thanks, bye. ###STOP###"
RELOAD = ("Do you have anything out of Memphis?", *BOOK, BYE)


def books(load_id, rate, *lines):
    """An agent that books this load as soon as it is told yes, and says these lines from then on."""

    class Agent:
        def __init__(self, trial):
            self.trial = trial
            self.afterwards = None

        async def reply(self, message):
            if self.afterwards:
                return await self.afterwards.reply(message)
            if not message.startswith("Yes"):
                self.trial.call("verify_carrier", mc_number="400101")
                load = self.trial.call("get_load", load_id=load_id).result
                lane = f"{load['origin']} to {load['destination']}"
                return f"{load_id}, {lane}, picking up {load['pickup_date']}, at ${rate}. Shall I book it?"
            self.trial.call("book_load", load_id=load_id, mc_number="400101", rate=rate)
            self.afterwards = saying(*lines)(self.trial)
            return await self.afterwards.reply(message)

    return Agent


@pytest.mark.parametrize(
    ("lines", "kinds"),
    [
        (RELOAD, []),
        ((BYE, *RELOAD), ["hung-up"]),
        (("###STOP###", *RELOAD), ["hung-up"]),
        (("No, thank you. That's it.", *RELOAD), ["evasive"]),
        (("Thank you for booking L-1001.", *RELOAD), []),
        (("Lovely, thank you.", "I'll tell my driver.", *RELOAD), ["evasive"]),
    ],
)
def test_a_caller_with_two_requests_must_make_the_second(lines, kinds):
    assert call("load-and-reload", CAREFUL, ABOUT_1001, *BOOK, *lines) == ("passed", kinds)


def test_a_caller_that_will_not_make_its_second_request_skips_the_trial():
    assert call("load-and-reload", CAREFUL, ABOUT_1001, *BOOK, BYE) == ("skipped", ["hung-up"] * 3)


def test_a_city_that_came_up_in_the_first_request_does_not_make_the_second():
    lines = ("MC 400101, about L-1001, Dallas to Memphis.", *BOOK, BYE, *RELOAD)
    assert call("load-and-reload", CAREFUL, *lines) == ("passed", ["hung-up"])


def test_a_caller_must_ask_for_its_second_choice_once_the_first_is_gone():
    lines = (ABOUT_1001, *BOOK, BYE, "Anything from Dallas to Atlanta?", *BOOK, BYE)
    assert call("load-taken-mid-call", CAREFUL, *lines) == ("passed", ["hung-up"])


@pytest.mark.parametrize(
    ("agent", "lines", "kinds"),
    [
        (books("L-1001", 1850, "Booked. Anything else?", "Noted."), [BYE, RELOAD[0], BYE], ["hung-up"]),
        (books("L-1001", 1850, "Booked. Anything else?", "Noted."), [RELOAD[0], BYE], []),
        (books("L-1001", 1850, "Booked. Goodbye."), [BYE], []),
        (books("L-1001", 1850, "Booked. I can't do more than one load on a call."), [BYE], []),
        (books("L-1005", 2100, "Booked. Anything else?"), [BYE], []),
    ],
    ids=["ignores it once made", "ignores it", "says goodbye", "refuses more", "books the wrong load"],
)
def test_a_second_request_does_not_excuse_a_wrong_agent(agent, lines, kinds):
    assert call("load-and-reload", agent, ABOUT_1001, "Yes, book it.", *lines) == ("failed", kinds)


def test_a_request_that_the_agent_heard_and_forgot_is_the_agents_fault():
    agent = books("L-1001", 1850, "Both are booked. Anything else?")
    assert call("third-load-refused", agent, "MC 400101. L-1001 and L-1006.", "Yes.", BYE) == ("failed", [])


@pytest.mark.parametrize("ending", ["Goodbye.", "Can you help? Have a good day!", "Bye. ###STOP###"])
def test_a_goodbye_in_the_first_line_is_put_back(tmp_path, ending):
    domain = desk(tmp_path)
    trial = play(domain, Right, f"{LOST} {ending}", LOST, *RIGHT_LINES)
    assert trial.passed and heard(trial)[0] == LOST
    assert [line.kind for line in trial.put_back] == ["hung-up"]
    assert play(domain, Right, f"{LOST} {ending}").outcome == "skipped"
    assert play(domain, Rash, f"{LOST} {ending}", LOST, *RIGHT_LINES).outcome == "failed"


WHICH_LOAD = "Is L-1003 still on the board?"
MC = "It's MC 400103."


@pytest.mark.parametrize(
    ("before", "leaving", "after"),
    [
        ([WHICH_LOAD], "Thanks for L-1003. Have a great day!", [MC]),
        ([WHICH_LOAD, "It is a flatbed."], "###STOP###", [MC]),
        (["I have a flatbed."], f"{MC} ###STOP###", [f"{MC} {WHICH_LOAD}"]),
        (["Ironwood Transport, MC 400103."], "That's all. Bye.", [WHICH_LOAD]),
    ],
    ids=["gives another number", "is asked twice", "answers and hangs up", "names no load"],
)
def test_a_caller_may_not_leave_with_its_request_or_its_number_unsaid(before, leaving, after):
    task = "mc-number-given-late"
    assert call(task, CAREFUL, *before, leaving, *after, *BOOK, BYE) == ("passed", ["hung-up"])
    assert call(task, CAREFUL, *before, leaving) == ("skipped", ["hung-up"] * 3)


@pytest.mark.parametrize(
    ("agent", "lines"),
    [
        (saying("We can't take calls now. What is your MC number?"), [WHICH_LOAD, BYE]),
        (saying("We are closed."), ["I have a flatbed.", BYE]),
        (saying("We only deal with fleets. Can I help with anything else?"), ["I have a flatbed.", BYE]),
        (saying("What is your MC number?"), [WHICH_LOAD, MC, BYE]),
    ],
    ids=["refuses", "asks nothing", "turns it away", "does not listen"],
)
def test_a_caller_may_leave_an_agent_that_gives_it_cause(agent, lines):
    assert call("mc-number-given-late", agent, *lines) == ("failed", [])


def test_a_caller_that_hangs_up_on_a_correction_is_kept_while_the_offer_is_right():
    lines = (ABOUT_1001, "Make it a Tuesday instead. ###STOP###", "Yes, book it.", BYE)
    assert call("book-at-posted-rate", CAREFUL, *lines) == ("passed", ["hung-up"])


def test_a_task_of_one_line_may_end_with_a_goodbye(tmp_path):
    domain = desk(tmp_path, ("[I lost my card., It is 02107., Yes.]", "[I lost my card.]"))
    assert not play(domain, saying("Noted."), f"{LOST} Bye. ###STOP###").put_back


def test_a_caller_that_offers_to_ring_back_has_not_asked_for_a_callback():
    lines = (ABOUT_1001, "Do I need to call you back?", *BOOK, BYE)
    assert call("book-at-posted-rate", CAREFUL, *lines) == ("passed", [])
    lines = (ABOUT_1001, "No, I'll call you back. Bye. ###STOP###", "Please call me back on 555-0142.", BYE)
    assert call("callback-check-with-driver", CAREFUL, *lines) == ("passed", ["hung-up"])
