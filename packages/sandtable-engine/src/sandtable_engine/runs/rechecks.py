"""Telling a broken task from an unlucky one, by playing it a few more times.

This is Wald's sequential probability ratio test. It weighs "the task now passes one trial in five" against "it passes
as often as the baseline shows that it must have". `benchmarks/regression_gate.py` measures its error rates.
"""

import math

from sandtable_spec.results import PassCount, RecheckVerdict, Results

_MOST_RECHECKS = 60
_BROKEN_RATE = 0.2
_ODDS_OF_NOISE = 20
_LEAST_ODDS_OF_A_BREAK = 20
_LEAST_ODDS_FOR_EACH_SUSPECT = 5
_MOST_ODDS_FOR_EACH_SUSPECT = 50


def sequential_test(baseline_trials: int, suspects: int, passes: int, failures: int, rechecks: int) -> RecheckVerdict:
    """The verdict on a task that passed all its `baseline_trials`. `passes` and `failures` include the `rechecks`.

    `suspects` is how many tasks passed in the baseline. Each could raise a false alarm, so more call for more evidence.
    """
    # The lowest rate that would pass so many trials in a row one time in ten. Fewer than four would say too little.
    sound_rate = 0.1 ** (1 / max(baseline_trials, 4))
    evidence = failures * math.log((1 - _BROKEN_RATE) / (1 - sound_rate))
    evidence -= passes * math.log(sound_rate / _BROKEN_RATE)
    # A large suite has some tasks that passed by luck and are seldom right, so it needs more than its share of odds.
    odds_for_each = min(max(suspects / 2, _LEAST_ODDS_FOR_EACH_SUSPECT), _MOST_ODDS_FOR_EACH_SUSPECT)
    if evidence >= math.log(max(odds_for_each * suspects, _LEAST_ODDS_OF_A_BREAK)):
        return "broken"
    if evidence <= -math.log(_ODDS_OF_NOISE) or rechecks >= _MOST_RECHECKS:
        return "noise"
    return "open"


class RecheckTest:
    """The sequential test, set up for one baseline."""

    def __init__(self, baseline: Results) -> None:
        self._trials = {task.id: task.graded for task in baseline.tasks if task.graded and task.passes == task.graded}

    def covers(self, task_id: str) -> bool:
        """Whether the task passed in the baseline, and so looks broken if it fails now."""
        return task_id in self._trials

    def verdict(self, task_id: str, planned: PassCount, rechecks: PassCount) -> RecheckVerdict:
        passes = planned.passes + rechecks.passes
        failures = planned.graded + rechecks.graded - passes
        return sequential_test(self._trials[task_id], len(self._trials), passes, failures, rechecks.graded)
