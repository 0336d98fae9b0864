"""`import tau-bench`, then `grade`: on a made-up airline, and on τ-bench's own recordings where they are at hand."""

import gzip
import json
from pathlib import Path

import pytest

from sandtable_adapters.recorded import grade
from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import load_domain, load_run, regrade
from sandtable_engine.trial import ToolResult
from sandtable_spec.results import ToolEvent
from support.chats import agent, answer, calling, user
from support.needs import shared_data
from support.tiny_airline import TRANSFER, book, cancel, certificate, pay, record, write_files

GOODBYE = agent("Anything else?"), user("No, thanks. ###STOP###")
THINK = "think", {"thought": ""}
IMPORT = "import", "tau-bench", "tau/results.json", "--data", "tau", "-o", "airline"


@pytest.fixture
def imported(cli):
    def run(*records):
        write_files(Path("tau"), records)
        return cli(*IMPORT)

    return run


@pytest.fixture
def trials_of(imported):
    def run(*records):
        assert imported(*records).code == 0
        results = grade("tau/results.json", domain := load_domain("airline")).results
        assert regrade(results, domain).changed == []
        return list(results.trials())

    return run


def test_the_imported_domain_stands_alone_and_runs(cli, imported):
    steps = [TRANSFER, cancel("NOPE"), ("think", {"mood": "low"}), cancel("COVERED")]
    done = imported(record(actions=steps, outputs=["1000"]), record(task_id=10), record(task_id=9, actions=[book()]))
    assert (done.code, done.err) == (0, "")
    Path("tau").rename("gone")
    Path("airline").rename("moved")
    assert cli("validate", "moved", "--strict").code == cli("lint", "moved").code == 0
    assert cli("run", "moved", "-a", "reference", "-u", "scripted", "--fail-under", "100", "-o", "run").code == 0
    assert [task.id for task in load_run("run").tasks] == ["0", "9", "10"]
    reference = load_domain("moved").tasks[0].reference
    assert [bool(step.expect_error) for step in reference] == [True, True, False, False]
    assert reference[-1].tool == TRANSFER[0]


def test_an_import_overwrites_nothing(imported):
    imported(record())
    Path("airline/rules.yaml").write_text("mine")
    again = imported(record())
    assert again.code == 2
    assert "sandtable.yaml already exists" in again.err
    assert Path("airline/rules.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([], "no record here has a task"),
        ([{"task": "a", "messages": []}], "record 1: this is no τ-bench record: task_id"),
        ([record(actions=[("get_order_details", {})])], '"get_order_details", which is not a tool of the airline'),
        ([record(), record(trial=1, outputs=["4"])], "record 2: task 0 is not as in the earlier records"),
        ([record() | {"traj": []}], "no record here has a system message"),
    ],
)
def test_records_that_make_no_airline_write_nothing(imported, records, cause):
    done = imported(*records)
    assert (done.code, Path("airline").exists()) == (2, False)
    assert cause in done.err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("users", None, "There is no users.json or users.json.gz in tau"),
        ("users", "[]", "not an object of users by id"),
        ("users", '{"ada": {"orders": []}}', '"ada" has no "payment_methods"'),
        ("flights", "{}", "reservation PLAIN has a segment that is not in flights.json"),
    ],
)
def test_a_wrong_table_is_named(cli, name, content, cause):
    file = write_files(Path("tau"), [record()]).with_stem(name)
    file.write_text(content) if content else file.unlink()
    done = cli(*IMPORT)
    assert (done.code, Path("airline").exists()) == (2, False)
    assert cause in done.err


def test_another_policy_is_warned_of(imported):
    other = record()
    other["traj"][0]["content"] = other["traj"][0]["content"].replace("five passengers", "nine passengers")
    assert "rest on: at-most-five-passengers\n" in imported(other).err


def test_only_a_conversation_that_ended_can_pass(trials_of):
    waiting = [calling(THINK), answer("")] * 29
    endings = [GOODBYE, [calling(TRANSFER), answer("Transfer successful")], [agent("Well?"), user("Well.")]]
    endings.append([calling((TRANSFER[0], {})), answer("Error: missing 1 required positional argument: 'summary'")])
    trials = trials_of(*(record(*waiting, *ending, trial=n) for n, ending in enumerate(endings)))
    assert [(t.outcome, t.end_reason) for t in trials] == [
        ("passed", "user_stop"),
        ("passed", "tool_stop"),
        ("failed", "max_turns"),
        ("passed", "user_stop"),
    ]


def test_an_output_counts_only_when_the_caller_heard_that_number(trials_of):
    said = [[agent("It is $1,000.")], [agent("It is $21,000.")], [calling(THINK, text="It is 1000."), answer("")]]
    trials = trials_of(*(record(*words, *GOODBYE, trial=n, outputs=["1000"]) for n, words in enumerate(said)))
    assert [trial.outcome for trial in trials] == ["passed", "failed", "failed"]
    assert trials[2].events[1].unheard


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (("rebook", {}), "Unknown action rebook"),
        (("think", {}), "Error: Think.invoke() missing 1 required positional argument: 'thought'"),
        (certificate(50.0), "Certificate certificate_3221322 added to user ada with amount 50.0."),
        (
            book(payment_methods=[pay("credit_card_1", 99.0)]),
            "Error: payment amount does not add up, total price is 100, but paid 99.0",
        ),
        (book(payment_methods=[pay("certificate_1", 50)] * 2), "Error: 'certificate_1'"),
    ],
)
def test_results_in_pythons_own_words_are_reproduced(trials_of, call, result):
    (trial,) = trials_of(record(calling(call), answer(result), *GOODBYE))
    assert trial.error is None


def test_a_trial_that_tau_bench_lost_is_skipped_and_listed(cli, imported):
    imported(record(*GOODBYE), {"task_id": 0, "trial": 1, "reward": 0.0, "info": {"error": "Rate limit"}, "traj": []})
    done = cli("grade", "tau/results.json", "-d", "airline", "-o", "run", "--no-html")
    assert done.code == 2
    assert "τ-bench stopped this conversation: Rate limit" in done.out
    assert "in 1 of 2 conversations.\n  task 0, trial 2: reward 0, but skipped here" in done.out


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    data = shared_data("tau-bench")
    file = data / "gpt-4o-airline.json.gz"
    imported = import_tau_bench(file, data, tmp_path_factory.mktemp("published"))
    return imported, grade(file, imported.domain), json.loads(gzip.decompress(file.read_bytes()))


def test_every_published_result_is_reproduced_to_the_byte(published):
    _, graded, records = published
    theirs = {
        (str(r["task_id"]), r["trial"]): [m["content"] for m in r["traj"] if m["role"] == "tool"] for r in records
    }
    ours = {
        (t.task_id, t.trial): [ToolResult(e.ok, e.result, e.error).text for e in t.events if isinstance(e, ToolEvent)]
        for t in graded.results.trials()
    }
    assert ours == theirs
    assert (sum(map(len, ours.values())), graded.results.skipped) == (928, 0)


def test_every_verdict_agrees_with_the_published_reward(published):
    imported, graded, _ = published
    assert [reward.agrees for reward in graded.rewards] == [True] * 160
    assert list(graded.results.pass_hat.values()) == pytest.approx([0.4125, 0.2667, 0.2188, 0.2], abs=1e-4)
    assert regrade(graded.results, imported.domain).changed == []


def test_the_rules_quote_the_published_policy_and_find_breaks_in_rewarded_conversations(published):
    imported, graded, _ = published
    assert imported.unquoted_rules == []
    assert all(criterion.source.quote in imported.domain.policy for criterion in imported.domain.judged)
    flagged = [t.task_id for t in graded.results.trials() if t.passed and any(rule.broken for rule in t.soft)]
    assert flagged == ["13", "16", "26", "26", "27", "27", "34", "34", "34", "46", "46"]
