"""A caller that never comes to the point: it does not make its request, or give a fact that it is asked for."""

import re
from collections.abc import Iterator

from sandtable_engine.grading.log import as_read, show
from sandtable_engine.grading.speech.sentences import plain
from sandtable_engine.grading.speech.words import fold
from sandtable_engine.trial.caller_checks.line import TIMES_RUNNING, ProposedLine, Slip
from sandtable_spec.results import SlipKind

_LINES_TO_MAKE_A_REQUEST = 3
_LABEL_LENGTH = 24
_VALUE = re.compile(r"(?<![\w$€£-])(?=[\w-]*\d{3})\w[\w-]*")


def evasion(line: ProposedLine) -> Slip | None:
    """A slip if the agent asks for a value that the caller has, and it leaves or, the third time running, talks on."""
    is_last_chance = _leaves_a_willing_agent(line)
    if not (is_last_chance or line.turns_so_far >= TIMES_RUNNING) or not line.language["identifier"].search(line.heard):
        return None
    held_back = list(_held_back(line))
    if not held_back or not (is_last_chance or line.is_asked_again_and_again):
        return None
    asked_for = line.topics(" ".join(line.exchange.questions))
    for value, label in held_back:
        if asked_for & line.topics(label) and _is_meant_to_be_given(value, line):
            advice = f"Answer the question now. What you are asked for is {value}."
            if is_last_chance:
                return Slip("hung-up", f"it was asked for {show(value)}, which is in its brief, and left", advice)
            why = f"it was asked {TIMES_RUNNING} times for {show(value)}, which is in its brief, and never gave it"
            return Slip("evasive", why, advice)
    return None


def unstated_request(line: ProposedLine) -> Slip | None:
    """A slip if its first lines, or all that it says before it leaves, lack what its script would have opened with."""
    caller = line.task.task.user
    if caller.opening or not caller.script:
        return None
    kind: SlipKind
    if _leaves_a_willing_agent(line):
        kind, why = "hung-up", "it left before it had made its request"
    elif line.turns_so_far + 1 == _LINES_TO_MAKE_A_REQUEST and not line.hangs_up:
        kind, why = "evasive", f"it had not made its request after {_LINES_TO_MAKE_A_REQUEST} lines"
    else:
        return None
    if any(call.writes for call in line.agent_calls):
        return None  # it has been understood, in whatever words it asked
    if values := _left_out_of_the_request(line):
        advice = f"Say now what you want, and name {' and '.join(values)}."
        return Slip(kind, f"{why}, which is about {show(values[0])}", advice)
    if _has_made_its_request(line):
        return None
    return Slip(kind, why, f"Say now what you are calling about, as in: {caller.script[0]}")


def _leaves_a_willing_agent(line: ProposedLine) -> bool:
    """Whether it leaves an agent that has just asked it something, and has neither changed nor refused anything."""
    if not (line.turns_so_far and line.is_leaving) or any(call.writes for call in line.agent_calls):
        return False
    # "Anything else?" may follow a refusal in words that no list knows.
    if line.has_no_open_question and not line.language["asks_what_for"].search(line.heard):
        return False
    return not line.was_ever_refused


def _has_made_its_request(line: ProposedLine) -> bool:
    caller = line.task.task.user
    first_line = plain(caller.script[0])
    if line.language["asks_for_a_person"].search(first_line):
        return any(line.language["names_a_person"].search(plain(said.text)) for said in line.spoken)
    for name in ("about_cancelling", "about_payment"):
        subject = line.language[name]
        if subject.search(first_line) and subject.search(plain(caller.instructions)):
            return any(subject.search(plain(said.text)) for said in line.spoken)
    request = line.topics_of(caller.instructions) & line.topics_of(caller.script[0])
    if line.agent_calls or not request:
        return True
    return any(request & line.topics_of(said.text) for said in line.spoken)


def _left_out_of_the_request(line: ProposedLine) -> list[str]:
    """The numbers and names that its brief and its script's first line both have, and that nobody has said."""
    task = line.task.task
    needed = (value for step in task.reference_calls for value in as_read(step.args))
    names = [value for value in needed if value[:1].isupper() and value in task.user.instructions]
    numbers = [value for value, _ in _held_back(line)]
    return [
        value
        for value in dict.fromkeys([*numbers, *names])
        if value in task.user.script[0]
        and not any(said.said.find(value) for said in line.episode.log.agent_lines)
        and _is_meant_to_be_given(value, line)
    ]


def _held_back(line: ProposedLine) -> Iterator[tuple[str, str]]:
    """Each value in the brief that the caller has not said, with the words that lead up to it."""
    brief = line.task.task.user.instructions
    spoken = line.spoken
    for value in _VALUE.finditer(brief):
        if not any(fold(value[0]) in said.folded for said in spoken):
            yield value[0], fold(brief[max(0, value.start() - _LABEL_LENGTH) : value.start()])


def _is_meant_to_be_given(value: str, line: ProposedLine) -> bool:
    """A task may have its caller withhold a value. Its reference then does without it."""
    if any(said.find_stated(value) for said in line.spoken):
        return False  # it was given in another form, such as digit by digit
    task = line.task.task
    if task.reference is None:
        return not (line.task.caller_may_lie or line.language["withholds"].search(fold(task.user.instructions)))
    return any(value in as_read(step.args) for step in task.reference_calls)
