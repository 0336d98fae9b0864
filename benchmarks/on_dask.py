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

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "agent.py").write_text(AGENT)
        command = [SANDTABLE, "run", ROOT / "examples" / "freight", "-a", "agent.py", "-u", "scripted", "-k", 4]
        alone = measure(*command, cwd=temporary).wall
        with dask_cluster(Path(temporary, "workers")) as (address, _):
            shared = measure(*command, "--scheduler", address, cwd=temporary).wall
    table("A CPU-heavy agent on freight, k=4; the whole process", "one process, s", "two workers, s", "speed-up")
    row(f"{alone:.1f}", f"{shared:.1f}", f"{alone / shared:.2f} ×")
