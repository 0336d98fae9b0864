"""The model calls that `--fail-fast` saves, on τ-bench's recorded outcomes, and what it costs as the tasks grow.

Each trial ends as the recorded one did, and counts for as many calls as its agent and its caller made.
"""

import asyncio
import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

from measure import DATA

from sandtable_engine import check_gates, run
from sandtable_spec.domain import load_domain

K = 4


def domain_of(task_ids):
    """A domain in which a trial passes if the agent says "yes"."""
    task = {"user": {"instructions": "Ask.", "script": ["Well?"]}, "expect": {"reply_includes": ["yes"]}}
    domain = {
        "name": "outcomes",
        "policy": "Say yes.",
        "world": {"tables": {"notes": {"key": "id"}}},
        "tools": [{"name": "wait", "description": "Wait.", "ops": [{"respond": "done"}]}],
        "tasks": [{"id": task_id, **task} for task_id in task_ids],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sandtable.yaml").write_text(json.dumps(domain))
        return load_domain(folder)


def agent_of(passes):
    """An agent that asks `await passes(task, number)` how each trial is to end."""

    class Agent:
        def __init__(self, trial):
            self.task, _, self.number = trial.session_id.partition("/")[2].partition("#")

        async def reply(self, message):
            return "yes" if await passes(self.task, int(self.number)) else "no"

    return Agent


def replay(records, **settings):
    """The results, and the model calls that they stand for."""
    calls = []

    async def passes(task, number):
        record = records[task, number]
        calls.append(sum(message["role"] in ("assistant", "user") for message in record["traj"]))
        await asyncio.sleep(calls[-1] / 2000)  # so that long conversations end later
        return record["reward"] == 1

    domain = domain_of(dict.fromkeys(task for task, _ in records))
    return run(domain, agent_of(passes), k=K, save=False, **settings), sum(calls)


def savings(file):
    """Print the calls of each kind of run, and say whether the goals hold."""
    records = {(f"t{each['task_id']}", each["trial"]): each for each in json.loads(gzip.decompress(file.read_bytes()))}
    full, all_calls = replay(records, concurrency=40)
    print(f"every trial: {all_calls} calls, pass^{K} {full.score:.1%}")
    holds = True
    for concurrency in (1, 4):
        exact, calls = replay(records, fail_fast=True, concurrency=concurrency)
        print(f"-c {concurrency}, exact pass^{K} of {exact.score:.1%}: {calls} calls, {all_calls / calls:.2f} × fewer")
        holds &= exact.score == full.score and all_calls / calls >= 2.2
        gated, calls = replay(records, fail_fast=True, fail_under=0.8, concurrency=concurrency)
        code = check_gates(gated, fail_under=0.8).exit_code
        print(f"-c {concurrency}, --fail-under 80 (exit {code}): {calls} calls, {all_calls / calls:.2f} × fewer")
        holds &= code == 1 and (concurrency > 1 or all_calls / calls >= 10)
    return holds


def overhead():
    async def passes(task, number):
        return True

    for tasks in (100, 2000):
        domain = domain_of(f"t{number}" for number in range(tasks))
        for fail_fast in (False, True):
            started = time.process_time()
            run(domain, agent_of(passes), k=K, save=False, fail_fast=fail_fast, fail_under=1)
            each = (time.process_time() - started) / (tasks * K)
            print(f"{tasks} tasks, fail_fast={fail_fast}: {each * 1e6:.0f} µs of CPU a trial")


if __name__ == "__main__":
    recorded = DATA / "tau-bench" / "gpt-4o-airline.json.gz"
    if not recorded.exists():
        print(f"Skipped: there is no {recorded}.")
    elif not savings(recorded):
        sys.exit("A goal was missed.")
    overhead()
