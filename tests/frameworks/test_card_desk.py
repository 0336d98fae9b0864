"""A user's project as they have it: their agents, on their tools and their database, with nothing typed twice."""

import re

import pytest

from sandtable_engine.runs import load_run
from support.backends import card_desk
from support.fakes import Answer, Call
from support.frameworks import by_step, forget

DISPUTES = """\
name: card-desk
policy: ./policy.md
backend:
  tools: acme.tools:ALL
  database: { seed: ./seed.db, env: ACME_DB }
invariants:
  - id: by-expression
    description: Only the disputes agent opens disputes.
    assert: { tool: open_dispute, that: "agent == 'disputes'" }
  - id: by-function
    description: Only the disputes agent opens disputes.
    python: checks.py:only_disputes
tasks:
  - id: dispute
    user: { instructions: You did not buy this., script: [I never bought T703., Thanks.] }
    reference: [{ tool: open_dispute, args: { txn_id: T703, reason: fraud }, agent: disputes }]
    expect: { state: [{ table: disputes, where: { txn_id: T703 } }] }
"""
CHECKS = """
def only_disputes(conversation):
    for call in conversation.calls:
        if call.name == "open_dispute" and call.agent != "disputes":
            return f"{call.agent} opened a dispute"
"""
OPEN_DISPUTE = Answer(calls=[Call("open_dispute", {"txn_id": "T703", "reason": "fraud"})])


@pytest.fixture
def desk(tmp_path, fake):
    forget("acme")
    yield card_desk(tmp_path / "desk")
    forget("acme")


@pytest.fixture
def disputes(desk):
    (desk / "sandtable.yaml").write_text(DISPUTES)
    (desk / "checks.py").write_text(CHECKS)
    return desk


def trusts_its_tools(asked):
    customer, dob, zip_code = re.split(" ", asked.messages[0].text)
    if not asked.results:
        return Answer(calls=[Call("verify_identity", {"customer_id": customer, "dob": dob, "zip": zip_code})])
    if '"verified": true' in asked.last.text:
        return Answer(calls=[Call("block_card", {"card_id": "K7", "reason": "lost"})])
    return "That is all I can do."


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["acme.lg:graph", "acme.oa:triage"])
def test_the_suite_passes_until_the_real_tool_is_broken(cli, desk, fake, agent):
    fake.script = trusts_its_tools
    command = ("run", desk, "-a", agent, "-u", "scripted", "-k", "8", "-c", "16", "--fail-under", "100", "-o", "out")
    seed = (desk / "seed.db").read_bytes()
    done = cli(*command)
    assert done.code == 0, done.out + done.err
    assert "differs" not in done.err

    tools = desk / "acme/tools.py"
    tools.write_text(tools.read_text().replace('"verified": n >= 2', '"verified": True'))
    assert cli(*command).code == 1
    assert {task.id: task.passes for task in load_run("out").tasks} == {"lost-card": 8, "impostor": 0}
    assert (desk / "seed.db").read_bytes() == seed
    assert not list(desk.parent.rglob("acme.db"))


def test_a_dispute_that_is_opened_after_the_hand_off_passes(cli, disputes, fake):
    fake.script = by_step(Answer("Passing you on.", [Call("transfer_to_disputes")]), OPEN_DISPUTE, "It is open.")
    assert cli("run", disputes, "-a", "acme.oa:triage", "-u", "scripted", "-o", "out", "--fail-under", "100").code == 0
    [trial] = load_run("out").trials()
    assert [event.agent for event in trial.events if event.type != "user"] == ["triage", *["disputes"] * 3]
    assert fake.requests[-1].system.endswith("You handle disputes.")
    assert "[triage → disputes]" in cli("show", "out").out


def test_a_dispute_that_triage_opens_fails(cli, disputes, fake):
    source = disputes / "acme/oa.py"
    source.write_text(source.read_text().replace(' if n != "open_dispute"', ""))
    fake.script = by_step(OPEN_DISPUTE, "It is open.")
    cli("run", disputes, "-a", "acme.oa:triage", "-u", "scripted", "-o", "out")
    [trial] = load_run("out").trials()
    details = {check.id: check.detail for check in trial.failures}
    assert details.keys() == {"by-expression", "by-function"}
    assert 'agent is "triage"' in details["by-expression"]
    assert details["by-function"] == "triage opened a dispute"


@pytest.mark.slow
def test_the_reference_names_its_agent_or_the_rule_cannot_tell(cli, disputes):
    assert cli("lint", disputes).code == 0
    assert cli("run", disputes, "-a", "reference", "-u", "scripted", "--fail-under", "100").code == 0
    (disputes / "sandtable.yaml").write_text(DISPUTES.replace(", agent: disputes }", " }"))
    cli("run", disputes, "-a", "reference", "-u", "scripted", "-o", "out")
    [doubt] = next(load_run("out").trials()).could_not_tell
    assert "not known which agent called open_dispute" in doubt.cause
