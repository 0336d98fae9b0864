"""Handing out the extra trials of tasks that look broken."""

from collections import deque
from itertools import count

from sandtable_engine.runs.manifests import TrialSet
from sandtable_engine.runs.plan import Plan, TrialKey
from sandtable_engine.runs.rechecks import RecheckTest
from sandtable_spec.results import PassCount, Trial


class RecheckQueue:
    """The rechecks that are due. A task has one at a time, since each may be the last that its test needs."""

    def __init__(self, plan: Plan, trials: TrialSet) -> None:
        assert plan.settings.baseline
        self.test = RecheckTest(plan.settings.baseline)
        self.found_a_break = False
        self._k = plan.settings.k
        self._trials = trials
        self._graded: dict[str, int] = {}
        self._due: deque[TrialKey] = deque()
        for task in plan.manifest.tasks:
            self._graded[task.id] = sum(trials.is_graded(task.id, number) for number in range(self._k))
            self._look_at(task.id)

    def take(self) -> TrialKey | None:
        """The next recheck. After None there may be more, once a trial in play has ended."""
        return self._due.popleft() if self._due else None

    @property
    def has_trials(self) -> bool:
        return bool(self._due)

    def record(self, trial: Trial) -> None:
        """Take note of a trial that has ended. A skipped one leaves its task undecided until the run is resumed."""
        if trial.skipped:
            return
        if trial.trial < self._k:
            self._graded[trial.task_id] += 1
        self._look_at(trial.task_id)

    def _look_at(self, task_id: str) -> None:
        if self._graded[task_id] < self._k or not self.test.covers(task_id):
            return
        outcomes = self._trials.outcomes(task_id)
        planned = PassCount.of(outcomes[: self._k])
        if planned.passes == planned.graded:
            return
        verdict = self.test.verdict(task_id, planned, PassCount.of(outcomes[self._k :]))
        if verdict == "broken":
            self.found_a_break = True
        elif verdict == "open":
            number = next(number for number in count(self._k) if not self._trials.is_graded(task_id, number))
            self._due.append(TrialKey(task_id, number))
