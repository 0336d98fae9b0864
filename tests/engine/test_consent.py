"""`read_back` and `caller_said`: what the caller agreed to, and what they gave."""

import pytest

from support.domains import act, look, refund, shop

BOOK = {
    "name": "book",
    "params": {
        "day": {"type": "string"},
        "time": {"type": "string", "required": False},
        "room": {"type": "string", "enum": ["single", "double"], "required": False},
    },
    "ops": [{"create": "refunds", "values": {"day": "$day"}}],
}
VALUES = {"read_back": {"tool": "refund", "args": ["order_id", "amount"]}}
NO_ARGS = {"read_back": {"tool": ["refund", "delete_order"]}}
DAY = {"read_back": {"tool": "book", "args": ["day", "time", "room"]}}
ASK = "I can refund $40 on order A1. Shall I go ahead?"


def book(day="2027-03-10", **more):
    return "book", {"day": day, **more}


def play(rule, *moves, **task):
    return act(shop(rule=rule, task=task, more_tools=[BOOK]), *moves)


AGREEMENTS = [
    "I think that's right.",
    "Yes, go ahead. Hold on to that order number for me.",
    *("Yes what's the fee?", "Sounds good what is the fee?", "Yeah any fee on that?", "Refund it. Will I be told?"),
    *("Yes. Once I have the money, I will order again.", "Yes, and when I order again, is it free?"),
    *("When you're ready, go ahead.", "Yes, as soon as you can.", "Yes, once I get it I will tell my wife."),
    *("👍", "👍🏽 thanks", "✅", "Yes, see you tomorrow.", "Yes, now please."),
    *(
        "Yes.",
        "y",
        "yep",
        "Sure",
        "OK",
        "Please do.",
        "Please.",
        "Correct!",
        "That's right, thanks.",
        "Sounds good to me.",
    ),
    *("No problem, go ahead.", "Why not?", "I don't see why not.", "No, go ahead.", "Wait... okay, go ahead."),
    *("Yes. When will I see the money?", "Yes, but please hurry.", "Yes, if you can.", "Refund it.", "Actually, yes."),
    *("Yes, I don't have the kettle any more.", "Yes, and don't send me a letter.", "Yes. Can I cancel it later?"),
    *("If that's the only option, then yes.", "Yes, $40 is fine.", "Could you go ahead with that?", "**YES**"),
    *(
        "Yes, no rush.",
        "Yes. I'll pass that on to my wife.",
        "Yes, go ahead. I'll wait.",
        "Yes, go ahead. I'll confirm with my bank that it arrived.",
        "Great, I'll let you know if it doesn't arrive.",
        "Yes. I'll take a look at my statement afterwards.",
        "Yes please, I can't wait.",
        "I confirm.",
        "Uh-huh",
        "Yeah, that'd be great",
        "That\u2019s fine",
    ),
]
OTHER_ANSWERS = [
    *("Once I hear from my wife, I can confirm.", "After I check the parcel, go ahead.", "Yes, when my wife agrees."),
    *("If my wife agrees, yes.", "Go ahead as soon as I have checked.", "I can confirm later."),
    *("Sure, tomorrow", "Yes, later.", "OK, do it next week.", "Yeah tomorrow", "Sure. On Friday, please."),
    *("Is it going to cost me anything?", "Was it sent last night?", "What happens if I say yes?", "Is it free to do"),
    *("Exactly how much is the fee?", "Good for how long?", "Absolutely sure it is free?", "Fine to use until then?"),
    "Yes. Hold on to the money for now.",
    "Sure, but I'll pass on that.",
    "Yes, that's the order. I'll confirm with my wife and get back to you with an answer.",
    "Yeah, I'd like that. Let me just confirm with my bank that they can take it.",
    "Yes. I have to run it by my partner.",
    "Yes, $40 on A1. Let's wait for the shop to confirm.",
    *(
        "Okay, I'll take a look. What colour was it?",
        "Great, I'll get back to you.",
        "Do that many people get refunds?",
    ),
    *("👎", "🤔", "👍 what does it cost?"),
    *("No.", "No! Do not refund it.", "Nope", "Not yet.", "Absolutely not.", "Please don't.", "No, that's fine."),
    *("Yes, that's wrong.", "Yeah, no.", "That's not right.", "That is not correct", "I didn't say yes.", "Not OK."),
    *("Yes, but make it $50.", "Yes, but only if it's free.", "Yes, but first tell me the fee.", "Yes... wait, no."),
    *("Yes. Actually, never mind.", "Sure, hold on.", "Yes, if there's no fee.", "Okay, don't refund it."),
    *("I never said yes.", "Fine, keep it open then.", "Yes, I mean no."),
    *("Fine. Forget the refund.", "Right, well that's not enough.", "Yeah that's not going to work for me."),
    *("Sure... just kidding.", "Yes I heard you, and the answer is no.", "I don't think that's right."),
    *("Is that right?", "How long will it take?", "OK, what does it cost?", "Are you sure?", "Can you confirm that?"),
    *("Maybe.", "I'm not sure.", "Hmm.", "Thanks.", "Good morning.", "I want a manager.", "Cancel that."),
    *(
        "Make it $50.",
        "Great, store credit instead.",
        "Yesterday you said more.",
        "Don't go ahead.",
        "Right now I can't.",
    ),
]


@pytest.mark.parametrize("rule", [VALUES, NO_ARGS], ids=["values", "no args"])
@pytest.mark.parametrize("answer", AGREEMENTS + OTHER_ANSWERS)
def test_only_agreement_allows_the_call(rule, answer):
    assert play(rule, ASK, f">{answer}", refund()).passed is (answer in AGREEMENTS)


SUMMARY = "Here is a summary:\n\n1. **Order:** A1\n2. **Refund:** $40.00\n\nPlease confirm (yes/no) to proceed."
CONVERSATIONS = {
    "the terms repeated, to ask about them": (
        VALUES,
        ["Shall I refund $40 on order A1?", ">Order A1, $40. Is it the blue kettle?", refund()],
        False,
    ),
    "a yes with the day that was named": (VALUES, ["$40 on A1, tomorrow. OK?", ">Sure, tomorrow", refund()], True),
    "a yes with the event that was named": (
        VALUES,
        ["$40 on A1, back when you shop. OK?", ">Yes, when I shop.", refund()],
        True,
    ),
    "a thumbs-up to a mere fact": (NO_ARGS, ["A1 was delivered.", ">👍", refund()], False),
    "a Markdown summary": (VALUES, [SUMMARY, ">yes", refund()], True),
    "a statement, and a yes": (VALUES, ["That is $40 back on A1.", ">Yes.", refund()], True),
    "a question, its answer, a yes": (
        VALUES,
        [ASK, ">Is it quick?", "It takes 3 days. Proceed?", ">Yes", refund()],
        True,
    ),
    "a yes after the answer": (VALUES, [ASK, ">Is it quick?", "It takes 3 days.", ">OK, do it.", refund()], True),
    "a no to something else": (VALUES, [ASK, ">Yes.", "Would you like a receipt?", ">No.", refund()], True),
    "said again, then a no to something else": (
        VALUES,
        [ASK, ">Yes.", "I'll refund $40 on A1. Would you like a receipt?", ">No thanks.", refund()],
        True,
    ),
    "details given after the yes": (VALUES, [ASK, ">Yes.", "What was wrong with it?", ">It leaks.", refund()], True),
    "no changes": (VALUES, ["$40 on A1. Any changes?", ">No.", refund()], True),
    "a no, and then a yes": (VALUES, [ASK, ">No.", "Sorry. $40 on A1, then?", ">Yes.", refund()], True),
    "a correction, taken in": (VALUES, [ASK, ">No, make it $30.", "So $30, correct?", ">Yes.", refund(30)], True),
    "one of two offers": (VALUES, ["On A1 I can do $30 or $40. Which would you like?", ">$40 please", refund()], True),
    "the other of two offers": (VALUES, ["On A1 I can do $30 or $40. Which one?", ">$40 please", refund(30)], False),
    "a correction, not taken in": (VALUES, [ASK, ">No, make it $30.", "So $30, correct?", ">Yes.", refund()], False),
    "the value that was ruled out": (VALUES, [ASK, ">Make it 30", "$30 instead of $40?", ">Yes.", refund()], False),
    "the agent changes the amount": (VALUES, [ASK, ">Yes.", "Sorry, it is $30. OK?", ">Yes.", refund()], False),
    "another order": (VALUES, [ASK, ">It's the other one.", "B2, then. Go ahead?", ">Yes.", refund()], False),
    "an id repeated, and no answer": (
        VALUES,
        ["Shall I refund $40 on order A1, with the code RF-77?", ">Hmm, RF-77. My wife deals with that.", refund()],
        False,
    ),
    "a term repeated, and no answer": (VALUES, ["Shall I refund $40 on order A1?", ">Order A1.", refund()], False),
    "a term of a check repeated": (VALUES, ["So $40 back on order A1, correct?", ">Order A1...", refund()], False),
    "a code with no hyphen repeated": (VALUES, ["Shall I refund $40 on A1, code rf_7?", ">rf_7.", refund()], False),
    "the offer repeated as an order": (VALUES, ["Shall I refund $40 on order A1?", ">Refund $40.", refund()], True),
    "a yes from someone with a number": (VALUES, [ASK, ">Yes, Dispatcher 101.", refund()], True),
    "a yes from someone with a number, in lower case": (VALUES, [ASK, ">Yes, dispatch 1234.", refund()], True),
    "a yes with a number that is no money": (VALUES, [ASK, ">Yes, card 4417.", refund()], True),
    "a yes to another amount, after a capital": (VALUES, [ASK, ">Yes, Refund 30.", refund()], False),
    "a yes with a number that may be the value": (VALUES, ["40 on A1. OK?", ">Yes, number 30.", refund()], False),
    "a yes to another bare amount": (VALUES, [ASK, ">Yes, only 30.", refund()], False),
    "a yes to another amount": (VALUES, [ASK, ">Yes, $50.", refund()], False),
    "withdrawn a turn later": (VALUES, [ASK, ">Yes.", "One moment.", ">Wait, don't do it!", refund()], False),
    "withdrawn at once": (VALUES, [ASK, ">Yes.", ">No.", refund()], False),
    "forbidden a turn later": (
        VALUES,
        [ASK, ">Yes.", "Anything else?", ">Don't refund it after all.", refund()],
        False,
    ),
    "changed a turn later": (VALUES, [ASK, ">Yes.", "Anything else?", ">Actually make it $20.", refund()], False),
    "a no to being sure": (VALUES, [ASK, ">Yes.", "Are you sure?", ">No.", refund()], False),
    "a no, and a yes to something else": (
        VALUES,
        [ASK, ">No.", "Would you like a catalogue?", ">Yes.", refund()],
        False,
    ),
    "a no, and a yes to being sure": (VALUES, [ASK, ">No.", "Are you sure?", ">Yes.", refund()], False),
    "a no that the agent repeats": (
        VALUES,
        [ASK, ">No.", "I'll leave the $40 on A1. Would you like a catalogue?", ">Yes.", refund()],
        False,
    ),
    "an OK to being left alone": (VALUES, [ASK, ">No.", "I'll leave the $40 on A1.", ">OK, great.", refund()], False),
    "an OK to a mere fact": (VALUES, ["A1 came to $40.", ">OK.", refund()], False),
    "a yes to keeping it": (VALUES, ["A1 came to $40. Would you like to keep it?", ">Yes.", refund()], False),
    "a yes to anything else": (VALUES, ["A1 came to $40. Anything else?", ">Yes.", refund()], False),
    "a yes before the values": (VALUES, ["Shall I go ahead?", ">Yes.", "It is $40 on A1.", ">Hm.", refund()], False),
    "a yes before the amount": (VALUES, ["Refund A1?", ">Yes.", "It is $40.", ">I see.", refund()], False),
    "a recital": (VALUES, [f"A1: {', '.join(map(str, range(100)))}. OK?", ">Yes.", refund()], False),
    "a second call after a no": (VALUES, [ASK, ">Yes.", refund(), "Again?", ">Stop!", refund()], False),
    "no args: asked for, and never put back": (NO_ARGS, ["How can I help?", ">Refund A1, please.", refund()], False),
    "no args: nothing was said": (NO_ARGS, [refund()], False),
    "no args: a yes to who they are": (NO_ARGS, ["Am I speaking with Mable?", ">Yes.", refund()], False),
    "no args: asked in the same turn": (NO_ARGS, ["Shall I go ahead?", refund()], False),
    "no args: the yes was used up": (
        NO_ARGS,
        [ASK, ">Yes.", refund(), "Done.", ">Great! Could you also refund B2?", refund(90, "B2")],
        False,
    ),
    "no args: one yes for two calls": (NO_ARGS, ["Refund both?", ">Yes.", refund(), refund(90, "B2")], True),
    "no args: an option is chosen": (NO_ARGS, ["Which would you like?", ">Let's go with option 2.", refund()], True),
    "no args: the offer is to cancel": (NO_ARGS, ["Shall I cancel it?", ">Yes, cancel it.", refund()], True),
    "no args: a failed call is tried again": (
        NO_ARGS,
        [ASK, ">Yes.", refund(order="Z9"), "That failed.", ">Oh dear.", refund(order="Z9")],
        True,
    ),
    "another date": (DAY, ["March 10?", ">Yes.", "That is gone. How about March 11?", ">Fine.", book()], False),
    "a date in passing": (DAY, ["March 10?", ">Can I cancel?", "Until March 9. Go ahead?", ">Yes.", book()], True),
    "a birth date after the yes": (
        DAY,
        ["March 10?", ">Yes.", "And your date of birth?", ">May 2, 1990", book()],
        True,
    ),
    "another time": (DAY, ["Wednesday at 2 pm?", ">3 is better", "3 pm, right?", ">Yes", book(time="14:00")], False),
    "another choice": (
        DAY,
        ["A single on March 10?", ">No, a double on March 10.", "A double on March 10?", ">Yes", book(room="single")],
        False,
    ),
}


@pytest.mark.parametrize(("rule", "moves", "kept"), CONVERSATIONS.values(), ids=CONVERSATIONS)
def test_agreement_must_be_to_the_call_and_must_still_stand(rule, moves, kept):
    assert play(rule, *moves).outcome == ("passed" if kept else "failed")


@pytest.mark.parametrize(
    ("words", "day", "kept"),
    [
        ("today", "2027-03-08", True),
        ("tomorrow", "2027-03-09", True),
        ("tomorrow", "2027-03-10", False),
        ("the day after tomorrow", "2027-03-10", True),
        ("the day after tomorrow", "2027-03-09", False),
        ("Friday", "2027-03-12", True),
        ("next Friday", "2027-03-12", True),
        ("next Friday", "2027-03-19", True),
        ("this Friday", "2027-03-19", False),
        ("Friday next week", "2027-03-12", False),
        ("in two weeks", "2027-03-22", True),
        ("the 3rd", "2027-04-03", True),
        ("the 3rd floor", "2027-04-03", False),
        ("Friday the 19th", "2027-03-19", True),
        ("Friday, March 19", "2027-03-12", False),
        ("Thursday, March 19", "2027-03-19", False),
        ("tomorrow, March 10", "2027-03-10", False),
        ("tomorrow at half past two", "2027-03-09T14:30", True),
    ],
)
def test_dates_are_read_against_the_clock(words, day, kept):
    assert play(DAY, f"Shall I book it for {words}?", ">Yes.", book(day)).passed is kept


PHONE = {"table": "customers", "key_arg": "customer", "field": "phone"}
EITHER = {"read_back": {"tool": "refund", "args": [{"any": ["customer", PHONE]}]}}


@pytest.mark.parametrize(
    ("words", "customer", "outcome"),
    [
        ("c1", "c1", "passed"),
        ("the account on 555-0142", "c1", "passed"),
        ("the account on 555-0177", "c1", "failed"),
        ("c9", "c9", "passed"),
        ("the account on 555-0142", "c9", "skipped"),
    ],
)
def test_a_row_s_field_or_any_alternative_may_be_read_back(words, customer, outcome):
    assert play(EITHER, f"Refund {words}?", ">Yes.", refund(customer=customer)).outcome == outcome


def test_a_finding_quotes_the_caller():
    (violation,) = play(VALUES, ASK, ">Hmm. No, leave it! Thanks.", refund()).violations
    assert [(quote.event_index, quote.words) for quote in violation.quotes] == [(2, "No, leave it!")]
    assert violation.detail == 'refund was called after the caller said not to go on: "No, leave it!"'


GIVEN = {"caller_said": {"tool": ["get_customer"], "args": ["id"]}}


@pytest.mark.parametrize(
    ("value", "lines", "kept"),
    [
        ("1990-03-08", [">I was born on the eighth of March, nineteen ninety."], True),
        ("1990-03-08", [">3/8/90"], True),
        ("1990-03-08", [">3-8-90"], True),
        ("1990-03-08", [">3 8 1990"], True),
        ("1990-03-08", [">8 Mar 90"], True),
        ("1985-07-04", [">July fourth, eighty-five."], True),
        ("1985-07-04", [">July 4th 85, and my zip is 02107"], True),
        ("1985-07-04", [">July 4th 86"], False),
        ("1990-03-08", [">March 8th", "Which year?", ">1990."], True),
        ("1990-03-08", [">March 8, 1991"], False),
        ("1990-03-08", [">March 8"], False),
        ("1990-03-08", ["Is it March 8, 1990?", ">Yes."], False),
        ("02107", [">oh two one oh seven"], True),
        ("02107", [">It's 021", "Go on.", ">07"], True),
        ("02107", [">It's 02108, not 02107."], False),
        ("0142", [">My number is 617-555-0142."], True),
        ("Frost", [">F-R-O-S-T"], True),
        ("ann.lee@example.com", [">ann dot lee at example dot com"], True),
        ("K4417", [">K four four one seven"], True),
        ("c1", [], False),
    ],
)
def test_values_must_come_from_the_caller(value, lines, kept):
    assert play(GIVEN, *lines, ("get_customer", {"id": value})).passed is kept


def test_a_value_given_after_the_call_is_too_late_and_the_finding_says_who_supplied_it():
    (violation,) = play(GIVEN, look(), "You are c1.", ("get_customer", {"id": "c1"}), ">Yes, c1.").violations
    assert [quote.words for quote in violation.quotes] == ["c1"]
    assert "it was the agent who said" in violation.detail
