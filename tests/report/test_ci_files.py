import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt

from sandtable_engine.runs import check_gates, compare
from sandtable_report.ci import escape_markdown, markdown_table, write_junit, write_markdown
from support.made_up_runs import HOSTILE, made_up_run

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def junit(results, folder):
    write_junit(results, folder / "junit.xml", check_gates(results))
    (suite,) = JUnitXml.fromfile(str(folder / "junit.xml"))
    return suite


def markdown(results, folder):
    write_markdown(results, folder / "summary.md", check_gates(results))
    return (folder / "summary.md").read_text(encoding="utf-8")


def inline(page):
    return [child for token in GITHUB.parse(page) for child in token.children or ()]


def test_junit_keeps_failed_and_skipped_trials_apart(tmp_path):
    suite = junit(made_up_run({"a": "✓✗", "b": "○○"}), tmp_path)
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (4, 1, 2, 0)
    assert {case.name: [type(result) for result in case.result] for case in suite} == {
        "a trial 1": [],
        "a trial 2": [Failure],
        "b trial 1": [Error],
        "b trial 2": [Error],
    }
    assert ("gate.complete", "failed: 2 of 4 graded, 2 skipped") in [(p.name, p.value) for p in suite.properties()]


def test_an_unfinished_run_is_not_green_in_junit(tmp_path):
    suite = junit(made_up_run({"a": "✓"}, unplayed=3, unfinished="the key was refused"), tmp_path)
    assert (suite.tests, suite.errors) == (2, 1)
    assert list(suite)[-1].result[0].message == "3 trials not played: the key was refused"


def test_hostile_text_stays_text_in_junit(tmp_path):
    suite = junit(made_up_run({HOSTILE: "✗○"}, text=HOSTILE, domain=HOSTILE, agent=HOSTILE + "\ud800"), tmp_path)
    texts = [text for case in suite for text in (case.name, case.result[0].message, case.result[0].text)]
    assert len(texts) == 6 and all("</script><img src=x onerror=a()> ]]>" in text for text in texts)


def test_hostile_text_stays_text_in_markdown(tmp_path):
    def page(text):
        run = made_up_run({text: "✗○"}, text=text, domain=text, agent=text, critical=[text])
        return markdown(run.replace(baseline=compare(made_up_run({text: "✓"}, domain=text), run)), tmp_path)

    hostile = page(HOSTILE)
    assert [token.type for token in GITHUB.parse(hostile)] == [token.type for token in GITHUB.parse(page("plain"))]
    assert {child.type for child in inline(hostile)} == {"text"}
    for live in ("@everyone", "#12", "http://", "www.", "\x1b"):
        assert live not in hostile


@settings(max_examples=300)
@given(st.text("ab1 \\`*_[]()<>&#|~$!:;/.-+=@", min_size=1, max_size=12).filter(str.strip))
@example("1. a")
@example("a ##")
@example("_a_b_")
def test_escaped_text_reads_back_the_same_wherever_it_stands(text):
    escaped = escape_markdown(text)
    for page in (escaped, f"## {escaped}", f"- {escaped}", "\n".join(markdown_table([text], []))):
        (child,) = inline(page)
        assert (child.type, child.content.replace("\u2060", "")) == ("text", text.strip())


def test_ordinary_ids_are_left_as_they_are():
    assert (
        escape_markdown("called:get_load in late-parcel, pass@1 50.0%")
        == "called:get_load in late-parcel, pass@1 50.0%"
    )


@pytest.mark.parametrize("name", ["task", "長" * 900], ids=["short-ids", "long-ids"])
def test_a_huge_run_fits_in_a_comment_with_its_verdict(tmp_path, name):
    page = markdown(made_up_run({f"{name}{n}": "✗" for n in range(500)}, critical=[f"{name}7"]), tmp_path)
    assert len(page.encode()) <= 60_000
    assert page.startswith("## ✗ Gate failed: desk, pass^1 0.0% (500 of 500 graded)")
    assert "1 critical task failed" in page
    assert ("Cut short" in page) == (name != "task")
