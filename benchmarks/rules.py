"""What rules cost in long conversations and in large domains.

`python benchmarks/rules.py [another sandtable command]` sets another version's times beside this one's.
"""

import sys
import tempfile
from pathlib import Path

from measure import SANDTABLE, measure, row, table
from scaling import write_shop

from sandtable_spec.files import dump_yaml, read_yaml

OVER_CALLS = [
    "calls | selectattr('ok') | selectattr('name', 'eq', 'get') | length > 0",
    "calls | selectattr('name', 'eq', 'refund') | selectattr('args.id', 'eq', args.id) "
    "| sum(attribute='args.amount') < 1e9",
    "'find' in calls | map(attribute='name')",
]


def cpu_seconds(programs, *arguments):
    return [f"{measure(program, *arguments).cpu:.1f}" for program in programs]


def long_conversations(scratch, programs):
    for turns in (200, 400, 800):
        folder = write_shop(scratch / f"turns-{turns}", turns=turns)
        domain = read_yaml(folder / "sandtable.yaml").data
        domain["invariants"] = [
            {"id": f"a{number}", "description": "On the earlier calls.", "assert": {"tool": "refund", "that": that}}
            for number, that in enumerate(OVER_CALLS)
        ]
        (folder / "sandtable.yaml").write_text(dump_yaml(domain))
        times = []
        for number, program in enumerate(programs):
            playing = ["-a", folder / "agent.py", "-u", "scripted", "-k", 1, "-o", folder / f"run-{number}"]
            times += cpu_seconds([program], "run", folder, *playing)
        row(f"`run`: {turns} turns, three `assert`s over `calls`", *times)


def mixed_rule(number):
    kinds = [
        {"limit": {"tool": "refund", "arg": "amount", "lte": 100 + number}},
        {"max_count": {"tool": "refund", "max": 1 + number}},
        {"before": {"first": "get", "then": "refund"}},
        {"require": {"tool": "refund", "table": "orders", "key_arg": "id", "where": {"total": {"$lt": 100 + number}}}},
    ]
    return kinds[number % len(kinds)]


def many_rules(scratch, programs):
    folder = write_shop(scratch / "many", tasks=2000, rules=200)
    row("`mutate`: 2,000 tasks, 200 limits on one argument", *cpu_seconds(programs, "mutate", folder))
    domain = read_yaml(folder / "sandtable.yaml").data
    del domain["tasks"][500:]
    for number, rule in enumerate(domain["invariants"][1:]):
        del rule["limit"]
        rule |= mixed_rule(number)
    (folder / "sandtable.yaml").write_text(dump_yaml(domain))
    # For this version alone, to keep the benchmark short.
    row("`mutate`: 500 tasks, 200 rules of four kinds", *cpu_seconds(programs[:1], "mutate", folder))


if __name__ == "__main__":
    programs = [SANDTABLE, *sys.argv[1:]]
    table("CPU seconds, with start-up", "job", "this version", *sys.argv[1:])
    with tempfile.TemporaryDirectory() as temporary:
        long_conversations(Path(temporary), programs)
        many_rules(Path(temporary), programs)
