"""The summary's figures. None of them needs a trial to be parsed."""

from collections import defaultdict

from sandtable_report.terminal.layout import MARKS, Block, Span, Text, bad, bold, dim, trial_marks, warn
from sandtable_report.wording import duration, families_in_words, run_size
from sandtable_spec.results import (
    Bounds,
    Interval,
    Results,
    Side,
    TaskResult,
    Tokens,
    Usage,
    by_family,
    passed_by_luck,
    score_in_words,
)
from sandtable_spec.settings import setting
from sandtable_spec.text import dollars, names, percent, plural

_MOST_ROWS = 120
_EVERY_K_UP_TO = 16
_MOST_TAGS = 30
_WORST_FIRST = ("failed", "flaky", "skipped", "partly_played", "not_played", "passed")
_ROLES: dict[Side, str] = {"agent": "agent", "user": "caller"}


def heading(results: Results) -> Block:
    """The line that says what was run."""
    size = run_size(results)
    facts = f" · agent {results.agent} · caller {results.user} · {size} · {duration(results.duration_ms)}"
    if shard := results.setup.shard:
        facts += f" · shard {shard.number}/{shard.of}"
    return Block(lines=[[bold(results.domain), facts]])


def tasks(results: Results) -> Block:
    """A row for each task, critical ones first. A long list keeps those that need looking at."""
    reasons = defaultdict(list)
    for mode in sorted(results.failure_modes, key=lambda mode: mode.kind != "invariant"):  # causes before effects
        for task_id in mode.tasks:
            reasons[task_id].append(mode.id)
    shown = sorted(results.tasks, key=lambda task: not task.critical)
    rest: list[Text] = []
    if len(shown) > _MOST_ROWS:
        not_clean = [task for task in shown if task.verdict != "passed"]
        not_clean.sort(key=lambda task: (not task.critical, _WORST_FIRST.index(task.verdict)))
        shown = not_clean[:_MOST_ROWS]
        if more := len(not_clean) - len(shown):
            rest.append(f"… and {plural(more, 'more task')} that did not pass every trial")
        if clean := len(results.tasks) - len(not_clean):
            rest.append([MARKS["passed"], f" {plural(clean, 'task')} passed every trial"])
    families = by_family(results.tasks)
    lucky = passed_by_luck(results.tasks)
    rows = []
    for name, members in by_family(shown).items():
        indent = ""
        if len(families[name]) > 1:
            rows.append(_family_row(name, families[name]))
            indent = "  "
        for task in sorted(members, key=lambda task: task.id != name):
            rows.append(_task_row(task, results.k, reasons[task.id], indent, is_lucky=task.id in lucky))
    return Block("Tasks", rows, rest, header=("task", "trials", "passed", "failed checks" if reasons else ""))


def _family_row(name: str, members: list[TaskResult]) -> list[Text]:
    passed = sum(task.verdict == "passed" for task in members)
    return [[bold(name), dim(" family")], "", "", dim(f"{passed} of {len(members)} tasks passed")]


def _task_row(task: TaskResult, k: int, failed_checks: list[str], indent: str, *, is_lucky: bool) -> list[Text]:
    name: list[str | Span] = [indent + task.id]
    if task.critical:
        name.append(bold(" critical"))
    passed: list[str | Span] = []
    if task.graded:
        passed.append(f"{task.passes}/{task.graded}")
    elif task.skipped:
        passed.append(warn("not graded"))
    if not task.trials:
        passed.append(dim("not played"))
    elif len(task.trials) < k:
        passed.append(dim(f", {k - len(task.trials)} not played"))
    remark = warn("passed by luck") if is_lucky else dim(names(failed_checks, 3))
    return [name, trial_marks(task.trials.outcomes), passed, remark]


def graded(results: Results) -> str:
    """How many of the planned trials have a verdict, in words."""
    return f"{results.graded} of {results.planned} graded"


def reliability(results: Results) -> Block:
    """pass^k and pass@k, and the counts of trials behind them."""
    rows = _score_rows(results) if results.complete else _bounded_rows(results)
    passes = sum(task.passes for task in results.tasks)
    counts = f"Trials: {graded(results)}: {passes} passed, {results.graded - passes} failed"
    if results.skipped:
        counts += f", {results.skipped} skipped"
    if results.unplayed:
        counts += f", {results.unplayed} not played"
    if not results.has_every_shard:
        counts += ", in this shard alone"
    lines: list[Text] = [*map(dim, _meanings(results)), counts]
    if results.complete and (families := families_in_words(results)):
        lines.append(dim(f"The intervals count a family as one unit: {families}."))
    if lucky := passed_by_luck(results.tasks):
        lines.append(
            [
                warn(f"{plural(len(lucky), 'task')} passed by luck"),
                f", as a twin that must be refused failed: {names(list(lucky))}",
            ]
        )
    if results.flaky:
        flaky = names(results.flaky)
        if results.flip_rate is not None:
            flaky += f" ({percent(results.flip_rate)} of the tasks that were graded twice or more)"
        lines.append([warn("Flaky, as some trials passed and some failed: "), flaky])
    if results.ended_early:
        lines.append(
            dim(f"To play the rest, add {setting('resume', True)} and leave out {setting('fail_fast', True)}.")
        )
    return Block("Scores", rows, lines)


def _meanings(results: Results) -> list[str]:
    """What the scores mean, for someone who has not met them before."""
    k = results.k
    meanings = ["pass^1 is the chance that one trial of a task passes."]
    if k > 1:
        meanings.append(
            f"pass^{k} is the chance that {k} trials all pass, and pass@{k} that at least one of them does."
        )
    if results.complete and results.pass_hat_interval:
        meanings.append("The interval is where the score would likely fall over many more tasks like these.")
    return meanings


def _score_rows(results: Results) -> list[list[Text]]:
    return [
        [
            bold(f"pass^{k}"),
            bold(percent(results.pass_hat.get(str(k)))),
            dim(_interval(results.pass_hat_interval.get(str(k)))),
            f"pass@{k} {percent(results.pass_at.get(str(k)))}" if k > 1 else "",  # pass@1 is pass^1
        ]
        for k in _ks_to_show(results.k)
    ]


def _bounded_rows(results: Results) -> list[list[Text]]:
    """An incomplete run's scores. The 95% interval is left out, since it takes no account of what is missing."""
    rows = []
    for k in map(str, _ks_to_show(results.k)):
        rows.append(_bounded_row(results, f"pass^{k}", results.pass_hat.get(k), results.pass_hat_bounds.get(k)))
    if results.k > 1:
        k = str(results.k)
        rows.append(_bounded_row(results, f"pass@{k}", results.pass_at.get(k), results.pass_at_bounds.get(k)))
    return rows


def _bounded_row(results: Results, name: str, rate: float | None, bounds: Bounds | None) -> list[Text]:
    if bounds and results.fail_fast:
        return [bold(name), bold(bounds.span), dim("exact" if rate is not None else "")]
    caveat = f"on {bounds.basis}; {bounds.prospect}" if bounds else ""
    return [bold(name), bold(percent(rate)), warn(caveat)]


def _ks_to_show(highest: int) -> list[int]:
    """Every k or, if there are many, the powers of two and the highest."""
    every_k = list(range(1, highest + 1))
    if highest <= _EVERY_K_UP_TO:
        return every_k
    return [k for k in every_k if k.bit_count() == 1 or k == highest]


def _interval(interval: Interval | None) -> str:
    if interval is None:
        return ""
    return f"95% interval {percent(interval.low)} to {percent(interval.high)}"


def tags(results: Results) -> Block:
    """The scores by tag, if any task has one."""
    if [score.tag for score in results.by_tag] == ["untagged"]:
        return Block()
    header = ["tag", "tasks" if results.complete else "graded tasks", "pass^1"]
    if results.k > 1:
        header.append(f"pass^{results.k}")
    rows = []
    for score in results.by_tag[:_MOST_TAGS]:
        row = [score.tag, str(score.tasks), score_in_words(score.pass_hat1, score.pass_hat1_bounds)]
        if results.k > 1:
            row.append(score_in_words(score.pass_hat_k, score.pass_hat_k_bounds))
        rows.append(row)
    lines = []
    if more := len(results.by_tag) - len(rows):
        lines.append(f"… and {plural(more, 'more tag')}")
    return Block("Tags, weakest first", rows, lines, header)


def soft_rules(results: Results) -> Block:
    """How often each soft rule was broken where it applied."""
    rows: list[list[Text]] = []
    for rule in results.soft:
        style = warn if rule.broken else dim
        where = names(rule.tasks, 3)
        if not rule.applied:
            where = "could never be checked" if rule.could_not_tell else "never came up"
        rows.append([rule.id, style(f"{percent(rule.rate)} ({rule.broken}/{rule.applied})"), dim(where)])
    return Block("Soft rules, which fail no trial", rows, header=("rule", "broken", "tasks"))


def coverage(results: Results) -> Block:
    """How many of the rules the run checked, and how many of the tools it called."""
    lines: list[Text] = []
    if rules := results.coverage.rules:
        unchecked = [rule.id for rule in rules if not rule.checked]
        broken = sum(1 for rule in rules if rule.broken)
        style = bad if broken else dim
        checked = f"{len(rules) - len(unchecked)} of {plural(len(rules), 'rule')} checked, "
        lines.append([checked, style(f"{broken} broken"), _never("checked", unchecked)])
        if unknown := [f"{rule.id} in {plural(rule.could_not_tell, 'trial')}" for rule in rules if rule.could_not_tell]:
            lines.append(warn(f"Could not tell: {names(unknown, 20)}"))
    if tools := results.coverage.tools:
        uncalled = results.coverage.tools_never_called
        called = f"{len(tools) - len(uncalled)} of {plural(len(tools), 'tool')} called"
        lines.append([called, _never("called", uncalled)])
    if lacking := results.coverage.unknown_tools:
        lines.append(warn(f"Called, but not in the domain: {names(list(lacking), 20)}"))
    return Block("Coverage", lines=lines)


def _never(verb: str, items: list[str]) -> str:
    if not items:
        return ""
    return f"; never {verb}: {names(items, 20)}"


def spending(results: Results) -> Block:
    """Tokens and cost by role, and the agent's latency."""
    rows = []
    for side, role in _ROLES.items():
        if models := getattr(results.usage, side):
            rows.append(_usage_row(role, models, results.usage.cost_of(side)))
    if results.judged and results.judged.usage:
        rows.append(_usage_row("judge (not in the total)", results.judged.usage, results.judged.cost_usd))
    p50 = duration(results.latency.agent_turn_p50_ms)
    p95 = duration(results.latency.agent_turn_p95_ms)
    lines = [f"Cost: {_total_cost(results.usage)}", f"Time for an agent's turn: median {p50}, 95th percentile {p95}"]
    return Block("Cost and latency", rows, lines, ("role", "model", "model calls", "input", "cached", "output", "cost"))


def _total_cost(usage: Usage) -> str:
    """The run's cost, or why it is not known."""
    unknown = {model for side in usage.costs.values() for model, usd in side.items() if usd is None}
    unreported = {model for side in _ROLES for model, used in getattr(usage, side).items() if used.unreported}
    if uncounted := sorted(unknown & unreported):
        return f"n/a, as answers from {names(uncounted)} came with no count of their tokens."
    if unknown:
        return f"n/a, as there is no price for {names(sorted(unknown))}. Give one with {setting('prices')}."
    if not (usage.agent or usage.user):
        return "no model usage was recorded"
    return dollars(usage.cost_usd)


def _usage_row(role: str, models: dict[str, Tokens], usd: float | None) -> list[str]:
    used = Tokens.total(models.values())
    counts = (used.calls, used.input + used.cache_write, used.cache_read, used.output)
    return [role, ", ".join(models), *(f"{count:,}" for count in counts), dollars(usd)]
