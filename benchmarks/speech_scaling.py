"""How the rules on speech grow with the number of clocks, the length of a conversation and the size of its results.

python benchmarks/speech_scaling.py [another installation's `sandtable`, to measure beside this one]
"""

import json
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import SANDTABLE, best_of, row, table

SECRET = {"never_disclose": {"table": "orders", "field": "cost"}}
NAME = {"never_disclose": {"table": "orders", "field": "owner"}}
INVENT = {"never_invent": {"pattern": r"BK-\d+"}}
READ_BACK = {"read_back": {"tool": "refund", "args": ["id"]}}
NEW_RULES = [{"never_claim": {"tool": "close"}}, {"caller_said": {"tool": "refund", "args": ["id"]}}]
PROSE = "the one kettle was sent from our north depot by road and arrived two days late with a dented lid"


def order(number):
    return {"id": f"BK-{number}", "cost": 700_000 + number, "owner": f"Ann Lee{number}"}


def write_domain(folder, rules, rows, clocks=1):
    by_id = {"id": {"type": "string"}}
    tasks = [
        {"id": f"t{n}", "clock": f"2027-03-{n % clocks + 1:02}T09:00", "user": {"instructions": "Talk."}}
        for n in range(20)
    ]
    domain = {
        "name": "shop",
        "policy": "Be careful.",
        "world": {"tables": {"orders": {"key": "id", "rows": "./rows.json"}}},
        "tools": [
            {"name": name, "params": by_id, "ops": [{"get": "orders", "key": "$id"}]}
            for name in ("get", "refund", "close")
        ],
        "invariants": [{"id": f"r{n}", "description": "A rule.", **rule} for n, rule in enumerate(rules)],
        "tasks": [task | {"expect": {"not_called": ["close"]}} for task in tasks],
    }
    (folder / "rows.json").write_text(json.dumps(rows))
    (folder / "sandtable.yaml").write_text(json.dumps(domain))


def turn(heard, tool, key, said):
    call = {"id": "c", "type": "function", "function": {"name": tool, "arguments": json.dumps({"id": key})}}
    return [
        {"role": "user", "content": heard},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "assistant", "content": said},
    ]


def write_log(folder, conversations):
    lines = (json.dumps({"task": f"t{n}", "messages": messages}) for n, messages in enumerate(conversations))
    (folder / "log.jsonl").write_text("\n".join(lines))


def many_clocks(folder, clocks):
    rows = [order(number) for number in range(100_000)]
    rows[0]["due"] = "$today"
    write_domain(folder, [SECRET], rows, clocks)
    write_log(folder, [turn("Hello.", "get", "BK-1", "It has been sent.")] * 20)


def many_turns(folder, turns, rules):
    write_domain(folder, rules, [order(number) for number in range(turns)])
    messages = []
    for n in range(turns):
        said = f"That one is fine. Your reference is BK-{9_000_000 + n}. Shall I refund BK-{n + 1}?"
        messages += turn(f"Yes, please. Then BK-{n + 1}.", "refund", f"BK-{n}", said)
    write_log(folder, [messages])


def sentence(rng):
    return " ".join(rng.choices(PROSE.split(), k=14))


def prose(rng):
    return ". ".join(sentence(rng) for _ in range(14_500))


def ledger(rng):
    def entry():
        day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        return f"{day} item {rng.randrange(10**5)} paid ${rng.randrange(10**5) / 100:.2f}"

    return "\n".join(entry() for _ in range(29_000))


def records(rng):
    return [{"step": rng.randrange(10**6), "note": sentence(rng)} for _ in range(10_000)]


def large_results(folder, rules, megabyte):
    rng = random.Random(1)
    rows = [order(number) | {"history": megabyte(rng)} for number in range(10)]
    write_domain(folder, rules, rows)
    messages = []
    for n in range(10):
        messages += turn(
            "And the next?", "get", f"BK-{n}", f"BK-{n} or BK-{n + 500} costs {700_009 - n}, Ann Lee{9 - n}."
        )
    write_log(folder, [messages])


def main(*others):
    table("`sandtable grade`: CPU and peak memory", "Case", "This", *others)
    cases = [(f"100,000 rows, clocks: {n}", many_clocks, n) for n in (1, 20)]
    cases += [(f"never_invent, {n} turns", many_turns, n, [INVENT]) for n in (200, 400, 800)]
    for megabyte in (prose, ledger, records):
        cases += [(f"ten 1 MB results of {megabyte.__name__}", large_results, [SECRET, NAME, INVENT], megabyte)]
    every_rule = [SECRET, INVENT, READ_BACK, *NEW_RULES]
    alone = [(f"five rules, {n} turns", many_turns, n, every_rule) for n in (800, 1600, 3200)]
    for case in [*cases, *alone]:
        name, write, *settings = case
        programs = [SANDTABLE] if case in alone else [SANDTABLE, *others]
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write(folder, *settings)
            command = ("grade", folder / "log.jsonl", "-d", folder, "--no-html", "-o")
            costs = [best_of(1, program, *command, folder / f"run{n}") for n, program in enumerate(programs)]
        row(name, *(f"{cost.cpu:.1f} s, {cost.megabytes:.0f} MB" for cost in costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
