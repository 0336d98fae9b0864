"""A CPU-heavy Python agent in one process, and on two Dask workers on loopback."""

import sys
import tempfile
from pathlib import Path

from measure import ROOT, SANDTABLE, measure, row, table

sys.path.insert(0, str(ROOT / "tests"))
from support.cluster import dask_cluster

AGENT = """
class Agent:
    def __init__(self, trial):
        sum(n * n for n in range(3_000_000))

    def reply(self, message):
        return "I am thinking hard."
"""


def both_ways(folder, k):
    """Each on a new cluster, so the workers' first import of sandtable counts."""
    (folder / "agent.py").write_text(AGENT)
    command = [SANDTABLE, "run", ROOT / "examples" / "freight", "-a", "agent.py", "-u", "scripted", "-k", k]
    alone = measure(*command, cwd=folder).wall
    with dask_cluster(folder / f"workers-{k}") as (address, _):
        return alone, measure(*command, "--scheduler", address, cwd=folder).wall


if __name__ == "__main__":
    table("A CPU-heavy agent on freight; the whole process", "k", "one process, s", "two workers, s", "speed-up")
    with tempfile.TemporaryDirectory() as temporary:
        for k in (4, 12):
            alone, shared = both_ways(Path(temporary), k)
            row(k, f"{alone:.1f}", f"{shared:.1f}", f"{alone / shared:.2f} ×")
