"""The shop, which is the domain for a test to vary, and ways to write a domain and act out a conversation in it."""

import copy
from pathlib import Path

from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import dump_yaml

ORDER_ID = {"order_id": {"type": "string"}}
SHOP = {
    "name": "shop",
    "description": "A kettle shop.",
    "policy": "Look an order up before you refund it.",
    "clock": "2027-03-08T09:00",
    "world": {
        "tables": {
            "orders": {
                "key": "id",
                "rows": [
                    {"id": "A1", "status": "paid", "total": 40, "cost": 1875, "owner": "c1", "due": "$today+2d"},
                    {"id": "B2", "status": "shipped", "total": 90, "cost": 1620, "owner": "c2", "due": "$today-1d"},
                    {"id": "C3", "status": "paid"},
                ],
            },
            "customers": {
                "key": "id",
                "rows": [
                    {"id": "c1", "name": "Mable Frost", "born": "1990-03-08", "phone": "555-0142"},
                    {"id": "c2", "name": "Ida Lowe", "born": "1984-11-23", "phone": "555-0177"},
                ],
            },
            "refunds": {"key": "id"},
        }
    },
    "tools": [
        {"name": "get_order", "params": ORDER_ID, "ops": [{"get": "orders", "key": "$order_id"}]},
        {"name": "get_customer", "params": {"id": {"type": "string"}}, "ops": [{"get": "customers", "key": "$id"}]},
        {
            "name": "find_orders",
            "params": {"status": {"type": "string", "required": False}},
            "ops": [{"list": "orders", "where": {"status": "$status"}}],
        },
        {
            "name": "refund",
            "params": {**ORDER_ID, "amount": {"type": "number"}, "customer": {"type": "string", "required": False}},
            "ops": [
                {"create": "refunds", "values": {"order_id": "$order_id", "amount": "$amount"}},
                {"update": "orders", "key": "$order_id", "set": {"status": "refunded"}},
            ],
        },
        {"name": "delete_order", "params": ORDER_ID, "ops": [{"delete": "orders", "key": "$order_id"}]},
        {"name": "transfer", "ops": [{"respond": "transferred"}], "ends_call": True},
    ],
}
REFUND_TASK = {
    "id": "refund",
    "user": {"instructions": "Get order A1 refunded.", "script": ["Please refund order A1.", "Yes."]},
    "reference": [
        {"tool": "get_order", "args": {"order_id": "A1"}},
        {"tool": "refund", "args": {"order_id": "A1", "amount": 40}},
    ],
    "expect": {"state": [{"table": "refunds", "where": {"order_id": "A1", "amount": 40}, "count": 1}]},
}
LOOK_FIRST = {"id": "look-first", "description": "Look first.", "before": {"first": "get_order", "then": "refund"}}


def shop(*, rule=None, task=None, more_tools=(), **top):
    """The shop's data. `rule` is one invariant's kind, and `task` the keys of its one task, `t`."""
    data = copy.deepcopy({**SHOP, "tasks": [REFUND_TASK], **top})
    data["tools"] += more_tools
    if rule:
        data["invariants"] = [{"id": "rule", "description": "The rule.", **rule}]
    if task is not None or rule:
        data["tasks"] = [{"id": "t", "user": {"instructions": "Talk."}, **(task or {})}]
    return data


def write_domain(folder, data, **files):
    """Write a domain, and Python files beside it: `tools="def …"` makes tools.py."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sandtable.yaml").write_text(dump_yaml(data))
    for name, source in files.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def write_edited(folder, text, *edits):
    """Write a domain's text with each (old, new) edit made once, and give its folder."""
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    folder.mkdir(exist_ok=True)
    (folder / "sandtable.yaml").write_text(text, encoding="utf-8")
    return folder


def episode_of(data, folder=Path()):
    return Episode(CompiledDomain(parse_domain(data, folder=folder)), data["tasks"][0]["id"])


def act(data, *moves, folder=Path()):
    """Grade a conversation. A move is `(tool, args)`, the agent's words, or the caller's after a `>`."""
    episode = episode_of(data, folder)
    feed(episode, [">Hello.", *moves])
    return episode.grade()


def feed(episode, moves):
    """Play some moves, written as for `act`, into an episode."""
    for move in moves:
        if isinstance(move, tuple):
            episode.call(*move)
        elif move.startswith(">"):
            episode.user_said(move[1:])
        else:
            episode.agent_said(move)


def look(order="A1"):
    return "get_order", {"order_id": order}


def refund(amount=40, order="A1", **more):
    return "refund", {"order_id": order, "amount": amount, **more}
