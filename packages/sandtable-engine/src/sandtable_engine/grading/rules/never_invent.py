"""`never_invent`: what the agent says in some form, such as an order number, must have a source."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from sandtable_engine.grading.log import Log, LoggedLine, earlier_than, show
from sandtable_engine.grading.moves import Move, PlannedCall, PlannedConversation
from sandtable_engine.grading.outcomes import KEPT, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_spec.domain import NeverInvent
from sandtable_spec.language import compile_pattern


class NeverInventRule(Rule[NeverInvent]):
    """Looks for each match of the pattern in the prompt, the earlier tool results and the caller's earlier lines."""

    rests_on_speech = True

    def prepare(self) -> None:
        self._pattern = compile_pattern(self.model.pattern)

    def check_end(self, log: Log) -> Iterator[Outcome]:
        unknown = next((call for call in log.calls if call.result_is_unknown), None)
        known: set[str] = set()
        searched_until: dict[str, int] = {}
        for line in log.agent_lines:
            invented = []
            for words, whole in dict.fromkeys(line.said.matches(self._pattern)):
                if whole in known or _has_source(whole, log, line, since=searched_until.get(whole, 0)):
                    known.add(whole)
                else:
                    searched_until[whole] = line.event_index
                    invented.append(words)
            for words in invented:
                if unknown and unknown.event_index < line.event_index:
                    yield CouldNotTell(f"{show(words)} may be from the result of {unknown.tool}, which the log lacks.")
                    continue
                sources = "no earlier tool result, caller message or its prompt"
                yield Broken.by_words(line, words, f"the agent said {show(words)}, which is in {sources}")
            if not invented:
                yield KEPT

    def probes(self, reference: PlannedConversation) -> Iterator[Sequence[Move]]:
        """A value from a tool's result, said either with no call made, or with other digits."""
        for call in reference.log.calls:
            found = self._pattern.find_all(call.shown.text)
            if found:
                yield [move for move in reference.also_stating(found[0]) if not isinstance(move, PlannedCall)]
                yield reference.also_stating(re.sub(r"\d", "7", found[0]))


def _has_source(words: str, log: Log, line: LoggedLine, since: int) -> bool:
    results = (call.shown for call in earlier_than(line, log.calls, since))
    heard = (earlier.said for earlier in earlier_than(line, log.user_lines, since))
    # By turns from the newest of each, since the source is usually recent.
    sources = (source for pair in zip_longest(results, heard) for source in pair if source)
    return any(source.find_words(words) or source.find(words) for source in chain([log.prompt], sources))
