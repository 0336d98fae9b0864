"""A user's own functions and SQLite file, through each command."""

import json
import shutil
import sqlite3
import sys
import urllib.request
from contextlib import closing, suppress

import pytest

from sandtable_adapters.server import Service
from sandtable_engine import run
from sandtable_spec.domain import load_domain
from sandtable_spec.results import read_results
from support.backends import calling, card_desk

AGENT = """
class Agent:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        customer, dob, zip = message.split()
        if self.trial.call("verify_identity", customer_id=customer, dob=dob, zip=zip).result["verified"]:
            self.trial.call("block_card", card_id="K7", reason="lost")
        return "Is there anything else?"
"""


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # an agent adds this folder, whose `acme` would hide a later one
    (tmp_path / "agent.py").write_text(AGENT)
    return card_desk(tmp_path / "desk")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_domain_with_no_tools_and_no_world_runs_and_leaves_the_seed_alone(cli, desk):
    seed = (desk / "seed.db").read_bytes()
    done = cli("run", desk, "--agent", "agent.py", "--user", "scripted", "-k", 8, "-c", 16, "-o", "out")
    assert done.code == 0, done.err
    results = read_results("out")
    assert [trial.passed for task in results.tasks for trial in task.trials] == [True] * 16
    (change,) = results.tasks[0].trials[7].changes
    assert (change.key, change.before["status"], change.after["status"]) == ("K7", "active", "lost")
    assert (desk / "seed.db").read_bytes() == seed


@pytest.mark.slow
def test_breaking_the_real_tool_fails_the_suite(cli, desk):
    arguments = ("run", desk, "--agent", "agent.py", "--user", "scripted", "--fail-under", 100)
    assert cli(*arguments).code == 0
    edit(desk / "acme/tools.py", '"verified": n >= 2', '"verified": n >= 0')
    done = cli(*arguments)
    assert done.code == 1
    assert "impostor" in done.out


def test_validate_runs_none_of_the_code(cli, desk):
    (desk / "acme/__init__.py").write_text("open('ran', 'w')")
    done = cli("validate", desk)
    assert done.code == 0, done.err
    assert not (desk.parent / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("then: block_card", "then: block_crad", 9, 'Did you mean "block_card"?'),
        ("table: txns", "table: txn", 12, 'Did you mean "txns"?'),
        ("key_arg: txn_id", "key_arg: tx_id", 12, 'Did you mean "txn_id"?'),
        ("{ status: lost }", "{ state: lost }", 20, "no such column"),
        ("tools:ALL", "tools:AL", 4, 'Did you mean "ALL"?'),
        ("acme.tools", "acne.tools", 4, 'no module "acne"'),
        ("./seed.db", "./sed.db", 5, "does not exist"),
        ("./seed.db", "./policy.md", 5, "cannot be read as a SQLite database"),
    ],
)
def test_a_name_that_the_back_end_lacks_stops_the_run_at_its_line(cli, desk, old, new, line, words):
    edit(desk / "sandtable.yaml", old, new)
    done = cli("run", desk, "--agent", "reference", "--user", "scripted", "-o", "out")
    assert done.code == 2
    assert f"sandtable.yaml:{line}:" in done.err
    assert words in done.err
    assert not (desk.parent / "out").exists()


def test_code_that_does_not_read_the_variable_is_kept_from_its_own_database(desk, monkeypatch):
    monkeypatch.chdir(desk)
    shutil.copy("seed.db", "acme.db")
    edit(desk / "sandtable.yaml", "env: ACME_DB", "env: ACME_DATABASE")
    trial = run(desk, calling(("block_card", {"card_id": "K7", "reason": "lost"})), save=False).tasks[1].trials[0]
    assert "opens acme.db, and not the trial's own database" in trial.error
    assert (desk / "acme.db").read_bytes() == (desk / "seed.db").read_bytes()


def test_regrade_needs_neither_the_code_nor_the_seed(cli, desk):
    cli("run", desk, "--agent", "agent.py", "--user", "scripted", "-o", "out")
    shutil.rmtree(desk / "acme")
    (desk / "seed.db").unlink()
    edit(desk / "sandtable.yaml", "{ status: lost }", "{ status: stolen }")
    done = cli("regrade", "out", "-d", desk, "-o", "again")
    assert "Traceback" not in done.err
    assert [task.trials[0].outcome for task in read_results("again").tasks] == ["failed", "passed"]


def test_only_named_tables_are_stored_and_a_new_rule_reads_the_seed_again(cli, desk):
    cli("run", desk, "--agent", "agent.py", "--user", "scripted", "-o", "out")
    tables = read_results("out").backend.tables
    assert {name for name, table in tables.items() if table.rows} == {"cards", "txns"}
    shutil.rmtree(desk / "acme")
    rule = "{ tool: verify_identity, table: customers, key_arg: customer_id, where: { lang: de } }"
    edit(desk / "sandtable.yaml", "invariants:\n", f"invariants:\n  - {{ id: de, description: x, require: {rule} }}\n")
    cli("regrade", "out", "-d", desk, "-o", "again")
    assert [task.trials[0].outcome for task in read_results("again").tasks] == ["failed", "failed"]
    with closing(sqlite3.connect(desk / "seed.db")) as seed, seed:
        seed.execute("update customers set lang = 'de'")
    assert "the seed has changed since" in cli("regrade", "out", "-d", desk, "-o", "third").err


@pytest.mark.slow
@pytest.mark.parametrize(("changed", "words"), [("code", "what a tool does changed"), ("seed", "seed rows changed")])
def test_a_resume_notices_a_change_to_the_back_end(cli, desk, changed, words):
    arguments = ("run", desk, "--agent", "agent.py", "--user", "scripted", "-o", "out")
    cli(*arguments)
    assert cli(*arguments, "-k", 2, "--resume").code == 0
    if changed == "code":
        edit(desk / "acme/db.py", "acme.db", "other.db")
    else:
        with closing(sqlite3.connect(desk / "seed.db")) as seed, seed:
            seed.execute("update customers set name = 'Sam' where id = 'C1'")
    done = cli(*arguments, "-k", 3, "--resume")
    assert done.code == 2
    assert words in done.err


@pytest.mark.slow
def test_shards_merge_into_a_run_that_can_be_regraded(cli, desk):
    for shard in (1, 2):
        cli("run", desk, "--agent", "agent.py", "--user", "scripted", "--shard", f"{shard}/2", "-o", f"s{shard}")
    assert cli("merge", "s1", "s2", "-o", "all").code == 0
    shutil.rmtree(desk / "acme")
    assert cli("regrade", "all", "-d", desk).code == 0


@pytest.mark.slow
def test_lint_and_mutate_play_the_real_tools(cli, desk):
    linted = cli("lint", desk, "--json")
    assert linted.code == 0, linted.out
    mutated = cli("mutate", desk, "--json")
    assert "Traceback" not in mutated.err
    assert mutated.json["caught"] > 0
    edit(desk / "acme/tools.py", "update cards set status=?", "update cards set last4=?")
    assert cli("lint", desk).code == 1


@pytest.mark.slow
@pytest.mark.parametrize(("result", "outcome"), [("__import__('uuid').uuid4().hex", "passed"), ("1 / 0", "skipped")])
def test_a_served_session_is_graded_on_the_results_that_it_had(desk, tmp_path, result, outcome):
    edit(desk / "acme/tools.py", '{"blocked": True}', result)

    def post(url, body):
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    with Service(load_domain(desk), tmp_path / "out", port=0) as service:
        session = post(f"{service.url}/sessions", {"task": "lost-card"})
        post(f"{session['url']}/tools/verify_identity", {"customer_id": "C7", "dob": "1980-03-07", "zip": "02107"})
        with suppress(urllib.error.HTTPError):
            post(f"{session['url']}/tools/block_card", {"card_id": "K7", "reason": "lost"})
        lines = [{"role": "user", "text": "I lost my card."}, {"role": "agent", "text": "It is blocked."}]
        post(f"{service.url}/sessions/{session['url'].rpartition('/')[2]}/end", {"transcript": lines})
    assert service.results.tasks[0].trials[0].outcome == outcome


def test_a_log_is_graded_against_the_back_ends_tools(cli, desk):
    call = {"id": "1", "type": "function", "function": {"name": "block_card", "arguments": '{"card_id": "K7"}'}}
    messages = [
        {"role": "user", "content": "Block it."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "{}"},
    ]
    (desk / "log.json").write_text(json.dumps({"messages": messages}))
    cli("grade", desk / "log.json", "-d", desk, "-o", "out")
    assert [each.invariant for each in read_results("out").tasks[0].trials[0].violations] == ["verified-first"]


def test_a_url_in_the_wrong_place_is_shown_without_its_password(cli, desk):
    edit(desk / "sandtable.yaml", "{ seed: ./seed.db, env: ACME_DB }", "postgresql://me:hunter22@localhost/seed")
    assert '"postgresql://me@localhost/seed"' in cli("validate", desk).err


@pytest.mark.slow
def test_the_pytest_plugin_plays_its_tasks(pytester, desk):
    pytester.makepyfile(f"""
        import pytest

        @pytest.mark.sandtable({str(desk)!r})
        def test_desk(rehearse):
            rehearse("reference")
    """)
    pytester.runpytest_inprocess().assert_outcomes(passed=2)
