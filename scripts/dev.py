"""Work on sandtable with nothing but Python and pip: `python scripts/dev.py demo|test|slow|lint|tox|run [arguments]`.

The first use puts uv in `.tools/` and the locked dependencies in `.venv/`.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools" / "uv"
UV = TOOLS / "bin" / ("uv.exe" if os.name == "nt" else "uv")

PYTEST = ["pytest", "--numprocesses", "auto", "--dist", "loadfile"]
JOBS = {
    "demo": [["--no-dev", "sandtable", "demo"]],
    "test": [[*PYTEST, "-m", "not slow and not installs"]],
    "slow": [[*PYTEST, "-m", "slow and not installs"]],
    "lint": [
        ["uv", "lock", "--check"],
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["lint-imports", "--no-cache"],
    ],
    "tox": [["tox"]],
    "run": [[]],
}


def main(job: str = "", *arguments: str) -> int:
    if job not in JOBS:
        print(__doc__, file=sys.stderr)
        return 2
    if not UV.exists():
        print("Installing what is needed into .tools/ and .venv/. This is done once.", file=sys.stderr)
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        if code := subprocess.run([*pip, "install", "--upgrade", "--target", TOOLS, "uv>=0.14"]).returncode:
            return code
    # Not --locked, which refuses the lock whenever the user has set an index of their own. `lint` checks it.
    uv_run = [UV, "run", "--quiet", "--frozen", "--compile-bytecode", "--python", sys.executable]
    for command in JOBS[job]:
        if code := subprocess.run([*uv_run, *command, *arguments], cwd=ROOT).returncode:
            return code
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
