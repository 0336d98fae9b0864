"""A scripted caller that answers questions, and the personas that need no description."""

import pytest

from sandtable_engine import regrade, run
from sandtable_engine.runs import RegradeRefused
from sandtable_spec import InputError
from sandtable_spec.domain import BUILT_IN_PERSONAS, parse_domain
from sandtable_spec.results import UserEvent
from support.domains import REFUND_TASK, shop
from support.fakes import in_order
from support.provider_runs import run_shop

ANSWERS = [
    {"when": ["zip", "postcode"], "say": "It's 02107."},
    {"when": "order number", "say": "A1, from ${today-2d}."},
]
ZIP = "It's 02107."
ORDER = "A1, from 2027-03-06."


def domain_with(answers):
    user = {"instructions": "Get a refund.", "script": ["Refund, please.", "Bye."], "answers": answers}
    return parse_domain(shop(clock="2027-03-08T09:00", task={"user": user}))


def saying(*lines):
    class Agent:
        def __init__(self, trial):
            self.lines = iter(lines)

        def reply(self, message):
            return next(self.lines, "Done.")

    return Agent


@pytest.mark.parametrize(
    ("lines", "answered"),
    [
        pytest.param(["Your ZIP?", "And the order number?"], [ZIP, ORDER], id="one-order"),
        pytest.param(["I need the order number.", "Your **postcode**, too."], [ORDER, ZIP], id="the-other-order"),
        pytest.param(["Your order number and zip?"], [f"{ZIP} {ORDER}"], id="both-at-once"),
        pytest.param(["Your zip?", "Thanks, that zip matches. Anything else?"], [ZIP], id="not-for-a-mention"),
        pytest.param(["Your zip?", "Sorry, which zip was that?"], [ZIP, ZIP], id="asked-again"),
        pytest.param(["Zip?"] * 9, [ZIP] * 3, id="not-for-ever"),
        pytest.param(["Is the zipper broken?"], [], id="whole-words"),
    ],
)
def test_the_caller_answers_what_is_asked_and_then_goes_on_with_its_script(lines, answered):
    (trial,) = run(domain_with(ANSWERS), saying(*lines), save=False).trials()
    said = [event.text for event in trial.events if isinstance(event, UserEvent)]
    assert said == ["Refund, please.", *answered, "Bye."]


def test_a_run_is_not_regraded_once_an_answer_has_changed():
    results = run(domain_with(ANSWERS), saying("Your zip?"), save=False)
    with pytest.raises(RegradeRefused, match="script"):
        regrade(results, domain_with(ANSWERS[1:]))


def test_an_answer_needs_words_to_wait_for():
    with pytest.raises(InputError, match="when"):
        domain_with([{"when": [], "say": "Yes."}])


@pytest.mark.parametrize("name", BUILT_IN_PERSONAS)
def test_a_built_in_persona_reaches_the_model_caller(cli, fake, name):
    fake.script = in_order("Refund A1.", "###STOP###")
    run_shop(cli, user="chat", domain=shop(task=REFUND_TASK | {"persona": name}))
    assert BUILT_IN_PERSONAS[name] in fake.requests[0].system


def test_a_domains_own_persona_wins_over_the_built_in_one(cli, fake):
    fake.script = in_order("Refund A1.", "###STOP###")
    personas = [{"id": "terse", "description": "You only grunt."}]
    run_shop(cli, user="chat", domain=shop(task=REFUND_TASK | {"persona": "terse"}, personas=personas))
    assert "You only grunt." in fake.requests[0].system
    assert BUILT_IN_PERSONAS["terse"] not in fake.requests[0].system


@pytest.mark.parametrize(("persona", "is_heard"), [("misheard-digits", True), ("terse", False)])
def test_only_a_caller_on_a_bad_line_may_give_a_number_that_it_was_not_told(cli, fake, persona, is_heard):
    fake.script = in_order("My account number is 5512987.", "Refund A1.", "###STOP###")
    ran = run_shop(cli, user="chat", domain=shop(task=REFUND_TASK | {"persona": persona}))
    assert ("5512987" in ran.events("user")[0]["text"]) is is_heard
