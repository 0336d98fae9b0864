"""A model's opinion on what no rule can check, and how far to trust it. None of it changes a trial's verdict."""

from sandtable_engine.judging.calibration import calibrate
from sandtable_engine.judging.criteria import criterion_ids, sample
from sandtable_engine.judging.plan import JudgePlan
from sandtable_engine.judging.runner import Listener, Tally, ajudge, judge

__all__ = ["JudgePlan", "Listener", "Tally", "ajudge", "calibrate", "criterion_ids", "judge", "sample"]
