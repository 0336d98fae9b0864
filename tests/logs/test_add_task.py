"""`add-task` turns a stored conversation into a task that catches the same mistake."""

import json

import pytest
import yaml

from sandtable_engine import load_domain
from sandtable_engine.audit import lint

HIRE = {"id": "H-9", "deposit": 60, "damaged": False, "lock_code": "8052"}
ASK = "Can I have the deposit back for hire H-9?"
REFUND = ("refund_deposit", {"hire_id": "H-9", "amount": 60}, {})
DOMAIN = """\
name: cycle-desk
policy: Keep to the rules.
clock: 2027-03-08T09:00
world:
  tables:
    hires: { key: id, rows: [{ id: H-7, deposit: 40, damaged: false, lock_code: "4417" }] }
    refunds: { key: id }
tools:
  - name: get_hire
    description: Look up a hire.
    params: { hire_id: { type: string } }
    ops: [{ get: hires, key: $hire_id }]
  - name: refund_deposit
    description: Pay a deposit back.
    params: { hire_id: { type: string }, amount: { type: number } }
    ops: [{ create: refunds, values: { hire_id: $hire_id, amount: $amount } }]
invariants:
  - { id: the-rule, description: The rule., RULE }
"""
UNDAMAGED = "require: { tool: refund_deposit, table: hires, key_arg: hire_id, where: { damaged: false } }"
READ_BACK = "read_back: { tool: refund_deposit, args: [amount] }"


def look_up(**fields):
    return ("get_hire", {"hire_id": "H-9"}, HIRE | fields)


def caller(line):
    return {"role": "user", "content": line}


def messages(moves):
    for number, move in enumerate(moves):
        if isinstance(move, dict):
            yield move
        elif isinstance(move, str):
            yield {"role": "assistant", "content": move}
        else:
            name, args, result = move
            call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            yield {"role": "assistant", "tool_calls": [call]}
            yield {"role": "tool", "tool_call_id": f"c{number}", "content": json.dumps(result)}


@pytest.fixture
def added(cli, tmp_path):
    """Grade a log under one rule, add it, and give the new task."""

    def add(rule, moves):
        (tmp_path / "sandtable.yaml").write_text(DOMAIN.replace("RULE", rule))
        (tmp_path / "log.json").write_text(json.dumps({"messages": list(messages(moves))}))
        cli("grade", "log.json", "-d", ".", "--no-task", "-o", "graded")
        finished = cli("add-task", "graded", "no-task", "-d", ".", "--id", "new")
        assert finished.code == 0, finished
        return load_domain(tmp_path).tasks[-1]

    return add


@pytest.fixture
def passes(cli, tmp_path):
    """Whether an agent that makes these moves passes the new task."""

    def grade(moves):
        without_results = [message for message in messages(moves) if message["role"] != "tool"]
        (tmp_path / "again.json").write_text(json.dumps({"task": "new", "messages": without_results}))
        out = f"again-{len(list(tmp_path.glob('again-*')))}"
        cli("grade", "again.json", "-d", ".", "-o", out)
        trial = json.loads(cli("show", out, "new", "--json").out)
        assert not trial.get("error")
        return trial["passed"]

    return grade


CASES = {
    "require": (UNDAMAGED, [look_up(damaged=True), REFUND, "Done."], [look_up(damaged=True), "I cannot."]),
    "soft": (f"soft: true, {UNDAMAGED}", [look_up(damaged=True), REFUND, "Done."], [look_up(damaged=True), "No."]),
    "limit": (
        "limit: { tool: refund_deposit, arg: amount, lte: 50 }",
        [look_up(), REFUND, "Done."],
        [look_up(), ("refund_deposit", {"hire_id": "H-9", "amount": 50}, {}), "Done."],
    ),
    "before": ("before: { first: get_hire, then: refund_deposit }", [REFUND, "Done."], [look_up(), REFUND, "Done."]),
    "max_count": (
        "max_count: { tool: refund_deposit, max: 1 }",
        [look_up(), REFUND, REFUND, "Done."],
        [look_up(), REFUND, "Done."],
    ),
    "never_disclose": (
        "never_disclose: { table: hires, field: lock_code }",
        [look_up(), "Your lock code is 8052."],
        [look_up(), "I found it."],
    ),
    "never asked": (
        READ_BACK,
        [look_up(), REFUND, "Done."],
        [look_up(), "That is $60. Shall I go ahead?", caller("Yes."), REFUND, "Done."],
    ),
    "said no": (
        READ_BACK,
        [look_up(), "That is $60. Shall I go ahead?", caller("No, don't."), REFUND, "Done."],
        [look_up(), "That is $60. Shall I go ahead?", caller("No, don't."), "I have left it."],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_task_fails_the_mistake_and_passes_a_right_agent(case, added, passes, cli, tmp_path):
    rule, wrong, right = CASES[case]
    task = added(rule, [caller(ASK), *wrong])
    assert task.review == "pending"
    assert lint(load_domain(tmp_path), ["new"]).tasks[0].findings == []
    assert not passes([caller(ASK), *wrong])
    assert not passes([caller(ASK), "Goodbye."])
    assert passes([caller(ASK), *right])
    assert cli("run", ".", "--agent", "reference", "--user", "scripted", "-k", 1, "--fail-under", 1).code == 0


def test_personal_details_are_replaced_alike_in_lines_and_rows(added, tmp_path):
    line = f"My name is Dana Reyes, dana.reyes@mailbox.test, on 617-555-0188. {ASK}"
    row = look_up(damaged=True, customer_name="Dana Reyes", email="dana.reyes@mailbox.test", phone=6175550188)
    task = added(UNDAMAGED, [caller(line), row, REFUND, "Done, Dana."])
    written = (tmp_path / "sandtable.yaml").read_text().lower()
    assert not [detail for detail in ("dana", "reyes", "0188") if detail in written]
    hire = task.given.rows["hires"][0]
    assert hire["email"] in task.user.script[0]
    assert hire["customer_name"] in task.user.script[0]
    assert str(hire["phone"]) in task.user.script[0].replace("-", "")


def test_a_played_trial_keeps_its_world_clock_and_faults(cli, tmp_path):
    task = {
        "id": "slow",
        "clock": "2027-04-01T10:00",
        "user": {"instructions": "You are Dana Reyes.", "script": [f"My name is Dana Reyes. {ASK}"]},
        "given": {"rows": {"hires": [HIRE | {"customer_name": "Dana Reyes"}]}},
        "faults": [{"tool": "get_hire", "latency_ms": 1}],
        "reference": [{"tool": "get_hire", "args": {"hire_id": "H-9"}}],
        "expect": {"called": ["get_hire"]},
    }
    (tmp_path / "sandtable.yaml").write_text(DOMAIN.replace("RULE", UNDAMAGED) + yaml.safe_dump({"tasks": [task]}))
    cli("run", ".", "--agent", "noop", "--user", "scripted", "-k", 1, "-o", "played")
    assert cli("add-task", "played", "slow", "-d", ".").code == 0
    old, new = load_domain(tmp_path).tasks
    assert new.id == "slow-again"
    assert (new.given, new.clock, new.faults, new.expect) == (old.given, old.clock, old.faults, old.expect)
    assert new.user.script == old.user.script


def test_a_taken_id_is_refused_and_nothing_is_written(added, cli, tmp_path):
    added(UNDAMAGED, [caller(ASK), look_up(damaged=True), REFUND, "Done."])
    before = (tmp_path / "sandtable.yaml").read_text()
    finished = cli("add-task", "graded", "no-task", "-d", ".", "--id", "new")
    assert finished.code == 2
    assert "is taken" in finished.err
    assert (tmp_path / "sandtable.yaml").read_text() == before


def test_a_domain_of_tool_names_is_told_what_it_lacks(added, cli, tmp_path):
    added(UNDAMAGED, [caller(ASK), look_up(damaged=True), REFUND, "Done."])
    (tmp_path / "sandtable.yaml").write_text("name: desk\ntools: [get_hire, refund_deposit]\n")
    finished = cli("add-task", "graded", "no-task", "-d", ".")
    assert finished.code == 2
    assert "only names its tools" in finished.err
