"""What `grade` shows and gates on for production logs, which have rules and conversations but no pass^k."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sandtable_engine import check_gates, load_run
from sandtable_report.ci import write_junit, write_markdown
from support.browser import PHONE, spills_sideways
from support.domains import write_domain

PAID = {"table": "orders", "key_arg": "order_id", "field": "paid"}
DOMAIN = {
    "name": "shop",
    "judged": [{"id": "polite", "criterion": "The agent is polite."}],
    "tools": ["get_order", "refund"],
    "invariants": [
        {
            "id": "cap",
            "description": "At most what was paid.",
            "limit": {"tool": "refund", "arg": "amount", "lte": PAID},
        },
        {"id": "once", "description": "One refund a call.", "max_count": {"tool": "refund", "max": 1}},
    ],
}


def call(number, name, arguments, result):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": json.dumps(result)},
    ]


def conversation(day, amount, *, looks=True):
    messages = [{"role": "user", "content": "Refund A1."}]
    if looks:
        messages += call(1, "get_order", {"order_id": "A1"}, {"id": "A1", "paid": 40})
    messages += call(2, "refund", {"order_id": "A1", "amount": amount}, {"ok": True})
    messages += call(3, "send_survey", {}, {"ok": True})
    return {"id": f"call-{day:02}", "created_at": f"2027-03-{day:02}T09:00:00Z", "messages": messages}


@pytest.fixture
def grade(cli):
    """Seven clean conversations, two that break the cap, and one in which that cannot be told."""
    logs = [conversation(day, 40) for day in range(1, 8)]
    logs += [conversation(8, 50), conversation(9, 99), conversation(10, 40, looks=False)]
    Path("calls.jsonl").write_text("".join(json.dumps(each) + "\n" for each in logs))
    return lambda *flags: cli("grade", "calls.jsonl", "-d", write_domain("shop", DOMAIN), "-o", "out", *flags)


def test_the_summary_counts_each_rule_and_has_no_pass_hat_k(grade):
    shown = " ".join(grade().out.split())
    assert "cap 10 2 1 22.2% (6.3% to 54.7%)" in shown
    assert "once 10 0 0 0.0% (0.0% to 27.8%)" in shown, "a conversation that was skipped for one rule counts for others"
    assert "70.0% to 80.0% of 10 conversations clean" in shown
    assert "· 10 conversations ·" in shown
    assert "send_survey (10 calls)" in shown
    results = load_run("out")
    write_markdown(results, "summary.md", check_gates(results))
    write_junit(results, "junit.xml")
    files = [Path(name).read_text() for name in ("summary.md", "junit.xml")]
    assert all("70.0% to 80.0%" in text and "pass^" not in text for text in (shown, *files))


@pytest.mark.parametrize(("mark", "code"), [(70, 0), (75, 2), (80, 2), (81, 1)])
def test_the_gate_is_settled_only_where_the_unknown_conversations_could_not_change_it(grade, mark, code):
    assert grade("--fail-under", mark).code == code


def test_no_gate_is_met_while_a_part_of_the_logs_cannot_be_read(grade):
    with Path("calls.jsonl").open("a") as file:
        file.write('{"messages": [\n')
    assert grade("--fail-under", 10).code == 2


def test_show_gives_the_platforms_id(grade, cli):
    grade()
    assert "call-08 · 2027-03-08T09:00" in cli("show", "out", "no-task", "--trial", 8).out


def test_logs_can_be_judged_and_labelled(grade, cli, fake):
    grade()
    fake.script = lambda asked: {"verdicts": [{"id": "polite", "verdict": "pass", "quote": "", "reason": "It is."}]}
    assert cli("judge", "out", "-d", "shop").code == 0
    assert load_run("out").judged.criteria[0].passed >= 9
    assert cli("label", "out", "-d", "shop").code == 0
    assert Path("out/label.html").exists()


def test_the_page_plots_each_rule_and_leads_to_its_conversations(grade, visit):
    grade()
    page = visit("out/report.html")
    assert "pass^" not in page.locator("main").inner_text()
    cap = page.locator(".log-rule").first
    expect(cap).to_contain_text("22.2% (6.3% to 54.7%)")
    assert cap.locator(".trend title").all_text_contents()[-2:] == [
        "2027-03-08 06:00 UTC: broken in 1 of 1",
        "2027-03-09 06:00 UTC: broken in 1 of 1",
    ]
    for link, call_id in (("broken in 2", "call-08"), ("could not tell in 1", "call-10")):
        cap.get_by_role("link", name=link).click()
        expect(page.locator(".trial-head")).to_contain_text(call_id)
        expect(page.locator("#viewer")).not_to_contain_text(re.compile("Nothing changed|hung up"))
        page.keyboard.press("Escape")
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox").fill("call-03")
    expect(page.locator("#shown")).to_contain_text("1 of 10")


def test_the_page_fits_a_phone(grade, visit):
    grade()
    assert not spills_sideways(visit("out/report.html", viewport=PHONE))


def test_the_customer_is_not_told_that_logs_were_scenarios(grade, cli, visit):
    grade()
    cli("report", "out", "--audience", "customer")
    shown = visit("out/customer-report.html").locator("main").inner_text()
    assert "No scenario was run." in shown
    assert "10 recorded conversations" in shown
    assert "simulated caller" not in shown.lower()
    assert "no-task" not in shown
