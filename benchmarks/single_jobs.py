"""Three jobs with goals of their own: opening a large report, `mutate`, and drafting from a large API description."""

import json
import sys
import tempfile
import time
from pathlib import Path

from measure import DATA, ROOT, SANDTABLE, best_of, measure, row, table
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(ROOT / "tests"))
from support.browser import launch

FREIGHT = ROOT / "examples" / "freight"


def report(scratch):
    measure(SANDTABLE, "run", FREIGHT, "-a", "scripted:naive", "-u", "scripted", "-k", 218, "-o", scratch)
    trials = sum(len(task["trials"]) for task in json.loads((scratch / "results.json").read_bytes())["tasks"])
    with sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page()
        started = time.perf_counter()
        page.goto((scratch / "report.html").as_uri())
        page.get_by_role("link", name="expired-insurance", exact=True).first.click()
        page.get_by_text("Why it failed").wait_for()
        seconds = time.perf_counter() - started
    row(f"open a report of {trials:,} trials, then a failed trial", f"{seconds:.2f}", "2")


def mutation():
    validate = best_of(5, SANDTABLE, "validate", FREIGHT).wall
    mutate = best_of(5, SANDTABLE, "mutate", FREIGHT).wall
    row("mutate freight", f"{mutate:.2f}", f"{20 * validate:.2f} (20 × validate)")


def drafting(scratch):
    document = DATA / "openapi" / "twilio.json"
    if not document.exists():
        row(f"skipped: there is no {document}", "", "")
        return
    parse = best_of(5, sys.executable, "-c", f"import json; json.load(open({str(document)!r}))").wall
    parse -= best_of(5, sys.executable, "-c", "import json").wall
    start_up = best_of(5, SANDTABLE, "init", "--help").wall
    draft = best_of(5, SANDTABLE, "init", "--openapi", document, "-o", scratch / "draft", "--force").wall
    goal = f"{5 * (parse + start_up):.2f} (5 × the sum of {parse:.2f} to parse and {start_up:.2f} to start)"
    row("draft from Twilio's 1.9 MB description", f"{draft:.2f}", goal)


if __name__ == "__main__":
    table("Single jobs", "job", "seconds", "goal")
    with tempfile.TemporaryDirectory() as temporary:
        report(Path(temporary))
        mutation()
        drafting(Path(temporary))
