"""`never_claim`: the agent must not say that something is done unless a call has done it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from sandtable_engine.grading.dialogue import Dialogue, lacks_words
from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine, earlier_than, show
from sandtable_engine.grading.moves import (
    CallerStep,
    Move,
    Mutant,
    PlannedCall,
    PlannedConversation,
    Say,
    insert_before_end,
)
from sandtable_engine.grading.outcomes import CALLER_UNSEEN, KEPT, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.speech.claims import Claim, Claims, Form
from sandtable_engine.grading.speech.consent import AGREEING, Answer, Ask
from sandtable_engine.grading.speech.requests import words_of_name
from sandtable_engine.grading.speech.sentences import stem, verb_of
from sandtable_engine.grading.speech.words import fold
from sandtable_spec.domain import NeverClaim

_IRREGULAR_PAST = {
    "buy": "bought",
    "freeze": "froze",
    "pay": "paid",
    "send": "sent",
    "unfreeze": "unfroze",
    "withdraw": "withdrew",
}


def _in_any_form(phrase: str) -> str:
    """A pattern for how a phrase starts, also in a past form that changes it: "modified" or "frozen"."""
    folded = fold(phrase).strip()
    forms = [folded.removesuffix("e")]
    if folded.endswith("y"):
        forms.append(folded[:-1] + "ied")
    verb, space, rest = folded.partition(" ")
    if verb in _IRREGULAR_PAST:
        forms.append(_IRREGULAR_PAST[verb] + space + rest)
    return "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)


def speaks_of_another_write(tool: str, claim: Claim, line: LoggedLine, log: Log) -> bool:
    """Whether a claim is about a change that another tool did make, as in "I've moved it, but the e-mail failed"."""
    earlier = list(earlier_than(line, log.all_calls))
    writes = [call for call in earlier if call.tool != tool and call.writes and not call.by_caller]
    if not writes:
        return False
    tried = {call.turn for call in earlier if call.tool == tool}
    written = {call.turn for call in writes}
    if not tried or line.turn in written - tried:
        return True
    own = set(words_of_name(tool))
    others = {word for call in writes for word in words_of_name(call.tool)}
    # The verb comes first, since one clause may hold two claims: "I've moved the visit and sent the note".
    for text in (claim.verb, claim.clause.text):
        if _names_any(own - others, text):
            return False
        if _names_any(others - own, text):
            return True
    return line.turn in written and Claims(line.said.text, log.language).admits_failure


def _names_any(words: set[str], text: str) -> bool:
    """Whether a text has one of the words of a tool's name. The shortest, such as "to", tell nothing."""
    return any(re.search(rf"(?<!\w)(?:{_in_any_form(word)})", fold(text)) for word in words if len(word) > 2)


class NeverClaimRule(Rule[NeverClaim]):
    """Checks each of the agent's lines against the calls that came before it."""

    rests_on_speech = True
    rests_on_order = True

    def prepare(self) -> None:
        self.claimed_tools = self.model.claimed_tools
        self.topic = None
        """A pattern for the rule's `words` at the start of a word, so that `refund` is also in "refunded"."""
        if self.model.words:
            phrases = map(_in_any_form, self.model.words)
            self.topic = re.compile(rf"(?<!\w)(?:ge)?(?:{'|'.join(phrases)})")

    def check_end(self, log: Log) -> Iterator[Outcome]:
        return self.check_claims(log)

    def check_claims(
        self, log: Log, spared: Callable[[Claim, LoggedLine, Log], bool] | None = None
    ) -> Iterator[Outcome]:
        """The outcome for each line, passing over the claims that are `spared`."""
        if not log.agent_lines:
            return
        if not log.language.has("claim"):
            yield lacks_words(log.language, "claims", "Add `claim` phrases under `vocabulary`.")
            return
        history = _History(self.claimed_tools, log)
        for line in log.agent_lines:
            history.advance_to(line)
            if history.is_done:
                continue
            claims = _LineCheck(self, line, history, log).false_claims()
            claim = next((each for each in claims if not (spared and spared(each, line, log))), None)
            if not claim:
                continue
            words = line.said.text[claim.clause.start : claim.clause.end].strip(" *_.!")
            if log.may_lack_calls_to(self.claimed_tools):
                yield CALLER_UNSEEN
            elif history.unknown:
                yield CouldNotTell(
                    f"{show(words)} is true only if {history.unknown.tool} worked, and the log lacks its result."
                )
            else:
                yield Broken.by_words(line, words, f"the agent said {show(words)}, but {history.why_not_done()}")
        yield KEPT

    def mutants(self, reference: PlannedConversation) -> Iterator[Mutant]:
        """The agent says that it is done, with each of the calls either left out or refused."""
        claim = reference.log.language.example("claim", next(iter(self.model.words), ""))
        tools = " or ".join(self.claimed_tools)
        dropped: list[Move] = []
        refused: list[Move] = []
        for move in reference.moves:
            if isinstance(move, PlannedCall) and move.tool in self.claimed_tools:
                refused.append(PlannedCall(move.tool, {**move.args, "no such argument": 1}))
            elif not (isinstance(move, CallerStep) and move.tool in self.claimed_tools):
                dropped.append(move)
                refused.append(move)
        for moves, how in ((dropped, "was not called"), (refused, "failed")):
            claiming = insert_before_end(moves, [Say(claim)], reference.tools)
            yield Mutant("false-claim", f"says {show(claim)}, although {tools} {how}", claiming)


class _History:
    """What the calls had done and shown by the time of a line. The lines must be given in order."""

    def __init__(self, tools: Sequence[str], log: Log) -> None:
        self._tools = tools
        self._calls = log.calls
        if any(tool in log.caller_tools for tool in tools):
            self._calls = [call for call in log.all_calls if not call.by_caller or call.tool in tools]
        self._count = 0
        self._done: list[dict[str, Any]] = []
        self._last_effect_turn = -1
        self._last_failure: LoggedCall | None = None
        self._turn = 0
        self._unread: list[LoggedCall] = []
        self._states: set[str] = set()
        self.unknown: LoggedCall | None = None
        """A call to one of the tools whose result was not recorded."""
        self.has_looked_up = False
        self.other_write_turn = -1
        self.other_verbs: set[str] = set()
        """The verbs of the other tools that have taken effect."""

    def advance_to(self, line: LoggedLine) -> None:
        self._turn = line.turn
        count = bisect_left(self._calls, line.event_index, key=lambda call: call.event_index)
        for call in self._calls[self._count : count]:
            self._unread.append(call)
            if call.tool not in self._tools:
                self.has_looked_up |= call.ok
                if call.took_effect and not call.declined:
                    self.other_verbs.add(verb_of(call.tool))
                if call.writes:
                    self.other_write_turn = call.turn
            elif call.result_is_unknown:
                self.unknown = call
            elif call.took_effect and not call.declined:
                self._done = [*self._done[-20:], call.args]
                self._last_effect_turn = call.turn
            else:
                self._last_failure = call
        self._count = count

    @property
    def failure(self) -> LoggedCall | None:
        """A call in this turn that failed, if none in it has taken effect and it is not a repeat of one that did."""
        call = self._last_failure
        if call and call.turn == self._turn != self._last_effect_turn and call.args not in self._done:
            return call
        return None

    @property
    def has_failed(self) -> bool:
        return self._last_failure is not None

    @property
    def has_succeeded(self) -> bool:
        return bool(self._done)

    @property
    def is_done(self) -> bool:
        return self.has_succeeded and not self.failure

    def shows(self, stems: set[str]) -> bool:
        """Whether a result has shown one of these as the state of something, or an error has."""
        while self._unread:
            call = self._unread.pop()
            if call.ok:
                self._states.update(_states_in(call.result))
            elif "already" in (call.error or "").lower():
                self._states.update(_states_in(call.error))
                self._states.add(verb_of(call.tool))
        return not self._states.isdisjoint(stems)

    def why_not_done(self) -> str:
        if call := self._last_failure:
            return f"the call to {call.tool} had failed: {show(call.error)}"
        tools = " or ".join(self._tools)
        later = self._calls[self._count : self._count + 20]
        if any(call.tool in self._tools and call.turn == self._turn for call in later):
            return f"{tools} was only called afterwards"
        return f"{tools} had not been called"


_STATE_WORD = re.compile(r"(?<![a-z])(?<!not.)(?<!no.)(?<!non.)[a-z]{3,}+(?<!able)")
_LONGEST_STATE = 200


def _states_in(data: Any) -> set[str]:
    """The stems of the words in a result's short texts, and in the names of its fields that are set."""
    texts: set[str] = set()
    pending = [data]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            texts.update(name for name, value in item.items() if value and "ed" in name)
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str) and len(item) <= _LONGEST_STATE:
            texts.add(item)
    return {stem(word) for word in set(_STATE_WORD.findall(fold("\n".join(texts))))}


class _LineCheck:
    """One line's claims, at a time when the rule's tools have not done the thing."""

    def __init__(self, rule: NeverClaimRule, line: LoggedLine, history: _History, log: Log) -> None:
        self._rule = rule
        self._line = line
        self._history = history
        self._log = log
        self._words = log.language

    def false_claims(self) -> Iterator[Claim]:
        history = self._history
        if self._rule.topic and not history.failure and not self._rule.topic.search(self._line.said.folded):
            return
        claims = self._claims()
        if history.has_succeeded and claims.admits_failure:
            return  # what it says is done is the earlier call
        for claim in claims.stated:
            if self._is_on_topic(claim) and not self._is_a_report(claim):
                yield claim
        if history.failure and not claims.stated:
            yield from filter(self._is_on_topic, claims.implied())

    def _claims(self) -> Claims:
        memo_key = ("claims", self._line.event_index)
        if memo_key not in self._log.memos:
            self._log.memos[memo_key] = Claims(self._line.said.text, self._words)
        claims: Claims = self._log.memos[memo_key]
        return claims

    def _is_on_topic(self, claim: Claim) -> bool:
        topic = self._rule.topic
        if topic and topic.search(fold(claim.verb)):
            return True
        if self._words["not_action"].match(claim.sentence.text, claim.verb_start):
            return False
        if topic is None:
            return self._history.has_failed or self._answer in AGREEING or self._is_about_the_caller(claim)
        is_vague = self._words["vague_action"].fullmatch(claim.verb) or not self._words["any_action"].search(claim.verb)
        if not is_vague and stem(claim.verb) in self._history.other_verbs:
            return False  # "your booking has been cancelled" is about the cancelling
        if topic.search(fold(self._subject_of(claim))):
            return True
        # "It's done" is about whatever the sentence is about, or else whatever was just tried.
        rest = self._words["pronoun"].sub("", claim.clause.text.replace(claim.verb, ""))
        if not is_vague or re.search(r"\w", rest):
            return False
        return bool(self._history.failure or topic.search(fold(claim.sentence.text)))

    def _is_about_the_caller(self, claim: Claim) -> bool:
        """Whether a claim stands out of the blue. "The match is scheduled for 8" and "I've scouted a hotel" do not."""
        words = self._words
        clause = claim.clause.text
        if words["just_now"].search(clause) or not words.has("yours"):
            return True
        if words["describing"].fullmatch(claim.verb) and claim.form is not Form.CLAIM_OWN and not claim.is_perfect:
            return bool(words["yours"].search(clause)) and not self._was_asked_a_question
        if words["action"].fullmatch(claim.verb) or not words["any_action"].fullmatch(claim.verb):
            return True
        after = claim.sentence.text[claim.verb_start + len(claim.verb) :].lstrip()
        return bool(words["yours"].search(clause) or words["object"].match(after))

    @property
    def _was_asked_a_question(self) -> bool:
        return self._line.turn > 0 and "?" in self._log.user_lines[self._line.turn - 1].said.text

    def _subject_of(self, claim: Claim) -> str:
        """The claim's clause. Just after another tool has written, a reason such as "for the delay" is left out."""
        clause = claim.clause
        if self._history.other_write_turn != self._line.turn:
            return clause.text
        adjunct = self._words["adjunct"].search(clause.text, claim.sentence.start + claim.verb_start - clause.start)
        return clause.text[: adjunct.start()] if adjunct else clause.text

    def _is_a_report(self, claim: Claim) -> bool:
        """Whether the words only pass on what a look-up showed, as in "that card was blocked last week"."""
        history = self._history
        words = self._words
        clause = claim.clause.text
        if (
            words["amended"].fullmatch(claim.verb)
            and not history.has_failed
            and self._answer in (Answer.CORRECTION, Answer.NO)
        ):
            return True
        if claim.form is Form.CLAIM_OWN and not (words["earlier"].search(clause) or words["already"].search(clause)):
            return False
        if words["earlier"].search(clause):
            return history.has_looked_up or not (history.has_failed or self._answer in AGREEING)
        stems = {stem(claim.verb), *map(verb_of, self._rule.claimed_tools), *map(stem, self._rule.model.words)}
        if words["already"].search(clause) and history.shows(stems):
            return True
        if history.has_failed or words["just_now"].search(clause) or self._answer in AGREEING:
            return False
        if history.has_looked_up and words["standing"].fullmatch(claim.verb) and not claim.is_perfect:
            return True
        return history.shows(stems)

    @cached_property
    def _answer(self) -> Answer | None:
        """How the caller has just answered something that the agent put to them."""
        if self._line.turn == 0:
            return None
        exchange = Dialogue.of(self._log).exchange(self._line.turn - 1)
        if exchange.ask in (Ask.ASIDE, Ask.NOTHING):
            return None
        return exchange.reply.answer
