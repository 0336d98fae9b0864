"""What `lint` found."""

from collections.abc import Iterator

from sandtable_report.terminal.console import print_lines
from sandtable_report.terminal.layout import Span, Text, bad, dim, good, warn
from sandtable_spec.audits import Finding, LintReport, TaskLint
from sandtable_spec.text import names, plural

_WIDEST_ID = 48
_SOLVABLE: dict[bool | None, str | Span] = {True: "solvable", False: bad("unsolvable"), None: dim("solvable ?")}


def print_lint(report: LintReport) -> None:
    """Print a line for each task, with its findings under it, and then the totals."""
    width = min(max((len(task.id) for task in report.tasks), default=0), _WIDEST_ID)
    lines = [line for task in report.tasks for line in _task_lines(task, width)]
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
    noop = f"noop passes {len(report.noop_passes)} of {tasks}"
    if report.noop_passes:
        yield warn(f"{noop}: {names(report.noop_passes)}")
    else:
        yield noop


def _task_lines(task: TaskLint, width: int) -> Iterator[Text]:
    kind = bad(task.kind) if task.kind == "ungraded" else task.kind
    ready = "ready" if task.ready else bad("not ready")
    noop = warn("noop passes") if task.noop_passes else "noop fails"
    yield [_mark(task), f" {task.id:<{width}}  ", kind, " · ", ready, " · ", _SOLVABLE[task.solvable], " · ", noop]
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
        yield ["    ", bad(f"{finding.check}: "), first]
    else:
        yield ["    ", warn("warning: "), first]
    for line in rest:
        yield f"      {line}"
    if finding.fix:
        yield dim(f"      {finding.fix}")
