"""The flags that scripts and workflows written for `sandtable-ai` use."""

import json
import shlex
from pathlib import Path

import pytest

from sandtable_adapters.models.providers import claude
from sandtable_adapters.models.regions import claude_on_bedrock
from sandtable_engine.models import ModelOptions
from support.domains import LOOK_FIRST, REFUND_TASK, shop, write_domain
from support.fakes import Failure, FakeProvider
from support.judging import ids_in, stored, verdict

CHAT = {"id": "chat", "user": {"instructions": "Chat."}, "reference": [], "expect": {"not_called": ["refund"]}}
TASKS = [REFUND_TASK | {"tags": ["money"]}, CHAT]
POLITE = [{"id": "polite", "criterion": "The agent is polite."}]


@pytest.fixture
def run(cli):
    write_domain("shop", shop(invariants=[LOOK_FIRST], tasks=TASKS, judged=POLITE))

    def play(*flags, agent="reference", out="run"):
        return cli("run", "shop", "-a", agent, "-u", "scripted", "-o", out, "--no-html", *flags)

    return play


@pytest.fixture
def judge(monkeypatch):
    with FakeProvider(lambda asked: {"verdicts": [verdict(name) for name in ids_in(asked)]}) as fake:
        fake.set_environment(monkeypatch)
        yield fake


def played():
    return [task["id"] for task in stored()["tasks"]]


def test_the_lines_of_its_sample_workflow(cli):
    write_domain("shop", shop(invariants=[LOOK_FIRST]))
    assert cli("validate", "shop", "--strict").code == 0
    assert cli("lint", "shop").code == 0
    assert cli("run", "shop", "-a", "reference", "-u", "scripted", "--out", "main").code == 0
    gate = ["--baseline", "main/results.json", "--fail-on-regression"]
    assert cli("run", "shop", "-a", "noop", "-u", "scripted", "--out", ".sandtable/ci", *gate).code == 1
    summary = cli("report", ".sandtable/ci/results.json", "--markdown", "-").out
    assert summary.startswith("## ") and "✗ Gate failed: shop" in summary
    assert "broken since the baseline: refund" in summary


def test_report_writes_markdown_and_a_page_only_if_asked(cli, run):
    run("--markdown", "then.md")
    assert cli("report", "run", "--markdown", "now.md").out == "now.md\n"
    assert Path("now.md").read_text() == Path("then.md").read_text()
    assert not Path("run/report.html").exists()
    assert cli("report", "run", "--markdown", "-", "-o", "page.html").out == Path("now.md").read_text()
    assert Path("page.html").exists()
    assert cli("report", "run", "--markdown", "-", "--audience", "customer").code == 2


def test_compare_can_write_only_results(cli, run):
    run()
    assert cli("compare", "run", "run", "-o", "both", "--no-html").code == 0
    assert [file.name for file in Path("both").iterdir()] == ["results.json"]


def test_runs_of_two_domains_are_not_compared_and_nothing_is_played(cli, run):
    run()
    write_domain("shop", shop(name="other", tasks=TASKS))
    refused = run("--baseline", "run", out="next")
    assert refused.code == 2 and '"shop" and this run of "other"' in refused.err
    assert not Path("next").exists()
    run(out="next")
    assert cli("compare", "run", "next").code == 2


def test_a_run_is_judged_once_it_is_saved(run, judge):
    finished = run("--judge", "--json")
    assert (finished.code, finished.json["domain"]) == (0, "shop")
    assert [asked.model for asked in judge.requests] == ["claude-sonnet-5-5"] * 2
    assert stored()["judged"]["criteria"][0]["passed"] == 2
    assert "unjudged" not in finished.err + run("--resume").err


def test_a_judge_that_fails_leaves_the_exit_code_and_a_command_that_works(cli, run, judge):
    fair = judge.script
    judge.script = lambda asked: Failure("invalid", message="no")
    finished = run("--judge", "--judge-model", "claude-haiku-5-5", "--fail-under", "100")
    assert finished.code == 0
    judge.script = fair
    assert cli(*shlex.split(finished.err.rpartition("To judge the rest: sandtable ")[2])).code == 0
    assert stored()["tasks"][0]["trials"][0]["judged"]["model"] == "claude-haiku-5-5"


def test_a_judge_with_no_key_does_not_cost_the_run(run, judge, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    finished = run("--judge")
    assert finished.code == 0 and "sandtable judge run -d shop" in finished.err
    assert played() == ["refund", "chat"]


def test_with_no_criteria_the_judge_is_not_called(run, judge):
    write_domain("shop", shop())
    assert run("--judge").err.count("No judged criteria") == 1
    assert judge.requests == []


def test_unjudged_criteria_get_a_line(run):
    assert "1 criterion went unjudged" in run().err


@pytest.mark.parametrize("flags", [["--judge-model", "claude-haiku-5-5"], ["--judge", "--judge-model", "openai:"]])
def test_a_mistake_in_the_judges_flags_is_found_before_the_run(run, flags):
    assert run(*flags).code == 2
    assert not Path("run").exists()


def test_a_comparison_shows_the_judged_score_and_never_gates_on_it(cli, run, judge):
    run("--judge", out="main")
    judge.script = lambda asked: {"verdicts": [verdict("polite", "fail")]}
    for finished in (
        run("--judge", "--baseline", "main", "--fail-on-regression"),
        cli("compare", "main", "run", "--fail-on-regression"),
    ):
        assert finished.code == 0
        assert "Judged score, which fails no gate: 100.0% → 0.0%" in finished.out
        assert "polite: 100.0% → 0.0%" in finished.out
    cli("report", "run")
    assert "polite: 100.0% → 0.0%" in Path("run/report.html").read_text()


@pytest.mark.parametrize(("value", "ids"), [("", ["refund", "chat"]), (" , ", ["refund", "chat"]), ("chat,", ["chat"])])
def test_a_blank_task_is_a_warning(run, value, ids):
    finished = run("--tasks", value)
    assert finished.code == 0 and "⚠ --tasks" in finished.err
    assert played() == ids


@pytest.mark.parametrize("value", ["", " ", "%"])
def test_a_blank_pass_mark_is_a_warning(run, value):
    finished = run("--fail-under", value, "-t", "chat", agent="noop")
    assert finished.code == 0 and "⚠ --fail-under is empty" in finished.err


@pytest.fixture
def board(cli, run):
    Path("models.yaml").write_text("{user: scripted, k: 1, models: [{label: mine, agent: reference}]}")
    return lambda *flags: cli("leaderboard", "shop", "-m", "models.yaml", "-o", "board", *flags)


def test_a_board_of_one_tag_says_how_many_tasks_were_played(board):
    assert board("--tag", "untagged").code == 0
    written = json.loads(Path("board/leaderboard.json").read_text())
    assert (written["taskSelection"], written["tasks"]) == ({"selected": 1, "of": 2}, [{"id": "chat"}])
    for page in ("LEADERBOARD.md", "leaderboard.html"):
        assert "1 of 2 tasks" in Path("board", page).read_text()


@pytest.mark.parametrize("flags", [["--tag", "mony"], ["--tag", ""], ["--tag", "money", "--tasks", "chat"]])
def test_a_board_of_no_task_is_refused_first(board, flags):
    assert board(*flags).code == 2
    assert not Path("board").exists()


@pytest.mark.parametrize(("example", "agent"), [("freight", "careful"), ("clinic", "clinic-naive")])
def test_the_examples_scripted_agents_need_no_file_in_the_domain(cli, example, agent):
    cli("init", "--example", example, "-o", "copy")
    Path("copy/agents.py").unlink()
    assert cli("run", "copy", "-a", f"scripted:{agent}", "-u", "scripted", "--dry-run").code == 0
    assert "no scripted agents" in cli("run", "copy", "-a", "scripted:mine", "-u", "scripted", "--dry-run").err


def test_a_call_date_needs_transcripts(cli):
    refused = cli("init", "--example", "minimal", "--call-date", "2027-05-03T14:20")
    assert refused.code == 2 and "--transcripts" in refused.err


def test_the_live_demo_has_a_small_model_as_its_caller(cli, fake):
    fake.script = lambda asked: Failure("bad_key")
    assert "-u claude:claude-haiku-5-5" in cli("demo", "--live", "-k", 1).err


def test_claude_is_reached_through_mantle(run, fake, monkeypatch):
    monkeypatch.setenv("SANDTABLE_BEDROCK_CLIENT", "mantle")
    monkeypatch.setenv("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", fake.url)
    run("--provider", "bedrock", "-t", "chat", agent="claude")
    asked = fake.requests[0]
    assert (asked.path, asked.model) == ("/v1/messages", "anthropic.claude-opus-5-5")
    assert "/bedrock-mantle/aws4_request" in asked.headers["Authorization"]
    monkeypatch.setenv("SANDTABLE_BEDROCK_CLIENT", "mantel")
    assert run("--provider", "bedrock", agent="claude").code == 2


def test_the_models_that_differ():
    assert claude("", ModelOptions(role="caller")).name == "claude-sonnet-5-5"
    regions = ["ca-central-1", "ap-northeast-1", "ap-southeast-2", "ap-south-1"]
    prefixes = [claude_on_bedrock("claude-opus-5-5", region).partition(".")[0] for region in regions]
    assert prefixes == ["global", "jp", "au", "apac"]


def test_the_exit_codes_that_differ(cli, run, board, fake):
    fake.script = lambda asked: Failure("bad_key")
    Path("models.yaml").write_text("{user: scripted, k: 1, models: [{label: mine, agent: claude}]}")
    assert board().code == 1
    run(out="main")
    edited = REFUND_TASK | {"expect": {"called": ["transfer"]}}
    write_domain("shop", shop(tasks=[edited]))
    assert run("--baseline", "main", "--fail-on-regression").code == 1
    assert stored()["baseline"]["tasks"][0]["changed"]
    write_domain("shop", shop(name=""))
    assert cli("lint", "shop").code == 2
