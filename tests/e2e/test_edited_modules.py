"""Stored trials are not reused once a module behind them has been edited."""

import json
from pathlib import Path

import pytest

from sandtable_engine import run
from support.domains import shop, write_domain

AGENT = """
class Agent:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        from wording import LINE
        return LINE
"""
HANDLERS = "import stock\n\ndef count(world):\n    return stock.LEFT\n"
RUN = ["run", "shop", "-a", "one/agent.py", "-u", "scripted", "-o", "run", "--no-html"]
BOARD = ["leaderboard", "shop", "-m", "models.json", "-o", "board"]
EDITS = [
    ("one/wording.py", "LINE = 'Bye..'", "a module that the agent imports changed"),
    ("shop/stock.py", "LEFT = 2", "a handler, or a module that it imports, changed"),
]


def write_agent(folder, line, source=AGENT):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "agent.py").write_text(source)
    Path(folder, "wording.py").write_text(f"LINE = {line!r}")


def write_models(*models):
    Path("models.json").write_text(json.dumps({"user": "scripted", "k": 1, "models": models}))


@pytest.fixture(autouse=True)
def files(cli):
    task = {"id": "greet", "user": {"instructions": "Say hello."}, "expect": {"reply_includes": ["hello"]}}
    domain = shop(tasks=[task])
    domain["tools"] = [*domain["tools"], {"name": "count", "description": "Count.", "handler": "handlers.py:count"}]
    write_domain("shop", domain, handlers=HANDLERS, stock="LEFT = 1")
    write_agent("one", "Hello")
    write_models({"label": "One", "agent": "one/agent.py"})


@pytest.mark.parametrize("command", [[*RUN, "--resume"], BOARD], ids=["resume", "leaderboard"])
@pytest.mark.parametrize(("file", "source", "reason"), EDITS)
def test_edit_is_refused(cli, command, file, source, reason):
    assert cli(*command).code == 0
    Path("one/unused.py").write_text("")
    assert cli(*command).code == 0
    Path(file).write_text(source)
    refused = cli(*command)
    assert refused.code == 2 and reason in refused.err


@pytest.mark.parametrize(("file", "source", "reason"), EDITS)
def test_shards_from_before_and_after_an_edit_are_not_merged(cli, file, source, reason):
    cli(*RUN, "-k", 2, "--shard", "1/2", "-o", "first")
    Path(file).write_text(source)
    cli(*RUN, "-k", 2, "--shard", "2/2", "-o", "second")
    assert reason in cli("merge", "first", "second", "-o", "all").err


def test_second_run_in_one_process_plays_the_edited_module():
    assert run("shop", "one/agent.py", save=False).score == 1
    write_agent("one", "Bye..")
    assert run("shop", "one/agent.py", save=False).score == 0


@pytest.mark.parametrize(
    "source",
    [AGENT, "from wording import LINE\n" + AGENT.replace("from wording import LINE", "")],
    ids=["lazy", "eager"],
)
def test_agents_on_one_board_each_get_their_own_module_of_one_name(cli, source):
    write_agent("one", "Hello", source)
    write_agent("two", "Bye", source)
    write_models({"label": "One", "agent": "one/agent.py"}, {"label": "Two", "agent": "two/agent.py"})
    cli(*BOARD)
    rows = json.loads(Path("board/leaderboard.json").read_text())["rows"]
    assert {row["label"]: row["passHatK"] for row in rows} == {"One": 1, "Two": 0, "noop": 0}


def test_results_with_no_hash_of_their_imports_are_reused_and_gain_one(cli):
    cli(*BOARD)
    file = Path("board/one/results.json")
    stored = json.loads(file.read_text())
    del stored["setup"]["handlerCode"], stored["setup"]["players"]["agent"]["code"]
    file.write_text(json.dumps(stored))
    assert "One: reused" in cli(*BOARD).err
    write_agent("one", "Bye")
    assert cli(*BOARD).code == 2
