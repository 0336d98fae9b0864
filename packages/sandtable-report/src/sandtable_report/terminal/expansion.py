"""What `expand` made."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sandtable_report.terminal.console import print_lines
from sandtable_report.terminal.layout import Text, bold, dim, good, warn
from sandtable_spec.audits import ExpansionReport, Gap, NewTwin
from sandtable_spec.text import names, plural

_KINDS = ("refusal", "edge", "outage", "declined")
_WIDEST_ID = 48


def print_expansion(report: ExpansionReport) -> None:
    """Print a line for each task that has new twins, what has none and why, and then the totals."""
    by_task: dict[str, list[NewTwin]] = {}
    for twin in report.twins:
        by_task.setdefault(twin.of, []).append(twin)
    width = min(max(map(len, by_task), default=0), _WIDEST_ID)
    lines: list[Text] = [[good("+"), f" {task:<{width}}  ", _by_kind(twins)] for task, twins in by_task.items()]
    if lines:
        lines.append("")
    lines += _gaps("Rules with no twin that breaks them", report.rules_without_twins)
    lines += _gaps("Tasks with no twins", report.tasks_without_twins)
    print_lines([*lines, *_totals(report)])


def _by_kind(twins: Sequence[NewTwin]) -> str:
    counts = Counter[str](twin.kind for twin in twins)
    return " · ".join(f"{counts[kind]} {kind}" for kind in _KINDS if counts[kind])


def _gaps(heading: str, gaps: Sequence[Gap]) -> Iterator[Text]:
    if not gaps:
        return
    by_reason: dict[str, list[str]] = {}
    for gap in gaps:
        by_reason.setdefault(gap.reason, []).append(gap.id)
    yield bold(heading)
    for reason, ids in by_reason.items():
        yield [warn("! "), names(ids, 20)]
        yield from (dim(f"    {line}") for line in reason.splitlines())
    yield ""


def _totals(report: ExpansionReport) -> Iterator[Text]:
    total = f"{report.domain}: {plural(len(report.twins), 'new twin')} from {plural(report.tasks, 'task')}"
    if report.existing:
        total += f", and {report.existing:,} that were there already"
    yield [good("✓ ") if report.twins or report.existing else warn("! "), total]
    if not report.twins or not report.file:
        return
    yield f"They are in {report.file}, marked pending until you have read them."
    if not report.is_in_domain:
        yield dim("To run them, list that file under tasks: in the domain, if it is not there yet.")
