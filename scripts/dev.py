"""Work on sandtable with nothing but Python and pip: `python scripts/dev.py demo|test|lint|tox|run [arguments]`.

The first use puts uv in `.tools/` and the locked dependencies in `.venv/`.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools" / "uv" / ("Scripts" if os.name == "nt" else "bin")

JOBS = {
    "demo": [["--no-dev", "sandtable", "demo"]],
    "test": [["pytest", "--numprocesses", "auto", "--dist", "loadfile"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-cache"]],
    "tox": [["tox"]],
    "run": [[]],
}


def main(job: str = "", *arguments: str) -> int:
    if job not in JOBS:
        print(__doc__, file=sys.stderr)
        return 2
    if not any(TOOLS.glob("uv*")):
        venv.create(TOOLS.parent, with_pip=True)
        subprocess.run([TOOLS / "python", "-m", "pip", "install", "--quiet", "uv>=0.14"], check=True)
    uv_run = [TOOLS / "uv", "run", "--quiet", "--locked", "--compile-bytecode", "--python", sys.executable]
    for command in JOBS[job]:
        if code := subprocess.run([*uv_run, *command, *arguments], cwd=ROOT).returncode:
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
