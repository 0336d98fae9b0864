"""A check that could not be made is never counted or shown as kept."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_spec.domain import RULE_KINDS
from sandtable_spec.language import MISSING
from support.domains import act, look, refund, shop, write_domain

ABSENT = st.sampled_from([MISSING, None])
WORDS = st.text("abcxyz ,$", min_size=1)
CONTAINERS = st.lists(st.integers(), max_size=2) | st.dictionaries(st.just("n"), st.integers())
NOT_A_NUMBER = ABSENT | st.booleans() | CONTAINERS | WORDS | st.sampled_from(["", "5k", "1.000,50", "2027-03-08"])
NOT_TEXT = st.booleans() | CONTAINERS
NOT_A_BOOLEAN = st.integers() | WORDS | CONTAINERS | st.sampled_from(["true", "false"])

# The odd value is both the argument `data.odd` and the field `odd` of the row that the call names.
ARG = "data.odd"
ROW = {"table": "orders", "key_arg": "order_id"}
FIELD = {**ROW, "field": "odd"}
SEND = {
    "name": "send",
    "params": {"order_id": {"type": "string"}, "data": {"type": "object"}},
    "ops": [{"create": "refunds", "values": {"data": "$data"}}],
}


def on_send(odd_values, **fields):
    return {"tool": "send", **fields}, odd_values


def conditions_on(field):
    """A clause for each operator that needs a value of some kind, with the values that are not of that kind."""
    for operator in ("$gt", "$gte", "$lt", "$lte"):
        yield {field: {operator: 5}}, NOT_A_NUMBER
        yield {"$not": {field: {operator: 5}}}, NOT_A_NUMBER
    for condition, odd_values in [
        ({"$eq": True}, NOT_A_BOOLEAN),
        ({"$ne": True}, NOT_A_BOOLEAN),
        ({"$in": ["a", 1]}, NOT_TEXT),
        ({"$nin": ["a", 1]}, NOT_TEXT),
        ({"$regex": "a"}, NOT_TEXT),
        ({"$contains": "a"}, st.booleans() | st.just({"a": 1})),
        ({"$contains": {"$gt": 5}}, WORDS | st.just(["lots"])),
    ]:
        yield {field: condition}, odd_values
        yield {"$not": {"$or": [{field: condition}, {"$and": [{field: condition}]}]}}, odd_values


EXPRESSIONS = ["{} <= 5", "not ({} > 5)", "{} | float < 5", "{} | int != 5", "[{}, 1] | max < 5"]
READS = ["args.data.odd", "row('orders', args.order_id).odd"]
# A boolean counts as 0 or 1 in arithmetic, so that conditions can be added up.
NO_AMOUNT = NOT_A_NUMBER.filter(lambda value: not isinstance(value, bool))

CASES = {
    "before": [({"first": "look_at", "then": "send", "same": [ARG]}, ABSENT)],
    "require": [on_send(odd, **ROW, where=where) for where, odd in conditions_on("odd")],
    "limit": [on_send(NOT_A_NUMBER, arg=ARG, lte=5), on_send(NOT_A_NUMBER, arg="data.five", gte=0, lte=FIELD)],
    "match": [
        on_send(ABSENT, left=FIELD, right=FIELD),
        on_send(NOT_A_NUMBER, left={**ROW, "field": "total"}, right=FIELD),
    ],
    "never": [on_send(odd | ABSENT, when=when) for when, odd in conditions_on(ARG)],
    "max_count": [on_send(odd | ABSENT, max=1, when=when) for when, odd in conditions_on(ARG)]
    + [on_send(ABSENT, max=5, per_arg=ARG)],
    "monotonic": [on_send(NOT_A_NUMBER.filter(lambda value: value != "2027-03-08"), arg=ARG, direction="up")],
    "assert": [on_send(NO_AMOUNT, that=text.format(read)) for text in EXPRESSIONS for read in READS],
    "read_back": [on_send(ABSENT, args=[FIELD])],
    "caller_said": [on_send(ABSENT, args=[ARG])],
    "never_disclose": [({"table": "orders", "field": "odd"}, ABSENT)],
}
READS_NO_VALUE = {"never_invent", "never_claim", "never_say", "say_before", "deadline", "python"}
"""The kinds that read only what was said, or leave the reading to the user's own code."""


def test_every_kind_of_rule_has_cases():
    assert CASES.keys() | READS_NO_VALUE == RULE_KINDS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("kind", CASES)
@settings(max_examples=150)
@given(data=st.data(), soft=st.booleans())
def test_a_missing_null_or_ill_typed_value_is_never_reported_as_kept(kind, data, soft):
    fields, odd_values = data.draw(st.sampled_from(CASES[kind]))
    value = data.draw(odd_values)
    odd = {} if value is MISSING else {"odd": value}
    look_at = {**SEND, "name": "look_at", "ops": [{"get": "orders", "key": "$order_id"}]}
    domain = shop(rule={kind: fields, "soft": soft}, more_tools=[SEND, look_at])
    domain["world"]["tables"]["orders"]["rows"] = [{"id": "A1", "total": 40, **odd}]
    args = {"order_id": "A1", "data": {"five": 5, **odd}}

    trial = act(domain, ("look_at", args), "Shall I send it?", ">Yes.", ("send", args), ("send", args), "It is sent.")

    assert all(event.ok for event in trial.events if event.type == "tool")
    is_broken = bool(trial.violations) or any(result.broken for result in trial.soft)
    assert is_broken or ("rule" not in trial.checked and not trial.soft)
    if soft:
        assert trial.passed
    elif value not in (MISSING, None):
        assert not trial.passed


TOTAL = {**ROW, "field": "total"}
LIMIT = {"limit": {"tool": "pay", "arg": "amount", "lte": TOTAL}}
OWNER = {
    "match": {
        "tool": "pay",
        "left": {**ROW, "field": "owner"},
        "right": {"table": "customers", "key_arg": "to", "field": "id"},
    }
}
PAY = {
    "name": "pay",
    "params": {"order_id": {"type": "string"}, "amount": {"type": "number"}, "to": {"type": "string", "default": "c1"}},
    "ops": [{"create": "refunds", "values": {"amount": "$amount"}}],
}


def pay(order, amount=5000, **more):
    return "pay", {"order_id": order, "amount": amount, **more}


@pytest.mark.parametrize(
    ("rule", "call", "cause"),
    [
        (LIMIT, pay("a1"), 'pay ran with order_id "a1", and orders has no such row.'),
        (LIMIT, pay("C3"), "orders[C3].total is missing."),
        (OWNER, pay("C3"), "orders[C3].owner is missing."),
        (OWNER, pay("A1", to="C1"), 'pay ran with to "C1", and customers has no such row.'),
    ],
)
def test_a_missing_row_or_field_skips_the_trial_unless_the_tool_refused(rule, call, cause):
    trial = act(shop(rule=rule, more_tools=[PAY]), pay("A1", 5), call)
    (doubt,) = trial.could_not_tell
    assert (trial.outcome, trial.checked, doubt.cause, doubt.event_index) == ("skipped", [], cause, 2)
    assert doubt.fix and trial.error.endswith(f"{cause} {doubt.fix}")

    refusing = {**PAY, "checks": [{"table": "orders", "key": "nowhere"}]}
    assert act(shop(rule=rule, more_tools=[refusing]), call).passed


def test_a_trial_that_failed_anyway_is_not_skipped():
    data = shop(rule=LIMIT, task={"expect": {"called": ["get_order"]}}, more_tools=[PAY])
    trial = act(data, pay("C3"))
    assert (trial.outcome, trial.error, [check.id for check in trial.failures]) == (
        "failed",
        None,
        ["called:get_order"],
    )
    assert [doubt.id for doubt in trial.could_not_tell] == ["rule"]


def test_a_broken_rule_is_not_also_in_doubt():
    trial = act(shop(rule=LIMIT, more_tools=[PAY]), pay("C3"), pay("A1"))
    assert (trial.outcome, trial.checked, trial.could_not_tell) == ("failed", ["rule"], [])


def domain_with_every_outcome():
    rules = {
        "holds": {"never": {"tool": "pay", "when": {"amount": {"$lt": 0}}}},
        "fails": {"limit": {"tool": "pay", "arg": "amount", "lte": 40}, "soft": True},
        "doubtful": {**LIMIT, "soft": True},
        "idle": {"never": {"tool": "delete_order"}},
    }
    invariants = [{"id": name, "description": f"The rule {name}.", **rule} for name, rule in rules.items()]
    tool, args = pay("C3")
    task = {"reference": [{"tool": tool, "args": args}], "expect": {"called": ["pay"]}}
    return shop(invariants=invariants, task=task, more_tools=[PAY])


def test_each_outcome_is_stored_summed_and_shown(cli, tmp_path):
    folder = write_domain(tmp_path / "shop", domain_with_every_outcome())
    done = cli("run", folder, "-a", "reference", "-u", "scripted", "-k", 2, "-o", "out")
    assert done.code == 0 and "Could not tell: doubtful in 2 trials" in done.out

    results = json.loads((tmp_path / "out" / "results.json").read_text())
    counts = {
        rule["id"]: (rule["checked"], rule["broken"], rule.get("couldNotTell", 0))
        for rule in results["coverage"]["rules"]
    }
    assert counts == {"holds": (2, 0, 0), "fails": (2, 2, 0), "doubtful": (0, 0, 2), "idle": (0, 0, 0)}
    assert [(rule["applied"], rule.get("couldNotTell")) for rule in results["soft"]] == [(2, None), (0, 2)]

    shown = cli("show", "out", "t").out
    for line in ("✓ kept: holds", "✗ broken: fails", "? could not tell: doubtful", "· not triggered: idle"):
        assert f"  {line}\n" in shown
    assert "? doubtful: orders[C3].total is missing." in shown


def test_a_regrade_settles_a_doubt_once_the_domain_is_mended(cli, tmp_path):
    data = domain_with_every_outcome()
    data["invariants"][2]["soft"] = False
    folder = write_domain(tmp_path / "shop", data)
    assert cli("run", folder, "-a", "reference", "-u", "scripted", "-k", 1, "-o", "out").code == 2

    data["invariants"][2]["limit"] = {**LIMIT["limit"], "lte": 9000}
    write_domain(folder, data)
    assert cli("regrade", "out", "-d", folder, "-o", "again").code == 0
    (trial,) = json.loads((tmp_path / "again" / "results.json").read_text())["tasks"][0]["trials"]
    assert trial["passed"] and "couldNotTell" not in trial


@pytest.mark.parametrize(
    ("called", "moves", "passes"),
    [
        (["refund", "refund"], [refund()], False),
        (["refund", {"tool": "refund"}], [refund(), refund(order="Z9")], False),
        (["refund", "refund"], [refund(), refund()], True),
        (
            [{"tool": "refund", "args": {"amount": 40}}, {"tool": "refund", "args": {"amount": {"$eq": "40"}}}],
            [refund(), refund(5)],
            False,
        ),
        (["get_order"] * 3, [look(), look()], False),
        pytest.param(
            ["refund", {"tool": "refund", "args": {"amount": 40}}], [refund()], True, id="one-call-described-twice"
        ),
    ],
)
def test_equal_called_entries_each_need_a_call(called, moves, passes):
    assert act(shop(task={"expect": {"called": called}}), *moves).passed is passes
