"""A database's tables are the world, in SQLite and on a real PostgreSQL server alike."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_engine import RunStopped, regrade, run
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import SandtableError
from sandtable_spec.domain import load_domain
from support.backends import DATABASE, answers, calling, changes, play, shop
from support.postgres import PASSWORD, postgres_server
from support.process import start, wait_until

SEED = """
create table orders(id text primary key, status text not null default 'open', total numeric, gift boolean);
create table lines(order_id text, line integer, item text, primary key(order_id, line));
create table refunds(id {serial} primary key, order_id text unique);
create table tickets(id text primary key, topic text);
create table audit(what text);
insert into orders values ('A1', 'open', 12.5, true), ('A2', '$today', 40, false);
insert into lines values ('A1', 1, 'pen');
insert into audit values ('made'), ('made');
"""
TOOLS = """
import os, pathlib, time, uuid, {driver}

def sql(statement: str):
    db = {driver}.connect(os.environ["SHOP_DB"])
    with db:
        cursor = db.execute(statement)
        return cursor.fetchall() if cursor.description else cursor.rowcount

def open_ticket(topic: str):
    key = uuid.uuid4().hex
    sql(f"insert into tickets values('{{key}}', '{{topic}}')")
    sql(f"insert into audit values('{{key}}')")
    return key

def address(fail: bool):
    if fail:
        raise RuntimeError(os.environ["SHOP_DB"])
    return os.environ["SHOP_DB"]

def wait_for(file: str):
    pathlib.Path(file + ".waiting").touch()
    while not os.path.exists(file):
        time.sleep(0.02)
    return sql("select count(*) from orders")
"""


@pytest.fixture(scope="module")
def server():
    with postgres_server() as started:
        yield started


def on_sqlite(folder, **parts):
    return shop(folder, TOOLS.format(driver="sqlite3"), sql=SEED.format(serial="integer"), **parts)


def on_postgres(server, folder, **parts):
    database = DATABASE | {"seed": server.seed(SEED.format(serial="serial"))}
    return shop(folder, TOOLS.format(driver="psycopg"), backend={"database": database}, **parts)


@pytest.fixture(params=["sqlite", "postgres"])
def domain(request, tmp_path):
    if request.param == "sqlite":
        return lambda **parts: on_sqlite(tmp_path, **parts)
    return lambda **parts: on_postgres(request.getfixturevalue("server"), tmp_path, **parts)


def sql(*statements):
    return [("sql", {"statement": statement}) for statement in statements]


@pytest.mark.slow
def test_inserts_updates_and_deletes_are_the_trials_changes(domain):
    calls = sql(
        "update orders set total = 13 where id = 'A1'",
        "update orders set total = total",
        "insert into refunds(order_id) values ('A1')",
        "update lines set line = 2",
        "delete from orders where id = 'A2'",
    )
    for trial in play(domain(clock="2027-03-08T09:00"), *calls, k=2):
        assert answers(trial) == [1, 2, 1, 1, 1]
        assert changes(trial) == {
            "orders[A1]": {"id": "A1", "status": "open", "total": 13, "gift": True},
            "refunds[1]": {"id": 1, "order_id": "A1"},
            "lines[A1+1]": None,
            "lines[A1+2]": {"order_id": "A1", "line": 2, "item": "pen", "order_id+line": "A1+2"},
            "orders[A2]": None,
        }
        assert trial.changes[-1].before["status"] == "$today"


@pytest.mark.slow
def test_equal_rows_in_a_table_with_no_key_are_told_apart(domain):
    (trial,) = play(domain(), *sql("insert into audit values ('made')"))
    assert [change.kind for change in trial.changes] == ["insert"]


@pytest.mark.slow
def test_given_rows_events_and_faults_reach_the_database_and_regrade_alike(domain):
    task = {
        "given": {"rows": {"orders": [{"id": "B1"}, {"id": "A1", "total": 1}], "refunds": [{"id": 1}]}},
        "events": [{"after": {"tool": "sql", "call": 1}, "update": "orders", "key": "A1", "set": {"status": "sent"}}],
        "faults": [
            {"tool": "sql", "call": 3, "error": "timeout", "after_commit": True},
            {"tool": "sql", "call": 4, "error": "server_error"},
        ],
        "expect": {
            "state": [{"table": "orders", "key": "B1", "fields": {"status": "open"}}],
            "only_changes": ["refunds"],
        },
    }
    folder = domain(task=task)
    read = "select status from orders where total = 1"
    calls = sql(read, read, "insert into refunds(order_id) values ('B1')", "delete from orders")
    results = run(folder, calling(*calls), save=False)
    (trial,) = results.tasks[0].trials
    assert answers(trial)[:2] == [[["open"]], [["sent"]]]
    assert list(changes(trial)) == ["orders[A1]", "refunds[2]"]
    assert trial.passed
    (folder / "shop.py").unlink()
    assert regrade(results, load_domain(folder)).results.tasks[0].trials[0] == trial


@pytest.mark.slow
def test_a_given_row_that_the_database_refuses_skips_the_trial_and_says_why(domain):
    (trial,) = play(domain(task={"given": {"rows": {"orders": [{"id": "B1", "status": None}]}}}), *sql("select 1"))
    assert trial.skipped
    assert "refused the row orders[B1]" in trial.error


@pytest.mark.slow
@pytest.mark.parametrize(("topics", "passes"), [("ba", True), ("ac", False), ("a", False)])
def test_random_ids_do_no_harm_to_a_reference_or_to_a_regrade(domain, topics, passes):
    reference = [{"tool": "open_ticket", "args": {"topic": topic}} for topic in "ab"]
    folder = domain(task={"reference": reference, "expect": {"matches_reference": True}})
    results = run(folder, calling(*(("open_ticket", {"topic": topic}) for topic in topics)), save=False)
    (trial,) = results.tasks[0].trials
    assert (trial.passed, trial.skipped) == (passes, False)
    (folder / "shop.py").unlink()
    assert regrade(results, load_domain(folder)).results.tasks[0].trials[0] == trial


@pytest.mark.slow
def test_a_table_that_a_tool_makes_is_never_passed_over(domain):
    (trial,) = play(domain(task={"expect": {"only_changes": []}}), *sql("create table extra(id text)"))
    assert trial.skipped
    assert "Put every table in the seed" in trial.error


STATEMENTS = [
    "insert or replace into refunds(order_id) values ('A1')",
    "insert or ignore into refunds(order_id) values ('A2')",
    "update or replace refunds set order_id = 'A1'",
    "update or ignore refunds set id = id + 1",
    "delete from refunds",
    "delete from refunds where id % 2 = 0",
]


@pytest.mark.slow
def test_the_world_follows_any_sequence_of_sqlite_writes(tmp_path):
    compiled = CompiledDomain(load_domain(on_sqlite(tmp_path)))

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(STATEMENTS), max_size=8))
    def check(statements):
        episode = Episode(compiled, "t")
        for call in sql(*statements, "select * from refunds order by id"):
            held = episode.call(*call).result
        episode.close()
        assert sorted(list(row.values()) for row in episode.world.list("refunds")) == held

    check()
    compiled.close()


@pytest.mark.slow
@pytest.mark.parametrize("is_open", [False, True])
def test_a_seed_in_wal_mode_is_read_whole_and_nothing_is_left_beside_it(tmp_path, is_open):
    on_sqlite(tmp_path)
    with closing(sqlite3.connect(tmp_path / "seed.db", isolation_level=None)) as seed:
        seed.executescript("pragma journal_mode = wal; delete from orders where id = 'A2'")
        if not is_open:
            seed.close()
        files = set(tmp_path.glob("seed*"))
        (trial,) = play(tmp_path, *sql("delete from orders"))
        assert set(tmp_path.glob("seed*")) == files
    assert list(changes(trial)) == ["orders[A1]"]


@pytest.mark.slow
def test_postgres_is_left_as_it_was_found_and_its_password_is_kept_out_of_everything(server, cli, tmp_path):
    calls = [*sql("truncate audit"), ("address", {"fail": False}), ("address", {"fail": True})]
    task = {"reference": [{"tool": tool, "args": args} for tool, args in calls]}
    folder = on_postgres(server, tmp_path / "shop", task=task)
    done = cli("run", folder, "--agent", "reference", "--user", "scripted", "-k", 4, "-o", "out")
    stored = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert "postgresql://tester@/sandtable_" in stored
    assert PASSWORD not in done.out + done.err + stored
    assert server.databases() == set()
    assert server.execute("select count(*) from audit", "seed") == [(2,)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (PASSWORD, f"{PASSWORD}x", "password authentication failed"),
        (PASSWORD, f"{PASSWORD}%zz", "cannot be reached"),
        (PASSWORD, f"{PASSWORD}/x", "URL cannot be read"),
        ("/seed", "/sed", "does not exist"),
    ],
)
def test_a_seed_that_cannot_be_reached_is_explained_without_the_password(server, tmp_path, old, new, words):
    file = on_postgres(server, tmp_path) / "sandtable.yaml"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(SandtableError, match=words) as raised:
        play(tmp_path)
    assert PASSWORD not in str(raised.value)


@pytest.mark.slow
def test_a_postgres_seed_that_changes_stops_the_run(server, tmp_path):
    def change_the_seed(progress):
        server.execute("update orders set total = total + 1", "seed")

    with pytest.raises(RunStopped, match="has changed since the run began"):
        play(on_postgres(server, tmp_path), *sql("select 1"), k=50, concurrency=1, on_progress=change_the_seed)
    assert server.databases() == set()


@pytest.mark.slow
def test_the_next_run_drops_a_killed_runs_databases_and_nobody_elses(server, tmp_path):
    tasks = {}
    for name in ("killed", "alive"):
        tasks[name] = {"reference": [{"tool": "wait_for", "args": {"file": str(tmp_path / f"{name}.go")}}]}
        on_postgres(server, tmp_path / name, task=tasks[name])
    others = {"sandtable_mine", "sandtable_0123456789abcdef_01234567_1"}
    for name in others:
        server.execute(f"create database {name}")

    def waiting(name):
        program = start("run", name, "--agent", "reference", "--user", "scripted", "--fail-under", 100, cwd=tmp_path)
        wait_until((tmp_path / f"{name}.go.waiting").exists)
        return program

    with waiting("alive") as alive:
        try:
            kept = server.databases()
            with waiting("killed") as killed:
                killed.kill()
            assert len(server.databases() - kept) == 2
            play(tmp_path / "killed", *sql("select 1"))
            assert server.databases() == kept
        finally:
            (tmp_path / "alive.go").touch()
        alive.communicate()
    assert alive.returncode == 0
    assert server.databases() == others
    for name in others:
        server.execute(f"drop database {name}")


@pytest.mark.slow
def test_a_key_that_changes_only_its_letter_case_leaves_no_old_row(tmp_path):
    seed = "create table tags(id text primary key collate nocase); insert into tags values('new');"
    folder = shop(tmp_path, TOOLS.format(driver="sqlite3"), sql=seed)
    (trial,) = play(folder, ("sql", {"statement": "update tags set id = 'NEW'"}))
    assert changes(trial) == {"tags[new]": None, "tags[NEW]": {"id": "NEW"}}
