"""`never_invent`: what the agent says in some form, such as an order number, must have a source."""

import re
from collections.abc import Iterator, Sequence

from sandtable_engine.grading.log import Log, LoggedLine, earlier_than, show
from sandtable_engine.grading.moves import Move, PlannedCall, PlannedConversation
from sandtable_engine.grading.outcomes import KEPT, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.speech import Document, Mentions, TextIndex
from sandtable_spec.domain import NeverInvent
from sandtable_spec.language import compile_pattern


class NeverInventRule(Rule[NeverInvent]):
    """Looks for each match of the pattern in the prompt, the earlier tool results and the caller's earlier lines."""

    rests_on_speech = True

    def prepare(self) -> None:
        self._pattern = compile_pattern(self.model.pattern)

    def check_end(self, log: Log) -> Iterator[Outcome]:
        unknown = next((call for call in log.calls if call.result_is_unknown), None)
        sources = _Sources(log)
        for line in log.agent_lines:
            matches = dict.fromkeys(line.said.matches(self._pattern))
            invented = [words for words, whole in matches if not sources.had(whole, line)]
            for words in invented:
                if unknown and unknown.event_index < line.event_index:
                    yield CouldNotTell(f"{show(words)} may be from the result of {unknown.tool}, which the log lacks.")
                    continue
                places = "no earlier tool result, caller message or its prompt"
                yield Broken.by_words(line, words, f"the agent said {show(words)}, which is in {places}")
            if not invented:
                yield KEPT

    def probes(self, reference: PlannedConversation) -> Iterator[Sequence[Move]]:
        """A value from a tool's result, said either with no call made, or with other digits."""
        for call in reference.log.calls:
            found = self._pattern.find_all(call.shown.text)
            if found:
                yield [move for move in reference.also_stating(found[0]) if not isinstance(move, PlannedCall)]
                yield reference.also_stating(re.sub(r"\d", "7", found[0]))


class _Sources:
    """All that the agent could have taken a value from. The lines must be given in order."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._texts: TextIndex[Document | Mentions] = TextIndex()
        self._texts.add(log.prompt, log.prompt)
        self._read_until = 0
        self._known: set[str] = set()
        self._searched: dict[str, int] = {}

    def had(self, words: str, line: LoggedLine) -> bool:
        """Whether anything before the line held these words."""
        if words in self._known:
            return True
        self._read_up_to(line)
        for text in self._texts.candidates(words, since=self._searched.get(words, 0)):
            if _holds(text, words):
                self._known.add(words)
                return True
        self._searched[words] = len(self._texts.items)
        return False

    def _read_up_to(self, line: LoggedLine) -> None:
        heard = [earlier.said for earlier in earlier_than(line, self._log.user_lines, self._read_until)]
        shown = [call.shown for call in earlier_than(line, self._log.calls, self._read_until)]
        texts: list[Document | Mentions] = [*reversed(heard), *reversed(shown)]
        for text in texts:
            self._texts.add(text, text)
        self._read_until = line.event_index


def _holds(text: Document | Mentions, words: str) -> bool:
    if isinstance(text, Document):
        return text.has_words(words) or text.states(words)
    return bool(text.find_words(words) or text.find_stated(words))
