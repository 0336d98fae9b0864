"""`python benchmarks [name ...]` runs every benchmark, or those named, each in a process of its own."""

import os
import platform
import subprocess
import sys
from pathlib import Path

NAMES = (
    "against_peers",
    "fail_fast",
    "auto_concurrency",
    "scaling",
    "commands",
    "backend",
    "rules",
    "expansion",
    "removed_checks",
    "speech_scaling",
    "speech_accuracy",
    "caller_checks",
    "single_jobs",
    "judging",
    "on_dask",
    "served",
    "phone_calls",
    "regrade",
    "speech_rules",
    "grade_logs",
    "compare_level",
    "family_intervals",
    "regression_gate",
)

print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")]).returncode:
        failed.append(name)
if failed:
    sys.exit(f"Failed: {', '.join(failed)}")
