"""A board never pays twice for a trial, and never overwrites one unasked."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from sandtable_engine.runs import RunFolder
from support.boards import (
    AGENT,
    ASK_TASK,
    BOARD,
    MINE,
    OPUS,
    begun,
    board_command,
    edit,
    read,
    rows,
    snapshot,
    write_shop,
)
from support.domains import LOOK_FIRST, REFUND_TASK
from support.fakes import Failure
from support.process import start, wait_until, whole_lines

ALL_FOUR = ["ask#0", "ask#1", "refund#0", "refund#1"]
FOLDER = BOARD / "my-agent"


def own_files():
    return {file.name: file.read_bytes() for file in FOLDER.iterdir() if file.is_file()}


def subfolders():
    return sorted(path.name for path in FOLDER.iterdir() if path.is_dir())


def refused(cli, *command):
    before = snapshot()
    begun()
    done = cli(*command)
    assert (done.code, begun(), snapshot()) == (2, [], before)
    assert all(way_out in done.err for way_out in ("another -o", "move", "--no-resume"))
    return done.err


def test_reuse_calls_no_model_needs_no_key_and_prices_again(cli, fake, monkeypatch):
    command = board_command(OPUS)
    assert cli(*command).code == 0
    run_id, calls = read("claude-opus-5-5/results.json")["runId"], len(fake.requests)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    Path("prices.json").write_text(json.dumps({"claude-opus-5-5": {"input": 1000, "output": 0}}))
    done = cli(*command, "--prices", "prices.json")
    assert (done.code, len(fake.requests)) == (0, calls)
    assert "Claude Opus 5.5: reused 4 stored trials" in done.err
    stored = read("claude-opus-5-5/results.json")
    assert stored["runId"] == run_id
    assert stored["usage"]["costUsd"] == rows()["Claude Opus 5.5"]["costUsd"] == pytest.approx(calls / 10)


def test_reuse_after_a_rule_edit_regrades_and_counts_the_changed_verdicts(cli):
    command = board_command(MINE)
    cli(*command)
    assert (rows()["My Agent"]["passHatK"], begun()) == (1, ALL_FOUR)
    write_shop(invariants=[LOOK_FIRST])
    done = cli(*command)
    assert "My Agent: reused 4 stored trials, regraded: 2 verdicts changed" in done.err
    assert (rows()["My Agent"]["passHatK"], read("my-agent/results.json")["passHat"]["2"], begun()) == (0.5, 0.5, [])
    assert "look-first" in (FOLDER / "report.html").read_text()


def more_seed():
    write_shop(tasks=[{**REFUND_TASK, "given": {"rows": {"orders": [{"id": "Z9"}]}}}, ASK_TASK])


def crash_in_place():
    stored = read("my-agent/results.json")
    stored["tasks"][0]["trials"][0] |= {"passed": False, "skipped": True, "error": "Lost."}
    edit("my-agent/results.json", tasks=stored["tasks"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (["-k", 1], "they are for k=2, not k=1"),
        (["-t", "ask"], "the tasks differ: refund would be left out"),
        (["-u", "openai:gpt-4o"], "the caller was scripted, and is now openai:gpt-4o"),
        (lambda: board_command({**MINE, "agent": "reference"}), "the agent was shop/agent.py, and is now reference"),
        (lambda: Path("shop/agent.py").write_text(AGENT + "# mended"), "the agent's file changed"),
        (lambda: write_shop(name="store"), "the domain was shop, and is now store"),
        (lambda: write_shop(policy="Be kind."), "their inputs differ: the policy"),
        (more_seed, "their inputs differ: the seed rows changed for refund"),
        (lambda: edit("my-agent/results.json", inputs="0"), "their inputs differ"),
        (crash_in_place, "1 trial of theirs crashed"),
        (lambda: (FOLDER / "run.json").unlink(), "they have no run.json"),
        (lambda: (FOLDER / "run.json").write_text("{"), "they cannot be read"),
        (lambda: (FOLDER / "results.json").write_text("[]"), "they cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mismatch_is_named_and_nothing_on_disk_is_touched(cli, change, reason):
    command = board_command(MINE)
    cli(*command)
    board_command({"label": "New", "agent": "reference"}, MINE)
    if callable(change):
        change()
    complaint = refused(cli, *command, "-o", BOARD, *([] if callable(change) else change))
    assert reason in next(line for line in complaint.splitlines() if "My Agent" in line)


def test_effort_must_match_and_is_medium_in_a_run_json_without_one(cli, fake):
    high = {**OPUS, "effort": "high"}
    cli(*board_command(high))
    assert "they ran at effort high, not medium" in refused(cli, *board_command(OPUS))
    edit("claude-opus-5-5/run.json", effort=None)
    assert "they ran at effort medium, not high" in refused(cli, *board_command(high))
    assert "Claude Opus 5.5: reused" in cli(*board_command(OPUS)).err


@pytest.mark.slow
def test_provider_and_region_must_match_where_they_matter(cli, fake):
    command = board_command(OPUS, {"label": "Nova", "agent": "bedrock:eu.amazon.nova-pro-v1:0"}, MINE)
    here = ["--provider", "bedrock", "--region", "eu-west-3"]
    assert cli(*command, *here).code == 0
    assert all("/eu-west-3/bedrock/" in asked.headers["Authorization"] for asked in fake.requests)
    records = [read(f"{folder}/run.json") for folder in ("claude-opus-5-5", "nova", "my-agent")]
    assert [(record.get("provider"), record.get("region")) for record in records] == [
        *[("bedrock", "eu-west-3"), (None, "eu-west-3"), (None, None)]
    ]
    elsewhere = refused(cli, *command, *here, "--region", "us-east-1")
    assert elsewhere.count("they ran in eu-west-3, not us-east-1") == 2
    assert "My Agent" not in elsewhere
    direct = refused(cli, *command, "--region", "eu-west-3")
    assert "they ran on bedrock, not anthropic" in direct
    assert "Nova" not in direct
    edit("claude-opus-5-5/run.json", provider=None)
    edit("nova/run.json", region=None)
    unknown = refused(cli, *command, *here)
    assert "run.json has no provider" in unknown
    assert "run.json has no region" in unknown


def test_the_callers_provider_matters_to_every_row(cli, fake):
    fake.script = lambda asked: "A refund, please. ###STOP###"
    command = board_command(MINE, user="claude")
    cli(*command)
    assert refused(cli, *command, "--provider", "bedrock").count("they ran on anthropic, not bedrock") == 2


@pytest.mark.parametrize("agent", ["claude", "bedrock:eu.amazon.nova-pro-v1:0"])
def test_with_no_region_it_stops_before_running_or_rewriting_anything(cli, fake, monkeypatch, agent):
    cli(*board_command(MINE))
    monkeypatch.delenv("AWS_REGION")
    before = snapshot()
    done = cli(*board_command(MINE, {"label": "B", "agent": agent}), "--provider", "bedrock")
    assert (done.code, snapshot(), fake.requests) == (2, before, [])
    assert "--region" in done.err


def test_no_resume_plays_again_and_archives_what_it_replaces(cli):
    command = board_command(MINE)
    cli(*command)
    old, run_id = own_files(), read("my-agent/results.json")["runId"]
    begun()
    done = cli(*command, "--no-resume", "-k", 1)
    assert (done.code, begun(), read("my-agent/results.json")["k"]) == (0, ["ask#0", "refund#0"], 1)
    assert {file.name: file.read_bytes() for file in (FOLDER / "earlier" / run_id).iterdir()} == old
    assert str(FOLDER / "earlier" / run_id) in done.err


def test_a_crashed_run_is_kept_apart_and_its_retry_plays_only_what_crashed(cli):
    command = board_command(MINE)
    Path("crash-from").write_text("1")
    done = cli(*command)
    assert done.code == 1
    assert "✗ failed My Agent: 2 of 4 trials crashed" in done.out
    assert "out of tea" in done.out
    assert "✗ failed lines" in done.out
    assert [(row["rank"], "error" in row) for row in rows().values()] == [(None, False), (None, True)]
    assert own_files() == {}
    assert {file.name for file in (FOLDER / "crashed").iterdir()} == {"results.json", "report.html", "run.json"}
    begun()
    assert (cli(*command).code, begun(), subfolders()) == (1, ["ask#1", "refund#1"], ["crashed"])
    Path("crash-from").unlink()
    assert (cli(*command).code, begun(), subfolders()) == (0, ["ask#1", "refund#1"], [])
    assert (rows()["My Agent"]["passHatK"], read("my-agent/results.json")["restarts"]) == (1, 4)


def test_a_crash_under_no_resume_replaces_nothing_and_is_announced_until_a_clean_run(cli):
    command = board_command(MINE)
    cli(*command)
    good = own_files()
    Path("crash-from").write_text("1")
    assert (cli(*command, "--no-resume").code, own_files(), subfolders()) == (1, good, ["crashed"])
    begun()
    done = cli(*command)
    assert (done.code, begun()) == (0, [])
    assert f"a crashed run is also in {FOLDER / 'crashed'}" in done.err
    Path("crash-from").unlink()
    assert (cli(*command, "--no-resume").code, begun(), subfolders()) == (0, ALL_FOUR, ["earlier"])
    assert len(list(FOLDER.glob("earlier/*/results.json"))) == 2


def test_a_mended_agent_starts_afresh_and_clears_the_crashed_run(cli):
    command = board_command(MINE)
    Path("crash-from").write_text("1")
    cli(*command)
    begun()
    Path("shop/mended.py").write_text(AGENT.replace("crash-from", "never"))
    assert cli(*board_command({**MINE, "agent": "shop/mended.py"})).code == 0
    assert (begun(), subfolders()) == (ALL_FOUR, ["earlier"])


def test_a_run_of_other_tasks_or_k_leaves_a_crashed_one_be(cli):
    command = [*board_command(MINE), "--no-resume"]
    Path("crash-from").write_text("1")
    cli(*command)
    first = snapshot(FOLDER / "crashed")
    assert (cli(*command, "-t", "ask").code, subfolders()) == (1, ["crashed", "crashed-2"])
    assert (cli(*command, "-k", 1).code, subfolders()) == (0, ["crashed", "crashed-2"])
    assert snapshot(FOLDER / "crashed") == first


def test_a_crashed_caller_fails_the_baseline_too(cli, fake):
    # Each refusal is another, since the same one every time would stop the run instead.
    fake.script = lambda asked: Failure("invalid", message="No" + "o" * len(fake.requests))
    done = cli(*board_command(MINE, user="openai:gpt-4o"))
    assert done.code == 1
    assert "✗ failed noop: 4 of 4 trials crashed. The caller could not go on" in done.out
    assert [row["passHatK"] for row in rows().values()] == [None, None]
    assert (BOARD / "noop/crashed/results.json").exists()
    assert "No model was scored" in (BOARD / "leaderboard.html").read_text()


def test_a_bad_key_or_an_agent_that_cannot_be_built_stops_only_its_own_model(cli, fake):
    fake.script = lambda asked: Failure("bad_key") if asked.model == "locked" else "No."
    entries = [
        {"label": "Locked", "agent": "openai:locked"},
        {"label": "Keyless", "agent": "openai:x", "api_key_env": "NO_SUCH_KEY"},
        {"label": "Gone", "agent": "gone.py"},
        {"label": "Typo", "agent": "htp://me:hunter2@127.0.0.1/?key=hunter2"},
        {"label": "Open", "agent": "openai:open"},
    ]
    done = cli(*board_command(*entries), "-c", 1)
    assert (done.code, done.out.count("✗ failed ")) == (0, 4)
    assert [label for label, row in rows().items() if row["rank"]] == ["Open", "noop"]
    assert [asked.model for asked in fake.requests].count("locked") == 1
    assert "hunter2" not in done.out + done.err + (BOARD / "leaderboard.json").read_text()
    fake.script = lambda asked: "No."
    cli(*board_command(*entries))
    assert rows()["Locked"]["trials"] == 4
    assert {path.name for path in (BOARD / "locked").iterdir()} == {"results.json", "report.html", "run.json"}


def stop_midway(command, how):
    """Signal the program once it has finished three trials of its first model, and hangs in the fourth."""
    begun()
    Path("hang-from").write_text("3")
    process = start(*command, "-c", 1)
    wait_until(lambda: len(whole_lines(Path("begun"))) == 4)
    process.send_signal(how)
    _, notices = process.communicate()
    Path("hang-from").unlink()
    begun()
    return process.returncode, notices


@pytest.mark.slow
def test_a_kill_midway_through_a_model_continues_from_its_last_finished_trial(cli):
    command = [*board_command(MINE), "-k", 5, "-t", "ask"]
    stop_midway(command, signal.SIGKILL)
    finished = whole_lines(FOLDER / "unfinished/journal.jsonl")
    assert (len(finished), cli(*command).code, begun(), subfolders()) == (3, 0, ["ask#3", "ask#4"], [])
    assert read("my-agent/results.json")["tasks"][0]["trials"][:3] == [json.loads(line) for line in finished]


@pytest.mark.slow
def test_an_interrupted_no_resume_keeps_the_old_results_until_a_rerun_finishes_it(cli):
    command = [*board_command(MINE), "-t", "ask"]
    cli(*command)
    old = own_files()
    code, notices = stop_midway([*command, "-k", 5, "--no-resume"], signal.SIGINT)
    assert (code, own_files(), read("leaderboard.json")["k"]) == (130, old, 2)
    assert "without --no-resume" in notices
    assert (cli(*command, "-k", 5).code, begun(), subfolders()) == (0, ["ask#3", "ask#4"], ["earlier"])
    assert [row["trials"] for row in rows().values()] == [5, 5]
    assert "replaces" not in read("my-agent/run.json")


def test_an_unfinished_run_that_was_never_told_to_replace_results_does_not(cli):
    command = board_command(MINE)
    cli(*command, "-o", "other")
    cli(*command, "-k", 1)
    shutil.copytree("other/my-agent", FOLDER / "unfinished")
    assert "My Agent" in refused(cli, *command)
    assert "an unfinished run is also in" in cli(*command, "-k", 1).err


def test_a_kill_while_a_finished_run_moves_into_place_costs_no_trial(cli):
    command = board_command(MINE)
    cli(*command)
    begun()
    shutil.copytree(FOLDER, "copy")
    for moved in (True, False):
        shutil.copytree("copy", FOLDER / "unfinished")
        if not moved:
            (FOLDER / "results.json").unlink()
        assert (cli(*command).code, begun(), subfolders(), rows()["My Agent"]["trials"]) == (0, [], [], 4)


def test_one_process_at_a_time_writes_a_board(cli):
    command = board_command(MINE)
    with RunFolder(BOARD):
        done = cli(*command)
    assert (done.code, begun()) == (2, [])
    assert "locked" in done.err
