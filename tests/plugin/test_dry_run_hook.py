"""The plugin's hook, run as Claude Code runs it: a shell command that is given the event on stdin."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT

PAID = "sandtable init --sop 'our sop.md' -o desk"


@pytest.fixture
def hook(tmp_path):
    (entry,) = json.loads((ROOT / "plugin/hooks/hooks.json").read_bytes())["hooks"]["PreToolUse"]
    assert entry["matcher"] == "Bash"
    variables = {
        "CLAUDE_PLUGIN_ROOT": str(ROOT / "plugin"),
        "CLAUDE_PLUGIN_DATA": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def run(command, session="one", cwd="/shop"):
        event = {"session_id": session, "cwd": cwd, "tool_name": "Bash", "tool_input": {"command": command}}
        line = entry["hooks"][0]["command"]
        return subprocess.run(line, shell=True, input=json.dumps(event), env=variables, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "command",
    [
        PAID,
        "sandtable init --transcripts=calls/",
        "cd desk && KEY=1 uv run sandtable init \\\n  --sop sop.md 2>&1 | tail",
        "# don't forget\n.venv/bin/sandtable init --sop sop.md  # no --dry-run",
        "python -m sandtable_cli init --sop sop.md",
        "bash -lc 'sandtable init --sop sop.md'",
        f"{PAID} --dry-run && {PAID}",
    ],
)
def test_a_paid_init_is_blocked_with_the_dry_run_to_do(hook, command):
    blocked = hook(command)
    assert blocked.returncode == 2
    assert "--dry-run" in blocked.stderr


@pytest.mark.parametrize(
    "command",
    [
        "sandtable init --openapi api.yaml",
        "sandtable init --sop x --help",
        "git commit -m 'Explain sandtable init --sop'",
        "git init && grep -- --sop notes",
        "echo it's open",
        "",
    ],
)
def test_other_commands_go_through(hook, command):
    finished = hook(command)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_dry_run_lets_the_same_command_through_and_no_other(hook):
    assert hook(f"{PAID} --dry-run 2>&1 | head").returncode == 0
    assert hook(PAID).returncode == 0
    assert hook('sandtable init -o desk --sop="our sop.md" > log.txt').returncode == 0
    assert hook(f"{PAID} --transcripts calls").returncode == 2
    assert hook(PAID, session="two").returncode == 2
    assert hook(PAID, cwd="/bank").returncode == 2
