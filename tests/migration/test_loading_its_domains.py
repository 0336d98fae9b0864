"""Domains that `sandtable-ai` loads: they load here with a warning, and nothing unchecked counts as kept."""

import pytest

from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from support.domains import REFUND_TASK, act, episode_of, look, refund, shop, write_domain

REFUND_AMOUNT = {"tool": "refund", "arg": "amount"}
UNKNOWN_FIELD = {"table": "orders", "key_arg": "order_id", "field": "ceiling"}
WRONG_STEP = {"tool": "refund", "args": {"order_id": "A1", "amount": 40, "reason": "late"}}


def warning_of(data):
    (warning,) = parse_domain(data).warnings
    return str(warning)


def expecting(**state):
    return shop(task={"expect": {"state": [{"table": "orders", **state}]}})


def test_a_field_that_no_row_has_is_missing():
    where = {"impounded": {"$ne": True}, "held": {"$exists": False}}
    data = shop(rule={"require": {"tool": "refund", "table": "orders", "key_arg": "order_id", "where": where}})
    assert len(parse_domain(data).warnings) == 2
    assert act(data, refund()).passed


def test_a_limit_on_such_a_field_could_not_tell():
    data = shop(rule={"limit": {**REFUND_AMOUNT, "lte": UNKNOWN_FIELD}})
    assert "ceiling" in warning_of(data)
    assert act(data, refund()).skipped


def test_a_secret_that_no_row_has_is_not_triggered():
    data = shop(rule={"never_disclose": {"table": "orders", "field": "lock_code"}})
    assert "lock_code" in warning_of(data)
    assert act(data, look(), "It is 4417.").checked == []


@pytest.mark.parametrize(
    "state",
    [
        {"fields": {"status": "refunded"}},
        {"fields": {"status": "refunded"}, "where": {"total": 40}},
        {"key": "A1", "where": {"status": "refunded"}},
        {"key": "A1", "where": {"status": "refunded"}, "fields": {"total": 40}},
    ],
)
def test_conditions_under_the_other_forms_name_are_checked(state):
    data = expecting(**state)
    assert "is checked" in warning_of(data)
    assert act(data, refund()).passed
    assert not act(data, look()).passed


def test_a_row_that_must_not_exist_has_no_fields_to_check():
    data = expecting(key="A1", count=0, fields={"status": "refunded"})
    assert "is not used" in warning_of(data)
    assert act(data, ("delete_order", {"order_id": "A1"})).passed
    assert not act(data, look()).passed


@pytest.mark.parametrize("when", [{"override": True}, {"override": True, "amount": {"$gt": 5}}])
def test_a_ban_on_an_argument_that_the_tool_lacks_is_never_kept(when):
    data = shop(rule={"never": {"tool": "refund", "when": when}})
    assert "no such param" in warning_of(data)
    trial = act(data, refund(), refund(1, "B2"))
    assert (trial.passed, trial.checked) == (True, [])


def test_a_limit_with_no_bound_is_never_kept():
    data = shop(rule={"limit": REFUND_AMOUNT})
    assert "no bound" in warning_of(data)
    assert act(data, refund()).checked == []


def test_the_later_of_two_personas_is_used():
    personas = [{"id": "calm", "description": "First."}, {"id": "calm", "description": "Second."}]
    data = shop(personas=personas, task={"persona": "calm"})
    assert "duplicate" in warning_of(data)
    assert "Second." in episode_of(data).compiled_task.caller_prompt


def test_a_bad_offset_stays_text_where_no_wrong_agent_could_gain_by_it():
    params = {"day": {"type": "string", "required": False, "default": "$today+2w"}}
    task = {
        "faults": [{"tool": "get_order", "error": "timeout", "message": "Back ${now+1y}"}],
        "expect": {"reply_includes": ["by ${today+2w}"]},
    }
    tool = {"name": "book", "params": params, "ops": [{"respond": "$day"}]}
    data = shop(policy="Pay by ${today+2w}.", more_tools=[tool], task=task)
    assert ["bad offset" in str(warning) for warning in parse_domain(data).warnings] == [True] * 4
    assert "Pay by ${today+2w}." in episode_of(data).compiled_task.policy
    trial = act(data, ("book", {}), look(), "Pay by 2027-03-22.")
    assert (trial.events[1].result, trial.events[2].error, trial.passed) == ("$today+2w", "Back ${now+1y}", False)


def test_a_reference_with_an_unknown_argument_is_left_for_lint(cli):
    data = shop(tasks=[REFUND_TASK | {"reference": [WRONG_STEP]}])
    assert "no such param" in warning_of(data)
    write_domain("shop", data)
    assert cli("validate", "shop", "--strict").code == 0
    linted = cli("lint", "shop")
    assert linted.code == 1 and "reason" in linted.out


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(expecting(where={"stauts": "paid"}), id="near-miss-of-a-field"),
        pytest.param(shop(rule={"never": {"tool": "refund", "when": {"ammount": 5}}}), id="near-miss-of-a-param"),
        pytest.param(shop(task={"reference": [WRONG_STEP], "expect": {"matches_reference": True}}), id="graded-on"),
        pytest.param(expecting(where={"due": "$today+2w"}), id="bad-offset-in-a-condition"),
    ],
)
def test_a_slip_that_would_switch_a_check_off_is_still_an_error(data):
    with pytest.raises(InputError):
        parse_domain(data)
