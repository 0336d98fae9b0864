"""What `expand` costs beside `lint`, with 200 tasks and 50 rules. The goal is at most 20 ×."""

import tempfile
from pathlib import Path

from measure import SANDTABLE, measure, row, table

from sandtable_spec.files import dump_yaml

TASKS = 200
RULES = 50
PARAMS = {"id": {"type": "string"}, "amount": {"type": "number"}}


def rule(number, tool):
    """The four kinds that facts decide take turns. Each rule has a field of its own, so each has twins."""
    field = {"table": "orders", "key_arg": "id", "field": f"f{number}"}
    kinds = [
        {"require": {"tool": tool, "table": "orders", "key_arg": "id", "where": {f"f{number}": {"$gte": 10}}}},
        {"limit": {"tool": tool, "arg": "amount", "lte": field}},
        {"match": {"tool": tool, "left": field, "right": field | {"field": f"g{number}"}}},
        {"assert": {"tool": tool, "that": f"row('orders', args.id).f{number} > args.amount"}},
    ]
    return {"id": f"r{number}", "description": "A rule.", **kinds[number % 4]}


def task(number, tool):
    order = {"id": f"O{number}"}
    return {
        "id": f"t{number}",
        "user": {"instructions": f"Ask about order O{number}.", "script": [f"It is about order O{number}."]},
        "reference": [{"tool": "get", "args": order}, {"tool": tool, "args": order | {"amount": 10}}],
        "expect": {"state": [{"table": "orders", "key": order["id"], "fields": {"status": "done"}}]},
    }


def write_domain(folder, writes):
    tools = [f"write{number}" for number in range(writes)]
    fields = {f"f{number}": 50 for number in range(RULES)} | {f"g{number}": 50 for number in range(2, RULES, 4)}
    update = [{"update": "orders", "key": "$id", "set": {"status": "done"}}]
    domain = {
        "name": "shop",
        "policy": "Be kind.",
        "world": {
            "tables": {
                "orders": {"key": "id", "rows": [{"id": f"O{n}", "status": "new", **fields} for n in range(TASKS)]}
            }
        },
        "tools": [
            {"name": "get", "params": {"id": PARAMS["id"]}, "ops": [{"get": "orders", "key": "$id"}]},
            *({"name": tool, "params": PARAMS, "ops": update} for tool in tools),
        ],
        "invariants": [rule(number, tools[number % writes]) for number in range(RULES)],
        "tasks": [task(number, tools[number % writes]) for number in range(TASKS)],
    }
    folder.mkdir()
    (folder / "sandtable.yaml").write_text(dump_yaml(domain))
    return folder


if __name__ == "__main__":
    table("CPU seconds, with start-up", "rules that each task meets", "twins", "`lint`", "`expand`", "ratio")
    with tempfile.TemporaryDirectory() as temporary:
        for writes in (5, 1):
            folder = write_domain(Path(temporary) / f"shop-{writes}", writes)
            lint = measure(SANDTABLE, "lint", folder).cpu
            expand = measure(SANDTABLE, "expand", folder, "-o", folder / "twins.yaml").cpu
            twins = (folder / "twins.yaml").read_text().count("\n- id: ")
            row(RULES // writes, f"{twins:,}", f"{lint:.1f}", f"{expand:.1f}", f"{expand / lint:.0f} ×")
