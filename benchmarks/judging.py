"""The CPU that `judge` takes for each trial, beside that of playing it. The judge is a fake that answers at once."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from measure import ROOT, SANDTABLE, measure, row, table

sys.path.insert(0, str(ROOT / "tests"))
from support.fakes import FakeProvider
from support.judging import fair_judge

FREIGHT = ROOT / "examples" / "freight"
TASKS = 46
SMALL_K = 1
LARGE_K = 61


def cpu_seconds(scratch, k, environment):
    """Those of playing freight, and of judging it."""
    out = scratch / "run"
    played = measure(SANDTABLE, "run", FREIGHT, "-a", "scripted:careful", "-u", "scripted", "-k", k, "-o", out)
    judged = measure(SANDTABLE, "judge", out, "-d", FREIGHT, "-c", 32, env=environment, codes=(0,))
    shutil.rmtree(out)
    return played.cpu, judged.cpu


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, FakeProvider(fair_judge) as fake:
        small = cpu_seconds(Path(temporary), SMALL_K, os.environ | fake.environment)
        large = cpu_seconds(Path(temporary), LARGE_K, os.environ | fake.environment)
    table("CPU, with the report", "command", f"seconds for {TASKS * SMALL_K} trials", "ms for each further trial")
    for name, few, many in zip(("run", "judge"), small, large, strict=True):
        row(name, f"{few:.2f}", f"{1000 * (many - few) / (TASKS * (LARGE_K - SMALL_K)):.2f}")
