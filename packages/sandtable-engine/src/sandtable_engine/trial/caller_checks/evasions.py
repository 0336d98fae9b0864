"""A caller that goes round in circles: it is asked again and again for a fact in its brief, and never gives it."""

import re
from collections.abc import Iterator

from sandtable_engine.grading.log import as_read, show
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.speech.words import fold
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip

_TIMES_ASKED = 3
_LABEL_LENGTH = 24
_VALUE = re.compile(r"(?<![\w$€£-])(?=[\w-]*\d{3})\w[\w-]*")


def evasion(line: ProposedLine) -> Slip | None:
    """A slip if the agent has asked three times running for a value that the caller has, and it talks on."""
    turns = line.turns_so_far
    if turns < _TIMES_ASKED or not line.language["identifier"].search(line.heard):
        return None
    held_back = list(_held_back(line))
    if not held_back or not all(line.was_asked_in(turns - back) for back in range(1, _TIMES_ASKED)):
        return None
    asked_for = line.topics(" ".join(line.exchange.questions))
    for value, label in held_back:
        if asked_for & line.topics(label) and _is_meant_to_be_given(value, line):
            why = f"it was asked {_TIMES_ASKED} times for {show(value)}, which is in its brief, and never gave it"
            return Slip("evasive", why, f"Answer the question now. What you are asked for is {value}.")
    return None


def _spoken(line: ProposedLine) -> list[Mentions]:
    return [line.said, *(earlier.said for earlier in line.episode.log.user_lines)]


def _held_back(line: ProposedLine) -> Iterator[tuple[str, str]]:
    """Each value in the brief that the caller has not said, with the words that lead up to it."""
    brief = line.task.task.user.instructions
    spoken = _spoken(line)
    for value in _VALUE.finditer(brief):
        if not any(fold(value[0]) in said.folded for said in spoken):
            yield value[0], fold(brief[max(0, value.start() - _LABEL_LENGTH) : value.start()])


def _is_meant_to_be_given(value: str, line: ProposedLine) -> bool:
    """A task may have its caller withhold a value. Its reference then does without it."""
    if any(said.find_stated(value) for said in _spoken(line)):
        return False  # it was given in another form, such as digit by digit
    task = line.task.task
    if task.reference is None:
        return not (line.task.caller_may_lie or line.language["withholds"].search(fold(task.user.instructions)))
    return any(value in as_read(step.args) for step in task.reference_calls)
