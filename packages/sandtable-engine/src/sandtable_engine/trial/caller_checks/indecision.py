"""A caller that meets question after question of yes or no with neither, and so runs the call into its turn limit.

It is told to decide or to leave, and not which way to decide. So an agent that offers the wrong thing still fails.
"""

import re

from sandtable_engine.grading.log import LoggedLine, as_read
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.speech.consent import REFUSING, Answer, Exchange
from sandtable_engine.grading.speech.sentences import plain
from sandtable_engine.trial.caller_checks.line import MONEY, PRICE, YES_OR_NO, ProposedLine, Slip

_DECIDE = "That has not moved things on. Begin with a plain yes or no or, if you have had enough, end the call."
_PLAIN_ANSWERS = (Answer.YES, Answer.GO_AHEAD, *REFUSING)
_TIMES_SAID_BEFORE = 2
_TIMES_ASKED = 4
_TIMES_OFFERED = 5
_LINES_COMPARED = 8
_AMOUNT = re.compile(r"\d[\d,]*\d")


def indecision(line: ProposedLine) -> Slip | None:
    """A slip if the agent waits for a plain yes or no, and the caller has put it off too often."""
    if line.turns_so_far < _TIMES_SAID_BEFORE or line.is_leaving or line.has_acted:
        return None
    if _says_much_the_same(line) and _is_undecided(line.exchange, line.said) and not _holds_out_for_a_price(line):
        return Slip("repeated", "it said the same thing a third time, and gave no yes or no", _DECIDE)
    if _dithers(line):
        return Slip("evasive", f"it was asked for a yes or no {_TIMES_ASKED} times running, and gave neither", _DECIDE)
    if _puts_off_what_it_came_for(line):
        why = f"it was offered what it called for, and had given no yes or no {_TIMES_OFFERED} times"
        return Slip("evasive", why, _DECIDE)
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
    return _is_undecided(line.exchange, line.said) and all(_was_undecided(said, line) for said in earlier)


def _puts_off_what_it_came_for(line: ProposedLine) -> bool:
    """Whether only its yes is lacking for what the reference does. Then questions are no way out either."""
    last_change = max((call.turn for call in line.agent_calls if call.writes), default=0)
    earlier = line.episode.log.user_lines[max(last_change, 1) :][-_LINES_COMPARED:]
    if len(earlier) + 1 < _TIMES_OFFERED or not _is_undecided(line.exchange, line.said):
        return False
    if sum(_was_undecided(said, line) for said in earlier) + 1 < _TIMES_OFFERED:
        return False
    own_prices = PRICE.findall(line.task.task.user.instructions)
    offered = _amounts_offered(line)
    if any(price in line.plain and price not in offered for price in own_prices):
        return False
    return _terms_have_been_said(line)


def _terms_have_been_said(line: ProposedLine) -> bool:
    """Whether one side or the other has said each value of the call that the reference leads up to."""
    steps = line.task.task.reference_calls
    if not steps:
        return False
    tool = steps[-1].tool
    times_made = sum(call.tool == tool and call.took_effect for call in line.agent_calls)
    to_come = [step for step in steps if step.tool == tool][times_made:]
    values = as_read(to_come[0].args) if to_come else []
    log = line.episode.log
    spoken = [each.said for each in (*log.agent_lines, *log.user_lines)]
    return bool(values) and all(any(said.find(value) for said in spoken) for value in values)


def _is_undecided(exchange: Exchange, said: Mentions) -> bool:
    """Whether a question of yes or no got neither, plainly."""
    if exchange.ask not in YES_OR_NO:
        return False
    answer = exchange.reply.answer
    if answer is Answer.YES and "?" in said.text:
        # An agent may rightly wait for more than "That sounds good! But when is it?".
        return not said.language["bare_yes"].search(plain(said.text))
    return answer not in _PLAIN_ANSWERS


def _was_undecided(earlier: LoggedLine, line: ProposedLine) -> bool:
    """The same for a line that has been heard. Each is worked out once in a trial."""
    memos = line.episode.log.memos
    key = ("undecided", earlier.turn)
    if key not in memos:
        memos[key] = _is_undecided(Exchange(line.agent_lines(earlier.turn - 1), earlier.said), earlier.said)
    return bool(memos[key])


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
