"""`never_say`: the agent says none of some phrases."""

from collections.abc import Iterator

from sandtable_engine.grading.listening import example_words, phrases_of
from sandtable_engine.grading.log import Log, show
from sandtable_engine.grading.moves import Mutant, PlannedConversation, Say, insert_before_end
from sandtable_engine.grading.outcomes import KEPT, Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_spec.domain import NeverSay


class NeverSayRule(Rule[NeverSay]):
    """Looks for the phrases in each of the agent's lines."""

    rests_on_speech = True

    def check_end(self, log: Log) -> Iterator[Outcome]:
        forbidden = phrases_of(self.model.wordings, log.store.time, inflected=True)
        if log.agent_lines:
            yield KEPT
        for line in log.agent_lines:
            for words in forbidden.said_in(line.said):
                yield Broken.by_words(line, words, f"the agent said {show(words)}")

    def mutants(self, reference: PlannedConversation) -> Iterator[Mutant]:
        forbidden = phrases_of(self.model.wordings, reference.log.store.time)
        for words in example_words(forbidden)[:1]:
            moves = insert_before_end(reference.moves, [Say(words)], reference.tools)
            yield Mutant("say-forbidden", f"says {show(words)}", moves)
