"""Grading conversations that were recorded elsewhere."""

from sandtable_adapters.recorded.grading import Graded, Reward, grade

__all__ = ["Graded", "Reward", "grade"]
