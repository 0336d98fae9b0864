import copy
import gzip
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_spec import InputError, SandtableError, load_domain
from sandtable_spec.domain import ExpectedCall, Limit, parse_domain
from sandtable_spec.files import parse_yaml
from support.bike_domain import BIKES, line_of, write_bikes


def problems_of(folder):
    with pytest.raises(InputError) as caught:
        load_domain(folder)
    return caught.value.problems


def test_shorthands_are_expanded_and_spellings_kept(tmp_path):
    domain = load_domain(write_bikes(tmp_path))
    task, rules = domain.tasks[0], {each.id: each for each in domain.invariants}
    assert (domain.folder, domain.warnings, domain.max_turns) == (tmp_path, [], 20)
    assert (task.id, task.faults[0].call, task.expect.called) == ("101", [1], [ExpectedCall(tool="reserve_bike")])
    assert rules["look-first"].rule.first == ["get_bike"]
    assert rules["secret-code"].rule.unless[0].arg == "plan"
    assert (rules["short-hires"].kind, rules["affordable"].kind) == ("limit", "assert")
    assert rules["short-hires"].rule == Limit(tool="reserve_bike", arg="hours", lte=8)
    rows = domain.world.tables["bikes"].keyed_rows()
    assert (rows["B1"]["dock"], repr(rows["B2"]["rate"])) == ({"zip": "01234"}, "6")
    assert pickle.loads(pickle.dumps(domain)) == domain


def test_agents_are_shown_closed_objects(tmp_path):
    schema = load_domain(write_bikes(tmp_path)).tools[1].input_schema()
    assert (schema["required"], schema["additionalProperties"]) == (["bike_id"], False)
    assert schema["properties"]["plan"] == {"type": ["string", "null"], "enum": ["basic", "plus", None]}
    assert schema["properties"]["hours"] == {"type": "integer", "default": 1}
    assert schema["properties"]["extras"]["items"]["additionalProperties"] is False


MISTAKES = [
    ("policy:", "polcy:", 'unknown key "polcy"', '"policy"'),
    ("clock: 2027-03-08T09:00", "clock: 2027-02-30T09:00", "not a clock", "2027-03-08T09:00"),
    ("clock: 2027-03-08T09:00", "max_turns: 0\nclock: now", "max_turns cannot be 0", "1"),
    ("$today-9d", "$today-9", "bad offset", "whole days"),
    ("$now+3h", "$now+3h+5m", "bad offset", "$now-90m"),
    ("{ id: B2,", "{ id: B1,", "duplicate key", '"id"'),
    ("{ id: B2,", "{ ID: B2,", 'lacks the key field "id"', '"ID"'),
    ("{ id: B2,", "{ id: true,", "must be text or a number", "Quote"),
    ("rentals: { key: id }", "rentals: { key: id, rows: 5 }", "must be a list of rows", "Change"),
    ("rentals: { key: id }", "rentals: { key: id, rows: [5] }", "must be a row", "field: value"),
    ("rentals: { key: id }", "rentals: { key: id, rows: r.json }", "does not exist", "r.json"),
    ("      key: id\n", "      ignore: [servicd]\n      key: id\n", 'field "servicd"', '"serviced"'),
    ("    params:", "    parms:", 'tool "get_bike" has the unknown key "parms"', '"params"'),
    ("{ type: string }", "{ type: strng }", 'cannot be "strng"', '"string"'),
    ("{ type: string }", "{ type: string, items: { type: string } }", "only for an array", "type"),
    ("{ type: string }", "{ type: string, requird: true }", 'unknown key "requird"', '"required"'),
    ("get: bikes", "get: bike", 'table "bike"', '"bikes"'),
    ("get: bikes", "gett: bikes", "needs one of the keys", '"get"'),
    ("get: bikes, key", "get: bikes, kye", 'unknown key "kye"', '"key"'),
    ("key: $bike_id }", "key: $bikeid }", "no such param", '"bike_id"'),
    ("Bike ${bike_id}", "Bike ${bike}", "no such param", '"bike_id"'),
    ("$extras.0.sku", "$extras.0.skus", "no such property", '"sku"'),
    ("/bikes/{bike_id}", "/bikes/{bike}", 'param "bike"', '"bike_id"'),
    ("where: { status: free }", "where: { staus: free }", 'field "staus"', '"status"'),
    ("where: { status: free }", "where: { $or: [{ staus: free }] }", 'field "staus"', '"status"'),
    ("returns: 0", "returns: 2", "no such op", "last is 1"),
    ("first: get_bike", "first: [get_bike, get_bik]", 'tool "get_bik"', '"get_bike"'),
    ("same: [bike_id]", "same: [hours]", 'the tool "get_bike" has no such param', "bike_id"),
    ("id: only-free", "id: look-first", "duplicate", "own id"),
    ("$in: [free]", "$inn: [free]", "not an operator", '"$in"'),
    ("$in: [free]", "$in: free", "takes a list", "[a, b]"),
    ("$in: [free]", "$regex: '('", "not a usable pattern", "JavaScript"),
    ("key_arg: bike_id", "key_arg: bike", 'param "bike"', '"bike_id"'),
    ("arg: hours", "arg: hour", 'param "hour"', '"hours"'),
    ("lte: 8", "ltee: 8", 'unknown key "ltee"', '"lte"'),
    ("lte: 8", "lte: many", "must be a number", "Change"),
    ("lte: 8", "lte: { table: bikes, key_arg: bike_id, field: rat }", 'field "rat"', '"rate"'),
    ("lte: 8", "lte: { table: bikes, key_arg: bike_id, feld: rate }", 'unknown key "feld"', '"field"'),
    ("field: lock_code", "field: electric", "all booleans", "judged"),
    ("field: lock_code", "field: id", "under 3 characters", "judged"),
    ("arg: plan", "arg: plans", 'param "plans"', '"plan"'),
    ("args.hours *", "hours *", 'name "hours"', "args.hours"),
    ("args.hours *", "args.hour *", 'param "hour"', '"hours"'),
    ("args.hours *", "args.hours * *", "syntax error", "Jinja"),
    ("args.hours *", "args.hours | lenght *", 'no filter named "lenght"', '"length"'),
    ("row('bikes'", "row('bike'", 'table "bike"', '"bikes"'),
    ("rentals-\\d+", "rentals-[0-9", "never closed", "JavaScript"),
    ("Speaks in fragments.", "Speaks fast, in fragments.", 'unknown key "in fragments."', "quote"),
    ("persona: hurried", "persona: huried", 'persona "huried"', '"hurried"'),
    ("persona: hurried", "judged: [{ id: polite, criterion: x }]", "duplicate", "own id"),
    ("instructions: Reserve B1., ", "", 'needs "instructions"', "Add"),
    ("{ bikes: [{ id: B3", "{ bike: [{ id: B3", 'table "bike"', '"bikes"'),
    ("{ id: B3, colour", "{ colour", "lacks the key", '"id"'),
    ("call: 1, error: timeout", "call: 1", "does nothing", "latency_ms"),
    ("call: 1, error", "call: 0, error", "cannot be 0", "1"),
    ("error: timeout", "latency_ms: 60001", "cannot be 60001", "60000"),
    ("error: timeout", "eror: timeout", 'unknown key "eror"', '"error"'),
    ("after: { tool: get_bike }", "after: { tool: get }", 'tool "get"', "get_bike"),
    ("update: bikes, key: B2,", "update: bikes,", "not one whole change", "key"),
    ("called: [reserve_bike]", "called: [reserve_bik]", 'task "101": expect.called[0] names', '"reserve_bike"'),
    ("called: [reserve_bike]", "called: [{ tool: get_bike, args: { bike: B1 } }]", 'param "bike"', '"bike_id"'),
    ("called: [reserve_bike]", "called: reserve_bike", "must be a list", "[ ]"),
    ("[bikes, rentals]", "[bikes, rental]", 'table "rental"', '"rentals"'),
]


@pytest.mark.parametrize(("old", "new", "cause", "fix"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_one_mistake_is_one_error_with_its_line_and_fix(tmp_path, old, new, cause, fix):
    (problem,) = problems_of(write_bikes(tmp_path, (old, new)))
    assert (problem.file, problem.line) == (str(tmp_path / "sandtable.yaml"), line_of(old))
    assert cause in problem.message
    assert fix in problem.fix


def test_errors_of_every_kind_come_at_once_in_file_order(tmp_path):
    edits = [
        ("description: A bike hire desk.", "name: again"),
        ("get: bikes", "get: bike"),
        ("returns: 0", "retrns: 0"),
        ("persona: hurried", "critical: perhaps"),
        ("called: [reserve_bike]", "called: [reserve]"),
    ]
    assert [each.line for each in problems_of(write_bikes(tmp_path, *edits))] == [line_of(old) for old, _ in edits]


@pytest.mark.parametrize("field", ["due", "flat_tyre", "colour", "dock.zip", "due.hour"])
def test_a_field_that_something_could_store_is_known(tmp_path, field):
    assert load_domain(write_bikes(tmp_path, ("fields: { status", f"fields: {{ {field}"))).warnings == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("clock: 2027-03-08T09:00", "", "there is no clock"),
        ("{ get: bikes, key: $bike_id }", "{ respond: ok }", "can never fire"),
        ("fields: { status", "fields: { dock.gate", 'field "dock.gate"'),
        ("$in: [free]", "$eq: $plan", "plain text"),
        ("default: 1", "default: one", "not of the type integer"),
        ("key: B2, set", "key: B9, set", "never has such a row"),
        ("serviced: $today-9d", "serviced: 'on ${today}'", "not filled in"),
        ("opening: Hello", "opening: $today", "not filled in"),
        ("error: timeout", "error: timeout, status: 500", "meant for error: server_error"),
    ],
)
def test_what_is_doubtful_warns_and_still_loads(tmp_path, old, new, cause):
    (warning,) = load_domain(write_bikes(tmp_path, (old, new))).warnings
    assert cause in warning.message


def test_a_secret_stated_in_the_policy_can_be_leaked(tmp_path):
    edits = [("{ get: bikes, key: $bike_id }", "{ respond: ok }"), ("the lock code.", "the code 4,417.")]
    assert load_domain(write_bikes(tmp_path, *edits)).warnings == []


def test_a_task_clock_is_enough(tmp_path):
    edits = [("clock: 2027-03-08T09:00", ""), ("persona: hurried", "clock: now")]
    assert load_domain(write_bikes(tmp_path, *edits)).warnings == []


def test_a_newer_format_says_only_to_upgrade(tmp_path):
    (problem,) = problems_of(write_bikes(tmp_path, ("name:", "spec: 2\nnovelty: 1\nname:")))
    assert "upgrade sandtable" in problem.message


def test_a_missing_domain_is_not_an_invalid_one(tmp_path):
    for path in (tmp_path, tmp_path / "nowhere"):
        with pytest.raises(SandtableError) as caught:
            load_domain(path)
        assert not isinstance(caught.value, InputError)


def split_up(folder, policy="Be kind.\n", edit=("", "")):
    head, tasks = BIKES.split("tasks:\n")
    old = "Today is ${today}. Never state the lock code."
    write_bikes(folder, (old, "./policy.md"), text=head + "tasks: tasks.yaml\n")
    (folder / "policy.md").write_bytes(policy.encode("utf-8-sig"))
    (folder / "tasks.yaml").write_text(tasks.replace(*edit))
    return folder


def test_a_path_stands_for_its_file(tmp_path):
    domain = load_domain(split_up(tmp_path, "One.\r\nTwo.\r\n") / "sandtable.yaml")
    assert (domain.policy, domain.tasks[0].id) == ("One.\nTwo.\n", "101")


def test_problems_name_the_included_file_and_its_line(tmp_path):
    problems = load_domain(split_up(tmp_path, "One.\n\nBy ${today+x}.")).warnings
    problems += problems_of(split_up(tmp_path, edit=("hurried", "calm")))
    assert [(each.file.rpartition("/")[2], each.line) for each in problems] == [("policy.md", 3), ("tasks.yaml", 2)]


def test_a_tasks_file_is_a_bare_list(tmp_path):
    (problem,) = problems_of(split_up(tmp_path, edit=("", "tasks:\n", 1)))
    assert (problem.file, problem.line, problem.fix) == (str(tmp_path / "tasks.yaml"), 1, "Remove that line.")


def test_an_empty_file_is_pointed_out(tmp_path):
    (split_up(tmp_path) / "tasks.yaml").write_text("")
    assert [warning.file for warning in load_domain(tmp_path).warnings] == [str(tmp_path / "tasks.yaml")]


def test_a_missing_file_is_one_error(tmp_path):
    (split_up(tmp_path) / "policy.md").rename(tmp_path / "Policy2.md")
    (problem,) = problems_of(tmp_path)
    assert (problem.line, problem.fix) == (3, 'Did you mean "Policy2.md"?')


def test_a_sentence_that_ends_in_a_file_name_is_text(tmp_path):
    domain = load_domain(write_bikes(tmp_path, ("A bike hire desk.", "See handbook.md")))
    assert domain.description == "See handbook.md"


@pytest.mark.parametrize(
    ("name", "content", "row"),
    [
        ("r.json", b'[{"id": 7, "n": 1.0}]', {"id": 7, "n": 1}),
        ("r.JSONL", b'\n{"id": 7}\r\n\n', {"id": 7}),
        ("r.yaml", b"7: { zip: 007 }", {"zip": "007"}),
        ("r.json.gz", gzip.compress(b'{"7": {"n": 2}}', mtime=0), {"n": 2}),
    ],
)
def test_rows_come_from_files(tmp_path, name, content, row):
    (tmp_path / name).write_bytes(content)
    domain = load_domain(write_bikes(tmp_path, ("rentals: { key: id }", f"rentals: {{ key: id, rows: {name} }}")))
    assert json.dumps(domain.world.tables["rentals"].keyed_rows()) == json.dumps({"7": row})


def test_bad_rows_in_a_file_have_lines_and_are_not_all_listed(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps([{"id": 7}] + [{"id": "7"}] * 500, indent=1))
    problems = problems_of(write_bikes(tmp_path, ("rentals: { key: id }", "rentals: { key: id, rows: r.json }")))
    assert len(problems) == 21
    assert (problems[1].file, problems[1].line) == (str(tmp_path / "r.json"), 5)


def with_handler(folder, handler, source, *edits):
    (folder / "tools.py").write_text(source)
    return write_bikes(folder, ("ops:\n      - { get: bikes, key: $bike_id }", f"handler: {handler}"), *edits)


def test_a_handler_is_read_and_never_run(tmp_path):
    source = "raise SystemExit\ndef look(world, args):\n    return {'wear': 1}\n"
    folder = with_handler(tmp_path, "tools.py:look", source, ("fields: { status", "fields: { wear: 1, tear"))
    (warning,) = load_domain(folder).warnings
    assert 'field "tear"' in warning.message


@pytest.mark.parametrize(
    ("handler", "source", "cause"),
    [
        ("tools.py:lok", "def look(): ...", 'Did you mean "look"?'),
        ("tools.py:inner", "def look():\n  def inner(): ...", "defines none"),
        ("tool.py:look", "", 'Did you mean "tools.py"?'),
        ("../tools.py:look", "", "outside the domain's folder"),
        ("tools.py", "", "Name a file and a function"),
        ("tools.py:look", "\ndef look(:", "tools.py:2: this is not valid Python"),
        ("tools.py:look", "async def look(): ...", "async"),
    ],
)
def test_a_handler_must_exist(tmp_path, handler, source, cause):
    (problem,) = problems_of(with_handler(tmp_path, handler, source))
    assert cause in str(problem)


def test_tasks_may_share_a_criterion_word_for_word():
    data = parse_yaml(BIKES).data
    task = {"user": {"instructions": "Ask."}, "judged": [{"id": "brief", "criterion": "Brief."}]}
    data["tasks"] = [{"id": "a", **task}, {"id": "b", **task}]
    assert len(parse_domain(data).tasks) == 2
    data["tasks"][1]["judged"] = [{"id": "brief", "criterion": "Short."}]
    with pytest.raises(InputError, match="duplicate"):
        parse_domain(data)


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places(value)


ODD_VALUES = [
    None,
    True,
    -1,
    2.5,
    "",
    "x",
    "$x",
    "$today+",
    "x.yaml",
    [],
    [None],
    [[]],
    ["x"],
    {},
    {"x": {}},
    {"$or": 1},
]


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.sampled_from([*ODD_VALUES, ...])), min_size=1, max_size=3))
def test_any_damage_gives_a_domain_or_clear_errors(damage):
    data = parse_yaml(BIKES).data
    for position, value in damage:
        spots = list(places(data))
        holder, key = spots[position % len(spots)]
        if value is ...:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(value)
    before = copy.deepcopy(data)
    try:
        assert all(tool.input_schema()["type"] == "object" for tool in parse_domain(data).tools)
    except InputError as error:
        assert error.problems
        assert all(problem.message and problem.fix for problem in error.problems)
    assert data == before


def test_a_dumped_domain_loads_again(tmp_path):
    dumped = load_domain(write_bikes(tmp_path)).model_dump()
    assert parse_domain(dumped).model_dump() == dumped
