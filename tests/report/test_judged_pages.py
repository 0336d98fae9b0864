"""Both reports, for a run on which the judge did not answer every time."""

import pytest

from sandtable_cli.main import execute
from sandtable_engine import load_run
from sandtable_report.html import write_customer_report
from support.browser import text
from support.fakes import FakeProvider
from support.judging import TASKS, fair_judge


@pytest.fixture(scope="module", autouse=True)
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    domain = f"{folder}/freight"
    execute(["init", "--example", "freight", "-o", domain])
    execute(["run", domain, "-a", "scripted:naive", "-u", "scripted", "-k", "2", "-t", TASKS, "-o", f"{folder}/run"])
    judges = {
        "whole": fair_judge,
        "partly": lambda asked: "No." if "Dusty Mesa" in asked.messages[0].text else fair_judge(asked),
        "never": lambda asked: "No.",
    }
    for name, judge in judges.items():
        with FakeProvider(judge) as fake, pytest.MonkeyPatch.context() as patch:
            fake.set_environment(patch)
            execute(["judge", f"{folder}/run", "-d", domain, "-o", f"{folder}/{name}"])
        write_customer_report(load_run(folder / name), folder / name / "customer-report.html")
    return folder


@pytest.mark.parametrize(("name", "judged"), [("whole", 8), ("partly", 6), ("never", 0)])
def test_both_pages_say_how_many_trials_were_judged(runs, visit, name, judged):
    engineer = text(visit(runs / name / "report.html"), "#judged")
    customer = text(visit(runs / name / "customer-report.html"), "#judged")
    assert f"{judged} of 8 trials judged" in engineer
    assert f"{judged} of 8 conversations judged" in customer
    assert ("no full answer" in engineer) == ("no full answer" in customer) == (judged < 8)
    assert ("so far" in engineer) == (name == "partly")
    assert "0 of 0" not in customer
