"""How times are spelled and failures named, on a page or in a terminal."""

from datetime import datetime

from sandtable_spec.results import Comparison, FailureMode, Owner, Results, RuleCoverage, ScoreChange, by_family, wilson
from sandtable_spec.text import percent, plural, printable, shorten
from sandtable_spec.unparsed_calls import TURN_ON_THE_PARSER, looks_like_tool_call

OWNERS: dict[Owner, str] = {
    "agent": "nothing suggests that the caller or the task was at fault",
    "simulated-user": "the caller did not keep to its instructions",
    "task-spec": "no agent could pass the task",
    "harness": "an error kept the trial from being graded",
}
_TRIALS_TO_SEARCH = 50
"""A server with no tool parser affects most trials, so a sample of a large run finds it."""


def families_in_words(results: Results) -> str:
    """What the intervals count, if that is not tasks: `12 tasks in 3 families`."""
    families = len(by_family(results.tasks))
    if families == len(results.tasks):
        return ""
    return f"{plural(len(results.tasks), 'task')} in {plural(families, 'family', 'families')}"


def owner_counts(results: Results) -> dict[Owner, int]:
    """The owners of the trials that did not pass, with how many each has. Logs have no owner but their agent."""
    if results.logs:
        return {}
    return {owner: count for owner, count in results.attribution.items() if count}


def rules_worst_first(results: Results) -> list[RuleCoverage]:
    """The hard rules and then the soft ones, each with the most broken first."""
    return sorted(results.coverage.rules, key=lambda rule: (rule.soft, -rule.broken, -rule.could_not_tell))


def break_rate(rule: RuleCoverage) -> str:
    """How often a rule was broken when it could be checked, with the 95% interval."""
    interval = wilson(rule.broken, rule.checked)
    if interval is None:
        return "never told" if rule.could_not_tell else "never came up"
    return f"{percent(rule.broken / rule.checked)} ({percent(interval.low)} to {percent(interval.high)})"


def put_back_in_words(results: Results) -> str:
    """How many of the caller's lines the agent was spared. Empty if there were none."""
    count = results.put_back
    if not count:
        return ""
    lines = plural(count.lines, "line of the caller's was", "lines of the caller's were")
    return f"{lines} put back in {plural(count.trials, 'trial')}, of which {count.passed} passed"


def run_size(results: Results) -> str:
    """What a run was to play: `12 tasks × 4 trials`, or `3 of 12 tasks × 4 trials` if it left some out."""
    if results.logs:
        return plural(results.planned, "conversation")
    tasks = plural(len(results.tasks), "task")
    if results.left_out and results.has_every_shard:
        tasks = f"{len(results.tasks)} of {len(results.tasks) + results.left_out.count} tasks"
    size = f"{tasks} × {plural(results.k, 'trial')}"
    if origin := results.setup.replayed_from:
        size += f" from turn {origin.turn}"
    return size


def replay_in_words(results: Results) -> str:
    """What a run must say if its trials went on from a stored conversation. Empty if they are whole ones."""
    origin = results.setup.replayed_from
    if origin is None:
        return ""
    return f"These are not whole trials. Each starts from {origin}, and what comes before that is replayed."


def no_tool_warning(results: Results) -> str:
    """What a run must say first if its agent called no tool. Empty if it called one, or had no need to."""
    if not results.no_tool_called:
        return ""
    warning = "No tool was called in this run, though the tasks' references call some."
    if cause := unparsed_call_warning(results):
        return f"{warning} {cause}"
    if results.cannot_meet_gates:
        warning += (
            " An agent that keeps its own tools passes every refusal task unseen, so this run meets no gate on its"
            " scores or critical tasks. Have the agent call the domain's tools."
        )
    return warning


def unparsed_call_warning(results: Results) -> str:
    """What to tell someone whose agent's tool calls come back as text. Empty if none is seen to."""
    trials = [trial for task in results.tasks for trial in task.trials.packed]
    trials.sort(key=lambda trial: trial.outcome != "failed")
    for packed in trials[:_TRIALS_TO_SEARCH]:
        if not any(map(looks_like_tool_call, packed.texts())):
            continue
        trial = packed.unpack()
        for event in trial.events:
            if event.type == "agent" and looks_like_tool_call(event.text):
                quote = printable(shorten(" ".join(event.text.split())))
                place = f"{trial.task_id} trial {trial.trial + 1}"
                return f"In {place}, a tool call came back as text and was not run: “{quote}”. {TURN_ON_THE_PARSER}"
    return ""


def change_basis(change: ScoreChange, comparison: Comparison) -> str:
    """The tasks that a score is compared over: `46 common tasks`, or `5 of 46 common tasks` if trials are missing."""
    bounds = change.after_bounds
    if bounds is None or bounds.of is None:
        return plural(comparison.scored_tasks, "common task")
    return f"{bounds.tasks} of {plural(bounds.of, 'common task')}"


def judged_changes(comparison: Comparison) -> list[str]:
    """The judge's score in the two runs, a line each: overall, and then by criterion."""
    lines = []
    for change in comparison.judged:
        name = "Judged score, which fails no gate" if change.criterion is None else f"  {change.criterion}"
        lines.append(f"{name}: {percent(change.before)} → {percent(change.after)}")
    return lines


def change_bounds(change: ScoreChange) -> str:
    """Where the two scores of a comparison can end, over all the common tasks. Empty if no trial is missing."""
    before = change.before_bounds
    after = change.after_bounds
    if before is None or after is None:
        return ""
    baseline = f"is {percent(before.low)}" if before.low == before.high else before.prospect
    return f"over all {after.of}, the baseline {baseline} and this run {after.prospect}"


def why_unclear(comparison: Comparison) -> str:
    """The words that follow "can't tell" for a paired difference."""
    if any(change.after_bounds for change in comparison.scores):
        return "while trials are missing"
    return "from this many tasks"


def modes_in_words(results: Results) -> dict[str, list[tuple[FailureMode, str]]]:
    """The failure modes by heading. Broken rules come first: the wrong endings are more frequent, but follow them."""
    rules = {rule.id: rule.description for rule in results.coverage.rules}
    broken = []
    missed = []
    for mode in results.failure_modes:
        if mode.kind == "invariant":
            broken.append((mode, rules.get(mode.id) or mode.id))
        else:
            missed.append((mode, failure_in_words(mode.id, mode.kind)))
    groups = {"Rules broken": broken, "Expectations missed": missed}
    return {title: group for title, group in groups.items() if group}


def failure_in_words(check_id: str, kind: str) -> str:
    """What a failed expectation's id means. A rule has a description of its own."""
    subject = check_id.partition(":")[2]
    if kind == "state":
        if subject == "only_changes":
            return "The agent changed records that it should have left alone."
        table = subject.partition("#")[0].partition("[")[0]
        if table in ("matches_reference", ""):
            return "The records did not end up as they should."
        return f"The records in {table} did not end up as they should."
    if kind == "caller":
        if check_id.startswith("not_called:"):
            return f"The caller did {subject}, which the agent must not let happen here."
        return f"The agent did not get the caller to complete {subject}."
    return {
        "called": f"The agent did not complete {subject}.",
        "not_called": f"The agent tried {subject}, which it must not do here.",
        "reply": f"The agent did not say “{subject}”.",
        "not_said": f"The agent said “{subject}”, which it must not say here.",
        "python": f"The conversation failed the check {subject}.",
        "runtime": "The conversation broke off.",
    }.get(kind, check_id)


def duration(ms: float | None) -> str:
    """A length of time, as `840 ms`, `12.5 s`, `4 min 10 s` or `2 h 5 min`."""
    if ms is None:
        return "n/a"
    if ms < 1:
        return "<1 ms"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min"


def moment(timestamp: str) -> str:
    """An ISO 8601 time, as `8 Mar 2027, 09:00 UTC`. Any other text stays as it is."""
    try:
        when = datetime.fromisoformat(timestamp)
    except ValueError:
        return timestamp
    return f"{when.day} {when:%b %Y, %H:%M %Z}".rstrip()
