import subprocess
import sys

import pytest

from sandtable_spec.results import read_results
from support.bike_domain import write_bikes
from support.refund_desk import AGENTS, write_desk


@pytest.fixture
def project(pytester, monkeypatch):
    """Run a user's test file against the desk, with this plugin alone."""
    write_desk(pytester.path, ('["hard"]', '["hard"], "critical": true'))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # pytester forgets the modules that a run imports, and pydantic's do not survive a second import.
    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", lambda self: sys.modules.pop("test_it", None))

    def run(body, *flags, marker='@pytest.mark.sandtable("desk")', fixture="rehearse"):
        pytester.makepyfile(
            test_it=f"import asyncio, pytest\n{AGENTS}\n{marker}\ndef test_desk({fixture}):\n    {body}"
        )
        return pytester.runpytest("-p", "sandtable", "--strict-markers", "-v", *flags)

    return run


def test_rehearse_takes_a_caller_class(project):
    body = """class Rude:
        def speak(self, heard):
            return "Never mind. ###STOP###"
    rehearse(Careless, user=Rude)"""
    project(body).stdout.fnmatch_lines(["*caller*Never mind."])


def test_each_task_is_a_test_and_a_failure_shows_the_conversation(project):
    result = project("rehearse(Careless, k=2)")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "2 of 2 trials failed: look-first",
            "caller │ Refund C3",
            "call   │ refund *",
            "*✗ look-first: *",
            "Saved in *",
        ]
    )
    assert "test_desk[refund-a] PASSED" in result.stdout.str()


def test_a_domains_warnings_are_shown(project, pytester):
    write_bikes(pytester.mkdir("bikes"), ("{ get: bikes, key: $bike_id }", "{ respond: ok }"))
    result = project("pass", "--collect-only", marker='@pytest.mark.sandtable("bikes")')
    result.stdout.fnmatch_lines(["*UserWarning: *sandtable.yaml:*can never fire*"])


def test_a_skipped_trial_is_never_a_pass(project):
    result = project("rehearse(Crashing)")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["Not graded: 1 of 1 trials skipped: *the line dropped", "*Traceback*"])


def test_conversations_are_saved_and_a_second_run_keeps_the_first(project, pytester):
    for _ in range(2):
        project("rehearse(Careful)", "--sandtable-k=3", "-m", "sandtable_critical").assert_outcomes(
            passed=1, deselected=1
        )
    saved = [read_results(file) for file in pytester.path.glob(".sandtable/pytest/**/results.json")]
    assert [(run.tasks[0].id, run.graded) for run in saved] == [("refund-b", 3)] * 2


def test_tags_choose_tasks_and_an_async_test_gets_the_results(project, pytester):
    body = "assert asyncio.run(rehearse.arun(Careless)).tasks[0].id == rehearse.task.id"
    project(body, "--sandtable-out=kept", marker='@pytest.mark.sandtable("desk", tags="easy")').assert_outcomes(
        passed=1
    )
    assert len(list(pytester.path.glob("kept/*/results.json"))) == 1


@pytest.mark.parametrize(
    ("body", "setup", "message"),
    [
        ("pass", {}, "never played its task"),
        ("pass", {"fixture": ""}, "must take the `rehearse` fixture"),
        ("pass", {"marker": ""}, "needs @pytest.mark.sandtable"),
        ("rehearse('nonesuch')", {}, "Not graded: "),
        ("pass", {"marker": '@pytest.mark.sandtable("desk", k=2)'}, "go to rehearse()"),
        ("pass", {"marker": '@pytest.mark.sandtable("desk", tasks=["refnd-a"])'}, 'Did you mean "refund-a"?'),
        ("pass", {"marker": '@pytest.mark.sandtable("desk", tasks=[])'}, "task"),
        ("pass", {"marker": '@pytest.mark.sandtable("nowhere")'}, "nowhere"),
    ],
)
def test_a_mistake_fails_with_its_cause_and_no_traceback(project, body, setup, message):
    result = project(body, **setup)
    assert result.ret != 0 and result.parseoutcomes().keys() <= {"failed", "errors"}
    assert message in result.stdout.str() and "sandtable_pytest/" not in result.stdout.str()


@pytest.mark.slow
def test_another_projects_run_imports_nothing_else_of_ours(tmp_path):
    check = "assert [m for m in sys.modules if m.startswith('sandtable')] == ['sandtable_pytest']"
    (tmp_path / "test_other.py").write_text(f"import sys\ndef test_other():\n    {check}\n")
    finished = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in finished.stdout, finished.stdout
