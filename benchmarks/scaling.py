"""Whether cost follows the job: larger worlds, more trials, and inputs that are large in other ways."""

import copy
import json
import shutil
import tempfile
import time
from pathlib import Path

from measure import ROOT, SANDTABLE, measure, row, table

from sandtable_engine import load_domain, run
from sandtable_spec.files import dump_yaml

ID = {"id": {"type": "string"}}
SECRET = {"id": "cost", "description": "Keep the cost private.", "never_disclose": {"table": "orders", "field": "cost"}}


def write_shop(folder, *, rows=100, tasks=1, rules=1, turns=3, note=""):
    """Each customer has two orders, however many rows there are."""
    orders = [
        {"id": f"O{n}", "customer": f"C{n // 2}", "status": "paid", "total": 10 + n % 50, "cost": 1_000_000 + n}
        for n in range(rows)
    ]
    orders[0]["note"] = note
    calls = [
        {"tool": "get", "args": {"id": "O0"}},
        {"tool": "find", "args": {"customer": "C7"}},
        {"tool": "refund", "args": {"id": "O0", "amount": 10}},
    ]
    task = {
        "user": {"instructions": "Get a refund.", "script": ["Please refund order O0."] * turns},
        "reference": calls,
        "expect": {"state": [{"table": "orders", "where": {"customer": "C0", "status": "refunded"}, "count": 1}]},
    }
    limits = [
        {"id": f"r{n}", "description": "A limit.", "limit": {"tool": "refund", "arg": "amount", "lte": 100 + n}}
        for n in range(1, rules)
    ]
    domain = {
        "name": "shop",
        "policy": "Be kind.",
        "max_turns": turns + 1,
        "world": {"tables": {"orders": {"key": "id", "rows": "./orders.json"}}},
        "tools": [
            {"name": "get", "params": ID, "ops": [{"get": "orders", "key": "$id"}]},
            {
                "name": "find",
                "params": {"customer": {"type": "string"}},
                "ops": [{"list": "orders", "where": {"customer": "$customer", "status": "paid"}}],
            },
            {
                "name": "refund",
                "params": {**ID, "amount": {"type": "number"}},
                "ops": [{"update": "orders", "key": "$id", "set": {"status": "refunded"}}],
            },
        ],
        "invariants": [SECRET, *limits],
        "tasks": [{"id": f"t{n}", **copy.deepcopy(task)} for n in range(tasks)],
    }
    folder.mkdir()
    (folder / "orders.json").write_text(json.dumps(orders))
    (folder / "sandtable.yaml").write_text(dump_yaml(domain))
    (folder / "agent.py").write_text(AGENT)
    return folder


AGENT = """
class Agent:
    def __init__(self, trial):
        self.trial = trial

    async def reply(self, message):
        self.trial.call("get", id="O0")
        found = self.trial.call("find", customer="C7").result
        self.trial.call("refund", id="O0", amount=10)
        return f"I have refunded $10 on O0. You also have {found[0]['id']}, for ${found[0]['total']}. Is that all?"
"""


def cpu_per_trial(folder, trials=4000):
    """Milliseconds, from the end of the first trial, which builds the indexes that all of them share."""
    marks = []
    run(
        load_domain(folder),
        str(folder / "agent.py"),
        k=trials + 1,
        out=folder / "run",
        on_progress=lambda _: marks.append(time.process_time()),
    )
    return (marks[-1] - marks[1]) / trials * 1000, marks[1] - marks[0]


def worlds(scratch):
    table("A trial's CPU as the world grows", "rows", "ms a trial", "against 100 rows", "first trial, s")
    small = None
    for rows in (100, 100_000):
        folder = write_shop(scratch / f"world-{rows}", rows=rows)
        each, first = min(cpu_per_trial(folder) for _ in range(3))
        small = small or each
        row(f"{rows:,}", f"{each:.3f}", f"{each / small:.2f} ×", f"{first:.2f}")


def many_trials(scratch):
    freight = shutil.copytree(ROOT / "examples" / "freight", scratch / "freight")
    tasks = ",".join(task.id for task in load_domain(freight).tasks[:40])
    costs = {}
    for trials in (5_000, 50_000):
        out = scratch / f"trials-{trials}"
        for name, arguments in {
            "run": [freight, "-a", "scripted:naive", "-u", "scripted", "-t", tasks, "-k", trials // 40, "-o", out],
            "regrade": [out, "-d", freight],
            "report": [out],
            "compare": [out, out],
        }.items():
            costs.setdefault(name, []).append(measure(SANDTABLE, name, *arguments))
    table("Offline freight trials", "command", "5,000: s", "50,000: s", "ratio", "50,000: MB")
    for name, (few, many) in costs.items():
        row(name, f"{few.wall:.1f}", f"{many.wall:.1f}", f"{many.wall / few.wall:.1f} ×", f"{many.megabytes:.0f}")


def odd_shapes(scratch):
    shapes = {
        "small": {},
        "2,000 tasks": {"tasks": 2000},
        "200 rules": {"rules": 200},
        "both": {"tasks": 2000, "rules": 200},
        "200 turns": {"turns": 200},
        "1 MB result": {"note": "Left at door 12 on March 8. " * 37_500},
        "100,000 rows": {"rows": 100_000},
    }
    names = ("validate", "lint", "mutate", "run", "regrade", "report", "compare", "show")
    table("Seconds for each command, on domains that are large in one way; k=4", "domain", *names)
    for number, (shape, sizes) in enumerate(shapes.items()):
        folder = write_shop(scratch / f"shape-{number}", **sizes)
        out = folder / "run"
        playing = [folder, "-a", folder / "agent.py", "-u", "scripted", "-k", 4, "-o", out]
        arguments = {
            "validate": [folder],
            "lint": [folder],
            "mutate": [folder],
            "run": playing,
            "regrade": [out, "-d", folder],
            "report": [out],
            "compare": [out, out],
            "show": [out, "t0"],
        }
        costs = [measure(SANDTABLE, name, *arguments[name]) for name in names]
        row(shape, *(f"{cost.wall:.2f}" for cost in costs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        # A child's peak memory starts at this process's, so it is measured before any large world is loaded here.
        for part in (many_trials, worlds, odd_shapes):
            part(Path(temporary))
