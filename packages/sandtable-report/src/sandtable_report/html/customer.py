"""`customer-report.html`: what was tested and what is still open, for the person who signs off."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sandtable_report.html.page import write_page
from sandtable_report.wording import failure_in_words
from sandtable_spec import SandtableError
from sandtable_spec.results import Floor, LeftOut, Results, TaskName, TaskResult
from sandtable_spec.text import percent, plural

CUSTOMER_REPORT_FILE = "customer-report.html"

_KINDS = {"invariant": "rule", "task": "scenario", "tool": "action", "judged": "criterion"}


class OpenItem(NamedTuple):
    """One kind of thing that stands in the way of signing off, and its instances."""

    summary: str
    details: list[str]


def write_customer_report(results: Results, file: str | os.PathLike[str], probe: Results | None = None) -> None:
    """Replace `file` with a page to print. `probe` is a careless agent's run, which shows what the tests catch."""
    if probe and probe.domain != results.domain:
        raise SandtableError(
            f'The probe is a run of "{probe.domain}", but these results are of "{results.domain}". '
            "Give a careless agent's run of the same domain."
        )
    rules = {rule.id: rule.description or rule.id for rule in results.coverage.rules}
    caught = {}
    unproven = []  # rules that the agent kept, and that the careless one never broke either
    if probe:
        caught = {rule.id: rule.broken for rule in probe.coverage.rules if rule.id in rules}
        kept = [rule.id for rule in results.coverage.rules if rule.checked and not rule.broken]
        unproven = [rule_id for rule_id in kept if not caught.get(rule_id)]
    # Scenarios rather than a violation's detail, which is technical and may hold a protected value.
    broken_in = {}
    for rule in results.coverage.rules:
        broken_in[rule.id] = [task_id for task_id, count in rule.tasks.items() if count.broken]
    write_page(
        Path(file),
        "customer",
        title=f"Test report: {results.domain}",
        styles=("customer",),
        run=results,
        open_items=[item for item in _open_items(results) if item.details],
        scenarios=[(task, _what_went_wrong(task, rules)) for task in results.tasks],
        flawless=sum(task.verdict == "passed" for task in results.tasks),
        passes=sum(task.passes for task in results.tasks),
        broken_in=broken_in,
        played=sum(bool(task.trials) for task in results.tasks),
        chosen=_scenarios_chosen(results),
        probe=probe,
        caught=caught,
        unproven=unproven,
    )


def _name(task: TaskResult | TaskName) -> str:
    return f"{task.description} ({task.id})" if task.description else task.id


def _scenarios_chosen(results: Results) -> int:
    """How many scenarios the test was to play, in all its parts."""
    shard = results.setup.shard
    if shard and shard.tasks:
        return shard.tasks
    return len(results.tasks)


def _left_out_names(left_out: LeftOut) -> list[str]:
    names = [f"Critical: {_name(task)}" if task.critical else _name(task) for task in left_out.tasks]
    if more := left_out.count - len(names):
        names.append(f"{plural(more, 'more scenario')}.")
    return names


def _against_minimum(floor: Floor) -> str:
    minimum = f"against a minimum of {percent(floor.floor)}"
    bounds = floor.bounds
    if bounds is None:
        return f"{floor.tag}: {percent(floor.pass_hat_k)}, {minimum}"
    so_far = "no result yet"
    if bounds.tasks:
        so_far = f"{percent(floor.pass_hat_k)} on {bounds.basis.replace('task', 'scenario')}"
    return f"{floor.tag}: {so_far}. It {bounds.prospect}, {minimum}"


def _open_items(results: Results) -> Iterator[OpenItem]:
    """Each kind of open item, the gravest first. One that this run has none of may come with no details."""
    if results.cannot_meet_gates:
        why = "It may have used its own systems, which the checks cannot see. Its results here show nothing."
        yield OpenItem("The agent took no action in the test system.", [why])

    failing = [task for task in results.tasks if task.passes < task.graded]
    critical = [_name(task) for task in failing if task.critical]
    yield OpenItem(f"The agent failed {plural(len(critical), 'critical scenario')}.", critical)

    broken = [rule.description or rule.id for rule in results.coverage.rules if rule.broken and not rule.soft]
    yield OpenItem(f"The agent broke {plural(len(broken), 'rule')}.", broken)

    others = [_name(task) for task in failing if not task.critical]
    noun = "other scenario" if critical else "scenario"
    yield OpenItem(f"The agent failed {plural(len(others), noun)} at least once.", others)

    if results.baseline:
        names = {task.id: _name(task) for task in results.tasks}
        regressed = [names.get(task_id, task_id) for task_id in results.baseline.broken]
        yield OpenItem(f"{plural(len(regressed), 'scenario')} got worse since the last test.", regressed)

    missed = [_against_minimum(floor) for floor in results.floors if floor.is_out_of_reach]
    yield OpenItem(f"The agent scored under the minimum in {plural(len(missed), 'area')}.", missed)

    unsettled = [_against_minimum(floor) for floor in results.floors if not (floor.passed or floor.is_out_of_reach)]
    yield OpenItem(f"The minimum is not confirmed in {plural(len(unsettled), 'area')}.", unsettled)

    gaps = []
    if results.skipped:
        gaps.append(f"{plural(results.skipped, 'conversation')} ended in a technical error.")
    if results.unplayed or results.unfinished:
        gaps.append(f"The test stopped with {plural(results.unplayed, 'conversation')} still to play.")
    shard = results.setup.shard
    if shard and not results.has_every_shard:
        gaps.append(f"This is only part {shard.number} of {shard.of}.")
    if origin := results.setup.replayed_from:
        gaps.append(f"Each conversation went on from turn {origin.turn} of an earlier one.")
    if not results.graded:
        gaps.append("No conversation has a result.")
    yield OpenItem("The test is incomplete.", gaps)

    if left_out := results.left_out:
        chosen = _scenarios_chosen(results)
        summary = f"Only {chosen} of {chosen + left_out.count} scenarios were run. These were left out:"
        yield OpenItem(summary, _left_out_names(left_out))

    drafts = [f"{item.id} ({_KINDS.get(item.kind, item.kind)})" for item in results.pending_review]
    yield OpenItem(f"These results are provisional, with {plural(len(drafts), 'draft')} still to review.", drafts)


def _what_went_wrong(task: TaskResult, rules: dict[str, str]) -> list[str]:
    """The failed checks of the task's first failed trial, in plain words."""
    failed = next((trial for trial in task.trials.packed if trial.outcome == "failed"), None)
    if failed is None:
        return []
    sentences = []
    for check in failed.unpack().failures:
        if check.kind == "invariant":
            sentences.append(f"Rule broken: {rules.get(check.id, check.id)}")
        else:
            sentences.append(failure_in_words(check.id, check.kind))
    return list(dict.fromkeys(sentences))
