"""Running `sandtable leaderboard` on the shop, and reading what it leaves."""

import json
from pathlib import Path

from sandtable_spec.files import dump_yaml
from support.domains import REFUND_TASK, shop, write_domain

BOARD = Path("leaderboard/shop")
ASK_TASK = {
    "id": "ask",
    "user": {"instructions": "Ask the time.", "script": ["What time is it?"]},
    "expect": {"not_called": ["refund"]},
}

# Logs each trial that it begins. Files in the current folder make it crash or hang from a numbered trial on.
AGENT = """
import os, time

def reached(file, number):
    return os.path.exists(file) and number >= int(open(file).read())

class Agent:
    def __init__(self, trial):
        self.trial, self.done = trial, False
        self.number = int(trial.session_id.rpartition("#")[2])
        with open("begun", "a") as log:
            log.write(trial.session_id.partition("/")[2] + "\\n")

    def reply(self, message):
        if reached("crash-from", self.number):
            raise RuntimeError("out of tea")
        if reached("hang-from", self.number):
            time.sleep(600)
        if "refund" in message:
            self.trial.call("refund", {"order_id": "A1", "amount": 40})
        return os.urandom(8).hex()
"""
MINE = {"label": "My Agent", "agent": "shop/agent.py"}
OPUS = {"label": "Claude Opus 5.5", "agent": "claude:claude-opus-5-5"}


def write_shop(**changes):
    return write_domain("shop", shop(**{"tasks": [REFUND_TASK, ASK_TASK]} | changes), agent=AGENT)


def board_command(*entries, **top):
    """Write the models file, and the shop unless it is there."""
    if not Path("shop").exists():
        write_shop()
    Path("models.yaml").write_text(dump_yaml({"user": "scripted", "k": 2, "models": list(entries)} | top), "utf-8")
    return ["leaderboard", "shop", "-m", "models.yaml"]


def read(path):
    return json.loads((BOARD / path).read_text("utf-8"))


def edit(path, **changes):
    """None takes a key out."""
    data = read(path) | changes
    for key, value in changes.items():
        if value is None:
            del data[key]
    (BOARD / path).write_text(json.dumps(data))


def rows():
    return {row["label"]: row for row in read("leaderboard.json")["rows"]}


def snapshot(folder=BOARD):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))
    }


def begun():
    """The trials that the Python agent has begun since the last look."""
    log = Path("begun")
    if not log.exists():
        return []
    lines = log.read_text().split()
    log.unlink()
    return sorted(lines)
