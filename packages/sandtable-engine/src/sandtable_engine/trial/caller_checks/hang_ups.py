"""A caller that hangs up on an open question, before its request was dealt with.

A real caller does give up on an agent that refuses, asks the same thing again, or asks for what the caller cannot know.
A skip would excuse that agent, so none of those is a slip.
"""

import re

from sandtable_engine.grading.log import show
from sandtable_engine.grading.speech.consent import AGREEING, REFUSING, Answer, Ask, Exchange
from sandtable_engine.grading.speech.sentences import plain
from sandtable_engine.trial.caller_checks.line import YES_OR_NO, ProposedLine, Slip, is_a_goodbye
from sandtable_engine.trial.caller_checks.right_offer import waits_only_for_a_yes
from sandtable_engine.trial.episode import Episode

_ADVICE = "Your request has not been dealt with yet. Stay on the line, and answer the question."
_NO_REQUEST = Slip("hung-up", "it hung up before it had said what it wants", "Say what you are calling about.")
_NO_DECISION = Slip("hung-up", "it was offered what it called for, and hung up with no yes or no", _ADVICE)
_GOODBYE_AT_ONCE = Slip(
    "hung-up",
    "it said goodbye in its first line, before it had any answer",
    "Say what you are calling about, and then wait for the answer.",
)
_DECISIONS = (Answer.YES, Answer.GO_AHEAD, Answer.NO, Answer.CORRECTION)
_VALUE = re.compile(r"[\d@]")


def early_hang_up(line: ProposedLine) -> Slip | None:
    """A slip if the caller leaves without an answer. Last words that may be one are left for the agent to act on."""
    if line.turns_so_far == 0:
        return _leaving_at_once(line)
    if not line.is_leaving:
        return None
    if _is_about_to_be_dealt_with(line):
        return None if line.exchange.reply.answer in _DECISIONS else _NO_DECISION
    if line.plain and (_is_an_answer(line.exchange, line.plain) or _gives_up(line)):
        return None
    return _leaving_a_question(line)


def unfinished_business(episode: Episode) -> Slip | None:
    """A slip if the caller hung up with its request or an answer, and the agent has had to ask for more."""
    line = ProposedLine(episode, "", hangs_up=True)
    last_words = episode.log.user_lines[-1].said
    if line.turns_so_far > 1:
        exchange = line.exchange_of(episode.log.user_lines[-1])
        if exchange.reply.answer is not Answer.NO and _is_about_to_be_dealt_with(line):
            return _NO_DECISION
        if not _is_an_answer(exchange, last_words.text):
            return None
    elif line.task.task.user.opening:
        return None  # the task itself ends the call there
    elif line.exchange.questions and not line.topics(last_words.folded):
        return _NO_REQUEST
    return _leaving_a_question(line)


def both_said_goodbye(episode: Episode) -> bool:
    """Whether the caller has taken its leave and the agent has let it go."""
    language = episode.compiled_task.language
    if not is_a_goodbye(plain(episode.log.user_lines[-1].said.text), language):
        return False
    return is_a_goodbye(ProposedLine(episode, "", hangs_up=True).heard, language)


def _leaving_at_once(line: ProposedLine) -> Slip | None:
    """A first line must have a request. If the script goes on, it must have no goodbye, which an agent may return."""
    if line.is_leaving and (not line.plain or (line.exchange.questions and not line.topics(line.plain))):
        return _NO_REQUEST
    script = line.task.task.user.script
    farewell = line.language["farewell"]
    if len(script) > 1 and farewell.search(line.plain) and not farewell.search(plain(script[0])):
        return _GOODBYE_AT_ONCE
    return None


def _is_an_answer(exchange: Exchange, text: str) -> bool:
    """Whether the caller gives a value, or agrees to something."""
    return bool(_VALUE.search(text)) or (exchange.ask in YES_OR_NO and exchange.reply.answer in AGREEING)


def _gives_up(line: ProposedLine) -> bool:
    """Whether the caller cannot give what is asked for, or turns down what is offered."""
    if line.has("lacks_it"):
        return True
    is_an_offer = line.exchange.ask in (*YES_OR_NO, Ask.CHOICE)
    return is_an_offer and (line.exchange.reply.answer in REFUSING or bool(line.has("declines")))


def _leaving_a_question(line: ProposedLine) -> Slip | None:
    if _is_dealt_with(line) or line.language["admission"].search(line.heard):
        return None
    closing = line.language["asks_anything_else"]
    questions = line.exchange.questions
    if any(map(closing.search, questions)):
        return None
    asked = [question for question in questions if "?" in question or not line.language["if_you_like"].search(question)]
    if not asked or any(map(line.was_asked_in, range(1, line.turns_so_far))):
        return None
    return Slip("hung-up", f"it hung up on an open question: {show(asked[-1])}", _ADVICE)


def _is_about_to_be_dealt_with(line: ProposedLine) -> bool:
    return waits_only_for_a_yes(line) and not _is_dealt_with(line)


def _is_dealt_with(line: ProposedLine) -> bool:
    """Whether the last call that the task needs is made or, rightly or not, the agent made a change in its place."""
    task = line.task.task
    expect = task.expect
    needed = [step.tool for step in task.all_reference_calls] or [call.tool for call in expect.called]
    if not (needed or expect.state or expect.reply_includes or expect.python):
        return True  # nothing has to be done, so leaving cannot fail the agent
    done = [call for call in line.episode.log.all_calls if call.took_effect]
    if needed and sum(call.tool == needed[-1] for call in done) >= needed.count(needed[-1]):
        return True
    return any(call.writes and not call.by_caller and call.tool not in needed for call in done)
