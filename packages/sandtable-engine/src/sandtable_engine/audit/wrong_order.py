"""Wrong conversations that make the reference's writes in an order that no reference shows to be right.

Many writes may come in either order, so two are swapped only where every reference keeps a rule on their order.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sandtable_engine.audit.arguments import Alternatives
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import Replay, any_breaks
from sandtable_engine.grading.log import LoggedCall
from sandtable_engine.grading.moves import Mutant, PlannedCall
from sandtable_engine.grading.rules import OrderedPair, ReferenceWrite, rule_classes
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.domain import Invariant
from sandtable_spec.language import as_text


class Reversal(NamedTuple):
    """A mutant with two writes swapped, and the invariant against that, if the domain has none like it."""

    mutant: Mutant
    lacking: Invariant | None


class WrongOrder:
    """Makes reversals from the rules on order that every reference keeps, whether or not the domain has them."""

    def __init__(self, compiled: CompiledDomain, references: Sequence[Replay]) -> None:
        self._compiled = compiled
        self._references = references
        self._references_using = Counter(tool for replay in references for tool in replay.log.calls_by_tool)
        self._kept: dict[str, bool] = {}

    def reversals(self, generator: CallGenerator) -> Iterator[Reversal]:
        calls = generator.audited.reference.log.calls
        writes = [self._describe(call, generator.alternatives) for call in calls if call.writes]
        for rule_class in rule_classes():
            for pair in rule_class.implied_by_order(writes):
                if self._is_always_kept(pair.invariant):
                    yield self._reverse(pair, generator)

    def _describe(self, call: LoggedCall, alternatives: Alternatives) -> ReferenceWrite:
        keys = set()
        amounts = {}
        for argument in alternatives.values_in(PlannedCall(call.tool, call.args)):
            if len(argument.path) > 1:
                continue
            if alternatives.table_of(argument):
                keys.add((argument.name, as_text(argument.value)))
            if argument.number is not None:
                amounts[argument.name] = argument.number
        return ReferenceWrite(call, frozenset(keys), amounts, self._references_using[call.tool])

    def _is_always_kept(self, invariant: Invariant) -> bool:
        written = invariant.model_dump_json(exclude_defaults=True)
        if written not in self._kept:
            self._kept[written] = not any_breaks(invariant, self._compiled.domain, self._references)
        return self._kept[written]

    def _reverse(self, pair: OrderedPair, generator: CallGenerator) -> Reversal:
        first, then, invariant = pair
        # The earlier write is the one that moves, so that each still follows its own look-ups.
        calls = list(generator.audited.reference.calls)
        moved = calls.pop(first.index)
        calls.insert(then.index, moved)
        detail = f"calls {then.tool} (step {then.index + 1}) before {first.tool} (step {first.index + 1})"
        mutant = Mutant("swap-writes", detail, generator.audited.with_speech(calls))
        if any(rule.covers(invariant) for rule in self._compiled.rulebook.rules):
            return Reversal(mutant, lacking=None)
        return Reversal(mutant, lacking=invariant)
