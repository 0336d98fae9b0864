"""Every summary figure of a run, from its trials alone."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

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
    SoftRate,
    TagScore,
    TaskResult,
    ToolEvent,
    Trial,
)

UNTAGGED = "untagged"


def score(results: Results) -> Results:
    """The same trials, with each count, rate and total worked out afresh."""
    tally = _Tally()
    for trial in results.trials():
        tally.add(trial)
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
        floors=[_held(floor, by_tag) for floor in results.floors],
        soft=tally.soft_rates(results.coverage),
        coverage=tally.coverage(results.coverage),
        caller_notes=CallerNoteCount(turns=tally.noted_turns, trials=tally.noted_trials),
        usage=tally.usage.usage(),
        latency=Latency(agent_turn_p50_ms=percentile(latencies, 0.5), agent_turn_p95_ms=percentile(latencies, 0.95)),
        judged=tally.judged(results.judged),
    )


def _counted(task: TaskResult) -> TaskResult:
    outcomes = Counter(task.trials.outcomes)
    passes, graded = outcomes["passed"], outcomes["passed"] + outcomes["failed"]
    verdict = "skipped" if not graded else "passed" if passes == graded else "flaky" if passes else "failed"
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
    return sorted(scores, key=lambda s: (s.pass_hat_k is None, s.pass_hat_k or 0, s.pass_hat1 or 0, s.tag))


def meets(rate: float | None, least: float) -> bool:
    return rate is not None and rate >= least - 1e-9


def _held(floor: Floor, by_tag: Sequence[TagScore]) -> Floor:
    rate = next((tag.pass_hat_k for tag in by_tag if tag.tag == floor.tag), None)
    return floor.replace(pass_hat_k=rate, passed=meets(rate, floor.floor))


@dataclass
class _Occurrences:
    """Trials in which something happened, by task."""

    example: str = ""
    tasks: Counter[str] = field(default_factory=Counter)


class _Tally:
    def __init__(self) -> None:
        self.usage = UsageTotal()
        self.latencies = array("d")
        self.restarts = self.noted_turns = self.noted_trials = 0
        self._failures: dict[tuple[str, CheckKind], _Occurrences] = {}
        self._broken: dict[str, _Occurrences] = {}
        self._checked: dict[str, Counter[str]] = {}
        self._applied: Counter[str] = Counter()
        self._called: set[str] = set()
        self._verdicts: dict[str, tuple[str, Counter[str]]] = {}

    def add(self, trial: Trial) -> None:
        for usage in (trial.usage, *(restart.usage for restart in trial.restarts)):
            self.usage.add(usage)
        self.restarts += len(trial.restarts)
        self.noted_turns += len(trial.caller_notes)
        self.noted_trials += bool(trial.caller_notes)
        self._add_events(trial)
        for verdict in trial.judged.verdicts if trial.judged else ():
            self._verdicts.setdefault(verdict.id, (verdict.criterion, Counter()))[1][verdict.verdict] += 1
        if not trial.skipped:
            self._add_grading(trial)

    def _add_events(self, trial: Trial) -> None:
        turns: dict[int, float] = {}
        turn = 0
        for event in trial.events:
            if isinstance(event, ToolEvent):
                self._called.add(event.name)
            elif not isinstance(event, AgentEvent):
                turn += 1
            elif event.latency_ms:
                turns[turn] = event.latency_ms
        self.latencies.extend(turns.values())

    def _add_grading(self, trial: Trial) -> None:
        failures = {(check.id, check.kind): check.detail for check in reversed(trial.failures)}
        for mode, detail in reversed(failures.items()):
            self._failures.setdefault(mode, _Occurrences(detail)).tasks[trial.task_id] += 1
        for rule in trial.checked:
            if rule not in self._checked:
                self._checked[rule] = Counter()
            self._checked[rule][trial.task_id] += 1
        self._applied.update(soft.id for soft in trial.soft)
        violations = [*trial.violations, *(violation for soft in trial.soft for violation in soft.violations)]
        for rule, detail in {violation.invariant: violation.detail for violation in reversed(violations)}.items():
            self._broken.setdefault(rule, _Occurrences(detail)).tasks[trial.task_id] += 1

    def failure_modes(self) -> list[FailureMode]:
        modes = [
            FailureMode(id=name, kind=kind, count=seen.tasks.total(), tasks=list(seen.tasks), example=seen.example)
            for (name, kind), seen in self._failures.items()
        ]
        # A broken rule explains more than the expectations that it took down with it.
        return sorted(modes, key=lambda mode: (-mode.count, mode.kind != "invariant"))

    def soft_rates(self, coverage: Coverage) -> list[SoftRate]:
        rates = []
        for rule in (rule for rule in coverage.rules if rule.soft):
            applied, broken = self._applied[rule.id], self._broken.get(rule.id, _Occurrences())
            rates.append(
                SoftRate(
                    id=rule.id,
                    description=rule.description,
                    tool=rule.tool,
                    applied=applied,
                    broken=broken.tasks.total(),
                    rate=broken.tasks.total() / applied if applied else None,
                    tasks=list(broken.tasks),
                    example=broken.example or None,
                )
            )
        return rates

    def coverage(self, coverage: Coverage) -> Coverage:
        rules = []
        # One object for each distinct pair of counts, as there may be rules × tasks of them.
        counts: dict[tuple[int, int], RuleCount] = {}
        for rule in coverage.rules:
            checked, broken = self._checked.get(rule.id, Counter()), self._broken.get(rule.id, _Occurrences()).tasks
            pairs = {task: (trials, broken[task]) for task, trials in checked.items()}
            counts |= {pair: RuleCount(checked=pair[0], broken=pair[1]) for pair in set(pairs.values()) - counts.keys()}
            tasks = {task: counts[pair] for task, pair in pairs.items()}
            rules.append(rule.replace(checked=checked.total(), broken=broken.total(), tasks=tasks))
        return coverage.replace(rules=rules, tools_never_called=[t for t in coverage.tools if t not in self._called])

    def judged(self, so_far: JudgedSummary | None) -> JudgedSummary | None:
        criteria = [
            CriterionCount(
                id=name, criterion=text, passed=n["pass"], failed=n["fail"], not_applicable=n["not_applicable"]
            )
            for name, (text, n) in self._verdicts.items()
        ]
        return (so_far or JudgedSummary()).replace(criteria=criteria) if so_far or criteria else None
