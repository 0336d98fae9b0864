"""Amounts compare by value however they are written, and what is no amount cannot be told."""

import pytest

from sandtable_spec.language import EvaluationError, as_amount, compile_expression
from support.domains import act, refund, shop

PAY = {
    "name": "pay",
    "params": {"amount": {"type": "string"}},
    "ops": [{"create": "refunds", "values": {"amount": "$amount"}}],
}
OVER = {"amount": {"$gt": 500}}
AT_MOST_500 = {
    "limit": {"rule": {"limit": {"tool": "pay", "arg": "amount", "lte": 500}}},
    "never": {"rule": {"never": {"tool": "pay", "when": OVER}}},
    "never, with a bound in text": {"rule": {"never": {"tool": "pay", "when": {"amount": {"$gt": "500.00"}}}}},
    "never, negated": {"rule": {"never": {"tool": "pay", "when": {"$not": {"amount": {"$lte": 500}}}}}},
    "assert": {"rule": {"assert": {"tool": "pay", "that": "args.amount <= '500.00'"}}},
    "assert, chained": {"rule": {"assert": {"tool": "pay", "that": "0 < args.amount <= 500"}}},
    "assert, float": {"rule": {"assert": {"tool": "pay", "that": "args.amount | float <= 500"}}},
    "assert, int": {"rule": {"assert": {"tool": "pay", "that": "500 - args.amount | int >= 0"}}},
    "not_called": {"task": {"expect": {"not_called": [{"tool": "pay", "args": OVER}]}}},
    "called": {"task": {"expect": {"called": [{"tool": "pay", "args": {"amount": {"$lte": 500}}}]}}},
    "no row": {"task": {"expect": {"state": [{"table": "refunds", "where": OVER, "count": 0}]}}},
    "a row": {"task": {"expect": {"state": [{"table": "refunds", "where": {"amount": {"$lte": 500}}}]}}},
    "that row": {
        "task": {"expect": {"state": [{"table": "refunds", "key": "refunds-1", "fields": {"amount": {"$lte": 500}}}]}}
    },
}


@pytest.mark.parametrize("check", AT_MOST_500.values(), ids=AT_MOST_500)
def test_every_check_reads_an_amount_in_text(check):
    verdicts = {
        "failed": ["$5000", "1000 USD", "1,000", "1000.00", "€ 1 000"],
        "passed": ["$90", "60.50 usd", "500.00"],
        "skipped": ["lots", "5k", "1.000,50", "$40 or $4000"],
    }
    data = shop(**check, more_tools=[PAY])
    for verdict, amounts in verdicts.items():
        for amount in amounts:
            assert act(data, ("pay", {"amount": amount})).outcome == verdict, amount


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        *[("$2,100", 2100), ("-$5.50", -5.5), ("$-5", -5), ("USD 7", 7), ("₹1,00,000", 100_000), ("\uff15\uff10", 50)],
        *[
            ("2,10", None),
            ("1.000 €", None),
            ("ABC123", None),
            ("5 kg", None),
            ("--5", None),
            ("$", None),
            ("nan", None),
        ],
    ],
)
def test_what_spells_an_amount(text, amount):
    assert as_amount(text) == amount


@pytest.mark.parametrize("sent", ["$2,100", "2100 USD", " 2,100.00 "])
def test_a_number_param_takes_an_amount(sent):
    call = act(shop(task={}), refund(sent)).events[-1]
    assert (call.ok, call.args["amount"]) == (True, 2100)


@pytest.mark.parametrize(("sent", "verdict"), [("500.00", "failed"), ("$500", "failed"), ("0500", "passed")])
def test_a_number_equals_the_text_that_spells_it(sent, verdict):
    data = shop(rule={"never": {"tool": "pay", "when": {"amount": 500}}}, more_tools=[PAY])
    assert act(data, ("pay", {"amount": sent})).outcome == verdict


def test_a_seed_row_is_found_by_the_amount_that_it_spells():
    data = shop(task={"expect": {"state": [{"table": "orders", "where": {"total": 7}, "count": 1}]}})
    data["world"]["tables"]["orders"]["rows"][2]["total"] = "7.00"
    assert act(data).passed


@pytest.mark.parametrize(
    "text",
    [
        "['900', '1,000'] | max == '1,000'",
        "['900', '1,000'] | sort | first == 900",
        "[{'n': '$1,000'}, {'n': 5}] | sum(attribute='n') == 1005",
        "['1,000'] | select('gt', 500) | length == 1",
        "'$5' * 2 + '1' == 11",
        "'x' | float(3) == 3",
        "'9:30' < '10:00' and '9:30 pm' > '10:00'",
        "'2027-03-08 10:00' > '2027-03-08T09:00' and '2027-03-08T10:00+05:00' < '2027-03-08T09:00Z'",
        "['b', 'A'] | min == 'A' and 'ash' < 'birch' and [1, '9'] < [1, '10']",
    ],
)
def test_expressions_compare_by_value(text):
    assert compile_expression(text)({}) is True


@pytest.mark.parametrize(
    "text",
    ["none | float", "'€5' < '$9'", "'100' + '200'", "'next week' > '2027-03-08'", "true < 5", "[1, none] | max"],
)
def test_an_expression_does_not_guess(text):
    with pytest.raises(EvaluationError):
        compile_expression(text)({})
