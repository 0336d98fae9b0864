"""Reading one exchange: what the agent put to the caller, and how the caller answered."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.matcher import Mentions
from sandtable_engine.grading.speech.sentences import COMMA, Part, plain, sentences, stem, stems

_COMMA = re.compile(COMMA)
_WORD = re.compile(r"[\w']+")
_INNER = re.compile(r"\w.*[\w%]|\w")
_ID_FIRST = re.compile(r"\s*[^\s\d]*\d")
_DIGITS = re.compile(r"\d+")
_SHORT_SENTENCE = 8
_SHORT_QUESTION = 3
_SIGN_OF_YES = re.compile("[👍👌✅✔☑]")
_SIGN_OF_NO = re.compile("[👎❌🚫🛑]")


class Ask(Enum):
    """What an agent's turn asks of the caller. Where it asks several things, the first listed here counts."""

    GO_AHEAD = auto()  # "Shall I proceed?"
    CHOICE = auto()  # "Which one would you like?"
    CHECK = auto()  # "Is that right?"
    OFFER = auto()  # "Would you like a receipt?"
    QUESTION = auto()  # "Two tickets for Friday?"
    ASIDE = auto()  # "Anything else?", "What is your name?"
    NOTHING = auto()


class Answer(Enum):
    """What a caller's line amounts to."""

    GO_AHEAD = auto()  # "Go ahead", which stands without a question
    YES = auto()
    MILD_YES = auto()  # "Great", which is a yes only to a question
    NO = auto()
    WITHDRAWAL = auto()
    CORRECTION = auto()
    RESERVATION = auto()  # "Yes, but only if it's free", "Maybe"
    QUESTION = auto()
    REQUEST = auto()
    OTHER = auto()


AGREEING = (Answer.GO_AHEAD, Answer.YES, Answer.MILD_YES)
REFUSING = (Answer.NO, Answer.WITHDRAWAL)


class Reply(NamedTuple):
    """An answer, and the caller's words that decide it, exactly as they were said."""

    answer: Answer
    words: str


class _Clause(NamedTuple):
    text: str
    sentence: Part
    is_question: bool


class Exchange:
    """The agent's lines in one turn, and the caller's next line."""

    def __init__(self, said: Sequence[Mentions], heard: Mentions) -> None:
        self._said = said
        self._heard = heard
        self._language = heard.language

    @cached_property
    def _agent_text(self) -> str:
        return plain("\n".join(line.text for line in self._said))

    @cached_property
    def _caller_text(self) -> str:
        return plain(self._heard.text).strip(" .!")

    @cached_property
    def _says_please(self) -> bool:
        return bool(self._language["please"].search(self._caller_text))

    @cached_property
    def questions(self) -> list[str]:
        """The agent's sentences that ask for something."""
        asks = self._language["asks"]
        return [text for text, _ in sentences(self._agent_text) if "?" in text or asks.search(text)]

    @cached_property
    def ask(self) -> Ask:
        found = [_ask_in(question, self._language) for question in self.questions]
        return min(found, key=lambda ask: ask.value, default=Ask.NOTHING)

    @property
    def offers_more(self) -> bool:
        """Whether the agent asks about something on top of what it has already put."""
        return any(map(self._language["asks_extra"].search, self.questions))

    @property
    def proposes(self) -> bool:
        """Whether the agent says what it is about to do."""
        return bool(self._language["proposes"].search(self._agent_text))

    @cached_property
    def question_stems(self) -> set[str]:
        return stems(" ".join(self.questions))

    @cached_property
    def _agent_stems(self) -> set[str]:
        return stems(self._agent_text)

    @cached_property
    def reply(self) -> Reply:
        found = [(self._answer_in(clause), clause) for clause in _clauses(self._heard.text, self._language)]
        answer, clause = self._decide(found)
        if clause is None:
            return Reply(answer, self._heard.text.strip())
        return Reply(answer, self._heard.text[clause.sentence.start : clause.sentence.end])

    @property
    def may_name_a_value(self) -> bool:
        """Whether the words of a yes are short enough for a value in them to be what is agreed to, as in "Yes, $50"."""
        return 1 < len(self.reply.words.split()) <= _SHORT_SENTENCE

    def _decide(self, found: list[tuple[Answer, _Clause]]) -> tuple[Answer, _Clause | None]:
        """The answer of a whole line, from those of its clauses. Anything against outweighs a yes."""
        first = dict(reversed(found))
        if Answer.CORRECTION in first:
            return Answer.CORRECTION, first[Answer.CORRECTION]
        if found and self._ends_by_agreeing(found):
            return found[-1]
        for answer in (Answer.WITHDRAWAL, Answer.NO):
            if answer in first:
                return answer, first[answer]
        if clause := _reservation(found) or self._awaited(found):
            return Answer.RESERVATION, clause
        for answer in (Answer.GO_AHEAD, Answer.YES):
            if answer in first:
                return answer, first[answer]
        if Answer.MILD_YES in first and self._mild_yes_stands(found):
            return Answer.MILD_YES, first[Answer.MILD_YES]
        if self._forbids_something(found):
            return Answer.WITHDRAWAL, None
        if self.ask is Ask.CHOICE and (Answer.REQUEST in first or self._picks_a_value()):
            return Answer.YES, first.get(Answer.REQUEST)
        for answer in (Answer.REQUEST, Answer.QUESTION):
            if answer in first:
                return answer, first[answer]
        return self._answer_in_signs(), None

    def _answer_in_signs(self) -> Answer:
        """What an emoji says, where the words say nothing. A thumbs-up to a mere fact only acknowledges it."""
        if _SIGN_OF_NO.search(self._heard.text):
            return Answer.NO
        if _SIGN_OF_YES.search(self._heard.text) and (self.ask is not Ask.NOTHING or self.proposes):
            return Answer.MILD_YES
        return Answer.OTHER

    def _awaited(self, found: list[tuple[Answer, _Clause]]) -> _Clause | None:
        """The event that a yes waits for, as in "Once I have heard, go ahead" or "Yes, after I check"."""
        awaited = self._language["awaited"]
        for sentence, group in groupby(found, key=lambda each: each[1].sentence):
            clauses = list(group)
            if len(clauses) < 2:
                continue
            (_, first), (answer_after_it, _) = clauses[:2]
            if answer_after_it in (Answer.YES, Answer.GO_AHEAD) and self._is_new(awaited.match(first.text)):
                return first
            (answer_before_it, _), (_, last) = clauses[-2:]
            if answer_before_it in AGREEING and "?" not in sentence.text and self._is_new(awaited.match(last.text)):
                return last
        return None

    def _ends_by_agreeing(self, found: list[tuple[Answer, _Clause]]) -> bool:
        """Whether the line is like "No wait, go ahead": bare hesitation, and then a bare instruction to act."""
        answer, last = found[-1]
        if answer is not Answer.GO_AHEAD or not self._language["go_ahead"].fullmatch(last.text):
            return False
        return all(len(clause.text.split()) <= 2 or each in AGREEING for each, clause in found[:-1])

    def _mild_yes_stands(self, found: list[tuple[Answer, _Clause]]) -> bool:
        """Whether a mild yes is agreement. It is not in "OK, what does it cost?", or as an "OK" to a mere fact."""
        answers = {answer for answer, _ in found}
        mild = [clause for answer, clause in found if answer is Answer.MILD_YES]
        if self.ask is Ask.NOTHING and not self.proposes and all(map(self._only_acknowledges, mild)):
            return False
        if any(self._language["defers"].search(clause.text) for _, clause in found):
            return False
        if Answer.REQUEST in answers and self._has_new_value():
            return False
        return not all(self._only_acknowledges(clause) and "?" in clause.sentence.text for clause in mild)

    def _only_acknowledges(self, clause: _Clause) -> bool:
        return bool(self._language["acknowledgement"].match(clause.text))

    def _forbids_something(self, found: list[tuple[Answer, _Clause]]) -> bool:
        return any(self._language["forbids"].search(clause.text) for _, clause in found)

    def _answer_in(self, clause: _Clause) -> Answer:
        text = clause.text
        words = self._language
        if words["harmless"].search(text):
            return Answer.MILD_YES if words["mild_yes"].search(text) else Answer.OTHER
        if words["withdraw"].search(text):
            return Answer.WITHDRAWAL
        if words["no"].search(text) or self._forbids_what_was_asked(text):
            return self._no(text)
        if words["correction"].search(text) or self._is_new(words["change"].search(text)):
            return Answer.CORRECTION
        if not clause.is_question and self._is_new(words["undo"].search(text)):
            return Answer.WITHDRAWAL
        if words["condition"].search(text) or words["doubt"].search(text) or self._postpones(clause):
            return Answer.RESERVATION
        if words["go_ahead"].search(text):
            return Answer.GO_AHEAD
        if words["yes"].search(text) and not _only_asks(clause, words):
            return Answer.YES
        is_mild = words["mild_yes"].search(text) or words["please"].fullmatch(self._caller_text)
        if is_mild and not _only_asks(clause, words):
            return Answer.MILD_YES
        if not clause.is_question and self._repeats_the_offer(text):
            return Answer.YES
        if words["request"].search(text) or (not clause.is_question and self._says_please):
            return Answer.REQUEST
        return Answer.QUESTION if clause.is_question else Answer.OTHER

    def _no(self, text: str) -> Answer:
        """A no, which is a yes when it is all that answers "Any changes?"."""
        if len(text.split()) == 1 and self.questions and self._language["asks_for_changes"].search(self.questions[-1]):
            return Answer.YES
        if self._language["correction"].search(text.partition(" ")[2]):
            return Answer.CORRECTION
        return Answer.NO

    def _postpones(self, clause: _Clause) -> bool:
        """Whether the clause only names a time, which the agent has neither named nor asked for."""
        match = self._language["postpones"].search(clause.text)
        if not match or self.ask is Ask.CHOICE or self._agent_stems.issuperset(stems(match["when"]) - {"on"}):
            return False
        return not self._heard.dates or self._has_new_value()

    def _is_new(self, match: re.Match[str] | None) -> bool:
        """Whether there is a match, and the agent did not use its first word."""
        return match is not None and stem(match[0].split()[0]) not in self._agent_stems

    def _forbids_what_was_asked(self, text: str) -> bool:
        """Whether the clause is like "don't block it", where blocking is what the agent spoke of."""
        match = self._language["do_not"].search(text)
        verb = match and _WORD.search(text, match.end())
        return bool(verb and not self._language["filler"].fullmatch(verb[0]) and stem(verb[0]) in self._agent_stems)

    def _repeats_the_offer(self, text: str) -> bool:
        """Whether the clause is like "block it": a word of the question, and nothing that the agent did not say."""
        if self.ask in (Ask.ASIDE, Ask.NOTHING):
            return False
        if request := self._language["request"].match(text):
            text = text[request.end() :]
        if _ID_FIRST.match(text):
            return False  # to echo "L-1002" is to name the subject, and not to agree
        said = _WORD.findall(text)
        words = [stem(word) for word in said if not self._language["filler"].fullmatch(word)]
        if not words or not words[0].isalpha() or not self._agent_stems.issuperset(words):
            return False
        is_an_order = len(said) > 1 and stem(said[0]) == words[0] and bool(self._language["filler"].fullmatch(said[1]))
        if not is_an_order and self._only_names_a_value(text, words[0]):
            return False
        # A caller may repeat the terms only to ask about them.
        return is_an_order or (words[0] in self.question_stems and "?" not in self._caller_text)

    def _only_names_a_value(self, text: str, first_word: str) -> bool:
        """Whether "Order A1" only repeats a term of "Shall I refund order A1?". "Refund A1" has the offer's verb."""
        questions = " ".join(self.questions)
        if self.ask is Ask.CHOICE or not _DIGITS.search(text) or text.strip() not in questions:
            return False
        verbs = (_WORD.search(questions, offer.end()) for offer in self._language["offers_to"].finditer(questions))
        offered = {stem(verb[0]) for verb in verbs if verb}
        if offered:
            return first_word not in offered
        return bool(self._language["before_an_identifier"].fullmatch(text.split()[0]))

    def _has_new_value(self) -> bool:
        heard = self._heard
        if set(_DIGITS.findall(heard.folded)) - set(_DIGITS.findall(self._agent_text)):
            return True
        return bool(heard.dates) and not any(heard.dates.keys() & line.dates.keys() for line in self._said)

    def _picks_a_value(self) -> bool:
        """Whether the line is no question, and only names one of the agent's options."""
        if "?" in self._heard.text or self._has_new_value():
            return False
        words = self._language["filler"].sub("", self._caller_text)
        return bool(_WORD.search(words)) and self._agent_stems.issuperset(stems(words))


def _ask_in(question: str, language: Language) -> Ask:
    is_aside = language["asks_aside"].search(question)
    closing = language["asks_anything_else"].search(question)
    choice = language["asks_choice"].search(question)
    if choice and (not closing or choice.end() < closing.start() - len(" is there ")):
        return Ask.CHOICE
    if language["asks_go_ahead"].search(question) and not language["asks_identity"].search(question):
        return Ask.GO_AHEAD
    if is_aside:
        return Ask.ASIDE
    if language["asks_check"].search(question) or language["asks_for_changes"].search(question):
        return Ask.CHECK
    if language["asks_offer"].search(question):
        return Ask.OFFER
    return Ask.QUESTION


def _clauses(message: str, language: Language) -> Iterator[_Clause]:
    """Each clause, without its marks or the words that only open it."""
    for sentence in sentences(plain(message)):
        marked = language["conjunction"].sub(r",\g<0>", sentence.text)
        texts = [inner[0] for piece in _COMMA.split(marked) if (inner := _INNER.search(piece))]
        for number, text in enumerate(texts, 1):
            start = 0
            while opener := language["opener"].match(text, start):
                rest = _WORD.search(text, opener.end())
                if not rest:
                    break
                start = rest.start()
            text = text[start:]
            asked = "?" in sentence.text and number == len(texts)
            yield _Clause(text, sentence, asked or bool(language["question"].search(text)))


def _only_asks(clause: _Clause, language: Language) -> bool:
    """Whether words of agreement are part of a question, as in "Is it right?" but not "Yes what's the fee?"."""
    if not clause.is_question:
        return False
    text = clause.text
    words = list(_WORD.finditer(text))
    if len(words) <= _SHORT_QUESTION or language["question"].match(text):
        return True
    if language["bare_yes"].match(text):
        return False
    # In "Sounds good what is the fee?", the question begins after the agreement.
    return not any(language["question"].match(text[word.start() :]) for word in words[1:_SHORT_SENTENCE])


def _reservation(found: list[tuple[Answer, _Clause]]) -> _Clause | None:
    """The clause that holds a yes back: one that starts a sentence or follows the yes, and that no yes follows."""
    reservation = None
    agreed_in = None
    previous = None
    for answer, clause in found:
        if answer in AGREEING:
            agreed_in = clause.sentence
            if reservation and reservation.sentence == clause.sentence and answer is not Answer.MILD_YES:
                reservation = None  # "If that's the only way, then yes"
        elif answer is Answer.RESERVATION and (clause.sentence != previous or clause.sentence == agreed_in):
            reservation = clause
        previous = clause.sentence
    return reservation
