"""From a trial's calls, words and end state to its verdict."""

from sandtable_engine.grading.moves import Move, PlannedCall, Say, Wait
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.verdict import TRANSCRIPT_FIXES

__all__ = ["TRANSCRIPT_FIXES", "Mentions", "Move", "PlannedCall", "Say", "Wait"]
