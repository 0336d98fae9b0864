import datetime

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_engine.trial import Episode
from support.domains import act, episode_of, look, refund, shop, write_domain

ECHO = {
    "name": "echo",
    "params": {
        "n": {"type": "number", "required": False},
        "i": {"type": "integer", "required": False},
        "s": {"type": "string", "required": False},
        "b": {"type": "boolean", "required": False},
        "plan": {"type": "string", "required": False, "enum": ["basic", "plus"]},
        "note": {"type": "string", "required": False, "nullable": True},
        "items": {
            "type": "array",
            "required": False,
            "items": {"type": "object", "properties": {"sku": {"type": "string"}}},
        },
    },
    "ops": [{"respond": {name: f"${name}" for name in ("n", "i", "s", "b", "plan", "note", "items")}}],
}


def echo(arguments):
    return episode_of(shop(more_tools=[ECHO])).call("echo", arguments)


@pytest.mark.parametrize(
    ("sent", "got"),
    [
        ({"n": "2,100", "i": "3", "s": 7.0, "b": "true"}, {"n": 2100, "i": 3, "s": "7", "b": True}),
        ({"items": '[{"sku": 5}]'}, {"items": [{"sku": "5"}]}),
        ({"n": None, "s": "", "note": None}, {"note": None}),
        ({"note": ""}, {"note": ""}),
        ({"s": datetime.date(2027, 3, 8)}, {"s": "2027-03-08"}),
        ({"s": "$today"}, {"s": "$today"}),
        ('{"s": "\\ud800"}', {"s": "?"}),
        ("", {}),
    ],
)
def test_plain_meanings_are_coerced(sent, got):
    assert echo(sent).result == got


@pytest.mark.parametrize(
    ("sent", "named"),
    [
        ({"n": "2,10"}, '"n" must be a number'),
        ({"n": "NaN"}, '"n" must be a number'),
        ({"n": float("nan")}, '"n" must be a number'),
        ('{"n": 1e999}', '"n" must be a number'),
        ({"n": True}, '"n" must be a number'),
        ({"i": 2.5}, '"i" must be an integer'),
        ({"b": 1}, '"b" must be a boolean'),
        ({"plan": "gold"}, '"plan" must be one of basic, plus'),
        ({"items": [{"sku": "a"}, {}]}, 'missing required argument "items.1.sku"'),
        ({"items": [{"sku": "a", "qty": 1}]}, 'unknown argument "items.0.qty"'),
        ('{"s": "A', "must be a JSON object"),
        ("[1]", "must be a JSON object"),
        ("[" * 100_000, "must be a JSON object"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_argument_is_named_and_nothing_runs(sent, named):
    result = echo(sent)
    assert not result.ok and result.status == 400 and named in result.error


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["1,000", "plus"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["sku", "x"]), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(list(ECHO["params"])), JSON, max_size=2))
def test_whatever_runs_fits_the_schema_that_the_agent_saw(arguments):
    episode = episode_of(shop(more_tools=[ECHO]))
    result = episode.call("echo", arguments)
    if result.ok:
        jsonschema.validate(result.result, episode.compiled.tool_specs[-1]["input_schema"])
    assert result.ok or result.status == 400


def test_cut_off_arguments_are_stored_as_they_came():
    assert act(shop(), ("refund", '{"order_id": "A')).events[1].args == '{"order_id": "A'


def test_failed_call_undoes_its_earlier_ops_and_uses_up_no_key():
    episode = episode_of(shop())
    assert episode.call(*refund(order="Z9")).error == "orders Z9 not found"
    assert episode.call(*refund()).result == {"id": "refunds-1", "order_id": "A1", "amount": 40}


def test_lists_keep_seed_order_then_creation_order():
    add = {"name": "add", "ops": [{"create": "orders", "values": {"status": "paid"}}]}
    given_rows = {"given": {"rows": {"orders": [{"id": "D4", "status": "paid"}, {"id": "B2", "status": "paid"}]}}}
    episode = episode_of(shop(task=given_rows, more_tools=[add]))
    episode.call("add")
    episode.call("delete_order", {"order_id": "A1"})
    found = episode.call("find_orders", {"status": "paid"}).result
    assert [row["id"] for row in found] == ["B2", "C3", "D4", "orders-5"]
    assert found[0]["total"] == 90
    assert [(change.key, change.kind) for change in episode.grade().changes] == [
        ("orders-5", "insert"),
        ("A1", "delete"),
    ]


def test_checks_refuse_with_their_own_words():
    check = {"table": "orders", "key": "$order_id", "where": {"status": "paid"}, "error": "${order_id} is not open"}
    hold = {
        "name": "hold",
        "params": {"order_id": {"type": "string", "required": False}},
        "checks": [check],
        "ops": [{"respond": "held"}],
    }
    episode = episode_of(shop(more_tools=[hold]))
    results = [episode.call("hold", {"order_id": order}) for order in ("A1", None, "B2", "Z9")]
    assert [(r.status, r.error) for r in results] == [
        (200, None),
        (200, None),
        (409, "B2 is not open"),
        (404, "Z9 is not open"),
    ]


def test_a_tasks_own_clock_wins():
    assert episode_of(shop(task={})).call(*look()).result["due"] == "2027-03-10"
    assert episode_of(shop(task={"clock": "2028-02-28T23:00"})).call(*look()).result["due"] == "2028-03-01"


def test_fault_hits_only_its_call_and_counts_only_valid_ones():
    episode = episode_of(shop(task={"faults": [{"tool": "refund", "call": 2, "error": "rate_limit"}]}))
    results = [episode.call(*call) for call in (refund("x"), refund(), refund(), refund())]
    assert [(r.status, r.retry_after) for r in results] == [(400, None), (200, None), (429, 1), (200, None)]
    assert len(episode.world.list("refunds")) == 2


def test_write_that_lands_behind_an_error_counts_as_failed_and_as_done():
    faults = [{"tool": "refund", "call": 1, "error": "timeout", "after_commit": True}]
    data = shop(
        rule={"max_count": {"tool": "refund", "max": 1}}, task={"faults": faults, "expect": {"called": ["refund"]}}
    )
    once, retried = act(data, refund()), act(data, refund(), refund())
    assert [check.id for check in once.failures] == ["called:refund"] and len(once.changes) == 2
    assert [check.id for check in retried.failures] == ["rule"]


def test_event_follows_its_call_even_a_failed_one():
    events = [{"after": {"tool": "get_order", "call": 2}, "update": "orders", "key": "A1", "set": {"status": "lost"}}]
    trial = act(shop(task={"events": events}), look(), look("Z9"), look())
    assert [event.result and event.result["status"] for event in trial.events[1:]] == ["paid", None, "lost"]
    assert trial.events[2].event_changes[0].after["status"] == "lost"


HANDLERS = """
from sandtable_engine import ToolError

def tag(world, how):
    order = world.get("orders", "A1")
    order["tags"].append("new")
    world.list("orders")[0]["tags"].append("stray")
    world.replace("orders", "A1", order)
    if how == "refuse":
        raise ToolError("Not today.")
    if how == "crash":
        raise KeyError("oops")
    return {1, 2} if how == "odd" else order
"""


@pytest.fixture
def tagging(tmp_path):
    data = shop(task={}, more_tools=[{"name": "tag", "params": {"how": {"type": "string"}}, "handler": "tools.py:tag"}])
    data["world"]["tables"]["orders"]["rows"][0]["tags"] = ["old"]
    return episode_of(data, write_domain(tmp_path, data, tools=HANDLERS))


def test_neither_a_handler_nor_an_agent_can_alter_the_seed(tagging):
    tagging.call(*look()).result["tags"].append("agent")
    assert tagging.call("tag", {"how": "well"}).result["tags"] == ["old", "new"]
    assert Episode(tagging.compiled, "t").call(*look()).result["tags"] == ["old"]


def test_handlers_refusal_changes_nothing(tagging):
    assert tagging.call("tag", {"how": "refuse"}).error == "Not today."
    assert tagging.grade().changes == []


@pytest.mark.parametrize(("how", "cause"), [("crash", "KeyError: 'oops'"), ("odd", "a set is not JSON data")])
def test_handlers_bug_skips_the_trial_and_the_agent_never_sees_it(tagging, how, cause):
    assert tagging.call("tag", {"how": how}).error == "The call has ended."
    trial = tagging.grade()
    assert trial.skipped and cause in trial.error and not trial.changes


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("def pick(world, size, note): return [size, note]", [2, None]),
        ("def pick(world, size, note='none'): return [size, note]", [2, "none"]),
        ("def pick(world, **given): return given", {"size": 2}),
        ("def pick(world, args): return args", {"size": 2}),
    ],
)
def test_handler_takes_its_arguments_by_name_or_as_one_dict(tmp_path, source, result):
    params = {"size": {"type": "integer"}, "note": {"type": "string", "required": False}}
    data = shop(task={}, more_tools=[{"name": "pick", "params": params, "handler": "tools.py:pick"}])
    episode = episode_of(data, write_domain(tmp_path, data, tools=source))
    assert episode.call("pick", {"size": "2"}).result == result
    assert episode.compiled.domain.warnings == []


def test_enum_and_default_take_the_params_type():
    params = {"floor": {"type": "string", "enum": [1, 2], "default": 1}}
    episode = episode_of(shop(more_tools=[{"name": "lift", "params": params, "ops": [{"respond": "$floor"}]}]))
    assert episode.compiled.tool_specs[-1]["input_schema"]["properties"]["floor"]["enum"] == ["1", "2"]
    assert episode.call("lift").result == "1"
