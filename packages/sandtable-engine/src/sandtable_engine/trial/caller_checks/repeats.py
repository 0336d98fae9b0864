"""A caller that says the same thing again, or starts the call over.

A real caller does repeat itself to an agent that does not listen, and a skip would excuse that agent. So it is a slip
only once the agent has moved on, by asking something new or by acting, or while it waits for a plain yes or no.
"""

import re

from sandtable_engine.grading.log import LoggedLine
from sandtable_engine.grading.speech.consent import AGREEING, REFUSING, Answer, Exchange
from sandtable_engine.trial.caller_checks.line import YES_OR_NO, ProposedLine, Slip

_ADVICE = "The call is under way, and you were heard. Answer what was just said to you, in new words."
_DECIDE = "That has not moved things on. Answer with a plain yes or no or, if you have had enough, end the call."
_FEWEST_WORDS = 4
_TIMES_SAID_BEFORE = 2
_TIMES_ASKED = 4
_LINES_COMPARED = 6
_MONEY = re.compile(r"[$€£] ?\d|\d ?[$€£]|(?<![\w-])\d,?\d\d0\b")
_AMOUNT = re.compile(r"\d[\d,]*\d")


def repetition(line: ProposedLine) -> Slip | None:
    """A slip if the line goes back over old ground, though the agent has moved on."""
    earlier_lines = line.episode.log.user_lines
    if not earlier_lines or line.hangs_up or line.has_acted:
        return None
    squeezed = line.said.squeezed
    same = next((earlier for earlier in reversed(earlier_lines) if earlier.said.squeezed == squeezed), None)
    if same and len(line.plain.split()) >= _FEWEST_WORDS and _is_uncalled_for(line, same):
        return Slip("repeated", f"it repeated its line from turn {same.turn}", _ADVICE)
    if not same and _starts_again(line, earlier_lines[0]) and _is_uncalled_for(line, earlier_lines[0]):
        return Slip("repeated", "it started the call again", _ADVICE)
    if _stalls(line):
        return Slip("repeated", "it said the same thing a third time, and gave no yes or no", _DECIDE)
    if _dithers(line):
        return Slip("evasive", f"it was asked for a yes or no {_TIMES_ASKED} times running, and gave neither", _DECIDE)
    return None


def _stalls(line: ProposedLine) -> bool:
    """Whether it answers a question of yes or no with much the same words as twice before, not plainly either."""
    earlier_lines = line.episode.log.user_lines
    if len(earlier_lines) < _TIMES_SAID_BEFORE:
        return False
    now = line.topics_of(line.said.text)
    before = (line.topics_of(earlier.said.text) for earlier in earlier_lines[-_LINES_COMPARED:])
    if sum(4 * len(now & topics) > 3 * len(now | topics) for topics in before) < _TIMES_SAID_BEFORE:
        return False
    if _names_another_amount(line) and _MONEY.search(line.plain):
        return False  # it holds out for its price
    return _is_undecided(line.exchange)


def _dithers(line: ProposedLine) -> bool:
    """Whether it has met question after question of yes or no with neither, in whatever words."""
    turns = line.turns_so_far
    # A caller may wait for an answer to its own question, or hold out for its price.
    if turns < _TIMES_ASKED or "?" in line.plain or _names_another_amount(line):
        return False
    earlier = line.episode.log.user_lines[1 - _TIMES_ASKED :]
    if line.agent_calls and line.agent_calls[-1].turn >= earlier[0].turn:
        return False
    exchanges = [line.exchange, *(Exchange(line.agent_lines(said.turn - 1), said.said) for said in earlier)]
    return all(map(_is_undecided, exchanges))


def _is_undecided(exchange: Exchange) -> bool:
    """Whether a question of yes or no got neither, plainly."""
    return exchange.ask in YES_OR_NO and exchange.reply.answer not in (Answer.YES, *REFUSING)


def _names_another_amount(line: ProposedLine) -> bool:
    """Whether it has an amount that the agent has not just said."""
    return bool(set(_AMOUNT.findall(line.plain)) - set(_AMOUNT.findall(line.heard)))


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
    if _MONEY.search(line.plain) and _MONEY.search(line.heard):
        return False  # it holds out for its price
    if exchange.ask in YES_OR_NO and exchange.reply.answer in (*AGREEING, *REFUSING):
        return False
    if line.language["admission"].search(line.heard):
        return False  # it insists after a refusal
    if any(not line.language["asks_anything_else"].search(question) for question in exchange.questions):
        return not _was_asked_since(line, earlier)
    return any(call.writes and call.turn >= earlier.turn for call in line.agent_calls)


def _was_asked_since(line: ProposedLine, earlier: LoggedLine) -> bool:
    """Whether the agent goes round in circles itself."""
    return any(map(line.was_asked_in, range(earlier.turn, line.turns_so_far)))
