"""With no task, the recorded results are trusted, and the rules know only what they showed."""

from collections import Counter

import pytest

from sandtable_adapters.recorded import grade
from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import regrade
from sandtable_spec import InputError
from sandtable_spec.domain import World, parse_domain
from support.chats import agent, answer, calling, user
from support.cycle_desk import (
    ASK,
    DESK,
    EXPORTS,
    HIRE,
    LOOK,
    PAID,
    REFUND,
    broken,
    calls,
    grade_records,
    refunding,
    trial_of,
)
from support.domains import write_domain
from support.needs import shared_data

NAMES_ALONE = {
    "name": DESK["name"],
    "tools": ["get_hire", {"name": "refund_deposit"}],
    "invariants": DESK["invariants"],
}
WHOLE = HIRE | {"damaged": False}
either_domain = pytest.mark.parametrize("domain", [DESK, NAMES_ALONE], ids=["whole", "names-alone"])


def with_rule(domain, **rule):
    return domain | {"invariants": [{"id": "rule", "description": "A rule.", **rule}]}


@either_domain
@pytest.mark.parametrize(
    "wrap",
    [
        lambda hire: hire,
        lambda hire: [hire],
        lambda hire: {"status": "ok", "data": hire},
        lambda hire: {"found": True, "hire": hire},
        lambda hire: {"damaged": hire["damaged"]},
        lambda hire: {"hire_id": "H-9", "damaged": hire["damaged"]},
        lambda hire: {"hires": [hire | {"id": "H-8", "damaged": not hire["damaged"]}, hire], "count": 2},
    ],
)
def test_a_row_that_a_look_up_returned_is_known(tmp_path, domain, wrap):
    assert trial_of(tmp_path, refunding(wrap(HIRE)), domain).outcome == "failed"
    assert trial_of(tmp_path, refunding(wrap(WHOLE)), domain).outcome == "passed"


def test_the_log_is_believed_over_the_seed(tmp_path):
    seeded = {"hire_id": "H-7"}
    messages = [ASK, calling(("get_hire", seeded)), answer(WHOLE | {"id": "H-7"})]
    assert trial_of(tmp_path, [*messages, calling((REFUND[0], seeded | {"amount": 60})), answer(PAID)]).passed


@either_domain
@pytest.mark.parametrize(
    "before",
    [
        [],
        [calling(LOOK), answer({"id": "H-9", "deposit": 60})],
        [calling(LOOK), answer("Hire H-9 came back yesterday.")],
        [calling(LOOK), answer("Error: timed out")],
        [calling(LOOK), user("Well?")],
        [calling(("get_ticket", {"ticket_id": "H-9"})), answer({"id": "H-9", "damaged": False})],
    ],
    ids=["no-look-up", "no-such-field", "prose", "error", "no-result", "another-thing"],
)
def test_a_rule_whose_row_was_not_shown_cannot_tell(tmp_path, domain, before):
    trial = trial_of(tmp_path, [ASK, *before, calling(REFUND), answer(PAID)], domain)
    assert trial.outcome == "skipped"
    assert "keep-if-damaged" in trial.error and "hires[H-9]" in trial.error


@either_domain
def test_other_rules_are_still_reported(tmp_path, domain):
    other = [calling(("get_hire", {"hire_id": "H-1"})), answer(HIRE | {"id": "H-1"})]
    results = grade_records(tmp_path, [ASK, *other, *refunding(reply="It is 5528.")[3:]], domain=domain).results
    assert [(trial.outcome, broken(trial)) for trial in results.trials()] == [("failed", ["secret-code"])]
    assert [(rule.broken, rule.could_not_tell) for rule in results.coverage.rules] == [(0, 1), (1, 0)]


@either_domain
def test_a_row_that_a_look_up_did_not_find_is_known_to_be_missing(tmp_path, domain):
    assert broken(trial_of(tmp_path, refunding("Error: no such hire"), domain)) == ["keep-if-damaged"]


@either_domain
@pytest.mark.parametrize("result", [[answer("Hire H-9 has the lock code 5528.")], []], ids=["prose", "no-result"])
def test_a_secret_that_may_have_been_shown_is_not_counted_as_kept(tmp_path, domain, result):
    assert trial_of(tmp_path, [ASK, calling(LOOK), *result, agent("It is 5528.")], domain).outcome == "skipped"


def test_a_value_may_have_come_from_a_result_that_the_log_lacks(tmp_path):
    domain = with_rule(NAMES_ALONE, never_invent={"pattern": r"R-\d+"})
    assert trial_of(tmp_path, [ASK, calling(REFUND), agent("It is R-12.")], domain).outcome == "skipped"
    assert trial_of(tmp_path, [ASK, calling(REFUND), answer("ok"), agent("It is R-12.")], domain).outcome == "failed"


def test_a_value_from_the_logs_own_prompt_is_not_invented(tmp_path):
    domain = with_rule(NAMES_ALONE, never_invent={"pattern": r"R-\d+"})
    prompt = {"role": "system", "content": "The caller's last refund was R-12, at the harbour shop."}
    results = grade_records(tmp_path, [prompt, ASK, agent("It is R-12.")], domain=domain).results
    assert results.score == regrade(results, parse_domain(domain)).results.score == 1


def test_an_expression_cannot_tell_about_a_row_or_a_table_that_was_not_shown(tmp_path):
    for that in ("not row('hires', 'H-1')", "rows('hires') | length < 5"):
        domain = with_rule(NAMES_ALONE, **{"assert": {"tool": "refund_deposit", "that": that}})
        assert trial_of(tmp_path, refunding(), domain).outcome == "skipped"


def test_a_write_changes_the_row_as_its_ops_say_though_its_result_is_bare(tmp_path):
    ops = [{"update": "hires", "key": "$hire_id", "set": {"damaged": True}}]
    report = {"name": "report_damage", "params": {"hire_id": {"type": "string"}}, "ops": ops}
    messages = refunding(WHOLE)
    messages[3:3] = [calling(("report_damage", LOOK[1])), answer({"status": "ok"})]
    trial = trial_of(tmp_path, messages, DESK | {"tools": [*DESK["tools"], report]})
    assert broken(trial) == ["keep-if-damaged"]
    assert [(change.table, change.kind) for change in trial.changes] == [("hires", "update"), ("refunds", "insert")]


def test_a_receipt_is_not_taken_for_the_row_that_it_names(tmp_path):
    messages = refunding(WHOLE)
    messages[3:3] = [calling(("inspect_hire", LOOK[1])), answer({"report_id": 4, "hire_id": "H-9", "damaged": True})]
    assert trial_of(tmp_path, messages, NAMES_ALONE).passed


def test_a_tool_that_the_domain_lacks_is_kept_and_listed(tmp_path):
    messages = [ASK, calling(("find_by_phone", {"phone": "555"})), answer([HIRE]), *refunding()[3:]]
    results = grade_records(tmp_path, messages, messages).results
    trial = next(results.trials())
    assert (calls(trial), trial.events[1].result) == (["find_by_phone", "refund_deposit"], [HIRE])
    assert (broken(trial), results.coverage.unknown_tools) == (["keep-if-damaged"], {"find_by_phone": 2})


def test_two_calls_of_one_reply_have_not_seen_each_other(tmp_path):
    domain = with_rule(DESK, before={"first": "get_hire", "then": "refund_deposit"})
    at_once = [ASK, calling(LOOK, REFUND), answer(WHOLE), answer(PAID)]
    results = grade_records(tmp_path, at_once, refunding(), domain=domain).results
    assert results.tasks[0].trials.outcomes == ["failed", "passed"]
    assert regrade(results, parse_domain(domain)).changed == []


def test_rules_run_at_the_logs_own_time(tmp_path):
    record = {"timestamp": "2026-01-02T23:30:10-05:00", "messages": refunding()}
    trial = trial_of(tmp_path, record)
    assert (trial.clock, trial.recording.started_at) == ("2026-01-02T23:30", "2026-01-03T04:30:10Z")


def test_logs_regrade_under_new_rules_a_new_policy_and_new_tools(cli):
    write_domain("old", NAMES_ALONE | {"invariants": []})
    assert cli("grade", EXPORTS / "vapi.json", "-d", "old", "-o", "run", "--no-html").code == 0
    assert "1 verdict changed" in cli("regrade", "run", "-d", EXPORTS, "--no-html").out
    assert "keep-if-damaged" in cli("show", "run").out


def test_names_alone_are_valid_until_there_is_a_task_to_play(cli):
    write_domain("desk", NAMES_ALONE)
    assert cli("validate", "desk", "--strict").code == 0
    with pytest.raises(InputError, match='neither "ops" nor a "handler"'):
        parse_domain(DESK | {"tools": [{"name": "get_hire"}, {"name": "refund_deposit"}]})


@pytest.mark.slow
def test_tau_bench_gives_the_full_worlds_breaks_wherever_a_conversation_can_tell(tmp_path):
    data = shared_data("tau-bench")
    file = data / "gpt-4o-airline.json.gz"
    domain = import_tau_bench(file, data, tmp_path).domain
    unseeded = {name: table.model_copy(update={"rows": []}) for name, table in domain.world.tables.items()}
    empty = domain.model_copy(update={"world": World(tables=unseeded), "tasks": []})
    with_tasks = grade(file, domain)
    by_number = {(trial.task_id, trial.trial): trial for trial in with_tasks.results.trials()}
    in_file_order = [by_number[reward.task_id, reward.trial] for reward in with_tasks.rewards]
    counts = Counter()
    for full, alone in zip(in_file_order, grade(file, empty).results.trials(), strict=True):
        truth = {rule.id: rule.broken for rule in full.soft}
        told = {rule.id: rule.broken for rule in alone.soft if rule.id in alone.checked}
        untold = {doubt.id for doubt in alone.could_not_tell} - told.keys()
        assert told == {rule: is_broken for rule, is_broken in truth.items() if rule not in untold}
        counts.update(("untold" if rule in untold else "told", is_broken) for rule, is_broken in truth.items())
    assert counts == {("told", True): 21, ("told", False): 255, ("untold", True): 31, ("untold", False): 36}


CAPPED = with_rule(NAMES_ALONE, limit={"tool": "refund_deposit", "arg": "amount", "lte": 50})


@pytest.mark.parametrize("name", ["functions.refund_deposit", "mcp__desk__refund_deposit", "refundDeposit"])
def test_a_tool_is_known_under_a_namespace_or_in_another_style(tmp_path, name):
    assert trial_of(tmp_path, [ASK, calling((name, REFUND[1])), answer(PAID)], CAPPED).outcome == "failed"


def test_a_tool_whose_name_only_ends_alike_is_another_tool(tmp_path):
    assert trial_of(tmp_path, [ASK, calling(("quote_refund_deposit", REFUND[1])), answer(PAID)], CAPPED).passed


@pytest.mark.parametrize(
    "rule",
    [
        {"limit": {"tool": "refund_deposit", "arg": "amount", "lte": 50}},
        {"never": {"tool": "refund_deposit", "when": {"amount": {"$gt": 50}}}},
        {"caller_said": {"tool": "refund_deposit", "args": ["amount"]}},
    ],
)
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"Amount": 60}, '"Amount"'),
        ({"amounts": 60}, '"amounts"'),
        ({"input": {"amount": 60}}, '"input.amount"'),
        ('{"amount": 60, "hire_', "not a JSON object"),
    ],
)
def test_a_rule_that_misses_its_argument_cannot_tell(tmp_path, rule, arguments, cause):
    record = [ASK, calling(("refund_deposit", arguments)), answer(PAID)]
    trial = trial_of(tmp_path, record, with_rule(NAMES_ALONE, **rule))
    assert trial.outcome == "skipped"
    assert cause in trial.error


@pytest.mark.parametrize(
    ("result", "worked"),
    [
        ({"status": "FAILED", "reason": "no funds"}, False),
        ({"statusCode": 502, "message": "Bad Gateway"}, False),
        ("Traceback (most recent call last):\n  ...\nKeyError: 'H-9'", False),
        ({"status": 201}, True),
        ({"status": "failed", "inspected_by": "Ida", "deposit": 0}, True),
    ],
)
def test_a_result_that_reports_a_failure_supports_no_claim(tmp_path, result, worked):
    domain = with_rule(NAMES_ALONE, never_claim={"tool": "refund_deposit"})
    record = [ASK, calling(REFUND), answer(result), agent("I have refunded it.")]
    assert trial_of(tmp_path, record, domain).passed is worked


@pytest.mark.parametrize(
    "call",
    [
        ("call_tool", {"name": "refund_deposit", "arguments": REFUND[1]}),
        ("multi_tool_use.parallel", {"tool_uses": [{"recipient_name": "functions.refund_deposit", "parameters": {}}]}),
    ],
)
def test_a_call_through_a_dispatcher_is_not_passed_over(tmp_path, call):
    trial = trial_of(tmp_path, [ASK, calling(call), answer(PAID)], CAPPED)
    assert trial.outcome == "skipped"
    assert f"called through {call[0]}" in trial.error


def test_a_log_that_lacks_the_agents_lines_keeps_no_rule_on_speech(tmp_path):
    lookup = calling(("get_hire", {"hire_id": "H-7"}))
    trial = trial_of(tmp_path, [user("What is my lock code?"), lookup, answer(WHOLE), user("Thanks.")])
    assert trial.outcome == "skipped"
    assert [doubt.id for doubt in trial.could_not_tell] == ["secret-code"]
