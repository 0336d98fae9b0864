"""Understanding what people say: the values that they state, whether they agree, and what they claim is done."""

from sandtable_engine.grading.speech.language import ENGLISH, Language
from sandtable_engine.grading.speech.matcher import Mentions
from sandtable_engine.grading.speech.phrases import Phrases
from sandtable_engine.grading.speech.search import Document, TextIndex
from sandtable_engine.grading.speech.values import Scalar, sought

__all__ = ["ENGLISH", "Document", "Language", "Mentions", "Phrases", "Scalar", "TextIndex", "sought"]
