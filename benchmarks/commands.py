"""The CPU time of whole commands on a small input, and on one that is four times as large.

    python benchmarks/commands.py [the smaller number of tasks]

The domain is the minimal example with an order, and so a task from one template, for each. Every other task fails.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from measure import ROOT, SANDTABLE, measure, row, table

OFFLINE = "-a agent.py -u scripted"
AGENT = """
class Agent:
    def __init__(self, trial):
        self.trial = trial

    def load_history(self, messages):
        pass

    async def reply(self, message):
        if message.startswith("Please refund"):
            order = self.trial.call("get_order", order_id=message.split()[-1]).result
            self.trial.call("refund_order", order_id=order["order_id"], amount=40)
        return "That is done."
"""
TEMPLATE = {
    "id": "refund",
    "for_each": {"order": {"table": "orders"}},
    "user": {
        "instructions": "Get all of your money back for order ${order.order_id}.",
        "script": ["Please refund order ${order.order_id}", "Thank you."],
    },
    "reference": [
        {"tool": "get_order", "args": {"order_id": "$order.order_id"}},
        {"tool": "refund_order", "args": {"order_id": "$order.order_id", "amount": "$order.paid"}},
    ],
    "expect": {"state": [{"table": "refunds", "where": {"order_id": "$order.order_id", "amount": "$order.paid"}}]},
}
COMMANDS = {
    "validate": "validate .",
    "lint": "lint .",
    "doctor": f"doctor -d . {OFFLINE}",
    "run": f"run . {OFFLINE} -k 2 -o runs/first",
    "run -t with a glob": f"run . {OFFLINE} -k 2 -t refund*1* -o some",
    "run --fail-fast": f"run . {OFFLINE} -k 2 --fail-fast -o runs/fast",
    "run --failed": f"run . {OFFLINE} -k 2 --failed runs/first -o runs/failed",
    "run --from": f"run . {OFFLINE} --from runs/first -t refund-A-1 --turn 2 -o again",
    "run --resume, after an edit": f"run edited.yaml {OFFLINE} -k 2 --resume -o runs/fast",
    "show --prompt": "show runs/first --prompt",
    "history": "history runs",
    "compare": "compare runs/first runs/fast",
    "label": "label runs/first -d .",
    "leaderboard": "leaderboard . -m models.yaml -o board",
    "grade": "grade log.jsonl -d . -o graded",
    "add-task": "add-task graded no-task --trial 2 -d .",
    "import vapi": "import vapi export -o imported",
    "expand": "expand . -o twins.yaml",
}


def write_domain(folder, tasks):
    domain = yaml.safe_load((ROOT / "examples" / "minimal" / "sandtable.yaml").read_text())
    domain["world"]["tables"]["orders"]["rows"] = [
        {"order_id": f"A-{n}", "item": "wool", "paid": 40 + n % 2, "status": "delivered"} for n in range(tasks)
    ]
    domain["tasks"] = [TEMPLATE]
    domain["judged"] = [{"id": "polite", "criterion": "The agent is polite."}]
    written = yaml.safe_dump(domain, sort_keys=False)
    (folder / "sandtable.yaml").write_text(written)
    (folder / "edited.yaml").write_text(written.replace("Thank you.", "Thanks."))
    (folder / "agent.py").write_text(AGENT)
    models = [{"label": "Reference", "agent": "reference"}, {"label": "Own", "agent": "agent.py"}]
    (folder / "models.yaml").write_text(yaml.safe_dump({"user": "scripted", "k": 1, "models": models}))


def logged_call(tool, args, result):
    function = {"name": tool, "arguments": json.dumps(args)}
    return [
        {"role": "assistant", "tool_calls": [{"id": tool, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": tool, "content": json.dumps(result)},
    ]


def write_log(file, conversations):
    with file.open("w") as log:
        for n in range(conversations):
            key = {"order_id": f"A-{n}"}
            messages = [
                {"role": "user", "content": f"Please refund order A-{n}"},
                *logged_call("get_order", key, key | {"paid": 40 - n % 2, "status": "delivered"}),
                *logged_call("refund_order", key | {"amount": 40}, {}),
                {"role": "assistant", "content": "That is done."},
            ]
            print(json.dumps({"messages": messages}), file=log)


def write_export(folder, scenarios):
    shutil.copytree(ROOT / "examples" / "vapi" / "export", folder)
    scenario = json.loads((folder / "scenario.json").read_text())
    copies = [scenario | {"id": f"scenario-{n}", "name": f"Hire {n}"} for n in range(scenarios)]
    (folder / "scenario.json").write_text(json.dumps(copies))


def cpu_of_each(tasks):
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_domain(folder, tasks)
        write_log(folder / "log.jsonl", tasks)
        write_export(folder / "export", tasks)
        return [measure(SANDTABLE, *command.split(), cwd=folder).cpu for command in COMMANDS.values()]


def main(fewer="250"):
    sizes = int(fewer), 4 * int(fewer)
    costs = [cpu_of_each(tasks) for tasks in sizes]
    table("CPU seconds, with start-up", "Command", *(f"{tasks:,} tasks" for tasks in sizes), "Growth")
    for name, small, large in zip(COMMANDS, *costs, strict=True):
        row(name, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f} ×")


if __name__ == "__main__":
    main(*sys.argv[1:])
