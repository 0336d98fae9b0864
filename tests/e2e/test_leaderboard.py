"""The board: its file of models, its ranking, and what it says of itself."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import sandtable_engine
from sandtable_cli.locate import BUNDLED_EXAMPLES
from sandtable_engine.leaderboard import read_models
from sandtable_engine.leaderboard.ranking import ranked
from sandtable_spec import __version__
from sandtable_spec.boards import BoardRow
from sandtable_spec.prices import load_prices
from support.boards import ASK_TASK, BOARD, MINE, OPUS, board_command, read, rows, write_shop
from support.domains import LOOK_FIRST, REFUND_TASK
from support.fakes import KEY, FakeProvider
from support.needs import need
from support.process import start

REFERENCE = {"label": "Reference", "agent": "reference"}


@pytest.mark.slow
def test_the_offline_example_runs_anywhere(cli):
    done = cli("leaderboard", "examples/freight", "-m", "examples/leaderboard/offline.yaml", "-k", 1, "-o", BOARD)
    assert done.code == 0
    assert [(row["rank"], label) for label, row in rows().items()] == [
        *[(1, "Reference"), (1, "Careful"), (3, "Naive"), (4, "noop")]
    ]
    assert [row["rankRange"] for row in rows().values()] == [[1, 2], [1, 2], [3, 3], [4, 4]]
    assert re.search(r"Naive .* counter-at-ceiling \d+\.\d% \(\d+/\d+\)", done.out)
    assert {file.name for file in (BOARD / "naive").iterdir()} == {"results.json", "report.html", "run.json"}


def test_every_hosted_example_has_a_price():
    prices = load_prices(Path(__file__).parents[2] / "prices/bedrock.eu-west-1.json")
    file = read_models(BUNDLED_EXAMPLES / "leaderboard/models.yaml")
    specs = [file.user, *(entry.agent for entry in file.models)]
    assert {spec.replace("claude:", "eu.anthropic.").removeprefix("bedrock:") for spec in specs} <= prices.keys()


def test_flags_win_over_the_file_and_k_is_4_by_default(cli, fake):
    fake.script = lambda asked: "A refund, please. ###STOP###"
    assert cli(*board_command(REFERENCE, k=None, user=None), "-o", "plain").code == 0
    plain = json.loads(Path("plain/leaderboard.json").read_text())
    assert (plain["k"], plain["user"]) == (4, "claude:claude-sonnet-5-5")
    done = cli(*board_command(REFERENCE, user="claude"), "-k", 1, "-u", "scripted", "-t", "ask")
    board = read("leaderboard.json")
    assert (board["k"], board["user"], board["tasks"]) == (1, "scripted", [{"id": "ask"}])
    assert "caller scripted" in done.out


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"label": "my-agent!", "agent": "reference"}, '"My Agent" and "my-agent!" would share the folder my-agent'),
        ({"label": "NOOP", "agent": "reference"}, "would share the folder noop"),
        ({"label": "../..", "agent": "reference"}, "no letter or digit"),
        ({"label": "G", "agent": "openai:gpt-4o", "effort": "high"}, '"G" is not a Claude agent'),
        ({"label": "N", "agent": "noop", "effort": "low"}, '"N" is not a Claude agent'),
        ({**OPUS, "effort": "huge"}, "xhigh"),
        ({**OPUS, "efort": "high"}, '"effort"'),
        ({"label": 4.1, "agent": "reference"}, "Put it in quotes"),
        ({"label": " ", "agent": "reference"}, "label"),
    ],
)
def test_a_bad_models_file_is_refused_with_its_line_before_anything_runs(cli, entry, complaint):
    done = cli(*board_command(MINE, entry))
    assert done.code == 2
    assert complaint in done.err
    assert re.match(r"models\.yaml:\d+: ", done.err)
    assert not Path("leaderboard").exists()
    assert not Path("begun").exists()


def test_no_label_or_domain_name_leads_out_of_the_boards_folder(cli):
    write_shop(name="../shop")
    labels = ["../../up", "/tmp/root", "leaderboard.json", "LEADERBOARD.md"]
    assert cli(*board_command(*({"label": label, "agent": "reference"} for label in labels))).code == 0
    assert {path.name for path in BOARD.iterdir() if path.is_dir()} == {
        *("up", "tmp-root", "leaderboard-json", "leaderboard-md", "noop")
    }


def test_a_noop_entry_is_passed_over_and_alone_exits_0(cli):
    done = cli(*board_command({"label": "Idle", "agent": "noop"}))
    assert (done.code, list(rows())) == (0, ["noop"])
    assert "Idle: passed over" in done.err
    assert not (BOARD / "idle").exists()


def test_effort_is_sent_stored_and_shown(cli, fake):
    done = cli(*board_command({**OPUS, "effort": "High"}, {"label": "Plain", "agent": "claude"}, REFERENCE))
    assert {asked.body["output_config"]["effort"] for asked in fake.requests} == {"high", "medium"}
    for text in (done.out, (BOARD / "LEADERBOARD.md").read_text()):
        assert "Claude Opus 5.5 (effort high)" in text
        assert "Plain (effort medium)" in text
    assert [rows()[label]["effort"] for label in ("Claude Opus 5.5", "Plain", "Reference")] == ["high", "medium", None]
    record = read("claude-opus-5-5/run.json")
    assert record.pop("sandtable")["version"] == __version__
    assert record == {"agent": OPUS["agent"], "effort": "high", "provider": "anthropic"}
    assert read("reference/run.json").keys() == {"agent", "sandtable"}


def test_a_failed_critical_task_outweighs_the_score_and_soft_rules_never_rank(cli):
    refunds = [{**REFUND_TASK, "id": f"refund-{n}"} for n in range(3)]
    trap = {**ASK_TASK, "critical": True, "user": {"instructions": "Talk.", "script": ["No refund, please."]}}
    write_shop(tasks=[*refunds, trap], invariants=[{**LOOK_FIRST, "soft": True}])
    done = cli(*board_command(MINE, REFERENCE))
    assert [(label, row["passHatK"]) for label, row in rows().items()] == [
        *[("Reference", 1), ("noop", 0.25), ("My Agent", 0.75)]
    ]
    assert re.search(r"My Agent .*✗ 1 of 1 failed .*look-first 100.0% \(8/8\)", done.out)


def test_columns_for_critical_tasks_and_soft_rules_show_only_when_there_are_some(cli):
    write_shop(invariants=[LOOK_FIRST])
    done = cli(*board_command(MINE))
    assert "Critical" not in done.out
    assert "Soft rules" not in done.out
    assert (rows()["My Agent"]["violations"], rows()["My Agent"]["topFailure"]) == (2, {"id": "look-first", "count": 2})


@given(st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 2), min_size=12, max_size=12)), max_size=6))
def test_a_rank_follows_the_scores_and_lies_within_its_range(models):
    unranked = [
        BoardRow(
            label=str(n),
            agent="",
            folder="",
            critical_failed=["t"] * failed,
            passes={str(t): p for t, p in enumerate(passes)},
        )
        for n, (failed, passes) in enumerate(models)
    ]
    placed = ranked(unranked, 2)
    merits = [(not row.critical_failed, list(row.passes.values()).count(2)) for row in placed]
    assert merits == sorted(merits, reverse=True)
    assert all(row.rank_range[0] <= row.rank <= row.rank_range[1] for row in placed)


@pytest.mark.slow
def test_cost_per_trial_is_the_agents_alone_and_unknown_is_never_zero(cli, fake):
    fake.script = lambda asked: "No." if asked.tools else "Hello. ###STOP###"
    Path("prices.json").write_text(json.dumps({"a": {"input": 100, "output": 0}, "c": {"input": 300, "output": 0}}))
    entries = {"label": "Priced", "agent": "openai:a"}, {"label": "Unpriced", "agent": "openai:b"}, MINE
    done = cli(*board_command(*entries, user="openai:c"), "--prices", "prices.json")
    keys = ("agentCostPerTrialUsd", "costPerTrialUsd", "costUsd")
    assert {label: [row[key] for key in keys] for label, row in rows().items()} == {
        "Priced": [0.01, 0.04, 0.16],
        "Unpriced": [None] * 3,
        "My Agent": [None] * 3,
        "noop": [0, 0.03, 0.12],
    }
    assert re.search(r"Priced .* \$0\.0100", done.out)
    assert re.search(r"My Agent .* n/a", done.out)


@pytest.mark.parametrize(
    ("place", "shown"), [("work/rates/p.json", "rates/p.json"), ("p.json", "p.json")], ids=["inside", "outside"]
)
def test_the_prices_file_is_hashed_and_named_without_a_home_path(cli, tmp_path, monkeypatch, place, shown):
    (tmp_path / "work/rates").mkdir(parents=True)
    (tmp_path / place).write_text('{"m": {"input": 1, "output": 2}}')
    monkeypatch.chdir("work")
    assert cli(*board_command(REFERENCE), "--prices", tmp_path / place).code == 0
    digest = hashlib.sha256((tmp_path / place).read_bytes()).hexdigest()
    assert read("leaderboard.json")["prices"] == {"file": shown, "sha256": digest}
    assert not [file for file in BOARD.rglob("*.*") if str(tmp_path) in file.read_text()]


def test_different_endpoints_run_side_by_side_and_one_endpoint_in_turn(cli, fake, monkeypatch):
    async def once_both_are_asked(asked):
        async with asyncio.timeout(30):
            while not (fake.requests and other.requests):
                await asyncio.sleep(0.005)
        return "No."

    monkeypatch.setenv("OTHER_KEY", "sk-other-0123456789")
    fake.script = once_both_are_asked
    with FakeProvider(once_both_are_asked) as other:
        entries = [{"label": name, "agent": f"openai:{name}"} for name in "abc"]
        entries[2] |= {"base_url": other.openai_url, "api_key_env": "OTHER_KEY"}
        assert cli(*board_command(*entries)).code == 0
    assert [asked.model for asked in fake.requests] == ["a"] * 6 + ["b"] * 6
    assert {asked.headers["Authorization"] for asked in other.requests} == {"Bearer sk-other-0123456789"}
    assert not [file for file in BOARD.rglob("*.*") if KEY in file.read_text() or "sk-other" in file.read_text()]


def test_the_markdown_table_holds_whatever_a_label_does(cli):
    labels = ["a | b", "<img src=x> **c** `d`", "[e](http://e.example) \\", "f\n# g", "h &amp; _i_ ~~j~~ $k$"]
    assert cli(*board_command(*({"label": label, "agent": "reference"} for label in labels))).code == 0
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse((BOARD / "LEADERBOARD.md").read_text())
    second_cells = [tokens[place + 5] for place, token in enumerate(tokens) if token.type == "tr_open"]
    shown = ["".join(part.content for part in cell.children) for cell in second_cells]
    assert shown == ["Model", *(label.replace("\n", " ") for label in labels), "noop (baseline)"]
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "link_open", "link_close"}
    assert [(BOARD / part.attrs["href"]).is_file() for part in parts if part.type == "link_open"] == [True] * 6


@pytest.mark.slow
def test_the_commit_is_named_only_from_its_own_clone_and_a_dirty_one_warns(cli):
    need(shutil.which("git"), "no git on PATH")
    command = board_command(REFERENCE)
    git = ["git", "-C", "clone", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for place in ("packages/sandtable-engine/src", "site-packages"):
        shutil.copytree(Path(sandtable_engine.__file__).parent, Path("clone", place, "sandtable_engine"))
    Path("clone/.gitignore").write_text("__pycache__\n")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    def run_from(place):
        _, notices = start(*command, env=os.environ | {"PYTHONPATH": f"clone/{place}"}).communicate()
        return read("leaderboard.json")["sandtable"], "uncommitted changes" in notices

    clean = {"version": __version__, "commit": commit, "dirty": False}
    assert run_from("packages/sandtable-engine/src") == (clean, False)
    Path("clone/packages/sandtable-engine/src/new.py").touch()
    assert run_from("packages/sandtable-engine/src") == (clean | {"dirty": True}, True)
    assert read("reference/run.json")["sandtable"] == clean  # the one that played the trials
    for page in ("LEADERBOARD.md", "leaderboard.html"):
        assert f"sandtable {__version__} ({commit[:7]}, dirty)" in (BOARD / page).read_text()
    assert run_from("site-packages") == ({"version": __version__}, False)
