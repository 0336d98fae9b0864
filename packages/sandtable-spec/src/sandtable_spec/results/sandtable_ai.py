"""Reading the results of `sandtable-ai` 1.x, which say `version: 1` as ours do but have other shapes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, FiniteFloat, ValidationError, field_validator

from sandtable_spec.limits import MAX_TRIALS
from sandtable_spec.results.comparison import Comparison, PassCount, RunName, TaskComparison
from sandtable_spec.results.packing import PackedTrial, Trials
from sandtable_spec.results.record import Count, Record
from sandtable_spec.results.run import (
    Coverage,
    CriterionCount,
    Floor,
    JudgedSummary,
    Results,
    RuleCount,
    RuleCoverage,
    TaskResult,
)
from sandtable_spec.results.score_changes import hash_changes, name_changes, with_judged_changes, with_score_changes
from sandtable_spec.results.scoring import with_scores
from sandtable_spec.results.trial import Doubt, Trial
from sandtable_spec.results.usage import Tokens, Usage

_NOT_RECORDED = "It was not broken, but sandtable-ai did not record whether it came up."
_TrialsOfEach = Annotated[int, Field(ge=1, le=MAX_TRIALS)]


class _Cell(RuleCount):
    task: str


class _Rule(RuleCoverage):
    @field_validator("tasks", mode="before")
    @classmethod
    def _by_task(cls, cells: Any) -> Any:
        if not isinstance(cells, list):
            return cells
        return {
            cell.task: RuleCount(checked=cell.checked, broken=cell.broken)
            for cell in map(_Cell.model_validate, cells)
            if cell.checked or cell.broken  # any other was only planned
        }


class _Tool(Record):
    name: str
    calls: Count = 0


class _Coverage(Record):
    rules: list[_Rule] = Field(default_factory=list)
    tools: list[_Tool] = Field(default_factory=list)


class _Counts(Record):
    """A judge's verdicts, counted. A baseline may keep only the score."""

    passed: Count = Field(default=0, alias="pass")
    failed: Count = Field(default=0, alias="fail")
    not_applicable: Count = 0
    score: FiniteFloat | None = None


class _Criterion(_Counts):
    id: str


class _Judged(_Counts):
    criteria: list[_Criterion] = Field(default_factory=list)
    usage: dict[str, Tokens] = Field(default_factory=dict)
    cost_usd: FiniteFloat | None = None


class _EarlierTask(Record):
    id: str
    passes: Count
    trials: Count = Field(description="Those that were graded.")
    inputs: str = ""
    grading: str = ""


class _Snapshot(Record):
    """What it keeps of a baseline. It works the comparison out whenever it shows one."""

    run_id: str = ""
    agent: str = ""
    user: str = ""
    k: _TrialsOfEach
    judged: _Judged | None = None
    tasks: list[_EarlierTask]


class _Task(Record):
    id: str
    trials: list[Trial] = Field(default_factory=list)

    @field_validator("trials", mode="before")
    @classmethod
    def _unpacked(cls, trials: Any) -> Any:
        """A trial that has a line of the file to itself was packed as it was read."""
        if not isinstance(trials, list):
            return trials
        return [trial.unpack() if isinstance(trial, PackedTrial) else trial for trial in trials]


class _Tasks(Record):
    tasks: list[TaskResult]


class _OwnShapes(Record):
    """The fields that share a name with ours and differ in shape. Release 1.0 has no `coverage`."""

    k: _TrialsOfEach
    coverage: _Coverage | None = None
    floors: dict[str, FiniteFloat] | None = None
    baseline: _Snapshot | None = None
    judged: _Judged | None = None


def is_from_sandtable_ai(data: dict[str, Any]) -> bool:
    """Whether a results file's data is that tool's. Every release of ours writes `setup`."""
    return "setup" not in data or bool(_in_own_shapes(data))


def _in_own_shapes(data: dict[str, Any]) -> dict[str, Any]:
    fields = {}
    match data.get("coverage"):
        case {"tools": [dict(), *_]} | {"rules": [{"tasks": list()}, *_]}:
            fields["coverage"] = data["coverage"]
    if isinstance(data.get("floors"), dict):
        fields["floors"] = data["floors"]
    match data.get("baseline"):
        case {"k": _}:
            fields["baseline"] = data["baseline"]
    match data.get("judged"):
        case {"pass": _}:
            fields["judged"] = data["judged"]
    return fields


def from_sandtable_ai(data: dict[str, Any]) -> Results:
    """That tool's results as ours. The verdicts stay, and the scores are worked out afresh from them.

    Raises ValidationError if the data is malformed.
    """
    apart = _in_own_shapes(data)
    common = {name: value for name, value in data.items() if name not in apart}
    if isinstance(data.get("tasks"), list):
        common["tasks"] = []
    results = Results.model_validate(common)
    own = _OwnShapes.model_validate({**apart, "k": results.k})
    if own.coverage:
        results = results.replace(coverage=_coverage(own.coverage))
    tasks = [_task(task, results.coverage) for task in data.get("tasks", ())]
    results = results.replace(tasks=_Tasks.model_validate({"tasks": tasks}).tasks, usage=_usage(results.usage))
    results = results.replace(coverage=_with_rules_of_trials(results))
    if own.floors:
        floors = [Floor(tag=tag, floor=least, pass_hat_k=None, passed=False) for tag, least in own.floors.items()]
        results = results.replace(floors=floors)
    if own.judged:
        results = results.replace(judged=_judged(own.judged, results))
    results = with_scores(results)
    if own.baseline:
        results = results.replace(baseline=_comparison(own.baseline, results))
    return results


def _coverage(coverage: _Coverage) -> Coverage:
    return Coverage(
        rules=[RuleCoverage.model_validate(rule.model_dump()) for rule in coverage.rules],
        tools=[tool.name for tool in coverage.tools],
        tools_never_called=[tool.name for tool in coverage.tools if not tool.calls],
    )


def _task(data: Any, coverage: Coverage) -> Any:
    """A task's data with its trials converted. Packing a trial takes most of the time, so each is packed only here."""
    try:
        task = _Task.model_validate(data)
    except ValidationError:
        return data  # to be reported with its place in the file
    trials = [_trial(trial) for trial in task.trials]
    if not any(trial.checked for trial in trials):
        cells = {rule.id: rule.tasks.get(task.id, RuleCount()) for rule in coverage.rules}
        graded = sum(not trial.skipped for trial in trials)
        trials = [_checked_in(trial, cells, graded) for trial in trials]
    # Its counts of the judge's verdicts would go stale when the run is judged again.
    return {name: value for name, value in data.items() if name != "judged"} | {"trials": Trials(trials)}


def _trial(trial: Trial) -> Trial:
    """Its `turns` counts the agent's replies, and ours the caller's lines."""
    turns = sum(event.type == "user" for event in trial.events)
    return trial.replace(turns=turns, usage=_usage(trial.usage))


def _checked_in(trial: Trial, cells: dict[str, RuleCount], graded: int) -> Trial:
    """The trial, with the rules that it checked, as far as the run's counts settle that."""
    if trial.skipped:
        return trial
    # A rule that never came up has a check that passed, just as one that was kept has.
    checked = [rule.id for rule in trial.soft]
    doubts = list(trial.could_not_tell)
    for check in trial.checks:
        if check.kind != "invariant":
            continue
        cell = cells.get(check.id)
        if not check.passed or (cell and cell.checked >= graded):
            checked.append(check.id)
        elif cell is None or cell.checked > cell.broken:
            doubts.append(Doubt(id=check.id, cause=_NOT_RECORDED))
    return trial.replace(checked=list(dict.fromkeys(checked)), could_not_tell=doubts)


def _with_rules_of_trials(results: Results) -> Coverage:
    """The run's coverage or, in a file that has none, as much of it as the trials show."""
    if results.coverage.rules:
        return results.coverage
    descriptions = {rule.id: rule.description for rule in results.soft}
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for trial in results.trials():
        descriptions |= {violation.invariant: violation.description for violation in trial.violations}
        for rule_id, outcome in _rule_outcomes(trial):
            counts[rule_id][trial.task_id][outcome] += 1
    soft = {rule.id for rule in results.soft}
    rules = [
        RuleCoverage(
            id=rule_id,
            description=descriptions.get(rule_id, ""),
            soft=rule_id in soft,
            tasks={task_id: RuleCount(**count) for task_id, count in by_task.items()},
        ).replace(**sum(by_task.values(), Counter()))
        for rule_id, by_task in counts.items()
    ]
    return results.coverage.replace(rules=rules)


def _rule_outcomes(trial: Trial) -> Iterator[tuple[str, str]]:
    """Each rule's id, with a count of `RuleCount` that the trial adds to."""
    if trial.skipped:
        return
    broken = {check.id for check in trial.failures} | {rule.id for rule in trial.soft if rule.broken}
    for rule_id in trial.checked:
        yield rule_id, "checked"
        if rule_id in broken:
            yield rule_id, "broken"
    for doubt in trial.could_not_tell:
        yield doubt.id, "could_not_tell"


def _usage(usage: Usage) -> Usage:
    return usage.replace(agent=_by_model(usage.agent), user=_by_model(usage.user))


def _by_model(usage: dict[str, Tokens]) -> dict[str, Tokens]:
    renamed = {}
    for model, tokens in usage.items():
        counts = tokens.model_dump()
        if "maxTokensStops" in counts:
            counts["cutOff"] = counts.pop("maxTokensStops")
        renamed[model] = Tokens.model_validate(counts)
    return renamed


def _judged(judged: _Judged, results: Results) -> JudgedSummary:
    asked = [criterion.id for criterion in judged.criteria]
    texts = _texts_of_criteria(set(asked), results)
    criteria = [
        CriterionCount(
            id=criterion.id,
            criterion=texts[criterion.id],
            passed=criterion.passed,
            failed=criterion.failed,
            not_applicable=criterion.not_applicable,
        )
        for criterion in judged.criteria
        if criterion.id in texts
    ]
    return JudgedSummary(criteria=criteria, asked=asked, usage=_by_model(judged.usage), cost_usd=judged.cost_usd)


def _texts_of_criteria(ids: set[str], results: Results) -> dict[str, str]:
    """Only a trial's verdicts have a criterion's text."""
    texts: dict[str, str] = {}
    for trial in results.trials():
        if trial.judged:
            texts |= {verdict.id: verdict.criterion for verdict in trial.judged.verdicts}
        if ids <= texts.keys():
            break
    return texts


def _comparison(snapshot: _Snapshot, results: Results) -> Comparison:
    before = {task.id: task for task in snapshot.tasks}
    after = {task.id: task for task in results.tasks}
    tasks = []
    for task_id in dict.fromkeys([*after, *before]):
        task = TaskComparison(id=task_id, status="same")
        then = before.get(task_id)
        now = after.get(task_id)
        if then:
            task = task.replace(before=PassCount(passes=min(then.passes, then.trials), graded=then.trials))
        if now:
            task = task.replace(after=PassCount(passes=now.passes, graded=now.graded, skipped=now.skipped))
        if then and now:
            task = task.replace(changed=hash_changes((then.inputs, then.grading), (now.inputs, now.grading)))
        tasks.append(task)
    baseline = RunName(run_id=snapshot.run_id, agent=snapshot.agent, user=snapshot.user, k=snapshot.k)
    current = RunName(run_id=results.run_id, agent=results.agent, user=results.user, k=results.k)
    comparison = Comparison(
        baseline=baseline, current=current, differences=name_changes(baseline, current), tasks=tasks
    )
    judged_before: dict[str | None, float | None] = {}
    if snapshot.judged:
        judged_before[None] = snapshot.judged.score
        judged_before |= {criterion.id: criterion.score for criterion in snapshot.judged.criteria}
    return with_judged_changes(with_score_changes(comparison), judged_before, results.judged_scores)
