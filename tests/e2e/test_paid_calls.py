"""Every model call is counted and none is paid for twice, whatever stops the run."""

import asyncio
import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from sandtable_engine import RunStopped, load_run, run
from support.domains import shop, write_domain
from support.fakes import MODELS, Answer, Call, Failure
from support.process import start, wait_until

pytestmark = pytest.mark.slow

PRICES = {name: {"input": 100, "output": 0} for name in ("claude-opus-5-5", "gpt-4o", "gpt-6-luna")}
CENT = 0.01
"""What each call costs at those prices."""
TURNS = 3
CALLS_IN_A_TRIAL = 3 * TURNS + 1


class Provider:
    """Plays both sides, never saying the same thing twice, and counts what it is asked."""

    def __init__(self, fake):
        self.fake = fake
        fake.script = self.answer
        self.sent = 0
        self.answered = 0
        self.delay = 0
        self.trouble = lambda: None

    async def answer(self, asked):
        if failure := self.trouble():
            return failure
        self.sent += 1
        mark = f"(#{self.sent})"
        await asyncio.sleep(self.delay() if callable(self.delay) else self.delay)
        self.answered += 1
        if not asked.tools:
            is_done = sum(said.role == "assistant" for said in asked.messages) >= TURNS
            return "###STOP###" if is_done else f"Where is A1? {mark}"
        if asked.last.role == "tool":
            return Answer(f"It is on its way. {mark}", reasoning=f"Tell them. {mark}")
        return Answer(calls=[Call("get_order", {"order_id": "A1"})], reasoning=f"Look it up. {mark}")


@pytest.fixture
def provider(cli, fake):
    task = {"id": "ask", "user": {"instructions": "Ask about A1."}, "expect": {"called": ["get_order"]}}
    write_domain("shop", shop(tasks=[task], clock="now"))
    Path("prices.json").write_text(json.dumps(PRICES))
    return Provider(fake)


def command(agent=MODELS["messages"], out="run"):
    return ["run", "shop", "-a", agent, "-u", MODELS["chat"], "-o", out, "--prices", "prices.json", "--no-html"]


def calls_counted(folder="run"):
    usage = load_run(folder).usage
    calls = sum(tokens.calls for tokens in (*usage.agent.values(), *usage.user.values()))
    assert usage.cost_usd is None or usage.cost_usd == pytest.approx(calls * CENT)
    return calls


def out_of_quota_after(provider, calls):
    provider.trouble = lambda: Failure("quota") if provider.sent >= calls else None


@pytest.mark.parametrize("wire", ["messages", "chat", "responses"])
def test_spent_quota_keeps_the_conversations_in_play_and_a_resume_goes_on_from_them(cli, provider, wire):
    provider.delay = lambda: 0.3 if provider.sent == 14 else 0.02  # the last answer comes after the refusal
    out_of_quota_after(provider, 14)
    assert cli(*command(MODELS[wire]), "-k", 3).code == 2
    assert calls_counted() == 14 and load_run("run").part_played

    provider.trouble = lambda: None
    assert cli(*command(MODELS[wire]), "-k", 3, "--resume").code == 0  # the fake refuses reasoning that was altered
    assert provider.sent == calls_counted() == 3 * CALLS_IN_A_TRIAL
    assert all(trial.turns == TURNS for trial in load_run("run").trials())
    assert all(event.latency_ms >= 40 for trial in load_run("run").trials() for event in trial.events[2::3])
    assert sorted(file.name for file in Path("run").iterdir()) == ["results.json"]


def test_trial_that_an_outage_skipped_goes_on_too(cli, provider, impatient):
    provider.trouble = lambda: Failure("unavailable") if provider.sent >= 5 else None
    assert cli(*command()).code == 2
    provider.trouble = lambda: None
    assert cli(*command(), "--resume").code == 0
    assert provider.sent == calls_counted() == CALLS_IN_A_TRIAL


def test_trial_that_was_skipped_for_what_was_said_starts_afresh(cli, fake, provider):
    fake.script = lambda asked: "###STOP###"
    assert cli(*command(), "-k", 1).code == 2
    fake.script = provider.answer
    hang_ups = 3  # the first two were put back to the caller
    assert cli(*command(), "--resume").code == 0 and calls_counted() == CALLS_IN_A_TRIAL + hang_ups


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopped_conversation_is_shown_and_counts_against_the_cap(cli, provider, stop):
    provider.delay = lambda: 600 if provider.sent == 7 else 0
    process = start(*command(), "-k", 2, "-c", 1)
    wait_until(lambda: provider.sent == 7)
    process.send_signal(stop)
    process.communicate()
    assert calls_counted() == 6 and "It is on its way. (#6)" in cli("show", "run").out

    refused = cli(*command(), "-k", 2, "--resume", "--max-cost", 0.05)
    assert refused.code == 2 and "is spent" in refused.err and provider.sent == 7
    assert cli("regrade", "run", "-d", "shop").code == 0
    assert cli(*command(), "-k", 2, "--resume").code == 0
    assert calls_counted() == provider.answered == 2 * CALLS_IN_A_TRIAL and not load_run("run").restarts


def test_interrupt_waits_for_the_answers_that_are_on_their_way(provider):
    provider.delay = 0.3
    process = start(*command(), "-k", 4)
    wait_until(lambda: provider.sent >= 8)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130 and calls_counted() == provider.sent < 4 * CALLS_IN_A_TRIAL


def test_calls_of_trials_in_play_keep_another_from_starting(cli, provider):
    assert cli(*command(), "-k", 8, "-c", 4, "--max-cost", 0.2).code == 2
    assert provider.sent == calls_counted() == 2 * CALLS_IN_A_TRIAL


def test_results_that_are_moved_without_their_journals_keep_the_cost_and_the_words(cli, provider):
    provider.delay = 0.02
    out_of_quota_after(provider, 8)
    cli(*command(), "-k", 2)
    Path("moved").mkdir()
    Path("run/results.json").rename("moved/results.json")
    out_of_quota_after(provider, 12)
    cli(*command(out="moved"), "-k", 2, "--resume")
    assert calls_counted("moved") == 12
    provider.trouble = lambda: None
    assert cli(*command(out="moved"), "-k", 2, "--resume").code == 0
    assert calls_counted("moved") == provider.sent and "(#1)" in Path("moved/results.json").read_text()


PAYING_AGENT = """
import os, time

class Agent:
    def __init__(self, trial):
        self.trial = trial
        self.turns = 0

    def reply(self, message):
        self.turns += 1
        self.trial.record_usage("gpt-4o", input=100)
        self.trial.call("get_order", order_id="A1")
        if self.turns == 2 and not os.path.exists("reached"):
            open("reached", "w").close()
            time.sleep(600)
        return "Reference " + os.urandom(4).hex()
"""


def test_python_agent_starts_again_and_what_it_said_and_spent_is_kept(cli, provider):
    Path("agent.py").write_text(PAYING_AGENT)
    process = start(*command("agent.py"))
    wait_until(Path("reached").exists)
    process.kill()
    process.communicate()
    [before] = load_run("run").part_played
    assert calls_counted() == 4 and before.turns == 2

    assert cli(*command("agent.py"), "--resume").code == 0
    [trial] = load_run("run").trials()
    assert trial.restarts[0].events == before.events and calls_counted() == provider.sent + 2 + TURNS
    assert provider.sent == 2 + TURNS  # the caller's first line answered the same silence, so it is used again


def test_library_run_goes_on_from_a_stop(provider):
    out_of_quota_after(provider, 5)
    with pytest.raises(RunStopped):
        run("shop", MODELS["messages"], MODELS["chat"], k=2, out="run")
    provider.trouble = lambda: None
    results = run("shop", MODELS["messages"], MODELS["chat"], k=2, out="run", resume=True)
    assert results.score == 1 and provider.sent == calls_counted() == 2 * CALLS_IN_A_TRIAL


def test_leaderboard_goes_on_from_a_kill_before_any_trial_had_ended(cli, provider):
    models = {"user": MODELS["chat"], "k": 1, "models": [{"label": "Opus", "agent": MODELS["messages"]}]}
    Path("models.json").write_text(json.dumps(models))
    board = ["leaderboard", "shop", "-m", "models.json", "-o", "board", "--prices", "prices.json"]
    agent_calls = Counter()

    async def answer(asked):
        agent_calls["sent"] += bool(asked.tools)
        if asked.tools and agent_calls["sent"] == 4:
            await asyncio.sleep(600)
        return await provider.answer(asked)

    provider.fake.script = answer
    process = start(*board)
    wait_until(lambda: agent_calls["sent"] == 4)
    process.kill()
    process.communicate()
    assert cli(*board).code == 0
    assert agent_calls["sent"] == 2 * TURNS + 1 and calls_counted("board/opus") == CALLS_IN_A_TRIAL


def test_kills_and_interrupts_at_random_moments_lose_only_the_calls_under_way(cli, provider):
    stops = int(os.environ.get("SANDTABLE_TEST_STOPS", 4))
    chance = random.Random(16)
    provider.delay = lambda: chance.uniform(0, 0.03)
    at_once = 4
    k = 0
    uncounted = 0
    for _ in range(stops):
        k += 8
        enough = provider.sent + chance.randint(1, 40)
        stop = chance.choice([signal.SIGKILL, signal.SIGINT])
        process = start(*command(), "-k", k, "-c", at_once, "--resume")
        wait_until(lambda enough=enough: provider.sent >= enough)
        time.sleep(chance.uniform(0, 0.02))
        process.send_signal(stop)
        process.communicate()
        time.sleep(0.1)  # for requests that the fake has yet to read
        lost = provider.sent - calls_counted() - uncounted
        assert 0 <= lost <= at_once
        uncounted += lost
    provider.delay = 0
    assert cli(*command(), "-k", k, "--resume").code == 0
    print(f"{stops} stops: {provider.sent} calls sent, {calls_counted()} counted, {k * CALLS_IN_A_TRIAL} needed")
    assert calls_counted() == k * CALLS_IN_A_TRIAL == provider.sent - uncounted
