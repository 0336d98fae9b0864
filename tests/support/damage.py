"""Damaging stored files, and every command that reads them."""

import json
import shutil
from pathlib import Path

from support.needs import ROOT

FROZEN = ROOT / "tests/formats/v1"
GONE = object()
ODD_VALUES = [GONE, None, True, -1, 0, 7, 0.5, 10**400, 1e308, float("nan"), "", "x", "\ud800", "../\0", [], {}, [None]]
PLAY = "run domain -a domain/agent.py -u scripted -k 2"
COMMANDS = [
    "show {}",
    "show {} taken-meanwhile --trial 1",
    "show {} --json",
    "report {}",
    "report {} --audience customer",
    "report run --audience customer --probe {}",
    "compare {} run -o out",
    "compare run {} -o out",
    "compare run {} --json",
    "merge {} -o out --fail-under 50 --junit out/junit.xml --markdown out/summary.md",
    "regrade {} -d domain",
    "label {} -d domain",
    "calibrate {} --labels labels.yaml",
    "judge {} -d domain --dry-run",
    PLAY + " -o {} --resume --junit junit.xml --markdown summary.md",
    PLAY + " -o out --baseline {}",
    "regrade {} -d domain -o out",
]
LEADERBOARD = "leaderboard domain -m domain/models.yaml -o board"


def lay_out(folder):
    """Empty the folder, and put the stored files in it."""
    for entry in folder.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    shutil.copytree(FROZEN, folder, dirs_exist_ok=True)


def parsed(file):
    content = Path(file).read_bytes()
    if str(file).endswith(".jsonl"):
        return [json.loads(line) for line in content.splitlines()]
    return json.loads(content)


def places(value):
    """The path to each value inside this one."""
    if isinstance(value, dict):
        keys = list(value)
    elif isinstance(value, list):
        keys = range(len(value))
    else:
        return
    for key in keys:
        yield (key,)
        yield from ((key, *inner) for inner in places(value[key]))


def put(file, place, value):
    data = parsed(file)
    holder = data
    for key in place[:-1]:
        holder = holder[key]
    if value is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    lines = data if file.endswith(".jsonl") else [data]
    Path(file).write_text("".join(json.dumps(line) + "\n" for line in lines))
