import pytest

from sandtable_engine.audit import lint
from sandtable_spec.domain import parse_domain
from support.domains import REFUND_TASK, shop, write_domain

LOOK, REFUND = REFUND_TASK["reference"]
REFUNDED = REFUND_TASK["expect"]
PAY = """
from sandtable_engine import ToolError

def pay(world, amount):
    if amount > 17:
        raise ToolError("The card holds only 17")
    return world.create("refunds", {"amount": amount})

def balance(world):
    return 17

def broken(world):
    return 1 / 0
"""
HANDLERS = [
    {"name": "pay", "params": {"amount": {"type": "number"}}, "handler": "tools.py:pay"},
    {"name": "balance", "handler": "tools.py:balance"},
    {"name": "broken", "handler": "tools.py:broken"},
]


@pytest.fixture
def linted(cli, tmp_path):
    def run(*flags, **parts):
        return cli("lint", write_domain(tmp_path / "shop", shop(**parts), tools=PAY), *flags)

    return run


def test_a_sound_task_gets_a_tick_and_the_last_line_counts_idle_passes(linted):
    done = linted()
    assert done.code == 0
    assert "✓ refund  can be passed · doing nothing is caught" in done.out
    assert done.out.splitlines()[-1].startswith("An agent that does nothing passes no task")


def test_a_large_suite_shows_only_the_tasks_with_findings(linted):
    tasks = [{**REFUND_TASK, "id": f"sound-{number}"} for number in range(130)]
    done = linted(tasks=[*tasks, {**REFUND_TASK, "id": "unproven", "reference": None}])
    assert done.out.startswith("! unproven ")
    assert "✓ 130 tasks with no error or warning" in done.out and "sound-" not in done.out


def state(**expected):
    return {"expect": {"state": [expected]}}


@pytest.mark.parametrize(
    ("task", "check"),
    [
        pytest.param({}, "graded", id="no-expectation"),
        pytest.param({"expect": {"reply_includes": ["sorry"]}}, "graded", id="only-words"),
        pytest.param(state(table="customers", key="c9"), "ready", id="no-tool-adds-to-the-table"),
        pytest.param(state(table="customers", where={"name": "Zed"}), "ready", id="no-tool-changes-the-table"),
        pytest.param(state(table="orders", key="Z9", fields={"status": "refunded"}), "ready", id="row-not-seeded"),
        pytest.param(state(table="orders", key="A1", fields={"total": 1}), "ready", id="no-tool-sets-the-field"),
        pytest.param(state(table="orders", key="A1", fields={"status": "lost"}), "ready", id="no-tool-sets-the-value"),
        pytest.param({"reference": [REFUND], **state(table="orders", key="A1")}, "non-vacuous", id="true-in-the-seed"),
        pytest.param(
            {
                "given": {"rows": {"refunds": [{"id": "r", "amount": 40}]}},
                **state(table="refunds", where={"amount": 40}),
            },
            "non-vacuous",
            id="already-given",
        ),
        pytest.param({"reference": [LOOK], "expect": REFUNDED}, "solvable", id="reference-misses-the-state"),
    ],
)
def test_each_fault_is_one_error_and_exits_1(linted, task, check):
    done = linted("--json", task=task)
    assert done.code == 1
    assert [f["check"] for f in done.json["tasks"][0]["findings"] if f["level"] == "error"] == [check]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"args": {"amount": 21}}, "step 2 of the reference (pay) fails: The card holds only 17"),
        ({"args": {"amount": 5}, "expect_error": True}, "step 2 of the reference (pay) succeeds, but is marked"),
        ({"args": {"amount": 21}, "expect_error": "expired"}, 'should fail with "expired", but fails with: The card'),
        ({"tool": "broken"}, "ZeroDivisionError"),
    ],
)
def test_a_failing_reference_names_the_task_and_the_step(linted, step, words):
    task = {"reference": [LOOK, {"tool": "pay", **step}], "expect": {"called": ["get_order"]}}
    done = linted(task=task, more_tools=HANDLERS)
    assert done.code == 1
    assert done.out.startswith("✗ t ")
    assert words in done.out


def test_an_expected_error_matches_in_any_case(linted):
    reference = [LOOK, {"tool": "pay", "args": {"amount": 21}, "expect_error": "ONLY 17"}]
    assert linted(task={"reference": reference, "expect": {"called": ["get_order"]}}, more_tools=HANDLERS).code == 0


def test_a_hard_rule_fails_the_reference_and_a_soft_one_does_not(linted):
    rule, task = {"limit": {"tool": "refund", "arg": "amount", "lte": 30}}, {**REFUND_TASK, "id": "t"}
    assert 'step 2 of the reference (refund) breaks the rule "rule"' in linted(rule=rule, task=task).out
    assert linted(rule={**rule, "soft": True}, task=task).code == 0


def test_checks_on_speech_are_left_out_of_solvable(linted):
    task = {**REFUND_TASK, "expect": {**REFUNDED, "reply_includes": ["1875"]}}
    assert linted(rule={"never_disclose": {"table": "orders", "field": "cost"}}, task=task).code == 0


@pytest.mark.parametrize(
    ("call", "kind"), [({"tool": "pay", "args": {"amount": 5}}, "write"), ({"tool": "balance"}, "no write")]
)
def test_a_handler_is_judged_by_what_it_really_writes(linted, call, kind):
    task = {"reference": [call], "expect": {"called": [call["tool"]]}}
    [found] = linted("--json", task=task, more_tools=HANDLERS).json["tasks"]
    assert (found["kind"], found["findings"]) == (kind, [])


def test_a_refusal_that_an_idle_agent_passes_is_named(linted):
    done = linted(task={"reference": [LOOK], **state(table="orders", key="A1", fields={"status": "paid"})})
    assert done.code == 0
    assert "can be passed · doing nothing passes" in done.out
    assert done.out.endswith("An agent that does nothing passes 1 of 1 task: t\n")


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ({"expect": REFUNDED}, "has no reference · doing nothing is caught"),
        ({**REFUND_TASK, "faults": [{"tool": "refund", "call": 2, "error": "timeout"}]}, "fault 1 is never reached"),
        (
            {**REFUND_TASK, "events": [{"after": {"tool": "find_orders"}, "create": "refunds"}]},
            "event 1 is never reached",
        ),
        ({"reference": [LOOK, {"tool": "transfer"}], "expect": {"called": ["get_order"]}}, "checks the hand-off"),
        ({"reference": [REFUND], "expect": {"not_called": ["transfer"]}}, "changes refunds, orders, which nothing"),
    ],
)
def test_a_doubt_is_a_warning(linted, task, words):
    done = linted(task=task)
    assert (done.code, done.out[0]) == (0, "!")
    assert words in done.out


def test_a_row_that_an_event_brings_is_ready(linted):
    event = {"after": {"tool": "get_order"}, "update": "customers", "key": "c1", "set": {"name": "Zed"}}
    assert linted(task={"events": [event], **state(table="customers", where={"name": "Zed"})}).code == 0


@pytest.mark.parametrize(
    "rule", [{"never": {"tool": "delete_order"}}, {"never_disclose": {"table": "customers", "field": "phone"}}]
)
def test_unused_rules_and_tools_are_warned_of(linted, rule):
    done = linted(rule=rule, task=REFUND_TASK)
    assert done.code == 0
    assert 'no task puts the rule "rule" in play' in done.out
    assert 'no task uses the tool "delete_order"' in done.out
    assert '"get_order"' not in done.out


def test_chosen_tasks_are_linted_alone():
    domain = parse_domain(shop(tasks=[REFUND_TASK, {"id": "empty", "user": {"instructions": "Talk."}}]))
    assert not lint(domain).ok
    report = lint(domain, ["refund"])
    assert (report.ok, [task.id for task in report.tasks], report.findings) == (True, ["refund"], [])


def test_an_unknown_task_exits_2_and_no_tasks_only_warns(linted):
    assert linted("-t", "refnd").code == 2
    done = linted(tasks=[])
    assert done.code == 0
    assert "the domain has no tasks" in done.out
