"""A caller that meets question after question of yes or no with neither, and so runs the call into its turn limit.

It is told to decide or to leave, and not which way to decide. So an agent that offers the wrong thing still fails.
"""

import re

from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.speech.consent import AGREEING, REFUSING, Answer, Exchange
from sandtable_engine.grading.speech.sentences import plain
from sandtable_engine.trial.caller_checks.line import MONEY, PRICE, YES_OR_NO, ProposedLine, Slip
from sandtable_engine.trial.caller_checks.right_offer import (
    has_ignored_a_yes,
    is_a_plain_yes,
    is_clouded,
    waits_only_for_a_yes,
)

_DECIDE = "That has not moved things on. Say only a plain yes or no, or end the call if you have had enough."
_PLAIN_ANSWERS = (Answer.YES, Answer.GO_AHEAD, *REFUSING)
_TIMES_SAID_BEFORE = 2
_TIMES_ASKED = 4
_TIMES_OFFERED = 5
_LINES_COMPARED = 8
# An agent may answer a first yes by reading the terms back, and so need a second.
_TURNS_TO_CLOSE = 2
_AMOUNT = re.compile(r"\d[\d,]*\d")


def indecision(line: ProposedLine) -> Slip | None:
    """A slip if the agent waits for a plain yes or no, and the caller has put it off too often."""
    if line.turns_so_far < _TIMES_SAID_BEFORE or line.has_acted:
        return None
    # "That's perfect. Bye!" does not end a call in which the agent needs a plainer yes.
    if line.is_leaving and not waits_only_for_a_yes(line):
        return None
    slip = _way_of_stalling(line)
    return slip if slip and not has_ignored_a_yes(line) else None


def _way_of_stalling(line: ProposedLine) -> Slip | None:
    if _says_much_the_same(line) and _is_undecided(line.exchange, line.said) and not _holds_out_for_a_price(line):
        return Slip("repeated", "it said the same thing a third time, and gave no yes or no", _DECIDE)
    if _dithers(line):
        return Slip("evasive", f"it was asked for a yes or no {_TIMES_ASKED} times running, and gave neither", _DECIDE)
    if _puts_off_what_it_came_for(line):
        return Slip("evasive", "it was offered what it called for, and again gave no plain yes or no", _DECIDE)
    return None


def _says_much_the_same(line: ProposedLine) -> bool:
    now = line.topics_of(line.said.text)
    before = (line.topics_of(earlier.said.text) for earlier in line.episode.log.user_lines[-_LINES_COMPARED:])
    return sum(4 * len(now & topics) > 3 * len(now | topics) for topics in before) >= _TIMES_SAID_BEFORE


def _dithers(line: ProposedLine) -> bool:
    """Whether it has given neither several times running. It may wait for an answer, or name another amount."""
    if line.turns_so_far < _TIMES_ASKED or "?" in line.plain or _has_another_amount(line.plain, line):
        return False
    earlier = line.episode.log.user_lines[1 - _TIMES_ASKED :]
    if line.agent_calls and line.agent_calls[-1].turn >= earlier[0].turn:
        return False
    if not _is_undecided(line.exchange, line.said):
        return False
    return all(_is_undecided(line.exchange_of(each), each.said) for each in earlier)


def _puts_off_what_it_came_for(line: ProposedLine) -> bool:
    """Whether only its yes is lacking for what the reference does. Then questions are no way out either."""
    is_nearly_over = line.turns_so_far + _TURNS_TO_CLOSE >= line.task.max_turns
    times_before = 1 if is_nearly_over else _TIMES_OFFERED - 1
    earlier = line.lines_since_a_change[-_LINES_COMPARED:]
    if len(earlier) < times_before or not waits_only_for_a_yes(line) or _is_plain(line.exchange, line.said):
        return False
    exchanges = ((line.exchange_of(each), each.said) for each in earlier)
    put_off = sum(exchange.ask in YES_OR_NO and not _is_plain(exchange, said) for exchange, said in exchanges)
    return put_off >= times_before


def _is_plain(exchange: Exchange, said: Mentions) -> bool:
    return exchange.reply.answer is Answer.NO or is_a_plain_yes(exchange, said)


def _is_undecided(exchange: Exchange, said: Mentions) -> bool:
    """Whether a question of yes or no got neither, plainly."""
    if exchange.ask not in YES_OR_NO:
        return False
    answer = exchange.reply.answer
    if answer in AGREEING and is_clouded(said):
        return True
    if answer is Answer.YES and "?" in said.text:
        # An agent may rightly wait for more than "That sounds good! But when is it?".
        return not said.language["bare_yes"].search(plain(said.text))
    return answer not in _PLAIN_ANSWERS


def _holds_out_for_a_price(line: ProposedLine) -> bool:
    money = " ".join(found[0] for found in MONEY.finditer(line.plain))
    return _has_another_amount(money, line)


def _has_another_amount(text: str, line: ProposedLine) -> bool:
    return bool(set(_AMOUNT.findall(text)) - _amounts_offered(line))


def _amounts_offered(line: ProposedLine) -> set[str]:
    """Those that the agent has just said, and those in the last of its lines that named a price."""
    texts = (each.said.text for each in reversed(line.episode.log.agent_lines))
    last_offer = next(filter(PRICE.search, texts), "")
    return set(_AMOUNT.findall(f"{line.heard} {last_offer}"))
