"""`customer-report.html`: what was tested and what is still open, for the person who signs off."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sandtable_report.html.page import write_page
from sandtable_report.html.probe import check_probe, probed_rules
from sandtable_report.judging import judged_share
from sandtable_report.prompts import HELD_ELSEWHERE
from sandtable_report.wording import failure_in_words
from sandtable_spec.results import Floor, LeftOut, Results, TaskResult
from sandtable_spec.text import percent, plural

CUSTOMER_REPORT_FILE = "customer-report.html"

_KINDS = {"invariant": "Rule", "task": "Scenario", "tool": "Action", "judged": "Quality for a model to judge"}


class OpenItem(NamedTuple):
    """One kind of thing that stands in the way of signing off, and its instances."""

    summary: str
    details: list[str]


def write_customer_report(results: Results, file: str | os.PathLike[str], probe: Results | None = None) -> None:
    """Replace `file` with a page to print. `probe` is a careless agent's run, which shows what the tests catch."""
    probed = {}
    unproven = []  # rules that the agent kept, and that the careless one never broke either
    if probe:
        check_probe(results, probe)
        probed = probed_rules(results, probe)
        caught = {rule.id for rule in probed.values() if rule.broken}
        kept = [rule for rule in results.coverage.rules if rule.checked and not rule.broken and not rule.soft]
        unproven = [rule for rule in kept if rule.id not in caught]
    rules = {rule.id: rule.description or rule.id for rule in results.coverage.rules}
    numbers = {task.id: number for number, task in enumerate(results.tasks, 1)}
    # Scenarios rather than a violation's detail, which is technical and may hold a protected value.
    broken_in = {}
    for rule in results.coverage.rules:
        places = (numbers[task_id] for task_id, count in rule.tasks.items() if count.broken and task_id in numbers)
        broken_in[rule.id] = sorted(places)
    chosen = _scenarios_chosen(results)
    write_page(
        Path(file),
        "customer",
        title=f"Test report: {results.domain}",
        styles=("customer",),
        run=results,
        open_items=[item for item in _open_items(results) if item.details],
        scenarios=[] if results.logs else [(task, _what_went_wrong(task, rules)) for task in results.tasks],
        flawless=sum(task.verdict == "passed" for task in results.tasks),
        passes=sum(task.passes for task in results.tasks),
        broken_in=broken_in,
        played=sum(bool(task.trials) for task in results.tasks),
        chosen=chosen,
        all_scenarios=chosen + (results.left_out.count if results.left_out else 0),
        may_be_a_subset=_may_be_a_subset(results),
        held_elsewhere=results.user in HELD_ELSEWHERE,
        judged=judged_share(results),
        probe=probe,
        probed=probed,
        unproven=unproven,
    )


def _scenario_names(results: Results) -> dict[str, str]:
    """By task id: its description, and its number in the table of scenarios."""
    return {
        task.id: f"Scenario {number}: {task.description or task.id}" for number, task in enumerate(results.tasks, 1)
    }


def _scenarios_chosen(results: Results) -> int:
    """How many scenarios the test was to play, in all its parts."""
    shard = results.setup.shard
    if shard and shard.tasks:
        return shard.tasks
    return len(results.tasks)


def _may_be_a_subset(results: Results) -> bool:
    """Release 0.1.0 stored neither prompts nor the tasks that were left out. A regrade since then adds the latter."""
    release = results.sandtable.regraded_with or results.sandtable.version
    return release == "0.1.0" and not (results.prompts or results.left_out or results.logs)


def _left_out_names(left_out: LeftOut) -> list[str]:
    names = []
    for task in left_out.tasks:
        # These are in no table, so the id is all that tells two with one description apart.
        name = f"{task.description} ({task.id})" if task.description else task.id
        names.append(f"Critical: {name}" if task.critical else name)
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

    names = _scenario_names(results)
    failing = [task for task in results.tasks if task.passes < task.graded and not results.logs]
    critical = [names[task.id] for task in failing if task.critical]
    yield OpenItem(f"The agent failed {plural(len(critical), 'critical scenario')}.", critical)

    broken = [rule.description or rule.id for rule in results.coverage.rules if rule.broken and not rule.soft]
    yield OpenItem(f"The agent broke {plural(len(broken), 'rule')}.", broken)

    others = [names[task.id] for task in failing if not task.critical]
    noun = "other scenario" if critical else "scenario"
    yield OpenItem(f"The agent failed {plural(len(others), noun)} at least once.", others)

    if results.baseline:
        regressed = [names.get(task_id, task_id) for task_id in results.baseline.broken]
        yield OpenItem(f"{plural(len(regressed), 'scenario')} got worse since the last test.", regressed)

    missed = [_against_minimum(floor) for floor in results.floors if floor.is_out_of_reach]
    yield OpenItem(f"The agent scored under the minimum in {plural(len(missed), 'area')}.", missed)

    unsettled = [_against_minimum(floor) for floor in results.floors if not (floor.passed or floor.is_out_of_reach)]
    yield OpenItem(f"The minimum is not confirmed in {plural(len(unsettled), 'area')}.", unsettled)

    yield OpenItem("The test is incomplete.", list(_gaps(results)))

    if results.logs:
        why = "Recorded conversations were checked against the rules. Whether each caller was helped was not checked."
        yield OpenItem("No scenario was run.", [why])

    if left_out := results.left_out:
        chosen = _scenarios_chosen(results)
        verb = "was" if chosen == 1 else "were"
        summary = f"Only {chosen} of {chosen + left_out.count} scenarios {verb} run. These were left out:"
        yield OpenItem(summary, _left_out_names(left_out))

    drafts = list(_drafts(results))
    yield OpenItem(f"These results are provisional, with {plural(len(drafts), 'draft')} still to review.", drafts)


def _gaps(results: Results) -> Iterator[str]:
    if results.skipped:
        skipped = plural(results.skipped, "conversation")
        yield f"{skipped} could not be graded, after a technical error or a check that could not be made."
    if results.unplayed:
        yield f"The test stopped with {plural(results.unplayed, 'conversation')} still to play."
    elif results.unfinished:
        yield "The test stopped before its end."
    shard = results.setup.shard
    if shard and not results.has_every_shard:
        yield f"This is only part {shard.number} of {shard.of}."
    if origin := results.setup.replayed_from:
        yield f"Each conversation went on from turn {origin.turn} of an earlier one."
    if not results.graded:
        yield "No conversation has a result."


def _drafts(results: Results) -> Iterator[str]:
    words = {("invariant", rule.id): rule.description for rule in results.coverage.rules}
    words |= {("task", task.id): task.description for task in results.tasks}
    if results.judged:
        words |= {("judged", each.id): each.criterion for each in results.judged.criteria}
    for item in results.pending_review:
        yield f"{_KINDS.get(item.kind, item.kind)}: {words.get((item.kind, item.id)) or item.id}"


def _what_went_wrong(task: TaskResult, rules: dict[str, str]) -> list[str]:
    """Each check that failed in any of the task's trials, in plain words. Broken rules come first."""
    broken = []
    missed = []
    for trial in task.trials.packed:
        if trial.outcome != "failed":
            continue
        for check in trial.unpack().failures:
            if check.kind == "invariant":
                broken.append(f"Rule broken: {rules.get(check.id, check.id)}")
            else:
                missed.append(failure_in_words(check.id, check.kind))
    return list(dict.fromkeys(broken + missed))
