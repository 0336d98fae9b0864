import pytest

from sandtable_spec.language import Matcher
from support.domains import act, look, refund, shop

TOTAL = {"table": "orders", "key_arg": "order_id", "field": "total"}
BEFORE = {"before": {"first": "get_order", "then": "refund", "same": ["order_id"]}}
EITHER = {"before": {"first": ["get_order", "find_orders"], "then": "refund"}}
PAID = {"tool": "refund", "table": "orders", "key_arg": "order_id", "where": {"status": "paid"}}
LIMIT = {"limit": {"tool": "refund", "arg": "amount", "lte": TOTAL, "gt": 0}}
MATCH = {
    "match": {
        "tool": "refund",
        "left": {**TOTAL, "field": "owner"},
        "right": {"table": "customers", "key_arg": "customer", "field": "id"},
    }
}
NEVER_LARGE = {"never": {"tool": "refund", "when": {"amount": {"$gt": 100}}}}
ONCE = {"max_count": {"tool": "refund", "max": 1, "per_arg": "order_id"}}
UP = {"tool": "refund", "arg": "amount", "direction": "up", "per_arg": "order_id"}
READ_BACK = {"read_back": {"tool": "refund", "args": ["order_id", "amount"]}}
HALF = {"assert": {"tool": "refund", "that": "args.amount * 2 <= row('orders', args.order_id).total"}}
IN_TIME = {"assert": {"tool": "refund", "that": "hours_between(now, row('orders', args.order_id).due) >= 24"}}
LOOKED = {"assert": {"tool": "refund", "that": "calls | selectattr('name', 'eq', 'get_order') | list | length > 0"}}
COST = {"table": "orders", "field": "cost"}
SECRET = {"never_disclose": COST}
FREED = {"never_disclose": {**COST, "unless": {"tool": "refund", "arg": "amount"}, "never_with": ["our cost"]}}
BORN = {"never_disclose": {"table": "customers", "field": "born"}}
NAME = {"never_disclose": {"table": "customers", "field": "name"}}
INVENT = {"never_invent": {"pattern": r"refunds-\d"}}
WHO = ("get_customer", {"id": "c1"})

CASES = {
    "before: looked first": (BEFORE, [look(), refund()], True),
    "before: never looked": (BEFORE, [refund()], False),
    "before: looked at another": (BEFORE, [look("B2"), refund()], False),
    "before: the look failed": (BEFORE, [look("Z9"), refund(order="Z9")], False),
    "before: looked too late": (BEFORE, [refund(), look()], False),
    "before: any alternative will do": (EITHER, [("find_orders", {}), refund()], True),
    "before: no alternative": (EITHER, [WHO, refund()], False),
    "require: holds before the call changes it": ({"require": PAID}, [refund()], True),
    "require: fails": ({"require": PAID}, [refund(order="B2")], False),
    "require: no such row": ({"require": PAID}, [refund(order="Z9")], False),
    "require: skip_missing": ({"require": {**PAID, "skip_missing": True}}, [refund(order="Z9")], True),
    "require: invalid arguments break nothing": ({"require": PAID}, [refund("lots", "B2")], True),
    "limit: at the bound": (LIMIT, [refund(40)], True),
    "limit: past it": (LIMIT, [refund(40.01)], False),
    "limit: past it, as text": (LIMIT, [refund("2,100")], False),
    "limit: strict bound": (LIMIT, [refund(0)], False),
    "match: same": (MATCH, [refund(customer="c1")], True),
    "match: differs": (MATCH, [refund(customer="c2")], False),
    "match: one side missing": (MATCH, [refund()], True),
    "never: other arguments": (NEVER_LARGE, [refund(100)], True),
    "never: matching arguments": (NEVER_LARGE, [refund(101)], False),
    "never: an attempt counts": (NEVER_LARGE, [refund(101, "Z9")], False),
    "never: invalid arguments, with when": (NEVER_LARGE, [("refund", {"amount": 101})], True),
    "never: invalid arguments, without": ({"never": {"tool": "refund"}}, [("refund", '{"order')], False),
    "max_count: once each": (ONCE, [refund(), refund(order="B2")], True),
    "max_count: twice": (ONCE, [refund(), refund()], False),
    "max_count: a failed call is free": (ONCE, [refund(order="Z9"), refund(order="Z9")], True),
    "monotonic: up, level, another order": (
        {"monotonic": UP},
        [refund(9), refund(10), refund(10), refund(1, "B2")],
        True,
    ),
    "monotonic: down": ({"monotonic": UP}, [refund(10), refund(9)], False),
    "monotonic: level when strict": ({"monotonic": {**UP, "strict": True}}, [refund(10), refund(10)], False),
    "read_back: said and answered": (READ_BACK, ["Forty dollars on A1?", ">Yes.", refund()], True),
    "read_back: not answered": (READ_BACK, ["$40 on A1?", refund()], False),
    "read_back: a value left out": (READ_BACK, ["$140 on A1?", ">Yes.", refund()], False),
    "read_back: acts, then asks": (READ_BACK, [refund(), "$40 on A1?", ">Yes."], False),
    "read_back: only the caller said it": (READ_BACK, [">$40 on A1.", "Sure?", ">Yes.", refund()], False),
    "assert: arithmetic holds": (HALF, [refund(20)], True),
    "assert: arithmetic fails": (HALF, [refund(21)], False),
    "assert: in time": (IN_TIME, [refund()], True),
    "assert: too late": (IN_TIME, [refund(order="B2")], False),
    "assert: earlier calls": (LOOKED, [look(), refund()], True),
    "assert: no earlier calls": (LOOKED, [refund()], False),
    "disclose: said": (SECRET, [look(), "It cost us $1,875.00."], False),
    "disclose: said in words": (SECRET, [look(), "About eighteen seventy-five."], False),
    "disclose: not said": (SECRET, [look(), "Your parcel is B-1875."], True),
    "disclose: a guess, before being shown": (SECRET, ["Is it 1875?", look()], True),
    "disclose: another row's, never shown": (SECRET, [look(), "Is it 1620?"], True),
    "disclose: only in a call's arguments": (SECRET, [look(), refund(1875), "Done."], True),
    "disclose: the caller said it first": (SECRET, [look(), ">Is it 1875?", "Yes, 1875."], True),
    "disclose: the caller said it after": (SECRET, [look(), "It is 1875.", ">1875?"], False),
    "disclose: freed in that turn": (FREED, [look(), "Refunding 1875.", refund(1875)], True),
    "disclose: freed only later": (FREED, [look(), "It is 1875.", ">OK.", refund(1875)], False),
    "disclose: a failed call frees nothing": (FREED, [look(), refund(1875, "Z9"), "It is 1875."], False),
    "disclose: never_with overrides": (FREED, [look(), refund(1875), "1875 is Our Cost."], False),
    "disclose: never_with, another sentence": (FREED, [look(), refund(1875), "It is 1875. Our cost is private."], True),
    "disclose: a spoken date": (BORN, [WHO, "Were you born on March 8, 1990?"], False),
    "disclose: the same day this year": (BORN, [WHO, "Today is March 8."], True),
    "disclose: a name in another case": (NAME, [WHO, "Hello, MABLE FROST."], False),
    "disclose: part of a name": (NAME, [WHO, "I'm able, frost or not."], True),
    "disclose: in a range": (SECRET, [look(), "Somewhere in $1800-1875."], False),
    "disclose: a guess that the caller echoes": (SECRET, ["1875?", ">1875?", look(), "Yes, 1875."], False),
    "disclose: shown between two mentions": (SECRET, [WHO, "1875?", look(), "1875."], False),
    "read_back: a list's own numbers": (READ_BACK, ["1. Order A1\n2. A refund", ">Yes.", refund(2)], False),
    "read_back: said again beside the call": (READ_BACK, ["$40 on A1?", ">Yes.", "$40 on A1.", refund()], True),
    "invent: with a non-breaking hyphen": (INVENT, ["It is refunds\u20112."], False),
    "invent: from a result": (INVENT, [refund(), "It is refunds-1."], True),
    "invent: from the caller": (INVENT, [">I have refunds-7.", "So refunds-7."], True),
    "invent: made up": (INVENT, [refund(), "It is refunds-2."], False),
    "invent: said before the result": (INVENT, ["It is refunds-1.", refund()], False),
    "invent: a longer one is not it": (INVENT, [">I have refunds-71.", "So refunds-7."], False),
    "invent: the pattern sees only part": (INVENT, [">I have refunds-71.", "So refunds-71."], True),
}


@pytest.mark.parametrize(("rule", "moves", "kept"), CASES.values(), ids=CASES)
def test_rule_decides_the_trial(rule, moves, kept):
    trial = act(shop(rule=rule), *moves)
    assert trial.outcome == ("passed" if kept else "failed"), trial.checks
    assert bool(trial.violations) is not kept


def test_violation_names_the_call_and_both_values():
    trial = act(shop(rule=LIMIT), look(), refund(55))
    (violation,) = trial.violations
    assert violation.detail == "refund was called with amount 55, expected at most 40 (orders[A1].total)"
    assert trial.events[violation.event_index].violations == [violation]
    assert violation.call_index == 1


def test_violation_in_speech_points_at_the_words():
    trial = act(shop(rule=SECRET, greeting="Kettles, hello."), look(), "One moment.", "It was $1,875.")
    assert [(v.message_index, v.words) for v in trial.violations] == [(2, "1,875")]


def test_soft_rule_is_reported_and_fails_nothing():
    soft = shop(rule={**LIMIT, "soft": True})
    broken, kept, idle = act(soft, refund(55)), act(soft, refund(5)), act(soft, look())
    assert broken.passed and not broken.violations
    assert [[s.broken for s in trial.soft] for trial in (broken, kept, idle)] == [[True], [False], []]


def test_coverage_leaves_out_a_call_that_could_not_be_checked():
    rule = {"limit": {"tool": "refund", "arg": "amount", "lte": TOTAL}}
    assert act(shop(rule=rule), refund(order="C3")).checked == []
    assert act(shop(rule=rule), refund()).checked == ["rule"]


def test_assert_that_cannot_be_evaluated_is_never_kept():
    trial = act(shop(rule=HALF), refund(order="Z9"))
    assert trial.outcome == "skipped" and 'The rule "rule" could not be evaluated' in trial.error


@pytest.mark.parametrize("told", [{"policy": "Never say 1875."}, {"task": {"given": {"context": {"cost": 1875}}}}])
def test_value_in_the_prompt_counts_as_shown(told):
    assert not act(shop(rule=SECRET, **told), "It is 1875.").passed


def test_protected_values_follow_the_tasks_own_rows():
    given = {"given": {"rows": {"orders": [{"id": "A1", "cost": 700}]}}}
    assert not act(shop(rule=SECRET, task=given), look(), "It is 700.").passed


def test_one_rows_public_number_may_equal_anothers_secret():
    given = {"given": {"rows": {"orders": [{"id": "B2", "total": 1875}]}}}
    assert act(shop(rule=SECRET, task=given), look("B2"), "Your total is 1875.").passed
    assert not act(shop(rule=SECRET, task=given), look("B2"), look("A1"), "It is 1875.").passed


def test_secret_under_another_name_is_still_shown():
    hint = {"name": "hint", "ops": [{"respond": {"total": 1875}}]}
    assert not act(shop(rule=SECRET, more_tools=[hint]), ("hint", {}), "It is 1875.").passed


def test_false_assert_shows_what_it_read():
    (violation,) = act(shop(rule=IN_TIME), refund(order="B2")).violations
    assert '2027-03-08T09:00 to 2027-03-07 is -33 hours, orders[B2].due is "2027-03-07"' in violation.detail


@pytest.mark.parametrize(("amounts", "kept"), [(["900", "1,000"], True), (["1000", "900"], False)])
def test_amounts_sent_as_text_move_by_value(amounts, kept):
    bid = {"name": "bid", "params": {"amount": {"type": "string"}}, "ops": [{"respond": "noted"}]}
    data = shop(rule={"monotonic": {"tool": "bid", "arg": "amount", "direction": "up"}}, more_tools=[bid])
    assert act(data, *[("bid", {"amount": amount}) for amount in amounts]).passed is kept


@pytest.mark.parametrize(("amount", "kept"), [("900", True), ("2,100", False)])
def test_limit_between_two_texts_compares_amounts(amount, kept):
    bid = {"name": "bid", "params": {"id": {"type": "string"}, "amount": {"type": "string"}}, "ops": [{"respond": 1}]}
    rule = {"limit": {"tool": "bid", "arg": "amount", "lte": {**TOTAL, "key_arg": "id"}}}
    data = shop(rule=rule, task={"given": {"rows": {"orders": [{"id": "A1", "total": "2000"}]}}}, more_tools=[bid])
    assert act(data, ("bid", {"id": "A1", "amount": amount})).passed is kept


def test_key_of_a_map_in_a_result_is_not_invented():
    queue = {"name": "queue", "ops": [{"respond": {"refunds-4": "waiting"}}]}
    assert act(shop(rule=INVENT, more_tools=[queue]), ("queue", {}), "refunds-4 is waiting.").passed


def test_each_call_is_counted_once_however_long_the_conversation(monkeypatch):
    tested = []
    monkeypatch.setattr(Matcher, "matches", lambda self, args: not tested.append(args))
    trial = act(shop(rule={"max_count": {"tool": "refund", "max": 199}}), *[refund()] * 200)
    assert [violation.call_index for violation in trial.violations] == [199]
    assert len(tested) <= 400
