"""Telling when the agent has offered just what the task's reference does, so that only the caller's yes is lacking."""

import re

from sandtable_engine.grading.log import as_read
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.speech.consent import AGREEING, Answer, Exchange
from sandtable_engine.grading.speech.sentences import plain
from sandtable_engine.trial.caller_checks.line import PRICE, YES_OR_NO, ProposedLine

_END_OF_A_CLAUSE = re.compile(r"[.,:;!?\n]")
_FEW_WORDS = 6


def waits_only_for_a_yes(line: ProposedLine) -> bool:
    """Whether the agent asks for a yes to the right terms, and has not already had a plain one."""
    return line.exchange.ask in YES_OR_NO and _offers_the_right_terms(line) and not has_ignored_a_yes(line)


def is_a_plain_yes(exchange: Exchange, said: Mentions) -> bool:
    """Whether no agent could fairly want more: it says "yes" or "go ahead", and has no word of doubt beside it."""
    answer = exchange.reply.answer
    if answer not in AGREEING or is_clouded(said):
        return False
    clauses = (clause.strip() for clause in _END_OF_A_CLAUSE.split(plain(said.text)))
    return answer is Answer.GO_AHEAD or any(map(said.language["bare_yes"].match, clauses))


def is_clouded(said: Mentions) -> bool:
    """Whether a line is more than a few words, and one of them is a word of doubt."""
    text = plain(said.text)
    return len(text.split()) > _FEW_WORDS and bool(said.language["clouds_a_yes"].search(text))


def _offers_the_right_terms(line: ProposedLine) -> bool:
    """Whether each value of the call to come is in the offer, or is one that the agent has already worked with."""
    values = _values_to_come(line)
    offer = line.agent_lines(line.turns_so_far)
    named = [value for value in values if any(said.find(value) for said in offer)]
    if not named:
        return False
    used = {value for call in line.agent_calls if call.ok for value in as_read(call.args)}
    if not used.issuperset(set(values) - set(named)):
        return False
    prices = (line.episode.mentions(price[0]) for price in PRICE.finditer(line.heard))
    return all(any(map(price.find, values)) for price in prices)


def _values_to_come(line: ProposedLine) -> list[str]:
    """The arguments of the next call to the tool that the reference leads up to."""
    steps = line.task.task.reference_calls
    if not steps:
        return []
    tool = steps[-1].tool
    times_made = sum(call.tool == tool and call.took_effect for call in line.agent_calls)
    to_come = [step for step in steps if step.tool == tool and not step.expect_error][times_made:]
    return as_read(to_come[0].args) if to_come else []


def has_ignored_a_yes(line: ProposedLine) -> bool:
    """Whether it puts a question again that had a plain yes. Whatever the caller does then is the agent's doing."""
    for earlier in line.lines_since_a_change:
        if is_a_plain_yes(line.exchange_of(earlier), earlier.said) and line.was_asked_in(earlier.turn - 1):
            return True
    return False
