"""The shop with two refunds to make, and a careful, a careless and a crashing agent to make them."""

import json

from support.domains import LOOK_FIRST, shop, write_edited

POLICY = "Always look an order up first."

AGENTS = """\
class Careful:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        self.look(message[-2:])
        self.trial.call("refund", order_id=message[-2:], amount=40)
        return "That is refunded."

    def look(self, order):
        self.trial.call("get_order", order_id=order)


class Careless(Careful):
    def look(self, order):
        if order == "A1":
            super().look(order)


class Crashing(Careful):
    def look(self, order):
        if order == "C3":
            raise ConnectionError("the line dropped")
        super().look(order)
"""


def _refund_task(task_id, order, tag):
    return {
        "id": task_id,
        "tags": [tag],
        "user": {"instructions": f"Get {order} refunded.", "script": [f"Refund {order}"]},
        "expect": {"state": [{"table": "orders", "key": order, "fields": {"status": "refunded"}}]},
    }


def write_desk(folder, *edits):
    """Write `desk/` and `desk_agents.py`. Each (old, new) edit is made once, in the domain as one line of JSON."""
    rule = LOOK_FIRST | {"source": {"file": "policy.md", "quote": POLICY}}
    tasks = [_refund_task("refund-a", "A1", "easy"), _refund_task("refund-b", "C3", "hard")]
    desk = shop(name="desk", policy=POLICY, invariants=[rule], tasks=tasks)
    write_edited(folder / "desk", json.dumps(desk), *edits)
    (folder / "desk_agents.py").write_text(AGENTS)


def play_desk(cli, agent, out, *flags):
    return cli("run", "desk", "-a", f"desk_agents.py:{agent}", "-u", "scripted", "--no-html", "-o", out, *flags)
