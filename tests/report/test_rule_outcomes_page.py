"""How report.html shows a rule that was kept, could not tell, or never came up."""

import pytest
from playwright.sync_api import expect

from sandtable_engine import run
from sandtable_report.html import write_report
from sandtable_spec.domain import parse_domain
from support.domains import shop

TOTAL = {"table": "orders", "key_arg": "order_id", "field": "total"}
RULES = {
    "positive": {"limit": {"tool": "refund", "arg": "amount", "gt": 0}},
    "within-total": {"limit": {"tool": "refund", "arg": "amount", "lte": TOTAL}, "soft": True},
    "no-deleting": {"never": {"tool": "delete_order"}},
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    invariants = [{"id": name, "description": f"The rule {name}.", **rule} for name, rule in RULES.items()]
    task = {"reference": [{"tool": "refund", "args": {"order_id": "C3", "amount": 5}}]}
    file = tmp_path_factory.mktemp("outcomes") / "report.html"
    write_report(run(parse_domain(shop(invariants=invariants, task=task)), "reference", k=1), file)
    return file


def test_only_a_rule_that_was_kept_gets_a_tick(report, visit):
    page = visit(report)
    expect(page.locator(".matrix tr", has_text="within-total")).to_contain_text("1 could not tell")
    expect(page.locator(".matrix .cell.passed")).to_have_count(1)
    page.locator(".task .name").click()
    findings = page.locator(".findings")
    expect(findings.locator("li", has_text="✓")).to_have_text(["✓ positiveThe rule positive."])
    expect(findings.locator("section", has_text="Could not tell")).to_contain_text("orders[C3].total is missing.")
    expect(findings.locator("details", has_text="1 rule not triggered")).to_contain_text("no-deleting")
