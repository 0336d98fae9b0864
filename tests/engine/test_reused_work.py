"""What is remembered from call to call, or from trial to trial, must give the answers that fresh work would."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec.domain import parse_domain
from sandtable_spec.language import EvaluationError, GrowingList, compile_expression
from support.domains import shop

AMOUNTS = st.sampled_from([1, "1", "1.00", 40, "$900", "1,000", True, None, "lots"])
CALLS = st.fixed_dictionaries({"ok": st.booleans(), "args": st.fixed_dictionaries({}, optional={"n": AMOUNTS})})


def value_of(text, calls, n):
    try:
        return compile_expression(text)({"calls": calls, "n": n})
    except EvaluationError:
        return "an error"


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "calls | selectattr('ok') | list | length",
        "calls | selectattr('args.n', 'defined') | selectattr('args.n', 'eq', n) | map(attribute='ok') | list",
        "calls | rejectattr('ok') | selectattr('args.n', 'gt', n) | length",
        "calls | selectattr('ok') | sum(attribute='args.n')",
        "calls | selectattr('ok') | map(attribute='args.n') | max",
        "n in calls | map(attribute='args.n', default=0)",
    ],
)
@given(steps=st.lists(st.tuples(CALLS, AMOUNTS), max_size=8))
def test_an_expression_over_growing_calls_is_as_over_a_plain_list(text, steps):
    calls = GrowingList()
    for call, n in steps:
        calls.append(call)
        assert value_of(text, calls, n) == value_of(text, list(calls), n)


def test_each_earlier_call_is_read_once():
    class Counted(dict):
        reads = 0

        def __getitem__(self, key):
            Counted.reads += 1
            return super().__getitem__(key)

    calls = GrowingList()
    for number in range(300):
        calls.append(Counted(ok=True, id=number))
        assert value_of("calls | selectattr('ok') | selectattr('id', 'eq', n) | length", calls, number) == 1
    assert Counted.reads <= 3 * 300


ROW = {"table": "orders", "key_arg": "order_id"}
RULES = [
    {"limit": {"tool": "refund", "arg": "amount", "lte": {**ROW, "field": "total"}}},
    {"limit": {"tool": "refund", "arg": "amount", "gt": 1}, "soft": True},
    {"require": {"tool": "refund", **ROW, "where": {"$or": [{"status": "paid"}, {"due": {"$lt": "$today"}}]}}},
    {"never": {"tool": "refund", "when": {"amount": {"$gt": 500}}}},
    {
        "match": {
            "tool": "refund",
            "left": {**ROW, "field": "owner"},
            "right": {**ROW, "key_arg": "customer", "field": "owner"},
        }
    },
]
INVARIANTS = [{"id": f"r{number}", "description": "A rule.", **rule} for number, rule in enumerate(RULES)]
SHOP = parse_domain(shop(invariants=INVARIANTS, task={}))
SHARED = CompiledDomain(SHOP)
ORDERS = st.sampled_from(["A1", "B2", "C3", "Z9"])
REFUNDS = st.fixed_dictionaries({"order_id": ORDERS, "amount": AMOUNTS}, optional={"customer": ORDERS})


@pytest.mark.slow
@given(st.lists(st.lists(REFUNDS, max_size=3), max_size=6))
def test_a_verdict_does_not_depend_on_the_trials_before_it(trials):
    for refunds in trials:
        verdicts = []
        for compiled in (SHARED, CompiledDomain(SHOP)):
            episode = Episode(compiled, "t")
            for args in refunds:
                episode.call("refund", args)
            verdicts.append(episode.grade().replace(duration_ms=0))
        assert verdicts[0] == verdicts[1]
