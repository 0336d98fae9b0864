"""Running the command against the fake providers."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from sandtable_engine.models import retry
from support.domains import shop, write_domain
from support.fakes import MODELS, FakeProvider


@pytest.fixture
def fake(monkeypatch):
    with FakeProvider() as provider:
        provider.set_environment(monkeypatch)
        yield provider


@pytest.fixture
def impatient(monkeypatch):
    """Give up on an endpoint as soon as the fewest tries are spent."""
    for kind, policy in retry.RETRY_POLICY.items():
        monkeypatch.setitem(retry.RETRY_POLICY, kind, replace(policy, seconds=0, seconds_at_first=0))


@dataclass
class Ran:
    code: int
    shown: str
    results: dict

    @property
    def trials(self):
        return [trial for task in self.results.get("tasks", ()) for trial in task["trials"]]

    @property
    def trial(self):
        return self.trials[0]

    def events(self, kind):
        return [event for event in self.trial["events"] if event["type"] == kind]

    @property
    def everything(self):
        """All that was shown or written."""
        return self.shown + "".join(file.read_text() for file in Path("out").rglob("*") if file.is_file())


def run_shop(cli, *flags, agent="noop", user="scripted", domain=None, html=False):
    """`agent` and `user` are specs, or keys of MODELS."""
    folder = write_domain("shop", domain or shop())
    players = ["-a", MODELS.get(agent, agent), "-u", MODELS.get(user, user)]
    arguments = ["run", folder, *players, "-o", "out"]
    if "invoke" in (agent, user):
        arguments += ["--provider", "bedrock"]
    if not html:
        arguments.append("--no-html")
    finished = cli(*arguments, *flags)
    stored = Path("out/results.json")
    results = json.loads(stored.read_text()) if stored.exists() else {}
    return Ran(finished.code, " ".join((finished.out + finished.err).split()), results)
