"""sandtable beside inspect-ai and the bare SDKs, on the same conversations with a loopback mock model."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median_low
from urllib.request import urlopen

from measure import HERE, ROOT, SANDTABLE, best_of, measure, row, table

from sandtable_engine import load_domain
from sandtable_engine.trial import CompiledDomain, Episode

CALLS_PER_TRIAL = 16
MODELS = {
    "openai": "openai:gpt-4o",
    "claude": "claude:claude-opus-5-5",
    "bedrock": "bedrock:amazon.nova-pro-v1:0",
    "litellm": "litellm:openai/gpt-4o",
}
TASK = "- {id: ask, user: {instructions: Ask about load L-1001.}, expect: {called: [get_load], only_changes: []}}\n"
INSPECT = ROOT / ".tools" / "inspect" / "bin"


def install_inspect():
    if not (INSPECT / "inspect").exists():
        uv = os.environ.get("UV", "uv")
        subprocess.run([uv, "venv", "-q", "-p", sys.executable, INSPECT.parent], check=True)
        subprocess.run(
            [uv, "pip", "install", "-q", "--compile-bytecode", "-p", INSPECT.parent, "inspect-ai", "openai"], check=True
        )
    return subprocess.check_output([INSPECT / "inspect", "--version"], text=True).strip()


def write_scenario(folder):
    """Freight's tools, policy and rules with one task, and the same prompts for the others."""
    shutil.copytree(ROOT / "examples" / "freight", folder / "domain")
    (folder / "domain" / "tasks.yaml").write_text(TASK)
    episode = Episode(CompiledDomain(load_domain(folder / "domain")), "ask")
    scenario = {
        "agent": episode.compiled_task.agent_prompt(),
        "caller": episode.compiled_task.caller_prompt,
        "tools": episode.compiled.tool_specs,
        "result": episode.call("get_load", {"load_id": "L-1001"}).text,
    }
    (folder / "scenario.json").write_text(json.dumps(scenario))


@contextmanager
def mock_model(folder, delay):
    """Yields a function that plays some trials one way, and checks that the mock got every call."""
    server = subprocess.Popen([sys.executable, HERE / "peers" / "mock_model.py", str(delay)], stdout=subprocess.PIPE)
    url = f"http://127.0.0.1:{int(server.stdout.readline())}"
    env = {name: os.environ[name] for name in ("PATH", "HOME")} | {
        **dict.fromkeys(
            ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "dummy-key"
        ),
        **dict.fromkeys(["ANTHROPIC_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"], url),
        **dict.fromkeys(["AWS_REGION", "AWS_DEFAULT_REGION"], "eu-west-1"),
        "OPENAI_BASE_URL": f"{url}/v1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def play(who, sdk, trials, at_once):
        if who == "sandtable":
            players = ["-a", MODELS[sdk], "-u", MODELS[sdk]]
            command = [SANDTABLE, "run", "domain", *players, "-k", trials, "-c", at_once]
        elif who == "sdk":
            command = [sys.executable, HERE / "peers" / "with_sdk.py", sdk, "scenario.json", trials, at_once]
        else:
            command = [INSPECT / "python", HERE / "peers" / "with_inspect.py", "scenario.json", trials, at_once]
        cost = measure(*command, env=env, cwd=folder, codes=[0])
        assert json.load(urlopen(url)) == trials * CALLS_PER_TRIAL
        return cost

    try:
        yield play
    finally:
        server.kill()
        server.wait()


def cpu_per_call(play, who, sdk, trials):
    """Milliseconds. The difference between a long run and a short one leaves start-up out."""
    short = min(play(who, sdk, 16, 16).cpu for _ in range(3))
    long = min(play(who, sdk, 16 + trials, 16).cpu for _ in range(3))
    return (long - short) / (trials * CALLS_PER_TRIAL) * 1000


def main(folder):
    version = install_inspect()
    write_scenario(folder)
    with mock_model(folder, 0) as play:
        table("CPU per model call, ms", "provider", "sandtable", "SDK alone", "difference", f"inspect-ai {version}")
        for sdk, trials in (("openai", 512), ("claude", 512), ("bedrock", 192), ("litellm", 256)):
            ours = cpu_per_call(play, "sandtable", sdk, trials)
            floor = cpu_per_call(play, "sdk", sdk, trials)
            peer_cell = ""
            if sdk == "openai":
                peer = cpu_per_call(play, "inspect", sdk, 64)
                peer_cell = f"{peer:.2f} ({peer / ours:.1f} ×)"
            row(sdk, f"{ours:.2f}", f"{floor:.2f}", f"{ours - floor:+.2f}", peer_cell)
    with mock_model(folder, 0.2) as play:
        table("512 trials, 256 at once, 200 ms a call; the whole process", "", "seconds", "× the ideal 6.4 s", "MB")
        for who, rounds in (("sandtable", 5), ("sdk", 5), ("inspect", 1)):
            cost = median_low(play(who, "openai", 512, 256) for _ in range(rounds))
            row(who, f"{cost.wall:.2f}", f"{cost.wall / 6.4:.2f}", f"{cost.megabytes:.0f}")
    table("Start-up, best of 10", "command", "seconds", "of inspect --help")
    peer = best_of(10, INSPECT / "inspect", "--help").wall
    row("inspect --help", f"{peer:.3f}", "")
    for arguments in (["--help"], ["validate", "examples/freight"]):
        ours = best_of(10, SANDTABLE, *arguments, cwd=ROOT).wall
        row(" ".join(["sandtable", *arguments]), f"{ours:.3f}", f"1/{peer / ours:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
