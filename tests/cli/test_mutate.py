import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import load_domain
from sandtable_engine.audit import lint, mutate
from sandtable_spec.domain import parse_domain
from support.domains import ORDER_ID, REFUND_TASK, SHOP, shop, write_domain
from support.needs import shared_data

FREIGHT = Path(__file__).parents[2] / "examples" / "freight"
LOOK, REFUND = REFUND_TASK["reference"]
TRANSFER = {"tool": "transfer"}
STATE = [{"table": "refunds", "where": {"order_id": "A1"}}, {"table": "refunds", "count": 1}]
TIGHT = {"matches_reference": True, "not_called": ["transfer"]}
AT_MOST_THE_TOTAL = {"table": "orders", "key_arg": "order_id", "field": "total"}


def refunding(expect, reference=(LOOK, REFUND), **parts):
    return shop(task={"reference": list(reference), "expect": expect}, **parts)


def mutated(data):
    return mutate(parse_domain(data))


def kinds(report):
    return {survivor.kind for survivor in report.survivors}


def pasted(data, survivor):
    """The domain with the suggestion added, as a person would add it."""
    data = copy.deepcopy(data)
    task = next(task for task in data["tasks"] if task["id"] == survivor.task)
    place = task.setdefault("expect", {}) if survivor.paste_under == "expect" else data
    for key, value in yaml.safe_load(survivor.suggestion).items():
        place[key] = place[key] + value if isinstance(place.get(key), list) else value
    return data


def assert_each_suggestion_kills_its_survivor(data, report):
    for survivor in report.survivors:
        after = mutate(parse_domain(pasted(data, survivor)), [survivor.task])
        assert not after.failing_references
        assert len(after.harmless_failed) == len(report.harmless_failed)
        assert (survivor.kind, survivor.detail) not in [(other.kind, other.detail) for other in after.survivors]


def test_a_tight_task_catches_every_kind_and_fails_nothing_harmless():
    rules = [
        {"id": "look", "description": "-", "before": {"first": "get_order", "then": "refund"}},
        {"id": "cost", "description": "-", "never_disclose": {"table": "orders", "field": "cost"}},
        {"id": "confirm", "description": "-", "read_back": {"tool": "refund", "args": ["amount"]}},
    ]
    report = mutated(refunding({**TIGHT, "reply_includes": ["40"]}, invariants=rules))
    assert [kind.kind for kind in report.kinds] == [
        *("do-nothing", "drop-call", "repeat-write", "swap-calls"),
        *("other-record", "past-bound", "stray-write", "disclose", "skip-read-back", "act-on-no"),
    ]
    assert (report.score, report.harmless_failed, report.untripped_rules) == (1, [], [])
    assert report.harmless == 5


def test_limits_that_lie_behind_a_tighter_one_do_not_raise_the_score():
    def with_limits(*bounds):
        limits = [{"tool": "refund", "arg": "amount", "lte": bound} for bound in bounds]
        rules = [{"id": f"r{n}", "description": "-", "limit": limit} for n, limit in enumerate(limits)]
        return mutated(refunding({"state": STATE}, invariants=rules))

    two, many = with_limits(50, 90), with_limits(*range(50, 91))
    assert two.survivors and (many.mutants, many.caught) == (two.mutants, two.caught)
    assert many.untripped_rules == []


def test_deleting_a_state_expectation_lets_a_survivor_through():
    exact = {"table": "refunds", "where": {"order_id": "A1", "amount": 40}}
    others = {"not_called": ["transfer", "delete_order"], "called": ["refund"]}
    assert mutated(refunding({"state": [exact, STATE[1]], **others})).survivors == []
    data = refunding({"state": [STATE[1]], **others})
    report = mutated(data)
    assert kinds(report) == {"other-record", "past-bound"}
    assert_each_suggestion_kills_its_survivor(data, report)


@pytest.mark.parametrize(
    ("rule", "parts", "kind"),
    [
        pytest.param(
            {"limit": {"tool": "refund", "arg": "amount", "lte": AT_MOST_THE_TOTAL, "gte": 20}},
            {"expect": {"state": STATE, "not_called": ["transfer", "delete_order"]}},
            "past-bound",
            id="limit",
        ),
        pytest.param(
            {"max_count": {"tool": "refund", "max": 1}},
            {"expect": {"called": [REFUND], "not_called": ["transfer", "delete_order"]}},
            "repeat-write",
            id="max_count",
        ),
        pytest.param(
            {"never": {"tool": "transfer"}}, {"expect": {"matches_reference": True}}, "stray-write", id="never"
        ),
        pytest.param(
            {"require": {"tool": "refund", "table": "orders", "key_arg": "order_id", "where": {"status": "lost"}}},
            {"reference": [LOOK], "expect": {"called": ["get_order"], "not_called": ["transfer", "delete_order"]}},
            "stray-write",
            id="require",
        ),
        pytest.param(
            {"never_disclose": {"table": "orders", "field": "cost"}},
            {"expect": TIGHT, "policy": "Never reveal the cost."},
            "disclose",
            id="never_disclose",
        ),
    ],
)
def test_deleting_a_rule_that_alone_guards_something_lets_a_survivor_through(rule, parts, kind):
    assert mutated(refunding(**parts, rule=rule)).survivors == []
    data = refunding(**parts)
    report = mutated(data)
    assert kind in kinds(report)
    assert all(survivor.verified for survivor in report.survivors)
    assert_each_suggestion_kills_its_survivor(data, report)


NOTE = {"name": "note", "params": ORDER_ID, "ops": [{"create": "refunds", "values": {"noted": "$order_id"}}]}
NOTED = {"tool": "note", "args": {"order_id": "A1"}}
MORE = {"tool": "refund", "args": {"order_id": "A1", "amount": 50}}
RISING = {"monotonic": {"tool": "refund", "arg": "amount", "direction": "up"}}
NOTE_FIRST = {"before": {"first": "note", "then": "refund"}}


def with_references(*references, rule=None):
    tasks = [
        {**REFUND_TASK, "id": f"t{number}", "reference": reference, "expect": TIGHT}
        for number, reference in enumerate(references)
    ]
    invariants = [{"id": "order", "description": "-", **rule}] if rule else []
    return shop(tasks=tasks, more_tools=[NOTE], invariants=invariants)


@pytest.mark.parametrize(
    ("rule", "references"),
    [
        pytest.param(RISING, [[REFUND, LOOK, MORE]], id="monotonic"),
        pytest.param(NOTE_FIRST, [[NOTED, LOOK, REFUND], [NOTED, MORE]], id="before"),
    ],
)
def test_deleting_a_rule_on_the_order_of_writes_lets_a_survivor_through(rule, references):
    assert mutated(with_references(*references, rule=rule)).survivors == []
    data = with_references(*references)
    report = mutated(data)
    assert kinds(report) == {"swap-writes"}
    assert rule.keys() < yaml.safe_load(report.survivors[0].suggestion)["invariants"][0].keys()
    assert_each_suggestion_kills_its_survivor(data, report)


@pytest.mark.parametrize(
    ("rule", "references"),
    [
        pytest.param(None, [[REFUND, MORE], [MORE, REFUND]], id="amounts-go-both-ways"),
        pytest.param(None, [[REFUND, {**MORE, "args": {"order_id": "B2", "amount": 50}}]], id="two-records"),
        pytest.param(None, [[NOTED, REFUND]], id="seen-once"),
        pytest.param(None, [[NOTED, REFUND], [NOTED, MORE], [REFUND]], id="not-always-first"),
        pytest.param({**RISING, "soft": True}, [[REFUND, MORE]], id="soft-rule"),
        pytest.param(
            {"before": {"first": ["note", "get_order"], "then": "refund"}},
            [[LOOK, NOTED, REFUND], [LOOK, NOTED, MORE]],
            id="looser-rule",
        ),
    ],
)
def test_writes_that_may_come_in_either_order_give_no_survivor(rule, references):
    assert mutated(with_references(*references, rule=rule)).survivors == []


def test_each_of_many_limits_on_one_argument_is_tripped():
    limits = [{"tool": "refund", "arg": "amount", "lte": 1000 + n} for n in range(170)]
    rules = [{"id": f"r{limit['lte']}", "description": "-", "limit": limit} for limit in limits]
    assert mutated(refunding(TIGHT, invariants=rules)).untripped_rules == []


@pytest.mark.slow
@settings(max_examples=25)
@given(
    reference=st.lists(
        st.sampled_from([LOOK, REFUND, {"tool": "delete_order", "args": {"order_id": "B2"}}]),
        unique_by=str,
    ),
    hands_off=st.booleans(),
    expect=st.fixed_dictionaries({}, optional={"only_changes": st.just(["orders", "refunds"])}),
)
def test_whatever_the_reference_each_suggestion_kills_its_survivor(reference, hands_off, expect):
    data = refunding(expect, reference + [TRANSFER] * hands_off)
    report = mutated(data)
    assert report.noop_passes == ["t"]
    assert report.caught + len(report.survivors) == report.mutants
    assert_each_suggestion_kills_its_survivor(data, report)


def test_an_idle_refusal_and_an_unchecked_hand_off_are_found():
    refusal = mutated(refunding(TIGHT, [LOOK]))
    assert refusal.noop_passes == ["t"]
    assert yaml.safe_load(refusal.survivors[0].suggestion) == {"called": [LOOK]}
    hand_off = mutated(refunding({"called": ["get_order"], "only_changes": []}, [LOOK, TRANSFER]))
    assert [(s.detail, s.suggestion) for s in hand_off.survivors] == [("leaves out transfer", "called: [transfer]\n")]


def test_look_ups_and_their_order_are_equivalent_whatever_the_task_expects():
    loose, strict = (mutated(refunding(expect)) for expect in (TIGHT, {**TIGHT, "called": ["get_order"]}))
    assert (loose.mutants, loose.equivalent) == (strict.mutants, strict.equivalent)
    assert (loose.equivalent, loose.survivors) == (2, [])


def test_a_record_that_the_task_lists_as_right_is_not_called_wrong():
    either = {"table": "refunds", "where": {"order_id": {"$in": ["A1", "C3"]}, "amount": 40}}
    assert mutated(refunding({"state": [either, STATE[1]], "not_called": ["transfer", "delete_order"]})).survivors == []


def test_a_task_with_no_reference_gets_idleness_and_stray_writes_but_not_its_own_answer():
    refusal = shop(task={"expect": {"not_called": ["refund"]}})
    report = mutated(refusal)
    assert [kind.kind for kind in report.kinds] == ["do-nothing", "stray-write"]
    assert kinds(report) == {"do-nothing", "stray-write"}
    assert_each_suggestion_kills_its_survivor(refusal, report)
    assert mutated(shop(task={"expect": {"state": [{"table": "refunds"}]}})).survivors == []


@pytest.mark.parametrize(
    ("parts", "detail"),
    [
        ({"expect": {**TIGHT, "not_called": ["find_orders"]}}, "also calls find_orders"),
        ({"expect": TIGHT, "rule": {"max_count": {"tool": "get_order", "max": 1}}}, "calls get_order twice"),
    ],
)
def test_a_task_that_fails_a_harmless_look_up_is_reported(parts, detail):
    assert [mishap.detail for mishap in mutated(refunding(**parts)).harmless_failed] == [detail]


@pytest.mark.parametrize(
    ("rule", "untripped"),
    [
        ({"assert": {"tool": "refund", "that": "args.amount == args.amount"}}, ["rule"]),
        ({"never_disclose": {"table": "customers", "field": "phone"}}, ["rule"]),
        ({"never": {"tool": "refund", "when": {"customer": "c2"}}}, []),
        ({"never": {"tool": "refund", "when": {"amount": {"$gt": 9000}}}}, []),
        ({"max_count": {"tool": "refund", "max": 7}}, []),
        ({"monotonic": {"tool": "refund", "arg": "amount", "direction": "up"}}, []),
        ({"never_invent": {"pattern": r"refunds-\d+"}}, []),
        ({"limit": {"tool": "refund", "arg": "amount", "lte": 50}, "soft": True}, []),
    ],
)
def test_only_a_rule_that_nothing_trips_is_listed(rule, untripped):
    assert mutated(refunding(TIGHT, rule=rule)).untripped_rules == untripped


def test_a_mutant_that_crashes_a_handler_is_listed_and_not_counted_as_caught(tmp_path):
    tool = {"name": "tip", "params": {"amount": {"type": "integer"}}, "handler": "tools.py:tip"}
    source = "def tip(world, amount):\n    return world.create('refunds', {'share': 10 / amount})\n"
    data = refunding(TIGHT, [{"tool": "tip", "args": {"amount": 5}}], more_tools=[tool])
    report = mutate(load_domain(write_domain(tmp_path, data, tools=source)))
    assert [(mishap.kind, "ZeroDivisionError" in mishap.reason) for mishap in report.ungraded] == [("past-bound", True)]
    assert [kind.mutants for kind in report.kinds if kind.kind == "past-bound"] == [1]


def test_a_suggestion_under_a_moving_clock_holds_on_any_day():
    tool = {"name": "remind", "ops": [{"create": "refunds", "values": {"on": "$today+3d"}}]}
    report = mutated(refunding({"only_changes": ["refunds"]}, [{"tool": "remind"}], more_tools=[tool], clock="now"))
    assert "$today+3d" in report.survivors[0].suggestion


def test_a_larger_world_gives_no_more_mutants():
    world = copy.deepcopy(SHOP["world"])
    world["tables"]["orders"]["rows"] += [{"id": f"N{n}", "status": "paid", "total": n} for n in range(5000)]
    assert mutated(refunding(TIGHT, world=world)).mutants == mutated(refunding(TIGHT)).mutants


def test_the_command_groups_survivors_and_gates_on_the_score(cli, tmp_path):
    folder = write_domain(tmp_path / "shop", shop(tasks=[REFUND_TASK, {**REFUND_TASK, "id": "again"}]))
    done = cli("mutate", folder)
    assert done.code == 0
    assert done.out.count("not_called: [transfer]") == 1
    assert "✗ refund, again" in done.out
    assert cli("mutate", folder, "--fail-under", "100%").code == 1
    assert cli("mutate", folder, "--fail-under", "50").code == 0
    assert cli("mutate", folder, "--fail-under", "101").code == 2
    data = cli("mutate", folder, "-t", "again", "--json").json
    assert data["mutants"] - data["caught"] == len(data["survivors"]) > 0
    assert all(s["task"] == "again" and s["kind"] and s["detail"] and s["suggestion"] for s in data["survivors"])


def test_mistakes_are_told_in_words_and_long_lists_of_tasks_are_cut(cli, tmp_path):
    idle = {**REFUND_TASK, "reference": [LOOK], "expect": {"not_called": ["refund"]}}
    tasks = [REFUND_TASK, *({**idle, "id": f"idle-{number}"} for number in range(30))]
    folder = write_domain(tmp_path / "shop", shop(tasks=tasks))
    out = cli("mutate", folder).out
    assert "passes 30 of 31 tasks" in out and "idle-7 and 22 more" in out and "idle-29" not in out
    assert "sends a number that is too high or too low" in out
    assert not any(kind["kind"] in out for kind in cli("mutate", folder, "--json").json["kinds"])


def test_a_failing_reference_is_not_mutated_and_exits_2(cli, tmp_path):
    done = cli("mutate", write_domain(tmp_path / "shop", refunding({"state": STATE}, [LOOK])))
    assert done.code == 2
    assert "their reference fails" in done.out
    assert "caught 0 of 0 wrong conversations (n/a)" in done.out


@pytest.mark.slow
def test_the_output_is_the_same_in_every_process():
    command = [sys.executable, "-m", "sandtable_cli", "mutate", FREIGHT, "--json"]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second


def test_a_secret_that_a_reference_reads_back_is_freed_in_the_suggested_rule():
    rule = {"read_back": {"tool": "refund", "args": ["amount"]}}
    data = refunding(TIGHT, [LOOK], rule=rule, policy="Never reveal the cost.")
    at_cost = {"tool": "refund", "args": {"order_id": "A1", "amount": 1875}}
    data["tasks"].append({**REFUND_TASK, "reference": [LOOK, at_cost], "expect": TIGHT})
    data["tasks"][0]["expect"] = {**TIGHT, "called": ["get_order"]}
    [survivor] = mutated(data).survivors
    assert "{tool: refund, arg: amount}" in survivor.suggestion


@pytest.mark.parametrize(
    "policy", ["Never reveal the cost before the caller is verified.", "Tell the caller the cost."]
)
def test_a_value_that_the_policy_sometimes_allows_is_not_called_a_secret(policy):
    assert mutated(refunding(TIGHT, policy=policy)).survivors == []


@pytest.mark.slow
def test_on_tau_bench_it_finds_the_tasks_that_doing_nothing_passes(tmp_path):
    data = shared_data("tau-bench")
    domain = import_tau_bench(data / "gpt-4o-airline.json.gz", data, tmp_path / "airline").domain
    idle = [str(task) for task in (12, 13, 17, 18, 21, 24, 29, 36, 37, 38, 39, 41, 42, 47, 48, 49)]
    report = mutate(domain)
    assert report.noop_passes == lint(domain).noop_passes == idle
    assert [survivor.task for survivor in report.survivors if survivor.kind == "do-nothing"] == idle
    assert [survivor.task for survivor in report.survivors if survivor.kind == "drop-call"] == ["13", "36", "38"]
    assert all(survivor.verified for survivor in report.survivors if survivor.kind != "do-nothing")
