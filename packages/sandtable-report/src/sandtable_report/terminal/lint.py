"""What `lint` found."""

from collections.abc import Iterator

from sandtable_report.terminal.console import print_lines
from sandtable_report.terminal.layout import Span, Text, bad, dim, good, warn
from sandtable_spec.audits import Finding, LintReport, TaskLint
from sandtable_spec.text import names, plural

_WIDEST_ID = 48
_MOST_TASKS = 120
_REFERENCE: dict[bool | None, str | Span] = {
    True: "can be passed",
    False: bad("its own reference fails it"),
    None: dim("has no reference"),
}


def print_lint(report: LintReport) -> None:
    """Print a line for each task, with its findings under it, and then the totals. A long list keeps only findings."""
    shown = report.tasks
    if len(shown) > _MOST_TASKS:
        shown = [task for task in shown if task.findings]
    width = min(max((len(task.id) for task in shown), default=0), _WIDEST_ID)
    lines = [line for task in shown for line in _task_lines(task, width)]
    if sound := len(report.tasks) - len(shown):
        lines.append([good("✓ "), f"{plural(sound, 'task')} with no error or warning"])
    if report.findings:
        lines.append("")
    for finding in report.findings:
        lines.append([warn("! "), finding.message])
        if finding.fix:
            lines.append(dim(f"  {finding.fix}"))
    print_lines([*lines, "", *_totals(report)])


def _totals(report: LintReport) -> Iterator[Text]:
    findings = list(report.findings)
    for task in report.tasks:
        findings += task.findings
    errors = sum(finding.level == "error" for finding in findings)
    warnings = len(findings) - errors
    tasks = plural(len(report.tasks), "task")
    mark = good("✓ ") if report.ok else bad("✗ ")
    yield [mark, f"{report.domain}: {tasks}, {plural(errors, 'error')}, {plural(warnings, 'warning')}"]
    if report.noop_passes:
        count = f"{len(report.noop_passes)} of {tasks}"
        yield warn(f"An agent that does nothing passes {count}: {names(report.noop_passes)}")
    else:
        yield "An agent that does nothing passes no task, which is as it should be."


def _task_lines(task: TaskLint, width: int) -> Iterator[Text]:
    passable = _REFERENCE[task.solvable] if task.ready else bad("cannot be passed")
    idle = warn("doing nothing passes") if task.noop_passes else "doing nothing is caught"
    yield [_mark(task), f" {task.id:<{width}}  ", passable, " · ", idle]
    for finding in task.findings:
        yield from _finding_lines(finding)


def _mark(task: TaskLint) -> Span:
    if task.errors:
        return bad("✗")
    if task.findings:
        return warn("!")
    return good("✓")


def _finding_lines(finding: Finding) -> Iterator[Text]:
    first, *rest = finding.message.splitlines()
    if finding.level == "error":
        yield ["    ", bad("error: "), first]
    else:
        yield ["    ", warn("warning: "), first]
    for line in rest:
        yield f"      {line}"
    if finding.fix:
        yield dim(f"      {finding.fix}")
