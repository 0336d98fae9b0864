"""Every summary figure of a run, from its trials alone."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from sandtable_engine.runs.costs import UsageTotal
from sandtable_engine.runs.statistics import all_drawn_from, mean, percentile, wilson
from sandtable_spec.results import (
    AgentEvent,
    CallerNoteCount,
    CheckKind,
    Coverage,
    CriterionCount,
    FailureMode,
    Floor,
    JudgedSummary,
    Latency,
    Results,
    RuleCount,
    RuleCoverage,
    SoftRate,
    TagScore,
    TaskResult,
    ToolEvent,
    Trial,
)

UNTAGGED = "untagged"


def score(results: Results) -> Results:
    """The results with each count, rate and total worked out afresh from their trials."""
    tally = _Tally()
    for trial in results.trials():
        tally.add(trial)
    for trial in results.part_played:
        tally.add_usage(trial)
    tasks = [_counted(task) for task in results.tasks]
    k = results.k
    all_pass = _by_draws([all_drawn_from(task.passes, task.graded, k) for task in tasks], k)
    all_fail = _by_draws([all_drawn_from(task.graded - task.passes, task.graded, k) for task in tasks], k)
    by_tag = _tag_scores(tasks, k)
    latencies = sorted(tally.latencies)
    return results.replace(
        tasks=tasks,
        pass_hat={j: mean(chances) for j, chances in all_pass.items()},
        pass_hat_interval={j: wilson(sum(chances), len(chances)) for j, chances in all_pass.items()},
        pass_at={j: mean([1 - chance for chance in chances]) for j, chances in all_fail.items()},
        flaky=[task.id for task in tasks if task.verdict == "flaky"],
        flip_rate=mean([task.verdict == "flaky" for task in tasks if task.graded >= 2]),
        skipped=sum(task.skipped for task in tasks),
        restarts=tally.restarts,
        failure_modes=tally.failure_modes(),
        by_tag=by_tag,
        floors=[_checked_floor(floor, by_tag) for floor in results.floors],
        soft=tally.soft_rates(results.coverage),
        coverage=tally.coverage(results.coverage),
        caller_notes=CallerNoteCount(turns=tally.noted_turns, trials=tally.noted_trials),
        usage=tally.usage.usage(),
        latency=Latency(agent_turn_p50_ms=percentile(latencies, 0.5), agent_turn_p95_ms=percentile(latencies, 0.95)),
        judged=tally.judged(results.judged),
    )


def _counted(task: TaskResult) -> TaskResult:
    outcomes = Counter(task.trials.outcomes)
    passes = outcomes["passed"]
    graded = passes + outcomes["failed"]
    if graded == 0:
        verdict = "skipped"
    elif passes == graded:
        verdict = "passed"
    elif passes == 0:
        verdict = "failed"
    else:
        verdict = "flaky"
    interval = wilson(passes, graded)
    return task.replace(passes=passes, graded=graded, skipped=outcomes["skipped"], verdict=verdict, interval=interval)


def _by_draws(per_task: Sequence[list[float]], k: int) -> dict[str, list[float]]:
    """For each j up to k, the chances of the tasks that have at least j graded trials."""
    return {str(j + 1): [chances[j] for chances in per_task if len(chances) > j] for j in range(k)}


def _tag_scores(tasks: Sequence[TaskResult], k: int) -> list[TagScore]:
    tagged: dict[str, list[list[float]]] = {}
    for task in tasks:
        for tag in dict.fromkeys(task.tags or [UNTAGGED]):
            tagged.setdefault(tag, []).append(all_drawn_from(task.passes, task.graded, k))
    scores = [
        TagScore(
            tag=tag,
            tasks=len(per_task),
            pass_hat1=mean([chances[0] for chances in per_task if chances]),
            pass_hat_k=mean([chances[-1] for chances in per_task if len(chances) == k]),
        )
        for tag, per_task in tagged.items()
    ]
    return sorted(scores, key=_worst_first)


def _worst_first(tag: TagScore) -> tuple[bool, float, float, str]:
    """A sort key. Tags with no score come last."""
    return tag.pass_hat_k is None, tag.pass_hat_k or 0, tag.pass_hat1 or 0, tag.tag


def meets(rate: float | None, least: float) -> bool:
    """Whether a rate reaches a threshold, allowing for float noise. An unknown rate does not."""
    return rate is not None and rate >= least - 1e-9


def _checked_floor(floor: Floor, by_tag: Sequence[TagScore]) -> Floor:
    rate = next((tag.pass_hat_k for tag in by_tag if tag.tag == floor.tag), None)
    return floor.replace(pass_hat_k=rate, passed=meets(rate, floor.floor))


@dataclass
class _Occurrences:
    """Trials in which something happened, by task."""

    example: str = ""
    tasks: Counter[str] = field(default_factory=Counter)


class _Tally:
    """Counts that are gathered in one pass, because each pass over the trials parses them again."""

    def __init__(self) -> None:
        self.usage = UsageTotal()
        self.latencies = array("d")
        self.restarts = 0
        self.noted_turns = 0
        self.noted_trials = 0
        self._failures: dict[tuple[str, CheckKind], _Occurrences] = {}
        self._broken: dict[str, _Occurrences] = {}
        self._checked: dict[str, Counter[str]] = defaultdict(Counter)
        self._unknown: dict[str, Counter[str]] = defaultdict(Counter)
        self._applied: Counter[str] = Counter()
        self._called: set[str] = set()
        self._criteria: dict[str, str] = {}
        self._verdicts: dict[str, Counter[str]] = defaultdict(Counter)

    def add_usage(self, trial: Trial) -> None:
        self.usage.add(trial.usage)
        for restart in trial.restarts:
            self.usage.add(restart.usage)

    def add(self, trial: Trial) -> None:
        self.add_usage(trial)
        self.restarts += len(trial.restarts)
        if trial.caller_notes:
            self.noted_turns += len(trial.caller_notes)
            self.noted_trials += 1
        self._add_events(trial)
        if trial.judged:
            for verdict in trial.judged.verdicts:
                self._criteria.setdefault(verdict.id, verdict.criterion)
                self._verdicts[verdict.id][verdict.verdict] += 1
        for doubt in trial.could_not_tell:
            if doubt.kind == "invariant":
                self._unknown[doubt.id][trial.task_id] += 1
        if not trial.skipped:
            self._add_grading(trial)

    def _add_events(self, trial: Trial) -> None:
        latency_by_turn: dict[int, float] = {}
        turn = 0
        for event in trial.events:
            if isinstance(event, ToolEvent):
                self._called.add(event.name)
            elif not isinstance(event, AgentEvent):
                turn += 1
            elif event.latency_ms:
                latency_by_turn[turn] = event.latency_ms
        self.latencies.extend(latency_by_turn.values())

    def _add_grading(self, trial: Trial) -> None:
        # A trial counts once for each failure mode and each rule, and its first detail is the example.
        failures = {(check.id, check.kind): check.detail for check in reversed(trial.failures)}
        for mode, detail in reversed(failures.items()):
            self._failures.setdefault(mode, _Occurrences(detail)).tasks[trial.task_id] += 1
        for rule in trial.checked:
            self._checked[rule][trial.task_id] += 1
        violations = list(trial.violations)
        for soft in trial.soft:
            self._applied[soft.id] += 1
            violations.extend(soft.violations)
        broken = {violation.invariant: violation.detail for violation in reversed(violations)}
        for rule, detail in broken.items():
            self._broken.setdefault(rule, _Occurrences(detail)).tasks[trial.task_id] += 1

    def failure_modes(self) -> list[FailureMode]:
        modes = [
            FailureMode(id=name, kind=kind, count=seen.tasks.total(), tasks=list(seen.tasks), example=seen.example)
            for (name, kind), seen in self._failures.items()
        ]
        # A broken rule explains more than the expectations that it took down with it.
        return sorted(modes, key=lambda mode: (-mode.count, mode.kind != "invariant"))

    def soft_rates(self, coverage: Coverage) -> list[SoftRate]:
        return [self._soft_rate(rule) for rule in coverage.rules if rule.soft]

    def _soft_rate(self, rule: RuleCoverage) -> SoftRate:
        applied = self._applied[rule.id]
        broken = self._broken.get(rule.id, _Occurrences())
        return SoftRate(
            id=rule.id,
            description=rule.description,
            tool=rule.tool,
            applied=applied,
            broken=broken.tasks.total(),
            could_not_tell=self._unknown[rule.id].total(),
            rate=broken.tasks.total() / applied if applied else None,
            tasks=list(broken.tasks),
            example=broken.example or None,
        )

    def coverage(self, coverage: Coverage) -> Coverage:
        # One object for each distinct set of counts, as there may be rules × tasks of them.
        @cache
        def rule_count(checked: int, broken: int, could_not_tell: int) -> RuleCount:
            return RuleCount(checked=checked, broken=broken, could_not_tell=could_not_tell)

        rules = []
        for rule in coverage.rules:
            checked = self._checked[rule.id]
            broken = self._broken.get(rule.id, _Occurrences()).tasks
            unknown = self._unknown[rule.id]
            tasks = {task: rule_count(checked[task], broken[task], unknown[task]) for task in {**checked, **unknown}}
            totals = {"checked": checked.total(), "broken": broken.total(), "could_not_tell": unknown.total()}
            rules.append(rule.replace(tasks=tasks, **totals))
        never_called = [tool for tool in coverage.tools if tool not in self._called]
        return coverage.replace(rules=rules, tools_never_called=never_called)

    def judged(self, so_far: JudgedSummary | None) -> JudgedSummary | None:
        if not so_far and not self._verdicts:
            return None
        criteria = [
            CriterionCount(
                id=name,
                criterion=self._criteria[name],
                passed=counts["pass"],
                failed=counts["fail"],
                not_applicable=counts["not_applicable"],
            )
            for name, counts in self._verdicts.items()
        ]
        return (so_far or JudgedSummary()).replace(criteria=criteria)
