"""`say_before`: before a call, the agent says some phrases, and the caller has a turn."""

from collections.abc import Iterator, Mapping
from typing import Any

from sandtable_engine.grading.listening import example_words, last_words, name_phrases, phrases_of
from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine, show
from sandtable_engine.grading.moves import CallerStep, Move, Mutant, PlannedConversation, Say
from sandtable_engine.grading.outcomes import KEPT, Broken, Outcome, combine
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.speech import Mentions, Phrases
from sandtable_spec.domain import SayBefore


class SayBeforeRule(Rule[SayBefore]):
    """Checks that each phrase was said in a turn before that of the call. Once said, it serves every later call."""

    rests_on_speech = True
    rests_on_order = True

    def _required(self, log: Log) -> list[Phrases]:
        return [phrases_of([wording], log.store.time) for wording in self.model.wordings]

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        return combine(_check_phrase(phrases, call, log) for phrases in self._required(log))

    def words_to_say_first(self, args: Mapping[str, Any], log: Log) -> list[str]:
        return [words for phrases in self._required(log) for words in self._ways_to_say(phrases)[:1]]

    def _ways_to_say(self, phrases: Phrases) -> list[str]:
        """Words that would do. The policy may well quote some that match a pattern too hard to make up any for."""
        return example_words(phrases) or phrases.said_in(Mentions(self.domain.policy))

    def mutants(self, reference: PlannedConversation) -> Iterator[Mutant]:
        """The agent leaves a phrase out, says it just before the call, or says it only afterwards."""
        first = reference.first_call_to(self.tools)
        if first is None:
            return
        place, call = first
        for phrases in self._required(reference.log):
            found = _first_said(phrases, reference.log)
            if found is None:
                continue
            words = found[1]
            without = [_without(phrases, move) for move in reference.moves]
            yield Mutant("drop-sentence", f"does not say {show(words)} before {call.tool}", without)
            for offset, when in ((0, "with no pause before"), (1, "only after")):
                moves = [*without[: place + offset], Say(words), *without[place + offset :]]
                yield Mutant("late-sentence", f"says {show(words)} {when} {call.tool}", moves)


def _check_phrase(phrases: Phrases, call: LoggedCall, log: Log) -> Outcome:
    found = _first_said(phrases, log)
    if found is None:
        unsaid = f"{call.tool} was called before the agent had said {name_phrases(phrases)}"
        return Broken(unsaid + last_words(log.agent_lines))
    line, words = found
    if line.turn < call.turn:
        return KEPT
    return Broken.by_words(line, words, f"{call.tool} was called before the caller could answer {show(words)}")


def _first_said(phrases: Phrases, log: Log) -> tuple[LoggedLine, str] | None:
    """The first of the agent's lines that has one of the phrases, with its words. No line is searched twice."""
    memo_key = ("said before", tuple(phrases.entries))
    memo: tuple[int, tuple[LoggedLine, str] | None] = log.memos.get(memo_key, (0, None))
    lines_read, found = memo
    while found is None and lines_read < len(log.agent_lines):
        line = log.agent_lines[lines_read]
        if matches := phrases.said_in(line.said):
            found = (line, matches[0])
        lines_read += 1
    log.memos[memo_key] = (lines_read, found)
    return found


def _without(phrases: Phrases, move: Move) -> Move:
    if isinstance(move, Say):
        return move._replace(text=_text_without(phrases, move.text))
    if isinstance(move, CallerStep):
        return move._replace(request=_text_without(phrases, move.request))
    return move


def _text_without(phrases: Phrases, text: str) -> str:
    for words in phrases.said_in(Mentions(text)):
        text = text.replace(words, "")
    return text
