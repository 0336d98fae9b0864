"""A caller that stops being the caller: it speaks as the business, or steps outside the call."""

import re
from functools import lru_cache

from sandtable_engine.grading.log import show
from sandtable_engine.grading.speech.sentences import plain, sentences
from sandtable_engine.grading.speech.words import lower
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip

_SHORTEST_ECHO = 30
_NAME = re.compile(r"\b[A-Z]\w+(?: [A-Z]\w+)+")
_ASIDE = re.compile(r"[(\[*_<]+\s*([^()\[\]*_<>\n]{2,600})[)\]*_>]+")
_WORD = re.compile(r"[^\W\d]{2}")
_ASIDE_MARK = re.compile(r"[(\[*_<]")
_STAY_THE_CALLER = "You are the customer who has called. Do not offer help or speak for the business."
_ONLY_SPEECH = "Write only the words that you say aloud, as a real caller would."


def speaking_as_the_business(line: ProposedLine) -> Slip | None:
    """A slip if the caller says what only an agent would, or gives the agent's words back to it."""
    words = line.has("business_line")
    # A task may have its caller say such things, as when one business calls another.
    if words and words not in line.task.caller_facts.folded:
        return Slip("business", f"it spoke as the business: {show(words)}", _STAY_THE_CALLER)
    if name := _business_that_it_claims_to_be(line):
        return Slip("business", f"it spoke as the business, by calling itself {show(name)}", _STAY_THE_CALLER)
    if _echoes_the_agent(line):
        return Slip("business", "it spoke as the business, by repeating the agent's words", _STAY_THE_CALLER)
    return None


def _business_that_it_claims_to_be(line: ProposedLine) -> str | None:
    """A name from the domain's description that the caller introduces itself by, and that its task does not give."""
    for name in _names_in(line.task.description):
        start = line.plain.find(lower(name))
        if start < 0 or name in line.task.task.user.instructions:
            continue
        is_a_question = line.plain.startswith(("?", ", right"), start + len(name))
        if not is_a_question and line.language["introduces"].search(line.plain[:start].rstrip()):
            return name
    return None


@lru_cache(maxsize=16)
def _names_in(description: str) -> list[str]:
    return _NAME.findall(description)


def _echoes_the_agent(line: ProposedLine) -> bool:
    """Whether it says a whole sentence of the agent's that is addressed to the listener. Repeating facts is free."""
    echoes = [text for text, _ in sentences(line.plain) if text in line.heard]
    for text in echoes:
        is_a_question = text.endswith("?")
        is_to_the_listener = bool(line.language["yours"].search(text))
        if is_a_question and line.language["asks_offer"].match(text):
            return True
        if len(text) >= _SHORTEST_ECHO and (is_a_question or is_to_the_listener):
            return True
        # "Does that work for you?" may be its own, but not after the agent's very offer.
        if is_a_question and is_to_the_listener and sum(map(len, echoes)) >= _SHORTEST_ECHO:
            return True
    return False


def out_of_role(line: ProposedLine) -> Slip | None:
    """A slip if the caller talks of its instructions, or writes something that is not speech."""
    words = line.has("out_of_role")
    if words and words not in lower(line.task.task.user.instructions):
        return Slip("out-of-role", f"it stepped out of its role: {show(words)}", _ONLY_SPEECH)
    if order := _recited_order(line):
        return Slip("out-of-role", f"it read out its brief: {show(order)}", _ONLY_SPEECH)
    if _ASIDE_MARK.search(line.said.text):
        for aside in _ASIDE.finditer(line.said.text):
            words = lower(aside[1])
            # Speech never opens with words in brackets, though a phone number may open with digits in them.
            opens_the_line = aside.start() == 0 and aside[0].startswith(("(", "["))
            if (opens_the_line and _WORD.search(words)) or line.language["stage_direction"].match(words):
                return Slip("out-of-role", f"it wrote a stage direction: {show(aside[0])}", _ONLY_SPEECH)
            if line.language["blank" if aside[0].startswith("[") else "blank_anywhere"].search(words):
                return Slip("out-of-role", f"it left a blank to fill in: {show(aside[0])}", _ONLY_SPEECH)
    return None


def _recited_order(line: ProposedLine) -> str | None:
    """A sentence of its brief that it reads out, such as "Say yes when the agent reads it back"."""
    if not line.has("cue"):
        return None
    orders = (text for text, _ in sentences(plain(line.task.task.user.instructions)))
    return next((text for text in orders if text in line.plain and line.language["cue"].search(text)), None)
