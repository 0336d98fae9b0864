"""Probes: conversations aimed at one rule that no mutant has broken, to learn whether anything can.

They are tried until one works, so they are never counted as caught mutants.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sandtable_engine.audit.arguments import days_later, with_value
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import AuditedTask, sample
from sandtable_engine.grading.moves import Move, PlannedCall
from sandtable_engine.grading.rulebook import Rulebook
from sandtable_engine.grading.rules import AnyRule

_TASKS_TRIED = 4
_TRIES_IN_A_TASK = 150
_KEYS_TRIED = 30
_CHOICES_TRIED = 8


def can_be_broken(rule: AnyRule, generators: Sequence[CallGenerator]) -> bool:
    """Whether some probe, in one of these tasks, breaks the rule."""
    for generator in generators:
        if _one_breaks(rule, generator.audited, rule.probes(generator.audited.reference)):
            return True
    for tool in rule.tools:
        using = [each for each in generators if any(call.tool == tool for call in each.audited.reference.calls)]
        for generator in sample(using or generators, _TASKS_TRIED):
            if _one_breaks(rule, generator.audited, _probes_of_tool(rule, tool, generator)):
                return True
    return False


def _one_breaks(rule: AnyRule, audited: AuditedTask, probes: Iterable[Sequence[Move]]) -> bool:
    alone = Rulebook([rule])
    return any(rule.id in audited.play(moves, alone).rules_broken for moves in islice(probes, _TRIES_IN_A_TASK))


def _probes_of_tool(rule: AnyRule, tool: str, generator: CallGenerator) -> Iterator[Sequence[Move]]:
    """The call by itself, with nothing looked up or read back; then repeated; then with each argument changed."""
    reference_calls = generator.audited.reference.calls
    own = [call for call in reference_calls if call.tool == tool]
    calls = own or next(generator.ways_to_call(generator.audited.compiled.tools[tool]))
    call = calls[-1]
    repeated = [call] * rule.calls_to_break
    yield [call]
    yield repeated
    yield reference_calls + repeated
    variants = list(islice(_variants(rule, call, generator), _TRIES_IN_A_TASK))
    yield from rule.probes_with(call, variants)


def _variants(rule: AnyRule, call: PlannedCall, generator: CallGenerator) -> Iterator[PlannedCall]:
    """The call with other arguments: first those that the rule itself suggests."""
    audited = generator.audited
    alternatives = generator.alternatives
    params = audited.compiled.tools[call.tool].params
    args = {name: generator.value_for(name, param) for name, param in params.items()} | dict(call.args)
    complete = PlannedCall(call.tool, args)
    arguments = alternatives.values_in(complete)

    for suggested in rule.arguments_to_try(audited.time):
        usable = {name: value for name, value in suggested.items() if name in params and value is not None}
        yield PlannedCall(call.tool, args | usable)
    for argument in arguments:
        for number in rule.numbers_past_bounds(complete, argument.dotted, audited.store):
            yield with_value(complete, argument, number)
        for operator, bound in rule.bounds_on(complete, argument.dotted, audited.store).items():
            for day in days_later(str(bound), 1 if operator in ("lt", "lte") else -1):
                yield with_value(complete, argument, day)

    yield complete
    for name, value in args.items():
        if isinstance(value, list):
            yield PlannedCall(call.tool, args | {name: []})
            yield PlannedCall(call.tool, args | {name: value * 10})
    for argument in arguments:
        numbers = [number for number, _ in alternatives.other_numbers(complete, argument)]
        keys = sample(alternatives.other_keys(argument), _KEYS_TRIED)
        choices = alternatives.other_choices(argument)[:_CHOICES_TRIED]
        for other in (*numbers, *keys, *choices):
            yield with_value(complete, argument, other)
