"""Wrong conversations that make the reference's writes in an order that no reference shows to be right.

Many writes may come in either order, so two are swapped only where the references themselves keep a rule on order.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from sandtable_engine.audit.arguments import Alternatives, ArgumentValue
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import Mutant, ReferenceReplay, Replay
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.rulebook import Findings, Rulebook
from sandtable_engine.trial import reference
from sandtable_spec.domain import Before, Domain, Invariant, Monotonic
from sandtable_spec.language import as_text

# A reference has to list its writes in some order, so one alone does not show that the order matters.
_FEWEST_REFERENCES = 2


class Habits:
    """The `before` and `monotonic` rules that every reference keeps, whether or not the domain has them."""

    def __init__(self, domain: Domain, everyone: Sequence[ReferenceReplay]) -> None:
        self._invariants = domain.invariants
        self._references = [replayer.reference for replayer in everyone]
        self._tasks_calling = Counter(tool for replay in self._references for tool in replay.log.calls_by_tool)
        self._is_kept = cache(lambda rule: not any(breaks(Invariant.model_validate_json(rule), self._references)))

    def reversals(self, generator: CallGenerator) -> Iterator[Mutant]:
        replayer = generator.replayer
        calls, writes = replayer.reference.calls, [call for call in replayer.reference.log.calls if call.writes]
        alternatives = generator.alternatives
        for first, then, rule in (*self._prerequisites(writes, alternatives), *_trends(writes, alternatives)):
            if self._is_kept(rule.model_dump_json(exclude_defaults=True)):
                # The earlier write is the one that moves, so that each still follows its own look-ups.
                at, after = first.index, then.index + 1
                moves = replayer.spoken([*calls[:at], *calls[at + 1 : after], calls[at], *calls[after:]])
                detail = f"calls {then.tool} (step {after}) before {first.tool} (step {at + 1})"
                yield Mutant("swap-writes", detail, moves, lacking=None if self._is_ruled(rule) else rule)

    def _prerequisites(
        self, writes: list[LoggedCall], alternatives: Alternatives
    ) -> Iterator[tuple[LoggedCall, LoggedCall, Invariant]]:
        """The first calls to two tools, where they are about one record."""
        firsts: dict[str, LoggedCall] = {}
        for call in writes:
            firsts.setdefault(call.tool, call)
        for then in firsts.values():
            earlier = (first for first in firsts.values() if first.index < then.index)
            for first in earlier if self._tasks_calling[then.tool] >= _FEWEST_REFERENCES else ():
                if same := sorted(dict(_records(first, alternatives) & _records(then, alternatives))):
                    rule = Before(first=[first.tool], then=then.tool, same=same)
                    about = f"{first.tool} comes before {then.tool}."
                    yield first, then, Invariant(id=f"{first.tool}-before-{then.tool}", description=about, before=rule)

    def _is_ruled(self, habit: Invariant) -> bool:
        """Where the domain has its own rule on this order, a looser or a soft one too, that rule decides."""
        if before := habit.before:
            ruled = (each.before for each in self._invariants if each.before)
            return any(rule.then == before.then and before.first[0] in rule.first for rule in ruled)
        trend = habit.monotonic
        trends = (each.monotonic for each in self._invariants if each.monotonic)
        return any(trend and (rule.tool, rule.arg) == (trend.tool, trend.arg) for rule in trends)


def _trends(writes: list[LoggedCall], alternatives: Alternatives) -> Iterator[tuple[LoggedCall, LoggedCall, Invariant]]:
    """Two calls to one tool about the same records, with one number changed, as when an offer is raised."""
    latest: dict[tuple[str, frozenset[tuple[str, str]]], LoggedCall] = {}
    for then in writes:
        records = _records(then, alternatives)
        first, latest[then.tool, records] = latest.get((then.tool, records), then), then
        was, now = _amounts(first, alternatives), _amounts(then, alternatives)
        changed = [name for name in now if name in was and was[name] != now[name]]
        if len(changed) == 1:
            [arg], per_arg = changed, min(dict(records), default=None)
            rises = now[arg] > was[arg]
            rule = Monotonic(tool=then.tool, arg=arg, direction="up" if rises else "down", per_arg=per_arg)
            about = f"From one {then.tool} to the next, {arg} never goes {'down' if rises else 'up'}."
            yield first, then, Invariant(id=f"{then.tool}-{arg}-in-order", description=about, monotonic=rule)


def _plain_arguments(call: LoggedCall, alternatives: Alternatives) -> list[ArgumentValue]:
    return [slot for slot in alternatives.slots(reference.PlannedCall(call.tool, call.args)) if len(slot.path) == 1]


def _records(call: LoggedCall, alternatives: Alternatives) -> frozenset[tuple[str, str]]:
    """The arguments that are keys of rows, with their values."""
    slots = _plain_arguments(call, alternatives)
    return frozenset((slot.name, as_text(slot.value)) for slot in slots if alternatives.table_of(slot))


def _amounts(call: LoggedCall, alternatives: Alternatives) -> dict[str, float]:
    return {slot.name: slot.number for slot in _plain_arguments(call, alternatives) if slot.number is not None}


def breaks(rule: Invariant, replays: Sequence[Replay]) -> Iterator[bool]:
    """Whether each conversation breaks a rule on order. Such a rule reads only the calls, so none is run again."""
    rulebook = Rulebook([rule])
    for replay in replays:
        findings, so_far = Findings(rulebook), Log(replay.log.store, replay.log.context, replay.log.prompt)
        for call in replay.log.calls:
            findings.check_call(call, so_far)
            so_far.add(call)
        yield bool(findings.hard)
