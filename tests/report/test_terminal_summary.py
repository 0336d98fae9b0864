import io
import json
import sys
from pathlib import Path

import pytest

from sandtable_engine.runs import check_gates, compare
from sandtable_report.terminal import LiveProgress, print_summary, print_trial
from sandtable_spec.progress import Progress
from sandtable_spec.results import (
    CallerNote,
    Floor,
    JudgedVerdict,
    Judgement,
    PackedTrial,
    PendingReview,
    Restart,
    Tokens,
    Usage,
)
from support.made_up_runs import HOSTILE, made_up_run


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def summary(capsys):
    def printed(results, paths=(), **gates):
        print_summary(results, check_gates(results, **gates), paths)
        return capsys.readouterr().out

    return printed


@pytest.fixture
def terminal(monkeypatch):
    def attach(stream, **environment):
        monkeypatch.delenv("NO_COLOR", raising=False)
        for name, value in {"TERM": "xterm", **environment}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sys, stream, screen := Terminal())
        return screen

    return attach


def test_a_rate_over_few_graded_trials_never_stands_alone(summary):
    out = summary(made_up_run({"a": "✓○", "b": "○○"}, text="connection refused"))
    rates = [line for line in out.splitlines() if "pass^" in line and "is the chance" not in line]
    assert "100.0%" in rates[0] and "n/a" in rates[1]
    assert all(" of 2 tasks; could still be " in line for line in rates)
    assert "○ 3 trials in a, b\n      connection refused" in out


def test_each_score_is_explained(summary):
    assert "pass@" not in summary(made_up_run({"a": "✓"}))
    assert "pass^2 is the chance that 2 trials all pass, and pass@2 that at" in summary(made_up_run({"a": "✓✗"}))


def test_critical_tasks_come_first_and_the_next_command_opens_their_failure(summary):
    out = summary(made_up_run({"a": "✗✓", "b": "✓✗"}, critical=["b"]), [Path("my runs/results.json")])
    assert out.index("b critical  ✓✗") < out.index("✗✓")
    assert "✗ 1 critical task failed: b" in out
    assert "some trials passed and some failed: a, b (100.0% of the tasks" in out
    assert out.endswith("sandtable show 'my runs' b --trial 2\n")


@pytest.mark.parametrize(
    ("marks", "run", "gates", "warned"),
    [
        pytest.param("✗", {}, {}, True, id="no-gate"),
        pytest.param("✗", {"critical": ["b"]}, {}, True, id="only-another-task-is-critical"),
        pytest.param("✗", {"critical": ["a"]}, {}, False, id="it-is-critical"),
        pytest.param("✗", {}, {"fail_under": 0.5}, False, id="a-gate-allows-it"),
        pytest.param(
            "✗", {"floors": [Floor(tag="untagged", floor=0, pass_hat_k=0, passed=True)]}, {}, False, id="a-floor-does"
        ),
        pytest.param("✓", {}, {}, False, id="nothing-failed"),
    ],
)
def test_it_says_when_no_gate_could_catch_a_failure(summary, marks, run, gates, warned):
    assert ("no gate is set" in summary(made_up_run({"a": marks, "b": "✓"}, **run), **gates)) == warned


def test_everything_that_qualifies_a_score_is_told(summary):
    verdict = JudgedVerdict(
        id="polite", criterion="c", verdict="fail", quote="Go away", reason="Rude.", quote_found=False
    )
    trial = {
        "judged": Judgement(model="m", verdicts=[verdict]),
        "caller_notes": [CallerNote(turn=1, text="My instructions say so", why="instructions")],
        "restarts": [Restart(error="timeout")],
        "usage": Usage(agent={"mystery": Tokens(calls=2, cut_off=1)}, costs={"agent": {"mystery": None}}),
    }
    run = made_up_run({"a": "✗"}, trial_fields=trial, pending_review=[PendingReview(kind="task", id="a")])
    out = summary(run.replace(baseline=compare(made_up_run({"a": "✓"}), run)))
    for phrase in (
        'a trial 1: "Go away" (not in the transcript) Rude.',
        '"My instructions say so"',
        "1 restart",
        "1 agent reply cut off",
        "provisional",
        "Cost: n/a, as there is no price for mystery",
        "✗ broken  a     1/1 → 0/1",
    ):
        assert phrase in out


@pytest.mark.slow
def test_a_huge_run_is_summed_up_from_one_parsed_trial(summary, monkeypatch):
    many_tasks = made_up_run({f"t{n}": "✗" if n % 10 == 9 else "✓" for n in range(2000)}, critical=["t1999"])
    many_trials = made_up_run({"a": "✓" * 990 + "✗" * 10})
    parsed, unpack = [], PackedTrial.unpack
    monkeypatch.setattr(PackedTrial, "unpack", lambda trial: parsed.append(trial) or unpack(trial))
    wide, deep = (summary(run, [Path("results.json")]) for run in (many_tasks, many_trials))
    assert len(parsed) == 2
    assert wide.count("\n") < 160 and "t1999 critical" in wide
    assert "80 more tasks" in wide and "1800 tasks passed every trial" in wide
    assert deep.count("\n") < 40 and "✓×990 ✗×10" in deep and "pass^1000" in deep


@pytest.mark.parametrize("on_terminal", [False, True])
def test_long_ids_and_paths_stay_whole(capsys, terminal, on_terminal):
    screen = terminal("stdout", COLUMNS="40") if on_terminal else None
    name, path = "a-very-" * 40 + "long-id", Path("deep folder/" * 30, "results.json")
    print_summary(made_up_run({name: "✗"}), None, [path])
    out = screen.getvalue() if screen else capsys.readouterr().out
    assert name in out and str(path) in out


@pytest.mark.parametrize(("environment", "colour"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_needs_a_terminal_that_wants_it(terminal, environment, colour):
    screen = terminal("stdout", **environment)
    print_summary(made_up_run({"a": "✗"}, text="[bold]kept[/bold]"))
    assert ("\x1b" in screen.getvalue()) == colour
    assert "[bold]kept[/bold]" in screen.getvalue()


def test_hostile_text_can_neither_steer_a_terminal_nor_forge_a_line(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    run = made_up_run({HOSTILE: "✗○"}, text=HOSTILE, domain=HOSTILE, agent=HOSTILE, critical=[HOSTILE])
    print_summary(run, check_gates(run), [Path("results.json")])
    for trial in run.trials():
        print_trial(trial, run)
    out = capsys.readouterr().out
    assert out.replace("\n", "").isprintable() and "\\x1b[2J" in out
    assert not [line for line in out.splitlines() if line.lstrip().startswith(("# forged", "::error"))]


def test_a_log_gets_few_progress_lines_however_long_the_run(capsys, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    with LiveProgress("opus") as progress:
        for done in range(1, 6001):
            now[0] += 0.1
            progress.update(Progress(done, 6000, done - 1, 1, 0, done / 100))
    out, err = capsys.readouterr()
    assert out == "" and 8 < err.count("\n") < 20 and "\x1b" not in err and "\r" not in err
    assert err.startswith("opus: 20/6000 trials  ✓ 19  ✗ 1  $0.2000 so far")


def test_a_terminal_gets_a_live_line_and_its_cursor_back(terminal):
    screen = terminal("stderr")
    with pytest.raises(KeyboardInterrupt), LiveProgress() as progress:
        progress.update(Progress(3, 8, 2, 1, 0, 1.5))
        raise KeyboardInterrupt
    assert "3/8 trials" in screen.getvalue() and "$1.50" in screen.getvalue()
    assert "\x1b[?25h" in screen.getvalue()
    assert sys.stderr is screen


def test_broken_rules_lead_in_their_own_words_though_their_effects_are_more_frequent(cli):
    flags = ("-a", "scripted:naive", "-u", "scripted", "-o", "run", "--no-html", "--markdown", "summary.md")
    out = cli("run", "examples/freight", *flags).out
    stored = json.loads(Path("run/results.json").read_text())
    effect = stored["failureModes"][0]
    cause = next(mode for mode in stored["failureModes"] if mode["kind"] == "invariant")
    words = next(rule["description"] for rule in stored["coverage"]["rules"] if rule["id"] == cause["id"])
    assert effect["count"] > cause["count"]
    for text in (out, Path("summary.md").read_text()):
        shown = text[text.index("Top failure modes") :]
        first = next(line for line in shown.splitlines() if "✗" in line)
        assert cause["id"] in first and words in first
        assert f"✗ {effect['id']}" in shown
