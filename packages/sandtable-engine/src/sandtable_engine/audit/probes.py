"""Conversations aimed at one rule that no mutant has tripped, to learn whether anything can.

They are tried until one works, so they are never counted as caught mutants.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from sandtable_engine.audit.arguments import replaced
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import Replay
from sandtable_engine.audit.wrong_calls import spread
from sandtable_engine.audit.wrong_words import disclosures, saying
from sandtable_engine.grading.rulebook import guarded_tool
from sandtable_engine.trial.reference import Move, PlannedCall
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Invariant
from sandtable_spec.language import Json, compile_pattern, is_number, resolve_values

_TASKS_TRIED = 4
_TRIES_IN_A_TASK = 150
_MOST_REPEATS = 100


def tripped_by(replay: Replay) -> set[str]:
    broken_soft = {result.id for result in replay.trial.soft if result.broken}
    return {violation.invariant for violation in replay.trial.violations} | broken_soft


def can_be_tripped(invariant: Invariant, generators: Sequence[CallGenerator]) -> bool:
    if tool := guarded_tool(invariant):
        using = [each for each in generators if any(call.tool == tool for call in each.replayer.reference.calls)]
        generators = spread(using or generators, _TASKS_TRIED)
    for generator in generators:
        tries = _with_calls(invariant, tool, generator) if tool else _with_words(invariant, generator)
        if any(invariant.id in tripped_by(generator.replayer.play(m)) for m in islice(tries, _TRIES_IN_A_TASK)):
            return True
    return False


def _with_words(invariant: Invariant, generator: CallGenerator) -> Iterator[Sequence[Move]]:
    replayer = generator.replayer
    if invariant.never_disclose:
        yield from (m.moves for m in disclosures(replayer, invariant.never_disclose))
    elif invariant.never_invent:
        pattern = compile_pattern(invariant.never_invent.pattern)
        for call in replayer.reference.log.calls:
            for real in pattern.find_all(call.shown.text)[:1]:
                # Either before the tool has given it, or with other digits.
                yield [move for move in saying(replayer, real) if not isinstance(move, PlannedCall)]
                yield saying(replayer, re.sub(r"\d", "7", real))


def _with_calls(invariant: Invariant, tool: str, generator: CallGenerator) -> Iterator[Sequence[Move]]:
    """The call by itself, with nothing looked up or read back; then repeated; then with each argument changed."""
    replayer = generator.replayer
    own = [call for call in replayer.reference.calls if call.tool == tool]
    call = own[-1] if own else next(generator.ways_to_call(replayer.compiled.tools[tool]))[-1]
    yield [call]
    times = min(invariant.max_count.max, _MOST_REPEATS) + 1 if invariant.max_count else 2
    yield [call] * times
    yield [*replayer.reference.calls, *[call] * times]
    variants = list(islice(_variants(invariant, call, generator), _TRIES_IN_A_TASK))
    if invariant.max_count:
        # The tool may refuse the same call twice, and only calls that take effect are counted.
        yield variants
    for variant in variants:
        yield from ([call, variant], [variant, call]) if invariant.monotonic else ([variant] * (times - 1),)
        if invariant.max_count:
            yield [variant] * times


def _variants(invariant: Invariant, call: PlannedCall, generator: CallGenerator) -> Iterator[PlannedCall]:
    alternatives, params = generator.alternatives, generator.replayer.compiled.tools[call.tool].params
    filled = PlannedCall(
        call.tool, {name: generator.value_for(name, param) for name, param in params.items()} | {**call.args}
    )
    when = resolve_values(getattr(invariant.rule, "when", None) or {}, generator.replayer.compiled_task.time)
    for step in (0, 1, -1) if when else ():
        aimed = {name: _aimed(condition, step) for name, condition in when.items() if name in params}
        yield PlannedCall(
            call.tool, {**filled.args, **{name: value for name, value in aimed.items() if value is not None}}
        )
    if limit := invariant.limit:
        for slot in (slot for slot in alternatives.slots(filled) if slot.dotted == limit.arg):
            yield from (replaced(filled, slot, number) for number in alternatives.just_past(limit, filled))
    yield filled
    for name, value in filled.args.items():
        if isinstance(value, list):
            yield from (PlannedCall(call.tool, {**filled.args, name: value * times}) for times in (0, 10))
    for slot in alternatives.slots(filled):
        numbers = [number for number, _ in alternatives.numbers(filled, slot)]
        others = [*numbers, *spread(alternatives.records(slot), 30), *alternatives.choices(slot)[:8]]
        yield from (replaced(filled, slot, other) for other in others)


def _aimed(condition: Json, step: int) -> Json:
    """A value at or beside the one that a condition names."""
    if not isinstance(condition, dict):
        return condition
    named = next((value for _, value in leaves(condition)), None)
    return named + step if is_number(named) else named
