"""`show --prompt`, held against what a fake provider received."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_engine.runs.prompt_table import PromptTable
from sandtable_spec.results import Prompts
from support.domains import shop
from support.fakes import KEY, Failure
from support.needs import ROOT
from support.provider_runs import run_shop

POLICY = "Refund only once.\n\n\nBe  brief.\t\n\n# Dates\nIt is {{ $today }}.\n\nRefund only once."


def task(name, **keys):
    return {"id": name, "user": {"instructions": f"Ask about {name}."}, "given": {"context": {"line": name}}, **keys}


def desk(**top):
    tasks = [task("first"), task("second", clock="2027-05-01T10:00")]
    return shop(**{"policy": POLICY, "clock": "2027-03-08T09:00", "tasks": tasks, **top})


def short_talk(asked):
    return "Goodbye." if asked.tools else "Hello. ###STOP###"


def shown(cli, *arguments, folder="out"):
    finished = cli("show", folder, *arguments, "--prompt", "--json")
    assert finished.code == 0, finished.err
    return finished.json


def tools_in(asked):
    """The tool definitions on the wire, without the provider's wrapping."""
    found = []
    for wrapped in asked.body.get("toolConfig", asked.body)["tools"]:
        tool = wrapped.get("function") or wrapped.get("toolSpec") or wrapped
        schema = tool.get("input_schema") or tool.get("parameters") or tool["inputSchema"]["json"]
        found.append({"name": tool["name"], "description": tool["description"], "input_schema": schema})
    return found


@pytest.mark.parametrize(
    ("wire", "flags"),
    [
        ("messages", []),
        ("chat", ["--without-policy"]),
        ("responses", ["--system-prompt", "own.md"]),
    ],
)
def test_each_side_was_sent_exactly_what_is_shown(cli, fake, wire, flags):
    Path("own.md").write_text("\n{{ now }}\n\nYou are Maro. {{ context }}\n\n{{ policy }}\n\n")
    fake.script = short_talk
    ran = run_shop(cli, "-c", "1", *flags, agent=wire, user=wire, domain=desk())
    assert len(fake.requests) == 4, ran.shown
    for name, (caller, agent) in {"first": fake.requests[:2], "second": fake.requests[2:]}.items():
        found = shown(cli, name)
        assert (found["agent"]["sent"], found["user"]["sent"]) == (True, True)
        assert found["agent"]["system"] == agent.system
        assert found["agent"]["tools"] == tools_in(agent)
        assert found["user"]["system"] == caller.system
        printed = cli("show", "out", name, "--prompt").out
        assert agent.system in printed
        assert caller.system in printed


def test_what_tasks_and_trials_share_is_stored_once(cli, fake):
    fake.script = short_talk
    run_shop(cli, "-k", "3", agent="chat", user="chat", domain=desk())
    stored = Path("out/results.json").read_text()
    assert stored.count("Be  brief.") == 1
    assert stored.count('"name": "refund"') == 1
    assert [file.name for file in Path("out").iterdir()] == ["results.json"]


def test_secrets_are_struck_out_of_prompts_and_tools(cli, fake, monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "tok-81726354")
    fake.script = short_talk
    domain = desk(policy=f"Use {KEY} at https://me:hunter2@desk.example/")
    domain["tools"][0]["description"] = "Needs tok-81726354."
    ran = run_shop(cli, agent="chat", domain=domain, html=True)
    assert "Use [hidden] at https://me@desk.example/" in shown(cli)["agent"]["system"]
    for secret in (KEY, "hunter2", "tok-81726354"):
        assert secret not in ran.everything


def test_an_agent_with_its_own_prompt_is_said_to_be_unknown(cli):
    Path("mine.py").write_text(
        "class Agent:\n    def __init__(self, trial): ...\n    def reply(self, message): return 'No.'\n"
    )
    run_shop(cli, agent="mine.py:Agent", domain=desk())
    found = shown(cli)
    assert found["agent"]["sent"] is False
    assert "what it sent to its model is not known" in found["agent"]["note"]
    assert found["user"]["system"] is None
    assert "is sent no prompt" in cli("show", "out", "--prompt").out


def test_trials_that_were_stored_without_prompts_stay_unknown_after_a_resume(cli):
    shutil.copytree(ROOT / "tests/formats/release-0.1.0", ".", dirs_exist_ok=True)
    assert "Not known" in cli("show", "finished", "--prompt").out
    cli("run", "shop", "-a", "agent.py", "-u", "scripted", "-k", "3", "-o", "finished", "--resume")
    assert shown(cli, "--trial", "2", folder="finished")["agent"]["system"] is None
    assert "Teasel & Twine" in shown(cli, "--trial", "3", folder="finished")["agent"]["system"]


def test_a_stopped_run_has_its_prompts_and_a_resume_gives_an_edited_task_its_new_ones(cli, fake):
    fake.script = lambda asked: Failure("bad_key") if "second" in asked.system else short_talk(asked)
    run_shop(cli, "-c", "1", "-k", "2", agent="chat", user="chat", domain=desk())
    Path("out/results.json").unlink()  # as after a kill
    assert shown(cli, "first")["agent"]["system"] == fake.requests[1].system
    edited = desk()
    edited["tasks"][0]["user"]["instructions"] = "Complain."
    fake.script = short_talk
    run_shop(cli, "--resume", "-k", "2", agent="chat", user="chat", domain=edited)
    assert "Complain." in shown(cli, "first")["user"]["system"]
    assert "Ask about second." in shown(cli, "second")["user"]["system"]
    assert "Ask about first." not in Path("out/results.json").read_text()


def test_trials_keep_their_own_words_if_a_resume_words_the_prompt_otherwise(cli, fake, monkeypatch):
    fake.script = short_talk
    run_shop(cli, "-t", "first", agent="chat", domain=desk())
    monkeypatch.setattr("sandtable_engine.trial.prompts._AGENT_ROLE", "As a later release has it.")
    run_shop(cli, "-t", "first", "-k", "2", "--resume", agent="chat", domain=desk())
    sent = [asked.system for asked in fake.requests]
    assert sent[0] != sent[-1]
    assert [shown(cli, "--trial", number)["agent"]["system"] for number in (1, 2)] == [sent[0], sent[-1]]


def test_merged_shards_have_the_prompts_of_the_whole_run(cli):
    whole = run_shop(cli, domain=desk()).results
    for number in (1, 2):
        cli("run", "shop", "-a", "noop", "-u", "scripted", "--shard", f"{number}/2", "-o", f"part{number}")
    cli("merge", "part2", "part1", "-o", "merged")
    assert json.loads(Path("merged/results.json").read_text())["prompts"] == whole["prompts"]


@given(st.lists(st.text("ab\n")))
def test_any_prompts_come_back_as_they_went_in(texts):
    table = PromptTable(Prompts())
    places = [table.spans_of(text) for text in texts]
    assert [table.prompts().text(spans) for spans in places] == texts
