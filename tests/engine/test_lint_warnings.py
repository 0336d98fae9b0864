"""Tasks that `lint` must not give a clean tick."""

import pytest

from sandtable_engine.audit import lint
from sandtable_spec import load_domain
from sandtable_spec.domain import parse_domain
from support.domains import shop, write_domain

LOOK = {"tool": "get_order", "args": {"order_id": "A1"}}


def warnings_of(domain):
    (task,) = lint(domain).tasks
    assert not task.errors
    return [finding.message for finding in task.findings]


@pytest.mark.parametrize(
    "task",
    [
        {"reference": [LOOK], "expect": {"not_called": ["refund"]}},
        {"expect": {"only_changes": []}},
        {"reference": [], "expect": {"matches_reference": True}},
    ],
)
def test_a_task_that_doing_nothing_passes(task):
    assert warnings_of(parse_domain(shop(task=task))) == ["an agent that does nothing passes"]


@pytest.mark.parametrize(
    ("result", "warns"),
    [
        ("Error: no such order", True),
        ("ValueError: bad id", True),
        ("[ERROR] no such order", True),
        ({"error": "no such order"}, True),
        ({"success": False}, True),
        ("Errors found: none", False),
        ({"error": None, "id": "A1"}, False),
    ],
)
def test_a_handler_that_returns_an_error(tmp_path, result, warns):
    task = {"reference": [{"tool": "cancel"}], "expect": {"called": ["cancel"]}}
    data = shop(task=task, more_tools=[{"name": "cancel", "handler": "tools.py:cancel"}])
    warnings = warnings_of(load_domain(write_domain(tmp_path, data, tools=f"def cancel(world): return {result!r}")))
    assert ["(cancel) counts as a success" in warning for warning in warnings] == [True] * warns


def test_a_phrase_that_no_agent_may_say():
    task = {"reference": [LOOK], "expect": {"called": ["get_order"], "reply_includes": ["1875"]}}
    data = shop(rule={"never_disclose": {"table": "orders", "field": "cost"}}, task=task)
    (warning,) = warnings_of(parse_domain(data))
    assert 'breaks the rule "rule"' in warning
