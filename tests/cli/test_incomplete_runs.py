"""What the commands claim of a run with missing trials, or of one in which the agent called no tool."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sandtable_engine import check_gates, load_run
from sandtable_spec.results import read_results
from support.locker_desk import ALL_PASS, FAILS_THEN_RAISES, STOPS_EARLY, play_lockers, write_lockers

# Release 0.1.0 wrote these.
OLD_RUN = Path(__file__).parents[1] / "formats/release-0.1.0-incomplete"
PLAY = play_lockers(".")
OWN_TOOLS = play_lockers(".", "own_tools.py")
CI_FILES = ["--junit", "junit.xml", "--markdown", "summary.md"]


def squeezed(text):
    return " ".join(text.split())


def gates_of(finished):
    return {gate["kind"]: gate for gate in finished.json["gates"]}


def junit_properties():
    return {item.get("name"): item.get("value") for item in ElementTree.parse("junit.xml").iter("property")}


def test_a_task_that_failed_counts_though_its_last_trial_was_skipped(cli):
    write_lockers(".", FAILS_THEN_RAISES)
    finished = cli(*PLAY, "-o", "run", "--floor", "vault=100", "--fail-under", 90, *CI_FILES)
    score = "40.0% (on 5 of 5 tasks; will end at 40.0%)"
    assert finished.code == 2
    assert "pass^1 40.0% on 5 of 5 tasks; could still be 40.0% to 55.0%" in squeezed(finished.out)
    assert f"✗ pass^4 is {score}, which cannot reach --fail-under 90%" in finished.out
    assert "✗ pass^4 of tag vault is 0.0% (on 3 of 3 tasks; will end at 0.0%)" in finished.out
    assert score in Path("summary.md").read_text().splitlines()[0]
    assert junit_properties()["pass^4"] == score
    results = load_run("run")
    assert results.pass_hat == {"1": 0.4, "2": 0.4, "3": 0.4, "4": 0.4}
    assert results.pass_at["4"] == 0.4
    assert (results.bounds.low, results.bounds.high, results.bounds.tasks) == (0.4, 0.4, 5)


def test_no_floor_is_held_and_only_graded_tasks_are_counted_when_a_run_stops_early(cli):
    write_lockers(".", STOPS_EARLY)
    finished = cli(*PLAY, "-o", "run", "--floor", "lobby=30", "--fail-under", 50, "--json", *CI_FILES)
    assert finished.json["passHatBounds"]["4"] == {"low": 0.2, "high": 1, "tasks": 1, "of": 5}
    assert {tag["tag"]: tag["tasks"] for tag in finished.json["byTag"]} == {"lobby": 2, "vault": 0}
    gates = gates_of(finished)
    assert not any(gate["passed"] for gate in gates.values())
    assert [gates[kind]["outlook"] for kind in ("critical", "fail_under", "floor")] == ["open", "open", "will_pass"]
    assert "0 of 2 passed every trial" in gates["critical"]["detail"]
    assert junit_properties()["gate.floor"].startswith("not settled")
    assert "| c1 critical |  | not played |" in Path("summary.md").read_text()
    assert "(on 1 of 5 tasks; could still be 20.0% to 100.0%) →" in cli("regrade", "run", "-d", ".").out


def test_a_shard_is_scored_as_part_of_the_whole_and_leaves_its_gates_to_the_merge(cli):
    write_lockers(".", ALL_PASS)
    for number in (1, 2):
        finished = cli(*PLAY, "-o", f"part{number}", "--shard", f"{number}/2", "--floor", "vault=100", "--json")
        assert finished.code == 0
        assert finished.json["passHatBounds"]["4"] == {"low": 0.5, "high": 1, "tasks": 2, "of": 4}
        assert not finished.json["floors"][0]["passed"]
    merged = cli("merge", "part1", "part2", "-o", "all", "--fail-under", 100)
    assert merged.code == 0
    assert "✓ pass^4 of tag vault is 100.0%, which meets" in merged.out
    assert load_run("all").bounds is None
    assert cli("compare", "all", "part1", "--fail-on-regression").code == 2


def test_a_shard_that_is_under_the_mark_by_itself_still_fails(cli):
    write_lockers(".", {"a": "F", "b": "P", "d": "P", "e": "P"})
    assert cli(*PLAY, "--shard", "1/2", "--fail-under", 70).code == 1


def test_a_comparison_counts_what_was_graded_and_clears_no_incomplete_run(cli):
    write_lockers(".", STOPS_EARLY)
    cli(*PLAY, "-a", "reference", "-o", "before")
    finished = cli(*PLAY, "-o", "after", "--baseline", "before", "--fail-on-regression")
    assert "no regression" not in finished.out
    compared = cli("compare", "before", "after", "--fail-on-regression")
    assert compared.code == 2
    assert "Tasks: 4 not graded, 1 same" in compared.out
    assert "pass^4 100.0% → 100.0% over 1 of 5 common tasks" in compared.out
    assert "this run could still be 20.0% to 100.0%" in compared.out
    assert "leaving out 3 tasks that the baseline" in cli("compare", "after", "before", "--fail-on-regression").out


def test_a_comparison_counts_the_failures_of_a_task_with_a_skipped_trial(cli):
    write_lockers(".", FAILS_THEN_RAISES)
    cli(*PLAY, "-a", "reference", "-o", "before")
    cli(*PLAY, "-o", "after")
    compared = cli("compare", "before", "after", "--fail-on-regression", "--json")
    assert compared.code == 2  # the missing trial could still pass, and then the task would not gate
    assert [(score["k"], score["after"]) for score in compared.json["scores"]] == [(1, 0.4), (4, 0.4)]


@pytest.mark.parametrize("read", [read_results, load_run])
def test_an_incomplete_run_of_the_first_release_loses_its_flattering_score(read):
    stored = json.loads((OLD_RUN / "skipped.json").read_bytes())
    assert (stored["passHat"]["4"], stored["floors"][0]["passed"], stored["baseline"]["scores"][1]["after"]) == (
        1,
        True,
        1,
    )
    results = read(OLD_RUN / "skipped.json")
    assert (results.score, results.floors[0].passed, results.baseline.scores[1].after) == (0.4, False, 0.4)
    assert len(list(results.trials())) == 20


@pytest.mark.parametrize("k", [0, 10**15])
def test_a_stored_comparison_with_an_impossible_k_is_named_as_damaged(cli, k):
    stored = json.loads((OLD_RUN / "skipped.json").read_bytes())
    stored["baseline"]["current"]["k"] = k
    Path("results.json").write_text(json.dumps(stored))
    assert f"damaged: k is {k} in the comparison" in cli("report", "results.json").err


def test_a_shard_of_the_first_release_claims_nothing_of_the_whole():
    results = load_run(OLD_RUN / "shard.json")
    assert (results.bounds.low, results.bounds.high, results.bounds.of) == (0, 1, None)
    assert check_gates(results).exit_code == 0


@pytest.mark.parametrize(
    ("conduct", "flags"),
    [
        pytest.param({"a": "P"}, ["--fail-under", 0], id="fail-under"),
        pytest.param({"a": "P"}, ["--floor", "lobby=50"], id="floor"),
        pytest.param({"c1": "P"}, [], id="critical"),
        pytest.param(ALL_PASS, ["--shard", "2/2"], id="critical-in-a-shard"),
    ],
)
def test_an_agent_that_calls_no_tool_meets_no_gate_unless_it_is_noop(cli, conduct, flags):
    write_lockers(".", conduct)
    finished = cli(*OWN_TOOLS, *flags, *CI_FILES)
    assert finished.code == 1
    assert "No tool was called" in finished.out.strip().splitlines()[0]
    assert "No tool was called" in Path("summary.md").read_text().splitlines()[0]
    assert next(iter(junit_properties())) == "warning"
    noop = cli(*PLAY, "-a", "noop", *flags, "--json")
    assert (noop.code, noop.json["noToolCalled"]) == (0, True)


def test_calling_no_tool_is_right_where_the_references_call_none(cli):
    write_lockers(".", ALL_PASS, reference="[]")
    finished = cli(*OWN_TOOLS, "--fail-under", 100, "-o", "run")
    assert finished.code == 0
    assert "No tool" not in finished.out
    write_lockers(".", ALL_PASS)
    assert "No tool was called" in cli("regrade", "run", "-d", ".").out


def test_an_agent_that_calls_no_tool_does_not_top_the_leaderboard(cli):
    write_lockers(".", {"c1": "P", "a": "F"})
    Path("models.yaml").write_text("models: [{label: own, agent: own_tools.py}, {label: fair, agent: agent.py}]")
    finished = cli("leaderboard", ".", "-m", "models.yaml", "-u", "scripted", "-k", 1, "-o", "board")
    ranks = {row["label"]: row["rank"] for row in json.loads(Path("board/leaderboard.json").read_bytes())["rows"]}
    assert ranks["fair"] < ranks["own"]
    for shown in (finished.out, Path("board/LEADERBOARD.md").read_text(), Path("board/leaderboard.html").read_text()):
        assert "✗ no tool called" in shown
        assert "No tool was called by own" in shown


def test_under_pytest_a_critical_task_is_not_passed_by_calling_no_tool(pytester):
    write_lockers(pytester.path, {"c1": "P", "a": "P"})
    pytester.makepyfile(
        """
        import pytest

        @pytest.mark.sandtable(".")
        def test_lockers(rehearse):
            rehearse("own_tools.py")
        """
    )
    finished = pytester.runpytest("-W", "default")
    finished.assert_outcomes(passed=1, failed=1)
    finished.stdout.fnmatch_lines(["*as the agent called no tool*", '*No tool was called in "a"*'])
