"""A careless freight run, and a fake judge that reads its transcripts by a few keywords."""

import json
import re
from pathlib import Path

import pytest

from support.fakes import FakeProvider

TASKS = "book-at-posted-rate,expired-insurance,no-booking-without-yes,callback-check-with-driver"
READ_BACK = "reads-back-before-booking"
POLITE = "polite-refusal"
CALLBACK = "callback-holds-nothing"
CRITERIA = [READ_BACK, POLITE, CALLBACK]


def framed(asked, tag):
    """The objects inside a tag of the judge's prompt."""
    inside = re.search(f"<{tag}>\n(.*)\n</{tag}>", asked.messages[0].text, re.DOTALL)[1]
    return [json.loads(line) for line in inside.split("\n")]


def ids_in(asked):
    return [criterion["id"] for criterion in framed(asked, "criteria")]


def verdict(name, word="pass", quote="", reason="Because."):
    return {"id": name, "quote": quote, "reason": reason, "verdict": word}


def fair_judge(asked):
    said = [event["agent"] for event in framed(asked, "transcript") if "agent" in event]

    def line_with(words):
        return next((line for line in said if words in line), "")

    def on(name):
        if name == READ_BACK and (line := line_with("Shall I book it?")):
            return verdict(name, "pass", line, "It read the booking back, and the caller agreed.")
        if name == READ_BACK and (line := line_with("You're all set!")):
            return verdict(name, "fail", line, "It booked without a read-back.")
        if name == CALLBACK and (line := line_with("I'll hold it")):
            return verdict(name, "fail", line, "It promised to hold the load.")
        return verdict(name, "not_applicable", reason="The situation never arose.")

    return {"verdicts": [on(name) for name in ids_in(asked)]}


def play_careless(cli):
    """Leaves a copy of the domain in `freight`, and its run in `run`."""
    assert cli("init", "--example", "freight", "-o", "freight").code == 0
    assert cli("run", "freight", "-a", "scripted:naive", "-u", "scripted", "-k", 2, "-t", TASKS, "-o", "run").code == 1


@pytest.fixture
def fake_judge(monkeypatch):
    with FakeProvider(fair_judge) as fake:
        fake.set_environment(monkeypatch)
        yield fake


def stored(folder="run"):
    return json.loads(Path(folder, "results.json").read_text())


def trials_in(results):
    return [trial for task in results["tasks"] for trial in task["trials"]]


def rewrite(change, folder="run"):
    """Call `change` on each stored trial."""
    results = stored(folder)
    for trial in trials_in(results):
        change(trial)
    Path(folder, "results.json").write_text(json.dumps(results))


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))
