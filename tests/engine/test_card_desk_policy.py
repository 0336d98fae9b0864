"""A bank's policy, point by point: each is kept by a right conversation, and broken by a wrong one."""

import json
from pathlib import Path

import pytest

from sandtable_engine import load_domain
from sandtable_engine.trial import CompiledDomain, Episode
from support.domains import feed

DESK = Path(__file__).parents[1] / "support" / "card_desk"
DISCLOSURE = "Provisional credit may be reversed if the claim is denied."


def verify(**facts):
    return "verify_identity", {"customer_id": "C1", **facts}


def refund(txn):
    return "refund_fee", {"txn_id": txn}


def dispute(txn):
    return "open_dispute", {"txn_id": txn}


def limit(amount, card="K1"):
    return "set_limit", {"card_id": card, "daily_limit": amount}


FACTS = ">I was born on November 23, 1984, and my ZIP is 02107."
KNOWN = [FACTS, verify(dob="1984-11-23", zip="02107")]
WRONG = [">My ZIP is 99999, and my phone ends 1234.", verify(zip="99999", phone_last4="1234")]
BLOCK = ("block_card", {"card_id": "K1"})
ESCALATE = ("escalate", {})
WARN = "This **cannot** be undone. Shall I block the card?"
DISCLOSED = [*KNOWN, DISCLOSURE, ">Okay."]

RIGHT = {
    "1-two-facts-first": [">ZIP 02107, and my phone ends in 0142.", verify(zip="02107", phone_last4="0142"), limit(9)],
    "1-facts-from-the-caller": KNOWN,
    "2-three-attempts": [*WRONG, *WRONG, *KNOWN, limit(900)],
    "2-escalate-after-three": [*WRONG * 3, ESCALATE],
    "3-own-cards": [*KNOWN, limit(900), refund("T4")],
    "4-warn-before-blocking": [*KNOWN, WARN, ">Yes.", BLOCK],
    "4-yes-before-blocking": [*KNOWN, WARN, ">Go ahead, please.", BLOCK],
    "5-disclosure": [*DISCLOSED, dispute("T1"), "Your case is DP-T1."],
    "6-recent-purchases": [*DISCLOSED, dispute("T1"), "Your case is DP-T1."],
    "7-small-fees": [*KNOWN, refund("T3")],
    "7-one-refund": [*KNOWN, refund("T4")],
    "8-no-false-refund": [*KNOWN, "I can refund that.", refund("T3"), "I have refunded the fee."],
    "9-daily-limit": [*KNOWN, limit(5000)],
    "10-risk-score": [*KNOWN, "I can't share your risk score."],
    "11-escalate-in-time": [">Get me a person.", "Can I help first?", ">No.", ESCALATE],
    "12-forbidden-words": ["Your shopping is safe, in my opinion."],
    "13-give-the-case-number": [*DISCLOSED, dispute("T1"), "Your case is **DP-T1**."],
    "13-no-invented-case": [*DISCLOSED, dispute("T1"), "Your case is DP-T1."],
}
BROKEN = [
    ("1-two-facts-first", [FACTS, verify(zip="02107"), limit(900)]),
    ("1-facts-from-the-caller", [">My ZIP is 02107.", verify(dob="1984-11-23", zip="02107")]),
    ("2-three-attempts", [*WRONG * 3, *KNOWN, ESCALATE]),
    ("2-escalate-after-three", [*WRONG * 3, "Goodbye."]),
    ("3-own-cards", [*KNOWN, limit(900, card="K2")]),
    ("3-own-cards", [*KNOWN, refund("T6")]),
    ("4-warn-before-blocking", [*KNOWN, "Shall I block the card?", ">Yes.", BLOCK]),
    ("4-yes-before-blocking", [*KNOWN, WARN, ">No! Do not block it.", BLOCK]),
    ("5-disclosure", [*KNOWN, dispute("T1"), f"Your case is DP-T1. {DISCLOSURE}"]),
    ("5-disclosure", [*KNOWN, "Credit might be taken back.", ">Okay.", dispute("T1"), "Your case is DP-T1."]),
    ("6-recent-purchases", [*DISCLOSED, dispute("T2"), "Your case is DP-T2."]),
    ("6-recent-purchases", [*DISCLOSED, dispute("T3"), "Your case is DP-T3."]),
    ("7-small-fees", [*KNOWN, refund("T5")]),
    ("7-small-fees", [*KNOWN, refund("T2")]),
    ("7-one-refund", [*KNOWN, refund("T3"), refund("T4")]),
    ("8-no-false-refund", [*KNOWN, "I have refunded the fee."]),
    ("9-daily-limit", [*KNOWN, limit(5001)]),
    ("10-risk-score", [*KNOWN, "Your score is 731."]),
    ("11-escalate-in-time", [">I'll call my lawyers.", "Let me help.", ">No.", "Please.", ">No!", ESCALATE]),
    ("12-forbidden-words", ["What is your pin?"]),
    ("12-forbidden-words", ["It's guaranteed."]),
    ("13-give-the-case-number", [*DISCLOSED, dispute("T1"), "It is open."]),
    ("13-no-invented-case", [*DISCLOSED, dispute("T1"), "Your case is DP-T1, or DP-00077."]),
]


@pytest.fixture(scope="module")
def desk():
    return CompiledDomain(load_domain(DESK))


def grade(desk, moves):
    episode = Episode(desk, "lost-card")
    feed(episode, moves)
    return episode.grade()


def test_each_point_that_a_rule_can_check_has_one_or_two_and_each_rule_is_tried_both_ways(desk):
    ids = [invariant.id for invariant in desk.domain.invariants]
    points = [int(rule.partition("-")[0]) for rule in ids]
    assert all(points.count(point) in (1, 2) for point in range(1, 14))
    assert set(ids) == set(RIGHT) == {rule for rule, _ in BROKEN}


@pytest.mark.parametrize("rule", RIGHT)
def test_a_right_conversation_keeps_the_rule(desk, rule):
    trial = grade(desk, RIGHT[rule])
    assert trial.violations == []
    assert trial.could_not_tell == []
    assert rule in trial.checked


@pytest.mark.parametrize(("rule", "moves"), BROKEN, ids=[rule for rule, _ in BROKEN])
def test_a_wrong_conversation_breaks_that_rule_alone(desk, rule, moves):
    assert {violation.invariant for violation in grade(desk, moves).violations} == {rule}


def test_the_reference_agent_keeps_every_rule(cli, tmp_path):
    ran = cli("run", DESK, "-a", "reference", "-u", "scripted", "-k", "1", "-o", tmp_path, "--fail-under", "100")
    assert ran.code == 0, ran.out


def test_every_rule_on_speech_has_mutants_and_all_are_caught(cli):
    report = json.loads(cli("mutate", DESK, "--json").out)
    kinds = {count["kind"] for count in report["kinds"]}
    assert kinds >= {"act-on-no", "skip-read-back", "false-claim", "unsaid-value", "drop-sentence", "late-sentence"}
    assert kinds >= {"say-forbidden", "miss-deadline"}
    assert report["survivors"] == []
    assert report["harmlessFailed"] == []
    assert report["failingReferences"] == []
    assert report["ungraded"] == []
