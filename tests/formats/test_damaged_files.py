"""Damage a good file: each command that reads it gives a clear error or a right result, and loses nothing."""

import json
from codecs import BOM_UTF8
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sandtable_engine import load_run
from sandtable_spec import SandtableError
from support.damage import COMMANDS, FROZEN, GONE, LEADERBOARD, ODD_VALUES, PLAY, lay_out, parsed, places, put

RESULTS, JOURNAL, VERDICTS = "judged/results.json", "unfinished/journal.jsonl", "half-judged/verdicts.jsonl"
FILES = [RESULTS, JOURNAL, "unfinished/journal.head.json", VERDICTS, "board/ours/results.json", "board/ours/run.json"]
FIRST_TRIAL = ("tasks", 0, "trials", 0)


@pytest.fixture(autouse=True)
def stored_files(cli, tmp_path):
    lay_out(tmp_path)


def folder_of(file):
    return Path(file).parent


def survives(cli, file, command):
    """Whatever the command makes of the file, it says so in words, and what it writes can be read."""
    damaged = Path(file).read_bytes()
    try:
        load_run(folder_of(file))
        refusal = None
    except SandtableError as error:
        refusal = str(error)
    finished = cli(*(LEADERBOARD if file.startswith("board") else command.format(folder_of(file))).split())
    assert "Traceback" not in finished.out + finished.err
    if refusal:
        assert finished.code == 2 and Path(file).name in finished.err
        assert Path(file).read_bytes() == damaged
    else:
        for written in Path().rglob("results.json"):
            load_run(written)


def a_place_in(file):
    return st.tuples(st.just(file), st.sampled_from(list(places(parsed(FROZEN / file)))))


@pytest.mark.slow
@settings(max_examples=250)
@given(st.one_of(map(a_place_in, FILES)), st.sampled_from(ODD_VALUES), st.sampled_from(COMMANDS))
@example((RESULTS, ("k",)), -1, "compare run {} --json")
@example((RESULTS, ("k",)), 10**12, "regrade {} -d domain")
@example((RESULTS, ("domain",)), "\ud800", "compare {} run -o out")
@example((RESULTS, ("failureModes", 0, "count")), 10**400, "report {}")
@example((RESULTS, (*FIRST_TRIAL, "durationMs")), float("nan"), "show {} borrow")
@example((RESULTS, (*FIRST_TRIAL, "events", 2, "index")), 7, "regrade {} -d domain")
@example((RESULTS, ("latency", "agentTurnP50Ms")), float("nan"), "report {}")
@example((JOURNAL, (1, "events", 0, "latencyMs")), 10**400, "show {}")
def test_an_odd_value_anywhere_gives_no_traceback(cli, tmp_path, where, value, command):
    lay_out(tmp_path)
    put(*where, value)
    survives(cli, where[0], command)


@pytest.mark.slow
@settings(max_examples=100)
@given(st.sampled_from(FILES), st.integers(0, 20_000), st.integers(0, 40), st.binary(max_size=4), st.data())
def test_stray_bytes_anywhere_give_no_traceback(cli, tmp_path, file, at, lost, added, data):
    lay_out(tmp_path)
    content = Path(file).read_bytes()
    at %= len(content)
    Path(file).write_bytes(content[:at] + added + content[at + lost :])
    survives(cli, file, data.draw(st.sampled_from(COMMANDS)))


@given(st.integers(0, len((FROZEN / RESULTS).read_bytes().rstrip()) - 1))
def test_results_that_are_cut_short_are_refused(length):
    Path(RESULTS).write_bytes((FROZEN / RESULTS).read_bytes()[:length])
    with pytest.raises(SandtableError, match=r"results\.json.*not valid JSON"):
        load_run(RESULTS)


@pytest.mark.slow
@settings(max_examples=20)
@given(st.integers(0, (FROZEN / JOURNAL).stat().st_size))
def test_a_journal_that_is_cut_short_keeps_each_whole_line(cli, tmp_path, length):
    lay_out(tmp_path)
    kept = Path(JOURNAL).read_bytes()[:length]
    Path(JOURNAL).write_bytes(kept)
    assert load_run("unfinished").graded == kept.count(b"\n")
    assert cli(*PLAY.split(), "-o", "unfinished", "--resume").code == 0
    trials = [trial for task in parsed("unfinished/results.json")["tasks"] for trial in task["trials"]]
    assert len(trials) == 6 and all(json.loads(line) in trials for line in kept.split(b"\n")[:-1])


@pytest.mark.parametrize("file", FILES[:4])
@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda content: BOM_UTF8 + content, id="BOM"),
        pytest.param(lambda content: content.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(lambda content: content.replace(b"\n", b" \n\n"), id="blank lines"),
    ],
)
def test_a_file_that_an_editor_saved_reads_the_same(file, saved):
    Path(file).write_bytes(saved(Path(file).read_bytes()))
    assert load_run(folder_of(file)) == load_run(FROZEN / folder_of(file))


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        (("k",), 0, "k is 0"),
        (("tasks", 1, "id"), "borrow", '"borrow" is listed 2 times'),
        (("tasks", 0, "passes"), 7, '"borrow" passed 7 of 2 trials'),
        ((*FIRST_TRIAL, "trial"), 1, "two trials with one number"),
        ((*FIRST_TRIAL, "passed"), GONE, "tasks.0.trials.0.passed"),
        (("version",), 2, "upgrade sandtable"),
    ],
)
def test_results_that_no_run_wrote_are_refused_with_the_reason(cli, place, value, said):
    put(RESULTS, place, value)
    finished = cli("compare", "run", "judged")
    assert finished.code == 2 and said in finished.err


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
def test_number_that_json_lacks_is_read_or_named_and_costs_no_trial(word):
    file = Path(RESULTS)
    whole = list(load_run(file).trials())
    text = file.read_text()
    file.write_text(text.replace("{", f'{{"x": {word},', 1))
    assert list(load_run(file).trials()) == whole
    file.write_text(text.replace('"usage": {', f'"usage": {{"costs": {{"agent": {{"m": {word}}}}}}}, "old": {{', 1))
    with pytest.raises(SandtableError, match=r"usage\.costs\.agent\.m"):
        load_run(file)
