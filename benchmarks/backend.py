"""What a trial on the user's own Python and SQLite back end costs, beside one on a YAML domain."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from measure import row, table
from scaling import SECRET, write_shop

from sandtable_engine import load_domain, run
from sandtable_spec.files import dump_yaml, parse_yaml

TOOLS = """
import os, sqlite3
from contextlib import closing

def _sql(statement, *values):
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        db.execute("pragma synchronous = off")
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(statement, values)]

def get(id: str):
    return _sql("select * from orders where id = ?", id)[0]

def find(customer: str):
    return _sql("select * from orders where customer = ? and status = 'paid'", customer)

def refund(id: str, amount: float):
    return _sql("update orders set status = 'refunded' where id = ? returning *", id)[0]

def ping():
    return "pong"
"""
WHOLE = """
class Agent:
    def __init__(self, trial):
        self.trial = trial

    async def reply(self, message):
        await self.trial.acall("get", id="O0")
        found = (await self.trial.acall("find", customer="C7")).result
        await self.trial.acall("refund", id="O0", amount=10)
        return f"I have refunded $10 on O0. You also have {found[0]['id']}, for ${found[0]['total']}. Is that all?"
"""
START = """
class Agent:
    def __init__(self, trial):
        self.trial = trial
        self.has_called = False

    async def reply(self, message):
        if not self.has_called:
            self.has_called = (await self.trial.acall("ping")).ok
        return "Is that all?"
"""


def write_backend(folder, rows):
    """The shop of `scaling`, with its tools in Python and its rows in SQLite."""
    write_shop(folder, rows=1)
    domain = parse_yaml((folder / "sandtable.yaml").read_text()).data
    del domain["world"], domain["tools"]
    domain |= {"backend": {"tools": "shop", "database": {"seed": "seed.db", "env": "SHOP_DB"}}, "invariants": [SECRET]}
    (folder / "sandtable.yaml").write_text(dump_yaml(domain))
    (folder / "shop.py").write_text(TOOLS)
    with closing(sqlite3.connect(folder / "seed.db")) as seed, seed:
        seed.execute("create table orders(id text primary key, customer, status, total, cost)")
        seed.execute("create index by_customer on orders(customer)")
        orders = ((f"O{n}", f"C{n // 2}", "paid", 10 + n % 50, 1_000_000 + n) for n in range(rows))
        seed.executemany("insert into orders values(?, ?, ?, ?, ?)", orders)
    return folder


def cpu_so_far():
    """Of this process, the back end's parent, and the trials' processes that have ended."""
    children = (sum(child.cpu_times()[:4]) for child in psutil.Process().children())
    return time.process_time() + sum(children)


def per_trial(folder, agent, trials):
    """Milliseconds of CPU and of wall time, one trial at a time, from the end of the first."""
    (folder / "agent.py").write_text(agent)
    marks = []
    seen = []

    def mark(progress):
        seen.append(progress)
        if len(seen) in (2, trials + 2):
            marks.append((cpu_so_far(), time.perf_counter()))

    run(
        load_domain(folder), str(folder / "agent.py"), k=trials + 1, concurrency=1, out=folder / "run", on_progress=mark
    )
    return [(end - start) / trials * 1000 for start, end in zip(*marks, strict=True)]


def copying(folder, times=50):
    """Milliseconds of CPU to copy the seed and delete the copy."""
    started = time.process_time()
    for _ in range(times):
        os.remove(shutil.copyfile(folder / "seed.db", folder / "copy.db"))  # noqa: PTH107
    return (time.process_time() - started) / times * 1000


def best(folder, agent, trials):
    return min(per_trial(folder, agent, trials) for _ in range(3))


def main(scratch):
    small = write_backend(scratch / "small", 100)
    large = write_backend(scratch / "large", 100_000)
    yaml_cpu, yaml_wall = best(write_shop(scratch / "yaml"), WHOLE, 1000)
    table("Starting a trial; the goal is at most 10 × a YAML trial", "trial", "CPU, ms", "ratio", "wall, ms", "ratio")
    row("YAML, whole", f"{yaml_cpu:.2f}", "", f"{yaml_wall:.2f}", "")
    cpu, wall = best(small, START, 300)
    row(
        "back end: start, one empty call, end",
        f"{cpu:.2f}",
        f"{cpu / yaml_cpu:.1f} ×",
        f"{wall:.2f}",
        f"{wall / yaml_wall:.1f} ×",
    )

    table(
        "A whole trial in SQLite; the goal is at most 1.5 ×",
        "rows",
        "CPU, ms",
        "of it, copying",
        "the rest, against 100 rows",
    )
    least = None
    for rows, folder in ((100, small), (100_000, large)):
        cpu, _ = best(folder, WHOLE, 150)
        copy = copying(folder)
        least = least or cpu - copy
        row(f"{rows:,}", f"{cpu:.2f}", f"{copy:.2f}", f"{(cpu - copy) / least:.2f} ×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
