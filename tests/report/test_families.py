"""Twins and variants count as one unit in intervals and comparisons, and are shown together."""

import runpy

import pytest
from playwright.sync_api import expect

from sandtable_engine import run
from sandtable_engine.runs import compare, paired_difference, wilson
from sandtable_report.html import write_report
from sandtable_report.terminal import print_summary
from sandtable_spec.domain.tasks import Twin
from sandtable_spec.results import passed_by_luck
from support.needs import ROOT
from support.set_outcomes import agent_with, lockers


def play(outcomes, kin):
    domain = lockers(outcomes)
    tasks = [task.model_copy(update=kin.get(task.id, {})) for task in domain.tasks]
    return run(domain.model_copy(update={"tasks": tasks}), agent_with(outcomes, []), k=2, save=False)


def twin(of, kind):
    return {"twin": Twin(of=of, kind=kind)}


@pytest.fixture(scope="module")
def results():
    outcomes = {"book": "P", "solo": "P", "ask-1": "P", "ask-2": "P", "book-lapsed": "F", "ask-1-down": "F"}
    kin = {"book-lapsed": twin("book", "refusal"), "ask-1-down": twin("ask-1", "outage")}
    return play(outcomes, kin | {"ask-1": {"variant_of": "ask"}, "ask-2": {"variant_of": "ask"}})


def test_a_twin_of_a_variant_is_in_the_templates_family(results):
    assert [task.family for task in results.tasks] == [None, None, "ask", "ask", "book", "ask"]


def test_only_a_failed_refusal_twin_makes_a_pass_lucky(results):
    assert passed_by_luck(results.tasks) == {"book": ["book-lapsed"]}


def test_more_variants_do_not_narrow_the_interval():
    def interval(variants):
        names = [f"{family}{n}" for family in "ab" for n in range(variants)]
        kin = {name: {"variant_of": name[0]} for name in names}
        return play(dict.fromkeys(names, "P"), kin).pass_hat_interval["2"]

    assert interval(2) == interval(9)
    assert interval(1) == wilson(2, 2)


def test_one_family_that_falls_is_not_evidence_of_a_worse_agent():
    names = [f"a{n}" for n in range(10)]

    def verdict(kin):
        return compare(play(dict.fromkeys(names, "P"), kin), play(dict.fromkeys(names, "F"), kin)).difference.verdict

    assert verdict({}) == "worse"
    assert verdict({name: {"variant_of": "a"} for name in names}) == "unclear"


def test_families_of_one_size_compare_as_single_tasks_do():
    gains = [-1, -0.5, 0, 0, 0.5, -1, -1]
    alone = paired_difference(gains, 2)
    together = paired_difference(gains * 3, 2, list("abcdefg") * 3)
    assert (together.low, together.high) == pytest.approx((alone.low, alone.high))


@pytest.mark.parametrize("sizes", ["all of 5", "1 to 20", "one of 20, others 1"])
@pytest.mark.parametrize("likeness", ["weak", "total"])
def test_the_intervals_hold_the_truth(sizes, likeness):
    simulate = runpy.run_path(ROOT / "benchmarks/family_intervals.py")["simulate"]
    score, change, _ = simulate(sizes, likeness, families=30, rate=0.9, runs=300)
    assert min(score, change) >= 0.94


def test_the_terminal_groups_families_and_names_luck(results, capsys):
    print_summary(results)
    text = capsys.readouterr().out
    assert text.index("book family") < text.index("book-lapsed") < text.index("solo") < text.index("ask family")
    assert "1 task passed by luck" in text
    assert "6 tasks in 3 families" in text


def test_the_page_groups_families_and_names_luck(results, visit, tmp_path):
    write_report(results, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    expect(page.locator(".family")).to_have_text(
        ["book family · 1 of 2 tasks passed", "ask family · 2 of 3 tasks passed"]
    )
    expect(page.locator(".task .name")).to_have_text(["book", "book-lapsed", "ask-1-down", "ask-1", "ask-2", "solo"])
    expect(page.locator("#lucky")).to_contain_text("1 task passed by luck")
    page.locator(".task .why", has_text="Passed by luck").click()
    expect(page.locator("#trial-title")).to_contain_text("book-lapsed")
