"""What a newcomer meets on the way to a first failing trial."""

import json
from pathlib import Path

import pytest
from junitparser import JUnitXml

RULES = """
name: library
tools: [get_loan, renew]
invariants:
  - id: look-first
    description: Look a loan up before renewing it.
    before: { first: get_loan, then: renew }
  - id: two-renewals
    description: A loan is renewed at most twice.
    require: { tool: renew, table: loans, key_arg: loan_id, where: { renewals: { $lt: 2 } } }
"""


def test_grade_writes_the_files_for_ci(cli):
    Path("sandtable.yaml").write_text(RULES)
    asked = {"role": "user", "content": "Renew L1."}
    renewal = {"id": "1", "function": {"name": "renew", "arguments": {"loan_id": "L1"}}}
    careless = [asked, {"role": "assistant", "tool_calls": [renewal]}]
    careful = [asked, {"role": "assistant", "content": "Who is calling?"}]
    Path("logs.json").write_text(json.dumps([{"messages": careless}, {"messages": careful}]))
    finished = cli("grade", "logs.json", "-d", ".", "--fail-under", "90", "--junit", "j.xml", "--markdown", "s.md")
    assert finished.code == 1
    report = JUnitXml.fromfile("j.xml")
    assert (report.tests, report.failures) == (2, 1)
    assert Path("s.md").read_text("utf-8").startswith("## ✗ Gate failed: library, 50.0% of 2 conversations clean")


def test_a_load_error_calls_a_rule_a_rule(cli):
    Path("sandtable.yaml").write_text(RULES.replace("first: get_loan", "first: getloan"))
    finished = cli("validate", ".")
    assert 'rule "look-first": before.first' in finished.out + finished.err


@pytest.mark.parametrize(("condition", "is_flagged"), [("lt: 2", True), ("$lt: 2", False), ("$eq: { lt: 2 }", False)])
def test_a_comparison_without_its_dollar_is_pointed_out(cli, condition, is_flagged):
    Path("sandtable.yaml").write_text(RULES.replace("$lt: 2", condition))
    finished = cli("validate", ".")
    assert ('To compare, write "$lt"' in finished.out + finished.err) == is_flagged


def test_the_vapi_example_leads_to_a_domain(cli):
    advice = cli("init", "--example", "vapi", "-o", "voice").out.partition("Next: sandtable ")[2]
    assert cli(*advice.split()).code == cli("validate", "desk").code == 0
    assert "--force" in cli("init", "--example", "vapi", "-o", "voice").err
    assert "an export, not a domain" in cli("init", "--example", "vapi", "--sop", "policy.md").err
