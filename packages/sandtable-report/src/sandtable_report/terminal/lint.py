"""What `lint` found."""

from collections.abc import Iterator

from sandtable_report.terminal.console import print_lines
from sandtable_report.terminal.layout import Span, Text, bad, dim, good, warn
from sandtable_spec.audits import Finding, LintReport, TaskLint
from sandtable_spec.text import names, plural

_WIDEST_ID = 48


def print_lint(report: LintReport) -> None:
    width = min(max((len(task.id) for task in report.tasks), default=0), _WIDEST_ID)
    lines = [line for task in report.tasks for line in _task_lines(task, width)]
    if report.findings:
        lines.append("")
    for finding in report.findings:
        lines.append([warn("! "), finding.message])
    findings = [*report.findings, *(finding for task in report.tasks for finding in task.findings)]
    errors = sum(finding.level == "error" for finding in findings)
    counts = f"{plural(len(report.tasks), 'task')}, {plural(errors, 'error')}, "
    counts += plural(len(findings) - errors, "warning")
    idle = f"noop passes {len(report.noop_passes)} of {plural(len(report.tasks), 'task')}"
    lines += [
        "",
        [good("✓ ") if report.ok else bad("✗ "), f"{report.domain}: {counts}"],
        warn(f"{idle}: {names(report.noop_passes)}") if report.noop_passes else idle,
    ]
    print_lines(lines)


def _task_lines(task: TaskLint, width: int) -> Iterator[Text]:
    mark = bad("✗") if task.errors else warn("!") if task.findings else good("✓")
    solvable: dict[bool | None, str | Span] = {True: "solvable", False: bad("unsolvable"), None: dim("solvable ?")}
    yield [
        mark,
        f" {task.id:<{width}}  ",
        bad(task.kind) if task.kind == "ungraded" else task.kind,
        " · ",
        "ready" if task.ready else bad("not ready"),
        " · ",
        solvable[task.solvable],
        " · ",
        warn("noop passes") if task.noop_passes else "noop fails",
    ]
    for finding in task.findings:
        yield from _finding_lines(finding)


def _finding_lines(finding: Finding) -> Iterator[Text]:
    first, *rest = finding.message.splitlines()
    yield ["    ", bad(f"{finding.check}: ") if finding.level == "error" else warn("warning: "), first]
    yield from (f"      {line}" for line in rest)
    if finding.fix:
        yield dim(f"      {finding.fix}")
