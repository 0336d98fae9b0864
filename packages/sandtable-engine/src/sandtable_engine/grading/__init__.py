"""From a trial's calls, words and end state to its verdict."""

from sandtable_engine.grading.speech import Mentions

__all__ = ["Mentions"]
