"""The summary's figures. None of them needs a trial to be parsed."""

from collections import defaultdict

from sandtable_report.terminal.layout import MARKS, Block, Text, bad, bold, dim, trial_marks, warn
from sandtable_report.wording import duration
from sandtable_spec.results import Interval, Results, Side, Tokens
from sandtable_spec.settings import setting
from sandtable_spec.text import dollars, names, percent, plural

_MOST_ROWS = 120
_EVERY_K_UP_TO = 16
_MOST_TAGS = 30
_WORST_FIRST = ("failed", "flaky", "skipped", "passed")
_ROLES: dict[Side, str] = {"agent": "agent", "user": "caller"}


def heading(results: Results) -> Block:
    size = f"{plural(len(results.tasks), 'task')} × {plural(results.k, 'trial')}"
    facts = f" · agent {results.agent} · caller {results.user} · {size} · {duration(results.duration_ms)}"
    shard = results.setup.shard
    return Block(lines=[[bold(results.domain), facts, f" · shard {shard.number}/{shard.of}" if shard else ""]])


def tasks(results: Results) -> Block:
    """A row for each task, critical ones first. A long list keeps those that need looking at."""
    reasons = defaultdict(list)
    for mode in sorted(results.failure_modes, key=lambda mode: mode.kind != "invariant"):  # causes before effects
        for task_id in mode.tasks:
            reasons[task_id].append(mode.id)
    shown = sorted(results.tasks, key=lambda task: not task.critical)
    rest: list[Text] = []
    if len(shown) > _MOST_ROWS:
        troubled = [task for task in shown if task.verdict != "passed" or task.skipped]
        shown = sorted(troubled, key=lambda task: (not task.critical, _WORST_FIRST.index(task.verdict)))[:_MOST_ROWS]
        if more := len(troubled) - len(shown):
            rest.append(f"… and {plural(more, 'more task')} with a failed or skipped trial")
        if clean := len(results.tasks) - len(troubled):
            rest.append([MARKS["passed"], f" {plural(clean, 'task')} passed every trial"])
    rows: list[list[Text]] = [
        [
            [task.id, bold(" critical" if task.critical else "")],
            trial_marks(task.trials.outcomes),
            f"{task.passes}/{task.graded}" if task.graded else warn("not graded"),
            dim(names(reasons[task.id], 3)),
        ]
        for task in shown
    ]
    return Block("Tasks", rows, rest, header=("task", "trials", "passed", "failed checks" if reasons else ""))


def graded(results: Results) -> str:
    return f"{results.graded} of {results.planned} graded"


def reliability(results: Results) -> Block:
    k = results.k
    # A rate over part of the trials never stands alone.
    caveat = warn(graded(results) if results.graded < results.planned else "")
    rows: list[list[Text]] = [
        [
            bold(f"pass^{j}"),
            bold(percent(results.pass_hat.get(str(j)))),
            dim(_interval(results.pass_hat_interval.get(str(j)))),
            f"pass@{j} {percent(results.pass_at.get(str(j)))}",
            caveat,
        ]
        for j in range(1, k + 1)
        if k <= _EVERY_K_UP_TO or j == k or j.bit_count() == 1
    ]
    passes = sum(task.passes for task in results.tasks)
    skipped = f", {results.skipped} skipped" if results.skipped else ""
    unplayed = f", {results.unplayed} not played" if results.unplayed else ""
    lines: list[Text] = [
        f"Trials: {graded(results)}: {passes} passed, {results.graded - passes} failed{skipped}{unplayed}"
    ]
    if results.flaky:
        lines.append([warn("Flaky: "), f"{names(results.flaky)} (flip rate {percent(results.flip_rate)})"])
    return Block("Scores", rows, lines)


def _interval(interval: Interval | None) -> str:
    return f"95% interval {percent(interval.low)} to {percent(interval.high)}" if interval else ""


def tags(results: Results) -> Block:
    if [score.tag for score in results.by_tag] == ["untagged"]:
        return Block()
    header = ["tag", "tasks", "pass^1", f"pass^{results.k}"][: 4 if results.k > 1 else 3]
    rows = [[s.tag, str(s.tasks), percent(s.pass_hat1), percent(s.pass_hat_k)][: len(header)] for s in results.by_tag]
    more = [f"… and {plural(len(rows) - _MOST_TAGS, 'more tag')}"] if len(rows) > _MOST_TAGS else []
    return Block("Tags, weakest first", rows[:_MOST_TAGS], more, header)


def soft_rules(results: Results) -> Block:
    rows: list[list[Text]] = [
        [
            rule.id,
            (warn if rule.broken else dim)(f"{percent(rule.rate)} ({rule.broken}/{rule.applied})"),
            dim(names(rule.tasks, 3) if rule.applied else "never applied"),
        ]
        for rule in results.soft
    ]
    return Block("Soft rules, which fail no trial", rows, header=("rule", "broken", "tasks"))


def coverage(results: Results) -> Block:
    rules, tools, idle = results.coverage.rules, results.coverage.tools, results.coverage.tools_never_called
    unchecked = [rule.id for rule in rules if not rule.checked]
    lines: list[Text] = []
    if rules:
        broken = sum(bool(rule.broken) for rule in rules)
        counts = f"{len(rules) - len(unchecked)} of {plural(len(rules), 'rule')} checked, "
        lines.append([counts, (bad if broken else dim)(f"{broken} broken"), _never("checked", unchecked)])
    if tools:
        lines.append([f"{len(tools) - len(idle)} of {plural(len(tools), 'tool')} called", _never("called", idle)])
    return Block("Coverage", lines=lines)


def _never(verb: str, items: list[str]) -> str:
    return f"; never {verb}: {names(items, 20)}" if items else ""


def spending(results: Results) -> Block:
    usage, latency = results.usage, results.latency
    rows = [
        _usage_row(role, getattr(usage, side), usage.cost_of(side))
        for side, role in _ROLES.items()
        if getattr(usage, side)
    ]
    lines: list[Text] = [f"Cost: {dollars(usage.cost_usd)}" if rows else "Cost: no model usage was recorded"]
    unknown = {model for side in usage.costs.values() for model, usd in side.items() if usd is None}
    silent = {model for side in _ROLES for model, used in getattr(usage, side).items() if used.unreported}
    if uncounted := sorted(unknown & silent):
        lines[0] = f"Cost: n/a, as answers from {names(uncounted)} came with no count of their tokens."
    elif unpriced := sorted(unknown):
        lines[0] = f"Cost: n/a, as there is no price for {names(unpriced)}. Give one with {setting('prices')}."
    if results.judged and results.judged.usage:
        rows.append(_usage_row("judge (not in the total)", results.judged.usage, results.judged.cost_usd))
    lines.append(
        f"Agent turn latency: p50 {duration(latency.agent_turn_p50_ms)}, p95 {duration(latency.agent_turn_p95_ms)}"
    )
    return Block("Cost and latency", rows, lines, ("role", "model", "calls", "input", "cached", "output", "cost"))


def _usage_row(role: str, models: dict[str, Tokens], usd: float | None) -> list[str]:
    used = Tokens.total(models.values())
    counts = (used.calls, used.input + used.cache_write, used.cache_read, used.output)
    return [role, ", ".join(models), *(f"{count:,}" for count in counts), dollars(usd)]
