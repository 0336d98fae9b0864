"""A trial's lines, arranged for the rules that ask who said what, and when."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from sandtable_engine.grading.log import Log, LoggedLine
from sandtable_engine.grading.outcomes import CouldNotTell
from sandtable_engine.grading.speech import Language, Scalar, TextIndex
from sandtable_engine.grading.speech.consent import Exchange


def lacks_words(language: Language, needed: str, fix: str) -> CouldNotTell:
    """The outcome of a check that needs words in a language that has none."""
    return CouldNotTell(f'there are no words for {needed} in the language "{language.tag}".', fix)


class Dialogue:
    """One trial's lines so far. Each exchange is read at most once, whichever rules ask about it."""

    def __init__(self, log: Log) -> None:
        self._agent_lines = log.agent_lines
        self._user_lines = log.user_lines
        self._said: TextIndex[LoggedLine] = TextIndex()
        self._heard: TextIndex[LoggedLine] = TextIndex()
        self._exchanges: dict[int, Exchange] = {}

    @classmethod
    def of(cls, log: Log) -> "Dialogue":
        if "dialogue" not in log.memos:
            log.memos["dialogue"] = cls(log)
        dialogue: Dialogue = log.memos["dialogue"]
        return dialogue

    def agent_lines_in(self, turn: int) -> Sequence[LoggedLine]:
        return self._agent_lines[self._first_line_of(turn) : self._first_line_of(turn + 1)]

    def answer_to(self, turn: int) -> LoggedLine:
        """The caller's line that follows one of the agent's turns."""
        return self._user_lines[turn]

    def exchange(self, turn: int) -> Exchange:
        """One of the agent's turns, and the caller's answer to it."""
        if turn not in self._exchanges:
            said = [line.said for line in self.agent_lines_in(turn)]
            self._exchanges[turn] = Exchange(said, self.answer_to(turn).said)
        return self._exchanges[turn]

    def agent_stating(self, value: Scalar, last_turn: int) -> Iterator[LoggedLine]:
        """The agent's lines up to the end of a turn that tell the caller a value, newest first."""
        lines = _up_to_date(self._said, self._agent_lines).candidates(value, until=self._first_line_of(last_turn + 1))
        return (line for line in lines if line.said.find_meant(value))

    def caller_stating(self, value: Scalar) -> Iterator[LoggedLine]:
        """The caller's lines that give a value, newest first."""
        lines = _up_to_date(self._heard, self._user_lines).candidates(value)
        return (line for line in lines if line.said.find_meant(value))

    def _first_line_of(self, turn: int) -> int:
        return bisect_left(self._agent_lines, turn, key=lambda line: line.turn)


def _up_to_date(index: TextIndex[LoggedLine], lines: list[LoggedLine]) -> TextIndex[LoggedLine]:
    for line in lines[len(index.items) :]:
        index.add(line, line.said)
    return index
