"""What is left to ask, worked out before anything is spent."""

from collections.abc import Mapping
from typing import NamedTuple

from sandtable_engine.judging.criteria import compile_to_judge, criterion_ids
from sandtable_engine.judging.prompt import request_for
from sandtable_engine.models import Model, most_tokens
from sandtable_engine.runs.fingerprints import changed_inputs
from sandtable_engine.runs.manifests import TrialSet, manifest_today
from sandtable_spec.domain import Domain
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import Judgement, Results, Tokens, Trial


def judge_name(model: Model) -> str:
    """The name that a judge's verdicts are stored under. Claude is one judge, whichever provider serves it."""
    return model.spec.removeprefix("claude:")


class JudgeRequest(NamedTuple):
    """One call to the judge: a trial, and the criteria on which it has no verdict yet."""

    task_id: str
    trial: int
    criteria: Mapping[str, str]


class JudgePlan:
    """The calls that judging a run will make, and the most that they can cost.

    Making one needs no credentials. Raises SandtableError if the run is not of this domain.
    """

    def __init__(self, results: Results, domain: Domain, model: Model, prices: Prices) -> None:
        self.results = results
        self.model = model
        self.prices = prices
        self.judge = judge_name(model)
        self._compiled = compile_to_judge(results, domain)
        self.criteria = criterion_ids(results, self._compiled)
        self.trials = TrialSet(results)
        """Without their outdated verdicts."""
        self.calls: list[JudgeRequest] = []
        self.already_judged = 0
        self.outdated = 0
        """Verdicts whose criterion is reworded or gone."""
        self.other_judges: set[str] = set()
        """The models whose verdicts these calls will replace."""
        self._most_tokens = Tokens()
        for trial in results.trials():
            if not trial.skipped:
                self._add(trial)

    @property
    def most_usd(self) -> float | None:
        """The most that the calls can cost, or None if the model has no price."""
        if not self.calls:
            return 0
        return cost(self._most_tokens, self.model.name, self.prices)

    def changes_since_run(self) -> list[str]:
        """How the domain now differs from what the two sides were given."""
        hashed = [task for task in self.results.tasks if task.input_parts]
        return changed_inputs(hashed, manifest_today(self._compiled, self.results))

    def _add(self, trial: Trial) -> None:
        criteria = self._compiled.criteria(trial.task_id, trial.clock)
        judged = self._without_outdated(trial, criteria)
        own = set()
        if judged.model == self.judge:
            own = {verdict.id for verdict in judged.verdicts}
        if wanted := {name: text for name, text in criteria.items() if name not in own}:
            self.calls.append(JudgeRequest(trial.task_id, trial.trial, wanted))
            request = request_for(self.model, trial, wanted)
            self._most_tokens = Tokens.total([self._most_tokens, most_tokens(request)])
            if judged.verdicts and not own:
                self.other_judges.add(judged.model)
        elif criteria:
            self.already_judged += 1

    def _without_outdated(self, trial: Trial, criteria: Mapping[str, str]) -> Judgement:
        judged = trial.judged or Judgement(model=self.judge)
        current = [verdict for verdict in judged.verdicts if criteria.get(verdict.id) == verdict.criterion]
        if len(current) < len(judged.verdicts):
            self.outdated += len(judged.verdicts) - len(current)
            judged = judged.replace(verdicts=current)
            self.trials.add(trial.replace(judged=judged if current else None))
        return judged
