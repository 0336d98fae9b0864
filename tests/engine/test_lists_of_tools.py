"""Wherever a rule names a tool, it may name a list of them."""

import pytest

from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from support.domains import ORDER_ID, act, look, refund, shop

CREDIT = {"name": "credit", "params": {**ORDER_ID, "amount": {"type": "number"}}, "ops": [{"respond": "done"}]}
BOTH = ["refund", "credit"]


def credit(amount=40, order="A1"):
    return "credit", {"order_id": order, "amount": amount}


BEFORE = {"before": {"first": "get_order", "then": BOTH}}
LIMIT = {"limit": {"tool": BOTH, "arg": "amount", "lte": 40}}
ONCE = {"max_count": {"tool": BOTH, "max": 1, "per_arg": "order_id"}}
UP = {"monotonic": {"tool": BOTH, "arg": "amount", "direction": "up"}}
FREED = {"never_disclose": {"table": "orders", "field": "cost", "unless": {"tool": BOTH, "arg": "amount"}}}
CASES = {
    "each needs what comes before": (BEFORE, [credit()], False),
    "one look serves both": (BEFORE, [look(), credit(), refund()], True),
    "each is held to the limit": (LIMIT, [refund(40), credit(41)], False),
    "none may be called": ({"never": {"tool": BOTH}}, [credit()], False),
    "a count runs across the list": (ONCE, [refund(), credit()], False),
    "a count is still kept by argument": (ONCE, [refund(), credit(order="B2")], True),
    "a name given twice counts once": ({"max_count": {"tool": ["refund", "refund"], "max": 2}}, [refund()] * 2, True),
    "a trend runs across the list": (UP, [refund(10), credit(30), refund(20)], False),
    "a trend is kept across the list": (UP, [refund(10), credit(20), refund(30)], True),
    "any of them frees a secret": (FREED, [look(), credit(1875), "It is 1875."], True),
    "an assertion covers each": ({"assert": {"tool": BOTH, "that": "args.amount < 5"}}, [credit()], False),
}


@pytest.mark.parametrize(("rule", "moves", "passes"), CASES.values(), ids=CASES)
def test_a_rule_covers_every_tool_in_its_list(rule, moves, passes):
    trial = act(shop(rule=rule, more_tools=[CREDIT]), *moves)
    assert trial.outcome == ("passed" if passes else "failed")


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (["refund", "credt"], r'limit.tool\[1\] names the tool "credt"'),
        (["refund", "get_order"], 'the tool "get_order" has no such param'),
        ([], "limit.tool is empty"),
    ],
)
def test_a_wrong_list_is_refused(tools, message):
    with pytest.raises(InputError, match=message):
        parse_domain(shop(rule={"limit": {**LIMIT["limit"], "tool": tools}}, more_tools=[CREDIT]))
