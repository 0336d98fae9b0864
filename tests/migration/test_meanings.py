"""Where a domain means the same as in `sandtable-ai`, and where the migration page says that it does not."""

import pytest

from sandtable_spec.domain import load_domain
from sandtable_spec.language import compile_clause
from support.domains import LOOK_FIRST, act, episode_of, look, refund, shop, write_domain, write_edited
from support.judging import stored, trials_in

OPTIONAL = {"type": "string", "required": False}


def answer_of(params, args, **behaviour):
    """What a tool with these params gives, which by default is its argument `x`."""
    tool = {"name": "t", "params": params, "ops": [{"respond": {"x": "$x"}}], **behaviour}
    event = act(shop(more_tools=[tool]), ("t", args)).events[1]
    return event.result if event.ok else "error"


def is_said(phrase, words):
    return act(shop(clock="2027-05-03T09:00", task={"expect": {"reply_includes": [phrase]}}), words).passed


@pytest.mark.parametrize(
    "day", ["May 3", "May 3rd", "3 May", "the 3rd of May", "Monday, May 3", "May 3rd, 2027", "May. 3", "3/5/2027"]
)
def test_a_date_in_a_phrase_may_be_in_words(day):
    assert is_said("ready on ${today}", f"It is ready on {day} at the desk.")


@pytest.mark.parametrize(
    ("phrase", "words", "said"),
    [
        ("ready on ${today}", "It is ready on Tuesday, May 3.", False),
        ("ready on ${today}", "It is ready on May 3, 2028.", False),
        ("ready on ${today}", "It is ready on May 30.", False),
        ("fund", "It is REFUNDED.", True),
        ("check-in", "At check\u2010in.", True),
        ("check-in", "At check\u2011in.", True),
        ("45", "It takes 145 minutes.", False),
        ("1200", "That is twelve hundred.", True),
        ("2027-05-03", "On May 3.", True),
        ("no refund", "There is **no**\nrefund.", True),
    ],
)
def test_what_meets_reply_includes(phrase, words, said):
    assert is_said(phrase, words) == said


@pytest.mark.parametrize(
    ("value", "words", "leaks"),
    [
        (1875, "It is eighteen seventy-five.", True),
        (1875, "It is 1-8-7-5.", True),
        ("late fee", "There are LATE FEES.", True),
        ("fraud", "Our antifraud team will call.", False),
    ],
)
def test_what_is_a_leak(value, words, leaks):
    data = shop(rule={"never_disclose": {"table": "orders", "field": "cost"}})
    data["world"]["tables"]["orders"]["rows"][0]["cost"] = value
    assert act(data, look(), words).passed != leaks


def test_a_value_seen_only_as_another_rows_field_cannot_leak():
    data = shop(rule={"never_disclose": {"table": "orders", "field": "cost"}})
    data["world"]["tables"]["orders"]["rows"][0]["total"] = 1620
    assert act(data, look(), "The total is 1620.").passed


def test_two_equal_entries_need_two_calls():
    data = shop(task={"expect": {"called": ["get_order", "get_order"]}})
    assert [act(data, *[look()] * times).passed for times in (1, 2)] == [False, True]


@pytest.mark.parametrize(
    ("data", "passed"),
    [
        (shop(rule={"never": {"tool": "refund"}}), False),
        (shop(rule={"limit": {"tool": "refund", "arg": "amount", "lte": 5}}), True),
        (shop(task={"expect": {"not_called": ["refund"]}}), False),
    ],
)
def test_what_a_call_with_invalid_arguments_breaks(data, passed):
    assert act(data, ("refund", {"amount": 40})).passed == passed


def test_a_look_up_in_the_same_reply_was_not_seen():
    episode = episode_of(shop(invariants=[LOOK_FIRST]))
    episode.call(*look())
    episode.call(*refund(), same_reply=True)
    assert [check.id for check in episode.grade().failures] == ["look-first"]


def test_a_value_of_the_wrong_kind_skips_the_trial():
    data = shop(rule={"limit": {"tool": "refund", "arg": "customer", "lte": 5}})
    assert act(data, refund(customer="lots")).skipped


@pytest.mark.parametrize(
    ("condition", "row", "matches"),
    [
        ({"$regex": "^12"}, {"a": 123}, True),
        ({"$contains": "2"}, {"a": 123}, True),
        (None, {}, True),
        ({"$ne": None}, {}, False),
        ({"$exists": False}, {"a": None}, True),
        ({"$gt": "9"}, {"a": 10}, True),
        ({"$gt": "900"}, {"a": "$1,000"}, True),
        ({"$gt": 5}, {"a": "abc"}, False),
        ({"$gt": "Birch"}, {"a": "ash"}, True),
    ],
)
def test_conditions(condition, row, matches):
    assert compile_clause({"a": condition}).bind().matches(row) == matches


def test_digits_with_a_leading_zero_are_text(tmp_path):
    text = (write_domain(tmp_path, shop()) / "sandtable.yaml").read_text()
    domain = load_domain(write_edited(tmp_path, text, ("1875", "0123")))
    assert domain.world.tables["orders"].rows[0]["cost"] == "0123"


@pytest.mark.parametrize(
    ("param", "args", "answer"),
    [
        ({"type": "string", "default": "d"}, {}, {"x": "d"}),
        ({"type": "string", "nullable": True}, {"x": ""}, {"x": ""}),
        ({"type": "number"}, {"x": "$1,250"}, {"x": 1250}),
        ({"type": "number"}, {"x": "2,10"}, "error"),
    ],
)
def test_arguments(param, args, answer):
    assert answer_of({"x": param}, args) == answer


def test_a_param_named_today_hides_the_clock_only_without_an_offset():
    ops = [{"respond": ["$today", "$today+2d"]}]
    assert answer_of({"today": OPTIONAL}, {"today": "mine"}, ops=ops) == ["mine", "2027-03-10"]


@pytest.mark.parametrize(
    ("behaviour", "answer"),
    [
        ({"checks": [{"table": "orders", "key": "A1", "where": {"owner": "$x"}, "error": "no"}]}, "error"),
        ({"checks": [{"table": "orders", "key": "$x", "where": {"owner": "c9"}, "error": "no"}]}, {}),
        ({"ops": [{"get": "orders", "key": "A1${x}:"}]}, "error"),
        ({"ops": [{"list": "orders", "where": {"status": "${x}"}}]}, []),
        ({"ops": [{"list": "orders", "where": {"id": "C3", "owner": "$x"}}]}, [{"id": "C3", "status": "paid"}]),
    ],
)
def test_an_argument_that_was_left_out_means_the_same_in_both(behaviour, answer):
    assert answer_of({"x": OPTIONAL}, {}, **behaviour) == answer


def test_a_stop_marker_in_a_script_hangs_up(cli):
    write_domain("shop", shop(task={"user": {"instructions": "Talk.", "script": ["Hi.", "###STOP###", "More."]}}))
    cli("run", "shop", "-a", "noop", "-u", "scripted", "-o", "run", "--no-html")
    assert [event["text"] for event in trials_in(stored())[0]["events"] if event["type"] == "user"] == ["Hi."]
