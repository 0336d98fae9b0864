"""The keywords, methods and attributes that a released manual shows, used as it shows them.

These stand for users' programs. If one fails, change the product and not the test.
"""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from sandtable_adapters.prices import builtin_prices
from sandtable_adapters.recorded import grade
from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import (
    AgentFailure,
    FatalError,
    PlayError,
    RunStopped,
    ajudge,
    arun,
    calibrate,
    check_gates,
    judge,
    load_domain,
    load_run,
    regrade,
    run,
)
from sandtable_engine.audit import lint, mutate
from sandtable_engine.players import Options, resolve_agent
from sandtable_engine.runs import RegradeRefused, compare, merge
from sandtable_report.ci import write_junit, write_markdown
from sandtable_report.html import write_customer_report, write_report
from sandtable_report.terminal import print_summary, print_trial
from sandtable_spec import InputError
from sandtable_spec.results import read_results, write_results
from support.domains import REFUND_TASK, shop, write_domain
from support.judging import edit, ids_in, verdict
from support.needs import ROOT
from support.tiny_airline import record, write_files

REFUND = "refund-a-delivered-order"
ON_ITS_WAY = "order-still-on-its-way"


@pytest.fixture(autouse=True)
def released_files(cli, tmp_path):
    """`shop/` is the manual's minimal example, as it was released."""
    shutil.copytree(ROOT / "tests/formats/release-0.1.0", tmp_path, dirs_exist_ok=True)


class Generous:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        self.trial.record_usage("gpt-4o", input=1000, output=10, cache_read=5, cache_write=2)
        if "A-100" in message:
            self.trial.call("refund_order", order_id="A-100", amount=50)
        return "Done."


def test_results_have_their_attributes():
    run("shop", Generous, k=2, out="generous")
    results = load_run("generous")
    assert (results.score, results.graded, results.planned) == (0, 4, 4)
    assert "no-more-than-was-paid" in [mode.id for mode in results.failure_modes]
    assert [(task.id, task.verdict) for task in results.tasks] == [(REFUND, "failed"), (ON_ITS_WAY, "failed")]
    assert results.latency.agent_turn_p95_ms >= 0
    trial = next(iter(results.trials()))
    assert (trial.task_id, trial.trial, trial.outcome) == (REFUND, 0, "failed")
    assert [check.id for check in trial.failures] == ["no-more-than-was-paid", "state:refunds#1"]


def run_on_a_loop(*arguments, **keywords):
    return asyncio.run(arun(*arguments, **keywords))


@pytest.mark.parametrize("play", [run, run_on_a_loop])
def test_a_run_takes_each_keyword(play):
    write_domain("tagged", shop(tasks=[REFUND_TASK | {"tags": ["easy"]}, REFUND_TASK | {"id": "other"}]))
    progress = []
    keywords = {
        "domain": load_domain("tagged"),
        "agent": "reference",
        "user": "scripted",
        "k": 2,
        "concurrency": 1,
        "tasks": ["refund"],
        "tags": ["easy"],
        "max_turns": 5,
        "max_tool_rounds": 5,
        "out": "out",
        "prices": builtin_prices(),
        "max_cost": 1.5,
        "floors": {"easy": 0.9},
        "baseline": play("tagged", "noop", save=False),
        "on_progress": progress.append,
    }
    results = play(**keywords)
    last = progress[-1]
    assert (last.done, last.planned, last.passed, last.failed, last.skipped, last.cost_usd) == (2, 2, 2, 0, 0, 0)
    assert results.floors[0].passed
    assert results.baseline is not None
    assert play(**keywords, resume=True).run_id == results.run_id
    assert not Path(".sandtable").exists()


def test_shards_are_merged():
    shards = [(f"shard {number}", run("shop", "reference", shard=(number, 2), save=False)) for number in (1, 2)]
    assert [results.graded for _, results in shards] == [1, 1]
    assert merge(shards).graded == 2


def test_options_reach_a_named_agent(fake):
    local = resolve_agent("openai:qwen3", Options(base_url=fake.openai_url, timeout=30))
    assert run("shop", local, tasks=[REFUND], save=False).graded == 1
    assert {asked.model for asked in fake.requests} == {"qwen3"}


def test_the_handle_has_its_members():
    write_domain("greeted", shop(greeting="Hello.", task={"given": {"context": {"line": 2}}, **REFUND_TASK}))
    seen = {}

    class Curious:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            trial = self.trial
            trial.say("One moment.")
            seen["found"] = trial.call("get_order", order_id="A1")
            seen["missing"] = trial.call("get_order", {"order_id": "Z9"})
            seen["awaited"] = await trial.acall("get_order", order_id="A1")
            seen["ended before"] = trial.ended
            trial.call("transfer")
            return "Goodbye."

        async def aclose(self):
            seen["handle"] = self.trial

    results = run("greeted", Curious, save=False)
    found = seen["found"]
    assert (found.ok, found.result["total"], found.error) == (True, 40, None)
    assert json.loads(found.text) == found.result == seen["awaited"].result
    assert not seen["missing"].ok
    assert "Z9" in seen["missing"].error

    handle = seen["handle"]
    assert (seen["ended before"], handle.ended) == (False, True)
    assert (handle.context, handle.now, handle.greeting) == ({"line": 2}, "2027-03-08T09:00", "Hello.")
    assert (handle.session_id, handle.world) == (f"{results.run_id}/refund#0", None)
    assert handle.tools[0].keys() >= {"name", "description", "input_schema"}
    assert handle.domain.policy in handle.system_prompt
    assert handle.prompt(template="It is {{ now }}.") == "It is 2027-03-08T09:00."


HANDLERS = """
from sandtable_engine import ToolError, World

def tour(world: World, key: str, note: str | None = None) -> dict:
    world.create("refunds", {"id": key, "amount": 1})
    world.update("refunds", key, {"amount": 2})
    listed = world.list("refunds", {"amount": 2})
    world.replace("refunds", key, {"id": key})
    keys = world.keys("refunds")
    removed = world.delete("refunds", key)
    return {"seen": [listed, keys, removed, world.get("refunds", key), world.now, note]}

def refuse(world, args):
    raise ToolError(f"No {args['key']}")
"""


def test_a_handler_has_the_worlds_members():
    key = {"key": {"type": "string"}}
    tools = [
        {"name": "tour", "params": key | {"note": {"type": "string", "required": False}}, "handler": "tools.py:tour"},
        {"name": "refuse", "params": key, "handler": "tools.py:refuse"},
    ]
    write_domain("handled", shop(more_tools=tools), tools=HANDLERS)
    answers = {}

    def factory(trial):
        answers["tour"] = trial.call("tour", key="R1")
        answers["refuse"] = trial.call("refuse", key="R1")
        return Generous(trial)

    run("handled", factory, save=False)
    expected = [[{"id": "R1", "amount": 2}], ["R1"], {"id": "R1"}, None, "2027-03-08T09:00", None]
    assert answers["tour"].result == {"seen": expected}
    assert answers["refuse"].error == "No R1"


def raising(error):
    class Raising(Generous):
        def reply(self, message):
            raise error

    return Raising


@pytest.mark.parametrize(("error", "outcome"), [(AgentFailure, "failed"), (PlayError, "skipped")])
def test_an_agent_says_what_its_failure_means(error, outcome):
    results = run("shop", raising(error("out of tea")), save=False)
    assert {trial.outcome for trial in results.trials()} == {outcome}


def test_a_stopped_run_holds_its_results():
    with pytest.raises(RunStopped, match="out of tea") as stopped:
        run("shop", raising(FatalError("out of tea")), out="out")
    assert stopped.value.results.planned == 2


def test_a_faulty_file_lists_its_problems():
    edit("shop/sandtable.yaml", "get: orders", "get: ordrs")
    with pytest.raises(InputError) as refused:
        load_domain("shop")
    problem = refused.value.problems[0]
    assert str(problem.file).endswith("sandtable.yaml")
    assert problem.line > 1
    assert "ordrs" in problem.message
    assert "orders" in problem.fix


def test_gates_comparisons_and_reports(capsys):
    results = read_results("finished")
    gates = check_gates(results, fail_under=0.9)
    assert gates.exit_code == 1
    assert compare(run("shop", "reference", k=2, save=False), results).broken == [ON_ITS_WAY]

    write_report(results, "report.html")
    write_customer_report(results, "customer.html", probe=read_results("board/noop"))
    write_junit(results, "plain.xml")
    write_junit(results, "junit.xml", gates)
    write_markdown(results, "summary.md", gates)
    write_results(results, Path("results.json"))
    for file in ("report.html", "customer.html", "plain.xml", "junit.xml", "summary.md", "results.json"):
        assert "refund-line" in Path(file).read_text(encoding="utf-8"), file

    print_summary(results)
    assert ON_ITS_WAY in capsys.readouterr().out
    print_trial(next(iter(results.trials())))
    assert "refund_order" in capsys.readouterr().out


def test_regrading_gives_what_changed_or_its_reasons():
    results = run("shop", Generous, save=False)
    edit("shop/sandtable.yaml", "- id: no-more-than-was-paid", "- id: no-more-than-was-paid\n    soft: true")
    regraded = regrade(results, load_domain("shop"))
    assert (regraded.changed, regraded.results.soft[0].rate) == ([], 1)

    edit("shop/sandtable.yaml", "refund_order", "give_back")
    with pytest.raises(RegradeRefused) as refused:
        regrade(results, load_domain("shop"))
    assert refused.value.reasons


def test_a_domain_is_audited():
    domain = load_domain("shop")
    assert (domain.name, [task.id for task in domain.tasks]) == ("refund-line", [REFUND, ON_ITS_WAY])
    assert lint(domain).ok

    loose = write_domain("loose", shop())
    survivor = mutate(load_domain(loose), tasks=["refund"]).survivors[0]
    assert survivor.task == "refund"
    assert all([survivor.kind, survivor.detail, survivor.suggestion])


def judge_on_a_loop(*arguments, **keywords):
    return asyncio.run(ajudge(*arguments, **keywords))


@pytest.mark.parametrize("ask", [judge, judge_on_a_loop])
def test_a_run_is_judged_and_calibrated(ask, fake):
    fake.script = lambda asked: {"verdicts": [verdict(name, "fail", "Done.") for name in ids_in(asked)]}
    results = ask("finished", "shop", "claude-sonnet-5-5", out="out", concurrency=1, prices=builtin_prices())
    assert Path("out/results.json").exists()
    for labels in ("labels.yaml", [{"task": ON_ITS_WAY, "trial": 1, "criterion": "polite", "label": "fail"}]):
        overall = calibrate(results, labels).judges[0].overall
        assert (overall.tnr.rate, overall.tnr.n) == (1, 1)


def test_recordings_are_graded():
    messages = [{"role": "user", "content": "Refund A-100."}, {"role": "assistant", "content": "No."}]
    Path("calls.jsonl").write_text(json.dumps({"task": REFUND, "messages": messages}))
    assert grade("calls.jsonl", load_domain("shop")).results.score == 0

    recorded = write_files(Path("tau"), [record()])
    import_tau_bench(recorded, "tau", "airline")
    assert grade(recorded, load_domain("airline")).rewards
