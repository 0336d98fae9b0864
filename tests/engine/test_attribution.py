"""Each trial that did not pass names its likely owner, and the evidence."""

import json

import pytest

from sandtable_engine import PlayError, run
from sandtable_engine.runs import regrade
from support.card_desk import LOST, Rash, Right, desk

NOTED = "My instructions say to wait."
NO_SUCH_ROW = ("{ table: cards, key: C-4417, fields", "{ table: cards, key: C-9, fields")
NO_REFERENCE = ('    reference: [{ tool: verify, args: { zip: "02107" } }, { tool: block }]\n', "")
BAD_REFERENCE = ('args: { zip: "02107" }', 'args: { zip: "0" }')


class Unreachable(Right):
    async def reply(self, message):
        raise PlayError("The line is down.")


def script(*lines):
    return ("script: [I lost my card., It is 02107., Yes.]", f"script: {json.dumps(lines)}")


@pytest.mark.parametrize(
    ("agent", "edits", "owner", "evidence"),
    [
        pytest.param("noop", [], "agent", "state:cards[C-4417]#1", id="does-nothing"),
        pytest.param(Rash, [], "agent", '(policy: "Check the zip code")', id="breaks-a-rule"),
        pytest.param(Unreachable, [BAD_REFERENCE], "harness", "The line is down.", id="skipped"),
        pytest.param(Rash, [BAD_REFERENCE, script(NOTED)], "task-spec", "fails: Wrong zip", id="not-solvable"),
        pytest.param(Right, [NO_SUCH_ROW, NO_REFERENCE], "task-spec", "which is not seeded", id="not-ready"),
        pytest.param(Rash, [script(NOTED)], "simulated-user", "In turn 1", id="note-before-the-rule"),
        pytest.param(Rash, [script(LOST, NOTED)], "agent", "verify-first", id="note-after-the-rule"),
        pytest.param(Right, [script(LOST, NOTED)], "simulated-user", NOTED, id="note-and-no-rule"),
    ],
)
def test_the_first_owner_that_fits_is_named(tmp_path, agent, edits, owner, evidence):
    domain = desk(tmp_path, *edits)
    results = run(domain, agent, "scripted", k=2)
    assert [trial.attribution.owner for trial in results.trials()] == [owner, owner]
    assert evidence in next(results.trials()).attribution.evidence
    assert results.attribution == {"agent": 0, "simulated-user": 0, "task-spec": 0, "harness": 0} | {owner: 2}
    assert list(regrade(results, domain).results.trials()) == list(results.trials())


def test_a_regrade_takes_it_from_a_trial_that_now_passes(tmp_path, tmp_path_factory):
    failed = run(desk(tmp_path, NO_SUCH_ROW), Right, "scripted", k=1)
    mended = regrade(failed, desk(tmp_path_factory.mktemp("mended"))).results
    assert (failed.attribution["task-spec"], sum(mended.attribution.values())) == (1, 0)
    assert "attribution" not in next(mended.trials()).model_dump()


def test_the_command_stores_and_shows_it(cli, tmp_path):
    desk(tmp_path, BAD_REFERENCE)
    summary = cli("run", "desk", "--agent", "noop", "--user", "scripted", "-k", "1", "-o", "out").out
    assert "task-spec: 1 trial" in summary and "Wrong zip" in summary
    assert "Likely to blame\n  task-spec: step 1 of the reference" in cli("show", "out").out
    stored = json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert set(stored["tasks"][0]["trials"][0]["attribution"]) == {"owner", "evidence"}


def test_a_graded_log_has_one_too(cli, tmp_path):
    desk(tmp_path)
    messages = [{"role": "user", "content": LOST}, {"role": "assistant", "content": "No."}]
    (tmp_path / "log.jsonl").write_text(json.dumps({"task": "lost", "messages": messages}))
    cli("grade", "log.jsonl", "--domain", "desk", "-o", "out")
    assert json.loads((tmp_path / "out" / "results.json").read_bytes())["attribution"]["agent"] == 1
