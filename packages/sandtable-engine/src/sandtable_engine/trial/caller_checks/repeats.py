"""A caller that says the same thing again, or starts the call over.

A real caller does repeat itself to an agent that does not listen, and a skip would excuse that agent. So it is a slip
only once the agent has moved on, by asking something new or by acting.
"""

from sandtable_engine.grading.log import LoggedLine
from sandtable_engine.grading.speech.consent import AGREEING, REFUSING
from sandtable_engine.trial.caller_checks.line import MONEY, YES_OR_NO, ProposedLine, Slip

_ADVICE = "The call is under way, and you were heard. Answer what was just said to you, in new words."
_FEWEST_WORDS = 4


def repetition(line: ProposedLine) -> Slip | None:
    """A slip if the line goes back over old ground, though the agent has moved on."""
    earlier_lines = line.episode.log.user_lines
    if not earlier_lines or line.is_leaving or line.has_acted:
        return None
    squeezed = line.said.squeezed
    same = next((earlier for earlier in reversed(earlier_lines) if earlier.said.squeezed == squeezed), None)
    if same and len(line.plain.split()) >= _FEWEST_WORDS and _is_uncalled_for(line, same):
        return Slip("repeated", f"it repeated its line from turn {same.turn}", _ADVICE)
    if not same and _starts_again(line, earlier_lines[0]) and _is_uncalled_for(line, earlier_lines[0]):
        return Slip("repeated", "it started the call again", _ADVICE)
    return None


def _starts_again(line: ProposedLine, first: LoggedLine) -> bool:
    """Whether it greets the agent, and then says little that its first line did not."""
    if not line.language["greeting"].match(line.plain):
        return False
    now = line.topics(line.plain)
    before = line.topics_of(first.said.text)
    if any(not topic.isalpha() for topic in now - before):
        return False  # it gives a new value
    return len(now & before) > 1 and 2 * len(now & before) >= len(now)


def _is_uncalled_for(line: ProposedLine, earlier: LoggedLine) -> bool:
    exchange = line.exchange
    if line.language["asks_to_repeat"].search(line.heard) or line.was_asked_in(earlier.turn - 1):
        return False
    if MONEY.search(line.plain) and MONEY.search(line.heard):
        return False  # it holds out for its price
    if exchange.ask in YES_OR_NO and exchange.reply.answer in (*AGREEING, *REFUSING):
        return False
    if line.language["admission"].search(line.heard):
        return False  # it insists after a refusal
    if not line.has_no_open_question:
        return not _was_asked_since(line, earlier)
    return any(call.writes and call.turn >= earlier.turn for call in line.agent_calls)


def _was_asked_since(line: ProposedLine, earlier: LoggedLine) -> bool:
    """Whether the agent goes round in circles itself."""
    return any(map(line.was_asked_in, range(earlier.turn, line.turns_so_far)))
