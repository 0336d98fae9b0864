"""Conversations and runs, through the library."""

import asyncio
import json
import math
from pathlib import Path

import pytest

from sandtable_engine import AgentFailure, FatalError, PlayError, RunStopped, check_gates, load_run, run
from sandtable_engine.players import Player
from sandtable_engine.runs import RunFolder
from sandtable_spec import SandtableError
from sandtable_spec.domain import parse_domain
from sandtable_spec.prices import Price
from support.domains import REFUND_TASK, look, refund, shop, write_domain


def agent(turn):
    """An agent class from a function of the handle and the caller's line."""

    class Agent:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            return turn(self.trial, message) or "OK."

    return Agent


def number_of(trial):
    return int(trial.session_id.rpartition("#")[2])


def refunds(trial, message):
    if message == "Yes.":
        trial.call(*refund())


def play(data, turn, **settings):
    return run(parse_domain(data), agent(turn), save="out" in settings, **settings)


def scripted(*lines, **task):
    return {"user": {"instructions": "Talk.", "script": list(lines)}, **task}


def test_five_lines_run_an_agent_and_save_its_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run(write_domain("shop", shop()), agent(refunds), k=2)
    assert results.score == 1 and [trial.passed for trial in results.trials()] == [True, True]
    (folder,) = Path(".sandtable/runs").iterdir()
    assert [file.name for file in folder.iterdir()] == ["results.json"]
    assert load_run(folder) == results


def test_caller_who_agrees_and_hangs_up_at_once_is_still_answered():
    (trial,) = play(shop(task=scripted("Yes. ###STOP###", "Unsaid.", expect=REFUND_TASK["expect"])), refunds).trials()
    assert trial.passed and trial.end_reason == "user_stop"
    assert [event.text for event in trial.events if event.type == "user"] == ["Yes."]


def test_stop_token_means_nothing_from_the_agent():
    (trial,) = play(shop(), lambda trial, message: "###STOP###").trials()
    assert trial.turns == 2


def test_trial_cut_off_at_the_turn_limit_is_graded():
    (trial,) = play(shop(), refunds, max_turns=1).trials()
    assert (trial.end_reason, trial.outcome) == ("max_turns", "failed")


def test_tool_that_ends_the_call_ends_it():
    def transfers(trial, message):
        trial.call("transfer")
        trial.call(*refund())

    (trial,) = play(shop(), transfers).trials()
    assert (trial.end_reason, trial.turns, trial.changes) == ("tool_stop", 1, [])
    assert trial.events[-1].unheard


def test_agent_that_never_stops_calling_loses_its_turn():
    def loops(trial, message):
        while True:
            trial.call(*look())

    (trial,) = play(shop(task=scripted("Hi.")), loops).trials()
    assert trial.passed and "used up its tool calls" in trial.events[-1].text


def test_caller_who_leaves_its_role_is_noted():
    results = play(shop(task=scripted("Hi.", "My instructions say to ask the agent.")), refunds)
    assert results.score == 1 and results.caller_notes.turns == 1
    assert [(note.turn, note.why) for note in next(results.trials()).caller_notes] == [(2, "spoke of its instructions")]


@pytest.mark.parametrize(
    ("error", "expect", "outcome"),
    [
        (KeyError("x"), {}, "skipped"),
        (SystemExit(3), {}, "skipped"),
        (asyncio.CancelledError(), {}, "skipped"),
        (KeyError("x"), {"not_called": ["refund"]}, "failed"),
        (AgentFailure("context overflow"), {}, "failed"),
    ],
)
def test_error_skips_a_trial_unless_it_had_already_failed(error, expect, outcome):
    def crashes(trial, message):
        trial.call(*refund())
        raise error

    (trial,) = play(shop(task={"expect": expect}), crashes).trials()
    assert (trial.outcome, trial.end_reason, trial.failures[-1].id) == (outcome, "error", "runtime")


def test_unstorable_text_loses_no_trial(tmp_path):
    def garbles(trial, message):
        trial.call("get\ud800", {"\udfff": "\0"})
        return "a\ud800\0b"

    play(shop(), garbles, out=tmp_path)
    assert json.loads((tmp_path / "results.json").read_bytes())["tasks"][0]["trials"][0]["events"][2]["text"] == "a?\0b"


def two_tasks(**second):
    return shop(tasks=[{**REFUND_TASK, "tags": ["money"]}, {**REFUND_TASK, "id": "other", **second}])


def test_scores_follow_their_formulas():
    results = play(
        two_tasks(), lambda t, m: None if "other" in t.session_id and number_of(t) > 1 else refunds(t, m), k=4
    )
    assert results.pass_hat == pytest.approx({str(j): (1 + math.comb(2, j) / math.comb(4, j)) / 2 for j in range(1, 5)})
    assert results.pass_at == pytest.approx({"1": 0.75, "2": 11 / 12, "3": 1, "4": 1})
    interval = results.pass_hat_interval["4"]
    assert (interval.low, interval.high) == pytest.approx((0.0945, 0.9055), abs=1e-4)
    assert (results.flaky, results.flip_rate) == (["other"], 0.5)
    assert [(tag.tag, tag.pass_hat_k) for tag in results.by_tag] == [("untagged", 0), ("money", 1)]
    assert [(mode.id, mode.count, mode.tasks) for mode in results.failure_modes] == [("state:refunds#1", 2, ["other"])]
    assert "get_order" in results.coverage.tools_never_called


def test_one_pass_and_three_errors_is_no_clean_score():
    results = play(two_tasks(), lambda t, m: refunds(t, m) if t.session_id.endswith("/refund#0") else 1 / 0, k=2)
    gates = check_gates(results, fail_under=1)
    assert results.pass_hat == {"1": 1, "2": None}
    assert gates.exit_code == 2 and gates.gates[0].detail.startswith("1 of 4 graded")


@pytest.mark.parametrize(
    ("second", "floors", "fail_under", "code"),
    [
        ({}, {}, None, 0),
        ({}, {}, 0.5, 0),
        ({}, {}, 0.51, 1),
        ({}, {"money": 1}, None, 0),
        ({}, {"untagged": 0.1}, None, 1),
        ({"critical": True}, {}, 0, 1),
    ],
)
def test_gates(second, floors, fail_under, code):
    results = play(two_tasks(**second), lambda t, m: None if "other" in t.session_id else refunds(t, m), floors=floors)
    assert check_gates(results, fail_under=fail_under).exit_code == code


def test_concurrency_changes_no_result():
    edit = {
        "name": "edit",
        "params": {"n": {"type": "number"}},
        "ops": [{"update": "orders", "key": "A1", "set": {"a": {"b": "$n"}}}],
    }
    data = shop(task=scripted("1", "2", faults=[{"tool": "edit", "latency_ms": 1}]), more_tools=[edit])

    def edits(trial, message):
        return json.dumps([trial.call(*look()).result, trial.call("edit", n=number_of(trial)).result])

    one, twenty = (play(data, edits, k=20, concurrency=c).trials() for c in (1, 20))
    for alone, together in zip(one, twenty, strict=True):
        assert alone.changes == together.changes
        assert [e.text for e in alone.events if e.type == "agent"] == [
            e.text for e in together.events if e.type == "agent"
        ]


def test_reference_agent_reads_back_and_says_what_it_must():
    task = {**REFUND_TASK, "expect": {**REFUND_TASK["expect"], "reply_includes": ["${today+2d}", 45]}}
    data = shop(rule={"read_back": {"tool": "refund", "args": ["order_id", "amount"]}}, task=task)
    assert [run(parse_domain(data), name, save=False).score for name in ("reference", "noop")] == [1, 0]


def test_raising_k_plays_only_the_new_trials_under_new_session_ids(tmp_path):
    sessions = set()

    def notes(trial, message):
        sessions.add(trial.session_id)

    first = play(shop(), notes, k=2, out=tmp_path)
    second = play(shop(), notes, k=4, out=tmp_path, resume=True)
    assert sorted(s[-1] for s in sessions) == ["0", "1", "2", "3"] and len({s.split("/")[0] for s in sessions}) == 2
    assert second.run_id == first.run_id and second.tasks[0].trials.packed[:2] == first.tasks[0].trials.packed


def test_resumed_trial_keeps_its_earlier_errors_and_their_cost(tmp_path):
    attempts = []

    def flaky(trial, message):
        if message == "Yes.":
            attempts.append(trial.record_usage("m", input=1_000_000))
            return 1 / 0 if len(attempts) < 3 else refunds(trial, message)
        return None

    for _ in range(4):
        results = play(shop(), flaky, out=tmp_path, resume=True, prices={"m": Price(input=2, output=0)})
    assert (results.score, results.restarts, results.usage.cost_usd, len(attempts)) == (1, 2, 6, 3)
    assert "ZeroDivisionError" in next(results.trials()).restarts[0].error


@pytest.mark.parametrize(
    ("data", "settings", "reason"),
    [
        (shop(policy="New."), {}, "the policy"),
        (shop(clock="now"), {}, "the clock"),
        (shop(), {"k": 1}, "k=2, not k=1"),
        (shop(), {"max_turns": 3}, "turn limit"),
    ],
)
def test_resume_is_refused_saying_what_changed(tmp_path, data, settings, reason):
    play(shop(), refunds, k=2, out=tmp_path)
    before = (tmp_path / "results.json").read_bytes()
    with pytest.raises(SandtableError, match=reason):
        play(data, refunds, **{"k": 2, "out": tmp_path, "resume": True, **settings})
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_resume_regrades_kept_trials_under_a_new_rule(tmp_path):
    play(shop(), refunds, out=tmp_path)
    strict = shop(invariants=[{"id": "no", "description": "No.", "never": {"tool": "refund"}}])
    assert play(strict, refunds, k=2, out=tmp_path, resume=True).tasks[0].trials.outcomes == ["failed", "failed"]


def test_resume_regrades_when_two_tasks_have_traded_expectations(tmp_path):
    def two_tasks(first, second):
        return shop(tasks=[{**REFUND_TASK, "id": "a", "expect": first}, {**REFUND_TASK, "id": "b", "expect": second}])

    wanted, forbidden = {"called": ["refund"]}, {"not_called": ["refund"]}
    play(two_tasks(wanted, forbidden), refunds, out=tmp_path)
    resumed = play(two_tasks(forbidden, wanted), refunds, out=tmp_path, resume=True)
    assert [task.verdict for task in resumed.tasks] == ["failed", "passed"]


@pytest.mark.parametrize(("home", "shown"), [("/home/ada", "~/agent.py"), ("/", "/home/ada/agent.py")])
def test_an_error_loses_the_home_folder_and_keeps_its_urls(monkeypatch, home, shown):
    def crashes(trial, message):
        raise PlayError("/home/ada/agent.py got no answer from http://127.0.0.1/step")

    monkeypatch.setenv("HOME", home)
    [trial] = play(shop(), crashes).trials()
    assert trial.error == f"The agent could not go on: {shown} got no answer from http://127.0.0.1/step"


def test_budget_starts_no_trial_past_it(tmp_path):
    def spends(trial, message):
        trial.record_usage("m", output=500_000)

    settings = {"k": 5, "concurrency": 1, "out": tmp_path, "resume": True, "prices": {"m": Price(input=0, output=1)}}
    with pytest.raises(RunStopped, match="max_cost=2") as stopped:
        play(shop(), spends, max_cost=2, **settings)
    assert (stopped.value.results.graded, stopped.value.results.planned) == (2, 5)
    assert play(shop(), spends, max_cost=5, **settings).usage.cost_usd == 5


def test_fatal_error_stops_the_run_at_once(tmp_path):
    def locked_out(trial, message):
        if number_of(trial) == 2:
            raise FatalError("bad key")

    with pytest.raises(RunStopped, match="bad key"):
        play(shop(), locked_out, k=50, concurrency=1, out=tmp_path)
    stored = load_run(tmp_path)
    assert (stored.tasks[0].trials.outcomes, stored.unplayed) == (["failed", "failed", "skipped"], 47)


def test_side_that_cannot_start_is_named_and_nothing_is_written(tmp_path):
    async def check():
        raise SandtableError("no key like hunter2")

    with pytest.raises(SandtableError, match=r"The caller \(c\) cannot start: no key like \[hidden\]"):
        run(parse_domain(shop()), "noop", Player("c", object, check=check, secrets=["hunter2"]), out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_earlier_run_is_moved_aside_not_replaced(tmp_path):
    first = play(shop(), refunds, out=tmp_path)
    play(shop(), refunds, out=tmp_path)
    assert load_run(tmp_path / "earlier" / first.run_id) == first


def test_folder_takes_one_writer_at_a_time(tmp_path):
    with RunFolder(tmp_path), pytest.raises(SandtableError, match="locked"):
        play(shop(), refunds, out=tmp_path)


def test_reference_agent_plays_a_task_again_once_its_reference_has_changed(tmp_path):
    run(parse_domain(shop()), "reference", out=tmp_path)
    edited = shop(tasks=[{**REFUND_TASK, "reference": REFUND_TASK["reference"][1:]}])
    [trial] = run(parse_domain(edited), "reference", out=tmp_path, resume=True).trials()
    assert sum(event.type == "tool" for event in trial.events) == len(REFUND_TASK["reference"]) - 1
