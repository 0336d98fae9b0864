"""A caller with two requests that makes only the first.

The second is one that its script brings up later, so the agent cannot know of it. A request that the agent has heard
and forgotten is the agent's fault.
"""

from collections.abc import Sequence

from sandtable_engine.grading.log import LoggedCall, show
from sandtable_engine.grading.speech.consent import REFUSING
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip, is_a_goodbye
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import ReferenceCall
from sandtable_spec.language import same_value


def unmade_next_request(line: ProposedLine) -> Slip | None:
    """A slip if its first request is settled, and it leaves or talks on without making the next one."""
    steps = line.task.task.reference_calls
    settled = _settling_call(line, steps)
    if not settled or not _is_the_moment(line, settled):
        return None
    taken = next(number for number, step in enumerate(steps, 1) if _is_step(settled, step))
    used = {value for step in steps[:taken] for value in _texts_in(step)}
    for step in steps[taken:]:
        values = [value for value in _texts_in(step) if value not in used and _comes_up_later(value, line)]
        if not values:
            continue
        if any(_is_step(call, step) for call in line.agent_calls):
            return None
        if any(_was_named(value, line, settled) for value in values):
            return None
        why = f"it never made its next request, which is about {show(values[0])}"
        advice = f"You have one more request. Make it now, and name {' and '.join(values)}."
        return Slip("hung-up" if line.is_leaving else "evasive", why, advice)
    return None


def _settling_call(line: ProposedLine, steps: Sequence[ReferenceCall]) -> LoggedCall | None:
    """The agent's last change, or its try at one that the task means to fail. None once it has left the reference."""
    settled = None
    for call in line.agent_calls:
        if call.writes:
            if not any(_is_step(call, step) for step in steps):
                return None
            settled = call
        elif not call.ok and any(step.expect_error and _is_step(call, step) for step in steps):
            settled = call
    return settled


def _is_the_moment(line: ProposedLine, settled: LoggedCall) -> bool:
    """Whether the agent is ready for more, and the caller lets that pass. It may first spend a line on thanks."""
    language = line.language
    if not line.has_no_open_question:
        return False
    if is_a_goodbye(line.heard, language) or (settled.ok and language["admission"].search(line.heard)):
        return False  # the agent has shown it the door
    return line.is_leaving or line.turns_so_far > settled.turn or line.exchange.reply.answer in REFUSING


def _is_step(call: LoggedCall, step: ReferenceCall) -> bool:
    return call.tool == step.tool and all(same_value(call.args.get(name), step.args[name]) for name in step.args)


def _texts_in(step: ReferenceCall) -> list[str]:
    return [value for _, value in leaves(step.args) if isinstance(value, str)]


def _comes_up_later(value: str, line: ProposedLine) -> bool:
    """Whether it is an id or a name from the brief that the script has, though not in its first line."""
    user = line.task.task.user
    if not (value[:1].isupper() or _is_an_id(value)) or value not in user.instructions:
        return False
    return any(value in later for later in user.script[1:]) and value not in user.script[0]


def _was_named(value: str, line: ProposedLine, settled: LoggedCall) -> bool:
    """An id counts whenever it was said. A name may have been part of the first request, as a city is of two trips."""
    first_turn = 0 if _is_an_id(value) else settled.turn
    spoken = [line.said, *(each.said for each in line.episode.log.user_lines[first_turn:])]
    return any(said.find(value) for said in spoken)


def _is_an_id(value: str) -> bool:
    return any(map(str.isdigit, value))
