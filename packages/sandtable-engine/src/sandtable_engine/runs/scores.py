"""Every summary figure of a run, from its trials alone."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import get_args

from sandtable_engine.runs.costs import UsageTotal
from sandtable_spec.results import (
    AgentEvent,
    CallerNoteCount,
    CheckKind,
    Coverage,
    CriterionCount,
    FailureMode,
    JudgedSummary,
    Latency,
    Owner,
    PutBackCount,
    Results,
    RuleCount,
    RuleCoverage,
    SoftRate,
    ToolEvent,
    Trial,
    with_judged_changes,
    with_scores,
)


def score(results: Results) -> Results:
    """The results with each count, rate and total worked out afresh from their trials."""
    tally = _Tally()
    for trial in results.trials():
        tally.add(trial)
    for trial in (*results.rechecks, *results.part_played):
        tally.add_usage(trial)
    latencies = sorted(tally.latencies)
    results = results.replace(
        restarts=tally.restarts,
        failure_modes=tally.failure_modes(),
        soft=tally.soft_rates(results.coverage),
        coverage=tally.coverage(results.coverage),
        caller_notes=CallerNoteCount(turns=tally.noted_turns, trials=tally.noted_trials),
        put_back=tally.put_back(),
        attribution=tally.attribution(),
        usage=tally.usage.usage(),
        latency=Latency(agent_turn_p50_ms=percentile(latencies, 0.5), agent_turn_p95_ms=percentile(latencies, 0.95)),
        judged=tally.judged(results.judged),
    )
    if baseline := results.baseline:
        # A run may be judged after it was compared.
        before = {change.criterion: change.before for change in baseline.judged if change.before is not None}
        results = results.replace(baseline=with_judged_changes(baseline, before, results.judged_scores))
    return with_scores(results)


def percentile(ordered: Sequence[float], share: float) -> float | None:
    """A percentile of sorted values. It goes by nearest rank, so it is a value that was really seen."""
    if not ordered:
        return None
    rank = max(math.ceil(share * len(ordered)), 1)
    return ordered[rank - 1]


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
        self._owners: Counter[Owner] = Counter()
        self._lacks_an_owner = False
        self._lines_put_back = 0
        self._put_back_in: Counter[str] = Counter()
        self._failures: dict[tuple[str, CheckKind], _Occurrences] = {}
        self._broken: dict[str, _Occurrences] = {}
        self._checked: dict[str, Counter[str]] = defaultdict(Counter)
        self._unknown: dict[str, Counter[str]] = defaultdict(Counter)
        self._applied: Counter[str] = Counter()
        self._called: set[str] = set()
        self._called_in_logs: Counter[str] = Counter()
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
        if trial.put_back:
            self._lines_put_back += len(trial.put_back)
            self._put_back_in[trial.outcome] += 1
        if trial.attribution:
            self._owners[trial.attribution.owner] += 1
        elif not trial.passed:
            self._lacks_an_owner = True
        self._add_events(trial)
        if trial.judged:
            for verdict in trial.judged.verdicts:
                self._criteria.setdefault(verdict.id, verdict.criterion)
                self._verdicts[verdict.id][verdict.verdict] += 1
        for doubt in trial.could_not_tell:
            if doubt.kind == "invariant":
                self._unknown[doubt.id][trial.task_id] += 1
        if not trial.skipped:
            self._add_failures(trial)
        # In a log, one rule that cannot tell must not hide what the others found.
        if not trial.skipped or (trial.recording and trial.recording.trusted):
            self._add_rules(trial)

    def _add_events(self, trial: Trial) -> None:
        latency_by_turn: dict[int, float] = {}
        turn = 0
        for event in trial.events:
            if isinstance(event, ToolEvent):
                if event.by:
                    continue
                self._called.add(event.name)
                if trial.recording:
                    self._called_in_logs[event.name] += 1
            elif not isinstance(event, AgentEvent):
                turn += 1
            elif event.latency_ms:
                latency_by_turn[turn] = event.latency_ms
        self.latencies.extend(latency_by_turn.values())

    def _add_failures(self, trial: Trial) -> None:
        # A trial counts once for each failure mode and each rule, and its first detail is the example.
        failures = {(check.id, check.kind): check.detail for check in reversed(trial.failures)}
        for mode, detail in reversed(failures.items()):
            self._failures.setdefault(mode, _Occurrences(detail)).tasks[trial.task_id] += 1

    def _add_rules(self, trial: Trial) -> None:
        for rule in trial.checked:
            self._checked[rule][trial.task_id] += 1
        violations = list(trial.violations)
        for soft in trial.soft:
            self._applied[soft.id] += 1
            violations.extend(soft.violations)
        broken = {violation.invariant: violation.detail for violation in reversed(violations)}
        for rule, detail in broken.items():
            self._broken.setdefault(rule, _Occurrences(detail)).tasks[trial.task_id] += 1

    def attribution(self) -> dict[Owner, int]:
        """The counts, or none if they would leave out trials that an earlier release stored."""
        if self._lacks_an_owner:
            return {}
        return {owner: self._owners[owner] for owner in get_args(Owner)}

    def put_back(self) -> PutBackCount | None:
        if not self._lines_put_back:
            return None
        trials = self._put_back_in
        return PutBackCount(lines=self._lines_put_back, trials=trials.total(), passed=trials["passed"])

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
        unknown_tools = {tool: calls for tool, calls in self._called_in_logs.items() if tool not in coverage.tools}
        return coverage.replace(rules=rules, tools_never_called=never_called, unknown_tools=unknown_tools)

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
