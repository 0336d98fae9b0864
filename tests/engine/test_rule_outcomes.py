"""What each outcome of a rule does to a trial, and that the table of kinds is complete."""

import pytest

from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, CouldNotTell, combine
from sandtable_engine.grading.rules import rule_classes
from sandtable_engine.grading.rules.never import NeverRule
from sandtable_spec.domain import RULE_KINDS
from support.domains import act, look, shop

BROKEN = Broken("it was wrong")
UNKNOWN = CouldNotTell("The total is missing.", "Seed it.")
UNKNOWN_UNLESS_REFUSED = CouldNotTell("The total is missing.", unless_refused=True)


@pytest.fixture
def graded(monkeypatch):
    def grade(outcome, call):
        monkeypatch.setattr(NeverRule, "check_call", lambda *_: outcome)
        return act(shop(rule={"never": {"tool": "get_order"}}), call)

    return grade


@pytest.mark.parametrize(
    ("outcome", "call", "verdict", "checked"),
    [
        pytest.param(KEPT, look(), "passed", ["rule"], id="kept"),
        pytest.param(BROKEN, look(), "failed", ["rule"], id="broken"),
        pytest.param(NOT_TRIGGERED, look(), "passed", [], id="not-triggered"),
        pytest.param(UNKNOWN, look(), "skipped", [], id="could-not-tell"),
        pytest.param(UNKNOWN, look("Z9"), "skipped", [], id="could-not-tell-and-refused"),
        pytest.param(UNKNOWN_UNLESS_REFUSED, look(), "skipped", [], id="doubt-stands-as-the-call-ran"),
        pytest.param(UNKNOWN_UNLESS_REFUSED, look("Z9"), "passed", [], id="doubt-lapses-as-the-call-was-refused"),
    ],
)
def test_the_outcome_decides_the_verdict(graded, outcome, call, verdict, checked):
    trial = graded(outcome, call)
    assert (trial.outcome, trial.checked) == (verdict, checked)


def test_a_rule_that_could_not_tell_gives_its_cause_and_fix_and_no_passed_check(graded):
    trial = graded(UNKNOWN, look())
    assert trial.error == 'The rule "rule" could not be evaluated: The total is missing. Seed it.'
    assert "rule" not in [check.id for check in trial.checks]


@pytest.mark.parametrize(
    ("parts", "whole"),
    [
        ([], NOT_TRIGGERED),
        ([NOT_TRIGGERED, KEPT], KEPT),
        ([KEPT, UNKNOWN], UNKNOWN),
        ([UNKNOWN, BROKEN, Broken("later")], BROKEN),
    ],
)
def test_a_kept_part_hides_neither_a_doubt_nor_a_break(parts, whole):
    assert combine(parts) == whole


def test_every_kind_in_the_table_has_its_module():
    modules = [rule_class.__module__.rpartition(".")[2] for rule_class in rule_classes()]
    assert modules == [kind.attribute for kind in RULE_KINDS.values()]
