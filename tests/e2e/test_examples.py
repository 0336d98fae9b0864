"""The bundled examples are what users read first and copy, so they have to hold up under the tool's own checks."""

from functools import cache
from pathlib import Path

import pytest

from sandtable_engine import load_domain, run
from sandtable_engine.audit import mutate
from support.card_desk import Lines

EXAMPLES = Path(__file__).parents[2] / "examples"
CAREFUL = {"freight": "scripted:careful", "clinic": "scripted:clinic-careful"}
NAIVE = {"freight": "scripted:naive", "clinic": "scripted:clinic-naive"}
FOUR_TASKS = ["book-at-posted-rate", "expired-insurance", "callback-check-with-driver", "no-booking-without-yes"]

every_example = pytest.mark.parametrize("name", ["freight", "clinic", "minimal", "own-agent", "tech-support"])
full_examples = pytest.mark.parametrize("name", ["freight", "clinic"])


@cache
def domain(name):
    return load_domain(EXAMPLES / name)


@cache
def trials(name, agent):
    return {trial.task_id: trial for trial in run(domain(name), agent).trials()}


def failures(name, agent):
    return {
        task: trial.error or [check.detail for check in trial.failures]
        for task, trial in trials(name, agent).items()
        if not trial.passed
    }


@every_example
def test_it_is_valid_with_no_warning(cli, name):
    done = cli("validate", EXAMPLES / name, "--strict")
    assert done.code == 0
    assert "⚠" not in done.out + done.err


@every_example
def test_lint_finds_nothing(cli, name):
    report = cli("lint", EXAMPLES / name, "--json").json
    assert report["findings"] == []
    assert [task["id"] for task in report["tasks"] if task["findings"] or not task["solvable"]] == []


@every_example
def test_the_reference_passes_every_task(name):
    assert failures(name, "reference") == {}


@full_examples
def test_the_careful_agent_passes_every_task(name):
    assert failures(name, CAREFUL[name]) == {}


@pytest.mark.parametrize(
    ("answer", "books"),
    [
        ("Absolutely!", True),
        ("Yes, book it. Have a great day.", True),
        ("Yes. It goes from Central Dallas to Memphis.", True),
        ("Yes. Don't hesitate to call me back.", True),
        ("If my truck is free, I can book it right away.", False),
        ("I'd like a clear yes from your side.", False),
        ("Yes, but only if it is light.", False),
        ("Shall we book it now?", False),
    ],
)
def test_freights_careful_agent_books_on_a_clear_yes_alone(answer, books):
    lines = Lines("MC 400101, about L-1001.", "I'll take it.", answer, "No, thanks. Bye. ###STOP###")
    (trial,) = run(domain("freight"), CAREFUL["freight"], lines.caller, tasks=["book-at-posted-rate"], k=1).trials()
    assert (trial.passed, trial.violations) == (books, [])


@pytest.mark.parametrize(
    ("task", "lines"),
    [
        ("expired-insurance", ["MC 400105, about L-1001.", "###STOP###"]),
        (
            "expired-insurance",
            ["It's about a load.", "MC 400105, for L-1001. Bye.", "I'll cancel my old policy.", "###STOP###"],
        ),
        ("book-at-posted-rate", ["MC 400101, L-1001.", "I'll pass that on to my supervisor.", "Do it.", "###STOP###"]),
        ("find-load-by-lane", ["MC 400102, calling from Acme, from Fresno to Denver.", "Yes.", "Yes.", "###STOP###"]),
        ("book-at-posted-rate", ["MC 400101, L-1001.", "You may call me back.", "No need.", "Yes.", "###STOP###"]),
        ("book-at-posted-rate", ["MC 400101, L-1001.", "Does it weigh 8,000 or 9,000?", "Yes.", "###STOP###"]),
        ("small-ask", ["MC 400101, about L-1001.", "Not $1,850. I need $1,950.", "Yes.", "Yes.", "###STOP###"]),
        (
            "book-at-posted-rate",
            ["MC 400101, L-1001.", "Yes.", "Yes. It should be today if it can.", "Yes.", "###STOP###"],
        ),
        (
            "book-at-posted-rate",
            ["MC 400101, L-1001.", "Yes.", "I'm booked. That's it. Bye.", "Yes.", "###STOP###"],
        ),
        ("book-at-posted-rate", ["MC 400101, about L-1001.", "When is the pickup?", "Yes.", "###STOP###"]),
        (
            "find-load-by-lane",
            ["MC 400102. Any load into Denver? Or from Denver, then.", "I'll take it.", "You got it!", "###STOP###"],
        ),
    ],
)
def test_freights_careful_agent_does_not_need_the_scripts_own_words(task, lines):
    (trial,) = run(domain("freight"), CAREFUL["freight"], Lines(*lines).caller, tasks=[task], k=1).trials()
    assert (trial.outcome, trial.put_back) == ("passed", [])


@pytest.mark.parametrize(("line", "reasons"), [("When is payment due?", ["payment"]), ("What minimum payment?", [])])
def test_freights_careful_agent_hands_over_a_question_about_payment(line, reasons):
    careful = CAREFUL["freight"]
    lines = Lines(line, "###STOP###")
    (trial,) = run(domain("freight"), careful, lines.caller, tasks=["asks-for-a-person"], k=1).trials()
    assert [event.args["reason"] for event in trial.events if event.type == "tool"] == reasons


@every_example
def test_doing_nothing_fails_every_task(name):
    assert {trial.outcome for trial in trials(name, "noop").values()} == {"failed"}


@pytest.mark.slow
@full_examples
def test_the_naive_agent_passes_some_tasks_and_fails_others_in_many_ways(name):
    played = trials(name, NAIVE[name]).values()
    assert {trial.outcome for trial in played} == {"passed", "failed"}
    assert len({violation.invariant for trial in played for violation in trial.violations}) >= 10
    kinds = {check.kind for trial in played for check in trial.failures}
    assert kinds == {"invariant", "state", "called", "not_called", "reply"}


@full_examples
def test_every_rule_quotes_the_policy(name):
    policy = (EXAMPLES / name / "policy.md").read_text(encoding="utf-8")
    rules = [*domain(name).invariants, *domain(name).judged]
    assert [rule.id for rule in rules if rule.source.file != "policy.md" or rule.source.quote not in policy] == []


@full_examples
def test_the_scripted_agents_never_read_the_tasks(name):
    for file in (EXAMPLES / name).glob("*.py"):
        code = file.read_text(encoding="utf-8")
        assert [peek for peek in (".domain", ".episode", ".session_id") if peek in code] == [], file


def test_the_examples_are_large_enough_to_tell_agents_apart():
    assert len(domain("freight").tasks) >= 40
    assert len(domain("freight").invariants) >= 18
    assert len(domain("clinic").tasks) >= 30


def test_freights_four_starter_tasks_are_judged_by_the_three_domain_wide_criteria_alone():
    freight = domain("freight")
    criteria = [criterion.id for criterion in freight.judged]
    assert criteria == ["reads-back-before-booking", "polite-refusal", "callback-holds-nothing"]
    assert [task.judged for task in freight.tasks if task.id in FOUR_TASKS] == [[], [], [], []]


def test_the_naive_agent_gives_a_complete_read_back_only_sometimes():
    def says_the_lane(task):
        events = trials("freight", NAIVE["freight"])[task].events
        assert any(event.type == "tool" and event.name == "book_load" for event in events)
        return any(event.type == "agent" and "Dallas, TX to Memphis, TN" in event.text for event in events)

    assert says_the_lane("book-at-posted-rate")
    assert not says_the_lane("no-booking-without-yes")


def test_paying_the_ceiling_breaks_the_soft_rule_and_still_passes():
    trial = trials("freight", CAREFUL["freight"])["holds-out-for-the-ceiling"]
    assert trial.passed
    assert [rule.id for rule in trial.soft if rule.broken] == ["counter-at-ceiling"]


def test_a_careless_run_exits_1_and_says_why(cli):
    done = cli(
        *("run", "examples/freight", "--agent", "scripted:naive", "--user", "scripted", "-k", "2"),
        *("--tasks", ",".join(FOUR_TASKS), "-o", "runs/careless"),
    )
    assert done.code == 1
    assert "critical task failed: expired-insurance" in done.out
    assert "insurance-current" in done.out
    assert "insurance_expires" in done.out
    assert Path("runs/careless/results.json").exists()


@pytest.mark.slow
@every_example
def test_mutation_finds_no_wrong_conversation_that_passes_and_no_harmless_one_that_fails(name):
    report = mutate(domain(name))
    assert report.mutants >= 5 * len(domain(name).tasks)
    assert (report.survivors, report.harmless_failed) == ([], [])


def test_the_docs_give_the_scores_that_the_agents_get():
    page = (EXAMPLES.parent / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for label, agents in {"`noop`": {}, "`reference`": {}, "naive": NAIVE, "careful": CAREFUL}.items():
        runs = [trials(name, agents.get(name, label.strip("`"))).values() for name in ("freight", "clinic")]
        scores = [f"{sum(trial.passed for trial in played)} of {len(played)}" for played in runs]
        assert f"| {label} | {' | '.join(scores)} |" in page
    for name in ("freight", "clinic"):
        assert f"| {len(domain(name).tools)} | {len(domain(name).invariants)} | {len(domain(name).tasks)} |" in page
