"""`init --tools module:name`, and a back end on Dask workers."""

import pytest

from sandtable_engine import load_run
from sandtable_spec.domain import load_domain
from support.backends import card_desk, shop
from support.cluster import dask_cluster


@pytest.fixture
def project(tmp_path):
    (card_desk(tmp_path) / "sandtable.yaml").unlink()
    return tmp_path


@pytest.mark.slow
def test_init_writes_a_domain_that_runs_once_it_has_a_task(cli, project):
    done = cli("init", "--tools", "acme.tools:ALL")
    assert "6 tables, 180 rows, 8 tools" in done.out
    assert "run for real" in done.out
    backend = load_domain("sandtable").backend
    assert (backend.tools, backend.database.seed, backend.database.env) == ("acme.tools:ALL", "../seed.db", "ACME_DB")
    with (project / "sandtable/sandtable.yaml").open("a") as file:
        file.write("""
tasks:
  - id: complaint
    user: { instructions: Complain. }
    reference: [{ tool: escalate, args: { summary: Upset } }]
    expect: { state: [{ table: escalations, where: { summary: Upset } }] }
""")
    assert cli("run", "sandtable", "--agent", "reference", "--user", "scripted", "--fail-under", 100).code == 0
    assert not (project / "acme.db").exists()


def test_with_no_seed_the_draft_cannot_run_on_the_real_database(cli, project):
    (project / "seed.db").unlink()
    assert "Set backend.database.seed" in cli("init", "--tools", "acme.tools").out
    assert "does not exist" in cli("lint", "sandtable").err


def test_init_writes_nothing_for_a_name_that_is_not_there(cli, project):
    done = cli("init", "--tools", "acme.tools:AL")
    assert (done.code, 'Did you mean "ALL"?' in done.err) == (2, True)
    assert not (project / "sandtable").exists()


def test_a_doubt_that_shows_only_once_the_back_end_is_open_is_printed(cli, tmp_path):
    rule = {"id": "no", "description": "No.", "never": {"tool": "pay", "when": {"how": "csh"}}}
    shop(tmp_path, "from typing import Literal\ndef pay(how: Literal['cash', 'card']): ...", invariants=[rule])
    assert 'Did you mean "cash"?' in cli("run", tmp_path, "--agent", "noop", "--user", "scripted").err


@pytest.mark.slow
def test_workers_are_sent_the_modules_and_the_seed_or_find_them_in_place(cli, tmp_path):
    card_desk(tmp_path)
    (tmp_path / "rehearsal").mkdir()
    text = (tmp_path / "sandtable.yaml").read_text()
    (tmp_path / "rehearsal/sandtable.yaml").write_text(text.replace(" ./", " ../"))
    code = (
        "import pathlib\nPRICE = pathlib.Path(__file__).with_name('price.txt').read_text()\ndef price(): return PRICE"
    )
    shop(tmp_path / "shop", code, task={"reference": [{"tool": "price"}], "expect": {"called": ["price"]}})
    (tmp_path / "shop/price.txt").write_text("4")
    with dask_cluster(tmp_path / "home", workers=1) as (address, _):
        for domain in ("rehearsal", "shop"):
            done = cli("run", domain, "-a", "reference", "-u", "scripted", "-k", 3, "--scheduler", address, "-o", "out")
            assert done.code == 0, done.err
            assert all(trial.passed for trial in load_run("out").trials())
