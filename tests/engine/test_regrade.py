import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_engine import regrade, run
from sandtable_engine.runs import RegradeRefused, manifest, with_trials
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec.domain import parse_domain
from sandtable_spec.results import JudgedVerdict, Judgement
from support.domains import REFUND_TASK, look, refund, shop, write_domain

NO_REFUNDS = [{"id": "no-refunds", "description": "No refunds.", "never": {"tool": "refund"}}]


def played(data=None, **settings):
    return run(parse_domain(data or shop()), "reference", save=False, **settings)


def edited(path, value):
    data = part = shop()
    *parents, last = path
    for step in parents:
        part = part[step]
    part[last] = value
    return parse_domain(data)


def test_command_replaces_the_results_and_says_what_changed(cli):
    cli("run", write_domain("shop", shop()), "-a", "reference", "-u", "scripted", "-k", 2, "-o", "run")
    write_domain("shop", shop(invariants=NO_REFUNDS))
    assert cli("regrade", "run", "-d", "shop", "-o", "copy").code == 0
    done = cli("regrade", "run", "-d", "shop")
    assert "2 verdicts changed" in done.out and "refund, trial 2: passed → failed" in done.out
    assert "0 verdicts changed" in cli("regrade", "run/results.json", "-d", "shop").out


def test_refused_regrade_writes_nothing(cli, tmp_path):
    cli("run", write_domain("shop", shop()), "-a", "reference", "-u", "scripted", "-o", "run")
    before = {file: file.read_bytes() for file in (tmp_path / "run").iterdir()}
    write_domain("shop", shop(policy="New."))
    assert [cli("regrade", "run", "-d", "shop", *out).code for out in ([], ["-o", "copy"])] == [2, 2]
    assert {file: file.read_bytes() for file in (tmp_path / "run").iterdir()} == before
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        (["name"], "bikes", '"shop", not "bikes"'),
        (["policy"], "New.", "the policy"),
        (["tools", 0, "description"], "New.", "a tool schema"),
        (["clock"], "2027-03-09T09:00", "the clock"),
        (["max_turns"], 5, "the turn limit"),
        (["tasks", 0, "given"], {"context": {"a": 1}}, "the context"),
        (["tasks", 0, "user", "instructions"], "New.", "the caller prompt"),
        (["tasks", 0, "user", "opening"], "New.", "the opening"),
        (["tasks", 0, "user", "script"], ["New."], "the script"),
        (["tasks", 0, "id"], "renamed", 'the task "refund" is gone'),
        (["world", "tables", "orders", "rows", 0, "total"], 41, '(?s)get_order.*"total": 40.*"total": 41'),
        (["tools", 3, "ends_call"], True, "would now end the conversation"),
    ],
)
def test_regrade_is_refused_naming_the_cause(path, value, reason):
    with pytest.raises(RegradeRefused, match=reason):
        regrade(played(), edited(path, value))


def test_new_tasks_and_unread_rows_block_nothing():
    data = shop(tasks=[REFUND_TASK, {**REFUND_TASK, "id": "new"}])
    data["world"]["tables"]["orders"]["rows"].append({"id": "D4"})
    assert regrade(played(max_turns=7), parse_domain(data)).results.score == 1


def test_trial_is_regraded_at_the_clock_that_it_recorded():
    compiled = CompiledDomain(parse_domain(shop(clock="now")))
    episode = Episode(compiled, "refund", "2001-01-01T09:00")
    assert episode.call(*look()).result["due"] == "2001-01-03"
    stored = with_trials(manifest(compiled, compiled.select(), agent="a", user="u", k=1), [episode.grade()])
    assert regrade(stored, compiled.domain).changed == []


def test_mending_an_assert_gives_a_skipped_conversation_its_verdict():
    def asserting(that):
        return shop(invariants=[{"id": "a", "description": "A.", "assert": {"tool": "refund", "that": that}}])

    broken = played(asserting("row('orders', args.order_id).totl > 0"))
    mended = regrade(broken, parse_domain(asserting("row('orders', args.order_id).total > 0"))).results
    assert (broken.skipped, mended.score, next(mended.trials()).end_reason) == (1, 1, "user_stop")


def test_judged_verdict_stays_while_its_text_does():
    results = played()
    verdicts = [JudgedVerdict(id=name, criterion="Old.", verdict="pass") for name in "ab"]
    results = with_trials(
        results, [t.replace(judged=Judgement(model="m", verdicts=verdicts)) for t in results.trials()]
    )
    criteria = [{"id": "a", "criterion": "Old."}, {"id": "b", "criterion": "New."}]
    regraded = regrade(results, parse_domain(shop(judged=criteria)))
    assert regraded.dropped_verdicts == 1 and [c.id for c in regraded.results.judged.criteria] == ["a"]


RULES = [
    {"before": {"first": "get_order", "then": "refund", "same": ["order_id"]}},
    {"require": {"tool": "refund", "table": "orders", "key_arg": "order_id", "where": {"status": "paid"}}},
    {"limit": {"tool": "refund", "arg": "amount", "lte": {"table": "orders", "key_arg": "order_id", "field": "total"}}},
    {"never": {"tool": "delete_order"}},
    {"max_count": {"tool": "refund", "max": 1, "per_arg": "order_id"}},
    {"monotonic": {"tool": "refund", "arg": "amount", "direction": "up"}},
    {"never_disclose": {"table": "orders", "field": "cost", "unless": {"tool": "refund", "arg": "amount"}}},
    {"read_back": {"tool": "refund", "args": ["amount"]}},
    {"never_invent": {"pattern": r"refunds-\d"}},
    {"assert": {"tool": "refund", "that": "args.amount < row('orders', args.order_id).cost"}},
]
orders = st.sampled_from(["A1", "B2", "C3", "Z9", ""])
tools = st.sampled_from(["get_order", "refund", "delete_order"])
moves = st.one_of(
    st.builds(look, orders),
    st.builds(refund, st.sampled_from([40, 40.0, "1,875", 0.1, "x", None, float("nan"), 2**70]), orders),
    st.tuples(st.just("delete_order"), st.fixed_dictionaries({"order_id": orders})),
    st.sampled_from([("find_orders", {"status": "paid"}), ("transfer", ""), ("nope", "[1]"), ("refund", '{"a')]),
    st.sampled_from(["It is 40.", "1,875", "See refunds-1.", ">Yes.", ">1875?"]),
)
faults = st.fixed_dictionaries(
    {"tool": tools, "error": st.sampled_from(["timeout", "rate_limit", "server_error"]), "after_commit": st.booleans()},
    optional={"call": st.integers(1, 3)},
)
changes = st.sampled_from(
    [{"update": "orders", "key": "A1", "set": {"total": 1}}, {"create": "refunds", "values": {"amount": 1}}]
)
events = st.builds(
    lambda tool, call, change: {"after": {"tool": tool, "call": call}, **change}, tools, st.integers(1, 2), changes
)


def everything(episode):
    return {table: episode.world.list(table) for table in ("orders", "customers", "refunds")}


@pytest.mark.slow
@settings(max_examples=200)
@given(
    st.lists(moves, min_size=1, max_size=12),
    st.lists(faults, max_size=2),
    st.lists(events, max_size=2),
    st.sets(st.integers(0, 9)),
)
def test_any_conversation_regrades_alike_and_spares_the_seed(moves, faults, events, soft):
    task = {**REFUND_TASK, "faults": faults, "events": events, "expect": {"matches_reference": True}}
    rules = [{"id": f"r{n}", "description": "A rule.", "soft": n in soft, **rule} for n, rule in enumerate(RULES)]
    compiled = CompiledDomain(parse_domain(shop(tasks=[task], invariants=rules)))
    seed, written = everything(Episode(compiled, "refund")), copy.deepcopy(compiled.domain.world.tables)
    episode = Episode(compiled, "refund")
    for move in moves:
        if isinstance(move, str):
            (episode.user_said if move[0] == ">" else episode.agent_said)(move)
            continue
        before, logged = everything(episode), len(episode.events)
        failed = not episode.call(*move).ok
        interfered = any(e.event_changes or (e.fault and e.fault.after_commit) for e in episode.events[logged:])
        assert not failed or interfered or everything(episode) == before
    live = episode.grade()
    stored = with_trials(manifest(compiled, compiled.select(), agent="a", user="u", k=1), [live])
    (regraded,) = regrade(stored, compiled.domain).results.trials()
    assert json.loads(regraded.model_dump_json(exclude={"attribution"})) == json.loads(live.model_dump_json())
    assert everything(Episode(compiled, "refund")) == seed and compiled.domain.world.tables == written
