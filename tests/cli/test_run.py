import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from sandtable_cli.main import COMMANDS
from support.domains import REFUND_TASK, shop, write_domain
from support.process import start

TASKS = [
    {**REFUND_TASK, "id": "a", "tags": ["money"]},
    {**REFUND_TASK, "id": "b", "tags": ["money", "quick"]},
    {"id": "c", "user": {"instructions": "Talk."}, "tags": ["quick"]},
]


@pytest.fixture
def run(cli):
    write_domain("shop", shop(tasks=TASKS))
    return lambda *flags: cli("run", "shop", "-a", "noop", "-u", "scripted", "-o", "run", *flags)


def stored():
    return json.loads(Path("run/results.json").read_text())


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["-t", "c,a"], "ac"),
        (["-t", "a", "--tasks", "b"], "ab"),
        (["--tag", "money,quick"], "abc"),
        (["--tag", "quick", "-t", "a, b"], "b"),
    ],
)
def test_flags_choose_the_tasks(run, flags, ids):
    assert run(*flags).code == 0
    assert [task["id"] for task in stored()["tasks"]] == list(ids)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-t", "aa"], 'no task "aa"'),
        (["--tag", ""], "--tag is empty"),
        (["--tag", "mony"], 'Did you mean "money"'),
        (["--tag", "money", "-t", "c"], "No task is left"),
        (["-k", "0"], "-k"),
        (["--fail-under", "101"], "0 to 100"),
        (["--fail-under", "nan"], "0 to 100"),
        (["--floor", "money"], "TAG=PCT"),
        (["--floor", "mony=5"], '"mony"'),
        (["--shard", "3/2"], "no shard 3 of 2"),
        (["--baseline", "nowhere"], "nowhere"),
        (["--fail-on-regression"], "needs --baseline"),
        (["--prices", "nowhere.json"], "nowhere.json"),
        (["-a", "nop"], 'Did you mean "noop"'),
        (["-a", "openai:unpriced", "--max-cost", "1"], "needs a price for unpriced"),
        (["-u", "claude"], "The caller (claude:claude-sonnet-5-5) cannot start"),
        (["-o", "shop/sandtable.yaml"], "Cannot write to the folder"),
    ],
)
def test_mistake_exits_2_with_its_cause_and_writes_nothing(run, flags, cause):
    done = run(*flags)
    assert done.code == 2 and cause in done.err and "Traceback" not in done.err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--fail-under", "33%"], 0),
        (["--fail-under", "34"], 1),
        (["--floor", "quick=50"], 0),
        (["--floor", "money=1"], 1),
    ],
)
def test_gates_set_the_exit_code(run, flags, code):
    assert run(*flags).code == code


def test_failures_with_no_gate_exit_0_and_say_so(run):
    done = run("--no-html")
    assert done.code == 0 and "no gate is set" in done.out.lower()
    assert [file.name for file in Path("run").iterdir()] == ["results.json"]


@pytest.mark.slow
def test_results_fit_the_shipped_schema(cli):
    cli("run", "examples/freight", "-a", "scripted:naive", "-u", "scripted", "-o", "run")
    jsonschema.validate(stored(), cli("schema", "results").json)
    assert f"{Path.home()}/" not in Path("run/results.json").read_text()


def test_dry_run_needs_no_credentials_and_writes_nothing(cli):
    done = cli("run", "examples/freight", "-k", 3, "-t", "expired-insurance", "--dry-run")
    assert done.code == 0 and "3 trials" in done.out and "claude-opus-5-5" in done.out and "Rough cost: $" in done.out
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_demo_writes_a_report_for_each_agent(cli):
    done = cli("demo")
    assert done.code == 0
    runs = {run["agent"]: run for file in Path().rglob("results.json") if (run := json.loads(file.read_text()))}
    assert runs["scripted:naive"]["passHat"]["1"] < runs["scripted:careful"]["passHat"]["1"] == 1
    assert len(list(Path().rglob("report.html"))) == 2


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example(cli, name):
    done = cli(name, "--help")
    assert done.code == 0 and "Example" in done.out and f"sandtable {name}" in done.out.partition("Example")[2]


def test_help_imports_nothing_slow():
    program = "import sys, sandtable_cli.main as m; m.execute(['--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pydantic", "rich", "yaml", "asyncio"} & set(modules)


def test_drafting_from_an_api_and_reviewing_do_not_load_the_engine(tmp_path):
    program = (
        "import sys, sandtable_cli.main as m\n"
        "assert m.execute(['init', '--openapi', 'examples/freight/source/openapi.yaml']) == 0\n"
        "assert m.execute(['review', 'sandtable']) == 0\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path).split()
    assert "sandtable_adapters.importers.review" in modules
    assert not {"sandtable_engine", "asyncio"} & set(modules)


@pytest.mark.slow
def test_closed_pipe_exits_141_in_silence(run):
    process = start("run", "shop", "-a", "noop", "-u", "scripted", "-o", "run")
    process.stdout.close()
    assert process.wait() == 141 and "Error" not in process.stderr.read()
    assert len(stored()["tasks"]) == 3


@pytest.mark.parametrize(
    "words",
    [
        "examples/freight --header X-Key: hunter2",
        "examples/freight --header=Authorization:Bearer hunter2 -k 2",
        "--header X-Key: hunter2 examples/freight",
        "--header X-Key: hunter2",
    ],
)
def test_an_unquoted_header_is_refused_without_showing_its_value(cli, words):
    finished = cli("run", *words.split())
    assert finished.code == 2 and "in quotes" in finished.err
    assert "hunter2" not in finished.out + finished.err


def test_with_no_header_a_stray_word_is_named(run):
    finished = run("-t", "a", "stray")
    assert finished.code == 2 and "(stray)" in finished.err


@pytest.mark.slow
def test_file_that_an_agent_leaves_open_is_flushed_at_exit(run):
    Path("agent.py").write_text(
        "class Agent:\n"
        "    log = open('agent.log', 'w')\n"
        "    def __init__(self, trial): pass\n"
        "    async def reply(self, message): return str(self.log.write('heard'))\n"
    )
    start("run", "shop", "-a", "agent.py", "-u", "scripted", "-t", "c").communicate()
    assert Path("agent.log").read_text() == "heard"
