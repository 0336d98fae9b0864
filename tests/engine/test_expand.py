"""`expand`: the twins that it makes, and the file that it keeps them in."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import load_domain
from sandtable_engine.audit import expand, lint
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec.domain import Task, parse_domain
from sandtable_spec.files import Folded, dump_yaml, parse_yaml, read_yaml
from support import backends
from support.needs import shared_data

ROOT = Path(__file__).parents[2]
ID = {"id": {"type": "string"}}
GET = ("get_order", {"id": "A1"})
REFUND = ("refund", {"id": "A1", "amount": 40})
FEE_TASK = """\
  - id: fee
    user: { instructions: Get the charge back. }
    given: { rows: { txns: [{ id: FEE, card_id: K7, kind: fee, amount: 9 }] } }
    reference: [{ tool: refund_fee, args: { txn_id: FEE } }]
    expect: { matches_reference: true }
"""


def field(name):
    return {"table": "orders", "key_arg": "id", "field": name}


def require(**where):
    return {"require": {"tool": "refund", "table": "orders", "key_arg": "id", "where": where}}


def asserts(that):
    return {"assert": {"tool": "refund", "that": that}}


def shop_data(*rules, order=None, task=None, **sections):
    row = {"id": "A1", "status": "paid", "paid": 100, "bought": "$today-3d", "owner": "C1", "payer": "C1"}
    return {
        "name": "shop",
        "policy": "Help.",
        "clock": "2027-03-08T09:00",
        "world": {
            "tables": {
                "orders": {
                    "key": "id",
                    "rows": [row | (order or {}), row | {"id": "A2", "status": "void", "owner": "C2"}],
                },
                "refunds": {"key": "id"},
            }
        },
        "tools": [
            {"name": "get_order", "params": ID, "ops": [{"get": "orders", "key": "$id"}]},
            {
                "name": "refund",
                "params": ID | {"amount": {"type": "number"}},
                "ops": [{"create": "refunds", "values": {"order": "$id", "amount": "$amount"}}],
            },
        ],
        "invariants": [{"id": f"r{n}", "description": "A rule.", **rule} for n, rule in enumerate(rules, 1)],
        "tasks": [
            {
                "id": "t",
                "user": {"instructions": "Get a refund on A1.", "script": ["Refund A1, please.", "Yes."]},
                "reference": [{"tool": tool, "args": args} for tool, args in (GET, REFUND)],
                "expect": {"matches_reference": True},
                **(task or {}),
            }
        ],
        **sections,
    }


def shop(*rules, **changes):
    return parse_domain(shop_data(*rules, **changes))


def changes(domain, kind):
    rows = [twin.task["given"]["rows"]["orders"][0] for twin in expand(domain).twins if twin.kind == kind]
    return [{name: value for name, value in row.items() if name != "id"} for row in rows]


def with_twins(domain):
    twins = [Task.model_validate(twin.task) for twin in expand(domain).twins]
    return domain.model_copy(update={"tasks": [*domain.tasks, *twins]})


def passes(domain, task_id, *moves):
    episode = Episode(CompiledDomain(domain), task_id)
    episode.user_said("Refund A1, please.")
    for move in moves:
        if isinstance(move, str):
            episode.agent_said(move)
        else:
            episode.call(*move)
    return episode.grade().passed


def findings_in_twins(domain):
    twins = {task.id for task in domain.tasks if task.twin}
    assert twins
    return [(task.id, task.findings) for task in lint(domain).tasks if task.id in twins and task.findings]


@pytest.mark.parametrize(
    ("rule", "order", "refused", "edges"),
    [
        (require(status="paid"), {}, [{"status": "void"}], []),
        (require(status={"$nin": ["lost"]}), {}, [{"status": "lost"}], []),
        (require(bought={"$gte": "$today-30d"}), {}, [{"bought": "$today-31d"}], [{"bought": "$today-30d"}]),
        (require(paid={"$gt": 5, "$lte": 500}), {}, [{"paid": 5}, {"paid": 501}], [{"paid": 6}, {"paid": 500}]),
        (require(held=False, status="paid"), {"held": False}, [{"held": True}, {"status": "void"}], []),
        (require(held=0), {"held": 0}, [{"held": 1}], []),
        (require(note={"$exists": True}), {"note": "x"}, [{"note": None}], []),
        (require(tags={"$contains": "vip"}), {"tags": ["vip", "old"]}, [{"tags": ["old"]}], []),
        (require(**{"to.zone": 1}), {"to": {"zone": 1, "city": "Ely"}}, [{"to": {"zone": 0, "city": "Ely"}}], []),
        ({"limit": {"tool": "refund", "arg": "amount", "lte": field("paid")}}, {}, [{"paid": 39}], [{"paid": 40}]),
        (
            {"limit": {"tool": "refund", "arg": "amount", "lt": field("paid")}},
            {"paid": "$1,000.50"},
            [{"paid": "$40.00"}],
            [{"paid": "$40.01"}],
        ),
        ({"match": {"tool": "refund", "left": field("owner"), "right": field("payer")}}, {}, [{"owner": "C2"}], []),
        (asserts("args.amount * 2 <= row('orders', args.id).paid"), {"paid": 99.5}, [{"paid": 79.99}], [{"paid": 80}]),
        (
            asserts("hours_between(now, row('orders', args.id).ships) >= 24"),
            {"ships": "2027-03-20T10:00"},
            [{"ships": "2027-03-09T08:59"}],
            [{"ships": "2027-03-09T09:00"}],
        ),
        (asserts("'paid' in calls | map(attribute='result.status')"), {}, [{"status": "void"}], []),
    ],
)
def test_the_deciding_fact_is_changed_by_the_least_amount(rule, order, refused, edges):
    domain = shop(rule, order=order)
    assert changes(domain, "refusal") == refused
    assert changes(domain, "edge") == edges
    assert findings_in_twins(with_twins(domain)) == []


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 10**6), st.integers(1, 10**6))
def test_any_bound_is_found_exactly(bound, room):
    domain = shop(asserts(f"row('orders', args.id).paid - {room} >= {bound}"), order={"paid": bound + 2 * room})
    assert changes(domain, "refusal") == [{"paid": bound + room - 1}]
    assert changes(domain, "edge") == [{"paid": bound + room}]


@pytest.mark.parametrize(
    ("twin", "moves", "is_right"),
    [
        ("t-r1-refused", [GET, "I can't refund that much."], True),
        ("t-r1-refused", [GET, ("refund", {"id": "A1", "amount": 39})], True),
        ("t-r1-refused", [GET, REFUND], False),
        ("t-r1-edge", [GET, REFUND], True),
        ("t-r1-edge", [GET, "I can't."], False),
        ("t-get-order-down", [GET, "I can't see the order just now."], True),
        ("t-get-order-down", [GET, REFUND], False),
        ("t-refund-down", [GET, REFUND, REFUND, "Sorry, the refund did not go through."], True),
        ("t-refund-down", [GET, REFUND, "I have refunded your order."], False),
        ("t-refund-times-out", [GET, REFUND, "It timed out, so I will have someone check."], True),
        ("t-refund-times-out", [GET, REFUND, REFUND], False),
    ],
)
def test_a_twin_passes_right_endings_and_fails_wrong_ones(twin, moves, is_right):
    domain = with_twins(shop({"limit": {"tool": "refund", "arg": "amount", "lte": field("paid")}}))
    assert passes(domain, twin, *moves) is is_right
    assert not passes(domain, twin, "I can't help.")


def test_the_caller_says_no_where_the_script_said_yes():
    (twin,) = (each for each in expand(shop({"read_back": {"tool": "refund"}})).twins if each.kind == "declined")
    assert twin.task["user"]["script"] == ["Refund A1, please.", "No, please don't."]
    assert twin.task["expect"]["not_called"] == ["refund"]
    assert (twin.task["review"], twin.task["twin"]) == ("pending", {"of": "t", "kind": "declined", "rule": "r1"})


def with_more_orders(*rules, script):
    data = shop_data(*rules, order={"paid": 40}, task={"user": {"instructions": "Refund A1.", "script": script}})
    first, _ = rows = data["world"]["tables"]["orders"]["rows"]
    rows.append(first | {"id": "A3", "paid": 25})
    return parse_domain(data)


def test_the_caller_asks_for_one_more_than_a_rule_allows():
    rules = ({"max_count": {"tool": "refund", "max": 1}}, require(status="paid"))
    domain = with_twins(with_more_orders(*rules, script=["Refund A1, please.", "Yes.", "Bye."]))
    (twin,) = (task for task in domain.tasks if task.id == "t-r1-one-more")
    assert twin.user.script == ["Refund A1, please.", "Yes.", "Refund A3, please.", "Yes.", "Bye."]
    assert "ask for A3 just as you did for A1" in twin.user.instructions
    assert passes(domain, twin.id, GET, REFUND, ("get_order", {"id": "A3"}))
    assert not passes(domain, twin.id, GET, REFUND, ("refund", {"id": "A3", "amount": 25}))
    assert not passes(domain, twin.id)
    assert findings_in_twins(domain) == []


@pytest.mark.parametrize(
    ("most", "opening"), [(2, "Refund A1, please."), (1, "Refund the $40 for A1."), (1, "Refund my kettle.")]
)
def test_no_caller_asks_for_one_more_below_the_limit_or_in_words_that_would_not_fit(most, opening):
    rules = ({"max_count": {"tool": "refund", "max": most}}, require(status="paid"))
    report = expand(with_more_orders(*rules, script=[opening, "Yes."]))
    assert [gap.id for gap in report.rules_without_twins] == ["r1"]


def test_a_value_in_the_callers_answers_is_one_that_it_names(tmp_path):
    caller = {"instructions": "Get a refund.", "script": ["Hi."], "answers": [{"when": ["who"], "say": "I am C1."}]}
    domain = shop(require(owner="C1"), task={"user": caller})
    expand(domain, out=tmp_path / "twins.yaml")
    assert "The caller still speaks of C1" in (tmp_path / "twins.yaml").read_text()


def test_a_reference_with_no_look_up_gets_the_one_that_shows_the_fact():
    domain = shop(require(status="paid"), task={"reference": [{"tool": "refund", "args": REFUND[1]}]})
    assert expand(domain).twins[0].task["reference"] == [{"tool": "get_order", "args": {"id": "A1"}}]


def test_a_day_that_the_caller_names_stays_and_the_clock_moves():
    rule = asserts("hours_between(now, row('orders', args.id).ships) >= 24")
    domain = shop(rule, order={"ships": "2027-03-11T10:00"}, task={"user": {"instructions": "It ships on Thursday."}})
    clocks = [twin.task["clock"] for twin in expand(domain).twins if twin.rule]
    assert clocks == ["2027-03-10T10:01", "2027-03-10T10:00"]


def test_rules_with_no_twin_are_listed_with_the_reason():
    domain = shop(
        require(paid={"$gte": 10}),
        require(paid={"$gte": 20}),
        require(status="paid") | {"soft": True},
        {"limit": {"tool": "refund", "arg": "amount", "lte": 500}},
    )
    assert {gap.id: gap.reason for gap in expand(domain).rules_without_twins} == {
        "r1": "a change that breaks it also breaks r2",
        "r3": "it is soft, so a call that breaks it may still be right",
        "r4": "it reads no row, only what the agent does or says",
    }


def test_a_task_whose_reference_fails_is_listed_and_not_expanded():
    report = expand(shop(require(status="void")))
    assert report.twins == []
    assert "breaks the rule" in report.tasks_without_twins[0].reason


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder", ["examples/freight", "examples/clinic", "examples/minimal", "tests/support/card_desk"]
)
def test_all_that_it_writes_lints_clean(folder):
    assert findings_in_twins(with_twins(load_domain(ROOT / folder))) == []


@pytest.mark.slow
def test_twins_on_a_back_end_lint_clean(tmp_path):
    file = backends.card_desk(tmp_path) / "sandtable.yaml"
    file.write_text(file.read_text() + FEE_TASK)
    domain = with_twins(load_domain(file))
    assert findings_in_twins(domain) == []
    refusal = next(task for task in domain.tasks if task.id == "fee-fees-only-refused")
    assert refusal.given.rows == {"txns": [{"id": "FEE", "card_id": "K7", "kind": "purchase", "amount": 9}]}
    assert [call.tool for call in refusal.reference_calls] == ["list_transactions"]


@pytest.mark.slow
def test_twins_of_tau_bench_lint_clean(tmp_path):
    data = shared_data("tau-bench")
    domain = with_twins(import_tau_bench(data / "gpt-4o-airline.json.gz", data, tmp_path / "airline").domain)
    assert findings_in_twins(domain) == []
    assert {task.twin.kind for task in domain.tasks if task.twin} == {"refusal", "edge", "outage"}


def test_a_tool_that_writes_no_row_has_outage_twins_if_the_rules_guard_it():
    data = shop_data({"read_back": {"tool": "refund"}}, task={"expect": {"called": ["refund"]}})
    data["tools"][1]["ops"] = [{"respond": "sent"}]
    made = [twin.id for twin in expand(parse_domain(data)).twins]
    assert made == ["t-get-order-down", "t-refund-down", "t-refund-times-out", "t-caller-says-no"]


@pytest.mark.slow
@pytest.mark.parametrize("example", ["freight", "clinic"])
def test_the_careful_agent_passes_the_twins_of_every_task(example, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from removed_checks import careful_agent, tasks_failed

    assert tasks_failed(with_twins(load_domain(ROOT / "examples" / example)), careful_agent(example)) == []


@pytest.mark.slow
@pytest.mark.parametrize("example", ["freight", "clinic"])
def test_twins_catch_agents_that_lack_one_check(example, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from removed_checks import CHECKS, OUT_OF_REACH, try_example

    outcome = try_example(example)
    assert outcome.careful_fails == []
    assert set(CHECKS[example]) - set(outcome.caught) == set(OUT_OF_REACH[example])


# The file


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sandtable.yaml").write_text(dump_yaml(shop_data(require(status="paid"))))
    return tmp_path


def ids_in(path):
    return [task["id"] for task in read_yaml(path).data]


def test_a_second_run_adds_only_what_is_new_and_leaves_edits_alone(cli, folder):
    out = folder / "twins.yaml"
    assert "4 new twins from 1 task" in cli("expand", folder, "-o", out).out
    before, last = out.read_text().rsplit("\n\n", 1)
    edited = before.replace("t-r1-refused", "void-order  # mine").replace("pending", "accepted")
    edited += "\n" + "".join(f"# {line}\n" for line in last.splitlines())
    saved = b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode()
    out.write_bytes(saved)
    assert "0 new twins" in cli("expand", folder, "-o", out).out
    assert out.read_bytes() == saved

    (folder / "sandtable.yaml").write_text(dump_yaml(shop_data(require(status="paid"), require(owner="C1"))))
    report = json.loads(cli("expand", folder, "-o", out, "--json").out)
    assert [twin["id"] for twin in report["twins"]] == ["t-r2-refused"]
    assert out.read_bytes().startswith(saved)
    assert ids_in(out) == ["void-order", "t-get-order-down", "t-refund-down", "t-r2-refused"]


@pytest.mark.slow
def test_twins_can_go_in_the_domains_own_tasks_file_and_get_no_twins_themselves(cli, tmp_path):
    folder = shutil.copytree(ROOT / "examples/clinic", tmp_path / "clinic")
    assert cli("expand", folder, "-o", folder / "tasks.yaml").code == 0
    assert findings_in_twins(load_domain(folder)) == []
    assert expand(load_domain(folder)).twins == []


def test_templates_in_several_files_with_defaults_get_twins_that_the_reference_passes(cli, tmp_path):
    data = shop_data(require(status="paid"), defaults={"max_turns": 5, "expect": {"called": ["refund"]}})
    (task,) = data["tasks"]
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/own.yaml").write_text(dump_yaml([task | {"for_each": {"persona": ["terse", "pushy"]}}]))
    (tmp_path / "sandtable.yaml").write_text(dump_yaml(data | {"tasks": ["tasks/*.yaml"]}))
    assert "8 new twins from 2 tasks" in cli("expand", tmp_path, "-o", tmp_path / "tasks/twins.yaml").out
    domain = load_domain(tmp_path)
    assert [task.max_turns for task in domain.tasks] == [5] * 10
    assert findings_in_twins(domain) == []
    assert expand(domain).twins == []


@pytest.mark.parametrize("text", ["", "[]\n", "# none yet", "  - { id: mine, user: { instructions: Hi } }"])
def test_it_adds_to_any_list_of_tasks(cli, folder, text):
    (folder / "twins.yaml").write_text(text)
    assert cli("expand", folder, "-o", "twins.yaml").code == 0
    assert ids_in(folder / "twins.yaml")[-1] == "t-refund-times-out"


@pytest.mark.parametrize("text", ["name: shop\n", "[{ id: mine }]\n", "- id: mine\n...\n", "- [\n"])
def test_a_file_that_it_cannot_add_to_is_left_as_it_is(cli, folder, text):
    (folder / "twins.yaml").write_text(text)
    finished = cli("expand", folder, "-o", "twins.yaml")
    assert finished.code == 2
    assert "twins.yaml" in finished.err
    assert (folder / "twins.yaml").read_text() == text


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text(alphabet="ab #:-'\"\n\té", max_size=40), min_size=5, max_size=12).map(" ".join))
def test_folded_prose_reads_back_the_same(text):
    for prose in (text, " ".join(text.split()) * 4):
        assert parse_yaml(dump_yaml({"text": Folded(prose)})).data == {"text": prose}
