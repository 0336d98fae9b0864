"""What `doctor` found."""

from collections.abc import Iterator

from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.layout import MARKS, Block, Text, dim
from sandtable_spec.diagnosis import Diagnosis, SetupCheck, SideDiagnosis
from sandtable_spec.results import total_cost
from sandtable_spec.text import dollars, plural

_MARKS = MARKS | {"not checked": MARKS["skipped"]}


def print_diagnosis(diagnosis: Diagnosis) -> None:
    """Print a line for each check, with its fix under it, and then the totals."""
    print_blocks([*map(_side, diagnosis.sides), Block(lines=list(_totals(diagnosis)))])


def _side(side: SideDiagnosis) -> Block:
    title = side.role.capitalize()
    if side.name:
        title += f": {side.name}"
    return Block(title, [row for check in side.checks for row in _rows(check)])


def _rows(check: SetupCheck) -> Iterator[list[Text]]:
    detail = check.detail
    if check.status == "not checked":
        detail = f"Not checked. {detail}"
    first, *rest = detail.split("\n")
    yield [[_MARKS[check.status], f" {check.name}"], first]
    for line in rest:
        yield ["", line]
    for line in check.fix.splitlines():
        yield ["", dim(line)]


def _totals(diagnosis: Diagnosis) -> Iterator[Text]:
    failed = diagnosis.count("failed")
    counts = (
        f"{diagnosis.count('passed')} passed, {failed} failed, "
        f"{plural(diagnosis.count('warning'), 'warning')}, {diagnosis.count('not checked')} not checked"
    )
    if failed:
        yield [MARKS["failed"], f" Not ready to run: {counts}"]
    elif not diagnosis.ok:
        yield [MARKS["skipped"], f" Could not finish: {counts}"]
    else:
        yield [MARKS["passed"], f" No check failed: {counts}"]
    if calls := sum(side.model_calls for side in diagnosis.sides):
        spent = total_cost(side.cost_usd for side in diagnosis.sides)
        cost = "an unknown cost" if spent is None else f"a cost of {dollars(spent)}"
        yield dim(f"This took {plural(calls, 'model call')}, at {cost}.")
