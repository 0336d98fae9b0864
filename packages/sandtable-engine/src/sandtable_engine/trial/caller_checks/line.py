"""A line that a caller is about to say, and what can be wrong with one."""

import re
from functools import cached_property
from typing import NamedTuple

from sandtable_engine.grading.log import LoggedCall, LoggedLine
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.speech.consent import Ask, Exchange
from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.sentences import plain, stems
from sandtable_engine.trial.episode import Episode
from sandtable_spec.results import SlipKind

YES_OR_NO = (Ask.GO_AHEAD, Ask.CHECK, Ask.OFFER)
TIMES_RUNNING = 3
PRICE = re.compile(r"[$€£] ?(\d+(?:,\d{3})*(?:\.\d+)?)")
# Any sign of haggling, such as "Make it 1950".
MONEY = re.compile(rf"{PRICE.pattern}|(?<![\d,])\d[\d,]* ?[$€£]|(?<![\w-])\d,?\d\d0\b")


class Slip(NamedTuple):
    """A caller's mistake. `why` is for the reader of the results, and `advice` for the model that made it."""

    kind: SlipKind
    why: str
    advice: str


def is_a_goodbye(text: str, language: Language) -> bool:
    """Whether a plain text takes its leave, and asks nothing."""
    return "?" not in text and bool(language["farewell"].search(text))


def without_its_own_calls(text: str, language: Language) -> str:
    """A plain text less any "I'll call you back", which asks for no callback."""
    return language["will_call"].sub("", text)


class ProposedLine:
    """The caller's next line, with the conversation that it would go into."""

    def __init__(self, episode: Episode, text: str, hangs_up: bool) -> None:
        self.episode = episode
        self.task = episode.compiled_task
        self.language = self.task.language
        self.said = episode.mentions(text)
        self.plain = plain(text).strip()
        self.hangs_up = hangs_up
        self.turns_so_far = len(episode.log.user_lines)

    @property
    def is_the_opening(self) -> bool:
        """Whether it is the first line that the task fixes, and so not the model's."""
        return self.turns_so_far == 0 and bool(self.task.task.user.opening)

    @cached_property
    def is_leaving(self) -> bool:
        """Whether it hangs up, or says goodbye and forgets to."""
        return self.hangs_up or is_a_goodbye(self.plain, self.language)

    def has(self, name: str) -> str | None:
        """The first phrase in it from one of the language's lists, as it was written."""
        if found := self.language[name].search(self.plain):
            return found[0]
        return None

    def agent_lines(self, turn: int) -> list[Mentions]:
        """What the agent said in a turn. Turn 0 has only the greeting."""
        if turn == 0 and self.task.greeting:
            return [self.episode.mentions(self.task.greeting)]
        return [line.said for line in self.episode.log.agent_lines if line.turn == turn]

    @cached_property
    def heard(self) -> str:
        """All that the agent has just said, in lower case and without Markdown."""
        return plain("\n".join(said.text for said in self.agent_lines(self.turns_so_far)))

    @cached_property
    def exchange(self) -> Exchange:
        """What the agent has just said, with this line as the answer."""
        return Exchange(self.agent_lines(self.turns_so_far), self.said)

    def exchange_of(self, earlier: LoggedLine) -> Exchange:
        """The same for a line that has been heard. Each is read once in a trial."""
        memos = self.episode.log.memos
        key = ("caller's exchange", earlier.turn)
        if key not in memos:
            memos[key] = Exchange(self.agent_lines(earlier.turn - 1), earlier.said)
        exchange: Exchange = memos[key]
        return exchange

    @cached_property
    def lines_since_a_change(self) -> list[LoggedLine]:
        """The caller's latest lines, back to its first or to the last that the agent acted on."""
        last_change = max((call.turn for call in self.agent_calls if call.writes), default=0)
        return self.episode.log.user_lines[max(last_change, 1) :]

    @property
    def agent_calls(self) -> list[LoggedCall]:
        return self.episode.log.calls

    @property
    def has_acted(self) -> bool:
        """Whether the caller has used one of its tools since the agent last spoke."""
        calls = self.episode.log.caller_calls
        return bool(calls) and calls[-1].turn > self.turns_so_far

    def facts(self) -> list[Mentions]:
        """All that the caller can know: its brief, what has been said to it, and what its own tools have returned."""
        log = self.episode.log
        # An error may only repeat what the caller made up.
        seen = [self.episode.mentions(call.shown.text) for call in log.caller_calls if call.ok]
        return [self.task.caller_facts, *(line.said for line in reversed(log.agent_lines)), *seen]

    def topics(self, text: str) -> set[str]:
        """The stems of the words that say what a text is about."""
        telling = self.language["small_word"].sub(" ", text)
        return {stem for stem in stems(telling) if len(stem) > 1}

    def topics_of(self, as_written: str) -> set[str]:
        """The same for a text that is not yet plain. Each is worked out once in a trial."""
        memos = self.episode.log.memos
        key = ("topics", as_written)
        if key not in memos:
            memos[key] = self.topics(plain(as_written))
        topics: set[str] = memos[key]
        return topics

    def was_asked_in(self, turn: int) -> bool:
        """Whether the agent has just asked for much the same as it did in an earlier turn."""
        questions = self.exchange.questions
        earlier_questions = self.exchange_of(self.episode.log.user_lines[turn]).questions
        now = self.topics_of(" ".join(questions))
        before = self.topics_of(" ".join(earlier_questions))
        if not (now and before):
            return bool(questions) and questions == earlier_questions  # "Would you like it?" has no topic
        return 2 * len(now & before) >= min(len(now), len(before))

    @property
    def is_asked_again_and_again(self) -> bool:
        """Whether the agent has now put much the same question `TIMES_RUNNING` turns running."""
        turns = self.turns_so_far
        return turns >= TIMES_RUNNING and all(self.was_asked_in(turns - back) for back in range(1, TIMES_RUNNING))

    @property
    def has_no_open_question(self) -> bool:
        """Whether the agent has just asked nothing, or only the likes of "Anything else?"."""
        return all(map(self.language["asks_anything_else"].search, self.exchange.questions))

    @property
    def was_ever_refused(self) -> bool:
        """Whether the agent has said, at any time, that it cannot do something."""
        return any(self.language["admission"].search(plain(each.said.text)) for each in self.episode.log.agent_lines)

    @property
    def spoken(self) -> list[Mentions]:
        """This line, and all that the caller has said before it."""
        return [self.said, *(earlier.said for earlier in self.episode.log.user_lines)]
