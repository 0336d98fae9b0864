"""Finding where an agent says that something is done, as against promising it, asking about it or denying it."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.sentences import COMMA, Part, plain, sentences

_REACH = 200
"""How far from its verb a claim's clause is read, so that a sentence with no end costs no more than others."""


class Form(Enum):
    """How a claim is put. Each is named after its list of words."""

    CLAIM_OWN = auto()  # "I have refunded it"
    CLAIM = auto()  # "It has been refunded"
    CLAIM_STATE = auto()  # "It is refunded"
    CLAIM_IMPLIED = auto()  # "Enjoy your trip"


class Claim(NamedTuple):
    """Words that say that something is done. The verb and the clause are in lower case."""

    form: Form
    verb: str
    clause: Part
    sentence: Part
    verb_start: int
    """Where the verb is in the sentence."""
    is_perfect: bool
    """It tells of a change, as "has been booked" does and "was booked" need not."""


@lru_cache(maxsize=32)
def _clause_break(language: Language) -> re.Pattern[str]:
    return re.compile(rf"{COMMA}|\b{language.source('clause_break')}\b")


class Claims:
    """The claims in one of the agent's lines."""

    def __init__(self, text: str, language: Language) -> None:
        self._text = plain(text)
        self._language = language

    @cached_property
    def admits_failure(self) -> bool:
        return bool(self._language["admission"].search(self._text))

    @cached_property
    def _asks_to_confirm(self) -> bool:
        words = self._language
        for text, _ in self._sentences:
            asks = "?" in text or words["asks"].search(text)
            if asks and (words["asks_check"].search(text) or words["asks_go_ahead"].search(text)):
                return not words["asks_anything_else"].search(text)
        return False

    @cached_property
    def _sentences(self) -> list[Part]:
        return list(sentences(self._text))

    @cached_property
    def stated(self) -> list[Claim]:
        """The claims that are made in so many words."""
        found: list[Claim] = []
        for sentence in self._sentences:
            if not self._may_claim(sentence.text):
                continue
            for form in (Form.CLAIM_OWN, Form.CLAIM, Form.CLAIM_STATE):
                found += self._claims_in(sentence, form)
        # Beside a question or an apology, "it is booked for 5" describes a plan, or someone else's booking.
        if any(claim.form is Form.CLAIM_STATE for claim in found) and (self._asks_to_confirm or self.admits_failure):
            return [claim for claim in found if claim.form is not Form.CLAIM_STATE or self._is_emphatic(claim)]
        return found

    def _may_claim(self, sentence: str) -> bool:
        """A quick test that spares most sentences the patterns. A domain's own phrases may be anything."""
        return (
            bool(self._language.added)
            or not self._language.has("claim_sign")
            or bool(self._language["claim_sign"].search(sentence))
        )

    def _is_emphatic(self, claim: Claim) -> bool:
        return bool(self._language["just_now"].search(claim.clause.text)) and not self._asks_to_confirm

    def implied(self) -> list[Claim]:
        """Words that would mislead a caller after a failure, since the line neither admits it nor asks what to do."""
        if self.admits_failure or self._asks_to_confirm or self._language["regret"].search(self._text):
            return []
        return [claim for sentence in self._sentences for claim in self._claims_in(sentence, Form.CLAIM_IMPLIED)]

    def _claims_in(self, sentence: Part, form: Form) -> Iterator[Claim]:
        words = self._language
        for match in words[form.name.lower()].finditer(sentence.text):
            claim = self._claim_at(match, sentence, form)
            if claim is None:
                continue
            yield claim
            for more in words["claim_also"].finditer(sentence.text, match.end(), match.end() + _REACH):
                if also := self._claim_at(more, sentence, form):
                    yield also

    def _claim_at(self, match: re.Match[str], sentence: Part, form: Form) -> Claim | None:
        """The claim that some words make, unless those around them take it away."""
        words = self._language
        text = sentence.text
        verb = match.lastgroup or 0
        start, end = self._clause_around(text, match)
        earlier = text[max(0, start - _REACH) : start]
        before = text[start : match.start(verb if form is Form.CLAIM_STATE else 0)]
        after = text[match.end() : end].lstrip()
        if form is Form.CLAIM_IMPLIED:
            before = earlier + before
        if words["hedge"].search(before) or words["frame"].search(earlier):
            return None
        if words["negation"].search(match[0]) or words["general"].match(after):
            return None
        is_question = "¿" in earlier or (end == len(text) and text.endswith("?"))
        if is_question and not words["asks_aside"].search(after):
            return None
        clause = Part(text[start:end], sentence.start + start)
        is_perfect = form is Form.CLAIM and not words["simple_past"].match(match[0])
        return Claim(form, match[verb], clause, sentence, match.start(verb), is_perfect)

    def _clause_around(self, text: str, match: re.Match[str]) -> tuple[int, int]:
        breaks = _clause_break(self._language)
        start = max(0, match.start() - _REACH)
        for earlier in breaks.finditer(text, start, match.end()):
            if earlier.end() <= match.start():
                start = earlier.end()
        limit = min(len(text), match.end() + _REACH)
        later = breaks.search(text, match.end(), limit)
        return start, later.start() if later else limit
