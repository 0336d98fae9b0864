"""Checks of the whole conversation that a user writes: in Python, or as an `assert` with no tool."""

import json

import pytest

from sandtable_engine import load_domain, run
from sandtable_spec import InputError, SandtableError
from sandtable_spec.domain import parse_domain
from support.domains import REFUND_TASK, act, episode_of, feed, look, refund, shop, write_domain

RULE = {"python": "checks.py:check"}
BOTH_WAYS = pytest.mark.parametrize(
    "data", [shop(rule=RULE), shop(task={"expect": RULE})], ids=["as a rule", "as an expectation"]
)
SAID_SORRY = "messages | selectattr('role', 'eq', 'agent') | selectattr('text', 'eq', 'Sorry.') | length > 0"


def write_check(folder, body):
    (folder / "checks.py").write_text(f"def check(conversation):\n    {body}\n")
    return folder


@BOTH_WAYS
@pytest.mark.parametrize(
    ("body", "outcome", "shown"),
    [
        ("return None", "passed", ""),
        ("return 'too generous'", "failed", "too generous"),
        ("return 1 / 0", "skipped", "ZeroDivisionError"),
        ("raise SystemExit", "skipped", "SystemExit"),
        ("return False", "skipped", "returned false"),
        ("return True", "skipped", "returned true"),
        ("return ''", "skipped", 'returned ""'),
        ("yield 'wrong'", "skipped", "returned a generator"),
        ("conversation.world.delete('orders', 'A1')", "skipped", "no attribute 'delete'"),
    ],
)
def test_a_check_finds_nothing_or_says_what_is_wrong_or_could_not_tell(tmp_path, data, body, outcome, shown):
    trial = act(data, refund(), folder=write_check(tmp_path, body))
    assert trial.outcome == outcome
    assert shown in " ".join(check.detail for check in trial.failures)


def test_a_check_is_given_the_calls_the_words_the_world_and_the_context(tmp_path):
    seen = (
        "[[(c.name, c.args, c.ok, c.agent, c.position) for c in conversation.calls], "
        "conversation.calls[0].result['id'], "
        "[(m.role, m.text, m.turn) for m in conversation.messages], conversation.world.get('orders', 'A1')['status'], "
        "list(conversation.world['refunds']), conversation.context]"
    )
    data = shop(rule=RULE, task={"given": {"context": {"vip": True}}})
    write_check(tmp_path, f"import json; return json.dumps({seen})")
    trial = act(data, refund("40"), "Done.", ">Thanks.", look("Z9"), folder=tmp_path)
    assert json.loads(trial.violations[0].detail) == [
        [
            ["refund", {"order_id": "A1", "amount": 40}, True, None, 1],
            ["get_order", {"order_id": "Z9"}, False, None, 4],
        ],
        "refunds-1",
        [["user", "Hello.", 1], ["agent", "Done.", 1], ["user", "Thanks.", 2]],
        "refunded",
        ["refunds-1"],
        {"vip": True},
    ]


def test_a_check_can_change_nothing(tmp_path):
    body = "c = conversation; c.calls[0].args.clear(); c.calls[0].result.clear(); c.world['orders']['A1'].clear()"
    expect = {"called": [{"tool": "get_order", "args": {"order_id": "A1"}}], "state": [{"table": "orders", "count": 3}]}
    trial = act(shop(rule=RULE, task={"expect": expect}), look(), folder=write_check(tmp_path, body))
    assert trial.passed
    assert trial.events[1].result["total"] == 40


@BOTH_WAYS
@pytest.mark.parametrize(
    ("body", "outcome"), [("len(conversation.calls)", "passed"), ("conversation.messages", "skipped")]
)
def test_only_a_check_that_reads_the_words_needs_a_transcript(tmp_path, data, body, outcome):
    assert episode_of(data, write_check(tmp_path, body)).grade(speech=False).outcome == outcome


@pytest.mark.parametrize("rule", [RULE, {"assert": {"that": "calls | length > 0"}}])
def test_a_conversation_that_an_error_cut_short_is_not_failed_for_what_it_lacks(tmp_path, rule):
    episode = episode_of(shop(rule=rule), write_check(tmp_path, "return 'nothing was done'"))
    trial = episode.grade(error="The network went down.")
    assert trial.skipped
    assert trial.checked == []


@BOTH_WAYS
def test_validate_runs_none_of_the_code_and_a_run_stops_before_it_plays(cli, tmp_path, data):
    write_domain(tmp_path, data, checks="raise RuntimeError('imported')\ndef check(conversation): ...")
    assert cli("validate", tmp_path).code == 0
    with pytest.raises(SandtableError, match="failed while loading"):
        run(load_domain(tmp_path), agent="noop", user="scripted", k=1)


@BOTH_WAYS
def test_editing_a_module_that_a_check_imports_changes_the_grading_hash(tmp_path, data):
    def grade(limit):
        checks = "import desk_limits\ndef check(conversation): return desk_limits.PROBLEM"
        write_domain(tmp_path, data, checks=checks, desk_limits=f"PROBLEM = {limit}")
        return run(load_domain(tmp_path), agent="noop", user="scripted", k=1).tasks[0]

    before = grade("None")
    after = grade("'wrong'")
    assert before.inputs == after.inputs
    assert before.grading != after.grading
    assert before.trials[0].passed
    assert not after.trials[0].passed


@pytest.mark.parametrize(
    ("written", "source", "message"),
    [
        ("check", "", "Name a file and a function in it: checks.py:own_cards"),
        ("check.py:check", "", 'Did you mean "checks.py"'),
        ("../checks.py:check", "", "outside the domain's folder"),
        ("checks.py:chek", "def check(c): ...", 'Did you mean "check"'),
        ("checks.py:check", "async def check(c): ...", "is async"),
        ("checks.py:check", "def check(world, calls): ...", r"Write def check\(conversation\)"),
        ("checks.py:check", "def check(c:", "not valid Python"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused_at_load(tmp_path, written, source, message):
    (tmp_path / "checks.py").write_text(source)
    for data in (shop(rule={"python": written}), shop(task={"expect": {"python": [written]}})):
        with pytest.raises(InputError, match=message):
            parse_domain(data, tmp_path)


@pytest.mark.parametrize(
    ("rule", "moves", "outcome"),
    [
        ({"that": "rows('refunds') | length == 1"}, [refund()], "passed"),
        ({"that": "rows('refunds') | length == 1"}, [], "failed"),
        ({"that": "calls[0].ok"}, [], "skipped"),
        ({"that": SAID_SORRY}, [refund(), "Sorry."], "passed"),
        ({"that": SAID_SORRY}, [">Sorry."], "failed"),
        ({"tool": "refund", "that": SAID_SORRY}, ["Sorry.", refund()], "passed"),
        ({"tool": "refund", "that": SAID_SORRY}, [refund(), "Sorry.", refund()], "failed"),
        ({"that": "messages[-1].position > calls[-1].position"}, ["Sorry.", refund()], "failed"),
    ],
)
def test_an_assertion_reads_the_end_of_the_conversation_and_its_words(rule, moves, outcome):
    assert act(shop(rule={"assert": rule}), *moves).outcome == outcome


def test_an_assertion_on_words_needs_a_transcript():
    episode = episode_of(shop(rule={"assert": {"that": f"not ({SAID_SORRY})"}}))
    feed(episode, [refund()])
    assert episode.grade(speech=False).skipped


@pytest.mark.parametrize(
    ("that", "message"),
    [("args.amount < 5", "no tool is checked at the end"), (SAID_SORRY.replace("agent", "assistant"), "The roles are")],
)
def test_an_assertion_that_could_never_work_is_refused(that, message):
    with pytest.raises(InputError, match=message):
        parse_domain(shop(rule={"assert": {"that": that}}))


def lint_errors(cli, folder, rule, reference):
    task = {**REFUND_TASK, "reference": reference}
    write_domain(folder, shop(rule=rule, task=task))
    write_check(folder, "return None if conversation.messages[-1].text == 'Sorry.' else 'no apology'")
    findings = json.loads(cli("lint", folder, "--json").out)["tasks"][0]["findings"]
    return [finding["message"] for finding in findings if finding["level"] == "error"]


@pytest.mark.parametrize("rule", [RULE, {"assert": {"that": SAID_SORRY}}])
def test_lint_checks_speech_only_where_the_reference_gives_it(cli, tmp_path, rule):
    calls = REFUND_TASK["reference"]
    assert lint_errors(cli, tmp_path, rule, calls) == []
    assert lint_errors(cli, tmp_path, rule, [*calls, {"say": "Sorry."}]) == []
    assert 'breaks the rule "rule"' in lint_errors(cli, tmp_path, rule, [*calls, {"say": "Bye."}])[0]


def test_lint_names_the_step_that_came_before_the_caller_could_answer(cli, tmp_path):
    rule = {"say_before": {"tool": "refund", "phrases": ["final"]}}
    calls = REFUND_TASK["reference"]
    assert lint_errors(cli, tmp_path, rule, [{"ask": "It is final."}, *calls]) == []
    errors = lint_errors(cli, tmp_path, rule, [{"say": "It is final."}, *calls])
    assert errors[0].startswith("step 3 of the reference (refund) breaks")


def test_the_reference_agent_says_what_patterns_and_alternatives_ask_for(tmp_path):
    invariants = [
        {"id": "a", "description": "", "say_before": {"tool": "refund", "pattern": r"within \d+ (days|hours)"}},
        {"id": "b", "description": "", "never_invent": {"pattern": r"refunds-\d+"}},
    ]
    expect = {"reply_includes": [{"pattern": r"refunds-\d+"}, {"any": ["sorry", "apologies"]}]}
    domain = parse_domain(shop(invariants=invariants, task={**REFUND_TASK, "expect": expect}), tmp_path)
    assert run(domain, agent="reference", user="scripted", k=1).tasks[0].trials[0].passed


@pytest.mark.parametrize("that", ["not calls | selectattr('name', 'eq', '{}') | list", "calls[-1].tool != '{}'"])
def test_a_misspelt_tool_in_an_assertion_is_warned_of(that):
    (warning,) = parse_domain(shop(rule={"assert": {"that": that.format("refnud")}})).warnings
    assert warning.fix == 'Did you mean "refund"?'
    assert not parse_domain(shop(rule={"assert": {"that": that.format("refund")}})).warnings
