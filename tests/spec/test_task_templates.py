"""Tasks in several files, defaults for the suite, and templates."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_spec import InputError
from sandtable_spec.domain import load_domain, parse_domain
from sandtable_spec.files import parse_yaml
from sandtable_spec.schemas import json_schema

SHOP = """\
name: shop
policy: Refund delivered orders.
clock: 2027-03-08T09:00
personas: [{ id: curt, description: Curt. }, { id: chatty, description: Chatty. }]
world:
  tables:
    orders:
      key: id
      rows:
        - { id: A1, status: delivered, total: 40, due: $today-2d }
        - { id: A2, status: open, total: 15, due: $today+3d }
        - { id: A3, status: delivered, total: 9, due: $today-40d }
tools:
  - { name: look, description: Look., params: { id: { type: string } }, ops: [{ get: orders, key: $id }] }
  - { name: wipe, description: Wipe., params: { id: { type: string } }, ops: [{ delete: orders, key: $id }] }
"""
FIRST_LINE = SHOP.count("\n") + 1


def task(name, more=""):
    return f"- {{ id: {name}, user: {{ instructions: Ask. }}{more} }}\n"


@pytest.fixture
def shop(tmp_path):
    def write(rest, files=None):
        for name, text in {"sandtable.yaml": SHOP + rest, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


def ids(folder):
    return [task.id for task in load_domain(folder).tasks]


def problems(folder):
    with pytest.raises(InputError) as caught:
        load_domain(folder)
    return [str(problem).removeprefix(f"{folder}/") for problem in caught.value.problems]


def test_files_globs_and_tasks_in_place_load_in_order_and_once(shop):
    files = {"t/b.yaml": task("b"), "t/a.yaml": task("a")[2:], "t/z.yaml": task("z"), "t/.a.yaml": task("a")}
    assert ids(shop("tasks:\n- t/z.yaml\n" + task("here") + "- t/*.yaml\n", files)) == ["z", "here", "a", "b"]


def test_a_lone_glob_passes_over_the_domains_other_files(shop):
    folder = shop('invariants: rules.yaml\ntasks: "*.yaml"\n', {"rules.yaml": "[]", "a.yaml": task("a")})
    assert ids(folder) == ["a"]


def test_errors_are_placed_in_each_file(shop):
    files = {"a.yaml": task("a"), "b.yaml": task("b", ", expect: { called: [lok] }") + task("a")}
    found = problems(shop("tasks:\n- a.yaml\n- b.yaml\n- c.yaml\n- no/*.yaml\n" + task("x", ", tag: 1"), files))
    places = [problem.partition(": ")[0] for problem in found]
    assert places == [*(f"sandtable.yaml:{FIRST_LINE + n}" for n in (3, 4, 5)), "b.yaml:1", "b.yaml:2"]
    assert "a.yaml:1" in found[-1]


@pytest.mark.parametrize("entry", ["[t/*.yaml]", "t/*.yaml"])
def test_such_a_domain_can_be_reviewed_and_added_to(shop, cli, entry):
    files = {
        "t/a.yaml": task("a", ", review: pending"),
        "t/b.yaml": task("b", ", review: pending, for_each: {n: [1]}")[2:],
    }
    folder = shop(f"tasks: {entry}\n", files)
    cli("review", folder, "--accept", "a", "--accept", "b")
    assert load_domain(folder).pending() == []
    editing = DomainFiles(folder / "sandtable.yaml")
    editing.append("tasks", [{"id": "new", "user": {"instructions": "Ask."}}])
    editing.save()
    assert ids(folder) == ["a", "b-1", "new"]


DEFAULTS = """\
defaults:
  max_turns: 4
  user: { instructions: Shared., opening: Hello. }
  expect: { not_called: [wipe], called: [look], only_changes: [orders] }
tasks:
- { id: bare }
- { id: own, max_turns: 9, user: { instructions: Mine. },
    expect: { called: [{ tool: look, count: 1 }], only_changes: [] } }
- { id: twin, twin: { of: own, kind: refusal }, user: { instructions: Mine. } }
"""


def test_defaults_fill_gaps_and_add_expectations_but_leave_twins_alone(shop):
    bare, own, twin = load_domain(shop(DEFAULTS)).tasks
    assert (bare.max_turns, bare.user.instructions, bare.expect.only_changes) == (4, "Shared.", ["orders"])
    assert (own.max_turns, own.user.instructions, own.user.opening) == (9, "Mine.", "Hello.")
    assert [call.count for call in own.expect.called] == [1, None]
    assert own.expect.only_changes == []
    assert (twin.max_turns, twin.expect.called) == (None, [])


def test_a_mistake_in_the_defaults_is_reported_once_at_its_line(shop):
    (problem,) = problems(shop(DEFAULTS.replace("[wipe]", "[wip]")))
    assert problem.startswith(f"sandtable.yaml:{FIRST_LINE + 3}: ")
    assert "from defaults" in problem


TEMPLATE = """\
tasks:
- id: ask
  for_each:
    order: { table: orders, where: { status: delivered, due: { $gte: $today-30d } } }
    turns: [3, 5]
    persona: all
  max_turns: $turns
  user: { instructions: "Ask about ${order.id}, $${order.total}, due ${order.due}." }
  reference: [{ tool: look, args: { id: $order.id } }]
"""


def test_a_template_makes_a_task_for_each_row_value_and_persona(shop):
    tasks = load_domain(shop(TEMPLATE)).tasks
    assert [task.id for task in tasks] == ["ask-A1-3-curt", "ask-A1-3-chatty", "ask-A1-5-curt", "ask-A1-5-chatty"]
    last = tasks[-1]
    assert (last.max_turns, last.persona, last.variant_of) == (5, "chatty", "ask")
    assert last.user.instructions == "Ask about A1, $40, due ${today-2d}."
    assert last.reference[0].args == {"id": "A1"}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("[3, 5]", "[3, many]", 6, 'turns = "many"'),
        ("${order.id}", "${order.ib}", 7, 'order = "A1"'),
        ("${order.id}", "${ordr.id}", 7, 'Did you mean "order"'),
        ("${order.id}", "$order.id", 7, "Write ${order.id}"),
        ("tool: look", "tool: lok", 8, 'Did you mean "look"'),
        ("table: orders", "table: order", 3, 'Did you mean "orders"'),
        ("status: delivered", "status: lost", 3, "matches no row"),
        ("status: delivered", "statos: delivered", 3, 'Did you mean "status"'),
        ("for_each:", "foreach:", 2, 'Did you mean "for_each"'),
        ("tasks:", "default: {}\ntasks:", 0, 'Did you mean "defaults"'),
        ("$gte", "$gtee", 3, "not an operator"),
        ("[3, 5]", "[]", 4, "is empty"),
        ("[3, 5]", "[{ a: 1 }]", 4, 'needs "id"'),
        ("[3, 5]", json.dumps(list(range(10_001))), 2, "limit of 20,000 tasks"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_in_a_template_is_reported_once_at_its_line(shop, old, new, line, words):
    (problem,) = problems(shop(TEMPLATE.replace(old, new)))
    assert problem.startswith(f"sandtable.yaml:{FIRST_LINE + line}: ")
    assert words in problem


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.permutations([5, -5, 0.5, "no show", "Zoë", "?", "x" * 60, "x" * 61, True]), st.integers(1, 9))
def test_ids_do_not_depend_on_the_other_values(values, kept):
    def made(values):
        template = {"id": "t", "for_each": {"v": values}, "user": {"instructions": "Say ${v}."}}
        return {
            task.user.instructions: task.id
            for task in parse_domain(parse_yaml(SHOP).data | {"tasks": [template]}).tasks
        }

    assert made(values[:kept]).items() <= made(sorted(values, key=str)).items()


@pytest.mark.slow
@pytest.mark.parametrize("text", [DEFAULTS, TEMPLATE, "tasks: [a.yaml, t/*]", "tasks: t/*"])
def test_the_domains_schema_allows_it(text):
    jsonschema.validate(parse_yaml(SHOP + text).data, json_schema("domain"))


def test_a_tasks_files_schema_allows_a_template_and_a_lone_task():
    tasks = parse_yaml(TEMPLATE).data["tasks"]
    for data in (tasks, tasks[0]):
        jsonschema.validate(data, json_schema("tasks"))
