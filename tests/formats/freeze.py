"""Store what today's sandtable writes, for later versions to open: `python -m formats.freeze FOLDER`, from tests/.

The folder holds a `domain/` and a `labels.yaml` already. The judge is a loopback fake.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.fakes import FakeProvider
from support.judging import framed, verdict
from support.process import PROGRAM, start, wait_until, whole_lines

PLAY = ["run", "domain", "-a", "domain/agent.py", "-u", "scripted", "-k", "2", "-c", "1"]
JUDGE = ["-d", "domain", "-c", "1"]


def judge(asked):
    last = [event["agent"] for event in framed(asked, "transcript") if "agent" in event]
    return {"verdicts": [verdict("polite", "fail" if "cost us" in "".join(last) else "pass", last[-1])]}


def sandtable(*arguments, code=0, **variables):
    assert subprocess.run([*PROGRAM, *arguments], env=os.environ | variables).returncode == code


def freeze(fake):
    sandtable(*PLAY, "-o", "run")
    sandtable(*PLAY, "-o", "unfinished", code=9, DIE_AT="taken-meanwhile#1")
    sandtable("leaderboard", "domain", "-m", "domain/models.yaml", "-o", "board")
    sandtable("judge", "run", *JUDGE, "-o", "judged")

    shutil.copytree("run", "half-judged")
    answered, killed = len(fake.requests) + 2, []
    fake.script = lambda asked: (len(fake.requests) > answered and wait_until(lambda: killed)) or judge(asked)
    with start("judge", "half-judged", *JUDGE) as judging:
        wait_until(lambda: len(whole_lines(Path("half-judged/verdicts.jsonl"))) == 2)
        judging.kill()
    killed.append(True)

    # Pages are never read back.
    for file in [*Path().rglob("*.html"), *Path().rglob("*.md"), *Path().rglob("*.lock")]:
        file.unlink()


if __name__ == "__main__":
    with FakeProvider(judge) as fake, pytest.MonkeyPatch.context() as patch:
        patch.chdir(sys.argv[1])
        assert not Path("run").exists(), "Stored files are never made again. Start a new folder."
        fake.set_environment(patch)
        freeze(fake)
