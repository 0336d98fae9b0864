"""Finding values in what people say."""

from sandtable_engine.grading.speech.matcher import Mentions, Scalar, sought

__all__ = ["Mentions", "Scalar", "sought"]
