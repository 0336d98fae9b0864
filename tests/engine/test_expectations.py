import pytest

from sandtable_engine.trial import OUT_OF_ROUNDS
from support.domains import REFUND_TASK, act, look, refund, shop

ONE_REFUND = REFUND_TASK["expect"]
REFUNDED = {"state": [{"table": "orders", "key": "A1", "fields": {"status": "refunded"}}]}
GONE = {"state": [{"table": "orders", "key": "A1", "count": 0}]}
SOME = {"state": [{"table": "refunds"}]}
CALLED = {"called": [{"tool": "refund", "args": {"amount": {"$lte": 40}}}]}
DELETE = ("delete_order", {"order_id": "A1"})

CASES = {
    "count: one": (ONE_REFUND, [refund()], True),
    "count: 40.0 is 40": (ONE_REFUND, [refund(40.0)], True),
    "count: 40.01 is not": (ONE_REFUND, [refund(40.01)], False),
    "count: only promised": (ONE_REFUND, ["I have refunded $40."], False),
    "count: twice": (ONE_REFUND, [refund(), refund()], False),
    "some row": (SOME, [refund(), refund()], True),
    "no row": (SOME, [], False),
    "keyed": (REFUNDED, [refund()], True),
    "keyed: unchanged": (REFUNDED, [], False),
    "keyed: missing": (REFUNDED, [DELETE], False),
    "absent": (GONE, [DELETE], True),
    "absent: still there": (GONE, [], False),
    "clock in a condition": ({"state": [{"table": "orders", "where": {"due": "$today+2d"}, "count": 1}]}, [], True),
    "called": (CALLED, [refund()], True),
    "called: other arguments": (CALLED, [refund(41)], False),
    "called: it failed": (CALLED, [refund(order="Z9")], False),
    "not_called": ({"not_called": ["refund"]}, [look()], True),
    "not_called: attempted": ({"not_called": ["refund"]}, [refund("lots")], False),
    "not_called: other arguments": ({"not_called": CALLED["called"]}, [refund(41)], True),
    "says: any case, part of a word": ({"reply_includes": ["Refund"]}, ["It is REFUNDED."], True),
    "says: only the caller did": ({"reply_includes": ["refund"]}, [">A refund!", "No."], False),
    "says 45: $45.00": ({"reply_includes": ["45"]}, ["That is $45.00."], True),
    "says 45: 145 and 450": ({"reply_includes": [45]}, ["145 or 450"], False),
    "says 1200: 1,200": ({"reply_includes": ["1200"]}, ["1,200"], True),
    "says 40: only in arguments": ({"reply_includes": ["40"]}, [refund(40), "Done."], False),
    "says a date in words": ({"reply_includes": ["due on ${today+2d}"]}, ["It is due on March 10th."], True),
    "says another date": ({"reply_includes": ["${today+2d}"]}, ["It is due on March 11th."], False),
    "says it after the transfer": ({"reply_includes": ["bye"]}, [("transfer", {}), "Bye."], False),
    "says it only in our own notice": ({"reply_includes": ["reply"]}, [OUT_OF_ROUNDS], False),
    "only_changes": ({"only_changes": ["orders", "refunds"]}, [refund()], True),
    "only_changes: a stray table": ({"only_changes": ["refunds"]}, [refund()], False),
    "only_changes: none": ({"only_changes": []}, [DELETE], False),
}


@pytest.mark.parametrize(("expect", "moves", "met"), CASES.values(), ids=CASES)
def test_expectation_decides_the_trial(expect, moves, met):
    trial = act(shop(task={"expect": expect}), *moves)
    assert trial.outcome == ("passed" if met else "failed"), trial.checks


def test_failed_checks_have_their_ids_and_both_values():
    expect = {"state": ONE_REFUND["state"] + GONE["state"], **CALLED, "not_called": ["refund"], "reply_includes": ["x"]}
    failures = act(shop(task={"expect": expect}), refund(55)).failures
    ids = ["state:refunds#1", "state:orders[A1]#2", "called:refund", "not_called:refund", "reply:x"]
    assert [check.id for check in failures] == ids
    assert "amount is 55, expected 40" in failures[0].detail


@pytest.mark.parametrize("where", [{"due": {"gt": "2020-01-01"}}, {"$or": [{"status": {"in": ["delivered"]}}]}])
@pytest.mark.parametrize("count", [0, 1])
def test_a_comparison_with_no_dollar_sign_gives_no_verdict_on_rows_that_were_left_alone(where, count):
    trial = act(shop(task={"expect": {"state": [{"table": "orders", "where": where, "count": count}]}}))
    assert trial.outcome == "skipped"
    assert "cannot test" in trial.error


def test_greeting_is_not_the_agents_words():
    assert not act(shop(greeting="Refunds desk.", task={"expect": {"reply_includes": ["refund"]}})).passed


def like_reference(*calls, **task):
    reference = [{"tool": tool, "args": args} for tool, args in calls]
    return {"reference": reference, "expect": {"matches_reference": True}, **task}


@pytest.mark.parametrize(
    ("moves", "same"),
    [
        pytest.param([refund(), refund(9, "B2")], True, id="same"),
        pytest.param([look(), refund(9, "B2"), look(), refund(40.0)], True, id="look-ups-and-generated-keys"),
        pytest.param([refund(), refund(8, "B2")], False, id="other-amount"),
        pytest.param([refund()], False, id="one-short"),
        pytest.param([refund(), refund(), refund(9, "B2")], False, id="one-more"),
        pytest.param([refund(), refund(9, "B2"), ("delete_order", {"order_id": "C3"})], False, id="stray-delete"),
    ],
)
def test_world_is_compared_with_the_references(moves, same):
    assert act(shop(task=like_reference(refund(), refund(9, "B2"))), *moves).passed is same


@pytest.mark.parametrize(
    ("table", "paid", "same"),
    [
        ({}, ["B", "A"], False),
        ({"unordered": ["payments"]}, ["B", "A"], True),
        ({"unordered": ["payments"]}, ["A", "A", "B"], False),
        ({"ignore": ["payments"]}, ["C"], True),
    ],
)
def test_table_says_what_the_comparison_overlooks(table, paid, same):
    pay = {
        "name": "pay",
        "params": {"by": {"type": "array"}},
        "ops": [{"update": "orders", "key": "A1", "set": {"payments": "$by"}}],
    }
    data = shop(task=like_reference(("pay", {"by": ["A", "B"]})), more_tools=[pay])
    data["world"]["tables"]["orders"] |= table
    assert act(data, ("pay", {"by": paid})).passed is same


def test_true_is_not_one():
    mark = {
        "name": "mark",
        "params": {"as": {"type": "object"}},
        "ops": [{"update": "orders", "key": "A1", "set": {"mark": "$as"}}],
    }
    data = shop(task=like_reference(("mark", {"as": {"done": True}})), more_tools=[mark])
    (failure,) = act(data, ("mark", {"as": {"done": 1}})).failures
    assert "orders[A1].mark.done is 1, expected true" in failure.detail


def test_someone_elses_change_is_not_the_agents():
    events = [{"after": {"tool": "get_order"}, "update": "customers", "key": "c1", "set": {"phone": "555-0100"}}]
    task = like_reference(refund(), events=events)
    task["expect"]["only_changes"] = ["orders", "refunds"]
    trial = act(shop(task=task), look(), refund())
    assert trial.passed and len(trial.changes) == 3
