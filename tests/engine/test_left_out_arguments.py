"""Leaving an optional argument out gets around no check, and widens no filter that is made of several."""

import pytest

from support.domains import act, shop

OPTIONAL = {"type": "string", "required": False}


def result_of(step, **args):
    tool = {"name": "verify", "params": dict.fromkeys(("a", "b"), OPTIONAL), "ops": [{"respond": "verified"}], **step}
    return act(shop(task={}, more_tools=[tool]), ("verify", args)).events[-1]


def check(where=None, key="c1"):
    return {"checks": [{"table": "customers", "key": key, "where": where}]}


@pytest.mark.parametrize(
    ("step", "args", "allowed"),
    [
        (check({"born": "$a"}), {"a": "1990-03-08"}, True),
        (check({"born": "$a"}), {}, False),
        (check({"born": "$a"}), {"a": ""}, False),
        (check({"born": {"$eq": "$a"}}), {}, False),
        (check({"born": {"$lte": "$a"}}), {}, False),
        (check({"name": {"$contains": "${a}"}}), {}, False),
        (check({"name": "${a} ${b}"}), {"a": "Mable"}, False),
        (check({"$and": [{"born": "$a"}, {"phone": "$b"}]}), {"b": "555-0142"}, False),
        (check({"$or": [{"born": "$a"}, {"phone": "$b"}]}), {"b": "555-0142"}, True),
        (check({"$or": [{"born": "$a"}, {"phone": "$b"}]}), {}, False),
        (check({"$or": [{"email": "$a"}, {"phone": "$b"}]}), {"b": "555-0000"}, False),
        (check({"$not": {"name": "$a"}}), {}, False),
        pytest.param(check({"pin": "$a"}), {}, True, id="the-row-has-no-pin-to-give"),
        (check(key="${a}:${b}"), {"a": "c1"}, False),
        pytest.param(check({"born": "never"}, key="$a"), {}, True, id="no-row-is-named"),
    ],
)
def test_a_check_still_applies(step, args, allowed):
    assert result_of(step, **args).ok is allowed


@pytest.mark.parametrize(
    ("where", "args", "found"),
    [
        ({"name": "${a} ${b}"}, {"a": "Ida", "b": "Lowe"}, 1),
        ({"name": "${a} ${b}"}, {"a": "Ida"}, 0),
        ({"name": "${a}"}, {}, 0),
        pytest.param({"name": "$a"}, {}, 2, id="a-whole-argument-is-an-optional-filter"),
    ],
)
def test_a_filter_made_of_text_is_not_dropped(where, args, found):
    assert len(result_of({"ops": [{"list": "customers", "where": where}]}, **args).result) == found
