import sys

import pytest

from sandtable_engine.runs import load_run
from support.fakes import FakeProvider
from support.frameworks import CAREFUL, Project, forget


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with FakeProvider(CAREFUL) as provider:
        provider.set_environment(monkeypatch)
        yield provider


@pytest.fixture
def project(framework, fake, tmp_path):
    """Whatever else a test shows, none of the user's tools may have run."""
    forget("desk")
    made = Project(tmp_path / "project", framework)
    yield made
    forget("desk")
    assert not (made.folder / "desk/ran-for-real").exists()


@pytest.fixture
def rehearse_it(cli, project):
    def play(*flags, agent="desk.app:agent"):
        return cli("run", project.folder, "-a", agent, "-u", "scripted", "-o", "out", "--no-html", *flags)

    return play


@pytest.fixture
def trial_of(rehearse_it):
    def play(*flags, **agent):
        done = rehearse_it(*flags, **agent)
        trials = list(load_run("out").trials()) if "cannot start" not in done.err else []
        assert len(trials) == 1, done.out + done.err
        return trials[0]

    return play
