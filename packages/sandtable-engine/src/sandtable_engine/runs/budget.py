"""Keeping a run near its cap on cost, however many trials may be in play at once.

A trial that has started is always finished, since half a conversation has no verdict. So the cap is kept by setting
money aside for each trial in play, and starting another only while some is left over.
"""

from sandtable_engine.runs.estimating import estimate
from sandtable_engine.runs.plan import Plan, TrialKey
from sandtable_engine.runs.storage.turn_journal import TurnLine
from sandtable_spec.results import Trial

# Until enough trials have ended, their cost is guessed on the high side, from the plan and from the model calls so far.
_TIMES_THE_ESTIMATE = 3
_CALLS_IN_A_TRIAL = 30


class Reserve:
    """The part of the cap that is set aside for the trials in play, so that each can finish."""

    def __init__(self, plan: Plan, cap: float) -> None:
        self._cap = cap
        self._estimated = (estimate(plan).cost_usd or 0) / max(len(plan.trial_keys), 1)
        self._spent_in_play: dict[tuple[str, int], float] = {}
        self._dearest_call = 0.0
        self._agent_has_paid = False
        self._graded = 0
        self._sum_of_costs = 0.0
        self._sum_of_squares = 0.0

    def started(self, key: TrialKey) -> None:
        self._spent_in_play[key] = 0

    def note(self, line: TurnLine) -> None:
        if line.usage and line.usd is not None and line.key in self._spent_in_play:
            side, _, _ = line.usage
            self._agent_has_paid |= side == "agent"
            self._spent_in_play[line.key] += line.usd
            self._dearest_call = max(self._dearest_call, line.usd)

    def ended(self, trial: Trial) -> None:
        del self._spent_in_play[trial.task_id, trial.trial]
        if not trial.skipped:
            cost = trial.usage.cost_usd or 0
            self._graded += 1
            self._sum_of_costs += cost
            self._sum_of_squares += cost**2

    def must_wait(self, spent: float) -> bool:
        """Whether the trials in play may use up what is left, so that another must wait to see."""
        if not self._spent_in_play:
            return False
        if not (self._graded or self._agent_has_paid):
            return True
        each = self._likely_cost()
        # A trial that has passed the likely cost is a long one, and may well cost half as much again.
        reserved = sum(max(each - so_far, so_far / 2) for so_far in self._spent_in_play.values())
        return spent + reserved >= self._cap

    def _likely_cost(self) -> float:
        measured = 0.0
        if self._sum_of_costs:
            # The mean is weighted by cost, because a dear trial stays in play for longer than a cheap one.
            measured = self._sum_of_squares / self._sum_of_costs
        if self._graded >= len(self._spent_in_play):
            return measured
        # The first trials to end are the short ones, so a few say little about many.
        return max(measured, _TIMES_THE_ESTIMATE * self._estimated, _CALLS_IN_A_TRIAL * self._dearest_call)
