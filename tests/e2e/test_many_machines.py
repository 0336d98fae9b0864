import asyncio
import os
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from sandtable_engine import load_run
from support.cluster import dask_cluster
from support.domains import shop, write_domain
from support.fakes import KEY, FakeProvider
from support.process import start, wait_until, whole_lines

pytestmark = pytest.mark.slow

NAIVE = ["run", "examples/freight", "-a", "scripted:naive", "-u", "scripted", "-k", 2]
IDLE = ["run", "shop", "-a", "noop", "-u", "scripted", "-k", 3]


def verdicts(folder):
    results = load_run(folder)
    trials = [(t.task_id, t.trial, t.outcome, t.checks, t.changes) for t in results.trials()]
    return trials, results.pass_hat, results.inputs, results.failure_modes, results.coverage


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask") / "home", env={**os.environ, "OPENAI_API_KEY": KEY}) as started:
        yield started[0]


def test_local_sharded_and_dask_runs_agree(cli, cluster):
    assert cli(*NAIVE, "-o", "local").code == cli(*NAIVE, "--scheduler", cluster, "-o", "dask").code == 1
    for number in (1, 2, 3):
        cli(*NAIVE, "--shard", f"{number}/3", "-o", number)
    assert cli("merge", 3, 1, 2, "-o", "merged").code == 0
    assert verdicts("local") == verdicts("merged") == verdicts("dask")


def test_a_cluster_fails_fast_and_rechecks(cli, cluster):
    write_domain("shop", shop())
    cli("run", "shop", "-a", "reference", "-u", "scripted", "-o", "main")
    assert cli(*IDLE, "--scheduler", cluster, "--fail-fast", "--fail-under", 50, "-o", "fast").code == 1
    assert load_run("fast").graded == 1
    assert cli(*IDLE, "--scheduler", cluster, "--baseline", "main", "--fail-on-regression", "-o", "now").code == 1
    assert len(load_run("now").rechecks) == 2


def test_more_shards_than_trials_still_merge(cli):
    write_domain("shop", shop())
    assert [cli(*IDLE, "--shard", f"{n}/5", "-o", n).code for n in range(1, 6)] == [0] * 5
    assert cli("merge", *range(1, 6), "-o", "all", "--fail-under", 1).code == 1
    assert load_run("all").graded == 3


@pytest.mark.parametrize(
    ("edit", "flags", "cause"),
    [
        ({}, ["--shard", "1/3"], "shard 1/3 overlaps"),
        ({}, ["--shard", "3/3"], "shard 2/3 is missing"),
        ({}, ["--shard", "2/2"], "one of 2 shards"),
        ({}, [], "b is not a shard"),
        ({}, ["--shard", "2/3", "-k", 6], "k=6, not k=3"),
        ({}, ["--shard", "2/3", "-a", "reference"], "the agent was noop"),
        ({"policy": "New."}, ["--shard", "2/3"], "the policy"),
        ({"invariants": [{"id": "n", "description": "No.", "never": {"tool": "refund"}}]}, ["--shard", "2/3"], "rules"),
    ],
)
def test_merge_refuses_shards_that_do_not_make_one_run(cli, edit, flags, cause):
    write_domain("shop", shop())
    cli(*IDLE, "--shard", "1/3", "-o", "a")
    write_domain("shop", shop(**edit))
    cli(*IDLE, *flags, "-o", "b")
    done = cli("merge", "a", "b", "-o", "all")
    assert done.code == 2 and cause in done.err and not Path("all").exists()


def test_workers_use_their_own_credentials(cli, cluster):
    write_domain("shop", shop())
    on_cluster = ["run", "shop", "-u", "scripted", "--scheduler", cluster, "-o", "run"]
    done = cli(*on_cluster, "-a", "claude")
    assert done.code == 2 and "The agent" in done.err and not Path("run").exists()
    with FakeProvider(lambda asked: "Hello.") as fake:
        assert cli(*on_cluster, "-a", "openai:gpt-4o", "--openai-base-url", fake.openai_url).code == 0
    assert load_run("run").usage.agent["gpt-4o"].calls == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stop_ends_the_spending_on_workers_and_a_resume_goes_on_from_their_calls(cli, cluster, stop):
    task = {"id": "chat", "user": {"instructions": "Chat.", "script": ["Hello."] * 20}, "expect": {"only_changes": []}}
    write_domain("shop", shop(tasks=[task]))

    async def answer(asked):
        await asyncio.sleep(0.3 if is_slow else 0)
        return f"Line {len(fake.requests)}."

    with FakeProvider(answer) as fake:
        is_slow = True
        command = ["run", "shop", "-u", "scripted", "-a", "openai:gpt-4o", "--openai-base-url", fake.openai_url]
        command += ["--scheduler", cluster, "-o", "run", "--resume"]
        process = start(*command)
        wait_until(lambda: len(fake.requests) >= 3)
        process.send_signal(stop)
        process.communicate()
        time.sleep(1.5)
        sent = len(fake.requests)
        counted = load_run("run").usage.agent["gpt-4o"].calls
        assert sent <= 6 and (counted == sent or stop == signal.SIGKILL)
        is_slow = False
        assert cli(*command).code == 0
        assert len(fake.requests) - sent == 20 - counted and load_run("run").usage.agent["gpt-4o"].calls == 20


def test_agent_that_blocks_a_worker_past_the_timeout_stops_the_run(cli, cluster):
    write_domain("shop", shop(), agent="import time\nclass Agent:\n  async def reply(self, message): time.sleep(60)")
    done = cli(*IDLE, "-k", 1, "-a", "shop/agent.py", "--scheduler", cluster, "--timeout", 0.1, "-o", "run")
    assert done.code == 2 and "blocked a worker" in done.err


def test_workers_get_todays_helper_modules(cli, cluster):
    agent = "import words\nclass Agent:\n  def __init__(self, trial): pass\n  def reply(self, message): return words.HI"
    write_domain("shop", shop())
    for greeting in ("Old", "New"):
        write_domain("mine", {}, agent=agent, words=f"HI = {greeting!r}")
        cli(*IDLE, "-a", "mine/agent.py", "--scheduler", cluster, "-o", "run")
        assert {trial.events[1].text for trial in load_run("run").trials()} == {greeting}


SLOW = """
import os, time

class Agent:
    def __init__(self, trial):
        with open("begun", "a") as log:
            log.write(f"{trial.session_id}\\n")

    def reply(self, message):
        time.sleep(0.03)
        return str(os.getpid())
"""


def test_killing_a_worker_loses_no_trial_and_records_none_twice(cli, tmp_path):
    write_domain("shop", shop(), agent=SLOW)
    with dask_cluster(tmp_path / "home") as (address, workers):
        process = start(*IDLE, "-a", "shop/agent.py", "-k", 60, "-c", 2, "--scheduler", address, "-o", "run")
        wait_until(lambda: sum(b'"%d"' % workers[0].pid in line for line in whole_lines(Path("run/journal.jsonl"))) > 3)
        workers[0].kill()
        _, err = process.communicate()
    assert process.returncode == 0, err
    assert [(trial.trial, trial.skipped) for trial in load_run("run").trials()] == [(n, False) for n in range(60)]
    sessions = whole_lines(tmp_path / "home" / "begun")
    played_twice = [n for n, times in Counter(s.rpartition(b"#")[2] for s in sessions).items() if times > 1]
    assert len(set(sessions)) == len(sessions) and len(played_twice) <= 2  # only the two that were under way


def test_merge_counts_the_missing_shards_that_are_too_many_to_list(cli):
    write_domain("shop", shop())
    cli(*IDLE, "--shard", "1000000000/1000000000", "-o", "a")
    done = cli("merge", "a", "-o", "all")
    assert done.code == 2
    assert "and so are 999,999,979 more" in done.err
